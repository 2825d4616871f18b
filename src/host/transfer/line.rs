//! The link, as a protocol has it on its own thread. Each method blocks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;

use super::job::Job;
use super::tap::Inbox;
use crate::host::shared::Host;
use crate::model::{Code, Error, FileState, Mode, Progress, Result, timers};
use crate::session::{FileAct, Session, passes_unasked};
use crate::store::FileFacts;

/// How often a wait looks whether the transfer is to stop. Waits are counted in these, so that a pause of the whole host
/// costs only one.
const LOOK: Duration = Duration::from_millis(50);

/// Work for the core's thread.
pub type ForCore = Box<dyn FnOnce(&Session) + Send>;

/// Why a protocol has ended without its result.
pub enum Halt {
    Failed(Error),
    /// It has found that it would do this, for which the person must be asked. It starts again if they approve.
    Needs(Box<FileAct>),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What the driver and the protocol tell each other.
#[derive(Default)]
pub struct Signals {
    /// Why the far side is gone, once the run that started it has ended.
    pub ended: Mutex<Option<Error>>,
    /// Whether the far side has answered, and whether it has left in good order.
    pub has_begun: AtomicBool,
    pub has_left: AtomicBool,
    /// Whether bytes were written that it may not have read.
    pub is_owed: AtomicBool,
    /// Keys of the person's that the far side has read, where those can't be held.
    pub stray_keys: Mutex<Vec<u8>>,
    pub facts: Mutex<(Option<String>, FileFacts)>,
}

pub struct Line {
    pub host: Arc<Host>,
    pub job: Arc<Job>,
    pub signals: Arc<Signals>,
    /// What it has leave to do, and up to which mode.
    pub act: FileAct,
    pub granted: Mode,
    pub inbox: Arc<Inbox>,
    pub core: tokio::sync::mpsc::Sender<ForCore>,
    /// The local job that leads to the far side.
    pub connection: Option<u32>,
}

fn silent() -> Error {
    Error::new(Code::Unreachable, "the far side has stopped answering")
}

pub fn cut_off() -> Error {
    Error::new(Code::Unreachable, "the connection has ended")
}

impl Line {
    /// Has the core's thread do `work`.
    pub fn in_core<T: Send + 'static>(&self, work: impl FnOnce(&Session) -> T + Send + 'static) -> Result<T> {
        let (done, result) = mpsc::sync_channel(1);
        let _ = self.core.blocking_send(Box::new(move |session| drop(done.send(work(session)))));
        result.recv().map_err(|_| Error::new(Code::Ended, "the session has ended"))
    }

    /// Takes the keyboard for good, now that the far side is reading.
    pub fn begin(&mut self) -> Result<()> {
        self.connection = self.host.link.job();
        // The turn in which an agent has typed a password may not be over.
        let mut waited = Duration::ZERO;
        while !self.host.keyboard.seize(self.act.helper.id) {
            self.check_leave()?;
            waited += LOOK;
            if waited > timers::TRANSFER_SILENCE {
                return Err(Error::new(Code::Busy, "another input came between; try again"));
            }
            std::thread::sleep(LOOK);
        }
        self.signals.has_begun.store(true, Ordering::Release);
        self.job.set_state(FileState::Running(Progress::default()));
        Ok(())
    }

    /// Whether `act` could go ahead as things are.
    pub fn may(&mut self, act: &FileAct) -> Result<bool> {
        let asked = act.clone();
        Ok(self.act.covers(act) || self.in_core(move |session| passes_unasked(session, &asked))??.is_some())
    }

    /// Goes on only with leave for `act`.
    pub fn require(&mut self, act: FileAct) -> Result<(), Halt> {
        if !self.act.covers(&act) {
            let asked = act.clone();
            let Some(granted) = self.in_core(move |session| passes_unasked(session, &asked))?? else {
                return Err(Halt::Needs(act.into()));
            };
            // The hold on the person's keys, and so their Ctrl-C, go by the helper's id.
            (self.act, self.granted) = (FileAct { helper: self.act.helper, ..act }, granted.min(self.granted));
        }
        Ok(())
    }

