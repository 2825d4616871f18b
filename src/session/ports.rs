//! All that a session asks of its host. No method waits unless it gives a [`Later`].

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::sync::oneshot;

use super::event::{Arrival, Keys};
use super::input::act::Act;
use super::input::request::Stop;
use crate::gate::{Answer, Gate, Request};
use crate::model::{Code, Discipline, Done, Error, Foreground, Mode, Process, Result};
use crate::store::Entry;
use crate::term::Modes;

pub type Later<'a, T> = LocalBoxFuture<'a, T>;

/// Work that may take long, or read the disk.
pub type Job = Box<dyn FnOnce() + Send>;

/// Says what must be written if an agent stops after so many bytes, lest the person's keys join its input.
pub type Cleanup = Box<dyn FnOnce(usize) -> Vec<u8> + Send>;

/// Gives the tightest mode in which an act may go on, with the terminal as it is at that moment.
pub type Authorize<'a> = &'a dyn Fn() -> Result<Mode, Stop>;

/// What the OS shows of the far end. Each method is the link's of the same name.
pub trait TtyPort {
    fn discipline(&self) -> Option<Discipline>;
    fn job(&self) -> Option<u32>;
    fn has_job(&self, job: u32) -> bool;
    fn foreground(&self) -> Foreground;
    fn folder(&self) -> Option<String>;
    fn processes(&self) -> Vec<Process>;
    fn trouble(&self) -> Option<Error>;
    fn unread(&self) -> Later<'_, usize>;
    fn discard_input(&self) -> bool;
}

/// The gate, and the writing behind it. What is asked takes effect in that order.
pub trait KeyboardPort {
    fn gate(&self) -> Gate;

    /// Has the person's keys wait, if they have pressed keys just `presses` times.
    fn hold(&self, presses: u64) -> Later<'_, bool>;
    fn release(&self);

    /// Has the hold outlast its turn, for the transfer `id`. Only a `firm` one has the person's keys wait without limit.
    fn keep(&self, id: u32, firm: bool);
    fn is_kept(&self) -> bool;

    /// Whether the person has pressed a key during the hold, or has ended it.
    fn person_waits(&self) -> bool;

    /// Fails if they have ended it.
    fn check_hold(&self) -> Result<()>;
    fn set_cleanup(&self, cleanup: &[u8]);

    /// Puts input that is about to be written in its place among the events, with its `keys` if it is anyone's own.
    fn announce(&self, bytes: &[u8], keys: Option<Keys>);

    /// Asks the gate and writes, in one step, and says how much was taken.
    fn write(&self, granted: Mode, bytes: &[u8], cleanup: Cleanup) -> Later<'_, Result<usize>>;

    /// Waits until a write that took nothing is worth trying again.
    fn writable(&self) -> Later<'_, ()>;

    /// Gives the program the emulator's answer to its queries, unless a terminal does.
    fn answer_queries(&self, answers: &[u8]);

    /// Whether a terminal has yet to say where its cursor is.
    fn owes_report(&self) -> bool;
}

/// The output, as far as it has been passed on to the person.
pub trait OutputPort {
    fn next_event(&self) -> Option<Arrival>;

    /// Takes back the buffer of a flood's event.
    fn recycle(&self, buffer: Vec<u8>);

    /// Whether there is more than the `drawn` bytes.
    fn is_ahead_of(&self, drawn: u64) -> bool;
    fn modes(&self) -> Modes;

    /// The number of the stay on the alternate screen, if the output ends there.
    fn stay(&self) -> Option<u64>;

    /// Whether the mode is `private`, or another session is shown here.
    fn is_hidden(&self) -> bool;

    /// The emulator's rows have moved to agree with this terminal's.
    fn shifted(&self, terminal: u64);

    /// Withholds output from the person and the transcript while a shell is hooked. False if it can't.
    fn withhold(&self) -> Later<'_, Result<bool>>;

    /// From now on the output may have a pane's reports in it.
    fn expect_reports(&self);

    /// The whole sequences and the text withheld so far. None once that has ended.
    fn withheld(&self) -> Option<Vec<u8>>;
    fn withheld_changed(&self) -> Later<'_, ()>;

    /// Long lines are about to be echoed meanwhile, and no line editor will draw them.
    fn expect_long_lines(&self);

    /// Ends the withholding, with `shown` in place of the first `dropped` bytes.
    fn reveal(&self, dropped: usize, shown: &[u8]);

    /// Moves the cursor to a new row, ahead of whatever the program prints next.
    fn break_row(&self);

    /// Starts or ends a copy of the output as it arrives, withheld or not.
    fn capture(&self, captures: bool);
    fn captured(&self) -> Vec<u8>;
    fn captured_changed(&self) -> Later<'_, ()>;

    /// For a terminal that is another program's: takes its mode, and says whether all that it had then has been read.
    fn follow_mode(&self) -> Later<'_, Result<()>>;
    fn is_read(&self) -> bool;

    /// For output that doesn't stream: asks for a copy, and counts one more or fewer of the calls that need them.
    fn copy_soon(&self);
    fn watch(&self, watches: bool);
}

/// The person, wherever they see the session.
pub trait PersonPort {
    /// Shows a notice: a plain one, and one in a corner that displaces no other.
    fn tell(&self, text: String);
    fn hint(&self, text: String);

    /// Rings for the password that `prompt` asks for.
    fn call_to_password(&self, prompt: &str);

    /// Whether they are where they can answer a request.
    fn is_attending(&self) -> bool;

    /// Whether they have just pressed a key, where their keys can't be seen.
    fn is_typing(&self) -> bool;

    /// Puts a request before them. An error comes in place of their answer if it is withdrawn.
    fn ask(&self, request: Request) -> Result<(u64, oneshot::Receiver<Result<Answer>>)>;
    fn open_request(&self) -> Option<u64>;

    /// Withdraws the request `id` if it is still open, and says whether it was.
    fn withdraw(&self, id: u64, why: Error) -> bool;
}

/// The host's files, threads and processes.
pub trait HostPort {
    /// Adds `entry` to the audit, with the time that was so long ago.
    fn audit(&self, entry: Entry, age: Duration);

    /// Why entries aren't reaching its file.
    fn audit_failure(&self) -> Later<'_, Option<String>>;

    /// Marks this place in the recording, if there is one.
    fn mark_recording(&self, label: &dyn Fn() -> String);

    /// How long ago it was so many microseconds after 1970.
    fn time_since(&self, microseconds: i64) -> Duration;

    /// Has another thread do `job`.
    fn offload(&self, job: Job);

    /// Carries out an act that types nothing.
    fn perform<'a>(&'a self, act: &'a Act, authorize: Authorize<'a>) -> Later<'a, Result<Done, Stop>>;

    /// Whether the session's program waits for approval to start.
    fn is_held(&self) -> bool;

    /// Ends such a session, whose request has failed with `code`.
    fn abandon(&self, code: Code);
}
