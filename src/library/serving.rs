//! The library's `wrap` and `mcp`, which have the program's stdin and stdout while they last.

use std::ffi::OsString;

use super::{Error, Pairtty, Shared};
use crate::{console, mcp};

/// A command that is yet to be run in this program's terminal.
#[derive(Debug)]
#[must_use = "nothing happens until `run`"]
pub struct Wrap<'a> {
    pairtty: &'a Pairtty,
    command: Vec<OsString>,
    name: Option<String>,
    quiet: bool,
    keep: bool,
}

impl<'a> Wrap<'a> {
    pub(super) fn new(pairtty: &'a Pairtty, command: Vec<OsString>) -> Self {
        Self { pairtty, command, name: None, quiet: false, keep: false }
    }

    /// The session's name, in place of one made from the command.
    pub fn name(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Leaves out the first line, which has the name and the help key.
    pub fn quiet(self) -> Self {
        Self { quiet: true, ..self }
    }

    /// Leaves the session running when the terminal closes. To outlive this program, it needs a
    /// [host program](super::Builder::host_program).
    pub fn keep(self) -> Self {
        Self { keep: true, ..self }
    }

    /// Runs it, and returns its exit status, or 0 if the person has detached. Call it on the main thread.
    /// Meanwhile a signal that would end this program hangs up on the command, and is returned as 128+N.
    pub fn run(self) -> Result<i32, Error> {
        let (Self { command, quiet, keep, .. }, Shared { launcher, settings, .. }) = (&self, &*self.pairtty.0);
        let name = self.name.as_deref().map(str::parse).transpose().map_err(Error)?;
        let wrap = console::Wrap { name, command: command.clone(), quiet: *quiet, keep: *keep, ..Default::default() };
        console::wrap(wrap, launcher, settings.clone()).map_err(Error)
    }
}

/// An MCP server that is yet to be started.
#[derive(Debug)]
#[must_use = "nothing happens until `serve`"]
pub struct Mcp<'a> {
    pairtty: &'a Pairtty,
    offer: mcp::Offer,
}

impl<'a> Mcp<'a> {
    pub(super) fn new(pairtty: &'a Pairtty) -> Self {
        Self { pairtty, offer: mcp::Offer::default() }
    }

    /// Serves only the tools that look.
    pub fn read_only(mut self) -> Self {
        self.offer.read_only = true;
        self
    }

    /// Leaves the `spawn` tool out.
    pub fn no_spawn(mut self) -> Self {
        self.offer.no_spawn = true;
        self
    }

    /// Hides the sessions whose names don't fit `glob`, nor any other that is given this way.
    pub fn only(mut self, glob: &str) -> Self {
        self.offer.only.push(glob.into());
        self
    }

    /// Serves another tool's names and shapes, such as `"socket-pty"`.
    pub fn dialect(mut self, name: &str) -> Self {
        self.offer.dialect = Some(name.into());
        self
    }

    /// Serves until stdin ends.
    pub fn serve(self) -> Result<(), Error> {
        let Shared { launcher, settings, .. } = &*self.pairtty.0;
        // On a thread of its own, since the caller may be in a runtime.
        let serve = || mcp::serve(&self.offer, launcher.clone(), settings.clone());
        let served = std::thread::scope(|scope| scope.spawn(serve).join());
        served.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(Error)
    }
}
