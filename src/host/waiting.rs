//! Waits for text, for quiet or for the end. It is woken by changes, and never polls.

use std::time::{Duration, Instant};

use tokio::time::{sleep_until, timeout_at};

use super::calls::{aside, deadline};
use super::session::Session;
use crate::model::{Result, Wait, Waited};
use crate::store::Search;

/// After a match, output belongs to the same burst until it pauses for this long, or has gone on
/// for that long.
const BURST_PAUSE: Duration = Duration::from_millis(20);
const BURST_TIME: Duration = Duration::from_millis(250);

pub async fn wait(session: &Session, wait: Wait) -> Result<Waited> {
    let record = &session.record;
    let (start, deadline) = (Instant::now(), deadline(wait.timeout_ms));
    let idle = wait.idle_ms.filter(|&ms| ms <= wait.timeout_ms).map(Duration::from_millis);
    let mut changes = record.changes();
    let live = record.lock().emulator.live();
    let mut search = Search::new(wait, &live)?.map(|search| (record.pin(search.next()), search));
    let mut waited = Waited::default();
    loop {
        changes.mark_unchanged();
        let now = Instant::now();
        // These are read before the search, so that all the output before an end has been searched.
        let last_output = {
            let contents = record.lock();
            waited.end = contents.end;
            contents.last_output
        };
        if let Some((pin, mut scanning)) = search.take() {
            let snapshot = record.snapshot(Some(scanning.next()));
            (waited.found, scanning) =
                aside(deadline, move |give_up| (scanning.scan(&snapshot, give_up), scanning)).await?;
            waited.unsearched = scanning.unsearched;
            pin.set(scanning.next());
            search = Some((pin, scanning));
        }
        if waited.found.is_some() {
            drop(search);
            end_of_burst(session, deadline).await;
            return Ok(Waited { end: record.lock().end, ..waited });
        }
        let idle_at = idle.and_then(|idle| start.max(last_output).checked_add(idle));
        waited.idle = waited.end.is_none() && idle_at.is_some_and(|time| time <= now);
        if waited.end.is_some() || waited.idle || now >= deadline {
            return Ok(waited);
        }
        let _ = timeout_at(idle_at.map_or(deadline, |time| time.min(deadline)).into(), changes.changed()).await;
    }
}

async fn end_of_burst(session: &Session, deadline: Instant) {
    let latest = deadline.min(Instant::now() + BURST_TIME);
    loop {
        let over = latest.min(session.record.lock().last_output + BURST_PAUSE);
        if over <= Instant::now() {
            return;
        }
        sleep_until(over.into()).await;
    }
}
