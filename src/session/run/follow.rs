//! Waits for a run to end, to match or to need input, and gives what is new of its output.

use futures_util::FutureExt;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::supervise::current;
use crate::model::{
    Caret, Code, Error, Excerpt, Facts, Follow, Followed, Found, LineNo, Need, Outcome, Place, Position, Read,
    Recipient, Result, ResultWanted, Scope, Select, Until, Wait, Want, Whereabouts, Who, timers,
};
use crate::session::observe::external::Watch;
use crate::session::observe::input_wanted::{InputWatcher, Look};
use crate::session::observe::place::{whereabouts_at, whereabouts_now};
use crate::session::observe::selection::selection;
use crate::session::observe::situation::Situation;
use crate::session::observe::summary::reported_state;
use crate::session::observe::waiting::{Seeker, end_of_burst, news};
use crate::session::observe::{commands, place};
use crate::session::owner::Session;
use crate::session::owner::deadline;
use crate::session::state::runs::{PaneRun, RunState, Way, drop_lines};
use crate::session::state::shell::typed_line;
use crate::session::turn::held::Turn;
use crate::session::turn::take::FollowUp;
use crate::shell::multiplexer::screen::Shown;
use crate::shell::repl::Learned;
use crate::shell::submit::Refusal;
use crate::shell::{Class, Classification, Command, Delivery, Kind, text};
use crate::store;
use crate::store::Snapshot;
use crate::term::{Live, Pattern};

/// While this lives, the supervisor may type the run's further lines.
struct FollowGuard<'a> {
    session: &'a Session,
    id: u64,
}

impl Drop for FollowGuard<'_> {
    fn drop(&mut self) {
        self.session.state().shells.run(self.id).into_iter().for_each(drop_lines);
        self.session.announce();
    }
}

struct Follower<'a> {
    session: &'a Session,
    follow: &'a Follow,
    id: u64,
    deadline: Instant,
    seeker: Option<Seeker>,
}

fn forgotten(had_one: bool) -> Error {
    let why = if had_one { "your last run is no longer kept" } else { "there is no run to wait for in this session" };
    Error::new(Code::BadArgument, format!("{why}; give command, or use read"))
}

fn refused(session: &Session, refusal: Refusal) -> Error {
    let (code, why) = match refusal {
        Refusal::Moved => return place::refusal(session, "the shell's folder has changed", &whereabouts_now(session)),
        Refusal::Misread => (Code::NotReady, "the shell didn't confirm its folder; try again"),
        Refusal::Occupied => (Code::PersonTyping, "something else was typed at the prompt; wait, and try again"),
        Refusal::Late => (Code::NotReady, "its prompt had gone when it arrived; read, and try again"),
        Refusal::Rewritten => (Code::NotReady, "the shell's line editor changed it; use send, or ask the person"),
    };
    Error::new(code, format!("it did not run, since {why}"))
}

