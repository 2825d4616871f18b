//! Makes an act's entry in the audit. What the terminal doesn't echo may be a password, whatever the prompt looked like,
//! so an input's text is stored only where it is sure to be shown, or once it has been.

use std::rc::Rc;

use tokio::task::spawn_local;
use tokio::time::{Instant, sleep};

use super::act::Act;
use super::password;
use crate::model::{Caret, Input, Key, KeyCode, Modifiers, Who, timers};
use crate::session::observe::place;
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::session::state::screen::Pin;
use crate::shell::{Class, Program};
use crate::store::Entry;
use crate::term::is_echoed;

const AT_PASSWORD: &str = "at a password prompt";
const NOT_ECHOED: &str = "what wasn't echoed is left out";

/// How much output is searched for an echo, besides the input's own size.
const OUTPUT_BYTES: usize = 64 << 10;

/// What may be stored of an act's text.
pub enum Storing {
    All,
    /// It was for a password prompt.
    Secret,
    /// It wasn't typed, and might not have been echoed.
    Unseen,
    /// What is echoed of it, having been typed at this cursor.
    Echoed(Caret, Pin),
}

impl Storing {
    /// For an act that is about to be typed.
    pub fn typed(session: &Session, act: &Act, situation: &Situation, is_secret: bool) -> Self {
        let (caret, text) = (&situation.evidence.caret, act.characters());
        let is_at_shell = situation.hooked().is_some() && !text.trim_end().contains('\n');
        match act {
            _ if is_secret => Self::Secret,
            // A run goes only to a prompt that has echoed something.
            Act::Input(_) if !(text.trim().is_empty() || is_at_shell) => {
                Self::Echoed(caret.clone(), session.pin(caret.line))
            }
            _ => Self::All,
        }
    }

    /// For an act that hasn't been typed.
    pub fn untyped(session: &Session, act: &Act, is_secret: bool) -> Self {
        let text = act.characters();
        match act {
            _ if is_secret => return Self::Secret,
            Act::Arm(_) if !text.trim().is_empty() => return Self::Unseen,
            Act::Input(_) | Act::Run(_) if !act.is_ctrl_c() => {}
            _ => return Self::All,
        }
        let situation = Situation::of(session);
        let is_prompt =
            |class: Class| matches!(class, Class::Prompt(Program::Shell | Program::Other) | Class::Continuation);
        let inner = || situation.within_multiplexer(false).filter(|_| place::has_multiplexer(session, &situation));
        let would_echo = situation.hooked().is_some()
            || situation.evidence.tty.is_some_and(|tty| tty.echo && tty.is_line_mode())
            || situation.classified.into_iter().chain(inner()).any(|seen| is_prompt(seen.class));
        let is_for_prompt = match act {
            Act::Run(_) => would_echo || situation.evidence.caret.is_blank(),
            _ => text.trim().is_empty() || (would_echo && !text.trim_end().contains('\n')),
        };
        match password::classify(session, &situation) {
            Some(_) => Self::Secret,
            None if is_for_prompt => Self::All,
            None => Self::Unseen,
        }
    }
}

/// The text of `act`, with `…` for each line that `is_shown` denies, or for each character that a key types.
fn without_unshown(act: &Act, is_shown: &dyn Fn(&str) -> bool) -> (String, bool) {
    let shown = |line: &str| line.trim().is_empty() || is_shown(line);
    let characters = act.characters();
    if characters.lines().all(shown) {
        return (act.describe().2, true);
    }
    let text = match act {
        Act::Input(Input::Keys(keys)) => {
            let is_plain = |key: &Key| matches!(key.code, KeyCode::Char(_)) && key.modifiers == Modifiers::default();
            let mut names: Vec<_> =
                keys.iter().map(|key| if is_plain(key) { "…".into() } else { key.to_string() }).collect();
            names.dedup_by(|next, last| next == "…" && last == "…");
            names.join(" ")
        }
        Act::Arm(arm) => format!("after {:?}: …", arm.after),
        _ => characters.split('\n').map(|line| if shown(line) { line } else { "…" }).collect::<Vec<_>>().join("\n"),
    };
    (text, false)
}

/// The text of `act` as far as it has been echoed since it was typed `at` a cursor, and whether that is all of it.
fn echoed(session: &Session, act: &Act, at: &Caret) -> (String, bool) {
    let snapshot = session.snapshot(Some(at.line));
    let (first, lines): (_, Vec<&str>) = match snapshot.full_screen() {
        Some(screen) if at.full_screen => (at.line.0 as usize - 1, screen.rows.iter().map(String::as_str).collect()),
        _ if at.full_screen => (0, Vec::new()),
        _ => {
            let start = snapshot.recent.first().map_or(snapshot.live.first, |chunk| chunk.first);
            let all = snapshot.recent.iter().flat_map(|chunk| chunk.text.lines());
            let all = all.chain(snapshot.live.lines.iter().map(String::as_str)).skip(at.line.since(start) as usize);
            let most = OUTPUT_BYTES + 2 * act.characters().len();
            let near =
                all.scan(0, |size, line| (std::mem::replace(size, *size + line.len() + 1) < most).then_some(line));
            (0, near.collect())
        }
    };
    let is_echoed = is_echoed(&lines, first, &at.before);
    without_unshown(act, &|line| is_echoed(&session.masker.command(line)))
}

/// Adds what was decided about `act` to the audit.
pub fn record(session: &Rc<Session>, who: &Who, act: &Act, storing: Storing, decision: &str, note: Option<&str>) {
    // The terminal's own lines follow the first.
    let note = note.map(|note| note.lines().next().unwrap_or_default().to_owned());
    let fill = move |entry: &mut Entry, text: Option<String>, why: Option<&str>| {
        (entry.text, entry.note) = (text, note.clone().or(why.map(String::from)));
    };
    let mut entry = Entry {
        by: if let Who::Agent(reader) = who { Some(reader.clone()) } else { None },
        kind: Some(act.describe().0.into()),
        decision: Some(decision.into()),
        event: "input".into(),
        ..Entry::default()
    };
    let (text, is_whole) = match &storing {
        Storing::All => (act.describe().2, true),
        Storing::Secret => {
            fill(&mut entry, None, Some(AT_PASSWORD));
            return session.audit(entry);
        }
        Storing::Unseen => without_unshown(act, &|_| false),
        Storing::Echoed(at, _) => echoed(session, act, at),
    };
    fill(&mut entry, Some(text), (!is_whole).then_some(NOT_ECHOED));
    let (Storing::Echoed(at, pin), false) = (storing, is_whole) else { return session.audit(entry) };
    let (id, session, act) = (session.audit_queue.add_unsettled(entry), Rc::clone(session), act.clone());
    spawn_local(async move {
        let (start, mut pause) = (Instant::now(), timers::OUTPUT_PAUSE);
        let (text, is_whole) = loop {
            sleep(pause).await;
            session.draw();
            match echoed(&session, &act, &at) {
                (_, false) if start.elapsed() < timers::ECHO => pause = (pause * 2).min(timers::SETTLED),
                found => break found,
            }
        };
        drop(pin);
        session.audit_queue.settle(id, |entry| fill(entry, Some(text), (!is_whole).then_some(NOT_ECHOED)));
        session.write_audit(false);
    });
}
