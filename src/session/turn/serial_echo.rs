//! Types an agent's text to a serial line a few characters at a time, each time waiting for their echo. Enter is
//! withheld unless the whole line has come back.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::held::Turn;
use super::recipient::ERASE_LINE;
use crate::gate::{Echoed, echoed};
use crate::link::Pace;
use crate::model::{Code, Error, Result, timers, visible};
use crate::session::ports::OutputPort;

/// What may be on its way: half of what a small UART holds.
const WINDOW_BYTES: usize = 8;

/// How much of the output an error shows.
const SHOWN_BYTES: usize = 60;

/// While this lives, the output is captured.
struct Listening<'a>(&'a dyn OutputPort);

impl<'a> Listening<'a> {
    fn new(output: &'a dyn OutputPort) -> Self {
        output.capture(true);
        Self(output)
    }

    async fn wait_for(&self, typed: &str, max_wait: Duration) -> Echoed {
        let deadline = Instant::now() + max_wait;
        loop {
            let found = echoed(typed, &self.0.captured());
            if found == Echoed::Whole || Instant::now() >= deadline {
                return found;
            }
            let _ = timeout_at(deadline, self.0.captured_changed()).await;
        }
    }

    fn differs(&self, typed: &str) -> Error {
        let end = |text: &str| visible(&text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN_BYTES))..]);
        let heard = end(&String::from_utf8_lossy(&self.0.captured()));
        let message = format!(
            "the device's echo of {:?} was {heard:?}, so Enter was withheld and the line is being dropped; read, and try \
             again. If it never echoes, the person gives --no-echo-check",
            end(typed)
        );
        Error::new(Code::NotReady, message)
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.0.capture(false);
    }
}

/// How one write is checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Check {
    /// Keys, a password, or text for a full-screen program.
    None,
    /// Text for a program that may echo nothing at all.
    IfEchoed,
    /// A line at a prompt.
    Always,
}

impl Turn<'_> {
    /// The line's settings, if what agents type to it waits for its echo.
    pub fn paced(&self) -> Option<Pace> {
        self.session.link.pace.filter(|pace| pace.checks_echo)
    }

    /// As [`Self::write`], but for the echo that a serial line may wait for. False if text had none.
    pub async fn write_checked(
        &mut self,
        text: &str,
        check: Check,
        [cleanup, then]: [&[u8]; 2],
        taken: &mut usize,
    ) -> Result<bool> {
        // A few characters by themselves are as likely to be keys for a menu.
        let are_keys = !text.contains('\r')
            && if check == Check::Always { text.trim().is_empty() } else { text.len() <= WINDOW_BYTES };
        let Some(line) = self.paced().filter(|_| check != Check::None && !are_keys) else {
            return self.write(text.as_bytes(), cleanup, then, taken).await.map(|()| true);
        };
        let on_line = (line.char_time * 2 + line.char_delay) * WINDOW_BYTES as u32 + line.line_delay;
        let (session, give_up) = (self.session, self.deadline.max(Instant::now() + timers::PACED_LINE));
        let (cleanup, first, mut is_echoed) = (if cleanup.is_empty() { ERASE_LINE } else { cleanup }, *taken, true);
        let mut sent = 0;
        for whole in text.split_inclusive('\r') {
            let typed = whole.trim_end_matches('\r');
            // What a control character does to the line can't be told.
            let checked = &typed[..typed.find(char::is_control).unwrap_or(typed.len())];
            let (ear, mut done, mut found) = (Listening::new(&*session.output), 0, Echoed::Whole);
            while done < whole.len() {
                let end =
                    if done < checked.len() { checked.ceil_char_boundary(done + WINDOW_BYTES) } else { whole.len() };
                if *taken < first + sent || Instant::now() > give_up {
                    return Ok(is_echoed);
                }
                let after = if end == whole.len() && whole.ends_with('\r') { then } else { cleanup };
                self.write(&whole.as_bytes()[done..end], cleanup, after, taken).await?;
                (sent, done) = (sent + end - done, end);
                if end <= checked.len() {
                    let is_blind = found == Echoed::Nothing && end < checked.len();
                    // A device that echoes nothing gets only a moment for each piece.
                    let max_wait = if found == Echoed::Nothing { timers::OUTPUT_PAUSE } else { timers::ECHO };
                    let now = ear.wait_for(&checked[..end], on_line + max_wait).await;
                    found = if is_blind && now != Echoed::Whole { found } else { now };
                    session.keyboard.check_hold()?;
                }
                if found == Echoed::Otherwise || (found == Echoed::Nothing && check == Check::Always) {
                    return Err(ear.differs(&checked[..end]));
                }
            }
            is_echoed &= found == Echoed::Whole;
        }
        session.keyboard.set_cleanup(then);
        Ok(is_echoed)
    }
}
