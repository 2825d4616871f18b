//! Tells each `pairtty events` what has happened here. Nothing is kept open for that, and nothing wakes meanwhile.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::{JoinHandle, spawn_local};
use tokio::time::sleep;

use super::open_runs::Following;
use crate::client;
use crate::host::shared::Host;
use crate::model::{End, News, NewsEvent};
use crate::session::{LineWatch, Owner, Session, end_of_run};
use crate::store::now_in_seconds;
use crate::term::Pattern;

/// After a match, further ones are counted for this long and then told together. Output that doesn't match is searched in
/// batches too.
const MATCH_PAUSE: Duration = Duration::from_secs(2);
const SEARCH_PAUSE: Duration = Duration::from_millis(20);

/// How long after a run's end its agent may still collect that by itself, and is then not woken for it.
const COLLECTING: Duration = Duration::from_millis(300);

pub fn publish(host: &Host, event: NewsEvent) -> impl Future<Output = ()> + use<> {
    let (home, news) =
        (host.home.clone(), News { event, session: host.name.clone(), time: now_in_seconds(Duration::ZERO) });
    async move {
        if let Some(home) = home {
            client::publish(&home, &news).await;
        }
    }
}

/// Has the end of the run `id` published, unless a result gives it.
pub fn follow<'a>(host: &'a Arc<Host>, session: &Rc<Session>, id: u64) -> Option<Following<'a>> {
    host.home.as_ref()?;
    spawn_local(publish_end_of_run(Arc::clone(host), Rc::clone(session), id));
    Some(host.open_runs.open(id))
}

async fn publish_end_of_run(host: Arc<Host>, session: Rc<Session>, id: u64) {
    let event = end_of_run(&session, id).await;
    if host.open_runs.is_left(id).await {
        sleep(COLLECTING).await;
    }
    let is_open = host.open_runs.close(id);
    if let Some(event) = event.filter(|_| is_open && !host.private.is_set()) {
        publish(&host, event).await;
    }
}

/// Publishes the lines that have `pattern`, until the session has ended.
pub async fn watch(host: Arc<Host>, session: Rc<Session>, pattern: Pattern) {
    let mut watch = LineWatch::new(&session, pattern);
    loop {
        let is_last = session.state().end.is_some();
        let found = watch.search(&session).await.filter(|_| !host.private.is_set());
        let pause = if found.is_some() { MATCH_PAUSE } else { SEARCH_PAUSE };
        if let Some(event) = found {
            publish(&host, event).await;
        }
        if is_last {
            return;
        }
        tokio::select! {
            () = sleep(pause) => watch.has_more(&session).await,
            () = host.gone.wait() => {}
        }
    }
}

/// Publishes the end of a session that an agent spawned, or has left a run in, after the last matches of its `watch`.
pub async fn publish_end(host: &Host, End { exit_code }: End, watch: Option<JoinHandle<()>>) {
    if let Some(watch) = watch {
        let _ = watch.await;
    }
    if host.owner == Owner::Agent || !host.open_runs.is_empty() {
        publish(host, NewsEvent::Ended { exit_code }).await;
    }
}
