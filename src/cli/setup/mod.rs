//! `pairtty setup`. It writes a `plugin` into the home folder, and has each of the `agents` take that in by its own
//! commands. It never writes an agent's settings itself.

mod agents;
mod plugin;

use std::path::Path;

use clap::{Arg, ArgMatches, Command};

use super::{FAILED, check_is_person, print, report, switch};
use crate::config::Settings;
use crate::model::{Code, Error, Result};
use crate::store::Home;
use agents::{AGENTS, Installed, State};
use plugin::Plugin;

pub const NAME: &str = "setup";

const OTHERS: &str = "For other agents, pairtty doctor prints what to add.";

pub fn command() -> Command {
    let agents = Arg::new("agent").value_name("AGENT").num_args(1..).ignore_case(true);
    Command::new(NAME).about("Give the server and the skill to the agents that are installed").after_help(OTHERS).args(
        [
            agents.value_parser(AGENTS.map(|agent| agent.program)).help("Only these"),
            switch("remove", "Take them out again"),
            switch("yes", "Don't ask").short('y'),
            switch("dry-run", "Show what would be done, and change nothing").conflicts_with("yes"),
        ],
    )
}

/// Each of the `named` agents, or else each that is on the `PATH`.
fn find(named: &[String], home: &Path) -> Result<Vec<Installed>> {
    let mut found = Vec::new();
    for agent in AGENTS.iter().filter(|agent| named.is_empty() || named.iter().any(|name| name == agent.program)) {
        match agent.find(home) {
            None if !named.is_empty() => {
                return Err(Error::new(
                    Code::CannotStart,
                    format!("{} is not on your PATH; install it", agent.program),
                ));
            }
            installed => found.extend(installed),
        }
    }
    if found.is_empty() {
        let programs = AGENTS.map(|agent| agent.program).join(", ");
        return Err(Error::new(Code::CannotStart, format!("none of {programs} is on your PATH. {OTHERS}")));
    }
    Ok(found)
}

/// What is to be done for one agent.
struct Plan<'a> {
    agent: &'a Installed,
    commands: Vec<Vec<String>>,
}

/// Says what is to be done for `agent`. None if that is nothing.
fn plan<'a>(agent: &'a Installed, state: State, folder: &str, is_removal: bool) -> Result<Option<Plan<'a>>> {
    let title = agent.agent.title;
    let commands = match (state, is_removal) {
        (State::Other(undo), _) => {
            let advice = if is_removal { "To remove it" } else { "To have this one, first remove it" };
            let text = format!("{title} has a pairtty that was added otherwise, and stays as it is. {advice}:\n");
            return print(&format!("{text}  {undo}\n")).map(|()| None);
        }
        (State::Absent, true) => return print(&format!("{title} has nothing to remove.\n")).map(|()| None),
        (State::Ours, true) => agent.commands(agent.agent.remove, folder),
        (State::Absent, false) => agent.commands(agent.agent.add, folder),
        (State::Ours, false) => agent.commands(agent.agent.renew, folder),
    };
    let lines: String = commands.iter().map(|words| format!("  {}\n", agent.shown(words))).collect();
    let lines = if lines.is_empty() { "  It reads the plugin where that is.\n" } else { &lines };
    print(&format!("{title}:\n{lines}")).map(|()| Some(Plan { agent, commands }))
}

fn confirm() -> Result<()> {
    print("Go on? [y/N] ")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).map_err(|error| Error::failed("read your answer", error))?;
    match answer.trim().to_ascii_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::new(Code::Denied, "nothing was changed; answer y, or give --yes")),
    }
}

pub fn run(matches: &ArgMatches, settings: &Settings) -> Result<u8> {
    check_is_person("set agents up")?;
    let (home, is_removal) = (Home::open(&settings.home)?, matches.get_flag("remove"));
    let named: Vec<String> =
        matches.get_many::<String>("agent").into_iter().flatten().map(|name| name.to_lowercase()).collect();
    let (agents, plugin) = (find(&named, home.path())?, Plugin::new(settings)?);
    let folder = plugin.folder.as_str();
    // Each takes a second or two to answer.
    let states: Vec<_> = std::thread::scope(|scope| {
        let asked: Vec<_> = agents.iter().map(|agent| scope.spawn(|| agent.state(folder, is_removal))).collect();
        asked.into_iter().map(|asked| asked.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    let (mut plans, mut code) = (Vec::new(), 0);
    let mut fail = |error: Error| {
        report(&error);
        code = FAILED;
    };
    for (agent, state) in agents.iter().zip(states) {
        match state {
            Ok(state) => plans.extend(plan(agent, state, folder, is_removal)?),
            Err(error) => fail(error),
        }
    }
    if !plans.is_empty() && !is_removal {
        print(&format!("\n{}", plugin.description()))?;
    }
    if matches.get_flag("dry-run") {
        return Ok(code);
    } else if !plans.is_empty() && !matches.get_flag("yes") {
        confirm()?;
    }
    // An agent can't take out a plugin whose folder has gone.
    if !plans.is_empty() && (!is_removal || !Path::new(folder).exists()) {
        plugin.write()?;
    }
    for Plan { agent, commands } in plans {
        let done = if is_removal { "removed" } else { "set up; start it again" };
        match commands.iter().try_for_each(|words| agent.run(words, folder)) {
            Ok(()) => print(&format!("{}: {done}.\n", agent.agent.title))?,
            Err(error) => fail(error),
        }
    }
    if is_removal && named.is_empty() && code == 0 {
        plugin.remove();
    }
    Ok(code)
}
