//! What the person's page learns of a session, and does to it apart from typing.

use super::desk::TOO_SOON;
use super::session::Session;
use super::situation::Situation;
use super::{status, switches};
use crate::gate::Answer;
use crate::model::{Asked, Code, Error, Mode, Overview, Result, Verdict, visible};

const COMMANDS: usize = 50;
const REASON_CHARS: usize = 300;

pub async fn overview(session: &Session, with_commands: bool, answers: bool) -> Result<Overview> {
    let commands = if with_commands { status::timeline(session, COMMANDS).await? } else { Vec::new() };
    let request = session.desk.open().map(|(id, request)| Asked {
        id,
        who: request.who.clone(),
        verb: request.verb.into(),
        lines: request.text.split_inclusive('\n').map(visible).collect(),
    });
    if answers {
        session.desk.watch();
        request.iter().for_each(|request| session.desk.appeared(request.id));
    }
    let untracked = with_commands && status::untracked(session, &Situation::of(session)).is_some();
    Ok(Overview { info: session.info(), size: session.size().clamped(), request, commands, untracked })
}

pub fn answer(session: &Session, Verdict { id, approved, reason }: Verdict) -> Result<bool> {
    let gone = || Error::new(Code::Changed, "that request is no longer open");
    session.desk.open().filter(|(open, _)| *open == id).ok_or_else(gone)?;
    let answer = match reason.trim() {
        _ if approved && session.desk.shown_for().is_none_or(|time| time < TOO_SOON) => {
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
    session.desk.settle(id, answer).then_some(true).ok_or_else(gone)
}

pub fn set_mode(session: &Session, mode: Mode) -> Result<Mode> {
    switches::switch(session, "person", |gate| {
 gate.set(mode);
 Ok(())
 })
}
