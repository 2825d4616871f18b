//! Writes the log, on a thread of its own, so that a slow or full disk holds nothing else up.

use super::audience::Notice;
use super::pump::Order;
use super::record::ToLog;
use super::session::Session;
use crate::store::Log;
use crate::sys::process;

/// After so much output, the queues that it has filled are worth giving back.
const FLOOD_BYTES: usize = 256 << 10;

/// Says whether the file had to be started afresh.
fn carry_out(log: &mut Log, work: &ToLog) -> std::io::Result<bool> {
    let is_renewed = log.mend()?;
    work.chunks.iter().try_for_each(|chunk| log.append(chunk))?;
    work.live.iter().try_for_each(|live| log.show(live)).map(|()| is_renewed)
}

/// Keeps `log` up to date until the session ends. While it can't be written, it is tried again and again.
pub fn write(session: &Session, mut log: Log) {
    let (mut passed, mut has_stopped) = (0, false);
    while let Some(work) = session.record.to_log(log.end()) {
        let was_rolling = log.is_rolling();
        let written = carry_out(&mut log, &work).inspect_err(|cause| log.pause(cause));
        passed += work.bytes;
        let may_have_paused = work.live.is_some();
        session.record.logged(work, log.view(), written.as_ref().err().map(std::io::Error::kind));
        if may_have_paused && passed > FLOOD_BYTES {
            passed = 0;
            process::give_back_memory();
        }
        let news = match (&written, std::mem::replace(&mut has_stopped, written.is_err())) {
            (Err(cause), false) => format!("the log has stopped: {cause}"),
            (Ok(_), true) => "the log is being written again".into(),
            (Ok(true), _) => "the log was removed or changed, and goes on in a new file".into(),
            _ if log.is_rolling() && !was_rolling => {
                "the log has stopped at --log-max; the latest lines are kept beside it".into()
            }
            _ => continue,
        };
        session.order(Order::Notice(Notice::new(format!("pairtty: {news}"))));
    }
}
