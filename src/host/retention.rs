//! Removes what is older than `keep` in `config.toml`, once, as a session starts.

use tokio::sync::oneshot;

use super::shared::Host;
use super::worker::thread;
use crate::store::{self, Home};
use crate::sys::process;

/// Does that on a thread of its own, if the person has asked for it.
pub fn prune(host: &Host, home: &Home) -> Option<oneshot::Receiver<()>> {
    let (age, home) = (host.rules.keep()?, home.clone());
    let work = move || {
        let _ = store::keep_only(&home, age);
        process::give_back_memory();
    };
    thread("prune", work).ok()
}
