//! A serial line, which is a `port` of this machine or is at a `server`. The session outlives it: `receiving` reads it
//! and connects it again, `sending` writes at its speed, `control` works its signals, and
//! `raw` lends it to a binary protocol.

mod control;
mod port;
mod raw;
mod receiving;
mod sending;
mod server;
pub mod telnet;

use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use port::{Listed, list};
pub use raw::RawLine;

use super::{Capabilities, Change, Event, Inbox, Link, Pace};
use crate::model::{Code, Device, Error, Pin, Result, Serial};
use crate::sys;
use crate::sys::serial::Pseudo;

/// What a small UART holds.
const FIFO_BYTES: usize = 16;

/// An open line. One thread reads it while others write.
trait Connection: Send + Sync {
    /// Waits for data. 0 means that there will be no more.
    fn read(&self, buffer: &mut [u8]) -> io::Result<usize>;

    fn write(&self, bytes: &[u8]) -> io::Result<()>;

    fn set(&self, pin: Pin, on: bool) -> io::Result<()>;

    /// Ends every wait, for good.
    fn interrupt(&self);
}

#[derive(Default)]
struct LineState {
    open: Option<Arc<dyn Connection>>,
    /// The pty that was opened last, if the port is one.
    pseudo: Option<Pseudo>,
    /// Why it couldn't be opened again.
    failure: Option<Error>,
    /// If it has been released, whether by the person.
    released: Option<bool>,
    /// What DTR and RTS were last set to.
    dtr: Option<bool>,
    rts: Option<bool>,
    outbox: VecDeque<u8>,
    /// What is sent first on the next connection.
    when_back: Vec<u8>,
    shown: receiving::Shown,
    /// What has come for a binary protocol, while one has the line.
    taken: Option<raw::Taken>,
    sent_at: Option<Instant>,
    ended: bool,
}

pub struct SerialLine {
    settings: Serial,
    /// What is opened again: the same device, under whatever number it comes back.
    stable: Device,
    inbox: Inbox,
    state: Mutex<LineState>,
    changed: Condvar,
    /// Held while it is being opened, closed or signalled.
    working: Mutex<()>,
}

pub fn open(settings: &Serial) -> Result<SerialLine> {
    let stable = match &settings.device {
        Device::Port(path) if !path.contains("/by-") => {
            sys::serial::stable_names(path).into_iter().next().map(Device::Port)
        }
        _ => None,
    };
    let line = SerialLine {
        stable: stable.unwrap_or_else(|| settings.device.clone()),
        settings: settings.clone(),
        inbox: Inbox::default(),
        state: Mutex::default(),
        changed: Condvar::new(),
        working: Mutex::default(),
    };
    line.connect(&settings.device, None).map(|()| line)
}

impl SerialLine {
    fn change<T>(&self, act: impl FnOnce(&mut LineState) -> T) -> T {
        let done = act(&mut self.state.lock());
        self.changed.notify_all();
        done
    }

