//! Brings a request to the person where nobody is attached to see it, and one answer to all sessions of a fleet.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_local;

use super::notifier::{self, Event};
use super::shared::Host;
use crate::client::Client;
use crate::gate::Request;
use crate::model::{Code, Error, Result};
use crate::wire::rpc::Decision;

/// While a request is up, how often it sees whether the person has come or gone.
const LOOK: Duration = Duration::from_millis(250);

/// Waits until `holds` gives something, which it may after any change of the requests or of who is attached.
async fn until<T>(host: &Host, holds: impl Fn() -> Option<T>) -> T {
    loop {
        let changed = host.open_request.changed.notified();
        match holds() {
            Some(found) => return found,
            None if host.open_request.own().is_some() => drop(tokio::time::timeout(LOOK, changed).await),
            None => changed.await,
        }
    }
}

/// The session's own request, once it has one that nobody is attached to see.
pub async fn unseen(host: &Host) -> Arc<Request> {
    until(host, || host.open_request.own().filter(|_| !host.is_attended())).await.1
}

async fn announce(host: Arc<Host>) {
    if let Some((home, decision)) = host.home.clone().zip(host.open_request.take_unannounced()) {
        Client::for_person(home).announce(&decision, &host.id).await;
    }
}

/// Sees the session's own request `id` to its end.
pub async fn follow(host: Arc<Host>, id: u64) {
    let open = || host.open_request.own().filter(|(own, _)| *own == id);
    let (Some(home), Some((_, request))) = (host.home.clone(), open()) else { return };
    let _notified = notifier::notify(&host, Event::Request(&request));
    let forward = async {
        until(&host, || (!host.is_attended()).then_some(())).await;
        let (client, shown) = (Client::for_person(home), || host.open_request.note_shown_elsewhere(id));
        let decision = client.show_to_person(&request.elsewhere(host.name.as_str()), Some(&host.id), &shown).await;
        host.open_request.decide(decision);
    };
    tokio::select! {
        () = forward => {}
        () = until(&host, || open().is_none().then_some(())) => {}
    }
    announce(Arc::clone(&host)).await;
}

/// Withdraws another session's request once its call has gone.
struct Shown<'a>(&'a Host, u64);

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        self.0.open_request.withdraw(self.1, Error::new(Code::Ended, "its session has withdrawn it"));
    }
}

/// Shows another session's request until the person has answered it.
pub async fn show(host: &Arc<Host>, request: Request) -> Result<Decision> {
    let session = request.session.clone().ok_or_else(|| Error::bad_argument("a request must name its session"))?;
    let (id, answered) = host.open_request.post(request.elsewhere(&session))?;
    let _shown = Shown(host, id);
    // A session of this machine has called the person itself.
    let _notified = session.contains('/').then(|| notifier::notify(host, Event::Request(&request)));
    let answer = answered.await.map_err(|error| Error::failed("ask the person", error))?;
    spawn_local(announce(Arc::clone(host)));
    Ok(Decision { request, answer })
}