pub async fn follow(session: &Session, follow: Follow) -> Result<Followed> {
    let (id, own, feeds) = {
        let runs = &mut session.state().shells.runs;
        let by_reader = runs.iter().position(|run| follow.id.map_or(run.reader == follow.reader, |id| run.id == id));
        let other = || match follow.last {
            Some(last) => runs.iter().position(|run| run.id == last),
            None => Some(0),
        };
        let at = by_reader.or_else(|| other().filter(|_| follow.id.is_none()));
        let run = at.and_then(|at| runs.get_mut(at)).ok_or_else(|| forgotten(follow.last.is_some()))?;
        let feeds = follow.id.is_some() && !run.lines.is_empty() && !std::mem::replace(&mut run.attended, true);
        (run.id, run.reader == follow.reader, feeds)
    };
    let guard = feeds.then(|| FollowGuard { session, id });
    if feeds {
        session.announce();
    }
    let mut follower = Follower { session, follow: &follow, id, deadline: deadline(follow.timeout_ms), seeker: None };
    let (found, need) = follower.wait().boxed_local().await?;
    drop(guard);

    let (run, command) = current(session, id).ok_or_else(|| forgotten(true))?;
    if let Delivery::Refused(refusal) = command.delivery {
        return Err(refused(session, refusal));
    }
    let need = need.filter(|_| run.outcome.is_none());
    let here = match &need {
        Some(Need { want: Want::NewPrompt, text, .. }) => {
            let hooked = Situation::of(session).hooked().map(|shell| Place::Shell(shell.login.clone()));
            Some(whereabouts_at(session, hooked.unwrap_or_else(|| Place::Prompt(text::without_counters(text)))))
        }
        _ => run.outcome.is_some().then(|| run.here.clone()),
    };
    let shown = here.clone().unwrap_or_else(|| while_running(session, &run, need.as_ref()));
    let mut facts = run.facts.clone();
    let mut excerpt = follower.excerpt(&run, &command, &mut facts).await?;
    (excerpt.here, excerpt.unaudited) = (Some(shown), session.host.audit_failure().await.is_some());
    excerpt.state = (run.outcome.is_none() && need.is_none()).then(|| reported_state(session));
    excerpt.armed = session.triggers.collect(&follow.reader);
    if run.outcome.is_none() {
        Excerpt { menu: excerpt.menu, highlights: excerpt.highlights, .. } = selection(session);
    }
    facts.paged |= command.paged;
    // The session's own program was the connection.
    if excerpt.end.is_some() && run.outcome.is_none() && run.typed_at.has_lost_connection(&whereabouts_now(session)) {
        (facts.cut_off, facts.started) = (true, command.started);
    }
    (facts.person_typed, facts.person_interrupted) = (command.person_typed, command.person_interrupted);
    facts.stopped = command.person_interrupted && session.keyboard.gate().stopped;
    let text = command.text.as_deref().map(|text| session.masker.command(text));
    if let Some(edited) = &mut facts.edited {
        *edited = text.clone().or(commands::text_of(session, &command).await).unwrap_or_default();
    }
    Ok(Followed {
        id,
        command: text.or(facts.edited.clone()).unwrap_or_default(),
        own,
        finished: run.outcome.is_some(),
        outcome: run.outcome.or(need.map(Outcome::Needs)),
        found,
        excerpt,
        numbered: run.way.is_in_transcript(),
        unsearched: follower.seeker.as_ref().and_then(|seeker| seeker.unsearched),
        facts,
        here,
    })
}

/// The result of `reader`'s run `id`, if that ends in time without a call that follows it.
pub async fn prompt_result(session: &Session, reader: String, id: u64, wanted: ResultWanted) -> Option<Followed> {
    let ResultWanted { whole_bytes, cut_bytes, cut_lines, timeout_ms } = wanted;
    // Further lines are typed, and a window is looked at, only for such a call.
    current(session, id).filter(|(run, _)| run.lines.is_empty() && session.link.streams)?;
    let has_ended = || {
        let mut state = session.state();
        state.end.is_some() || state.shells.run(id).is_none_or(|run| run.outcome.is_some())
    };
    timeout_at(deadline(timeout_ms), session.milestones().wait_for(has_ended)).await.ok()?;
    let (id, last, had, told, wait_for) = (Some(id), None, None, None, None);
    let request = Follow { reader, id, last, had, told, wait_for, whole_bytes, cut_bytes, cut_lines, timeout_ms };
    follow(session, request).await.ok()
}

/// What a result shows the terminal to be, while `run` goes on and may `need` something.
fn while_running(session: &Session, run: &RunState, need: Option<&Need>) -> Whereabouts {
    let now = whereabouts_now(session);
    match need {
        _ if run.typed_at.has_lost_connection(&now) => run.typed_at.clone(),
        Some(Need { want: Want::Question | Want::Password, line, text, .. }) if !text.trim().is_empty() => {
            if now.row.unwrap_or(now.line) == *line {
                return Whereabouts { recipient: Recipient::Question, ..now };
            }
            let row = now.row.map(|_| *line);
            Whereabouts { recipient: Recipient::Question, line: *line, row, text: place::known_by(text), ..now }
        }
        // It may have ended just now.
        _ if matches!(run.way, Way::Hooked { .. }) && now.within != Some(run.id) && now.is_at_prompt() => {
            Whereabouts { recipient: Recipient::Program, within: Some(run.id), ..now }
        }
        _ if now.recipient == Recipient::Unknown && now.within == Some(run.id) => {
            Whereabouts { recipient: Recipient::Program, ..now }
        }
        _ => now,
    }
}

