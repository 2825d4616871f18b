//! Asks every session what it is doing.

use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

use super::Client;
use crate::model::{Code, Error, Info, Name, State};

/// How many sessions are asked at once when listing.
const LISTED_AT_ONCE: usize = 64;

/// One entry of a listing.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Listed {
    Live(Box<Info>),
    /// Its host is alive, but doesn't answer.
    Unreachable(Name),
}

impl Listed {
    pub(super) fn name_mut(&mut self) -> &mut Name {
        match self {
            Self::Live(info) => &mut info.name,
            Self::Unreachable(name) => name,
        }
    }
}

impl Client {
    /// The live sessions of this machine, and the terminals that are offered.
    pub async fn live_names(&self) -> Vec<Name> {
        self.list_here().await.0.iter_mut().map(|entry| entry.name_mut().clone()).collect()
    }

    /// Every live session by name, then the offered terminals, then other machines'. For each kind of those that is
    /// missing, why.
    pub async fn list(&self) -> (Vec<Listed>, Vec<(String, Error)>) {
        let mut elsewhere = Vec::new();
        let ((mut listed, mut missing), unreached) = tokio::join!(self.list_here(), self.list_remote(&mut elsewhere));
        listed.extend(elsewhere);
        missing.extend(unreached);
        (listed, missing)
    }

    pub(super) async fn list_here(&self) -> (Vec<Listed>, Vec<(String, Error)>) {
        let mut listed = Vec::new();
        for names in self.names().chunks(LISTED_AT_ONCE) {
            let mut asks = JoinSet::new();
            for name in names {
                let (client, name) = (self.clone(), name.clone());
                asks.spawn(async move { (name.clone(), client.describe(name).await) });
            }
            let mut answers = asks.join_all().await;
            answers.sort_by(|a, b| a.0.cmp(&b.0));
            listed.extend(answers.into_iter().filter_map(|(_, entry)| entry));
        }
        let offered = [("tmux", self.list_panes(&mut listed).await), ("putty", self.list_windows(&mut listed).await)];
        (listed, offered.into_iter().filter_map(|(kind, added)| Some((kind.into(), added.err()?))).collect())
    }

    pub(super) async fn describe(&self, name: Name) -> Option<Listed> {
        let info = match self.connect(&name).await.transpose()? {
            Ok(session) => session.describe().await.transpose()?,
            Err(error) => Err(error),
        };
        match info {
            Ok(info) => (info.state != State::Ended).then(|| Listed::Live(Box::new(info))),
            Err(error) => (error.code == Code::Unreachable).then_some(Listed::Unreachable(name)),
        }
    }
}
