//! The person's terminal: our stdin and stdout.
//!
//! Its descriptors are shared with their shell, so they are never made non-blocking; if someone
//! else has made them so, that is coped with.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{self, ControlModes, InputModes, LocalModes, OptionalActions, OutputModes, Termios};
use serde::{Deserialize, Serialize};

use super::os;
use crate::model::{Result, Size};

/// A tty's settings, in a form that can be sent to a host on the same machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    flags: [libc::tcflag_t; 4],
    characters: Vec<libc::cc_t>,
}

fn raw_settings(tty: impl AsFd) -> io::Result<libc::termios> {
    // SAFETY: all zeroes is a valid termios, and tcgetattr writes only to it.
    unsafe {
        let mut settings = std::mem::zeroed();
        match libc::tcgetattr(tty.as_fd().as_raw_fd(), &mut settings) {
            0 => Ok(settings),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Settings {
    /// Those of stdin, if it is a terminal. A background job stops here until it is brought
    /// forward, since until then the settings are those of the shell's line editor.
    pub fn of_input() -> Option<Self> {
        let _ = termios::tcdrain(stdin());
        let now = raw_settings(stdin()).ok()?;
        Some(Self { flags: [now.c_iflag, now.c_oflag, now.c_cflag, now.c_lflag], characters: now.c_cc.into() })
    }

    pub(super) fn apply(&self, tty: impl AsFd) -> io::Result<()> {
        let mut new = raw_settings(&tty)?;
        [new.c_iflag, new.c_oflag, new.c_cflag, new.c_lflag] = self.flags;
        new.c_cc.iter_mut().zip(&self.characters).for_each(|(slot, character)| *slot = *character);
        // SAFETY: tcsetattr only reads the valid termios that it is given.
        match unsafe { libc::tcsetattr(tty.as_fd().as_raw_fd(), libc::TCSANOW, &new) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// Refuses what `wrap` can't pass through, which here is nothing.
pub fn check_wrappable() -> Result<()> {
    Ok(())
}

/// Keeps stdin in raw mode, until it is dropped.
pub struct Raw(Termios);

impl Raw {
    pub fn enter() -> io::Result<Self> {
        let raw = Self(termios::tcgetattr(stdin())?);
        raw.renew()?;
        Ok(raw)
    }

    /// Sets raw mode again, after a shell has had the terminal.
    pub fn renew(&self) -> io::Result<()> {
        let mut raw = self.0.clone();
        raw.make_raw();
        Ok(termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?)
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        // In the background, the terminal is another program's, and so are its settings.
        if in_foreground() {
            let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.0);
        }
    }
}

/// False if stdin is our terminal and another job has it.
pub fn in_foreground() -> bool {
    termios::tcgetpgrp(stdin()).ok().is_none_or(|group| group == rustix::process::getpgrp())
}

/// Whether `path` is the device of the terminal that is our stdin.
pub fn is_input(path: &Path) -> bool {
    let files = rustix::fs::stat(path).ok().zip(rustix::fs::fstat(stdin()).ok());
    io::stdin().is_terminal() && files.is_some_and(|(named, input)| named.st_rdev == input.st_rdev)
}

pub fn output_is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// The window's size, if there is a window and it knows.
pub fn size() -> Option<Size> {
    let window = [stdout(), stdin(), stderr()].into_iter().find_map(|fd| termios::tcgetwinsize(fd).ok())?;
    let size = Size { cols: window.ws_col, rows: window.ws_row, width: window.ws_xpixel, height: window.ws_ypixel };
    (size.cols > 0 && size.rows > 0).then_some(size)
}

/// Waits until stdin has something to read, or has ended. False if `timeout` passed first.
pub fn input_ready(timeout: Option<Duration>) -> bool {
    super::ready(stdin(), PollFlags::IN, timeout)
}

/// Reads from stdin, unbuffered. None means its end, and 0 that there was nothing after all.
pub fn read(buffer: &mut [u8]) -> Option<usize> {
    match rustix::io::read(stdin(), buffer) {
        Err(Errno::AGAIN | Errno::INTR) => Some(0),
        Ok(0) | Err(_) => None,
        Ok(count) => Some(count),
    }
}

/// Our stdout, for a host to write to.
pub struct Output(pub(super) OwnedFd);

impl Output {
    /// A terminal is opened again, so that writes to it can be made not to block without the shell's
    /// being so too. Where that is forbidden, and for a file or a pipe, they block.
    pub fn open() -> io::Result<Self> {
        let name = os::tty_name(stdout());
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let again = name.and_then(|name| rustix::fs::open(name, flags, Mode::empty()));
        again.or_else(|_| stdout().try_clone_to_owned()).map(Self)
    }

    /// Writes as much as is taken at once, which may be nothing.
    pub fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        match rustix::io::write(&self.0, bytes) {
            Err(Errno::AGAIN | Errno::INTR) => Ok(0),
            result => Ok(result?),
        }
    }

    /// Puts `before` back, if the terminal is still just as [`Raw`] made it. A shell that has set its own is left alone.
    pub fn leave_raw(&self, before: &Settings) {
        let Ok(now) = termios::tcgetattr(&self.0) else { return };
        let (mut raw, [input, output, control, local]) = (now.clone(), before.flags);
        (raw.input_modes, raw.output_modes) =
            (InputModes::from_bits_retain(input), OutputModes::from_bits_retain(output));
        (raw.control_modes, raw.local_modes) =
            (ControlModes::from_bits_retain(control), LocalModes::from_bits_retain(local));
        raw.make_raw();
        if (raw.input_modes, raw.output_modes, raw.local_modes) == (now.input_modes, now.output_modes, now.local_modes)
        {
            let _ = before.apply(&self.0);
        }
    }

    /// Waits until more is taken. False if `timeout` passed first.
    pub fn wait_writable(&self, timeout: Duration) -> bool {
        super::ready(&self.0, PollFlags::OUT, Some(timeout))
    }
}

/// Waits until what a host has written to its [`Output`] has been shown. It writes to the terminal itself.
pub fn settle() {}

/// Writes all of `bytes` to stdout, unbuffered.
pub fn write(mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(stdout(), bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::AGAIN | Errno::INTR) => drop(super::ready(stdout(), PollFlags::OUT, None)),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