/// Whether the lines from the command's `from` on are output, and no longer its echo.
fn has_begun(run: &RunState, command: &Command) -> bool {
    let awaits_start = command.delivery != Delivery::Typed
        || matches!(run.way, Way::Hooked { quoted: true, .. } | Way::Markers { .. });
    command.started || command.is_placed || run.output.is_some() || !awaits_start
}

/// Whether the run has further lines for a program that may have announced that it reads text.
fn wants_more_text(run: &RunState, caret: &Caret) -> bool {
    let announces = |learned: &Learned| learned.profiles.any(|profile| !profile.reads_text.is_empty());
    caret.before.is_empty()
        && !run.lines.is_empty()
        && matches!(&run.way, Way::Prompt { learned, .. } if announces(learned))
}

/// Cuts `snapshot` at the end of the run's output, if that has come.
fn trim(snapshot: &mut Snapshot, run: &RunState) {
    if let Some(output) = &run.output {
        (snapshot.live, snapshot.screen.full_screen) = (output.clone(), false);
    }
}

impl Follower<'_> {
    async fn wait(&mut self) -> Result<(Option<Found>, Option<Need>)> {
        let session = self.session;
        let mut changes = if self.follow.wait_for.is_some() { session.changes() } else { session.milestones() };
        let (mut watcher, mut watch, mut need) = (InputWatcher::new(session), Watch::new(session), None);
        loop {
            changes.mark_unchanged();
            let ended = session.state().end.is_some();
            let (run, command) = current(session, self.id).ok_or_else(|| forgotten(true))?;
            if run.outcome.is_some() {
                return Ok((None, None));
            }
            if let Some(found) = self.seek(&run, &command).await? {
                end_of_burst(session, self.deadline).await;
                return Ok((Some(found), None));
            }
            if ended || need.is_some() {
                return Ok((None, need));
            }
            let is_over = Instant::now() >= self.deadline;
            if watch.must_look(is_over).await? {
                continue;
            } else if is_over {
                return Ok((None, None));
            }
            tokio::select! {
                biased;
                look = watcher.next(session), if command.outcome.is_none() => {
                    need = self.need(&run, &command, look).boxed_local().await;
                }
                () = sleep_until(self.deadline) => {}
                () = changes.changed() => {}
            }
        }
    }

    /// What the reader has had of the output that starts on the line `from`, after `lead`.
    fn position(&self, from: LineNo, lead: &str) -> Position {
        let had = self.follow.had.clone().filter(|(id, _)| *id == self.id);
        let lines = Vec::from_iter((!lead.is_empty()).then(|| lead.to_owned()));
        let start = || Live { first: from, lines, ..Live::default() }.position(&[]);
        had.map_or_else(start, |(_, position)| position.starting_at(from))
    }

    /// For a run whose output is only in its pane so far: what the screen has of it, unless that shows another.
    fn shown_in_pane(&self, run: &RunState) -> Option<Option<Shown>> {
        let Way::Pane(pane @ PaneRun { is_recorded: false, .. }) = &run.way else { return None };
        Some(self.session.state().shown_of(pane))
    }

    /// Whether the command has drawn over its pane, also below the cursor.
    fn has_full_screen_program(&self, run: &RunState) -> bool {
        let is_drawn_over = self.shown_in_pane(run).flatten().is_some_and(|shown| shown.has_begun && !shown.is_whole);
        let state = self.session.state();
        (is_drawn_over && !state.emulator.pane().is_clear_below)
            || matches!(&run.way, Way::Pane(pane) if state.shows_dialog(pane))
    }

    async fn seek(&mut self, run: &RunState, command: &Command) -> Result<Option<Found>> {
        let Some(pattern) = self.follow.wait_for.as_ref().filter(|_| has_begun(run, command)) else { return Ok(None) };
        if let Some(shown) = self.shown_in_pane(run) {
            let pattern = Pattern::new(pattern)?;
            let found = shown.into_iter().flat_map(|shown| shown.output).find(|line| pattern.find(line).is_some());
            return Ok(found.map(|text| Found { line: None, text, old: false }));
        }
        if self.seeker.is_none() {
            let (scope, until) =
                (Scope::Unread(self.position(command.from, &command.lead)), Some(Until::Pattern(pattern.clone())));
            let wait = Wait { scope, echoes: Vec::new(), until, idle_ms: None, timeout_ms: 0, own: None };
            self.seeker = Seeker::new(self.session, wait)?;
        }
        let Some(seeker) = &mut self.seeker else { return Ok(None) };
        // The output may end while the snapshot is taken, and the prompt that follows it is no match.
        let cut = |snapshot: &mut Snapshot| {
            current(self.session, run.id).into_iter().for_each(|(run, _)| trim(snapshot, &run))
        };
        seeker.seek(self.session, self.deadline, cut).await
    }

    /// What the command needs, if that is news. It pages through a device's `--More--`.
    async fn need(&self, run: &RunState, command: &Command, look: Look) -> Option<Need> {
        let Look { situation, sure } = look;
        let caret = &situation.evidence.caret;
        let is_current = situation.current.as_ref().is_some_and(|(id, _)| *id == command.id);
        let is_taken = command.delivery != Delivery::Sent;
        let begun = command.started || (is_taken && (caret.full_screen || caret.line >= command.from));
        let classified = match run.way {
            Way::Pane(_) if self.has_full_screen_program(run) => {
                let classified = Classification { class: Class::FullScreen, quiet: timers::PAUSED, by_text: true };
                Some(classified).filter(|_| situation.quiet >= timers::PAUSED)
            }
            _ if self.shown_in_pane(run).is_some_and(|shown| !shown.is_some_and(|shown| shown.has_begun)) => None,
            Way::Markers { .. } | Way::Pane(_) => {
                situation.within_multiplexer(true).filter(|classified| situation.quiet >= classified.quiet)
            }
            _ => sure,
        };
        // A shell that this command started has been hooked since, and so the command is at a new prompt.
        if !is_current && situation.hooked().is_some_and(|shell| shell.within == Some(command.id)) {
            let need = Need {
                want: Want::NewPrompt,
                line: caret.line,
                text: caret.before.clone(),
                by_text: false,
                continues: false,
                agent_passwords: false,
            };
            return Some(need).filter(|need| need.is_news(self.follow.told.as_ref()));
        }
        if sure.is_some() && run.typed_at.has_lost_connection(&place::of(self.session, &situation)) {
            place::forget_ended_shells(self.session);
            self.end_if_unreported(&situation);
            return None;
        }
        if let Way::Prompt { learned, .. } = &run.way
            && let Some(key) = learned.profiles.page_key(&caret.before)
            && is_current
            && begun
            && !command.person_typed
            && situation.quiet >= timers::LINE_STANDS
            && self.page(key, &situation).await
        {
            return None;
        }
        let classified =
            classified.filter(|_| is_current && begun && !command.incomplete && !situation.needs_asking)?;
        match (classified.class, &run.way) {
            (Class::Prompt(_) | Class::Continuation, Way::Prompt { .. } | Way::Markers { .. } | Way::Pane(_)) => {
                return None;
            }
            (_, Way::Prompt { learned, .. })
                if run.script.asks_help.is_some() && caret.before.starts_with(learned.text().trim_end()) =>
            {
                return None;
            }
            (Class::Question, Way::Prompt { learned, .. })
                if learned.find(&caret.before, true).is_some()
                    || learned.continues(&caret.before)
                    || wants_more_text(run, caret) =>
            {
                return None;
            }
            // fish draws its prompt again after a job's notice, and may then be slow to read the line that is waiting.
            (Class::Prompt(_), _) if self.is_yet_to_be_read(command, &situation) => return None,
            (Class::More, _) if !command.person_typed && self.page(" ", &situation).await => return None,
            (Class::Pager | Class::More | Class::FullScreen, _) => {
                if let Some(run) = self.session.state().shells.run(self.id) {
                    run.facts.paged = true;
                }
            }
            _ => {}
        }
        news(self.session, &self.follow.reader, situation.need(classified), self.follow.told.as_ref())
    }

    /// Ends a hooked run whose connection has gone, at a prompt that has no marks.
    fn end_if_unreported(&self, situation: &Situation) {
        if situation.sees_prompt() && situation.shell.as_ref().is_some_and(|shell| shell.command == Some(self.id)) {
            self.session.state().shells.tracker.leave_innermost(&situation.evidence.caret);
            self.session.announce();
        }
    }

    /// Whether a shell that marks each command's start has only drawn the prompt again at which `command` was typed.
    fn is_yet_to_be_read(&self, command: &Command, situation: &Situation) -> bool {
        let marks_starts =
            situation.shell.as_ref().is_some_and(|shell| shell.serial.is_some() && shell.kind != Kind::Sh);
        let is_same = |(prompt, _): (&str, &str)| prompt.trim_end() == situation.evidence.caret.before.trim_end();
        marks_starts
            && !command.started
            && typed_line(command, &self.session.state().emulator.live()).is_some_and(is_same)
    }

    /// Presses `key`, once for each `--More--`. False if it may not.
    async fn page(&self, key: &str, situation: &Situation) -> bool {
        let answered = {
            let state = self.session.state();
            state.shells.last_input > state.last_output
        };
        let (who, follow_up) = (
            Who::Agent(self.follow.reader.clone()),
            FollowUp(|now: &Situation| now.last_event == situation.last_event),
        );
        answered
            || match Turn::take(self.session, &who, &follow_up, Instant::now()).await {
                Ok((mut turn, ..)) => turn.write_all(key.as_bytes(), b"").await.is_ok(),
                Err(stop) => stop.into_error().code == Code::NotReady,
            }
    }

    /// What is new of the output. `facts` learn what of it can't be seen.
    async fn excerpt(&self, run: &RunState, command: &Command, facts: &mut Facts) -> Result<Excerpt> {
        let mut from = command.from;
        let record = self.session;
        let mut snapshot = match run.output.clone() {
            Some(output) => record.snapshot_until(from, output),
            None => record.snapshot(Some(from)),
        };
        // The output may have ended meanwhile.
        let run = current(self.session, run.id).map_or_else(|| run.clone(), |(run, _)| run);
        let in_pane = self.shown_in_pane(&run);
        if let Some(shown) = in_pane.as_ref().filter(|_| run.output.is_some() || !self.has_full_screen_program(&run)) {
            let begun = shown.as_ref().filter(|shown| shown.has_begun);
            let open_line = begun.map(|_| record.state().emulator.caret().before).filter(|line| !line.is_empty());
            let lines = begun.into_iter().flat_map(|shown| shown.output.clone()).chain(open_line).collect();
            (snapshot.log, snapshot.recent, snapshot.screen.full_screen) = (None, Vec::new(), false);
            (snapshot.live, from) = (Live { lines, ..Live::default() }, LineNo::FIRST);
            facts.scrolled_off |= begun.is_some_and(|shown| !shown.is_whole) && run.output.is_none();
            facts.out_of_sight = shown.is_none() && run.output.is_none();
        }
        trim(&mut snapshot, &run);
        let position = if has_begun(&run, command) {
            self.position(from, &command.lead)
        } else {
            Position::before(snapshot.live.end())
        };
        let Follow { whole_bytes, cut_bytes, cut_lines, .. } = *self.follow;
        let read = Read { cut_bytes, cut_lines, ..Read::of(Select::Since(position), whole_bytes) };
        // What is all on the screen needs no disk, and no other thread.
        let mut excerpt = match from >= snapshot.live.first {
            true => store::excerpt(&snapshot, &read, &|| false)?,
            false => {
                self.session
                    .offload(Instant::now() + timers::READY, move |give_up| store::excerpt(&snapshot, &read, give_up))
                    .await??
            }
        };
        // A pane's lines have no numbers yet.
        excerpt.position.take_if(|_| !has_begun(&run, command) || in_pane.is_some());
        Ok(excerpt)
    }
}
