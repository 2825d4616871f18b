//! `pairtty doctor`: what a newcomer needs to work, each tried for real. `trip` goes through the server.

mod trip;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use clap::Command;
use serde_json::json;

use super::print;
use super::prune::size;
use crate::client::{self, Client, Listed};
use crate::config::Settings;
use crate::model::{Error, Result, visible};
use crate::store::Home;
use crate::{sys, tmux};

pub const NAME: &str = "doctor";

const BROKEN: u8 = 1;

pub fn command() -> Command {
    Command::new(NAME)
        .about("Check that pairtty works here, and print how to add it to each agent")
        .after_help("It exits with 1 if something is broken. A missing tmux or ssh is only a note.")
}

enum Finding {
    Fine(String),
    Note(String),
    Broken(String),
}

impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        Self::Broken(error.message)
    }
}

fn folder(home: &Home) -> Finding {
    let (shown, probe) = (home.path().display(), home.scratch().join(format!("doctor-{}", std::process::id())));
    if let Err(error) = sys::fs::replace_private(&probe, b"room").and_then(|()| std::fs::remove_file(&probe)) {
        return Finding::Broken(format!(
            "{shown} can't be written ({error}); make room, or choose another with --home"
        ));
    }
    match home.bytes() {
        0 => Finding::Fine(format!("{shown} is yours alone")),
        bytes => Finding::Fine(format!(
            "{shown} is yours alone, and holds {}; see pairtty prune, and keep in config.toml",
            size(bytes)
        )),
    }
}

fn sessions(home: &Home) -> Vec<Finding> {
    let named = home.names().into_iter().map(|name| (name, home.clone()));
    let stale: Vec<String> = named
        .chain(home.offered())
        .filter(|(name, home)| !home.is_alive(name))
        .map(|(name, _)| name.to_string())
        .collect();
    let listed = client::block_on(async { Ok(Client::for_person(home.clone()).list().await.0) }).unwrap_or_default();
    let mut findings = vec![Finding::Fine(format!("{} live", listed.len()))];
    if !stale.is_empty() {
        let stale = stale.join(", ");
        findings
            .push(Finding::Note(format!("stale, since their hosts were killed: {stale}; their names are free again")));
    }
    findings.extend(listed.into_iter().filter_map(|entry| match entry {
        Listed::Live(_) => None,
        Listed::Unreachable(name) => {
            Some(Finding::Broken(format!("the host of {name} doesn't answer; if it was stopped, send it SIGCONT")))
        }
    }));
    findings
}

/// The first line that `program -V` prints.
fn version(program: &str) -> Option<String> {
    let output = std::process::Command::new(program).arg("-V").stdin(Stdio::null()).output().ok()?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).lines().next()?.to_owned();
    output.status.success().then_some(said)
}

fn tmux() -> Finding {
    match version("tmux").map(|version| (tmux::check_version(&version), version)) {
        Some((Ok(()), version)) => Finding::Fine(version),
        Some((Err(old), _)) => Finding::Note(old.message),
        None => Finding::Note("not found; only sharing its panes needs it".into()),
    }
}

fn ssh(settings: Option<&Settings>) -> Finding {
    let program = settings.and_then(|settings| settings.remote.ssh.first()).map_or("ssh", String::as_str);
    let missing = || Finding::Note(format!("{program:?} was not found, or gave no version; only --remote needs it"));
    version(program).map_or_else(missing, Finding::Fine)
}

/// How each client is told of the server. They start it without your PATH's extras and your variables, so both
/// paths are written out.
fn registrations(program: &Path, home: Option<&Path>) -> String {
    let usual = std::env::home_dir().map(|user| user.join(".pairtty"));
    let home = home.filter(|&home| Some(home) != usual.as_deref()).map(Path::to_string_lossy);
    let arguments: Vec<&str> = ["mcp"].into_iter().chain(home.iter().flat_map(|home| ["--home", home])).collect();
    let program = program.to_string_lossy();
    let line = |words: &[&str]| shlex::try_join(words.iter().copied()).unwrap_or_default();
    let (server, rest) = (line(&[&program]), line(&arguments));
    let for_code = line(&[&json!({"name": "pairtty", "command": program, "args": arguments}).to_string()]);
    let for_others = json!({"mcpServers": {"pairtty": {"command": program, "args": arguments}}});
    format!(
        "\nTo give an agent the server:\n\n\
         Claude Code  claude mcp add --scope user pairtty -- {server} {rest}\n\
         Codex        codex mcp add pairtty -- {server} {rest}\n\
         Gemini CLI   gemini mcp add --scope user pairtty {server} -- {rest}\n\
         VS Code      code --add-mcp {for_code}\n\
         Cursor, Claude Desktop and most others, in their MCP settings:\n  {for_others}\n"
    )
}

pub fn run(settings: Result<Settings>) -> Result<u8> {
    let mut code = 0;
    let mut say = |what: &str, finding: Finding| {
        let (word, text) = match finding {
            Finding::Fine(text) => ("ok", text),
            Finding::Note(text) => ("note", text),
            Finding::Broken(text) => {
                code = BROKEN;
                ("BROKEN", text)
            }
        };
        print(&format!("{word:<7}{what:<10}{}\n", text.lines().map(visible).collect::<Vec<_>>().join("\n    ")))
    };
    let program = std::env::current_exe().unwrap_or_else(|_| PathBuf::from("pairtty"));
    say("pairtty", Finding::Fine(format!("{}, at {}", env!("CARGO_PKG_VERSION"), program.display())))?;
    say("settings", settings.clone().map_or_else(Finding::from, |_| Finding::Fine("understood".into())))?;
    let settings = settings.ok();
    match settings.as_ref().map(|settings| Home::open(&settings.home)) {
        Some(Ok(home)) => {
            say("home", folder(&home))?;
            sessions(&home).into_iter().try_for_each(|finding| say("sessions", finding))?;
            say("server", trip::through_server(&home).map_or_else(Finding::Broken, Finding::Fine))?;
        }
        Some(Err(error)) => say("home", error.into())?,
        None => say("home", Finding::Note("not checked, and nor is the server, until the settings are fixed".into()))?,
    }
    say("tmux", tmux())?;
    say("ssh", ssh(settings.as_ref()))?;
    if let Some(why) = option_env!("PAIRTTY_PAGE_MISSING") {
        say("web", Finding::Note(format!("left out of this build, since {why}")))?;
    }
    print(&registrations(&program, settings.as_ref().map(|settings| settings.home.as_path())))?;
    Ok(code)
}
