//! The entries of one session that a query wants.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, ErrorKind, Read};

use super::catalog::Stored;
use super::commands::{self, Ending, Recorded};
use super::events::{commands_among, events, is_news};
use super::output::Searcher;
use crate::model::{Cursor, History, HistoryEntry, LineNo, MatchedLine, Query, stable_hash};
use crate::store::Home;
use crate::store::times::{Times, utc};

/// How many of an entry's matches are shown.
const MATCHES: usize = 3;

/// One thread's means to read sessions.
pub(super) struct Reader<'a> {
    pub home: &'a Home,
    pub query: &'a Query,
    pub searcher: Option<Searcher>,
    pub give_up: &'a (dyn Fn() -> bool + Sync),
    pub buffer: Vec<u8>,
}

/// The lines that a search has found in one command's output, or between two commands.
#[derive(Default)]
struct Matches {
    count: u64,
    first: Vec<MatchedLine>,
    last: LineNo,
}

impl Matches {
    fn add(&mut self, line: LineNo, time_ms: &dyn Fn() -> Option<i64>, text: &dyn Fn() -> String) {
        self.first.extend((self.first.len() < MATCHES).then(|| MatchedLine { line, time_ms: time_ms(), text: text() }));
        (self.count, self.last) = (self.count + 1, line);
    }

    fn attach(self, entry: HistoryEntry) -> HistoryEntry {
        HistoryEntry { match_count: Some(self.count), matches: self.first, ..entry }
    }
}

/// Tells which command each line belongs to, for lines that come in order.
struct Owners<'a> {
    commands: &'a [Recorded<&'a str>],
    /// Those that have lines, by their first. Then how many of them have begun, and those that may still go on.
    order: Vec<usize>,
    begun: usize,
    open: Vec<usize>,
}

impl<'a> Owners<'a> {
    fn new(commands: &'a [Recorded<&'a str>]) -> Self {
        let mut order: Vec<usize> = (0..commands.len()).filter(|&at| commands[at].from.is_some()).collect();
        order.sort_by_key(|&at| commands[at].line.or(commands[at].from));
        Self { commands, order, begun: 0, open: Vec::new() }
    }

    /// The innermost command, as one within an `ssh` is.
    fn of(&mut self, line: LineNo) -> Option<usize> {
        let commands = self.commands;
        while let Some(&at) =
            self.order.get(self.begun).filter(|&&at| commands[at].line.or(commands[at].from) <= Some(line))
        {
            self.open.push(at);
            self.begun += 1;
        }
        while self.open.pop_if(|at| commands[*at].until.is_some_and(|until| until <= line)).is_some() {}
        self.open.last().copied()
    }
}

/// The entries of one millisecond are ordered by their sessions, and then by their `rank` in one.
fn place(session: &Stored, time_ms: i64, rank: usize) -> Cursor {
    Cursor(time_ms, (stable_hash(session.stem.as_bytes()) % 100 * 10_000) as u32 + rank.min(9998) as u32)
}

/// The place of the command `at` among `commands`.
fn place_of(session: &Stored, commands: &[Recorded<&str>], at: usize) -> Cursor {
    let time_ms = commands[at].time_ms;
    place(
        session,
        time_ms,
        commands[..at].iter().rev().take(9998).take_while(|earlier| earlier.time_ms == time_ms).count(),
    )
}

/// Only the audit tells what became of a file tool.
fn may_have_failed(ending: Ending) -> bool {
    matches!(ending, Ending::SyntaxError | Ending::Exit(_) | Ending::File) && ending != Ending::Exit(0)
}

fn entry_of(command: &Recorded<&str>, session: &Stored) -> HistoryEntry {
    let ending = if command.ending == Ending::Running && !session.is_live { Ending::Unknown } else { command.ending };
    let exit_code = if let Ending::Exit(code) = ending { Some(code) } else { None };
    let from_line = command.from.filter(|&from| command.until.is_none_or(|until| from < until));
    let some = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    HistoryEntry {
        kind: HistoryEntry::COMMAND.into(),
        time_ms: command.time_ms,
        untimed: !session.has_commands && command.time_ms == session.started_ms(),
        by: some(command.by),
        place: some(command.place),
        command: some(command.text),
        exit_code,
        state: exit_code.is_none().then(|| ending.to_string()),
        duration_ms: command.duration_ms,
        from_line,
        to_line: from_line.and(command.until).map(|until| until.back(1)),
        ..HistoryEntry::default()
    }
}

