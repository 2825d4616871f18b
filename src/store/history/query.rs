//! Answers a query from many sessions' files: the latest first, on several threads, and no further back than is wanted.

use std::cmp::Reverse;
use std::io::ErrorKind;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::catalog::Stored;
use super::output::Searcher;
use super::timeline::Reader;
use crate::model::{History, HistoryEntry, Query, Result};
use crate::store::Home;

const THREADS: usize = 8;

/// The last entry of an audit is made a moment after its session's end.
const AFTER_END_MS: i64 = 60_000;

#[derive(Default)]
struct Gathered {
    history: History,
    bytes: usize,
    /// How many sessions there was no time for.
    unsearched: usize,
}

/// The entries of `sessions` that `query` wants. It stops early once `give_up` says so, and then has a note.
pub fn history(
    home: &Home,
    sessions: Vec<Stored>,
    query: &Query,
    give_up: &(dyn Fn() -> bool + Sync),
) -> Result<History> {
    let searcher = query.grep.as_deref().map(Searcher::new).transpose()?;
    let last = |session: &Stored| if session.is_live { i64::MAX } else { session.last_ms(home) + AFTER_END_MS };
    let has_begun = |session: &Stored| query.until.is_none_or(|until| session.started_ms() < until.0 + AFTER_END_MS);
    let mut sessions: Vec<(i64, Stored)> =
        sessions.into_iter().filter(has_begun).map(|session| (last(&session), session)).collect();
    sessions.retain(|(last, _)| query.since.is_none_or(|since| since <= *last));
    sessions.sort_unstable_by_key(|(last, _)| Reverse(*last));

    let (room, next, gathered) =
        (query.max_bytes.unwrap_or(usize::MAX), AtomicUsize::new(0), Mutex::new(Gathered::default()));
    let work = || {
        let mut reader = Reader { home, query, searcher: searcher.clone(), give_up, buffer: Vec::new() };
        while let Some((last, session)) = sessions.get(next.fetch_add(1, Ordering::Relaxed)) {
            let floor = gathered.lock().history.earlier_until.unwrap_or_default();
            if *last < floor.0 {
                return;
            }
            let read = if give_up() { Err(ErrorKind::TimedOut.into()) } else { reader.read(session.clone(), floor) };
            let all = &mut *gathered.lock();
            match read {
                Ok(history) => {
                    all.bytes += history.entries.iter().map(HistoryEntry::least_bytes).sum::<usize>();
                    all.history.join(history);
                }
                Err(error) if error.kind() == ErrorKind::TimedOut => all.unsearched += 1,
                Err(error) => all.history.notes.push(format!("{} {} is left out: {error}", session.name, session.id)),
            }
            if all.bytes > room {
                all.history.keep_latest(room, HistoryEntry::least_bytes);
                all.bytes = 0;
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(THREADS).min(sessions.len());
    std::thread::scope(|scope| {
        (1..threads).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
    let Gathered { mut history, unsearched, .. } = gathered.into_inner();
    history.keep_latest(room, HistoryEntry::least_bytes);
    history.notes.sort();
    history.notes.extend((unsearched > 0).then(|| {
        format!("there was no time to search the {unsearched} oldest sessions; narrow it with session, since or until")
    }));
    Ok(history)
}
