//! The agents that have commands for plugins: how each is asked what it has, and told to add or remove ours.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::model::{Code, Error, Result, visible};
use crate::sys::process;

/// In a command, it stands for the plugin's folder.
const FOLDER: &str = "FOLDER";

/// How many lines of an agent's failure are passed on.
const FAILURE_LINES: usize = 12;

pub struct Agent {
    pub title: &'static str,
    pub program: &'static str,
    /// The command that lists its sources of plugins as JSON, where that list is in it, and where an entry has its folder.
    list: (&'static str, &'static str, &'static str),
    /// The command that tells of a server that was added by hand, and what it then prints.
    server: (&'static str, &'static str),
    remove_server: &'static str,
    pub add: &'static [&'static str],
    /// For a plugin that it has already, and that has been written anew.
    pub renew: &'static [&'static str],
    pub remove: &'static [&'static str],
}

const CLAUDE_ADD: &[&str] = &["plugin marketplace add FOLDER", "plugin install pairtty@pairtty"];

pub const AGENTS: [&Agent; 3] = [
    &Agent {
        title: "Claude Code",
        program: "claude",
        list: ("plugin marketplace list --json", "", "/path"),
        server: ("mcp get pairtty", "pairtty:"),
        remove_server: "mcp remove pairtty",
        add: CLAUDE_ADD,
        renew: CLAUDE_ADD,
        // Its plugins go with it.
        remove: &["plugin marketplace remove pairtty"],
    },
    &Agent {
        title: "Codex",
        program: "codex",
        list: ("plugin marketplace list --json", "/marketplaces", "/root"),
        server: ("mcp get pairtty", "pairtty"),
        remove_server: "mcp remove pairtty",
        add: &["plugin marketplace add FOLDER", "plugin add pairtty@pairtty"],
        renew: &["plugin add pairtty@pairtty"],
        remove: &["plugin remove pairtty@pairtty", "plugin marketplace remove pairtty"],
    },
    &Agent {
        title: "Gemini CLI",
        program: "gemini",
        list: ("extensions list --output-format json", "", "/installMetadata/source"),
        server: ("mcp list", " pairtty: "),
        remove_server: "mcp remove --scope user pairtty",
        // With this it also trusts the folder that it is run in, which is why that is the plugin's.
        add: &["extensions link FOLDER --consent"],
        renew: &[],
        remove: &["extensions uninstall pairtty"],
    },
];

/// What an agent has under our name.
pub enum State {
    Absent,
    Ours,
    /// Something that the person has added, perhaps with limits of their own. This command removes it.
    Other(String),
}

pub struct Installed {
    pub agent: &'static Agent,
    path: PathBuf,
    /// Where it is asked, so that no project's settings count.
    home: PathBuf,
}

/// `program` on the `PATH`. On Windows, npm installs a script.
pub fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<PathBuf> = std::env::split_paths(&process::variable("PATH").unwrap_or_default()).collect();
    let files = move |folder: PathBuf| ["", ".exe", ".cmd"].map(|ending| folder.join(format!("{program}{ending}")));
    folders.into_iter().filter(|folder| folder.is_absolute()).flat_map(files).filter(|path| process::is_program(path))
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one == other || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// The JSON in what an agent has printed. Gemini CLI prints it to stderr, where warnings may stand around it.
fn json_in(text: &str) -> Option<Value> {
    let mut starts =
        text.match_indices(['[', '{']).map(|(at, _)| at).filter(|&at| at == 0 || text[..at].ends_with('\n'));
    starts.find_map(|at| serde_json::Deserializer::from_str(&text[at..]).into_iter().next()?.ok())
}

impl Agent {
    pub fn find(&'static self, home: &Path) -> Option<Installed> {
        on_path(self.program).next().map(|path| Installed { agent: self, path, home: home.into() })
    }
}

fn words(command: &str, folder: &str) -> Vec<String> {
    command.split(' ').map(|word| if word == FOLDER { folder } else { word }.into()).collect()
}

impl Installed {
    pub fn commands(&self, commands: &[&str], folder: &str) -> Vec<Vec<String>> {
        commands.iter().map(|command| words(command, folder)).collect()
    }

    /// The command as a person would type it.
    pub fn shown(&self, words: &[String]) -> String {
        let words = words.iter().map(|word| crate::shell::login::word(word));
        format!("{} {}", self.agent.program, words.collect::<Vec<_>>().join(" "))
    }

    /// Whether the command has succeeded, and what it has printed.
    fn ask(&self, words: &[String], within: &Path) -> Result<(bool, String)> {
        let output = Command::new(&self.path).args(words).current_dir(within).stdin(Stdio::null()).output();
        let output = output.map_err(|error| Error::failed(format_args!("run {}", self.path.display()), error))?;
        Ok((output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].join(&b'\n')).into()))
    }

    fn failure(&self, words: &[String], printed: &str) -> Error {
        let lines = printed.lines().filter(|line| !line.trim().is_empty()).take(FAILURE_LINES);
        let said: String = lines.map(|line| format!("\n  {}", visible(line))).collect();
        let (command, title) = (self.shown(words), self.agent.title);
        Error::new(
            Code::Failed,
            format!("`{command}` has failed; mend that or upgrade {title}, and run this again:{said}"),
        )
    }

    pub fn run(&self, words: &[String], folder: &str) -> Result<()> {
        let (is_done, printed) = self.ask(words, folder.as_ref())?;
        if is_done { Ok(()) } else { Err(self.failure(words, &printed)) }
    }

    /// What it has. A server that was added by hand matters only before one is added beside it.
    pub fn state(&self, folder: &str, is_removal: bool) -> Result<State> {
        let Agent { program, list: (list, entries, source), server: (server, sign), .. } = self.agent;
        let list = words(list, folder);
        let (is_done, printed) = self.ask(&list, &self.home)?;
        // Of a folder that has gone, Codex tells only in an error, and Gemini CLI in a warning.
        if printed.contains(folder) && !Path::new(folder).exists() {
            return Ok(State::Ours);
        }
        let json = json_in(&printed).filter(|_| is_done);
        let Some(entries) = json.as_ref().and_then(|json| json.pointer(entries)?.as_array()) else {
            return Err(self.failure(&list, &printed));
        };
        if let Some(entry) = entries.iter().find(|entry| entry["name"] == "pairtty") {
            let source = entry.pointer(source).and_then(Value::as_str);
            let undo: Vec<String> = self.agent.remove.iter().map(|command| format!("{program} {command}")).collect();
            let is_ours = source.is_some_and(|source| is_same_file(source.as_ref(), folder.as_ref()));
            return Ok(if is_ours { State::Ours } else { State::Other(undo.join("; ")) });
        }
        let has_server = !is_removal
            && self
                .ask(&words(server, folder), &self.home)
                .map(|(is_done, printed)| is_done && printed.contains(sign))?;
        Ok(if has_server { State::Other(format!("{program} {}", self.agent.remove_server)) } else { State::Absent })
    }
}
