//! A control client, through which a command takes no process.

use parking_lot::Mutex;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use super::protocol::{Notification, Parsed, Parser, Reply};
use super::{RUNNING, Server, check_version, is_oldest, words};
use crate::model::{Code, Error, Result};

/// How long a request waits for its reply.
const MAX_WAIT: Duration = Duration::from_millis(1500);

/// With `pause-after`, tmux drops output that a client is so many seconds behind with, and doesn't hold the pane up.
const FLAGS: &str = "ignore-size,no-output,pause-after=10";

/// All that the client needs of the environment. Each variable is a message while it connects.
const VARIABLES: [&str; 3] = ["PATH", "HOME", "LD_LIBRARY_PATH"];

struct Pipes {
    requests: Option<ChildStdin>,
    replies: Receiver<Reply>,
    /// Whether the reply to an earlier request is still to come.
    owed: bool,
}

pub struct Control {
    server: Server,
    child: Child,
    line: Mutex<Pipes>,
    last_line: String,
    /// Whether the server is tmux 3.2.
    pub is_oldest: bool,
}

impl Control {
    /// Attaches to the tmux session with the id `session`, and leaves its environment, windows and sizes alone.
    /// `notify` is called on another thread.
    pub fn attach(
        server: &Server,
        session: &str,
        mut notify: impl FnMut(Notification) + Send + 'static,
    ) -> Result<Self> {
        let mut client =
            server.client(&["-N", "-C"], &[words(&["attach-session", "-E", "-f", FLAGS, "-t", session])])?;
        client.env_clear().envs(VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        client.stdin(Stdio::piped()).stderr(Stdio::null()).current_dir("/");
        let alone = server.alone();
        let mut child = Server::start(client)?;
        let (last_line, (reply, replies)) = (format!("{:x}", crate::sys::random()), mpsc::channel());
        let (output, mut parser) = (child.stdout.take(), Parser::new(last_line.clone()));
        let read = move || {
            for line in output.into_iter().flat_map(|output| BufReader::new(output).split(b'\n')).map_while(Result::ok)
            {
                match parser.line(&line) {
                    Some(Parsed::Reply(done)) => drop(reply.send(done)),
                    Some(Parsed::Notification(notification)) => notify(notification),
                    None => {}
                }
            }
            let _ = (!parser.complaint.is_empty()).then(|| reply.send(Err(parser.complaint)));
            drop(reply);
            notify(Notification::Exit);
        };
        // A command that came before the client had attached would act on another client.
        let line = Pipes { requests: child.stdin.take(), replies, owed: true }.into();
        let mut control = Self { server: server.clone(), child, line, last_line, is_oldest: false };
        let reading = std::thread::Builder::new().name("control".into()).spawn(read);
        let version = reading.map_err(|error| Error::failed("start a thread", error));
        let version = version.and_then(|_| control.ask_within("display-message -p '#{version}'", RUNNING));
        drop(alone);
        let version = String::from_utf8_lossy(&version?.concat()).into_owned();
        control.is_oldest = is_oldest(&version);
        check_version(&version).map(|()| control)
    }

    /// Runs one line of commands, and gives what each has printed.
    pub fn ask(&self, commands: &str) -> Result<Vec<Vec<u8>>> {
        self.ask_within(commands, MAX_WAIT)
    }

    pub fn ask_within(&self, commands: &str, max_wait: Duration) -> Result<Vec<Vec<u8>>> {
        let line = &mut *self.line.lock();
        let lost = || Error::new(Code::Unreachable, "the connection to tmux has ended; try again");
        let next = |replies: &Receiver<Reply>| {
            replies.recv_timeout(max_wait).map_err(|error| match error {
                RecvTimeoutError::Timeout => self.server.silent(),
                RecvTimeoutError::Disconnected => lost(),
            })
        };
        // Nothing more is sent to a server that has stopped, since it would all be run when that goes on.
        if line.owed {
            drop(next(&line.replies)?);
            line.owed = false;
        }
        let request = format!("{commands}\ndisplay-message -p {}\n", self.last_line);
        line.requests.as_mut().ok_or_else(lost)?.write_all(request.as_bytes()).map_err(|_| lost())?;
        line.owed = true;
        let reply = next(&line.replies)?;
        line.owed = false;
        reply.map_err(|said| match said.starts_with("can't find") {
            true => Error::new(Code::NoSession, format!("tmux {said}")),
            false => Error::failed("use tmux", said),
        })
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        let (_alone, line) = (self.server.alone(), self.line.get_mut());
        line.requests = None;
        // The server closes its end as it tells the other clients.
        while line.replies.recv_timeout(MAX_WAIT).is_ok() {}
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