    fn wait_while(&self, time: Duration, holds: impl FnMut(&mut LineState) -> bool) -> MutexGuard<'_, LineState> {
        let mut state = self.state.lock();
        self.changed.wait_while_for(&mut state, holds, time);
        state
    }

    /// Tells the person and the transcript what has become of the device.
    fn say(&self, what: &str) {
        self.inbox.push_event(Event::Said(format!("{} {what}", self.settings.device)));
    }

    /// A pty that isn't the one from before may be someone's terminal, whose keys would then be taken from them.
    fn open_port(&self, path: &str) -> Result<sys::serial::Port> {
        let (now, earlier) = (Pseudo::of(path), self.state.lock().pseudo.clone());
        if now.as_ref().zip(earlier).is_some_and(|(now, earlier)| now.is_stranger_to(&earlier)) {
            let why = "its pty has closed, and another terminal has that number now; the person starts a new session";
            return Err(Error::new(Code::Busy, why));
        }
        let port = port::open(path, &self.settings)?;
        self.state.lock().pseudo = now;
        Ok(port)
    }

    /// Opens `device`, with DTR and RTS as the settings have them, and then says so.
    fn connect(&self, device: &Device, said: Option<&str>) -> Result<()> {
        let line = &self.settings;
        let open: Arc<dyn Connection> = match device {
            Device::Port(path) => Arc::new(self.open_port(path)?),
            Device::Server(protocol, address) => Arc::new(server::open(*protocol, address, line)?),
        };
        for (pin, on) in [(Pin::Dtr, line.dtr), (Pin::Rts, line.rts)] {
            if let Some(error) = on.and_then(|on| open.set(pin, on).err()) {
                self.say(&format!("can't have its {pin} set: {error}"));
            }
        }
        said.inspect(|said| self.say(said));
        self.change(|state| {
            // The session may have ended meanwhile.
            state.open = Some(open).filter(|_| !state.ended);
            state.outbox.extend(std::mem::take(&mut state.when_back));
            (state.failure, state.released, state.dtr, state.rts) = (None, None, line.dtr, line.rts);
        });
        Ok(())
    }

    /// What was yet to be sent is dropped, since it would reach a device in another state.
    fn disconnect(&self) -> Option<Arc<dyn Connection>> {
        let open = self.change(|state| {
            state.outbox.clear();
            state.taken.iter_mut().for_each(|taken| taken.is_broken = true);
            state.open.take()
        });
        open.inspect(|open| open.interrupt())
    }

    fn trouble_in(&self, state: &LineState) -> Option<Error> {
        let why = match (state.released, &state.failure) {
            _ if state.open.is_some() || state.ended => return None,
            (Some(true), _) => "has been released by the person, who takes it again".into(),
            (Some(false), _) => "has been released; signal TAKE takes it again".into(),
            (None, Some(failure)) if failure.code != Code::Unreachable => {
                format!("can't be opened: {}", failure.message)
            }
            (None, _) => "has gone, and is opened again once it is back; wait with read".into(),
        };
        Some(Error::new(Code::Unreachable, format!("{} {why}", self.settings.device)))
    }
}

impl Link for SerialLine {
    fn kind(&self) -> &'static str {
        "serial"
    }

    fn pid(&self) -> u32 {
        std::process::id()
    }

    fn serial(&self) -> Option<&SerialLine> {
        Some(self)
    }

    fn capabilities(&self) -> Capabilities {
        let Serial { char_delay, line_delay, echo_check, .. } = self.settings;
        let pace = Some(Pace { char_time: self.settings.char_time(), char_delay, line_delay, checks_echo: echo_check });
        Capabilities { noisy: true, pace, assumed_cols: Some(80), relay: Some("the serial line"), ..Capabilities::OWN }
    }

    fn trouble(&self) -> Option<Error> {
        self.trouble_in(&self.state.lock())
    }

    fn read(&self, buffer: &mut [u8], timeout: Option<Duration>) -> Option<usize> {
        self.inbox.read(buffer, timeout)
    }

    fn events(&self) -> Vec<Event> {
        self.inbox.events()
    }

    fn wake(&self) {
        self.inbox.wake();
    }

    fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.queue(bytes).map_err(io::Error::other)
    }

    fn room(&self) -> usize {
        // A whole character, however slow the line is.
        if self.state.lock().outbox.len() < self.per_write() { self.per_write().max(4) } else { 0 }
    }

    fn wait_writable(&self) -> bool {
        !self.wait_while(Duration::MAX, |state| state.outbox.len() >= self.per_write() && !state.ended).ended
    }

    /// It is also the thread that reads.
    fn wait(&self) -> Change {
        std::thread::scope(|scope| {
            match std::thread::Builder::new().name("sending".into()).spawn_scoped(scope, || self.keep_sending()) {
                Ok(_) => self.keep_receiving(),
                Err(error) => self.say(&format!("can't be used: {error}")),
            }
        });
        self.inbox.close();
        Change::Ended(Some(0))
    }

    fn hang_up(&self) {
        self.change(|state| state.ended = true);
        self.disconnect();
    }
}
