//! Waits for text, for quiet, for the reader's own command or for the end. Text and marks wake it.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::external::Watch;
use super::input_wanted::{InputWatcher, Look};
use super::quiet::Quiet;
use super::situation::Situation;
use crate::model::{Found, Need, Outcome, Own, Report, Result, Span, Wait, Waited, Want, Who, timers};
use crate::session::input::password;
use crate::session::owner::Session;
use crate::session::owner::deadline;
use crate::session::state::screen::Pin;
use crate::shell::{Command, Phase, Shell};
use crate::store::{Search, Snapshot};

/// A search, and the lines that it has yet to see.
pub struct Seeker {
    search: Option<Search>,
    pin: Pin,
    pub unsearched: Option<Span>,
}

impl Seeker {
    pub fn new(session: &Session, wait: Wait) -> Result<Option<Self>> {
        let live = session.state().emulator.live();
        let seeker = |search: Search| Self { pin: session.pin(search.next()), search: Some(search), unsearched: None };
        Ok(Search::new(wait, &live)?.map(seeker))
    }

    /// Searches what is new, in a snapshot that `trim` may first cut.
    pub async fn seek(
        &mut self,
        session: &Session,
        deadline: Instant,
        trim: impl FnOnce(&mut Snapshot),
    ) -> Result<Option<Found>> {
        let Some(mut search) = self.search.take() else { return Ok(None) };
        let mut snapshot = session.snapshot(Some(search.next()));
        trim(&mut snapshot);
        let (found, search) =
            session.offload(deadline, move |give_up| (search.scan(&snapshot, give_up), search)).await?;
        self.pin.set(search.next());
        (self.unsearched, self.search) = (search.unsearched, Some(search));
        Ok(found)
    }
}

/// The reader's latest command, unless it has been told how that ended.
fn own_command(session: &Session, own: &Own) -> Option<Command> {
    let (who, state) = (Who::Agent(own.reader.clone()), session.state());
    let latest = state.shells.tracker.latest_by(&who);
    latest.filter(|command| command.id > own.ended).cloned()
}

/// How the reader's latest command ended, if that is news.
pub fn own_end(session: &Session, own: Option<&Own>) -> Option<Report> {
    let command = own_command(session, own?)?;
    Some(Report { id: command.id, outcome: command.outcome? })
}

/// What the reader's own command needs, if that is news.
fn own_need(session: &Session, own: &Own, command: Option<&Command>, look: &Look) -> Option<Report> {
    let Look { situation, sure } = look;
    let Some(command) = command else {
        // A program that has just been started is expected to show a prompt or to fill the screen, and may
        // read its terminal without a word, as a server does.
        let need = situation.need((*sure)?);
        let asks = need.want == Want::Menu
            || (matches!(need.want, Want::Password | Want::Question) && !need.text.trim().is_empty());
        return asks.then_some(Report { id: 0, outcome: Outcome::Needs(need) });
    };
    let is_current = situation.current.as_ref().is_some_and(|(id, _)| *id == command.id);
    let caret = &situation.evidence.caret;
    let begun = command.started || caret.full_screen || caret.line > command.typed_at.0;
    let need = situation.need(sure.filter(|_| is_current && begun)?);
    // A prompt that has yet to echo an agent's keys is the one at which those were typed.
    let is_unanswered = {
        let state = session.state();
        matches!(situation.pressed_by, Some(Who::Agent(_))) && state.shells.last_input > state.last_output
    };
    if need.want == Want::NewPrompt && is_unanswered {
        return None;
    }
    news(session, &own.reader, need, own.told.as_ref())
        .map(|need| Report { id: command.id, outcome: Outcome::Needs(need) })
}

/// `need`, unless the reader has been told of it. The person is called to a password either way.
pub fn news(session: &Session, reader: &str, need: Need, told: Option<&Need>) -> Option<Need> {
    password::call_person(session, &need);
    Some(need).filter(|need| need.is_news(told) && !password::was_refused(session, &Who::Agent(reader.into()), need))
}

