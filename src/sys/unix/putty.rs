//! The names that Windows has for PuTTY's windows. There are none here, so [`Window`] has no values.

use crate::model::{Code, Error, Result};
pub use crate::sys::window::WindowState;

#[derive(Clone, Copy, Debug)]
enum Never {}

#[derive(Clone, Debug)]
pub struct Window {
    pub pid: u32,
    pub title: String,
    pub exe: String,
    never: Never,
}

pub fn windows(_extra: &[String]) -> Result<Vec<Window>> {
    let message = "PuTTY's windows can be driven only on Windows; here, share a terminal with `pairtty wrap ssh HOST`";
    Err(Error::new(Code::Unsupported, message))
}

impl Window {
    pub fn current_title(&self) -> Option<String> {
        match self.never {}
    }

    pub fn state(&self) -> WindowState {
        match self.never {}
    }

    pub fn is_in_front(&self) -> bool {
        match self.never {}
    }

    pub fn note_private(&self) {
        match self.never {}
    }

    pub fn was_private(&self) -> bool {
        match self.never {}
    }

    pub fn check_alive(&self) -> Result<()> {
        match self.never {}
    }

    pub fn send(&self, _: &[u8]) -> Result<usize> {
        match self.never {}
    }

    pub fn copy_all(&self) -> Result<String> {
        match self.never {}
    }

    pub fn clear_scrollback(&self) -> Result<()> {
        match self.never {}
    }
}
