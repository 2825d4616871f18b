//! Writes to the line no faster than it carries. Little is ever beyond recall, so Ctrl-C cuts a long input short.

use std::time::{Duration, Instant};

use super::{FIFO_BYTES, SerialLine};
use crate::model::{Newline, Result};

/// What may wait to be sent: more than anyone pastes.
const OUTBOX_BYTES: usize = 4 << 20;

/// A write has what takes this long.
const STRETCH: Duration = Duration::from_millis(4);

/// For this long after a write, an answer to it may come.
const ANSWER: Duration = Duration::from_millis(100);

impl SerialLine {
    /// Takes as much of `bytes` as it can.
    pub(super) fn queue(&self, bytes: &[u8]) -> Result<usize> {
        let (bytes, is_raw) = self.change(|state| {
            self.trouble_in(state).map_or(Ok(()), Err)?;
            if state.taken.is_none() && bytes.iter().all(|&byte| byte == 0x03) {
                state.outbox.clear();
            }
            let bytes = &bytes[..bytes.len().min(OUTBOX_BYTES - state.outbox.len())];
            state.outbox.extend(bytes);
            state.sent_at = Some(Instant::now());
            Ok((bytes, state.taken.is_some()))
        })?;
        if self.settings.local_echo && !is_raw {
            let shown = |byte: &u8| match byte {
                b'\r' | b'\n' => b"\r\n".to_vec(),
                0x08 | 0x7f => b"\x08 \x08".to_vec(),
                b'\t' | b' '.. => vec![*byte],
                _ => vec![b'^', byte + b'@'],
            };
            self.inbox.push(&bytes.iter().flat_map(shown).collect::<Vec<_>>());
        }
        Ok(bytes.len())
    }

    pub(super) fn is_only_listening(&self) -> bool {
        self.state.lock().sent_at.is_none_or(|time| time.elapsed() > ANSWER)
    }

    pub(super) fn per_write(&self) -> usize {
        let stretch = (STRETCH.div_duration_f64(self.settings.char_time()) as usize).max(FIFO_BYTES / 2);
        if self.settings.char_delay.is_zero() { stretch } else { 1 }
    }

    pub(super) fn keep_sending(&self) {
        let (line, most) = (&self.settings, self.per_write());
        loop {
            let mut state = self.wait_while(Duration::MAX, |state| state.outbox.is_empty() && !state.ended);
            if state.ended {
                return;
            }
            let line_end = state.outbox.iter().take(most).position(|&byte| byte == b'\r' && state.taken.is_none());
            let count = line_end.map_or(most.min(state.outbox.len()), |at| at + 1);
            let (mut piece, open): (Vec<u8>, _) = (state.outbox.drain(..count).collect(), state.open.clone());
            drop(state);
            self.changed.notify_all();
            match line_end.map(|_| line.send_newline) {
                Some(Newline::Lf) => piece[count - 1] = b'\n',
                Some(Newline::Crlf) => piece.push(b'\n'),
                _ => {}
            }
            let delays = line.char_delay + if line_end.is_some() { line.line_delay } else { Duration::ZERO };
            let free_at = Instant::now() + line.char_time() * piece.len() as u32 + delays;
            // The thread that reads finds out why.
            if let Some(open) = open.filter(|open| open.write(&piece).is_err()) {
                open.interrupt();
            }
            std::thread::sleep(free_at.saturating_duration_since(Instant::now()));
        }
    }
}
