//! Starts a host.

use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::model::{Error, Result};
use crate::sys::process;
use crate::sys::socket::{self, LocalStream};
use crate::sys::tty::Output;
use crate::wire::frames::{self, Frame};
use crate::wire::start::{Begun, HOST_COMMAND, Origin, SPAWNED, Start};

/// How long a host may take to start its session.
const STARTING: Duration = Duration::from_secs(30);

/// What a new session's host is.
#[derive(Clone, Debug)]
pub enum Launcher {
    /// This program, which is pairtty.
    Itself,
    Program(PathBuf),
    /// A thread that runs this, so that the session ends when this process does.
    Thread(fn(LocalStream, Option<Output>)),
}

impl Launcher {
    /// Starts a session, whose output goes to `output` if that is given. It blocks.
    pub fn start(&self, start: &Start, output: Option<Output>) -> Result<(LocalStream, Begun)> {
        let answer = self.ask(start, output).map_err(|error| match self {
            Self::Program(path) => Error::failed(
                format_args!("start {} as the session's host", path.display()),
                format_args!("{error}; check that it is pairtty, and no older than this library"),
            ),
            _ => Error::failed("start the session's host", error),
        });
        answer.and_then(|(line, begun)| Ok((line, begun?)))
    }

    fn ask(&self, start: &Start, output: Option<Output>) -> io::Result<(LocalStream, Result<Begun>)> {
        let (line, theirs) = LocalStream::pair()?;
        line.set_read_timeout(Some(STARTING))?;
        let command = |program| {
            let mut command = Command::new(program);
            command.arg(HOST_COMMAND).envs(matches!(start.origin, Origin::Spawn { .. }).then_some((SPAWNED, "1")));
            command
        };
        match self {
            Self::Itself => process::start_host(command(process::own_program()), theirs, output)?,
            Self::Program(path) => process::start_host(command(path.clone()), theirs, output)?,
            &Self::Thread(host) => {
                drop(std::thread::Builder::new().name("host".into()).spawn(move || host(theirs, output))?)
            }
        }
        frames::write_message(&line, start)?;
        let Frame::Message(begun) = frames::read(&line)? else { return Err(io::ErrorKind::InvalidData.into()) };
        // macOS refuses a socket's options once its peer has closed, as a host that has failed or is done may have.
        line.set_read_timeout(None).or_else(|error| if socket::peer_closed(&line) { Ok(()) } else { Err(error) })?;
        Ok((line, begun))
    }
}
