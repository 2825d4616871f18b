//! The names that Unix has for tmux's panes. Nothing here can be opened, so the two types have no values.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::model::{Code, Discipline, Error, Foreground, Process, Result};

const NO_TMUX: &str = "tmux is not available on Windows; use `pairtty wrap`, or run pairtty within WSL";

pub fn check_available() -> Result<()> {
    Err(Error::new(Code::Unsupported, NO_TMUX))
}

fn no_tmux<T>() -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::Unsupported, NO_TMUX))
}

/// A path at which there is never a socket.
pub fn default_socket() -> PathBuf {
    PathBuf::new()
}

pub fn is_foreign(_: &Path) -> bool {
    false
}

pub fn job_of(_: u32) -> Option<u32> {
    None
}

pub fn state_of(_: u32) -> Option<char> {
    None
}

pub fn print_to(_: &Path, _: &[u8]) -> io::Result<()> {
    no_tmux()
}

pub struct Tty(Never);

pub struct Fifo(Never);

#[derive(Clone, Copy)]
enum Never {}

impl Tty {
    pub fn open(_: &Path, _leader: u32) -> io::Result<Self> {
        no_tmux()
    }

    pub fn print(&self, _: &[u8]) -> io::Result<()> {
        match self.0 {}
    }

    pub fn wait_closed(&self, _: Option<Duration>) -> bool {
        match self.0 {}
    }

    pub fn discard_input(&self) -> bool {
        false
    }

    pub fn unread(&self) -> usize {
        match self.0 {}
    }

    pub fn discipline(&self) -> Option<Discipline> {
        match self.0 {}
    }

    pub fn job(&self) -> Option<u32> {
        match self.0 {}
    }

    pub fn has_job(&self, _: u32) -> bool {
        match self.0 {}
    }

    pub fn foreground(&self) -> Foreground {
        match self.0 {}
    }

    pub fn processes(&self) -> Vec<Process> {
        match self.0 {}
    }

    pub fn folder(&self) -> Option<String> {
        match self.0 {}
    }
}

impl Fifo {
    pub fn create(_: PathBuf) -> io::Result<Self> {
        no_tmux()
    }

    pub fn unname(&mut self) {
        match self.0 {}
    }

    pub fn seal(&mut self) {
        match self.0 {}
    }

    pub fn read(&self, _: &mut [u8], _: Option<Duration>) -> Option<usize> {
        match self.0 {}
    }

    pub fn write(&self, _: &[u8]) -> io::Result<()> {
        match self.0 {}
    }
}
