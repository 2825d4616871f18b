//! Reads what a control client is sent (tmux(1), "Control mode").
//!
//! A pane's text can imitate the line that ends a block. So a reply ends only at a line that nobody can guess, and
//! notifications are taken as a reason to ask, never as facts.

/// What tmux says unasked.
#[derive(Debug, PartialEq, Eq)]
pub enum Notification {
    Output {
        pane: u32,
        bytes: Vec<u8>,
    },
    /// It has dropped some of this pane's output, and sends no more until it is told to.
    Paused(u32),
    /// Something has changed.
    Other,
    /// The client has gone.
    Exit,
}

/// What each command of a request has printed, or what the first that failed did.
pub type Reply = Result<Vec<Vec<u8>>, String>;

#[derive(Debug, PartialEq, Eq)]
pub enum Parsed {
    Notification(Notification),
    Reply(Reply),
}

pub struct Parser {
    last_line: String,
    /// What follows `%begin` in the open block's first line, and its text so far.
    open: Option<(Vec<u8>, Vec<u8>)>,
    blocks: Vec<Vec<u8>>,
    error: Option<String>,
    attached: bool,
    /// The last failure of a command that we didn't send, such as the one that attaches.
    pub complaint: String,
}

fn pane_id(word: &[u8]) -> Option<u32> {
    str::from_utf8(word.strip_prefix(b"%")?).ok()?.parse().ok()
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(at) = memchr::memchr(b'\\', text) {
        let octal =
            text.get(at + 1..at + 4).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok());
        bytes.extend(&text[..at]);
        bytes.push(octal.unwrap_or(b'\\'));
        text = &text[at + if octal.is_some() { 4 } else { 1 }..];
    }
    bytes.extend(text);
    bytes
}

fn notification(line: &[u8]) -> Option<Notification> {
    let mut words = line.splitn(3, |&byte| byte == b' ');
    Some(match words.next()? {
        b"%output" => Notification::Output { pane: pane_id(words.next()?)?, bytes: unescape(words.next()?) },
        b"%extended-output" => {
            let (pane, rest) = (pane_id(words.next()?)?, words.next()?);
            Notification::Output { pane, bytes: unescape(&rest[memchr::memmem::find(rest, b" : ")? + 3..]) }
        }
        b"%pause" => Notification::Paused(pane_id(words.next()?)?),
        // That of the block which has the reply's last line.
        b"%end" => return None,
        _ => Notification::Other,
    })
}

impl Parser {
    /// Each request must end with a command that prints `last_line`. The first reply says that the client has attached.
    pub fn new(last_line: String) -> Self {
        Self { last_line, open: None, blocks: Vec::new(), error: None, attached: false, complaint: String::new() }
    }

    /// Takes one line, without its newline.
    pub fn line(&mut self, line: &[u8]) -> Option<Parsed> {
        if line == self.last_line.as_bytes() {
            let blocks = std::mem::take(&mut self.blocks);
            self.open = None;
            return Some(Parsed::Reply(self.error.take().map_or(Ok(blocks), Err)));
        }
        let Some((guard, text)) = &mut self.open else {
            if line.starts_with(b"%session-changed ") && !std::mem::replace(&mut self.attached, true) {
                return Some(Parsed::Reply(Ok(Vec::new())));
            }
            self.open = line.strip_prefix(b"%begin ").map(|guard| (guard.into(), Vec::new()));
            return notification(line).filter(|_| self.open.is_none()).map(Parsed::Notification);
        };
        let failed = line.strip_prefix(b"%error ") == Some(guard);
        if !failed && line.strip_prefix(b"%end ") != Some(guard) {
            text.extend(line.iter().chain(b"\n"));
            return None;
        }
        let (guard, mut text) = self.open.take()?;
        text.pop();
        // The flag is 0 for what a hook runs.
        match (guard.ends_with(b" 1"), failed) {
            (true, false) => self.blocks.push(text),
            (true, true) => drop(self.error.get_or_insert_with(|| String::from_utf8_lossy(&text).into())),
            (false, true) => self.complaint = String::from_utf8_lossy(&text).into(),
            (false, false) => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Vec<Parsed> {
        let mut parser = Parser::new("last".into());
        text.lines().filter_map(|line| parser.line(line.as_bytes())).collect()
    }

    #[test]
    fn a_reply_has_its_own_blocks_whatever_a_pane_has_printed() {
        let end = "%begin 1 9 1\nlast\n%end 1 9 1\n";
        let first = "%begin 1 2 1\na\n%end 1 3 1\n%exit\n%end 1 2 1\n%begin 1 3 0\nhook\n%end 1 3 0\n";
        let forged = "%begin 1 4 1\n%end 1 4 1\n%begin 0 0 1\n%end 1 4 1\n";
        let failed = "%begin 1 5 1\nno\n%error 1 5 1\n";
        assert_eq!(
            parse(&[first, end, forged, end, failed, end].concat()),
            [Ok(vec![b"a\n%end 1 3 1\n%exit".into()]), Ok(vec![Vec::new()]), Err("no".into())].map(Parsed::Reply)
        );
    }

    #[test]
    fn output_is_given_as_it_was_printed() {
        let output = |pane, text: &str| Parsed::Notification(Notification::Output { pane, bytes: text.into() });
        assert_eq!(
            parse("%output %3 a\\015\\012\\134é \\9\n%extended-output %4 12 :  : b"),
            [output(3, "a\r\n\\é \\9"), output(4, " : b")]
        );
    }
}
