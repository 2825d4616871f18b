//! Types to a pane, byte for byte. tmux checks the mode and writes in one step.

use super::Tmux;
use crate::model::{Code, Error, Mode, Result};
use crate::tmux::{self, MODE, Words, words};

/// Each byte is a word of one command.
const PIECE_BYTES: usize = 1 << 10;

const DIVERTED: &str = "#{||:#{pane_in_mode},#{pane_synchronized}}";

/// The command that sends `bytes` to `pane` as keys.
pub fn keys(pane: &str, bytes: &[u8]) -> Words {
    words(&["send-keys", "-t", pane, "-H"]).into_iter().chain(bytes.iter().map(|byte| format!("{byte:x}"))).collect()
}

impl Tmux {
    /// Runs `commands` if the pane has the program and the mode that the gate knows of, and `unless` isn't so.
    fn guarded(&self, commands: &str, unless: &str) -> Result<bool> {
        let accepted = self.state().accepted.clone();
        // In any other mode, what is written is the person's own or only cancels a line.
        let mode =
            if accepted.mode <= Mode::Ask { format!("#{{!=:#{{{MODE}}},{}}}", accepted.value) } else { "0".into() };
        let replaced = format!("#{{!=:#{{pane_pid}},{}}}", self.pid);
        // A paste into a dead pane crashes an older server.
        let reasons = [mode, replaced, "#{pane_input_off}".into(), "#{pane_dead}".into()];
        let refuse = reasons.iter().fold(unless.into(), |others: String, reason| format!("#{{||:{reason},{others}}}"));
        let guarded = words(&["if-shell", "-F", "-t", &self.pane, &refuse, "display-message -p no", commands]);
        match self.control()?.ask(&tmux::line(&[guarded])) {
            Ok(printed) => Ok(printed.concat().is_empty()),
            Err(error) if error.code == Code::Unreachable => Err(Error::new(
                error.code,
                format!("{}. Whether the input was typed is unknown, so read first", error.message),
            )),
            Err(error) => Err(error),
        }
    }

    /// A paste goes to the program alone, past copy mode and synchronized panes. It is the second choice, since tmux
    /// tells every control client of each buffer.
    fn paste(&self, bytes: &[u8]) -> Result<bool> {
        if bytes.contains(&0) {
            let message =
                "a NUL can't be typed while the pane is in copy mode or synchronized; ask the person to end that";
            return Err(Error::new(Code::Unsupported, message));
        }
        let usage = self.ask(&[words(&["list-commands", "-F", "#{command_list_usage}", "paste-buffer"])])?.concat();
        // Where tmux has this flag, it otherwise spells control characters out.
        let raw = usage.split(|&byte| byte == b']').next().is_some_and(|flags| flags.contains(&b'S'));
        let buffer = format!("pairtty-{}-{}", std::process::id(), self.id);
        let paste =
            tmux::line(&[words(&["paste-buffer", if raw { "-drS" } else { "-dr" }, "-b", &buffer, "-t", &self.pane])]);
        let _alone = self.server.alone();
        self.guarded(&format!("set-buffer -b {buffer} -- {} ; {paste}", tmux::quote(bytes)), "0")
    }

    /// Returns how much was typed: nothing, if the gate must first learn of another mode.
    pub(super) fn type_in(&self, bytes: &[u8]) -> Result<usize> {
        let bytes = &bytes[..bytes.len().min(PIECE_BYTES)];
        if bytes.is_empty() || self.guarded(&tmux::line(&[keys(&self.pane, bytes)]), DIVERTED)? {
            return Ok(bytes.len());
        }
        self.refresh(false)?;
        let (input_off, diverted) = {
            let state = self.state();
            (state.input_off, state.diverted)
        };
        if input_off {
            return Err(Error::new(
                Code::Denied,
                "the person has turned this pane's input off in tmux; ask them to turn it on",
            ));
        }
        Ok(if diverted && self.paste(bytes)? { bytes.len() } else { 0 })
    }
}
