//! Talks to a tmux server: through a process for the odd command, or through a `control` client that stays.
//! `panes` lists what the server has.
//!
//! Commands are lists of words, and panes are named by their ids, so no text is ever parsed as syntax.

mod control;
mod panes;
pub mod protocol;

use std::fmt::Write;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use control::Control;
pub use panes::{Listing, Pane, Viewer, viewers};
pub use protocol::Notification;

use crate::model::{Code, Error, Mode, Result};
use crate::sys;

/// The pane's options: its mode, whether it has ever been private, and its session's name while it has a host.
pub const MODE: &str = "@pairtty-mode";
pub const HIDDEN: &str = "@pairtty-hidden";
pub const NAME: &str = "@pairtty-name";

/// The window's option that holds the id by which the ddx dialect knows it.
pub const TERMINAL: &str = "@pairtty-terminal";

/// The first version that has popups, subscriptions and a control client that can fall behind.
const OLDEST: (u32, u32) = (3, 2);

/// How long a process gets, which may have to start the server, and how long [`Server::alone`] is waited for.
const RUNNING: Duration = Duration::from_secs(10);
const TURN: Duration = Duration::from_secs(5);

/// One command.
pub type Words = Vec<String>;

pub fn words(words: &[&str]) -> Words {
    words.iter().map(|&word| word.into()).collect()
}

/// `commands` as one line of tmux's own language (tmux(1), "Parsing syntax"), which it runs without a pause.
pub fn line(commands: &[Words]) -> String {
    let quoted = |word: &String| quote(word.as_bytes());
    commands.iter().map(|words| words.iter().map(quoted).collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join(" ; ")
}

/// `bytes`, which have no NUL, as one word of such a line.
pub fn quote(bytes: &[u8]) -> String {
    if !bytes.is_empty() && bytes.iter().all(u8::is_ascii_alphanumeric) {
        return String::from_utf8_lossy(bytes).into();
    }
    let mut word = String::from('"');
    for &byte in bytes {
        let _ = match byte {
            b' '..=b'}' if !br#""\$"#.contains(&byte) => word.write_char(byte.into()),
            _ => write!(word, "\\{byte:03o}"),
        };
    }
    word + "\""
}

/// `text` for a place where tmux expands formats.
pub fn unformatted(text: &str) -> String {
    text.replace('#', "##")
}

/// The same where it expands times too.
pub fn untimed(text: &str) -> String {
    unformatted(text).replace('%', "%%")
}

/// The mode that the option's `value` stands for, if it is set. What is no mode's name permits no input.
pub fn mode(value: &str) -> Option<Mode> {
    let named = Mode::named(value.trim()).filter(|&mode| mode > Mode::Ask || mode.to_string() == value);
    (!value.is_empty()).then(|| named.unwrap_or(Mode::Deny))
}

/// A build that states no number, or OpenBSD's, has none here and is taken to be recent.
fn version_number(version: &str) -> Option<(u32, u32)> {
    let digits = |part: &str| part.trim_end_matches(|c: char| !c.is_ascii_digit()).parse().ok();
    let (major, minor) = version.trim().trim_start_matches("tmux ").trim_start_matches("next-").split_once('.')?;
    Some((major.parse().ok()?, digits(minor)?))
}

/// Whether this is 3.2, whose faults must be worked around.
fn is_oldest(version: &str) -> bool {
    version_number(version) == Some(OLDEST)
}

/// Refuses a version that is too old.
pub fn check_version(version: &str) -> Result<()> {
    match version_number(version) {
        Some(number) if number < OLDEST => Err(Error::new(
            Code::Unsupported,
            format!(
                "this is tmux {}.{}, and panes can be shared from {}.{} on; upgrade it, or use pairtty wrap in the pane",
                number.0, number.1, OLDEST.0, OLDEST.1
            ),
        )),
        _ => Ok(()),
    }
}

/// One server, by its socket.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Server {
    socket: PathBuf,
}

