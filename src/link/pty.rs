//! The link to a local program on a pty.

use std::io::{self, ErrorKind};
use std::time::Duration;

use super::{Capabilities, Change, Link, unread_after_a_moment};
use crate::model::{Code, Discipline, Error, Foreground, Name, Process, Result, Size};
use crate::sys::pty::{Fate, Pty, Setup};
use crate::wire::start::Program;

/// Starts `program` as the session `name`, with this process's environment and folder unless it has others.
pub fn spawn(name: &Name, program: &Program, setup: Setup<'_>) -> Result<impl Link + use<>> {
    let Program { words, folder, variables, tty_variables, .. } = program;
    let (program, arguments) = words.split_first().ok_or_else(|| Error::bad_argument("the command is empty"))?;
    let mut command = setup.command(program);
    command.args(arguments).envs(["PAIRTTY_SESSION", "COTTY_SESSION"].map(|variable| (variable, name.as_str())));
    for (variable, value) in variables {
        match value {
            Some(value) => command.env(variable, value),
            None => command.env_remove(variable),
        };
    }
    if let Some(folder) = folder {
        command.current_dir(folder).env("PWD", folder);
    }
    Pty::spawn(command, tty_variables, setup).map_err(|error| {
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

    fn capabilities(&self) -> Capabilities {
        Capabilities::OWN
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

    fn unread(&self) -> usize {
        unread_after_a_moment(|| self.unread())
    }

    fn discard_input(&self) -> bool {
        self.discard_input()
    }

    fn wait_writable(&self) -> bool {
        self.wait_writable()
    }

    fn wait_for_room(&self, max_wait: Duration) -> bool {
        self.wait_for_room(max_wait)
    }

    fn wait(&self) -> Change {
        match self.wait() {
            Ok(Fate::Suspended) => Change::Stopped { by_itself: true },
            Ok(Fate::Stopped) => Change::Stopped { by_itself: false },
            Ok(Fate::Ended(code)) => Change::Ended(Some(code)),
            Err(_) => Change::Ended(None),
        }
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