    pub fn advance(&self, done: u64, total: u64) {
        *self.job.progress.lock() = Progress { done, total };
    }

    /// Fails if the far side is known to be gone.
    pub fn check_far_side(&self) -> Result<()> {
        self.signals.ended.lock().clone().map_or(Ok(()), Err)?;
        self.host.link.trouble().map_or(Ok(()), Err)?;
        let has_moved = self.connection.is_some() && self.host.link.job() != self.connection;
        if has_moved || self.host.tap.echoes().0 > 0 { Err(cut_off()) } else { Ok(()) }
    }

    /// Fails if the person, the gate or the agent wants it stopped.
    pub fn check_leave(&self) -> Result<()> {
        self.job.check()?;
        if self.host.keyboard.stop_asked(self.act.helper.id).is_some() {
            return Err(Error::new(Code::Declined, "the person stopped it with ctrl-c"));
        }
        // Without the hold, their keys would join the file's bytes and their Ctrl-C would go unseen.
        if self.signals.has_begun.load(Ordering::Acquire) && !self.host.keyboard.is_kept_for(self.act.helper.id) {
            return Err(Error::new(Code::PersonTyping, "the person needed the keyboard"));
        }
        self.host.keyboard.with_gate(|gate| gate.admit_up_to(self.granted))
    }

    /// Writes all of `bytes`, unless the transfer is to stop. `wrote` is told how many have gone, and can stop it too.
    pub fn write(&self, bytes: &[u8], wrote: impl FnMut(usize) -> Result<()>) -> Result<()> {
        self.write_as(Some(self.granted), bytes, wrote)
    }

    /// Writes what only ends the transfer, whatever the gate says.
    pub fn write_last(&self, bytes: &[u8]) -> Result<()> {
        self.write_as(None, bytes, |_| Ok(()))
    }

    /// Presses Ctrl-C. A tty that is full takes no key, so what waits in ours is dropped first, unless the person's keys may.
    pub fn interrupt(&self) -> Result<()> {
        if self.host.capabilities.sees_keys && self.host.keyboard.is_kept() {
            self.host.link.discard_input();
        }
        self.write_last(b"\x03")
    }

    fn write_as(&self, granted: Option<Mode>, bytes: &[u8], mut wrote: impl FnMut(usize) -> Result<()>) -> Result<()> {
        let (mut done, mut waited) = (0, Duration::ZERO);
        while done < bytes.len() {
            granted.map_or(Ok(()), |_| self.check_leave())?;
            self.check_far_side()?;
            let start = std::time::Instant::now();
            match self.host.keyboard.write_for_transfer(granted, &bytes[done..], LOOK)? {
                0 if waited >= timers::TRANSFER_SILENCE => return Err(silent()),
                0 => waited += start.elapsed().min(LOOK),
                more => {
                    (done, waited) = (done + more, Duration::ZERO);
                    self.signals.is_owed.fetch_or(granted.is_some(), Ordering::AcqRel);
                    wrote(done)?;
                }
            }
        }
        Ok(())
    }

    /// Adds the next bytes to `to`. Unless it is `ending`, it also fails if the transfer is to stop.
    pub fn read(&self, to: &mut Vec<u8>, max_wait: Duration, ending: bool) -> Result<()> {
        let (mut waited, mut gone) = (Duration::ZERO, None);
        loop {
            if !ending {
                self.check_leave()?;
            }
            if self.inbox.take(to, LOOK) {
                return Ok(());
            } else if waited >= max_wait {
                return Err(silent());
            }
            waited += LOOK;
            // Its last words may be behind the news of its end, but not behind the end of its run.
            match (self.check_far_side(), gone) {
                (Err(error), Some(since))
                    if self.signals.ended.lock().is_some() || waited >= since + timers::SHELL_ANSWER =>
                {
                    return Err(error);
                }
                (Err(_), None) => gone = Some(waited),
                _ => {}
            }
        }
    }
}
