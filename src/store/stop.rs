//! `stopped`: an empty file that is there while the person has stopped all agents.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use super::Home;
use crate::sys;

impl Home {
    fn stop_file(&self) -> PathBuf {
        self.path().join("stopped")
    }

    pub fn is_stopped(&self) -> bool {
        self.stop_file().exists()
    }

    pub fn set_stopped(&self, is_stopped: bool) -> io::Result<()> {
        if is_stopped {
            return sys::fs::open_private(&self.stop_file(), false).map(drop);
        }
        std::fs::remove_file(self.stop_file())
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }
}
