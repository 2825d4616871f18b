//! Session names, which are also file names.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::Error;
use super::limits::NAME_CHARS;

/// The options of ssh(1) that take a value, which is therefore not the destination.
pub const SSH_VALUE_OPTIONS: &str = "BbcDEeFIiJLlmOoPpQRSWw";

/// The longest name of a machine, which is a part of a file's name too.
const HOST_CHARS: usize = 180;

/// A valid session name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

fn allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-')
}

impl Name {
    /// The name for a command that was given none: where ssh goes, or else the program.
    pub fn for_command(command: &[String]) -> Self {
        let program = command.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        let source = match program {
            "ssh" => ssh_host(&command[1..]).unwrap_or(program),
            _ => program,
        };
        let cleaned: String = source.chars().map(|c| if allowed(c) { c } else { '-' }).collect();
        let name: String = cleaned.trim_matches(['.', '-']).chars().take(NAME_CHARS).collect();
        name.parse().unwrap_or_else(|_| Self("session".into()))
    }

    /// The `n`th choice for a name that may be taken: `web1`, `web1-2`, `web1-3`.
    pub fn numbered(&self, n: u32) -> Self {
        if n < 2 {
            return self.clone();
        }
        let suffix = format!("-{n}");
        let kept = self.0.len().min(NAME_CHARS - suffix.len());
        Self(format!("{}{suffix}", &self.0[..kept]))
    }

    /// The name by which a tmux pane is offered.
    pub fn of_pane(id: u32) -> Self {
        Self(format!("tmux:%{id}"))
    }

    /// The name by which the PuTTY window of a process is offered.
    pub fn of_window(pid: u32) -> Self {
        Self(format!("putty:{pid}"))
    }

    /// Whether `text` can be a machine's name: what ssh takes as its destination, and neither it nor a shell as more.
    pub fn is_host(text: &str) -> bool {
        let fits = text.chars().all(|c| allowed(c) || matches!(c, '@' | ':')) && (1..=HOST_CHARS).contains(&text.len());
        fits && !text.starts_with(['-', '.']) && !text.contains("@-")
    }

    /// The name that it has here, being on `host`.
    pub fn at(&self, host: &str) -> Self {
        Self(format!("{host}/{self}"))
    }

    /// Its machine and its name there, unless it is of this one.
    pub fn remote(&self) -> Option<(&str, Self)> {
        self.0.split_once('/').map(|(host, name)| (host, Self(name.into())))
    }

    /// Any session's name: a pane's, a window's and another machine's too. Those that can be given to a new session are fewer.
    pub fn of_session(text: &str) -> Result<Self, Error> {
        if let Some((host, name)) =
            text.split_once('/').filter(|(host, name)| Self::is_host(host) && !name.contains('/'))
        {
            return Self::of_session(name).map(|name| name.at(host));
        }
        let given = Self(text.into());
        let offered = given.pane().map(Self::of_pane).or(given.window().map(Self::of_window));
        offered.filter(|name| *name == given).map_or_else(|| text.parse(), Ok)
    }

    /// The id of the pane that it stands for, if it does.
    pub fn pane(&self) -> Option<u32> {
        self.0.strip_prefix("tmux:%")?.parse().ok()
    }

    /// The process whose window it stands for, if it does.
    pub fn window(&self) -> Option<u32> {
        self.0.strip_prefix("putty:")?.parse().ok()
    }

    /// Whether it is no name that anyone chose, but stands for another program's terminal.
    pub fn is_offered(&self) -> bool {
        self.0.contains(':') && self.remote().is_none()
    }

    /// The id that it is, without its machine, if it has the shape of one.
    pub fn as_id(&self) -> Option<&str> {
        self.0.rsplit('/').next().filter(|own| is_id(own))
    }

    /// As a part of a file's name.
    pub fn file(&self) -> String {
        self.0.replace(':', "@").replace('/', "%")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A session's name. That of a terminal on standby is a stand-in, until it is shared under its own.
#[derive(Debug)]
pub struct CurrentName(Arc<(Name, OnceLock<Name>)>);

impl CurrentName {
    pub fn new(name: Name) -> Self {
        Self(Arc::new((name, OnceLock::new())))
    }

    /// One that changes with this.
    pub fn handle(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    /// Only the first call counts.
    pub fn settle(&self, name: Name) {
        let _ = self.0.1.set(name);
    }
}

impl Deref for CurrentName {
    type Target = Name;

    fn deref(&self) -> &Name {
        self.0.1.get().unwrap_or(&self.0.0)
    }
}

impl fmt::Display for CurrentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

fn ssh_host(args: &[String]) -> Option<&str> {
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        let Some(options) = arg.strip_prefix('-') else {
            let address = arg.trim_start_matches("ssh://").rsplit('@').next()?;
            return if arg.starts_with("ssh://") { address.split(':').next() } else { Some(address) };
        };
        if options.find(|c| SSH_VALUE_OPTIONS.contains(c)).is_some_and(|at| at + 1 == options.len()) {
            args.next();
        }
    }
    None
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if (1..=NAME_CHARS).contains(&text.len()) && text.chars().all(allowed) && !text.starts_with(['.', '-']) {
            return Ok(Self(text.into()));
        }
        Err(Error::bad_argument(format!(
            "{text:?} is not a session name: use 1 to {NAME_CHARS} letters, digits, '.', '_' and '-', \
             starting with neither '.' nor '-'"
        )))
    }
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        Self::of_session(&text)
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Whether `text` has the shape of a session's id: the millisecond of its start and a random number, both in hex.
pub fn is_id(text: &str) -> bool {
    let is_hex = |digits: &str| digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let fits = |(time, number): (&str, &str)| {
        time.len() == 11 && (1..=8).contains(&number.len()) && is_hex(time) && is_hex(number)
    };
    text.split_once('-').is_some_and(fits)
}

/// The name by which a machine is compared with others: `db1` of `DB1.example.com`, or all of an address.
pub fn short_name(host: &str) -> String {
    let host = host.rsplit('@').next().unwrap_or_default();
    let is_address = host.contains(':') || host.chars().all(|c| c.is_ascii_digit() || c == '.');
    if is_address { host } else { host.split('.').next().unwrap_or_default() }.to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_comes_from_the_destination_or_the_program() {
        for (command, name) in [
            ("ssh web1", "web1"),
            ("/usr/bin/ssh -v -p 22 -tti key -oA=b root@db.example uptime", "db.example"),
            ("ssh ssh://me@web2:2222", "web2"),
            ("ssh -V", "ssh"),
            ("/bin/bash -l", "bash"),
            ("./.my+script", "my-script"),
            ("漢", "session"),
        ] {
            let command: Vec<String> = command.split(' ').map(String::from).collect();
            assert_eq!(Name::for_command(&command).as_str(), name);
        }
    }

    #[test]
    fn a_numbered_name_stays_within_the_limit() {
        let long: Name = "x".repeat(32).parse().unwrap();
        assert_eq!(long.numbered(12).as_str(), format!("{}-12", "x".repeat(29)));
    }

    #[test]
    fn names_that_could_leave_the_folder_or_be_options_are_refused() {
        for name in ["", "..", "../x", "a/b", "-n", ".x", "a b", "é", "tmux:%1", &"x".repeat(33)] {
            assert!(name.parse::<Name>().is_err(), "{name}");
        }
    }
}
