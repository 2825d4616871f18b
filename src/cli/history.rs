//! `pairtty history`.

use std::io::Write;

use clap::{ArgMatches, Command};
use serde_json::{Map, Value, json};

use super::{markdown, switch};
use crate::client::{self, Client, Launcher};
use crate::config::Settings;
use crate::model::{Error, Result, visible};
use crate::store::Home;
use crate::verbs::{self, Agent, Reader, Reply, Verb};

pub const NAME: &str = "history";

/// Adds what the tool lacks to its `command`.
pub fn command(command: Command) -> Command {
    let about = "A name, an id, a glob or a list of those [default: all]";
    command
        .mut_arg("session", |session| session.required(false).help(about))
        .mut_arg("reader", |reader| reader.hide(true))
        .args([
            switch("events", "Also list inputs, approvals, refusals, edits, messages and changes of mode"),
            switch("markdown", "Print a timeline for a report, with those events and the diffs of edits")
                .conflicts_with("json"),
        ])
}

/// The tool's reply, or one of the forms that only the command has. Those are whole, unless `--max-bytes` is given.
pub fn call(history: &Verb, arguments: Map<String, Value>, matches: &ArgMatches, settings: Settings) -> Result<Reply> {
    let [as_json, as_markdown, events] = ["json", "markdown", "events"].map(|flag| matches.get_flag(flag));
    // The person may well ask from within the very session.
    let client = Client::for_person(Home::open(&settings.home)?);
    let agent = Agent::new(client, Launcher::Itself, settings.without_ceiling(), Reader::Command);
    if !(as_json || as_markdown || events) {
        return client::block_on(async { history.call(&agent, arguments).await.outcome });
    }
    let found = client::block_on(history.whole_history(&agent, arguments, events || as_markdown))?;
    let notes: Vec<String> = verbs::earlier_note(&found).into_iter().chain(found.notes.iter().cloned()).collect();
    Ok(Reply::Plain(if as_json {
        let entries =
            serde_json::to_string(&found.entries).map_err(|error| Error::failed("encode the history", error))?;
        format!(r#"{{"status":"ok","entries":{entries},"notes":{}}}"#, json!(notes))
    } else if as_markdown {
        markdown::timeline(&found.entries, &notes).trim_end().into()
    } else {
        notes.iter().for_each(|note| _ = writeln!(std::io::stderr(), "{}", visible(note)));
        found.entries.iter().map(verbs::entry_text).collect::<String>().trim_end().into()
    }))
}
