//! `pairtty log`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use clap::{ArgMatches, Command};

use super::{persons_session, session, switch};
use crate::client::{self, Session, Target};
use crate::config::Settings;
use crate::model::{Code, Error, Excerpt, LineNo, Read, Result, Resume, Scope, Select, Until, Wait};
use crate::store::{self, Stored};

pub const NAME: &str = "log";

/// More than the longest line.
const PAGE_BYTES: usize = 2 << 20;

/// A newline alone ends no wait, so a line that is still open is looked at again: at first soon, and then ever later.
const LOOK_MS: u64 = 100;
const LOOK_MAX_MS: u64 = 3000;

/// How long a host may take to store the latest times.
const TIMES_MS: u64 = 30_000;

/// How often a session that is private is tried again.
const PRIVATE_PAUSE: std::time::Duration = std::time::Duration::from_secs(1);

pub fn command() -> Command {
    Command::new(NAME).about("Print a session's transcript").args([
        switch("follow", "Go on printing lines as they are finished, until the session ends").short('f'),
        switch("audit", "Print what agents did there, and what was decided, instead").conflicts_with("follow"),
        switch("times", "Print each line's time before it, in UTC").conflicts_with("audit"),
        session(),
    ])
}

pub fn run(matches: &ArgMatches, settings: &Settings) -> Result<()> {
    let (name, client) = persons_session(matches, settings)?;
    let (home, follow, times) = (client.home().clone(), matches.get_flag("follow"), matches.get_flag("times"));
    // Following the session that it prints to would never end.
    let client = if follow { client.but_its_own() } else { client };
    let printed = client::block_on(async {
        if matches.get_flag("audit") {
            let log = match home.latest_log(&name) {
                None if name.as_id().is_some() => Some(client.stored_session(name.as_str()).await?.log(&home)),
                log => log,
            };
            return super::audit::show(log, &name);
        }
        let session = match (client.open(&Target::Name(name.clone())).await, home.latest_log(&name)) {
            // A host that was killed has left its log, and no record under its name.
            (Err(error), Some(path)) if error.code == Code::NoSession && !home.is_alive(&name) => {
                let Some(killed) = Stored::all(&home).into_iter().find(|it| times && it.log(&home) == path) else {
                    return Ok(print_files(&path));
                };
                client.open(&Target::Name(killed.id.parse()?)).await?
            }
            (session, _) => session?,
        };
        let mut printer = Printer { session, times, next: LineNo::FIRST, live: BTreeMap::new() };
        loop {
            match printer.print(follow).await {
                Err(error) if error.code == Code::Private && follow => tokio::time::sleep(PRIVATE_PAUSE).await,
                printed => return printed,
            }
        }
    });
    match printed? {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::failed("print the log", error)),
        _ => Ok(()),
    }
}

/// Prints a log and its rolling parts as they are.
fn print_files(log: &Path) -> io::Result<()> {
    let print = |path: &Path| io::copy(&mut File::open(path)?, &mut io::stdout()).map(drop);
    print(log)?;
    for (index, (first, part)) in store::parts_of(log).into_iter().enumerate() {
        if index == 0 {
            writeln!(io::stdout(), "[pairtty: it goes on at line {first}]")?;
        }
        print(&part)?;
    }
    Ok(())
}

struct Printer {
    session: Session,
    times: bool,
    /// The first line that is unprinted, or could yet change.
    next: LineNo,
    /// What was printed of those.
    live: BTreeMap<LineNo, String>,
}

impl Printer {
    async fn read(&mut self, select: Select, bytes: usize) -> Result<Excerpt> {
        let times = self.times && matches!(select, Select::Range { .. });
        self.session.read(Read { times, timeout_ms: if times { TIMES_MS } else { 0 }, ..Read::of(select, bytes) }).await
    }

    /// The outer error is the session's, and the inner one stdout's.
    async fn print(&mut self, follow: bool) -> Result<io::Result<()>> {
        let mut look_ms = LOOK_MS;
        loop {
            let Excerpt { position, last_is_whole, end, .. } = self.read(Select::Tail(1), 1).await?;
            let (position, is_last) = (position.unwrap_or_default(), !follow || end.is_some());
            let until = position.end().back(u64::from(!is_last && !last_is_whole)).max(position.base);
            while self.next < until {
                let page = Select::Range { from: Resume { line: self.next, byte: 0 }, to: Some(until.back(1)) };
                let page = self.read(page, PAGE_BYTES).await?;
                if let Err(error) = io::stdout().write_all(self.news(&page, position.base).as_bytes()) {
                    return Ok(Err(error));
                }
                self.next = page.next.map_or(until, |next| next.line.max(self.next + 1));
            }
            if is_last {
                return Ok(Ok(()));
            }
            (self.next, self.live) = (position.base, self.live.split_off(&position.base));
            let timeout_ms = if last_is_whole { u32::MAX.into() } else { look_ms };
            let (scope, until) = (Scope::Unread(position), Some(Until::AnyText));
            let waited = self
                .session
                .wait(Wait { scope, echoes: Vec::new(), until, idle_ms: None, timeout_ms, own: None })
                .await?;
            look_ms = if waited.found.is_some() { LOOK_MS } else { LOOK_MAX_MS.min(2 * look_ms) };
        }
    }

    /// The lines of `page` that are new, or were drawn over. Those from `base` on are still on the screen.
    fn news(&mut self, page: &Excerpt, base: LineNo) -> String {
        let first = page.lines.map_or(self.next, |lines| lines.first);
        let missing = page.missing.filter(|lines| page.lines.is_none() || lines.first < first);
        let mut news =
            missing.map_or_else(String::new, |lines| format!("[pairtty: lines {lines} are no longer kept]\n"));
        for (number, line) in (first.0..).map(LineNo).zip(page.text.lines().map(|line| line.trim_end_matches(' '))) {
            if self.live.get(&number).is_none_or(|printed| printed != line) {
                news.extend([line, "\n"]);
            }
            if number >= base {
                self.live.insert(number, line.into());
            }
        }
        news
    }
}
