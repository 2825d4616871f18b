//! Types an agent's input: encodes it for the program's modes, has it checked, and writes it
//! through the gate. Dropping the call types nothing more.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::session::Session;
use crate::gate::Receiver;
use crate::model::{Code, Error, Input, Result, Typed};
use crate::term::{Keystrokes, PASTE_END, encode, expect_echo};

/// The pause between writes. Some programs take a CR within 120 ms of a burst as pasted, and a key
/// within 100 ms of Escape as Alt and that key.
const BETWEEN_WRITES: Duration = Duration::from_millis(150);

/// After Enter, a shell needs a moment to hand the terminal over, and the command to set its modes.
const HAND_OVER: Duration = Duration::from_millis(60);

/// Text up to this size, on one line, is typed the same in every mode.
const PLAIN_BYTES: usize = 200;

/// A program that takes nothing for this long is not reading.
const NOT_READING: Duration = Duration::from_secs(2);

/// However short its time, a call gets this long to finish input that it has begun.
const FINISHING: Duration = Duration::from_secs(1);

pub async fn type_in(session: &Session, input: &Input, deadline: std::time::Instant) -> Result<Typed> {
    let deadline = Instant::from_std(deadline);
    let busy = |_| Error::new(Code::Busy, "another agent's input is still being typed; try again");
    let mut last_enter = timeout_at(deadline, session.turn.lock()).await.map_err(busy)?;
    let plain = matches!(input, Input::Text { text, .. } if text.len() <= PLAIN_BYTES && !text.trim_end_matches('\n').contains(['\n', '\r', '\t']));
    if let Some(last) = last_enter.filter(|last| !plain && last.elapsed() < HAND_OVER) {
        sleep_until(last + HAND_OVER).await;
        session.feed.caught_up().await;
    }

    let gate = session.keyboard.with_gate(|gate| gate.clone());
    gate.admit()?;
    let (modes, tty) = (session.modes(), session.link.discipline());
    let strokes = encode(input, &modes)?;
    let all = strokes.writes.concat();
    gate.check_intact(
        &all,
        &Receiver { tty, line_editor: modes.bracketed_paste(), foreground: &|| session.link.foreground() },
    )?;

    let now = session.record.snapshot(None);
    let at = now.live.position(now.full_screen().map_or(&[], |screen| &screen.rows));
    let echo = expect_echo(&strokes.text, strokes.enter, tty, &now.live, now.full_screen());
    session.feed.typed(all.as_bytes());
    let mut writing = Writing { session, strokes: &strokes, taken: 0 };
    let stopped = match writing.write(deadline.max(Instant::now() + FINISHING)).await {
        Err(error) if writing.taken == 0 => return Err(error),
        outcome => outcome.err(),
    };
    if strokes.enter {
        *last_enter = Some(Instant::now());
    }
    Ok(Typed { at, echo, taken: writing.taken, total: all.len(), stopped })
}

/// Input that is under way.
struct Writing<'a> {
    session: &'a Session,
    strokes: &'a Keystrokes,
    taken: usize,
}

impl Writing<'_> {
    /// Writes until all is written, the gate refuses, or the program takes no more in time.
    async fn write(&mut self, deadline: Instant) -> Result<()> {
        let keyboard = &self.session.keyboard;
        for (index, write) in self.strokes.writes.iter().enumerate() {
            if index > 0 {
                sleep(BETWEEN_WRITES).await;
            }
            let (mut rest, mut progress) = (write.as_bytes(), Instant::now());
            while !rest.is_empty() {
                let give_up = deadline.min(progress + NOT_READING);
                if Instant::now() >= give_up {
                    return Ok(());
                }
                match keyboard.write_for_agent(&*self.session.link, rest)? {
                    0 => drop(timeout_at(give_up, keyboard.writable.notified()).await),
                    taken => {
                        (rest, progress) = (&rest[taken..], Instant::now());
                        self.taken += taken;
                        if !rest.is_empty() {
                            // Other calls get their turn, and a cancellation is noticed.
                            tokio::task::yield_now().await;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

impl Drop for Writing<'_> {
    /// Closes a paste that was cut short, or the program would swallow the person's keys.
    fn drop(&mut self) {
        let paste = self.strokes.writes.first().filter(|_| self.strokes.pasted && self.taken > 0);
        if let Some(end) = paste.and_then(|paste| paste.rfind(PASTE_END)) {
            let rest = PASTE_END.as_bytes().get(self.taken.saturating_sub(end)..).unwrap_or_default();
            self.session.keyboard.write(&*self.session.link, rest);
        }
    }
}
