//! Joins a session from this terminal.

use super::outer::Outer;
use super::{Console, Exit, host_killed, say, say_abandoned, say_detached};
use crate::client::{self, Client, Target};
use crate::model::{Error, Excerpt, Key, Name, Read, Result, Select};
use crate::sys::{signals, tty};

/// How much of its end is printed to a terminal that was behind when the session ended.
const LAST_LINES: u64 = 50;
const LAST_BYTES: usize = 32 << 10;

/// These keep the window's title, and bring it back.
const PUSH_TITLE: &[u8] = b"\x1b[22;2t";
const POP_TITLE: &[u8] = b"\x1b[23;2t";

/// Returns the session's exit status if it ends, and 0 if this terminal is detached.
pub fn attach(client: &Client, name: &Name, read_only: bool, prefix: Key) -> Result<i32> {
    let (target, outer) = (Target::Name(name.clone()), Outer::find(client.home(), name));
    outer.check_no_circle(client.home(), name)?;
    let (line, id) = client::block_on(async {
        let mut session = client.open(&target).await?;
        Ok((session.attach(read_only).await?, session.id().to_owned()))
    })?;
    if tty::Settings::of_input().is_none() || !tty::output_is_terminal() {
        return Err(Error::bad_argument(format!(
            "attach needs a terminal; `pairtty log -f {name}` follows the output without one"
        )));
    }
    let mut console = Console::new(line, name, prefix, true, outer).map_err(|error| Error::failed("attach", error))?;
    let _ = tty::write(PUSH_TITLE);
    let exit = console.run();
    let _ = console.quit.is_none().then(|| tty::write(POP_TITLE));
    let status = match (exit, console.quit) {
        (_, Some((status, _))) => return Ok(status),
        (Exit::Detached, None) => {
            say_detached(name);
            return Ok(0);
        }
        (Exit::Abandoned, None) => {
            say_abandoned(name);
            return Ok(0);
        }
        (Exit::Ended(status), None) => status,
        // A host doesn't stay for a terminal that is slow.
        (Exit::HostGone, None) => {
            let (select, bytes) = (Select::Tail(LAST_LINES), LAST_BYTES);
            let read = Read::of(select, bytes);
            let last = client::block_on(async {
                let mut session = client.open(&target).await?;
                if session.id() == id { session.read(read).await } else { Err(host_killed(name)) }
            });
            let Ok(Excerpt { text, end: Some(end), .. }) = last else { return Err(host_killed(name)) };
            say(&format!(
                "\n[pairtty: this terminal skipped some output; see pairtty log {name}]\n{}",
                text.trim_end()
            ));
            end.exit_code.unwrap_or(signals::HUNG_UP)
        }
    };
    say(&format!("\npairtty: {name} has ended, with status {status}"));
    Ok(status)
}
