//! Says whether a program is waiting at what looks like a menu.

use super::{Class, Classification, Evidence, is_password};
use crate::model::{Certainty, Menu, MenuKind, timers};

/// Whether the looks of `menu` are enough, with what else can be seen.
pub fn counts(menu: &Menu, evidence: &Evidence) -> bool {
    // An editor may be showing such text, and beyond ssh it may be any output.
    let needs_proof = evidence.is_far() || evidence.caret.full_screen;
    !evidence.line_mode()
        && (menu.certainty != Certainty::Possible || !needs_proof)
        && (menu.kind != MenuKind::Field || asks_for_password(menu))
}

fn asks_for_password(menu: &Menu) -> bool {
    is_password(&menu.question) || is_password(&format!("{}:", menu.question.trim_end_matches(['.', '?'])))
}

/// What the program is waiting for, given the `menu` that counts, if there is one.
pub fn classify(menu: Option<&Menu>, evidence: &Evidence) -> Option<Classification> {
    let otherwise = evidence.classify();
    let is_password_prompt = otherwise.is_some_and(|otherwise| otherwise.class == Class::Password);
    let is_known = |menu: &Menu| {
        menu.kind != MenuKind::Field
            && (evidence.caret.full_screen || (is_password_prompt && menu.kind == MenuKind::Entry))
    };
    let Some(menu) = menu.filter(|menu| !is_known(menu)) else { return otherwise };
    let is_far = evidence.is_far();
    let (class, is_by_text) = match menu.kind {
        MenuKind::Dialog => (Class::FullScreen, false),
        MenuKind::Field => (Class::Password, true),
        MenuKind::Entry if asks_for_password(menu) => (Class::Password, true),
        MenuKind::Entry | MenuKind::List => (Class::Question, is_far),
    };
    let quiet = match (menu.certainty, is_far) {
        (Certainty::Plain, false) if class != Class::FullScreen => timers::DRAWN,
        (Certainty::Plain, _) | (_, false) => timers::SETTLED,
        (_, true) => timers::SUSPECTED,
    };
    (!evidence.is_busy()).then_some(Classification { class, quiet, by_text: is_by_text })
}
