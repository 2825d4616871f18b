//! The person's side of a session: the only code that reads their terminal or sets its modes.
//!
//! The host writes the output itself. This sends it the keys and the window's size, does job
//! control, and restores the terminal on every way out, through the one drop of [`Hold`].

mod events;
mod hold;

use std::ffi::OsString;
use std::time::{Duration, Instant};

use crate::config::Settings;
use crate::model::{Code, Error, Name, Result, Size};
use crate::sys::signals::{self, Signal};
use crate::sys::{process, tty};
use crate::wire::frames::{self, Frame, Start, ToHost, ToTerminal};
use events::{Event, Events};
use hold::Hold;

/// The hidden command by which this program becomes a host.
pub const HOST_COMMAND: &str = "__host";

/// After a hang-up, how long the program's last output is waited for.
const HANG_UP: Duration = Duration::from_millis(700);

/// After the end, how long the host gets to finish its log and leave.
const LEAVING: Duration = Duration::from_secs(5);

/// Continued in the background, how long to wait for a signal that was sent with the SIGCONT.
const SIGNAL_LAG: Duration = Duration::from_millis(100);

/// What to share.
pub struct Wrap {
    pub name: Option<Name>,
    /// Empty for the user's shell.
    pub command: Vec<OsString>,
    pub quiet: bool,
}

/// Runs a command in this terminal as a session, and returns its exit status.
pub fn wrap(wrap: Wrap, settings: Settings) -> Result<i32> {
    let failed = |error| Error::failed("start the session's host", error);
    let inherited = process::Inherited::take();
    let tty = tty::Settings::of_input();
    let (has_keys, mode, prefix) = (tty.is_some(), settings.session.mode, settings.session.prefix);
    let start = Start {
        home: settings.home.into(),
        name: wrap.name,
        command: if wrap.command.is_empty() { vec![process::default_shell()] } else { wrap.command },
        size: size(),
        tty,
        screen: tty::output_is_terminal(),
        settings: settings.session,
    };
    let (mut host, line) = process::start_host(HOST_COMMAND).map_err(failed)?;
    drop(inherited);
    frames::write_message(&line, &ToHost::Start(Box::new(start))).map_err(failed)?;
    let name = match frames::read(&line).map_err(failed)? {
        Frame::Message(ToTerminal::Started(name)) => name,
        _ => Err(Error::failed("start the session's host", "it gave no name")),
    };
    let name = name.inspect_err(|_| drop(host.wait()))?;
    if !wrap.quiet {
        let help = if has_keys { format!("; {prefix} ? for help") } else { String::new() };
        let _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("pairtty: sharing {name} (mode {mode}){help}\n").as_bytes(),
        );
    }

    let events = Events::start(line, has_keys).map_err(failed)?;
    let mut console = Console { events, has_keys, hold: None, quit: None };
    let status = console.run();
    // Whoever started us may count on the log being whole, and the name free, once we exit.
    let patience = console.quit.map_or(LEAVING, |(_, deadline)| deadline.saturating_duration_since(Instant::now()));
    if status.is_none() || console.events.host_leaves(patience) {
        let _ = console.quit.is_none().then(|| host.wait());
    }
    console.quit.map(|(status, _)| status).or(status).ok_or_else(|| {
        Error::new(
            Code::Unreachable,
            format!("the host of session {name} was killed, which ended the session; start it again"),
        )
    })
}

fn size() -> Size {
    tty::size().unwrap_or(Size::FALLBACK)
}

struct Console {
    events: Events,
    has_keys: bool,
    /// Some while the session has the terminal.
    hold: Option<Hold>,
    /// Once we have hung up: our exit status, and when to stop waiting for the host.
    quit: Option<(i32, Instant)>,
}

impl Console {
    /// Runs until the session ends, and returns its status if the host gave one.
    fn run(&mut self) -> Option<i32> {
        self.attach();
        let status = loop {
            match self.events.next(self.quit.map(|(_, deadline)| deadline)) {
                None | Some(Event::HostGone) => break None,
                Some(Event::Host(ToTerminal::Ended(end))) => break Some(end.exit_code.unwrap_or(signals::HUNG_UP)),
                Some(Event::Host(ToTerminal::Released { stopped })) if self.quit.is_none() => self.suspend(stopped),
                Some(Event::Host(_)) => {}
                Some(Event::Signal(Signal::Quit(status))) => self.hang_up(status),
                Some(Event::Signal(Signal::Suspend)) => self.events.send(ToHost::Release),
                Some(Event::Signal(Signal::Resized)) => self.events.send(ToHost::Resize(size())),
                // After a SIGSTOP, the shell has put its own settings back.
                Some(Event::Signal(Signal::Continued)) => {
                    self.hold.iter().for_each(Hold::renew);
                    self.events.send(ToHost::Resize(size()));
                }
            }
        };
        self.release();
        status
    }

    fn attach(&mut self) {
        match Hold::take(self.has_keys, self.events.input()) {
            Ok(hold) => {
                self.hold = Some(hold);
                self.events.send(ToHost::Attach(size()));
            }
            Err(_) => self.hang_up(signals::HUNG_UP),
        }
    }

    fn release(&mut self) {
        if let Some(hold) = self.hold.take() {
            hold.release(self.events.undo(), self.quit.is_some());
        }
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
        self.attach();
    }
}
