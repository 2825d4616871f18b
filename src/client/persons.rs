//! Asks the person's own sessions on behalf of another: how tight they are, and to show its request.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;

use super::{Client, Session};
use crate::gate::Request;
use crate::model::{Code, Mode, Name, Standing};
use crate::wire::rpc::Decision;

/// While a request waits, how often it looks for terminals that the person has opened or come back to.
const LOOK: Duration = Duration::from_secs(1);

impl Client {
    /// Each live session of this machine once, but for the one with the id `but`.
    async fn others(&self, but: Option<&str>, with_spawned: bool) -> Vec<Session> {
        let hosted = Self::for_person(self.home.clone()).hosted();
        let wanted = hosted.iter().filter(|(name, client)| with_spawned || !client.home.is_spawned(name));
        let sessions = join_all(wanted.map(|(name, client)| client.connect(name))).await;
        let mut seen: HashSet<String> = but.into_iter().map(String::from).collect();
        sessions.into_iter().flatten().flatten().filter(|session| seen.insert(session.id().into())).collect()
    }

    async fn standings(&self, but: Option<&str>, machine: &[String]) -> Vec<(Session, Standing)> {
        let ask = async |mut session: Session| session.standing(machine).await.map(|standing| (session, standing));
        let mut asks = Vec::new();
        for session in self.others(but, false).await {
            asks.push(ask(session));
        }
        join_all(asks).await.into_iter().flatten().collect()
    }

    /// The person's sessions on the machine that has one of these names, or without any on this one, and their modes.
    pub async fn persons_on(&self, machine: &[String]) -> Vec<(Name, Mode)> {
        let standings = self.standings(None, machine).await.into_iter();
        standings.filter_map(|(session, standing)| Some((session.name().clone(), standing.mode_there?))).collect()
    }

    /// Shows `request` in each of the person's terminals but those of the session `but`, until they answer in one. `shown` is
    /// called once any has it.
    pub async fn show_to_person(&self, request: &Request, but: Option<&str>, shown: &(dyn Fn() + Sync)) -> Decision {
        let (mut showing, mut ids) = (FuturesUnordered::new(), HashSet::new());
        loop {
            for (mut session, standing) in self.standings(but, &[]).await {
                if standing.is_attended && ids.insert(session.id().to_owned()) {
                    shown();
                    let request = request.clone();
                    showing.push(async move { (session.show(request).await, session.id().to_owned()) });
                }
            }
            let next_look = tokio::time::Instant::now() + LOOK;
            while let Ok(Some((decision, id))) = tokio::time::timeout_at(next_look, showing.next()).await {
                match decision {
                    Ok(decision) if decision.answer.as_ref().err().is_none_or(|error| error.code == Code::Declined) => {
                        return decision;
                    }
                    _ => ids.remove(&id),
                };
            }
            tokio::time::sleep_until(next_look).await;
        }
    }

    /// Gives every other session the answer to a fleet's request.
    pub async fn announce(&self, decision: &Decision, but: &str) {
        let mut sessions = self.others(Some(but), true).await;
        join_all(sessions.iter_mut().map(|session| session.decide(decision.clone()))).await;
    }
}
