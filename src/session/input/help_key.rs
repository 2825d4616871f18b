//! Refuses text or keys in which Enter follows a device's help key. The device shows its help at the `?`, and Enter then
//! enters the line without that: `no router bgp ?` deletes BGP.

use super::act::Act;
use crate::model::{Error, Result};
use crate::profile;
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::shell::{repl, text};
use crate::term::encode;

/// Whether `keys` have a `?` that no Ctrl-V or open double quote makes text, and a line's end after it.
fn enters_after_help(keys: &str) -> bool {
    let (mut is_quoted, mut has_asked, mut last) = (false, false, ' ');
    keys.chars().any(|c| {
        is_quoted ^= c == '"';
        has_asked = (has_asked && c != '\x15') || (c == '?' && !is_quoted && last != '\x16');
        last = c;
        has_asked && matches!(c, '\r' | '\n')
    })
}

/// `earlier` is what agents have typed of the line so far.
pub(super) fn check(session: &Session, act: &Act, earlier: &str, situation: &Situation) -> Result<()> {
    let Act::Input(input) = act else { return Ok(()) };
    if situation.hooked().is_some() || situation.evidence.line_mode() {
        return Ok(());
    }
    let keys = encode(input, &session.output.modes(), situation.pastes(input))?;
    let (is_pasted, keys) = (keys.pasted, keys.writes.concat());
    // The judge would take that line for one that only asks.
    let enters_asked = earlier.trim_end().ends_with('?') && keys.trim_start_matches(' ').starts_with(['\r', '\n']);
    if is_pasted || !(enters_after_help(&keys) || (enters_asked && enters_after_help(&format!("{earlier}\r")))) {
        return Ok(());
    }
    let line = if situation.profiles.is_empty() { &situation.evidence.caret.before } else { &situation.prompt };
    let prompt = repl::leading_prompt(line).unwrap_or(line);
    let found = situation.identify(session, prompt).0;
    // A prompt that may be a device's counts as one, since the wrong guess costs so much more.
    let may_be_device = found.is_empty()
        && situation.evidence.is_far()
        && !text::is_shell_prompt(prompt)
        && (!situation.evidence.pastes || situation.evidence.caret.full_screen)
        && profile::fitting(prompt).iter().any(|(profile, _)| profile.help);
    if !(situation.profiles.any(|profile| profile.help) || found.any(|profile| profile.help) || may_be_device) {
        return Ok(());
    }
    Err(Error::bad_argument(
        "nothing was typed, since ? is a help key at such a prompt, and Enter would then enter the line without it; use \
         run for help and for commands, on an empty prompt",
    ))
}
