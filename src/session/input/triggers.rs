//! Input that the host itself types, once, when later output matches. A boot loader waits a second, and a model is slower.

use std::rc::Rc;

use tokio::task::spawn_local;
use tokio::time::{Instant, timeout_at};

use super::authorize::Authorization;
use super::request::Stop;
use super::trigger_list::Trigger;
use crate::model::{Arm, Armed, Code, Error, Found, Input, Result, Scope, Until, Wait, Whereabouts, Who};
use crate::session::observe::external::Watch;
use crate::session::observe::place;
use crate::session::observe::situation::Situation;
use crate::session::observe::waiting::Seeker;
use crate::session::owner::{Session, deadline};

/// How many inputs may wait, and how many more may have an outcome that is yet to be collected.
const WAITING: usize = 8;
const KEPT: usize = 32;

async fn find(session: &Session, mut seeker: Seeker, until: Instant) -> Result<Option<Found>> {
    let (mut changes, _watch) = (session.changes(), Watch::new(session));
    loop {
        changes.mark_unchanged();
        let found = seeker.seek(session, until, |_| {}).await?;
        if found.is_some() || timeout_at(until, changes.changed()).await.is_err() || Instant::now() > until {
            return Ok(found);
        }
    }
}

/// Arms the input, if the gate lets it, to be typed by `fire`. The same party's earlier one for the same pattern is dropped.
pub fn arm(
    session: &Rc<Session>,
    authorization: &Authorization<'_>,
    arm: &Arm,
    fire: impl AsyncFnOnce(Rc<Session>, Who, Input, Whereabouts, bool) -> Result<()> + 'static,
) -> Result<(), Stop> {
    let (now, until) = (session.snapshot(None), Some(Until::Pattern(arm.after.clone())));
    let scope = Scope::AfterInput(now.live.position(now.full_screen().map_or(&[], |screen| &screen.rows)));
    let seeker =
        Seeker::new(session, Wait { scope, echoes: Vec::new(), until, idle_ms: None, timeout_ms: 0, own: None })?;
    let seeker = seeker.ok_or_else(|| Error::bad_argument("after needs a pattern"))?;
    let situation = Situation::of(session);
    authorization.check(&situation)?;
    let armed_at = place::of(session, &situation);

    let (who, mut entries) = (authorization.who.clone(), session.triggers.0.borrow_mut());
    let is_replaced = |entry: &Trigger| entry.outcome.is_none() && entry.who.is_with(&who) && entry.after == arm.after;
    entries.iter().filter(|entry| is_replaced(entry)).for_each(|entry| entry.task.abort());
    entries.retain(|entry| !is_replaced(entry));
    if entries.iter().filter(|entry| entry.outcome.is_none()).count() >= WAITING {
        return Err(Error::new(
            Code::TooLarge,
            format!("{WAITING} inputs are armed here; wait until one is typed or expires"),
        )
        .into());
    } else if let Some(oldest) =
        entries.iter().position(|entry| entry.outcome.is_some()).filter(|_| entries.len() >= KEPT)
    {
        entries.remove(oldest);
    }
    let (owner, Arm { input, after, timeout_ms, .. }, approved) =
        (Rc::clone(session), arm.clone(), authorization.is_approved());
    let (by, until) = (who.clone(), deadline(timeout_ms));
    let task = spawn_local(async move {
        let (matched, typed) = match find(&owner, seeker, until).await {
            Ok(Some(_)) => (true, fire(Rc::clone(&owner), by, input, armed_at, approved).await),
            found => (false, found.map(drop)),
        };
        if let Some(entry) = owner.triggers.0.borrow_mut().iter_mut().find(|entry| entry.task.id() == tokio::task::id())
        {
            entry.outcome = Some(Armed { after, matched, refused: typed.err() });
        }
    });
    entries.push_back(Trigger { who, after: arm.after.clone(), task: task.abort_handle(), outcome: None });
    Ok(())
}