/// Whether the quiet is only that of a password prompt that the reader knows the person must answer.
fn awaits_password(session: &Session, own: Option<&Own>) -> bool {
    let Some(own) = own.filter(|_| !session.agent_passwords) else { return false };
    let situation = Situation::of(session);
    let need = password::classify(session, &situation).map(|classified| situation.need(classified));
    need.is_some_and(|need| {
        !need.is_news(own.told.as_ref()) || password::was_refused(session, &Who::Agent(own.reader.clone()), &need)
    })
}

pub async fn wait(session: &Session, mut wait: Wait) -> Result<Waited> {
    let (start, deadline) = (Instant::now(), deadline(wait.timeout_ms));
    let idle = wait.idle_ms.filter(|&ms| ms <= wait.timeout_ms).map(Duration::from_millis);
    let (mut changes, mut watcher, own) = (session.changes(), InputWatcher::new(session), wait.own.take());
    let mut seeker = Seeker::new(session, wait)?;
    let (mut waited, mut watch, mut quiet) = (Waited::default(), Watch::new(session), Quiet::default());
    loop {
        changes.mark_unchanged();
        if own_end(session, own.as_ref()).is_some() {
            // The prompt belongs to the same burst, and a line that was typed ahead may yet start.
            end_of_burst(session, deadline).await;
            waited.report = own_end(session, own.as_ref());
        }
        let now = Instant::now();
        // These are read before the search, so that all the output before an end has been searched.
        let last_output = {
            let state = session.state();
            waited.end = state.end;
            let since =
                if idle.is_some() { quiet.since(&state.emulator, state.last_output) } else { state.last_output };
            waited.redrawing = since < state.last_output;
            if session.output.is_ahead_of(state.drawn) { now } else { since }
        };
        if let Some(seeker) = &mut seeker {
            waited.found = seeker.seek(session, deadline, |_| {}).await?;
            waited.unsearched = seeker.unsearched;
        }
        if waited.found.is_some() {
            drop(seeker);
            end_of_burst(session, deadline).await;
            return Ok(Waited { end: session.state().end, ..waited });
        }
        let mut idle_at = idle.and_then(|idle| start.max(last_output).checked_add(idle));
        idle_at.take_if(|time| *time <= now && awaits_password(session, own.as_ref()));
        waited.idle = waited.end.is_none() && idle_at.is_some_and(|time| time <= now);
        if waited.end.is_some() || waited.report.is_some() {
            return Ok(waited);
        }
        let is_over = waited.idle || now >= deadline;
        if watch.must_look(is_over).await? {
            continue;
        } else if is_over {
            return Ok(waited);
        }
        let command = own.as_ref().and_then(|own| own_command(session, own));
        tokio::select! {
        biased;
                    look = watcher.next(session), if command.is_some() || own.as_ref().is_some_and(|own| own.program) => {
                        waited.report = own.as_ref().and_then(|own| own_need(session, own, command.as_ref(), &look));
                    }
                    () = sleep_until(idle_at.map_or(deadline, |time| time.min(deadline))) => {}
                    () = changes.changed() => {}
                }
    }
}

/// Waits until the output that a match or a mark belongs to has paused.
pub async fn end_of_burst(session: &Session, deadline: Instant) {
    let latest = deadline.min(Instant::now() + timers::BURST);
    loop {
        let (over, is_at_prompt) = {
            let state = session.state();
            let (tracker, emulator) = (&state.shells.tracker, &state.emulator);
            let last_output = if session.output.is_ahead_of(state.drawn) { Instant::now() } else { state.last_output };
            // A mark says that the prompt is drawn, and nothing is waiting to be run.
            let is_drawn = |shell: &Shell| shell.prompt_ends_there && shell.prompt == emulator.caret();
            let is_at_prompt = tracker.shell().is_some_and(|shell| shell.phase == Phase::Prompt && is_drawn(shell));
            (latest.min(last_output + timers::LINE_STANDS), is_at_prompt && tracker.ahead().is_none())
        };
        if is_at_prompt || over <= Instant::now() {
            return;
        }
        sleep_until(over).await;
    }
}
