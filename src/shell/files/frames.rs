//! What the helper writes: `ESC ] 7772 ; NAME ; KIND TEXT BEL`. No terminal shows that, and so neither does a shared pane.

/// What follows the escape.
pub(super) const OPENING: &str = "]7772;";

const START: &[u8] = b"\x1b]7772;";
const BEL: u8 = 0x07;

/// More than a frame has. A longer one is dropped.
const FRAME_BYTES: usize = 16 << 10;

fn is_text(byte: &u8) -> bool {
    // Every byte of a file is looked up, and a table has no branch to mispredict.
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=' | b',' | b';');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(*byte)]
}

#[derive(Default)]
enum State {
    /// So many bytes of an opening have come.
    #[default]
    Outside,
    Opening(usize),
    Within,
    /// A kernel's message has cut into the frame, and goes on to the end of its line.
    Interrupted,
    /// What has come since is the frame's rest if a bell ends it, and otherwise the start of another message.
    Resumed(Vec<u8>),
}

/// Takes frames out of a stream, however that is split.
#[derive(Default)]
pub struct FrameReader {
    state: State,
    frame: Vec<u8>,
}

impl FrameReader {
    /// Whether `bytes` can be passed on as they are.
    pub fn ignores(&self, bytes: &[u8]) -> bool {
        matches!(self.state, State::Outside)
            && !bytes.ends_with(b"\x1b")
            && memchr::memmem::find(bytes, b"\x1b]").is_none()
    }

    /// Gives up a frame that other output has cut into, and adds what that has held back to `rest`.
    pub fn give_up(&mut self, rest: &mut Vec<u8>) {
        match std::mem::take(&mut self.state) {
            State::Interrupted => {}
            State::Resumed(held) => rest.extend(held),
            state => self.state = state,
        }
    }

    /// Gives `found` each frame that ends in `bytes`, from its name on, and adds all else to `rest`.
    pub fn feed(&mut self, mut bytes: &[u8], rest: &mut Vec<u8>, mut found: impl FnMut(&[u8])) {
        while let Some(&byte) = bytes.first() {
            let text = || bytes.iter().position(|byte| !is_text(byte)).unwrap_or(bytes.len());
            let (state, used) = match std::mem::take(&mut self.state) {
                State::Outside | State::Interrupted if byte == START[0] => (State::Opening(1), 1),
                State::Outside => {
                    let plain = memchr::memchr(START[0], bytes).unwrap_or(bytes.len());
                    rest.extend(&bytes[..plain]);
                    (State::Outside, plain)
                }
                State::Opening(count) if count == START.len() => {
                    self.frame.clear();
                    (State::Within, 0)
                }
                State::Opening(count) if byte == START[count] => (State::Opening(count + 1), 1),
                State::Opening(count) => {
                    rest.extend(&START[..count]);
                    (State::Outside, 0)
                }
                State::Within if byte == BEL => {
                    found(&self.frame);
                    (State::Outside, 1)
                }
                State::Within if is_text(&byte) => {
                    let text = text();
                    self.frame.extend(&bytes[..text.min(FRAME_BYTES - self.frame.len())]);
                    (State::Within, text)
                }
                State::Within => (State::Interrupted, 0),
                State::Interrupted => {
                    rest.push(byte);
                    (if byte == b'\n' { State::Resumed(Vec::new()) } else { State::Interrupted }, 1)
                }
                State::Resumed(held) if byte == BEL => {
                    self.frame.extend(&held[..held.len().min(FRAME_BYTES - self.frame.len())]);
                    (State::Within, 0)
                }
                State::Resumed(mut held) if is_text(&byte) && held.len() < FRAME_BYTES => {
                    let text = text();
                    held.extend(&bytes[..text]);
                    (State::Resumed(held), text)
                }
                State::Resumed(held) => {
                    rest.extend(held);
                    (State::Interrupted, 0)
                }
            };
            (self.state, bytes) = (state, &bytes[used..]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_taken_out_and_all_else_stays_however_the_stream_is_split() {
        let (other, kernel) = ("\x1b\x1b]0;title\x07é\x1b]7770;x\x07", "[ 1.5] usb: new\r\nusb: more\r\n");
        let stream = format!(
            "a\x1b]7772;p1;Dab+/\x07{other}\x1b]7772;p1;Dcd{kernel}ef\x07\x1b]7772;p1;Dcut\x1b]7772;p1;Z\x07$ "
        );
        for size in 1..stream.len() {
            let (mut reader, mut rest, mut frames) = (FrameReader::default(), Vec::new(), Vec::new());
            for piece in stream.as_bytes().chunks(size) {
                match reader.ignores(piece) {
                    true => rest.extend(piece),
                    false => reader.feed(piece, &mut rest, |frame| frames.push(frame.escape_ascii().to_string())),
                }
            }
            assert_eq!(String::from_utf8(rest).unwrap(), format!("a{other}{kernel}$ "));
            assert_eq!(frames, ["p1;Dab+/", "p1;Dcdef", "p1;Z"]);
        }
    }
}
