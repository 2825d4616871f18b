//! Refuses input that would not arrive as it was sent. A line that is cut short still runs, and
//! what is left of `rm -r /a/b` is another command.

use crate::model::{Code, Discipline, Error, Foreground, Result};

/// busybox's line editor keeps this much of a line, the least of any shell.
const BUSYBOX_LINE: usize = 1022;

/// What ssh takes as a command after a `~` that starts a line (ssh(1), "Escape characters").
const SSH_ESCAPES: &[u8] = b".~#&?BCIRVv\x1a";

/// What is known of whatever reads the input.
pub struct Receiver<'a> {
    pub tty: Option<Discipline>,
    /// What it is beyond, if the link itself is a relay.
    pub relay: Option<&'static str>,
    /// Whether it has asked for bracketed paste, as only line editors without a limit do.
    pub line_editor: bool,
    /// It is slow, so it is asked only if it matters.
    pub foreground: &'a dyn Fn() -> Foreground,
}

/// The line that is being typed.
#[derive(Clone, Copy, Debug, Default)]
pub struct LineLength {
    len: usize,
    /// Whether it is just a `~` so far.
    tilde: bool,
}

impl LineLength {
    pub fn advance(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.tilde = byte == b'~' && self.len == 0;
            // Besides Enter, Ctrl-C, Ctrl-D and Ctrl-U leave the line empty.
            self.len = match byte {
                b'\r' | b'\n' | 0x03 | 0x04 | 0x15 => 0,
                0x7f => self.len.saturating_sub(1),
                _ => self.len + 1,
            };
        }
    }

    pub fn check(mut self, bytes: &[u8], receiver: &Receiver<'_>) -> Result<()> {
        let (mut longest, mut escape) = (0, None);
        for &byte in bytes {
            if self.tilde && SSH_ESCAPES.contains(&byte) {
                escape = escape.or(Some(byte));
            }
            self.advance(&[byte]);
            longest = longest.max(self.len);
        }
        // ssh reads in raw mode, so a local tty in line mode has the last word.
        if let Some(limit) = receiver.tty.and_then(|tty| tty.line_limit) {
            return fits(longest, limit, "this terminal cuts a line");
        }
        let may_be_cut = longest > BUSYBOX_LINE && !receiver.line_editor;
        if !may_be_cut && escape.is_none() {
            return Ok(());
        }
        if let Some(relay) = receiver.relay {
            return fits(
                if may_be_cut { longest } else { 0 },
                BUSYBOX_LINE,
                &format!("the terminal beyond {relay} may cut a line"),
            );
        }
        let foreground = (receiver.foreground)();
        match (foreground.relay(), escape) {
            (Some(relay), Some(byte)) => Err(Error::bad_argument(format!(
                "the text has a line that starts with {:?}, which ssh takes as its own command (~. ends the \
                 connection), and it would go through {relay}; start that line differently, or write it with printf",
                format!("~{}", char::from(byte))
            ))),
            (Some(relay), None) => fits(longest, BUSYBOX_LINE, &format!("the terminal beyond {relay} may cut a line")),
            _ if may_be_cut && foreground.any_of("busybox").is_some() => {
                fits(longest, BUSYBOX_LINE, "busybox cuts a line")
            }
            _ => Ok(()),
        }
    }
}

fn fits(len: usize, limit: usize, what: &str) -> Result<()> {
    if len <= limit {
        return Ok(());
    }
    let message = format!("a line would have {len} bytes, and {what} at {limit}; send it as shorter lines");
    Err(Error::new(Code::TooLarge, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(before: &str, text: &str, line_limit: Option<usize>, line_editor: bool, program: &str) -> Option<Code> {
        let mut line = LineLength::default();
        line.advance(before.as_bytes());
        let tty = Some(Discipline { line_limit, echo: false, signals: true, eof: 4 });
        let receiver = Receiver {
            relay: None,
            tty,
            line_editor,
            foreground: &|| Foreground { names: vec![program.into()], ..Foreground::default() },
        };
        line.check(text.as_bytes(), &receiver).err().map(|error| error.code)
    }

    #[test]
    fn a_line_that_would_be_cut_is_refused_also_when_sent_in_pieces() {
        let x = |count| "x".repeat(count);
        assert_eq!(check("", &format!("{0}\r{0}\r", x(4095)), Some(4095), false, "cat"), None);
        assert_eq!(check("", &x(4096), Some(4095), true, "cat"), Some(Code::TooLarge));
        assert_eq!(check(&x(3000), &x(3000), Some(4095), false, "cat"), Some(Code::TooLarge));
        assert_eq!(check("", &x(1023), None, false, "busybox"), Some(Code::TooLarge));
        assert_eq!(check("", &x(1023), None, false, "ssh"), Some(Code::TooLarge));
        assert_eq!(check("", &x(9000), None, true, "ssh"), None);
        assert_eq!(check("", &x(9000), None, false, "python3"), None);
    }

    #[test]
    fn ssh_escapes_are_refused_only_where_ssh_could_see_them() {
        for (before, text) in [("", "~."), ("ls\r", "~~~"), ("", "a\n~#"), ("\r~", ".")] {
            assert_eq!(check(before, text, None, true, "ssh"), Some(Code::BadArgument));
            assert_eq!(check(before, text, None, true, "bash"), None);
        }
        assert_eq!(check("echo ", "~.\r~/bin/x\r", None, true, "ssh"), None);
    }
}
