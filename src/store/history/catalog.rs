//! Lists the sessions that have left files, by the names of those.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::commands::Header;
use crate::model::{Info, Mode, Name, Result, State, stable_hash};
use crate::store::audit::audit_path;
use crate::store::history_names::{HISTORY, commands_name, ended_name, in_history};
use crate::store::log::names::{name_in_stem, session_of};
use crate::store::{Ended, Home, cast};
use crate::sys;

/// How many of the last sessions of one name may be the one that `ended/` is about.
const LATEST: usize = 3;

/// One session, live or ended, that has a log or has had one.
#[derive(Clone, Debug)]
pub struct Stored {
    pub name: Name,
    pub id: String,
    pub(super) stem: String,
    /// Whether its commands were recorded. Those of 0.1.0 were not.
    pub(super) has_commands: bool,
    /// When it ended, if its host has stored that under its id.
    pub ended_ms: Option<i64>,
    /// Whether it is among the last of its name, which `ended/` may therefore be about.
    is_latest: bool,
    pub(super) has_audit: bool,
    pub has_recording: bool,
    /// The numbers of the rolling parts of its log and of its audit.
    pub(super) log_parts: Vec<u64>,
    pub(super) audit_parts: Vec<u64>,
    /// Whether its host has answered.
    pub is_live: bool,
}

fn file_names(folder: &Path) -> Vec<String> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect()
}

/// The local time in `stem`, as if it were UTC.
fn time_in(stem: &str) -> Option<i64> {
    let time = stem.get(name_in_stem(stem)?.len() + 1..)?;
    let [year, month, day, hour, minute, second] =
        [0..4, 4..6, 6..8, 9..11, 11..13, 13..15].map(|digits| time[digits].parse::<i16>().unwrap_or(0));
    let time = jiff::civil::DateTime::new(year, month as i8, day as i8, hour as i8, minute as i8, second as i8, 0);
    Some(jiff::tz::Offset::UTC.to_timestamp(time.ok()?).ok()?.as_millisecond())
}

/// The id of a session that has left only a log.
fn made_up_id(stem: &str) -> Option<String> {
    Some(format!("{:011x}-{:08x}", time_in(stem)?.max(0), stable_hash(stem.as_bytes()) as u32))
}

impl Stored {
    fn new(stem: &str, id: String) -> Option<Self> {
        Some(Self {
            name: Name::of_session(&sys::fs::name_in(name_in_stem(stem)?).replace('@', ":")).ok()?,
            id,
            stem: stem.into(),
            has_commands: false,
            ended_ms: None,
            is_latest: false,
            has_audit: false,
            has_recording: false,
            log_parts: Vec::new(),
            audit_parts: Vec::new(),
            is_live: false,
        })
    }

    /// All of them, in no order. One that has left only a log gets an id made from that log's name.
    pub fn all(home: &Home) -> Vec<Self> {
        let (recorded, logged) = std::thread::scope(|scope| {
            let logged = std::thread::Builder::new().spawn_scoped(scope, || file_names(&home.logs()));
            let recorded = file_names(&home.path().join(HISTORY));
            (recorded, logged.ok().and_then(|logged| logged.join().ok()).unwrap_or_else(|| file_names(&home.logs())))
        });
        let (mut all, mut places) = (Vec::<Self>::new(), HashMap::with_capacity(recorded.len() / 2));
        let mut place = |all: &mut Vec<Self>, stem, id: Option<&str>| {
            *places.entry(stem).or_insert_with(|| {
                all.push(Self::new(stem, id.map(String::from).or_else(|| made_up_id(stem))?)?);
                Some(all.len() - 1)
            })
        };
        for (stem, id, ended_ms) in recorded.iter().filter_map(|file| in_history(file)) {
            let Some(at) = place(&mut all, stem, Some(id)).filter(|&at| all[at].id == id) else { continue };
            all[at].has_commands |= ended_ms.is_none();
            all[at].ended_ms = all[at].ended_ms.or(ended_ms);
        }
        for (file, (_, stem)) in logged.iter().filter_map(|file| Some((file, session_of(file)?))) {
            let Some(session) = place(&mut all, stem, None).map(|at| &mut all[at]) else { continue };
            let part = |whole: &str| file[stem.len()..].strip_prefix(whole)?.parse::<u64>().ok();
            match &file[stem.len()..] {
                ".log" => {}
                ".audit.jsonl" => session.has_audit = true,
                ".cast" => session.has_recording = true,
                _ => {
                    session.log_parts.extend(part(".log."));
                    session.audit_parts.extend(part(".audit.jsonl."));
                    [&mut session.log_parts, &mut session.audit_parts].into_iter().for_each(|parts| parts.sort());
                }
            }
        }
        // A name's record is that of its last session, but a clock that was set back may have named that as if it weren't.
        let mut unrecorded: Vec<&mut Self> = all.iter_mut().filter(|session| session.ended_ms.is_none()).collect();
        unrecorded.sort_unstable_by(|a, b| a.name.cmp(&b.name).then_with(|| b.stem.cmp(&a.stem)));
        for namesakes in unrecorded.chunk_by_mut(|a, b| a.name == b.name) {
            namesakes.iter_mut().take(LATEST).for_each(|session| session.is_latest = true);
        }
        all
    }