impl Server {
    /// The one at `socket`, or else the one that this process runs under, or else tmux's default.
    pub fn find(socket: Option<&Path>) -> Self {
        let socket = socket.map(PathBuf::from).or_else(|| Some(Self::around()?.0));
        let socket = socket.unwrap_or_else(sys::pane::default_socket);
        let socket = std::path::absolute(&socket).unwrap_or(socket);
        let real = socket.parent().and_then(|folder| Some(folder.canonicalize().ok()?.join(socket.file_name()?)));
        Self { socket: real.unwrap_or(socket) }
    }

    /// The pane that this process runs in, and its server.
    pub fn own_pane() -> Option<(Self, u32)> {
        let id = std::env::var("TMUX_PANE").ok()?.strip_prefix('%')?.parse().ok()?;
        Self::around().map(|_| (Self::find(None), id))
    }

    /// The socket and the session's id that `TMUX` gives.
    pub fn around() -> Option<(PathBuf, String)> {
        let variable = std::env::var("TMUX").ok()?;
        let [session, _, socket] = variable.rsplitn(3, ',').collect::<Vec<_>>()[..] else { return None };
        Some((socket.into(), format!("${session}")))
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// Tells this server's panes from another's, in file names.
    pub fn key(&self) -> u32 {
        crate::model::stable_hash(self.socket.as_os_str().as_encoded_bytes()) as u32
    }

    /// Keeps every other pairtty from connecting a control client or causing a notification, until it is dropped.
    /// Up to 3.6, the server crashes if it has a notification for a control client that is still connecting.
    pub fn alone(&self) -> Option<File> {
        let (folder, start) = (File::open(self.socket.parent()?).ok()?, Instant::now());
        while matches!(folder.try_lock(), Err(std::fs::TryLockError::WouldBlock)) && start.elapsed() < TURN {
            std::thread::sleep(Duration::from_millis(1));
        }
        Some(folder)
    }

    /// A client, with `flags` before its commands.
    fn client(&self, flags: &[&str], commands: &[Words]) -> Result<Command> {
        sys::pane::check_available()?;
        if sys::pane::is_foreign(&self.socket) {
            let message = format!("the tmux socket {} is another user's; choose another", self.socket.display());
            return Err(Error::new(Code::Denied, message));
        }
        let mut client = Command::new("tmux");
        client.args(["-u", "-S"]).arg(&self.socket).args(flags).env_remove("TMUX");
        // A target such as `{right}` is taken from this pane.
        if Self::find(None).socket != self.socket {
            client.env_remove("TMUX_PANE");
        }
        for (at, words) in commands.iter().enumerate() {
            // A semicolon at a word's end would end the command.
            let whole =
                |word: &String| word.strip_suffix(';').map_or_else(|| word.clone(), |rest| format!("{rest}\\;"));
            client.args((at > 0).then_some(";")).args(words.iter().map(whole));
        }
        client.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(client)
    }

    fn start(mut client: Command) -> Result<Child> {
        client.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::new(
                Code::Unsupported,
                format!("tmux is not in PATH; install tmux {}.{} or later, or add its folder", OLDEST.0, OLDEST.1),
            ),
            _ => Error::failed("start tmux", error),
        })
    }

    /// Starts `command` and doesn't wait for it.
    pub fn begin(&self, command: Words) -> Result<Child> {
        let mut client = self.client(&["-N"], &[command])?;
        client.stdout(Stdio::null()).stderr(Stdio::null());
        Self::start(client)
    }

    /// Runs `commands` for their output. Only with `starts` may they start the server.
    pub fn run(&self, commands: &[Words], starts: bool) -> Result<String> {
        self.output_of(self.client(if starts { &[] } else { &["-N"] }, commands)?)
    }

    fn output_of(&self, client: Command) -> Result<String> {
        let child = Self::start(client)?;
        let (done, output) = mpsc::channel();
        let waiter = std::thread::Builder::new().name("tmux".into()).spawn(move || done.send(child.wait_with_output()));
        waiter.map_err(|error| Error::failed("start a thread", error))?;
        let output = output.recv_timeout(RUNNING).map_err(|_| self.silent())?;
        match output.map_err(|error| Error::failed("run tmux", error))? {
            output if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
            output => Err(self.refusal(&String::from_utf8_lossy(&output.stderr))),
        }
    }

    pub fn panes(&self) -> Result<Vec<Pane>> {
        let listing = Listing::default();
        listing.read(&self.run(&listing.commands(), false)?)
    }

    /// The id of the pane that `target` means to tmux.
    pub fn resolve(&self, target: &str) -> Result<u32> {
        // The second alone would settle for another pane.
        let commands = [
            words(&["capture-pane", "-pP", "-t", target]),
            words(&["display-message", "-p", "-t", target, "#{pane_id}"]),
        ];
        let id = self.run(&commands, false)?.trim_end().rsplit('%').next().and_then(|id| id.parse().ok());
        id.ok_or_else(|| Error::new(Code::NoSession, format!("tmux has no pane {target:?}")))
    }

    /// Shows a line to the person who last pressed a key.
    pub fn tell(&self, text: &str) -> Result<()> {
        let (list, read) = viewers();
        let viewers = read(&self.run(&[list], false)?);
        let viewer = viewers.iter().filter(|viewer| !viewer.control).max_by_key(|viewer| viewer.activity);
        viewer.map_or(Ok(()), |viewer| self.show(viewer, text))
    }

    /// Shows a line to `viewer`, by a process that seems to run in their pane. That is how tmux 3.2 picks the session.
    pub fn show(&self, viewer: &Viewer, text: &str) -> Result<()> {
        let mut client = self.client(&["-N"], &[viewer.message(text)])?;
        client.env("TMUX_PANE", format!("%{}", viewer.pane));
        self.output_of(client).map(drop)
    }

    fn silent(&self) -> Error {
        let message =
            format!("the tmux server at {} doesn't answer; ask the person to look at it", self.socket.display());
        Error::new(Code::Unreachable, message)
    }

    /// The error for what tmux has `said`.
    fn refusal(&self, said: &str) -> Error {
        let said = said.lines().next().unwrap_or_default();
        let version = || Command::new("tmux").arg("-V").stdin(Stdio::null()).output().ok();
        if said.starts_with("can't find") || said.starts_with("no such") {
            Error::new(Code::NoSession, format!("tmux {said}"))
        } else if let Some(Err(old)) = version().map(|output| check_version(&String::from_utf8_lossy(&output.stdout))) {
            old
        } else if ["no server running", "no sessions", "no current target"].iter().any(|start| said.starts_with(start))
            || !self.socket.exists()
        {
            let socket = self.socket.display();
            Error::new(
                Code::NoSession,
                format!("no tmux server is running at {socket}; start tmux, or give --tmux-socket"),
            )
        } else if said.starts_with("server exited") || said.starts_with("protocol version") {
            Error::failed("use tmux", format_args!("{said}; check that the tmux in PATH is the server's version"))
        } else {
            Error::failed("use tmux", said)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_versions_before_the_oldest_are_refused() {
        let refused = ["tmux 3.1c\n", "2.9", "next-3.1", "3.2a", "3.3", "3.10", "next-3.7", "master", "openbsd-7.4"]
            .map(|version| check_version(version).is_err());
        assert_eq!(refused, [true, true, true, false, false, false, false, false, false]);
    }

    #[test]
    fn a_value_that_is_not_exactly_a_loose_mode_is_a_tight_one() {
        let modes = ["", "allow", "ask", "Allow", "off", "Private "].map(mode);
        assert_eq!(modes[0], None);
        assert_eq!(modes[1..], [Mode::Allow, Mode::Ask, Mode::Deny, Mode::Deny, Mode::Private].map(Some));
    }
}
