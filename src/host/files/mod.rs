//! `read_file`, `edit_file` and `copy_file`, through the helper of `shell::files`.
//!
//! `helper` starts that, gives it steps and sees it out, and `tools` is what it has to work with. `download` and `upload`
//! move a file in checked blocks. `read`, `edit` and `copy` are the tools. `view` is a file as an agent sees it, through
//! which it is edited too, and `near` says what nearly fits. `acts` has what each asks leave for.
//! `modem` is a copy with a `protocol`.

mod acts;
mod copy;
mod download;
mod edit;
mod found;
mod helper;
mod modem;
mod near;
mod read;
mod tools;
mod upload;
mod view;

use std::rc::Rc;
use std::sync::Arc;

use tokio::task::spawn_local;

use super::shared::Host;
use super::transfer::driver::{Driver, Protocol};
use super::transfer::job::Job;
use crate::model::limits::PATH_BYTES;
use crate::model::{Code, Error, FileCall, FileOp, Result, stable_hash};
use crate::session::Session;

/// Starts the job of `call`, unless that only repeats one which is still going.
pub fn start(host: &Arc<Host>, session: &Rc<Session>, call: FileCall) -> Result<Arc<Job>> {
    let path = &call.path;
    if path.is_empty() || path.contains('\0') || path.len() > PATH_BYTES {
        return Err(Error::bad_argument(format!("path must have from 1 to {PATH_BYTES} bytes, and no NUL")));
    } else if host.encoding.is_some_and(|encoding| path.chars().any(|c| encoding.encode(c).is_none())) {
        return Err(Error::bad_argument("path has a character that this session's encoding lacks"));
    }
    let fingerprint = stable_hash(&serde_json::to_vec(&(path, call.sudo, &call.op, call.modem)).unwrap_or_default());
    match host.jobs.unfinished(&call.reader) {
        Some(job) if job.call == fingerprint => return Ok(job),
        Some(job) if job.is_entered.load(std::sync::atomic::Ordering::Acquire) => {
            let label = job.answer.borrow().label.clone();
            let message = format!("your call to {label} hasn't finished; call run without command to wait for it");
            return Err(Error::new(Code::Busy, message));
        }
        _ => {}
    }
    let (call, act) = (Arc::new(call.clone()), acts::of(&call));
    let job = host.jobs.add(call.reader.clone(), fingerprint, act.label());
    let protocol: Protocol = {
        let call = Arc::clone(&call);
        Arc::new(move |line| match &call.op {
            _ if call.modem.is_some() => modem::copy(line, &call),
            FileOp::Read(page) => read::read(line, &call, page),
            FileOp::Replace { .. } | FileOp::Write { .. } => edit::edit(line, &call),
            FileOp::Undo { number } => edit::undo(line, &call, *number),
            FileOp::Put { local, overwrite } => copy::put(line, &call, local.as_ref(), *overwrite),
            FileOp::Get { local, overwrite } => copy::get(line, &call, local.as_ref(), *overwrite),
        })
    };
    let (host, session, intent) = (Arc::clone(host), Rc::clone(session), call.intent.clone());
    let driver =
        Driver { host: Arc::clone(&host), session: Rc::clone(&session), job: Arc::clone(&job), intent, protocol };
    let first = async move || modem::adapt(&host, &session, &call, acts::first(&host, &session, &call).await?).await;
    spawn_local(driver.run(act, first));
    Ok(job)
}
