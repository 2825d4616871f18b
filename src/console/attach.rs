//! Joins a session from this terminal.

use super::events::Events;
use super::{Console, Parting, host_killed, say, say_detached};
use crate::client::{self, Client, Target};
use crate::model::{End, Error, Name, Result};
use crate::sys::{signals, tty};

/// Returns the session's exit status if it ends, and 0 if this terminal is detached.
pub fn attach(client: &Client, name: &Name, read_only: bool) -> Result<i32> {
    let target = Target::Name(name.clone());
    let (line, id) = client::block_on(async {
        let mut session = client.open(&target).await?;
        Ok((session.attach(read_only).await?, session.id().to_owned()))
    })?;
    if tty::Settings::of_input().is_none() || !tty::output_is_terminal() {
        return Err(Error::bad_argument(format!(
            "attach needs a terminal; `pairtty log -f {name}` follows the output without one"
        )));
    }
    let mut console = Console::new(Events::start(line, true).map_err(|error| Error::failed("attach", error))?, true);
    let status = match (console.run(), console.quit) {
        (_, Some((status, _))) => return Ok(status),
        (Parting::Detached, None) => {
            say_detached(name);
            return Ok(0);
        }
        (Parting::Ended(status), None) => status,
        // A host doesn't stay for a terminal that is slow.
        (Parting::HostGone, None) => {
            let status = client::block_on(async { client.open(&target).await?.status().await }).ok();
            let end = status.filter(|status| status.info.id == id).and_then(|status| status.end);
            end.map(|End { exit_code }| exit_code.unwrap_or(signals::HUNG_UP)).ok_or_else(|| host_killed(name))?
        }
    };
    say(&format!("\npairtty: {name} has ended, with status {status}"));
    Ok(status)
}
