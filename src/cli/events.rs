//! `pairtty events`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::time::Duration;

use clap::{Arg, ArgMatches, Command};
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::{report, text};
use crate::client::{self, Client, Launcher};
use crate::config::Settings;
use crate::model::{Error, Name, News, NewsEvent, Result};
use crate::store::Home;
use crate::verbs::{Agent, Reader};

pub const NAME: &str = "events";

/// Each line may wake a model. So after a burst, there is one for each interval. The person's messages are never held back.
const BURST: u32 = 10;
const INTERVAL: Duration = Duration::from_secs(2);

/// How many sessions a line names whose events were skipped.
const NAMED: usize = 20;

pub fn command() -> Command {
    Command::new(NAME)
        .about("Print a line of JSON for each message, end of a spawned session or of a run, and match of watch")
        .arg(Arg::new("glob").value_name("GLOB").help("Only the sessions that fit, like 'web*' [default: all]"))
}

/// Holds the lines to their rate, and counts those that it skips.
struct Throttle {
    /// When the lines so far will have been paid for.
    paid: Instant,
    skipped: u64,
    sessions: BTreeSet<Name>,
}

impl Throttle {
    fn next_turn(&self) -> Instant {
        self.paid.checked_sub(INTERVAL * (BURST - 1)).unwrap_or_else(Instant::now)
    }

    fn pay(&mut self) {
        self.paid = self.paid.max(Instant::now()) + INTERVAL;
    }

    fn admit(&mut self, news: News) -> Option<serde_json::Value> {
        match news.event {
            NewsEvent::Message { .. } => {}
            _ if self.skipped == 0 && self.next_turn() <= Instant::now() => self.pay(),
            _ => {
                self.skipped += 1;
                self.sessions.extend((self.sessions.len() < NAMED).then_some(news.session));
                return None;
            }
        }
        Some(json!(news))
    }

    fn summary(&mut self) -> serde_json::Value {
        self.pay();
        json!({"event": "skipped", "count": std::mem::take(&mut self.skipped), "sessions": std::mem::take(&mut self.sessions)})
    }
}

pub fn run(matches: &ArgMatches, settings: Settings) -> Result<()> {
    let globs = Vec::from_iter(text(matches, "glob").map(String::from));
    let client = Client::new(Home::open(&settings.home)?).only(&globs)?;
    let agent = Agent::new(client, Launcher::Itself, settings, Reader::Process);
    client::block_on(async {
        let (mut subscription, (sender, mut received)) = (agent.client().subscribe()?, mpsc::channel(1));
        let here = async {
            loop {
                let _ = sender.send(subscription.next().await?).await;
            }
        };
        let print = async {
            let mut throttle = Throttle { paid: Instant::now(), skipped: 0, sessions: BTreeSet::new() };
            loop {
                let line = tokio::select! {
                    Some(news) = received.recv() => throttle.admit(news),
                    () = sleep_until(throttle.next_turn()), if throttle.skipped > 0 => Some(throttle.summary()),
                };
                match line.map_or(Ok(()), |line| writeln!(io::stdout(), "{line}")) {
                    Ok(()) => {}
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(()),
                    Err(error) => return Err(Error::failed("print", error)),
                }
            }
        };
        tokio::select! {
            ended = here => ended,
            ended = print => ended,
            never = agent.client().remote_news(&sender, |error| _ = report(error)) => match never {},
        }
    })
}
