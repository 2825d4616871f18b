//! Adds what is selected to a result, since text alone may not show that.

use super::situation::Situation;
use crate::model::Excerpt;
use crate::session::owner::Session;
use crate::shell::Class;
use crate::term::Emulator;

/// `excerpt`, with the menu that is up, or else with what a program on the main screen highlights.
pub fn with_selection(session: &Session, excerpt: Excerpt) -> Excerpt {
    let may_have = |emulator: &Emulator| emulator.caret().in_place || emulator.menu().is_some();
    if session.state().end.is_some() || !may_have(&session.state().emulator) {
        return excerpt;
    }
    let situation = Situation::of(session);
    let menu = situation.sure_menu().cloned();
    let is_in_place = situation.class() == Some(Class::FullScreen) && !situation.evidence.caret.full_screen;
    let highlights =
        if is_in_place && menu.is_none() { session.state().emulator.screen().highlights } else { Vec::new() };
    Excerpt { menu, highlights, ..excerpt }
}
