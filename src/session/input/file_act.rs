//! What a file tool asks leave to do.

use crate::config::Policy;
use crate::gate::Ruling;
use crate::judge::{Effect, Judgement, Language};
use crate::model::{Intent, Run, Ties, Treat, Who};
use crate::shell::files::Helper;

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