    /// Notes that its host has answered, and may have begun an audit since the files were listed.
    pub fn come_alive(&mut self) {
        (self.is_live, self.has_audit) = (true, true);
    }

    fn is_unidentified(&self) -> bool {
        !self.has_commands && self.ended_ms.is_none()
    }

    /// The one that has this id.
    pub fn find(home: &Home, all: &[Self], id: &str) -> Option<Self> {
        let is_its = |session: &&Self| session.id == id || made_up_id(&session.stem).is_some_and(|own| own == id);
        let by_record = || {
            let unknown = all.iter().filter(|session| session.is_unidentified() && session.is_latest);
            unknown.into_iter().find(|session| session.record(home).ok().flatten().is_some_and(|it| it.info.id == id))
        };
        all.iter().find(is_its).or_else(by_record).cloned()
    }

    pub fn log(&self, home: &Home) -> PathBuf {
        home.logs().join(format!("{}.log", self.stem))
    }

    pub fn recording(&self, home: &Home) -> PathBuf {
        self.log(home).with_extension(cast::EXTENSION)
    }

    pub(super) fn commands(&self, home: &Home) -> PathBuf {
        home.path().join(HISTORY).join(commands_name(&self.stem, &self.id))
    }

    pub fn started_ms(&self) -> i64 {
        let in_id = self.id.split('-').next().and_then(|time| i64::from_str_radix(time, 16).ok()).unwrap_or(0);
        match self.is_unidentified() {
            true => in_id - 1000 * i64::from(sys::clock::utc_offset(in_id / 1000)),
            false => in_id,
        }
    }

    /// When it ended, or else when its files were last written.
    pub fn last_ms(&self, home: &Home) -> i64 {
        self.ended_ms.unwrap_or_else(|| {
            let log = self.log(home);
            let part = self.log_parts.last().map(|part| log.with_added_extension(part.to_string()));
            let others =
                [part, self.has_audit.then(|| audit_path(&log)), self.has_commands.then(|| self.commands(home))];
            let written = |path: PathBuf| Timestamp::try_from(fs::metadata(path).ok()?.modified().ok()?).ok();
            let times = others.into_iter().flatten().chain([log]).filter_map(written);
            times.map(Timestamp::as_millisecond).fold(self.started_ms(), i64::max)
        })
    }

    /// What its host stored at its end. One that was killed has stored nothing.
    pub fn record(&self, home: &Home) -> Result<Option<Ended>> {
        match self.ended_ms {
            Some(ms) => Ended::load_at(home, &home.path().join(HISTORY).join(ended_name(&self.stem, &self.id, ms))),
            None if !self.is_latest => Ok(None),
            None => Ok(Ended::load(home, &self.name)?.filter(|ended| ended.log() == Some(self.log(home)))),
        }
    }

    /// What is known of it without that.
    pub fn info(&self, home: &Home) -> Info {
        let Header { command, kind, spawned, .. } = Header::of(&self.commands(home)).unwrap_or_default();
        let started = Timestamp::from_millisecond(self.started_ms()).unwrap_or_default();
        Info {
            id: self.id.clone(),
            command,
            started_at: started.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            state: State::Ended,
            spawned,
            ..Info::unhosted(self.name.clone(), &kind, 0, Mode::Deny)
        }
    }

    /// It as an ended session, be that from its record or from its log alone.
    pub fn ended(&self, home: &Home) -> Result<Ended> {
        Ok(self.record(home)?.unwrap_or_else(|| Ended::of_log(self.info(home), &self.log(home), &self.log_parts)))
    }
}
