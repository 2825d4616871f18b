//! Writes the log, on a thread of its own, so that a slow or full disk holds nothing else up.

use super::audience::Notice;
use super::pump::Order;
use super::session::Session;
use crate::store::Log;
use crate::sys::process;

/// After so much output, the queues that it has filled are worth giving back.
const FLOOD_BYTES: usize = 256 << 10;

/// A log that has stopped and had no room to say why, with the cause. There may be room by the session's end.
pub type Unsaid = Option<(Log, std::io::Error)>;

/// Keeps `log` up to date until the session ends or the log must stop.
pub fn write(session: &Session, mut log: Log) -> Unsaid {
    let mut passed = 0;
    while let Some(work) = session.record.to_log(log.view().end) {
        let written = work.chunks.iter().try_for_each(|chunk| log.append(chunk));
        let written = written.and_then(|()| work.live.as_ref().map_or(Ok(()), |live| log.show(live)));
        let goes_on = written.is_ok() && !work.last;
        let is_said = written.as_ref().err().is_none_or(|cause| log.stop(cause));
        passed += work.bytes;
        let may_have_paused = work.live.is_some();
        session.record.logged(work, log.view(), goes_on);
        if may_have_paused && passed > FLOOD_BYTES {
            passed = 0;
            process::give_back_memory();
        }
        if let Err(cause) = written {
            session.order(Order::Notice(Notice::new(format!("pairtty: the log has stopped: {cause}"))));
            return (!is_said).then_some((log, cause));
        }
    }
    None
}
