//! What a file tool asks leave to do, and where it can do it.

use crate::config::Policy;
use crate::gate::Ruling;
use crate::judge::{Effect, Judgement, Language};
use crate::model::{Code, Error, Intent, Result, Run, Ties, Treat, Who};
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::session::state::runs::Known;
use crate::shell::files::Helper;
use crate::shell::{Class, Program, text};

/// It is entered as a run, whose line starts the helper.
#[derive(Clone, Debug, Default)]
pub struct FileAct {
    /// What the audit calls it, and the words that complete "asks to".
    pub tool: &'static str,
    pub verb: &'static str,
    /// The file or files, on one line that does nothing to a terminal.
    pub subject: String,
    /// What the person is shown besides, and the hash of the file that it was made from, if it was.
    pub diff: Option<String>,
    pub base: Option<String>,
    /// A command that would do the same, on which the person's rules are tried.
    pub command: String,
    pub effect: Effect,
    /// Completes "it".
    pub reason: &'static str,
    /// Whether it moves a file that has a secret.
    pub has_secret: bool,
    pub helper: Helper,
    /// What is typed at U-Boot's prompt, in the helper's place.
    pub at_u_boot: Option<String>,
    /// Where its reader's last run has left the terminal.
    pub ties: Ties,
}

impl FileAct {
    pub fn label(&self) -> String {
        format!("{} {}", self.verb, self.subject)
    }

    /// Whether leave for this is leave for `other`.
    pub fn covers(&self, other: &Self) -> bool {
        self.effect >= other.effect
            && self.has_secret >= other.has_secret
            && (self.base.is_none() || self.base == other.base)
    }

    /// Its command is what the screen and the listings show, and is never typed.
    pub(super) fn run(&self, who: &Who) -> Run {
        Run {
            reader: if let Who::Agent(reader) = who { reader.clone() } else { String::new() },
            command: self.at_u_boot.clone().unwrap_or_else(|| format!("# pairtty: {}", self.label())),
            treat: Treat::Auto,
            prompt: None,
            ties: self.ties.clone(),
            intent: Intent::default(),
            timeout_ms: 0,
            result: None,
        }
    }

    pub(super) fn ruling(&self, policy: &Policy) -> Ruling {
        let by_rules = Ruling::of(&self.command, Language::Shell, policy);
        let is_grave = self.has_secret || self.effect == Effect::Destroys;
        let judgement = match self.effect {
            _ if self.has_secret => Judgement::of(Effect::Destroys, "moves a file that has a secret in it", ""),
            Effect::Reads => Judgement::default(),
            Effect::Destroys => Judgement::of(self.effect, self.reason, ""),
            effect if self.helper.sudo => Judgement::of(effect, self.reason, &format!("{} with sudo", self.tool)),
            effect => Judgement::of(effect, self.reason, self.tool),
        };
        Ruling { judgement, unclear: false, unlisted: by_rules.unlisted || is_grave, ..by_rules }
    }
}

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
