//! Gathers each setting from where it is given, and checks it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::file;
use super::table::{HOME, SETTINGS};
use super::values::{self, Given};
use crate::model::{Code, Encoding, Error, Key, Mode, Result};

/// The settings that shape a session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionSettings {
    pub buffer_size: usize,
    pub mode: Mode,
    pub prefix: Key,
    /// None for no log.
    pub log_max: Option<u64>,
    pub log_wait: Duration,
    pub record: bool,
    pub hook: bool,
    pub ask_timeout: Duration,
    pub agent_passwords: bool,
    pub mask: bool,
    /// Patterns that this session masks, beside those of `config.toml`.
    #[serde(default)]
    pub redacted: Vec<String>,
    pub leave_after: Duration,
    /// None for UTF-8.
    pub encoding: Option<Encoding>,
}

/// The settings that shape an agent's results.
#[derive(Clone, Debug)]
pub struct ReaderSettings {
    pub read_max: usize,
    pub tail_lines: u64,
    pub timeout: Duration,
    pub max_timeout: Duration,
    /// Whether the person has set that, and so it holds whatever the MCP client is.
    pub is_max_timeout_set: bool,
    /// Whether `list_sessions` gives them all, however many there are.
    pub lists_all: bool,
}

/// The other machines, and the way to them.
#[derive(Clone, Debug)]
pub struct Remote {
    pub hosts: Vec<String>,
    pub ssh: Vec<String>,
    /// A shell's words.
    pub program: String,
}

impl Remote {
    /// The error for a `host` that is not among the `named`.
    pub fn unnamed<'a>(host: &str, named: impl Iterator<Item = &'a str>) -> Error {
        let named = named.take(30).collect::<Vec<_>>().join(", ");
        let others = if named.is_empty() { "none is".into() } else { format!("these are: {named}") };
        Error::new(
            Code::NoSession,
            format!("{host:?} is not a machine that the person has named with --remote; {others}"),
        )
    }
}

/// All settings, checked.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Absolute.
    pub home: PathBuf,
    pub session: SessionSettings,
    /// The mode of a session that an agent spawns on this machine. It is the others' if that is given, and else `allow`.
    pub spawn_mode: Mode,
    pub max_spawned: u64,
    /// Whether a tmux server's panes are offered, and that server's socket if it is given.
    pub tmux: bool,
    pub tmux_socket: Option<PathBuf>,
    pub putty: bool,
    pub putty_programs: Vec<String>,
    pub remote: Remote,
    pub reader: ReaderSettings,
}

/// Where values come from, in their order.
struct Sources<'a> {
    flags: &'a HashMap<&'static str, OsString>,
    environment: &'a dyn Fn(&str) -> Option<OsString>,
    file: HashMap<&'static str, Given>,
}

impl Sources<'_> {
    fn given(&self, name: &str) -> Result<Given> {
        let setting = SETTINGS.iter().find(|setting| setting.name == name);
        let setting = setting.ok_or_else(|| Error::failed("find the setting", name))?;
        let default = || Given { text: setting.default.into(), source: format!("the default --{name}") };
        Ok(self.chosen(name, setting.cotty).unwrap_or_else(default))
    }

    /// The value of a setting that isn't left to its default.
    fn chosen(&self, name: &str, is_cottys: bool) -> Option<Given> {
        let given = |text: &OsString, source: &str| Given { text: text.clone(), source: source.into() };
        let variable = |prefix: &str| {
            let variable = format!("{prefix}_{}", name.to_uppercase().replace('-', "_"));
            (self.environment)(&variable).filter(|text| !text.is_empty()).map(|text| given(&text, &variable))
        };
        (self.flags.get(name).map(|text| given(text, &format!("--{name}"))))
            .or_else(|| variable("PAIRTTY"))
            .or_else(|| variable("COTTY").filter(|_| is_cottys))
            .or_else(|| self.file.get(name).map(|found| given(&found.text, &found.source)))
    }

    fn get<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<T> {
        self.given(name)?.parse(parse)
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        let Given { text, source } = self.given(name)?;
        let mut path = PathBuf::from(text);
        // An MCP client's settings are not a shell, and pass a tilde on as it is.
        if let Ok(rest) = path.strip_prefix("~") {
            let user = (self.environment)("HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
            let unknown = || Error::bad_argument("your home folder is unknown; set HOME, or give --home");
            path = user.or_else(std::env::home_dir).ok_or_else(unknown)?.join(rest);
        }
        std::path::absolute(&path)
            .map_err(|error| Error::bad_argument(format!("{source}: {path:?} is not a path: {error}")))
    }
}

