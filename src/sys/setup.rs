//! How a program is set up on its terminal, on any system.

use super::tty;
use crate::model::Size;

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub size: Size,
    /// Those of the person's terminal.
    pub settings: Option<&'a tty::Settings>,
    /// Whether the caller is a host and nothing else: it leads a session that has no terminal yet, and has no children.
    pub leads: bool,
    /// Whether it starts as under a new terminal, whatever signals the caller ignores.
    pub afresh: bool,
    /// Whether it is stopped before any of it has run, until [`Pty::resume`].
    pub held: bool,
}
