//! What the person's page learns of a session, and does to it apart from typing.

use super::shared::Host;
use super::{modes, status};
use crate::gate::Answer;
use crate::model::{Asked, Code, Error, Mode, Overview, Result, Verdict, timers, visible};
use crate::session::untracked;
use crate::session::{Session, timeline};

const COMMANDS: usize = 50;
const REASON_CHARS: usize = 300;

pub async fn overview(host: &Host, session: &Session, with_commands: bool, answers: bool) -> Result<Overview> {
    let commands = if with_commands { timeline(session, COMMANDS).await? } else { Vec::new() };
    let request = host.open_request.open().map(|(id, request)| Asked {
        id,
        who: request.who.clone(),
        verb: request.verb.into(),
        lines: request.text.split_inclusive('\n').map(visible).collect(),
    });
    if answers {
        host.open_request.watch();
        request.iter().for_each(|request| host.open_request.appeared(request.id));
    }
    let is_untracked = with_commands && untracked(session).is_some();
    Ok(Overview {
        info: status::info(host, session),
        size: host.size().clamped(),
        request,
        commands,
        untracked: is_untracked,
    })
}

pub fn answer(host: &Host, Verdict { id, approved, reason }: Verdict) -> Result<bool> {
    let gone = || Error::new(Code::Changed, "that request is no longer open");
    host.open_request.open().filter(|(open, _)| *open == id).ok_or_else(gone)?;
    let answer = match reason.trim() {
        _ if approved && host.open_request.shown_for().is_none_or(|time| time < timers::TOO_SOON) => {
            return Err(Error::new(Code::NotReady, "that request has only just appeared; read it, and approve again"));
        }
        _ if approved => Ok(Answer::Yes),
        "" => Ok(Answer::No),
        reason if reason.chars().count() > REASON_CHARS => {
            return Err(Error::new(
                Code::TooLarge,
                format!("a reason has at most {REASON_CHARS} characters; shorten it"),
            ));
        }
        reason => {
            Err(Error::new(Code::Declined, format!("the person said no, and gave this reason: {}", visible(reason))))
        }
    };
    host.open_request.settle(id, answer).then_some(true).ok_or_else(gone)
}

pub fn set_mode(host: &Host, mode: Mode) -> Result<Mode> {
    modes::switch(host, "person", |gate| {
        gate.set(mode);
        Ok(())
    })
}
