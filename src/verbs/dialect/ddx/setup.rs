//! ddx-term-mcp's variables.

use std::path::Path;

use super::allowlist::Allowlist;
use super::broker::Broker;
use crate::model::{Error, Name, Result};
use crate::tmux::Server;

pub struct Setup {
    pub(super) server: Server,
    pub(super) session: String,
    pub(super) default: String,
    pub(super) allowlist: Option<Allowlist>,
    pub(super) max_read_lines: u64,
    pub(super) max_terminals: u64,
    pub(super) broker: Option<Broker>,
    /// MemoryGuard while terminals are looked up or made, so that two calls don't make the same one.
    pub(super) turn: tokio::sync::Mutex<()>,
}

/// The value of `DDX_TERM_name`, as `parse` takes it. That says what else it should have been.
fn variable<T>(name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>> {
    let name = format!("DDX_TERM_{name}");
    let Some(value) = std::env::var_os(&name).filter(|value| !value.is_empty()) else { return Ok(None) };
    let parsed = value.to_str().ok_or_else(|| "it must be UTF-8".into()).and_then(parse);
    parsed.map(Some).map_err(|problem| Error::bad_argument(format!("{name} is {value:?}: {problem}")))
}

pub fn from_environment() -> Result<Setup> {
    let count = |text: &str| {
        text.trim().parse().ok().filter(|&count| count > 0).ok_or_else(|| "give a whole number above 0".into())
    };
    let session = |text: &str| match text.contains(|c: char| c.is_control() || ".:\\$".contains(c)) {
        true => Err("tmux would change that name; leave out . : \\ and $".into()),
        false => Ok(text.to_owned()),
    };
    let id = |text: &str| text.parse::<Name>().map(String::from).map_err(|error| error.message);
    let socket = variable("SOCKET", |text| Ok(text.to_owned()))?.unwrap_or_else(|| "/tmp/ddx-term.sock".into());
    Ok(Setup {
        server: Server::find(Some(Path::new(&socket))),
        session: variable("SESSION", session)?.unwrap_or_else(|| "ddx-shared".into()),
        default: variable("DEFAULT", id)?.unwrap_or_else(|| "t01".into()),
        allowlist: variable("ALLOWLIST", |path| Allowlist::read(Path::new(path)))?,
        max_read_lines: variable("MAX_READ_LINES", count)?.unwrap_or(2000),
        max_terminals: variable("MAX_TERMINALS", count)?.unwrap_or(16),
        broker: variable("BROKER_URL", Broker::at)?,
        turn: tokio::sync::Mutex::default(),
    })
}
