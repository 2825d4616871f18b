//! Where the file tools can't work.

use super::file_act::FileAct;
use crate::model::{Code, Error, Result};
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::session::state::runs::Known;
use crate::shell::{Class, Program, text};

fn is_u_boot(session: &Session, situation: &Situation) -> bool {
    situation.hooked().is_none() && situation.identify(session, &situation.prompt).0.names() == "u-boot"
}

pub fn is_at_u_boot(session: &Session) -> bool {
    session.catch_up();
    is_u_boot(session, &Situation::of(session))
}

/// Refuses a terminal whose prompt isn't the one that `act` is for.
pub fn check_prompt(session: &Session, situation: &Situation, act: &FileAct) -> Result<()> {
    match (act.at_u_boot.is_some(), is_u_boot(session, situation)) {
        (true, true) => Ok(()),
        (true, false) => Err(Error::new(Code::NotReady, "U-Boot's prompt is no longer up. Its last lines:")),
        (false, true) => Err(Error::new(Code::Unsupported, "U-Boot takes only copy_file, with protocol: ymodem")),
        (false, false) => check_shell(session, situation),
    }
}

/// Refuses a terminal whose prompt isn't known to be that of a shell with `sh` behind it.
fn check_shell(session: &Session, situation: &Situation) -> Result<()> {
    let unsupported = |message: &str| Err(Error::new(Code::Unsupported, message));
    let known = session.state().shells.memory.of(&situation.prompt).cloned();
    let is_shell = match known {
        Some(known) => !matches!(known, Known::Other(_)),
        None => situation.class() == Some(Class::Prompt(Program::Shell)),
    };
    if !session.link.streams {
        unsupported("files can't pass through a window whose text is only copied; use run")
    } else if text::is_windows_prompt(&situation.prompt) {
        unsupported("the file tools need sh, and this shell is on Windows; use run, with Get-Content or Set-Content")
    } else if is_shell || situation.hooked().is_some() || situation.evidence.caret.full_screen {
        Ok(())
    } else {
        let message = "the file tools need a shell's prompt; if this is one, run any command with as: shell first. Its \
                       last lines:";
        Err(Error::new(Code::NotReady, message))
    }
}

/// The refusal in a multiplexer that would draw the file, or drop it.
pub fn no_way_out() -> Error {
    let message = "files pass through no multiplexer but tmux, and there only from a shell of tmux's own machine and user; \
                   go back to that shell (with sudo: true if need be), or use run";
    Error::new(Code::Unsupported, message)
}
