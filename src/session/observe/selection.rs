//! Says what is selected, since text alone may not show that.

use super::place;
use super::situation::Situation;
use crate::model::Excerpt;
use crate::session::owner::Session;
use crate::shell::Class;

/// An excerpt that has only what an input would go to, and the menu that is up or else what a program on the main screen
/// highlights. They are of one moment, so that an input is tied to the selection that its sender was told of.
pub fn selection(session: &Session) -> Excerpt {
    let situation = Situation::of(session);
    let here = Some(place::of(session, &situation));
    let state = session.state();
    let menu = situation.sure_menu().filter(|_| state.end.is_none()).cloned();
    let is_in_place = situation.class() == Some(Class::FullScreen) && !situation.evidence.caret.full_screen;
    let highlights = if is_in_place && menu.is_none() { state.emulator.screen().highlights } else { Vec::new() };
    Excerpt { here, menu, highlights, ..Excerpt::default() }
}
