//! What an idle agent is woken for: the end of its run, and the lines that match a session's `watch`.

use tokio::time::Instant;

use crate::model::{LineNo, NewsEvent, Outcome, Who, shortened};
use crate::session::owner::Session;
use crate::session::state::screen::Pin;
use crate::store;
use crate::term::Pattern;

/// How much of a command or of a line an event has.
const TEXT_BYTES: usize = 300;

/// Waits for the end of the run `id`. None if it is forgotten first.
pub async fn end_of_run(session: &Session, id: u64) -> Option<NewsEvent> {
    let has_ended = || session.state().shells.run(id).is_none_or(|run| run.outcome.is_some());
    session.milestones().wait_for(has_ended).await;
    let shells = &mut session.state().shells;
    let command =
        shortened(&session.masker.command(shells.tracker.command(id)?.text.as_deref().unwrap_or_default()), TEXT_BYTES);
    let run = shells.run(id)?;
    let exit_code = if let Some(Outcome::Exit(code)) = run.outcome { Some(code) } else { None };
    Some(NewsEvent::Exit { agent: Who::Agent(run.reader.clone()).label(), command, exit_code })
}

/// Goes through the whole transcript, and counts each matching line once.
pub struct LineWatch {
    pattern: Pattern,
    /// The first line that is yet to be searched for good.
    next: Pin,
    /// How much output had been drawn at the last search.
    drawn: u64,
}

impl LineWatch {
    pub fn new(session: &Session, pattern: Pattern) -> Self {
        Self { pattern, next: session.pin(LineNo::FIRST), drawn: 0 }
    }

    /// Waits until there is more to search, or the session has ended.
    pub async fn has_more(&self, session: &Session) {
        let has_more = || {
            let state = session.state();
            state.drawn > self.drawn || state.end.is_some()
        };
        session.changes().wait_for(has_more).await;
    }

    /// The matches since the last search.
    pub async fn search(&mut self, session: &Session) -> Option<NewsEvent> {
        let (from, pattern) = (self.next.0.get(), self.pattern.clone());
        self.drawn = session.state().drawn;
        let snapshot = session.snapshot(Some(from));
        let search = move |_: &dyn Fn() -> bool| store::count_matches(&snapshot, from, &pattern);
        let matches = session.offload(Instant::now(), search).await.ok()?;
        self.next.set(matches.next);
        matches.first.map(|(line, text)| NewsEvent::Match {
            line,
            text: shortened(text.trim_end(), TEXT_BYTES),
            count: matches.count,
        })
    }
}
