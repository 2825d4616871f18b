//! Writes the record of commands and the lines' times, on the log's thread.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use crate::host::shared::Host;
use crate::session::{Owner, ToLog};
use crate::store::{CommandsFile, Home, Log, Recorded, TimesFile};

/// The two clocks may be read this far apart. Any more between them, and the machine has slept or its clock has been set.
const SKEW: SignedDuration = SignedDuration::from_millis(2);

/// Turns the core's moments into times of day.
struct Clock(Instant, Timestamp);

impl Clock {
    fn now() -> Self {
        Self(Instant::now(), Timestamp::now())
    }

    fn time_of(&self, moment: Instant) -> Timestamp {
        if moment < self.0 { self.1 - (self.0 - moment) } else { self.1 + (moment - self.0) }
    }

    fn adjust(&mut self) {
        let now = Self::now();
        if now.0.elapsed() < SKEW.unsigned_abs() / 2 && now.1.duration_since(self.time_of(now.0)).abs() > SKEW {
            *self = now;
        }
    }
}

pub struct RecordWriter {
    commands: CommandsFile,
    times: TimesFile,
    clock: Clock,
    last_output_ms: i64,
}

impl RecordWriter {
    /// Makes the record that goes with `log`. If it can't be yet, that is tried again with each write.
    pub fn open(home: &Home, host: &Host, log: &Path, max: u64) -> Self {
        let spawned = host.owner == Owner::Agent;
        let mut commands = CommandsFile::new(home, log, max, &host.id, &host.command, host.link.kind(), spawned);
        let _ = commands.write();
        Self { commands, times: TimesFile::new(home, log), clock: Clock::now(), last_output_ms: 0 }
    }

    /// What can't be written waits for the next call.
    pub fn write(&mut self, work: &ToLog, log: &Log) -> std::io::Result<()> {
        self.clock.adjust();
        let (record, time_ms) = (&work.record, |moment| self.clock.time_of(moment).as_millisecond());
        for (began, command) in record.commands.values() {
            self.commands.add(&Recorded { time_ms: time_ms(*began), ..command.clone() });
        }
        record.times.iter().for_each(|(line, at)| self.times.reach(*line, at.map(time_ms)));
        self.last_output_ms = record.output.map_or(self.last_output_ms, time_ms);
        // In a flood the times wait for the live lines' turn, which comes a few times a second.
        let times = work.live.as_ref().map_or(Ok(()), |live| {
            self.times.write(record.live, Some((live.end(), self.last_output_ms)), log.rolled_away())
        });
        self.commands.write().and(times)
    }
}
