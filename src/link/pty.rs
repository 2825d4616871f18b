//! The link to a local program on a pty.

use std::io::{self, ErrorKind};
use std::process::Command;
use std::time::Duration;

use super::{Change, Link};
use crate::model::{Code, Discipline, Error, Foreground, Name, Process, Result, Size};
use crate::shell::startup::Launch;
use crate::sys::pty::Pty;
use crate::sys::tty;

/// Starts a command as the session `name`, with this process's environment and folder.
pub fn spawn(name: &Name, launch: Launch, size: Size, tty: Option<&tty::Settings>) -> Result<impl Link + use<>> {
    let (program, arguments) = launch.words.split_first().ok_or_else(|| Error::bad_argument("the command is empty"))?;
    let mut command = Command::new(program);
    command.args(arguments).envs(["PAIRTTY_SESSION", "COTTY_SESSION"].map(|variable| (variable, name.as_str())));
    command.envs(launch.variables);
    Pty::spawn(command, size, tty).map_err(|error| {
        let spaced = program.as_encoded_bytes().contains(&b' ');
        let advice = match error.kind() {
            ErrorKind::NotFound if spaced => "; give its arguments as separate words, or use sh -c",
            ErrorKind::NotFound => "; check its spelling and PATH",
            ErrorKind::PermissionDenied => "; check that it is an executable file",
            _ => "",
        };
        Error::new(Code::CannotStart, format!("cannot start {program:?}: {error}{advice}"))
    })
}

impl Link for Pty {
    fn kind(&self) -> &'static str {
        "pty"
    }

    fn pid(&self) -> u32 {
        self.pid()
    }

    fn read(&self, buffer: &mut [u8], timeout: Option<Duration>) -> Option<usize> {
        self.read(buffer, timeout)
    }

    fn wake(&self) {
        self.wake();
    }

    fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.try_write(bytes)
    }

    fn wait_writable(&self) -> bool {
        self.wait_writable()
    }

    fn wait(&self) -> Change {
        self.wait()
            .map_or(Change::Ended(None), |status| status.map_or(Change::Stopped, |code| Change::Ended(Some(code))))
    }

    fn hang_up(&self) {
        self.hang_up();
    }

    fn resume(&self) {
        self.resume();
    }

    fn resize(&self, size: Size) {
        self.resize(size);
    }

    fn discipline(&self) -> Option<Discipline> {
        self.discipline()
    }

    fn job(&self) -> Option<u32> {
        self.job()
    }

    fn has_job(&self, job: u32) -> bool {
        self.has_job(job)
    }

    fn foreground(&self) -> Foreground {
        self.foreground()
    }

    fn folder(&self) -> Option<String> {
        self.folder()
    }

    fn processes(&self) -> Vec<Process> {
        self.processes()
    }
}
