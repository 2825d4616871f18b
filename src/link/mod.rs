//! A link moves bytes between a host and whatever its terminal is connected to, and says what else
//! it can do. Nothing above this module knows which kind it has.

mod capabilities;
mod external;
mod inbox;
mod polled;
mod pty;
pub mod putty;
pub mod serial;
pub mod tmux;

use std::io;
use std::time::{Duration, Instant};

pub use capabilities::{Capabilities, Pace};
pub use external::{ExternalTerminal, HeldMode, Popup, ViewerState};
use inbox::Inbox;
pub use polled::Polled;
pub use pty::spawn;

use crate::model::{Discipline, Error, Foreground, Process, Size};

/// What became of the program at the far end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// `by_itself`, as after Ctrl-Z, or by a signal that it can't refuse.
    Stopped { by_itself: bool },
    /// With its status, if that is known.
    Ended(Option<i32>),
}

/// What has happened before the output that a read has just returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Resized(Size),
    /// Whether the output from here on is private.
    Private(bool),
    /// The external terminal has a mode that the host hasn't accepted.
    Mode,
    /// Output was missed, for this reason. The screen is painted afresh, up to [`Self::Repainted`].
    Gap(String),
    Repainted,
    /// All that a polled terminal had at this time has been read, or else why it couldn't be.
    Looked(Instant, Option<Error>),
    /// A line of our own, for the person's terminal and for the transcript.
    Said(String),
}

/// The count that `unread` gives once it is 0, or once a program that is waiting would have read. That is sooner than a
/// timer can wait.
fn unread_after_a_moment(unread: impl Fn() -> usize) -> usize {
    const MOMENT: Duration = Duration::from_micros(300);
    let start = Instant::now();
    loop {
        match unread() {
            1.. if start.elapsed() < MOMENT => std::thread::yield_now(),
            count => return count,
        }
    }
}

/// One session's connection. Each blocking method is called from one thread of its own.
pub trait Link: Send + Sync {
    /// What `list_sessions` calls it.
    fn kind(&self) -> &'static str;

    fn capabilities(&self) -> Capabilities;

    /// The process at the far end.
    fn pid(&self) -> u32;

    /// The program that keeps the terminal, unless it is the host's own.
    fn external(&self) -> Option<&dyn ExternalTerminal> {
        None
    }

    /// How its output is found, unless that flows.
    fn polled(&self) -> Option<&dyn Polled> {
        None
    }

    /// The serial line that it is, if it is one.
    fn serial(&self) -> Option<&serial::SerialLine> {
        None
    }

    /// Why the far end can't be reached just now.
    fn trouble(&self) -> Option<Error> {
        None
    }

    /// Waits for output. 0 means that [`Self::wake`] was called or `timeout` passed, and None that
    /// there will be no more.
    fn read(&self, buffer: &mut [u8], timeout: Option<Duration>) -> Option<usize>;

    /// Takes the events so far. Only the thread that reads may.
    fn events(&self) -> Vec<Event> {
        Vec::new()
    }

    /// Makes the current or the next idle [`Self::read`] return.
    fn wake(&self);

    /// Writes as much as is taken at once, which may be nothing.
    fn try_write(&self, bytes: &[u8]) -> io::Result<usize>;

    /// How much more of an agent's input should be written now.
    fn room(&self) -> usize {
        usize::MAX
    }

    /// How many bytes the program could read now, of all that has been written, once it has had a moment to
    /// read them. 0 where that can't be seen.
    fn unread(&self) -> usize {
        0
    }

    /// Drops those bytes, and says whether it could.
    fn discard_input(&self) -> bool {
        false
    }

    /// Waits until input is taken again. False if it never will be.
    fn wait_writable(&self) -> bool {
        true
    }

    /// The same for at most `max_wait`, on any thread. False if it can't, and hasn't waited.
    fn wait_for_room(&self, _max_wait: Duration) -> bool {
        false
    }

    /// Waits until the far end stops or ends.
    fn wait(&self) -> Change;

    /// Tells the far end that its terminal has closed.
    fn hang_up(&self);

    /// Continues the far end after [`Change::Stopped`].
    fn resume(&self) {}

    /// Tells the far end the window's size.
    fn resize(&self, _: Size) {}

    /// The far end's tty flags, if they can be seen.
    fn discipline(&self) -> Option<Discipline> {
        None
    }

    /// The id of the job that has the keyboard, if it can be seen. Unlike what follows, it is quick.
    fn job(&self) -> Option<u32> {
        None
    }

    /// Whether a job that once had the keyboard is still there.
    fn has_job(&self, _job: u32) -> bool {
        false
    }

    /// The job that has the keyboard, as far as it can be seen.
    fn foreground(&self) -> Foreground {
        Foreground::default()
    }

    /// That job's current folder.
    fn folder(&self) -> Option<String> {
        None
    }

    /// The far end's processes.
    fn processes(&self) -> Vec<Process> {
        Vec::new()
    }
}
