//! The first two messages between a new host and whoever started it.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::config::SessionSettings;
use crate::model::{Address, Connection, Intent, Name, Serial, Size};
use crate::sys::{process, tty};
use crate::tmux::Server;

/// The hidden command by which the pairtty program becomes a host.
pub const HOST_COMMAND: &str = "__host";

/// Set for a session that an agent spawned, and so for all that descends from one.
pub const SPAWNED: &str = "PAIRTTY_SPAWNED";

/// Set within a terminal on standby, to the name that stands in for its own. With any value, no other starts there.
pub const STANDBY: &str = "PAIRTTY_STANDBY";

/// All that a host needs to start a session.
#[derive(Debug, Serialize, Deserialize)]
pub struct Start {
    pub revision: u64,
    pub home: OsString,
    pub name: Name,
    /// Whether a number may be added to a name that is taken.
    pub numbered: bool,
    pub program: Program,
    pub size: Size,
    pub origin: Origin,
    pub settings: SessionSettings,
}

/// What a session runs.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub words: Vec<OsString>,
    /// The command as listings show it.
    pub shown: Vec<String>,
    pub folder: Option<OsString>,
    /// What to set in its environment, or with None to take out.
    pub variables: Vec<(OsString, Option<OsString>)>,
    /// The variables that are set to the name of its own tty.
    pub tty_variables: Vec<String>,
    /// What a shell that starts hooked runs after its start-up files: nothing, or commands that end with a semicolon.
    pub prelude: String,
    /// A serial line, in place of all that.
    pub line: Option<Serial>,
}

impl Program {
    pub fn on(line: Serial) -> Self {
        let shown = [line.device.to_string()].into_iter().chain(line.framing()).collect();
        Self { shown, line: Some(line), ..Self::default() }
    }

    /// The name for a session that was given none.
    pub fn name(&self) -> Name {
        Name::for_command(&self.shown.iter().map(|word| process::unix_spelling(word)).collect::<Vec<_>>())
    }

    pub fn of(words: Vec<OsString>) -> Self {
        Self { shown: words.iter().map(|word| word.to_string_lossy().into()).collect(), words, ..Self::default() }
    }
}

/// Who starts a session.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The person, in a terminal whose line this becomes.
    Wrap {
        /// None if the input is not a terminal, and so is data and not a person's keys.
        tty: Option<tty::Settings>,
        /// Whether the host's output is a terminal.
        screen: bool,
        /// Whether the session outlives that terminal.
        keep: bool,
        /// Whether it is unlisted and stores nothing, until the person shares it.
        standby: bool,
    },
    /// The person, without a terminal.
    Detached,
    /// The person, for agents alone. It ends when this line does.
    Serve(Address),
    /// An agent, of whose sessions there may be `most`. It `is_relayed` if it is on another machine.
    Spawn {
        reader: String,
        most: u64,
        intent: Intent,
        is_relayed: bool,
        /// The pattern for the lines that are news.
        watch: Option<String>,
        beside: Option<Box<Beside>>,
    },
    /// The person, who has a terminal open already: they have named it, or it is among those that are offered.
    Share {
        terminal: Open,
        /// Whether its shell is hooked at once.
        hook: bool,
    },
}

/// The session beside which one is spawned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Beside {
    pub name: Name,
    pub id: String,
    /// The tmux server whose pane that name stands for.
    pub server: u32,
    pub connection: Option<Connection>,
    /// For a request: where it goes, and whether that takes sudo.
    pub place: String,
    pub uses_sudo: bool,
    /// Whether the command that is shown is only the way there.
    pub is_bare: bool,
}

/// A terminal that another program keeps.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Open {
    Pane {
        server: Server,
        id: u32,
    },
    /// Of PuTTY, or of one of these other programs.
    Window {
        pid: u32,
        programs: Vec<String>,
    },
}

impl Open {
    /// The name by which it is offered, and what tells its tmux server from others.
    pub fn offered_as(&self) -> (Name, u32) {
        match self {
            Self::Pane { server, id } => (Name::of_pane(*id), server.key()),
            Self::Window { pid, .. } => (Name::of_window(*pid), 0),
        }
    }
}

/// The host's answer, unless that is an error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Begun {
    pub name: Name,
    pub address: Address,
    /// The live sessions that agents have spawned with the same command and folder.
    pub twins: Vec<Name>,
    /// Whether its program starts only once the person has approved it.
    pub held: bool,
    /// Whether its host could not leave the job object of whoever started it.
    pub confined: bool,
    /// What its agent must know of where it is.
    pub notes: Vec<String>,
}
