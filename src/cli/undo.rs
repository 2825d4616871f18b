//! `pairtty undo`.

use std::io::Write;

use clap::{Arg, ArgMatches, Command, value_parser};
use serde_json::json;

use super::{NOT_FINISHED, persons_session, print, session, switch};
use crate::client::{self, Client, Launcher, Target};
use crate::config::Settings;
use crate::model::{Code, Error, Result, Who, visible};
use crate::store::{Edit, Edits};
use crate::verbs::{self, Agent, Reader, Reply, Status, VERBS};

pub const NAME: &str = "undo";

pub fn command() -> Command {
    Command::new(NAME).about("Undo an edit that was made through a session").args([
        session(),
        Arg::new("number").value_name("N").value_parser(value_parser!(u64)).help("Which edit [default: the last]"),
        switch("list", "List the edits, each with its number and its copy").conflicts_with("number"),
    ])
}

fn listed(edits: &Edits, edit: &Edit) -> String {
    let Edit { number, time, by, machine, path, .. } = edit;
    let copy = match &edit.before {
        _ if edit.undone => "undone".into(),
        Some(_) => format!("copy in {}", edits.copy(*number).display()),
        None => "it made the file".into(),
    };
    visible(&format!("{number:>3}  {time}  {}  {machine}:{path}  ({copy})", Who::Agent(by.clone()).label())) + "\n"
}

pub fn run(matches: &ArgMatches, settings: Settings) -> Result<u8> {
    let (name, client) = persons_session(matches, &settings)?;
    if name.remote().is_some() {
        return Err(Error::new(
            Code::Unsupported,
            "its copies are on the machine that hosts it; run pairtty undo there",
        ));
    }
    let id = client::block_on(async { Ok(client.open(&Target::Name(name.clone())).await?.id().to_owned()) })?;
    let edits = Edits::of(client.home(), &id);
    let all = edits.all().map_err(|error| Error::failed("read the undo copies", error))?;
    if matches.get_flag("list") {
        return print(&all.iter().map(|edit| listed(&edits, edit)).collect::<String>()).map(|()| 0);
    }
    let number = matches.get_one::<u64>("number");
    let none =
        || Error::bad_argument(format!("{name} has no such edit to undo; pairtty undo {name} --list shows them"));
    let edit =
        all.iter().rfind(|edit| number.map_or(!edit.undone, |&number| edit.number == number)).ok_or_else(none)?;
    let verb = VERBS.iter().find(|verb| verb.name == "edit_file").ok_or_else(none)?;
    let arguments = [("session", json!(name)), ("path", json!(edit.path)), ("sudo", json!(edit.sudo))];
    let agent =
        Agent::new(Client::new(client.home().clone()), Launcher::Itself, settings.without_ceiling(), Reader::Process);
    agent.reader_as(|| Some("pairtty undo".into()));
    let arguments = arguments.into_iter().map(|(name, value)| (name.into(), value)).collect();
    let reply = client::block_on(verbs::undo_edit(&agent, verb, arguments, edit.number))?;
    let is_done = matches!(reply, Reply::Text { status: Status::Ok, .. });
    let said = if is_done {
        reply.to_string()
    } else {
        format!("It waits for you in {name}: for your approval or your password.")
    };
    let _ = writeln!(std::io::stderr(), "{said}");
    Ok(if is_done { 0 } else { NOT_FINISHED })
}
