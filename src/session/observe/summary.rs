//! A session in a word, for `status` and the listings.

use super::situation::Situation;
use crate::model::State;
use crate::session::owner::{Owner, Session};
use crate::session::state::copies::Looks;
use crate::shell::{Class, Kind, Program};

/// Whether the terminal may have moved on since its text was last copied.
fn is_stale(session: &Session) -> bool {
    session.state().shells.looks.as_ref().is_some_and(Looks::is_stale)
}

/// What the session is doing, as results and listings give it.
pub fn reported_state(session: &Session) -> State {
    if session.state().end.is_some() {
        State::Ended
    } else if session.output.is_hidden() {
        State::Unknown
    } else if session.tty.trouble().is_some() {
        State::Unreachable
    } else if is_stale(session) {
        State::Unknown
    } else if session.keyboard.gate().suspended() {
        State::Suspended
    } else {
        let situation = Situation::of(session);
        // A spawned line is the session's one command, unless it has led to a shell.
        let is_command =
            || !situation.evidence.is_far() && Kind::interactive(&situation.evidence.foreground.words).is_none();
        match situation.state() {
            State::Unknown if session.owner == Owner::Agent && situation.shell.is_none() && is_command() => {
                State::Running
            }
            // It may as well be a command of theirs that has printed nothing.
            State::PersonTyping if !session.link.streams => State::Unknown,
            state => state,
        }
    }
}

/// The last line that isn't empty, if that is up to date.
pub fn last_line(session: &Session) -> String {
    if is_stale(session) { String::new() } else { session.ends(1).concat() }
}

/// The folder of the hooked shell that is at its prompt.
pub fn shell_folder(session: &Session) -> Option<String> {
    Situation::of(session).hooked().map(|shell| shell.login.folder.clone())
}

/// The names of the profiles of the prompt that is up, if it has any.
pub fn profile_names(session: &Session) -> Option<String> {
    let situation = Situation::of(session);
    let is_known = situation.class() == Some(Class::Prompt(Program::Other)) && !situation.profiles.is_empty();
    is_known.then(|| situation.profiles.names())
}
