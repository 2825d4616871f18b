//! Break, DTR and RTS, and giving the port up for a while.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::SerialLine;
use crate::model::{Code, Error, LineAct, Pin, Result};

/// How long a break lasts, which is what tcsendbreak(3) gives at least, and how long a pulse does.
const BREAK: Duration = Duration::from_millis(250);
const PULSE: Duration = Duration::from_millis(100);

/// How long what was typed before may take to be sent, and the other threads to let go of the port.
const SETTLING: Duration = Duration::from_millis(700);

impl SerialLine {
    pub fn is_released(&self) -> bool {
        self.state.lock().released.is_some()
    }

    /// Sets `pin`, or with None toggles it. Gives its new state.
    fn set(&self, pin: Pin, on: Option<bool>, before: bool) -> Result<bool> {
        let (open, trouble) = {
            let state = self.state.lock();
            (state.open.clone(), self.trouble_in(&state))
        };
        let open = open.ok_or_else(|| trouble.unwrap_or_else(|| Error::new(Code::Ended, "the session has ended")))?;
        let on = on.unwrap_or(!before);
        let lacks =
            |error| Error::new(Code::Unsupported, format!("{} has no {pin} to set: {error}", self.settings.device));
        open.set(pin, on).map_err(lacks)?;
        match pin {
            Pin::Dtr => self.state.lock().dtr = Some(on),
            Pin::Rts => self.state.lock().rts = Some(on),
            Pin::Break => {}
        }
        Ok(on)
    }

    /// Does `act`, and says what has come of it. It blocks.
    pub fn work(&self, act: LineAct, by_person: bool) -> Result<String> {
        let _alone = self.working.lock();
        let state = self.wait_while(SETTLING, |state| !state.outbox.is_empty());
        // Opening a port turns both on.
        let (dtr, rts, released) = (state.dtr.unwrap_or(true), state.rts.unwrap_or(true), state.released);
        drop(state);
        let before = |pin| (pin == Pin::Dtr && dtr) || (pin == Pin::Rts && rts);
        let word = |on| if on { "on" } else { "off" };
        match act {
            LineAct::Set(pin, on) => self.set(pin, Some(on), on).map(|on| format!("{pin} is {}", word(on))),
            LineAct::Toggle(pin) => self.set(pin, None, before(pin)).map(|on| format!("{pin} is {}", word(on))),
            LineAct::Pulse(pin) => {
                let (on, time) = (self.set(pin, None, before(pin))?, if pin == Pin::Break { BREAK } else { PULSE });
                std::thread::sleep(time);
                self.set(pin, None, on).map(|_| format!("{pin} was {} for {} ms", word(on), time.as_millis()))
            }
            LineAct::Release => {
                self.change(|state| state.released = Some(by_person || released == Some(true)));
                let (open, start) = (self.disconnect(), Instant::now());
                while open.as_ref().is_some_and(|open| Arc::strong_count(open) > 1) && start.elapsed() < SETTLING {
                    std::thread::sleep(Duration::from_millis(1));
                }
                if released.is_none() {
                    self.say("is released");
                }
                Ok("the port is released".into())
            }
            LineAct::Take if released == Some(true) && !by_person => {
                Err(Error::new(Code::Denied, "the person has released the port, and may be flashing it; ask them"))
            }
            LineAct::Take if self.state.lock().open.is_some() => Ok("the port was not released".into()),
            LineAct::Take => match self.connect(&self.stable, Some("is taken again; what it sent meanwhile is lost")) {
                // After flashing, a board may be away for a moment.
                Err(error) if error.code == Code::Unreachable => {
                    self.change(|state| state.released = None);
                    Ok("the port isn't there, and is opened once it is back".into())
                }
                taken => taken.map(|()| "the port is taken again".into()),
            },
        }
    }
}
