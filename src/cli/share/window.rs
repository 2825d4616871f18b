//! The PuTTY window that is to be shared.

use super::Found;
use crate::model::{Code, Error, Name, Result, visible};
use crate::sys::putty::{self, Window};
use crate::wire::start::Open;

pub fn find(pid: &str, programs: &[String]) -> Result<Found> {
    let windows = putty::windows(programs)?;
    let Some(window) = windows.iter().find(|window| window.pid.to_string() == pid) else {
        let listed = |window: &Window| format!("\n  {}  {}", Name::of_window(window.pid), visible(&window.title));
        let others = match windows.is_empty() {
            true => "none is open. A program of another name counts if --putty-programs has it".into(),
            false => format!("there are:{}", windows.iter().map(listed).collect::<String>()),
        };
        return Err(Error::new(Code::NoSession, format!("no PuTTY window is putty:{}; {others}", visible(pid))));
    };
    // "web1 - PuTTY", or a shell's "me@web1: ~".
    let host = window.title.split([' ', ':']).next().and_then(|word| word.rsplit('@').next()).unwrap_or_default();
    let terminal = Open::Window { pid: window.pid, programs: programs.into() };
    let name = host.parse().unwrap_or_else(|_| Name::for_command(&["putty".into()]));
    Ok(Found { terminal, place: window.title.clone(), name, bound: false, is_on_standby: false })
}
