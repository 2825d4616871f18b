//! `pairtty mode`.

use std::collections::HashSet;

use clap::{Arg, ArgMatches, Command};

use super::{print, report, session, text};
use crate::client::{self, Client, Target};
use crate::config::Settings;
use crate::model::{Code, Error, Mode, Name, Result};
use crate::store::Home;

pub const NAME: &str = "mode";

pub fn command() -> Command {
    let modes = Mode::ALL.map(|mode| mode.to_string());
    Command::new(NAME)
        .about("Tighten sessions' mode: allow to guard to review to ask to deny to private")
        .after_help("Only the person loosens it again, by their keys in the session's terminal or in pairtty web.")
        .arg(session().value_name("GLOB").help("A name, or a pattern like 'prod-*'"))
        .arg(Arg::new("to").value_name("MODE").required(true).ignore_case(true).value_parser(modes))
}

pub fn run(matches: &ArgMatches, settings: &Settings) -> Result<u8> {
    let (glob, mode) = (text(matches, "session").unwrap_or_default(), text(matches, "to").and_then(Mode::named));
    let mode = mode.ok_or_else(|| Error::bad_argument("give a mode"))?;
    let everyone = Client::for_person(Home::open(&settings.home)?);
    let names = everyone.clone().only(&[glob.into()])?.hosted();
    if names.is_empty() {
        return Err(everyone.no_session(glob));
    }
    client::block_on(async {
        // All at once, so that one that doesn't answer delays no other.
        let tighten = |(name, client): (Name, Client)| {
            tokio::spawn(async move {
                let mut session = client.open(&Target::Name(name)).await?;
                Ok::<_, Error>((session.id().to_owned(), session.tighten(mode).await?))
            })
        };
        // A pane that is shared by name answers to two.
        let mut done = HashSet::new();
        let (asks, mut code): (Vec<_>, _) = (names.iter().cloned().map(tighten).collect(), 0);
        for ((name, _), ask) in names.iter().zip(asks) {
            match ask.await.map_err(|error| Error::failed("ask", error))? {
                Ok((id, _)) if done.contains(&id) => {}
                Ok((id, mode)) => {
                    done.insert(id);
                    print(&format!("{name}: {mode}\n"))?;
                }
                Err(error) if error.code == Code::Ended => {}
                Err(error) => code = report(&Error::new(error.code, format!("{name}: {}", error.message))),
            }
        }
        Ok(code)
    })
}
