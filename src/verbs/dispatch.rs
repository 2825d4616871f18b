//! Checks a call's arguments, and carries it out in one session or in many.

use serde_json::{Map, Value};

use super::agent::Agent;
use super::args::Args;
use super::messages::Answer;
use super::reply::Reply;
use super::spawn::start_here;
use super::table::VERBS;
use super::verb::Verb;
use super::{fleet, history};
use crate::model::{Error, History, Intent, Mode, Query, Result};
use crate::wire::start::Begun;

impl Verb {
    /// Checks `arguments`, carries the verb out, and adds what the person has written meanwhile.
    pub async fn call(&self, agent: &Agent, arguments: Map<String, Value>) -> Answer {
        Answer::of(agent, self.carry_out(agent, arguments).await).await
    }

    /// The same without the messages.
    pub async fn carry_out(&self, agent: &Agent, arguments: Map<String, Value>) -> Result<Reply> {
        let args = Args::check(self.name, self.params, arguments)?;
        match fleet::many(self, &args)? {
            Some(argument) => fleet::fan_out(self, agent, args, argument).await,
            None => (self.run)(agent, args).await.or_else(Reply::for_approval),
        }
    }

    /// For `history`: the entries themselves, all of them unless `max_bytes` is given, and perhaps with the audit's `events`.
    pub async fn whole_history(&self, agent: &Agent, arguments: Map<String, Value>, events: bool) -> Result<History> {
        let query = history::query(agent, &Args::check(self.name, self.params, arguments)?)?;
        agent.client.history(&Query { events, ..query }).await
    }
}

/// Starts a session for a `reader` on another machine, in a mode no looser than `mode`.
pub async fn spawn_for(
    agent: &Agent,
    arguments: Map<String, Value>,
    reader: &str,
    mode: Mode,
    intent: Intent,
) -> Result<Begun> {
    let verb = VERBS
        .iter()
        .find(|verb| verb.name == "spawn")
        .ok_or_else(|| Error::failed("spawn", "there is no such verb"))?;
    let args = Args::check(verb.name, verb.params, arguments)?.in_fleet(intent.fleet);
    start_here(agent, &args, false, reader, mode.max(agent.settings.spawn_mode), true).await
}
