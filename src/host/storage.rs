//! Makes a session's files and starts their writers: at its start, or when a terminal on standby is shared.

use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::task::{JoinHandle, spawn_local};

use super::shared::Host;
use super::sinks::log_writer;
use super::sinks::record::RecordWriter;
use super::sinks::recorder::{self, Recorder};
use super::worker::{Worker, thread};
use crate::config::SessionSettings;
use crate::model::{Error, Result};
use crate::session::Session;
use crate::store::{AuditFile, Cast, Claim, Home, Log};

/// The files that a session starts with, and the size past which each rolls.
pub struct Files {
    pub log: Log,
    cast: Option<Cast>,
    max: u64,
    is_masked: bool,
}

/// The tasks and threads that write them.
#[derive(Default)]
pub struct Writers {
    pub logged: Option<JoinHandle<()>>,
    pub recorded: Option<oneshot::Receiver<()>>,
}

impl Files {
    /// None if the session is to have no log.
    pub fn create(home: &Home, claim: &Claim, settings: &SessionSettings) -> Result<Option<Self>> {
        let Some(max) = settings.log_max else { return Ok(None) };
        let log = Log::create(home, claim.name(), max)?;
        claim.note_log(&log.path());
        let cast = settings.record.then(|| Cast::create(&log.path(), max)).transpose().map_err(|error| {
            Error::failed("make the recording", format_args!("{error}; fix that, or start without --record"))
        })?;
        Ok(Some(Self { log, cast, max, is_masked: settings.mask }))
    }

    /// The same, for a log whose first lines may be gone since `cause`.
    pub fn starting_late(self, cause: &str) -> Self {
        Self { log: self.log.starting_late(cause), ..self }
    }

    pub fn write(self, home: &Home, host: &Arc<Host>, session: &Rc<Session>) -> Result<Writers> {
        let Self { log, cast, max, is_masked } = self;
        host.audit.open(AuditFile::new(home, &log.path(), max));
        let (record, worker) = (RecordWriter::open(home, host, &log.path(), max), Worker::start("log")?);
        let logged = spawn_local(log_writer::write(Rc::clone(session), host.orders.clone(), worker, log, record));
        let record = |cast| {
            let ((recorder, queue), size, host) = (Recorder::new(), host.size(), Arc::clone(host));
            host.recorder.get_or_init(|| recorder);
            thread("recorder", move || {
                let masker = is_masked.then(|| host.masks.masker());
                if let Some(recorder) = host.recorder.get() {
                    recorder::write(recorder, &host.orders, queue, cast, size, masker);
                }
            })
        };
        Ok(Writers { logged: Some(logged), recorded: cast.map(record).transpose()? })
    }
}
