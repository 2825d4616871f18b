//! The link from a session to the one beside which it was spawned.

use crate::client::{Client, Target};
use crate::model::{Announcement, Code, Companion, Error, Lead, Mode, Name, Result};
use crate::store::Home;
use crate::wire::start::Beside;

pub struct Leader {
    client: Client,
    own_name: Name,
    /// The agent that has spawned it.
    reader: String,
    pub beside: Beside,
    /// Its first answer.
    pub first: Lead,
    /// Held from a question until its answer counts, so that no older one does after a newer.
    pub asking: tokio::sync::Mutex<()>,
}

async fn ask(client: &Client, beside: &Beside, companion: Companion) -> Result<Lead> {
    let ended = || Error::new(Code::Ended, format!("session {}, which this one is beside, has ended", beside.name));
    match client.open(&Target::Name(beside.name.clone())).await {
        Ok(mut session) if session.id() == beside.id => session.accompany(companion).await,
        Err(error) if error.code != Code::NoSession => Err(error),
        _ => Err(ended()),
    }
}

impl Leader {
    pub async fn reach(home: &Home, own_name: &Name, reader: &str, beside: &Beside) -> Result<Self> {
        let client = Client::for_person(home.clone().with_server(beside.server));
        let companion =
            Companion { name: own_name.clone(), connection: beside.connection, announcement: None, known: None };
        let first = Box::pin(ask(&client, beside, companion)).await?;
        Ok(Self {
            client,
            own_name: own_name.clone(),
            reader: reader.into(),
            beside: beside.clone(),
            first,
            asking: Default::default(),
        })
    }

    /// Tells the person there that this session's program starts.
    pub async fn announce_start(&self) {
        let _ = self.ask(Some(Announcement::Opened { reader: self.reader.clone() }), None).await;
    }

    /// Gives that session's mode, once that is not the `known` one.
    pub async fn ask(&self, announcement: Option<Announcement>, known: Option<Mode>) -> Result<Mode> {
        let companion =
            Companion { name: self.own_name.clone(), connection: self.beside.connection, announcement, known };
        Box::pin(ask(&self.client, &self.beside, companion)).await.map(|lead| lead.mode)
    }
}
