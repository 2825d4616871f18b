//! The person's terminal: a pty whose every byte the test sees.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::{Arc, Mutex, Weak};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{grantpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use super::{Pane, World, exit_of, holds, until};

pub struct Terminal {
    pub child: Child,
    /// The only strong reference, so that dropping this closes the terminal.
    master: Arc<File>,
    _slave: OwnedFd,
    output: Arc<Mutex<Vec<u8>>>,
    settings_before: String,
    /// There if this is a tmux client. What it has been sent then means what the pane has printed, and the notices.
    pub(super) pane: Option<Pane>,
}

/// Moves what the terminal has been sent to `output`. False if there was nothing.
fn collect(mut master: &File, output: &Mutex<Vec<u8>>) -> bool {
    let mut output = output.lock().unwrap();
    let mut buffer = [0; 1 << 14];
    let ready = poll(&mut [PollFd::new(&master, PollFlags::IN)], Some(&Timespec::default())) == Ok(1);
    let count = if ready { master.read(&mut buffer).unwrap_or(0) } else { 0 };
    output.extend(&buffer[..count]);
    count > 0
}

fn keep_collecting(master: Weak<File>, output: &Mutex<Vec<u8>>) {
    while let Some(master) = master.upgrade() {
        let _ = poll(&mut [PollFd::new(&master, PollFlags::IN)], Some(&Timespec { tv_sec: 0, tv_nsec: 20_000_000 }));
        collect(&master, output);
    }
}

impl Terminal {
    /// Runs `words` as the session leader of a new terminal of 80 by 24.
    pub fn start(world: &World, words: &[&str]) -> Self {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let master = rustix::fs::open("/dev/ptmx", flags, Mode::empty()).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let slave = rustix::fs::open(ptsname(&master, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        tcsetwinsize(&master, Winsize { ws_col: 80, ws_row: 24, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let settings_before = format!("{:?}", tcgetattr(&master).unwrap());
        let mut command = world.command(words);
        let lead =
            || Ok(rustix::process::setsid().and_then(|_| rustix::process::ioctl_tiocsctty(rustix::stdio::stdin()))?);
        // SAFETY: between fork and exec it makes only two system calls.
        unsafe { command.pre_exec(lead) };
        let side = || slave.try_clone().unwrap();
        let child = command.stdin(side()).stdout(side()).stderr(side()).spawn().unwrap();

        let (master, output) = (Arc::new(File::from(master)), Arc::default());
        let (weak, shared) = (Arc::downgrade(&master), Arc::clone(&output));
        std::thread::spawn(move || keep_collecting(weak, &shared));
        Self { child, master, _slave: slave, output, settings_before, pane: None }
    }

    pub fn press(&self, keys: impl AsRef<[u8]>) {
        (&*self.master).write_all(keys.as_ref()).unwrap();
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        tcsetwinsize(&self.master, Winsize { ws_col: cols, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    }

    /// Everything that the terminal has been sent.
    pub fn bytes(&self) -> Vec<u8> {
        let sent = self.output.lock().unwrap().clone();
        match &self.pane {
            Some(pane) => [&pane.printed.lock().unwrap()[..], &Pane::notices(&sent)].concat(),
            None => sent,
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into()
    }

    /// Waits until `text` has been sent `times` times.
    #[track_caller]
    pub fn shows_times(&self, text: &str, times: usize) {
        until(text, || {
            let (seen, sent) = (self.pane.as_ref().map(|_| self.bytes()), self.output.lock().unwrap());
            let output = seen.as_ref().unwrap_or(&sent);
            let end = String::from_utf8_lossy(&output[output.len().saturating_sub(2000)..]);
            holds(memchr::memmem::find_iter(output, text).count() >= times, end)
        });
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        self.shows_times(text, 1);
    }

    /// Presses the prefix and `key` until the request that asks for `text` has gone, as the half second allows.
    #[track_caller]
    pub fn answer(&self, world: &World, text: &str, key: char) {
        let outcomes = || {
            world
                .stored()
                .lines()
                .filter(|line| line.contains(r#""event":"input""#) && !line.contains(r#""decision":"asked""#))
                .count()
        };
        let before = outcomes();
        self.shows(text);
        self.takes_answers(world);
        until("the answer", || {
            self.press(format!("\x1d{key}"));
            holds(outcomes() > before, self.text())
        });
    }

    /// Waits until the keys that answer a request would reach pairtty.
    pub fn takes_answers(&self, world: &World) {
        self.pane.iter().for_each(|_| Pane::shows_popup(world));
    }

    /// Takes no output for as long as what this returns is kept.
    pub fn stall(&self) -> impl Drop {
        self.output.lock().unwrap()
    }

    pub fn is_raw(&self) -> bool {
        !tcgetattr(&self.master).unwrap().local_modes.contains(LocalModes::ISIG)
    }

    pub fn is_restored(&self) -> bool {
        format!("{:?}", tcgetattr(&self.master).unwrap()) == self.settings_before
    }

    /// Waits for the exit, and for all that was written before it.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        if let Some(pane) = &self.pane {
            return pane.exit_code();
        }
        let status = exit_of(&mut self.child);
        while collect(&self.master, &self.output) {}
        status.code()
    }

    /// Closes the window, and returns the process that ran in it.
    pub fn close(self) -> Child {
        self.child
    }
}
