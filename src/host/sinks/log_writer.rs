//! Writes the log, and with it the record.

use std::rc::Rc;

use super::record::RecordWriter;
use crate::host::output::orders::Orders;
use crate::host::worker::Worker;
use crate::session::{Session, ToLog};
use crate::store::Log;
use crate::sys::process;

/// After so much output, the queues that it has filled are worth giving back.
const FLOOD_BYTES: usize = 256 << 10;

/// Says whether the file had to be started afresh.
fn carry_out(log: &mut Log, work: &ToLog) -> std::io::Result<bool> {
    let is_renewed = log.repair()?;
    work.chunks.iter().try_for_each(|chunk| log.append(chunk))?;
    work.live.iter().try_for_each(|live| log.show(live)).map(|()| is_renewed)
}

/// Keeps `log` up to date until the session ends. While it can't be written, it is tried again and again.
pub async fn write(session: Rc<Session>, orders: Orders, worker: Worker, mut log: Log, mut record: RecordWriter) {
    let (mut passed, mut has_stopped, mut is_unrecorded) = (0, false, false);
    while let Some(work) = session.to_log(log.end()).await {
        let was_rolling = log.is_rolling();
        let write = move || {
            let written = carry_out(&mut log, &work).inspect_err(|cause| log.pause(cause));
            let recorded = record.write(&work, &log);
            (log, record, work, written, recorded)
        };
        let (work, written, recorded);
        (log, record, work, written, recorded) = worker.run(write).await;
        // If the log has failed too, its own notice says so.
        let was_unrecorded = std::mem::replace(&mut is_unrecorded, recorded.is_err());
        if let Some(cause) = recorded.err().filter(|_| written.is_ok() && !was_unrecorded) {
            orders.notice(format!("pairtty: the history can't be written: {cause}"));
        }
        let failure = written.as_ref().err().map(std::io::Error::kind);
        session.logged(&work, log.view(), failure.is_some(), failure == Some(std::io::ErrorKind::FileTooLarge));
        passed += work.bytes;
        let may_have_paused = work.live.is_some();
        drop(work);
        if may_have_paused && passed > FLOOD_BYTES {
            passed = 0;
            worker.run(process::give_back_memory).await;
        }
        let event = match (&written, std::mem::replace(&mut has_stopped, written.is_err())) {
            (Err(cause), false) => format!("the log has stopped: {cause}"),
            (Ok(_), true) => "the log is being written again".into(),
            (Ok(true), _) => "the log was removed or changed, and goes on in a new file".into(),
            _ if log.is_rolling() && !was_rolling => {
                "the log has stopped at --log-max; the latest lines are kept beside it".into()
            }
            _ => continue,
        };
        orders.notice(format!("pairtty: {event}"));
    }
}
