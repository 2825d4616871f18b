//! The person's side of a session: the only code that reads their terminal or sets its modes.
//!
//! It sends the host the keys and the window's size, does job control, and restores the terminal on
//! every way out, through the one drop of [`Hold`]. `wrap`'s host writes the output itself, and
//! `attach` gets it on its line.

mod attach;
mod events;
mod hold;
mod outer;
mod outgoing;
mod standby;
mod watchdog;
mod wrap;

use std::io::{self, Write};
use std::time::{Duration, Instant};

pub use attach::attach;
pub use standby::{is_nested, standby};
pub use wrap::{Wrap, wrap};

use crate::model::{Code, Error, Key, Name, Size};
use crate::sys::signals::{self, Signal};
use crate::sys::socket::LocalStream;
use crate::sys::tty;
use crate::wire::frames::{ToHost, ToTerminal};
use events::{Event, Events};
use hold::Hold;
use outer::{Nested, Outer};
use watchdog::{Step, Watchdog};

/// After a hang-up, how long the program's last output is waited for.
const HANG_UP: Duration = Duration::from_millis(700);

/// Continued in the background, how long to wait for a signal that was sent with the SIGCONT.
const SIGNAL_LAG: Duration = Duration::from_millis(100);

/// Why a terminal is no longer the session's.
enum Exit {
    Ended(i32),
    Detached,
    /// The person has left a host that doesn't answer.
    Abandoned,
    HostGone,
}

fn say(line: &str) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

fn say_detached(name: &Name) {
    say(&format!("\npairtty: detached; `pairtty attach {name}` goes back"));
}

fn say_abandoned(name: &Name) {
    say(&format!("\npairtty: left {name}, whose host doesn't answer; `pairtty attach {name}` goes back once it does"));
}

fn host_killed(name: &Name) -> Error {
    Error::new(
        Code::Unreachable,
        format!("the host of session {name} was killed, which ended the session; start it again"),
    )
}

fn size() -> Size {
    tty::size().unwrap_or(Size::FALLBACK)
}

struct Console {
    events: Events,
    name: Name,
    prefix: Key,
    has_keys: bool,
    watchdog: Watchdog,
    outer: Outer,
    nested: Vec<Nested>,
    /// An outer session that doesn't stand back, as when a tmux is between the two.
    around: Option<Name>,
    /// Some while the session has the terminal.
    hold: Option<Hold>,
    /// Once we have hung up: our exit status, and when to stop waiting for the host.
    quit: Option<(i32, Instant)>,
}

impl Console {
    /// From now on the `outer` session stands back, if this is its terminal.
    fn new(line: LocalStream, name: &Name, prefix: Key, has_keys: bool, outer: Outer) -> io::Result<Self> {
        let (events, watchdog) = (Events::start(line, has_keys.then_some(prefix))?, Watchdog::default());
        let (name, nested) = (name.clone(), Vec::new());
        let mut console =
            Self { events, name, prefix, has_keys, watchdog, outer, nested, around: None, hold: None, quit: None };
        console.nest();
        console.around = console.nested.is_empty().then(|| console.outer.around()).flatten();
        console.around.iter().for_each(|name| console.events.send(ToHost::Within(name.clone())));
        Ok(console)
    }

    fn nest(&mut self) {
        if self.nested.is_empty() && (self.has_keys || tty::output_is_terminal()) {
            self.nested = self.outer.nest(&self.name, self.has_keys);
        }
    }

    /// Does what the watchdog has found due, and says whether the person is leaving.
    fn watch(&mut self) -> bool {
        let is_backed_up = || tty::Output::open().is_ok_and(|output| !output.wait_writable(Duration::ZERO));
        match self.watchdog.step(is_backed_up, Instant::now()) {
            Some(Step::Ping) => self.events.ping(),
            Some(Step::Warn) => {
                let Self { name, prefix, .. } = self;
                // CAN ends the escape sequence in which the host may have stopped, and which would swallow this.
                let advice = format!("wait, or leave with {prefix} d");
                say(&format!("\x18\r\npairtty: the host of {name} is stopped or stuck; {advice}\r"));
            }
            Some(Step::Leave) => return true,
            None => {}
        }
        false
    }

    fn run(&mut self) -> Exit {
        self.attach();
        let exit = loop {
            match self.events.next(self.quit.map(|(_, deadline)| deadline).or(self.watchdog.due(Instant::now()))) {
                None if self.quit.is_none() && self.watch() => break Exit::Abandoned,
                None if self.quit.is_none() => {}
                None | Some(Event::HostGone) => break Exit::HostGone,
                Some(Event::Host(ToTerminal::Ended(end))) => {
                    break Exit::Ended(end.exit_code.unwrap_or(signals::HUNG_UP));
                }
                Some(Event::Host(ToTerminal::Detached)) => break Exit::Detached,
                Some(Event::Host(ToTerminal::Released { stopped })) if self.quit.is_none() => self.suspend(stopped),
                Some(Event::Host(ToTerminal::Pong)) => {
                    self.watchdog.answered();
                    self.events.note_pong();
                }
                Some(Event::Host(_)) => {}
                Some(Event::Typed { detaches }) => self.watchdog.typed(detaches, Instant::now()),
                Some(Event::Signal(Signal::Quit(status))) => self.hang_up(status),
                Some(Event::Signal(Signal::Suspend)) => self.events.send(ToHost::Release),
                Some(Event::Signal(Signal::Break)) => self.events.send(ToHost::Break),
                Some(Event::Signal(Signal::Resized)) => self.events.send(ToHost::Resize(size())),
                // After a SIGSTOP, the shell has put its own settings back.
                Some(Event::Signal(Signal::Continued)) => {
                    self.hold.iter().for_each(Hold::renew);
                    self.events.send(ToHost::Resize(size()));
                }
            }
        };
        if matches!(exit, Exit::HostGone | Exit::Abandoned) && self.quit.is_none() {
            self.events.note_cut();
        }
        self.release();
        exit
    }

    fn attach(&mut self) {
        match Hold::take(self.has_keys, self.events.input()) {
            Ok(hold) => {
                self.hold = Some(hold);
                self.events.send(ToHost::Attach(size()));
                self.has_keys.then(|| self.events.ping());
            }
            Err(_) => self.hang_up(signals::HUNG_UP),
        }
    }

    fn release(&mut self) {
        if let Some(hold) = self.hold.take() {
            self.quit.is_none().then(tty::settle);
            hold.release(self.events.take_undo(), self.quit.is_some());
        }
        self.nested.clear();
    }

    fn hang_up(&mut self, status: i32) {
        self.quit.get_or_insert((status, Instant::now() + HANG_UP));
        self.events.hang_up();
    }

    /// Gives the terminal back and stops, because the program has `stopped` or we were told to.
    fn suspend(&mut self, stopped: bool) {
        self.release();
        signals::suspend(stopped && self.has_keys && tty::in_foreground());
        // `kill %1` and `bg` both continue us in the background, where the terminal isn't ours.
        while self.has_keys && !tty::in_foreground() {
            match self.events.next(Some(Instant::now() + SIGNAL_LAG)) {
                Some(Event::Signal(Signal::Quit(status))) => return self.hang_up(status),
                Some(Event::HostGone) => return,
                Some(_) => {}
                None if tty::in_foreground() => {}
                None => signals::stop_for_terminal(),
            }
        }
        self.nest();
        self.attach();
    }
}
