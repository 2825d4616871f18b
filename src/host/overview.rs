//! What the person's page learns of a session, and does to it apart from typing.

use super::open_request::declined;
use super::shared::Host;
use super::{modes, status};
use crate::gate::Answer;
use crate::model::limits::REASON_CHARS;
use crate::model::{Asked, Code, Error, Mode, Overview, Result, Standing, Verdict, timers, visible};
use crate::session::untracked;
use crate::session::{Session, timeline};

const COMMANDS: usize = 50;

pub async fn overview(host: &Host, session: &Session, with_commands: bool, answers: bool) -> Result<Overview> {
    let commands = if with_commands { timeline(session, COMMANDS).await? } else { Vec::new() };
    let request = host.open_request.for_page().map(|(id, request)| Asked {
        id,
        key: format!("{:x}", request.key),
        session: request.session.as_deref().map(visible),
        who: request.who.clone(),
        verb: request.verb.clone(),
        lines: match request.is_diff {
            true => request.text.split_terminator('\n').map(visible).collect(),
            false => request.text.split_inclusive('\n').map(visible).collect(),
        },
        is_diff: request.is_diff,
        facts: request.facts().into_iter().map(|(label, fact)| (label.into(), fact)).collect(),
        alike: request.alike.as_deref().map(visible),
    });
    if answers {
        host.open_request.watch();
        request.iter().for_each(|request| host.open_request.appeared(request.id));
    }
    let is_untracked = with_commands && untracked(session).is_some();
    let mut messages = host.conversation.messages(|_| true);
    messages.drain(..if with_commands { 0 } else { messages.len().saturating_sub(1) });
    Ok(Overview {
        info: status::info(host, session),
        size: host.size().clamped(),
        request,
        commands,
        untracked: is_untracked,
        messages,
    })
}

pub fn answer(host: &Host, Verdict { id, approved, alike, reason }: Verdict) -> Result<bool> {
    let gone = || Error::new(Code::Changed, "that request is no longer open");
    host.open_request.for_page().filter(|(open, _)| *open == id).ok_or_else(gone)?;
    let answer = match reason.trim() {
        _ if approved && host.open_request.shown_for(id).is_none_or(|time| time < timers::TOO_SOON) => {
            return Err(Error::new(Code::NotReady, "that request has only just appeared; read it, and approve again"));
        }
        _ if approved => Ok(if alike { Answer::Alike } else { Answer::Yes }),
        reason if reason.chars().count() > REASON_CHARS => {
            return Err(Error::new(
                Code::TooLarge,
                format!("a reason has at most {REASON_CHARS} characters; shorten it"),
            ));
        }
        reason => declined(reason),
    };
    host.open_request.answer(id, answer).then_some(true).ok_or_else(gone)
}

/// What this session tells another that asks about the person's sessions on `machine`.
pub fn standing(host: &Host, session: &Session, machine: &[String]) -> Standing {
    session.catch_up();
    let is_there = match crate::session::machine(session) {
        Some(names) => names.iter().any(|name| machine.contains(name)),
        None => machine.is_empty(),
    };
    let mode_there = is_there.then(|| host.keyboard.with_gate(|gate| gate.mode()));
    Standing { is_attended: host.is_attended() || host.open_request.is_watched(), mode_there }
}

pub fn set_mode(host: &Host, mode: Mode) -> Result<Mode> {
    modes::switch(host, modes::PERSON, |gate| {
        gate.set(mode);
        Ok(())
    })
}