impl Settings {
    /// For a caller who counts as an agent: its flags and variables don't loosen what the file says.
    pub fn no_looser_than_file(mut self) -> Result<Self> {
        let file = Self::load(&[(HOME, self.home.clone().into())].into(), &|_| None)?;
        let SessionSettings { mode, mask, log_max, log_wait, record, .. } = file.session;
        self.spawn_mode = self.spawn_mode.max(file.spawn_mode);
        let session = &mut self.session;
        (session.mode, session.mask, session.log_max) =
            (session.mode.max(mode), session.mask || mask, session.log_max.or(log_max));
        session.log_wait = session.log_wait.max(log_wait);
        session.record |= record;
        Ok(self)
    }

    /// The ceiling on waits is for MCP, whose clients give up. Elsewhere a wait may last a year, and a listing is whole.
    pub fn without_ceiling(mut self) -> Self {
        self.reader.lists_all = true;
        self.reader.max_timeout = Duration::from_secs(365 * 24 * 3600);
        self
    }

    /// Gathers and checks the settings. `flags` holds those given on the command line, by name.
    pub fn load(
        flags: &HashMap<&'static str, OsString>,
        environment: &dyn Fn(&str) -> Option<OsString>,
    ) -> Result<Self> {
        let mut sources = Sources { flags, environment, file: HashMap::new() };
        let home = sources.path(HOME)?;
        sources.file = file::read(&home)?.values;
        let log_max = sources.get("log-max", |text| values::size(text, 1..=u64::MAX))?;
        let session = SessionSettings {
            buffer_size: sources.get("buffer-size", |text| values::size(text, 1..=1 << 30))? as usize,
            mode: sources.get("mode", values::mode)?,
            prefix: sources.get("prefix", values::prefix)?,
            log_max: (!sources.get("no-log", values::switch)?).then_some(log_max),
            log_wait: sources.get("log-wait", values::duration)?,
            ask_timeout: sources.get("ask-timeout", values::duration)?,
            agent_passwords: sources.get("agent-passwords", values::switch)?,
            mask: !sources.get("no-mask", values::switch)?,
            redacted: Vec::new(),
            leave_after: sources.get("leave-after", values::duration)?,
            encoding: sources.get("encoding", Encoding::named)?,
            hook: !sources.get("no-hook", values::switch)?,
            record: sources.get("record", values::switch)?,
        };
        if session.record && session.log_max.is_none() {
            let (record, no_log) = (sources.given("record")?.source, sources.given("no-log")?.source);
            let message = format!("a recording ({record}) goes beside the log, which is off ({no_log}); drop one");
            return Err(Error::bad_argument(message));
        }
        let reader = ReaderSettings {
            read_max: sources.get("read-max", |text| values::size(text, 1..=2 << 20))? as usize,
            tail_lines: sources.get("tail-lines", values::count)?,
            timeout: sources.get("timeout", values::duration)?,
            lists_all: false,
            max_timeout: sources.get("max-timeout", values::duration)?,
            is_max_timeout_set: sources.chosen("max-timeout", true).is_some(),
        };
        let (tmux, max_spawned) = (sources.get("tmux", values::switch)?, sources.get("max-spawned", values::count)?);
        let tmux_socket =
            (!sources.given("tmux-socket")?.text.is_empty()).then(|| sources.path("tmux-socket")).transpose()?;
        let (putty, putty_programs) =
            (sources.get("putty", values::switch)?, sources.get("putty-programs", values::list)?);
        let remote = Remote {
            hosts: sources.get("remote", values::hosts)?,
            ssh: sources.get("ssh-command", values::words)?,
            program: sources.get("remote-program", |text| values::words(text).map(|_| text.into()))?,
        };
        let spawn_mode = sources.chosen("mode", false).map_or(Mode::Allow, |_| session.mode);
        Ok(Self { home, session, spawn_mode, max_spawned, tmux, tmux_socket, putty, putty_programs, remote, reader })
    }
}
