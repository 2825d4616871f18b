//! Input that the host itself types, once, when later output matches. A boot loader waits a second, and a model is slower.

use std::collections::VecDeque;
use std::sync::Arc;
use parking_lot::Mutex;
use std::time::Instant;

use tokio::task::AbortHandle;
use tokio::time::timeout_at;

use super::attempts;
use super::calls::deadline;
use super::consent::Consent;
use super::place;
use super::polling::Watch;
use super::session::Session;
use super::situation::Situation;
use super::waiting::Seeker;
use crate::model::{Arm, Armed, Code, Error, Found, Result, Scope, Until, Wait, Who};

/// How many inputs may wait, and how many more may have an outcome that is yet to be collected.
const WAITING: usize = 8;
const KEPT: usize = 32;

struct Entry {
    who: Who,
    after: String,
    task: AbortHandle,
    outcome: Option<Armed>,
}

#[derive(Default)]
pub struct Armory(Mutex<VecDeque<Entry>>);

impl Armory {
    /// What has become of the inputs of `reader`'s party since it last asked.
    pub fn collect(&self, reader: &str) -> Vec<Armed> {
        let (who, mut outcomes) = (Who::Agent(reader.into()), Vec::new());
        self.0.lock().retain_mut(|entry| {
            let outcome = entry.outcome.take_if(|_| entry.who.is_with(&who));
            outcome.map(|outcome| outcomes.push(outcome)).is_none()
        });
        outcomes
    }
}

async fn find(session: &Session, mut seeker: Seeker, until: Instant) -> Result<Option<Found>> {
    let (mut changes, _watch) = (session.record.changes(), Watch::new(session));
    loop {
        changes.mark_unchanged();
        let found = seeker.seek(session, until, |_| {}).await?;
        if found.is_some() || timeout_at(until.into(), changes.changed()).await.is_err() || Instant::now() > until {
            return Ok(found);
        }
    }
}

/// Arms the input, if the gate lets it. The same party's earlier one for the same pattern is dropped.
pub fn arm(session: &Arc<Session>, consent: &Consent<'_>, arm: &Arm) -> Result<()> {
    let (now, until) = (session.record.snapshot(None), Some(Until::Pattern(arm.after.clone())));
    let scope = Scope::AfterInput(now.live.position(now.full_screen().map_or(&[], |screen| &screen.rows)));
    let seeker =
        Seeker::new(session, Wait { scope, echoes: Vec::new(), until, idle_ms: None, timeout_ms: 0, own: None })?;
    let seeker = seeker.ok_or_else(|| Error::bad_argument("after needs a pattern"))?;
    let situation = Situation::of(session);
    consent.check(&situation)?;
    let armed_at = place::of(session, &situation);

    let (who, mut entries) = (consent.who.clone(), session.armory.0.lock());
    let is_replaced = |entry: &Entry| entry.outcome.is_none() && entry.who.is_with(&who) && entry.after == arm.after;
    entries.iter().filter(|entry| is_replaced(entry)).for_each(|entry| entry.task.abort());
    entries.retain(|entry| !is_replaced(entry));
    if entries.iter().filter(|entry| entry.outcome.is_none()).count() >= WAITING {
        return Err(Error::new(
            Code::TooLarge,
            format!("{WAITING} inputs are armed here; wait until one is typed or expires"),
        ));
    } else if let Some(oldest) =
        entries.iter().position(|entry| entry.outcome.is_some()).filter(|_| entries.len() >= KEPT)
    {
        entries.remove(oldest);
    }
    let (host, Arm { input, after, timeout_ms, .. }, approved) =
        (Arc::clone(session), arm.clone(), consent.is_approved());
    let (by, until) = (who.clone(), deadline(timeout_ms));
    let task = tokio::spawn(async move {
        let (matched, typed) = match find(&host, seeker, until).await {
            Ok(Some(_)) => (true, attempts::fire(&host, &by, input, armed_at, approved).await),
            found => (false, found.map(drop)),
        };
        if let Some(entry) = host.armory.0.lock().iter_mut().find(|entry| entry.task.id() == tokio::task::id()) {
            entry.outcome = Some(Armed { after, matched, refused: typed.err() });
        }
    });
    entries.push_back(Entry { who, after: arm.after.clone(), task: task.abort_handle(), outcome: None });
    Ok(())
}
