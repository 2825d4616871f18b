//! The link to a simulated tty, and what the OS would show of its processes.

use std::io;
use std::time::Duration;

use parking_lot::Mutex;

use super::tty::Tty;
use crate::link::{Capabilities, Change, Link};
use crate::model::{Discipline, Foreground, Process, Waiting};

pub const SHELL_PID: u32 = 100;

#[derive(Default)]
pub struct ScriptedLink {
    pub tty: Tty,
    /// The shell, and after it the job that has the terminal.
    pub jobs: Mutex<Vec<(u32, &'static str)>>,
    /// The most bytes that the next read gives.
    pub piece: Mutex<usize>,
    /// What has been written and read since the rig last looked.
    pub written: Mutex<Vec<u8>>,
    pub read: Mutex<Vec<u8>>,
}

impl ScriptedLink {
    pub fn is_connected(&self) -> bool {
        self.jobs.lock().last().is_some_and(|(_, name)| *name == "ssh")
    }
}

impl Link for ScriptedLink {
    fn kind(&self) -> &'static str {
        "pty"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::OWN
    }

    fn pid(&self) -> u32 {
        SHELL_PID
    }

    fn read(&self, buffer: &mut [u8], _: Option<Duration>) -> Option<usize> {
        let output = self.tty.take_output(std::mem::replace(&mut *self.piece.lock(), usize::MAX).min(buffer.len()));
        buffer[..output.len()].copy_from_slice(&output);
        self.read.lock().extend(&output);
        Some(output.len())
    }

    fn wake(&self) {
        self.tty.changed.notify_waiters();
    }

    fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.written.lock().extend(bytes);
        self.tty.receive(bytes);
        Ok(bytes.len())
    }

    fn unread(&self) -> usize {
        self.tty.unread()
    }

    fn discard_input(&self) -> bool {
        self.tty.discard_input();
        true
    }

    fn wait(&self) -> Change {
        unreachable!("the rig has no thread that waits for the program")
    }

    fn hang_up(&self) {
        panic!("the host has hung up on the person's shell")
    }

    fn discipline(&self) -> Option<Discipline> {
        Some(self.tty.discipline())
    }

    fn job(&self) -> Option<u32> {
        self.jobs.lock().last().map(|(pid, _)| *pid)
    }

    fn has_job(&self, job: u32) -> bool {
        self.jobs.lock().iter().any(|(pid, _)| *pid == job)
    }

    fn foreground(&self) -> Foreground {
        let names: Vec<String> = self.jobs.lock().last().map(|(_, name)| (*name).into()).into_iter().collect();
        let waiting = if self.tty.discipline().is_line_mode() { Waiting::Busy } else { Waiting::Perhaps };
        Foreground { words: names.clone(), names, waiting }
    }

    fn processes(&self) -> Vec<Process> {
        let front = self.job();
        let process = |&(pid, name): &(u32, &str)| Process {
            pid,
            ppid: SHELL_PID,
            command: name.into(),
            foreground: Some(pid) == front,
            names: vec![name.into()],
        };
        self.jobs.lock().iter().map(process).collect()
    }
}