/// The commands of a session that has no record of them: the agents' from its audit, and its last few from its end.
/// `session` gets its true id, if that is known.
fn without_record(home: &Home, session: &mut Stored, events: &[HistoryEntry]) -> Vec<Recorded> {
    let ending = |code: Option<i32>| code.map_or(Ending::Unknown, Ending::Exit);
    let of_agent = |run: HistoryEntry| Recorded {
        time_ms: run.time_ms,
        ending: ending(run.exit_code),
        by: run.by.unwrap_or_default(),
        text: run.command.unwrap_or_default(),
        ..Recorded::default()
    };
    let mut commands: Vec<Recorded> = commands_among(events).into_iter().map(of_agent).collect();
    let Ok(Some(ended)) = session.record(home) else { return commands };
    (session.id, session.ended_ms) = (ended.info.id, Some(session.last_ms(home)));
    let (mut earlier, mut untimed) = (commands.len(), Vec::new());
    for last in ended.commands.into_iter().rev() {
        let (from, until, text) = (last.from_line, last.to_line.map(|to| to + 1), last.command.unwrap_or_default());
        let is_same =
            |run: &Recorded| last.by != HistoryEntry::PERSON && run.text.starts_with(text.trim_end_matches('…'));
        let line = from.map(|from| from.back(1));
        if let Some(at) = commands[..earlier].iter().rposition(is_same) {
            (commands[at].line, commands[at].from, commands[at].until, earlier) = (line, from, until, at);
        } else {
            let (time_ms, ending) = (session.started_ms(), ending(last.exit_code));
            untimed.push(Recorded { time_ms, ending, line, from, until, by: last.by, text, ..Recorded::default() });
        }
    }
    untimed.into_iter().rev().chain(commands).collect()
}

fn borrowed(command: &Recorded) -> Recorded<&str> {
    let Recorded { number, time_ms, duration_ms, ending, line, from, until, .. } = *command;
    let (by, place, text) = (command.by.as_str(), command.place.as_str(), command.text.as_str());
    Recorded { number, time_ms, duration_ms, ending, line, from, until, by, place, text }
}

