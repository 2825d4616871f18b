//! Writes the log, on a thread of its own, so that a slow or full disk holds nothing else up.

use super::audience::Notice;
use super::pump::Order;
use super::session::Session;
use crate::store::Log;

/// Keeps `log` up to date until the session ends or the log must stop.
pub fn write(session: &Session, mut log: Log) {
    while let Some(work) = session.record.to_log(log.view().end) {
        let written = work.chunks.iter().try_for_each(|chunk| log.append(chunk));
        let written = written.and_then(|()| work.live.as_ref().map_or(Ok(()), |live| log.show(live)));
        let goes_on = written.is_ok() && !work.last;
        session.record.logged(work, log.view(), goes_on);
        if let Err(cause) = written {
            session.order(Order::Notice(Notice::new(format!("pairtty: the log has stopped: {cause}"))));
            return log.stop(&cause);
        }
    }
}
