//! PuTTY's windows as sessions.

use super::{Client, Listed, Session};
use crate::model::{Code, Error, Info, Mode, Name, Result};
use crate::sys::putty::{self, Window};
use crate::wire::start::Open;

/// What an agent may know of a window.
pub struct Shown {
    pub pid: u32,
    pub title: String,
    pub in_front: bool,
}

impl Client {
    /// Each offered window, with its entry in a listing. That of a window with a host is the host's.
    async fn described_windows(&self) -> Result<Vec<(Window, Listed)>> {
        let Some(programs) = &self.putty else { return Ok(Vec::new()) };
        let (masks, mut described) = (self.mask_rules()?, Vec::new());
        for window in putty::windows(programs)? {
            let (name, mode) = (Name::of_window(window.pid), self.first_mode());
            let is_hidden = mode == Mode::Private || window.was_private();
            let unhosted = || Info {
                command: vec![window.exe.clone()],
                attached: true,
                title: if is_hidden { String::new() } else { masks.command(&window.title) },
                ..Info::unhosted(name.clone(), "putty", window.pid, mode)
            };
            let entry = self.describe(name.clone()).await.unwrap_or_else(|| Listed::Live(unhosted().into()));
            described.extend(self.shows(&name).then_some((window, entry)));
        }
        Ok(described)
    }

    pub async fn windows(&self) -> Result<Vec<Shown>> {
        let shown = |(window, entry): (Window, Listed)| Shown {
            pid: window.pid,
            title: if let Listed::Live(info) = entry { info.title } else { String::new() },
            in_front: window.is_in_front(),
        };
        Ok(self.described_windows().await?.into_iter().map(shown).collect())
    }

    /// Adds the windows that have no name of their own to a listing.
    pub(super) async fn list_windows(&self, listed: &mut Vec<Listed>) -> Result<()> {
        for (window, entry) in self.described_windows().await? {
            let is_it =
                |entry: &Listed| matches!(entry, Listed::Live(info) if info.pid == window.pid && info.kind == "putty");
            if !listed.iter().any(is_it) {
                listed.push(entry);
            }
        }
        Ok(())
    }

    /// Starts the host of the window of `pid`, which has none. The inner error is for when there is no such window.
    pub(super) async fn host_window(&self, pid: u32) -> Result<Result<Session>> {
        let programs = self.putty.as_deref().unwrap_or_default();
        let pids: Vec<u32> = putty::windows(programs)?.iter().map(|window| window.pid).collect();
        if pids.contains(&pid) {
            return self.host(Open::Window { pid, programs: programs.into() }).await.map(Ok);
        }
        let names: Vec<String> =
            pids.into_iter().map(Name::of_window).filter(|name| self.shows(name)).map(String::from).collect();
        let others = if names.is_empty() { "none is open".into() } else { format!("there are: {}", names.join(", ")) };
        Ok(Err(Error::new(Code::NoSession, format!("process {pid} has no PuTTY window; {others}"))))
    }
}