impl Reader<'_> {
    /// Its entries from `floor` on, in order.
    pub fn read(&mut self, mut session: Stored, floor: Cursor) -> io::Result<History> {
        let (home, query, mut buffer) = (self.home, self.query, std::mem::take(&mut self.buffer));
        buffer.clear();
        if session.has_commands {
            // `take` spares the calls that ask for the size.
            unless_gone(
                File::open(session.commands(home)).and_then(|file| file.take(u64::MAX).read_to_end(&mut buffer)),
            )?;
            commands::check(&buffer)?;
        }
        let (mut events, mut unread) = match query.events || !session.has_commands {
            true => events(home, &session),
            false => (Vec::new(), 0),
        };
        let older = if session.has_commands { Vec::new() } else { without_record(home, &mut session, &events) };
        let (text, parsed) = (OnceCell::new(), OnceCell::new());
        // Most sessions have no match, and their commands are then never parsed.
        let commands = || {
            let parse = || match session.has_commands {
                true => commands::commands_in(text.get_or_init(|| String::from_utf8_lossy(&buffer))),
                false => (older.iter().map(borrowed).collect(), 0),
            };
            parsed.get_or_init(parse).0.as_slice()
        };
        let (mut within, between) = self.search_output(&session, &commands)?;
        let may_match = !session.has_commands || self.searcher.as_ref().is_none_or(|it| it.may_be_in(&buffer));
        let matches = |text: &str| self.searcher.as_ref().is_none_or(|searcher| searcher.is_match(text));

        let mut history = History::default();
        let listed = if may_match || !within.is_empty() { commands() } else { &[] };
        for (at, command) in listed.iter().enumerate() {
            let (found, place) = (within.remove(&at), place_of(&session, listed, at));
            if !query.covers(place) {
                continue;
            } else if command.ending == Ending::Lost {
                let (time, cause) = (utc(command.time_ms), command.text);
                history.notes.push(format!("{}: commands from {time} on are missing, since {cause}", session.name));
            } else if (query.failed && !may_have_failed(command.ending))
                || (query.events && command.ending == Ending::File)
                || (found.is_none() && !matches(command.text))
            {
                continue;
            } else if place < floor {
                history.earlier_until = Some(floor);
            } else {
                let entry = HistoryEntry { order: place.1, ..entry_of(command, &session) };
                history.entries.push(found.into_iter().fold(entry, |entry, found| found.attach(entry)));
            }
        }
        history.entries.extend(between.into_values().map(|found| {
            let time_ms = found.first.first().and_then(|first| first.time_ms);
            let entry = HistoryEntry {
                kind: HistoryEntry::OUTPUT.into(),
                time_ms: time_ms.unwrap_or_else(|| session.started_ms()),
                order: place(&session, 0, usize::MAX).1,
                untimed: time_ms.is_none(),
                from_line: found.first.first().map(|first| first.line),
                to_line: Some(found.last),
                ..HistoryEntry::default()
            };
            found.attach(entry)
        }));
        if query.events {
            events.iter_mut().for_each(|event| event.order = place(&session, 0, 0).1);
            events.retain(|event| {
                is_news(event) && query.covers(event.cursor()) && (!query.failed || event.has_failed())
            });
            let texts = |event: &HistoryEntry| [&event.text, &event.note, &event.diff].map(Option::clone);
            events.retain(|event| self.searcher.is_none() || texts(event).iter().flatten().any(|text| matches(text)));
            history.entries.extend(events);
        } else {
            add_outcomes_of_files(home, &session, &mut history.entries);
            history.entries.retain(|entry| !(query.failed && is_file(entry)) || entry.has_failed());
        }
        unread += parsed.get().map_or(0, |(_, damaged)| *damaged);
        let damaged =
            || format!("{} {}: {unread} of its records are damaged, or take a newer pairtty", session.name, session.id);
        history.notes.extend((unread > 0).then(damaged));
        for entry in &mut history.entries {
            (entry.session, entry.id, entry.time) = (session.name.to_string(), session.id.clone(), utc(entry.time_ms));
        }
        drop(parsed);
        drop(text);
        self.buffer = buffer;
        Ok(history)
    }

    /// The matches in the output of each command that the query covers, and the others by how many commands came before.
    fn search_output<'a>(
        &mut self,
        session: &Stored,
        commands: &dyn Fn() -> &'a [Recorded<&'a str>],
    ) -> io::Result<(BTreeMap<usize, Matches>, BTreeMap<usize, Matches>)> {
        let (mut within, mut between) = (BTreeMap::<_, Matches>::new(), BTreeMap::<_, Matches>::new());
        let (query, Some(searcher)) = (self.query, &mut self.searcher) else { return Ok((within, between)) };
        let (log, mut owners, times) = (session.log(self.home), None, OnceCell::new());
        let mut found = |line: LineNo, text: &dyn Fn() -> String| {
            let owners: &mut Owners<'_> = owners.get_or_insert_with(|| Owners::new(commands()));
            let time_ms = || times.get_or_init(|| Times::of(&log)).at(line);
            match owners.of(line).map(|at| (at, &owners.commands[at])) {
                // Its own text is searched by itself, without its prompt.
                Some((_, command)) if Some(line) < command.from => {}
                Some((at, _)) if within.contains_key(&at) || query.covers(place_of(session, owners.commands, at)) => {
                    within.entry(at).or_default().add(line, &time_ms, text)
                }
                _ if query.failed => {}
                _ => {
                    let has_begun =
                        || query.until.is_none_or(|until| place(session, session.started_ms(), usize::MAX) < until);
                    if time_ms().map_or_else(has_begun, |time_ms| query.covers(place(session, time_ms, usize::MAX))) {
                        between.entry(owners.begun).or_default().add(line, &time_ms, text);
                    }
                }
            }
        };
        unless_gone(searcher.search(&log, LineNo::FIRST, self.give_up, &mut found))?;
        for &first in &session.log_parts {
            let part = log.with_added_extension(first.to_string());
            unless_gone(searcher.search(&part, LineNo(first), self.give_up, &mut found))?;
        }
        Ok((within, between))
    }
}

/// A file may have been pruned, or have rolled away, since it was listed.
fn unless_gone<T>(read: io::Result<T>) -> io::Result<()> {
    read.map(drop).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn is_file(entry: &HistoryEntry) -> bool {
    entry.state.as_deref() == Some("file")
}

/// Gives each entry that has started a file tool what the audit says became of that. One that has only started over goes.
fn add_outcomes_of_files(home: &Home, session: &Stored, entries: &mut Vec<HistoryEntry>) {
    if !entries.iter().any(is_file) {
        return;
    }
    // An attempt is audited once it has been typed, and its outcome comes before the next attempt.
    let mut events = events(home, session).0;
    let is_attempt = |event: &HistoryEntry| event.tool.as_deref().is_some_and(|tool| tool.ends_with("_file"));
    events.retain(is_attempt);
    events.sort_by_key(|event| event.time_ms);
    let mut started_over = HashSet::new();
    for entry in entries.iter_mut().filter(|entry| is_file(entry)) {
        let later = &events[events.partition_point(|event| event.time_ms < entry.time_ms)..];
        let is_typed = |event: &HistoryEntry| {
            event.kind == "input" && matches!(event.decision.as_deref(), Some("allowed" | "approved"))
        };
        let own =
            later.iter().skip(usize::from(later.first().is_some_and(is_typed))).find(|event| event.by == entry.by);
        match own {
            Some(event) if event.kind == "file" => {
                (entry.decision, entry.note) = (event.decision.clone(), event.note.clone())
            }
            Some(_) => drop(started_over.insert(entry.time_ms)),
            None => {}
        }
    }
    entries.retain(|entry| !(is_file(entry) && started_over.contains(&entry.time_ms)));
}
