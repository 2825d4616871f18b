//! Carries out an agent's act: at once, or once the person has approved it. A request belongs to the session,
//! so it outlasts a call that runs out of time, but not one that is cancelled.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::sync::{oneshot, watch};
use tokio::time::{timeout, timeout_at};

use super::act::Act;
use super::audience::Notice;
use super::consent::{Consent, Context};
use super::desk::Ticket;
use super::feed::Event;
use super::pump::Order;
use super::session::Session;
use super::situation::Situation;
use super::{arming, control, password, place, polling, run, typing};
use crate::gate::{Answer, Request};
use crate::model::{Closed, Code, Done, Error, Input, Result, Started, Ties, Typed, Whereabouts, Who};
use crate::store::Entry;

/// How long approved input may wait for its turn.
const APPROVED: Duration = Duration::from_secs(10);

/// How long armed input may wait for its turn. Later, its moment has passed.
const FIRING: Duration = Duration::from_secs(1);

/// An answer that comes as a call's time runs out gets this long to take effect.
const GRACE: Duration = Duration::from_secs(1);

/// An act that the person is asked about.
struct Asked {
    who: Who,
    act: Act,
    ties: Ties,
    context: Option<Context>,
    key: Option<String>,
    secret: bool,
}

/// Adds what was decided about `act` to the audit. A `secret` one's text is left out.
pub fn audit(session: &Session, who: &Who, act: &Act, secret: bool, decision: &str, note: Option<&str>) {
    let (kind, _, text) = act.describe();
    // The terminal's own lines follow the first.
    let note = note.and_then(|note| note.lines().next()).or(secret.then_some("at a password prompt"));
    session.audit.record(Entry {
        by: if let Who::Agent(reader) = who { Some(reader.clone()) } else { None },
        kind: Some(kind.into()),
        text: Some(text).filter(|_| !secret),
        decision: Some(decision.into()),
        note: note.map(String::from),
        ..Entry::now("input")
    });
}

/// Writes the audit's entry when an attempt ends, even if that is because it was cancelled.
struct Attempt<'a> {
    consent: Consent<'a>,
    decision: Option<(String, Option<String>)>,
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let Consent { session, who, act, findings, .. } = &self.consent;
        let cancelled = || ("cancelled".into(), Some("the call was cancelled; some of it may have been typed".into()));
        let (decision, note) = self.decision.take().unwrap_or_else(cancelled);
        let went_ahead = ["allowed", "approved", "edited"].contains(&decision.as_str());
        // A refusal for any other cause may have come at a password prompt too.
        let is_typing = matches!(act, Act::Input(_) | Act::Run(_)) && !act.is_ctrl_c();
        let at_password = || !went_ahead && is_typing && password::sighting(session, &Situation::of(session)).is_some();
        audit(session, who, act, findings.lock().secret || at_password(), &decision, note.as_deref());
        if let Who::Agent(reader) = who {
            session.audit.release(reader);
        }
    }
}

impl Attempt<'_> {
    /// `decision` is what the audit calls it if it goes ahead.
    async fn make(&mut self, session: &Arc<Session>, deadline: Instant, decision: &str) -> Result<Done> {
        let consent = &self.consent;
        if let Who::Agent(reader) = consent.who {
            session.audit.hold(reader);
        }
        let done = match consent.act {
            Act::Input(input) if consent.edits => typing::offer(consent, input, deadline).await,
            Act::Input(input) => typing::type_in(consent, input, deadline).await.map(Done::Input),
            Act::Arm(arm) => arming::arm(session, consent, arm).map(|()| Done::Armed),
            Act::Line(signal, act) => control::work_line(session, consent, signal, *act).await.map(Done::Signal),
            Act::Run(run) => run::start(session, consent, run, deadline).await.map(Done::Run),
            Act::Resize { cols, rows } => control::resize(consent, *cols, *rows).await.map(Done::Resize),
            Act::Signal { signal, pid } => control::signal(consent, signal, *pid).map(Done::Signal),
            Act::Close(grace) => control::close(session, consent, *grace).await.map(Done::Close),
            Act::Destroy => control::destroy(consent).await.map(|end| Done::Close(Closed { end, killed: Vec::new() })),
            Act::Clear => control::clear(consent).await.map(|()| Done::Clear),
            Act::Start(_) => control::start(session).await.map(|()| Done::Start),
        };
        // A run says so in its result.
        let done = match (done, consent.act) {
            (Err(Error { here: Some(here), message, .. }), Act::Run(_)) => {
                let (why, last_lines) = message.split_once('\n').unwrap_or((&message, ""));
                Ok(Done::Run(Started::Moved { here: *here, last_lines: last_lines.into(), why: Some(why.into()) }))
            }
            (done, _) => done,
        };
        self.decision = Some(match &done {
            Err(error) if error.code == Code::Approval => ("asked".into(), None),
            Err(error) if error.code == Code::Declined && consent.edits => (decision.into(), None),
            Err(error) => (error.code.to_string(), Some(error.message.clone())),
            Ok(Done::Run(Started::Moved { why, .. })) => (Code::Changed.to_string(), why.clone()),
            Ok(Done::Input(Typed { taken, total, .. })) if taken < total => {
                (decision.into(), Some(format!("only the first {taken} of {total} bytes were typed")))
            }
            Ok(_) => (decision.into(), None),
        });
        let did = match &done {
            Ok(Done::Input(_) | Done::Run(Started::Typed { .. })) if !consent.edits => "typed",
            Ok(Done::Signal(_)) => "sent a signal",
            Ok(Done::Armed) => "armed an input",
            _ => return done,
        };
        if session.presence.is_shown() {
            session.order(Order::Notice(Notice::aside(format!("{} {did}", consent.who.label()))));
        }
        done
    }
}

pub async fn submit(session: &Arc<Session>, who: Who, act: Act, mut ties: Ties, deadline: Instant) -> Result<Done> {
    if session.held.load(Ordering::Acquire) && !matches!(act, Act::Close(_)) {
        return Err(Error::new(
            Code::Busy,
            "its program starts only once the person has approved that; wait with read",
        ));
    }
    if !matches!(act, Act::Resize { .. }) {
        session.desk.withdraw(
            Some(&who),
            Error::new(Code::Declined, "a later input of yours has replaced this one, which was not typed"),
        );
    }
    if ties.seen.is_none() && matches!(act, Act::Input(_) | Act::Run(_)) {
        ties.seen = Some(place::now(session));
    }
    let mut attempt = Attempt { consent: Consent::new(session, &who, &act, ties.clone(), None, false), decision: None };
    let done = attempt.make(session, deadline, "allowed").await;
    let (question, secret) = {
        let mut findings = attempt.consent.findings.lock();
        (findings.question.take(), findings.secret)
    };
    drop(attempt);
    let Some(question) = question.filter(|_| done.as_ref().is_err_and(|error| error.code == Code::Approval)) else {
        return done;
    };
    let asked = Asked { who, act, ties, context: Some(question.context), key: question.key, secret };
    follow(session, ask(session, asked, question.request)?, deadline).await
}

/// Types input that was armed at `armed_at`, unless the gate now refuses it. Nobody is asked.
pub async fn fire(
    session: &Arc<Session>,
    who: &Who,
    input: Input,
    armed_at: Whereabouts,
    approved: bool,
) -> Result<()> {
    let act = Act::Input(input);
    let mut attempt =
        Attempt { consent: Consent::new(session, who, &act, Ties::default(), None, false), decision: None };
    attempt.consent.armed_at = Some(armed_at);
    attempt.consent.approved_ahead = approved;
    match attempt.make(session, Instant::now() + FIRING, if approved { "approved" } else { "allowed" }).await {
        Err(error) if error.code == Code::Approval => {
            let error = Error::new(Code::Denied, "it would now need the person's approval; arm it again");
            attempt.decision = Some((error.code.to_string(), Some(error.message.clone())));
            Err(error)
        }
        Ok(Done::Input(Typed { taken, total, stopped, .. })) if taken < total || stopped.is_some() => {
            let (code, why) =
                stopped.map_or((Code::NotReady, String::new()), |error| (error.code, format!(": {}", error.message)));
            Err(Error::new(code, format!("only the first {taken} of {total} bytes were typed{why}")))
        }
        done => done.map(drop),
    }
}

/// Asks whether the session's own program may start.
pub fn ask_to_start(session: &Arc<Session>, who: Who, request: Request) -> Result<()> {
    let act = Act::Start(request.text.clone());
    audit(session, &who, &act, false, "asked", None);
    ask(session, Asked { who, act, ties: Ties::default(), context: None, key: None, secret: false }, request).map(drop)
}

fn ask(session: &Arc<Session>, asked: Asked, request: Request) -> Result<Ticket> {
    let refused = |error: &Error| {
        audit(session, &asked.who, &asked.act, asked.secret, &error.code.to_string(), Some(&error.message))
    };
    let (id, answered) = session.desk.post(&asked.who, request).inspect_err(refused)?;
    let (who, (done, outcome), host) = (asked.who.clone(), watch::channel(None), Arc::clone(session));
    let task = tokio::spawn(async move {
        let outcome = see_through(&host, id, &asked, answered).await;
        let unstarted = outcome.as_ref().err().filter(|_| matches!(asked.act, Act::Start(_))).map(|error| error.code);
        done.send_replace(Some(outcome));
        if let Some(code) = unstarted {
            host.feed.push(Event::Note(format!("the program was never started: {code}")));
            host.hang_up();
        }
    });
    let ticket = Ticket { id, who, outcome, task: task.abort_handle() };
    session.desk.keep(ticket.clone());
    session.order(Order::Desk);
    Ok(ticket)
}

async fn see_through(
    session: &Arc<Session>,
    id: u64,
    asked: &Asked,
    mut answered: oneshot::Receiver<Result<Answer>>,
) -> Result<Done> {
    let answer = match timeout(session.ask_timeout, &mut answered).await {
        Ok(answer) => answer,
        Err(_) => {
            let message = format!(
                "nobody answered within {:?}, so the request is withdrawn; tell the person",
                session.ask_timeout
            );
            session.desk.settle(id, Err(Error::new(Code::NoAnswer, message)));
            answered.await
        }
    };
    session.order(Order::Desk);
    let answer =
        answer.unwrap_or_else(|lost| Err(Error::failed("ask the person", lost))).and_then(|answer| match answer {
            Answer::No => {
                Err(Error::new(Code::Declined, "the person said no; ask them what they want, and don't go round it"))
            }
            answer => Ok(answer),
        });
    let Asked { who, act, ties, context, key, secret } = asked;
    let answer =
        answer.inspect_err(|error| audit(session, who, act, *secret, &error.code.to_string(), Some(&error.message)))?;
    if let Some(key) = key.clone().filter(|_| answer == Answer::Always && !secret) {
        session.desk.trust(key);
    }
    let edits = answer == Answer::Edit;
    let mut attempt =
        Attempt { consent: Consent::new(session, who, act, ties.clone(), context.clone(), edits), decision: None };
    let done = match polling::look(session).await {
        Ok(()) => attempt.make(session, Instant::now() + APPROVED, if edits { "edited" } else { "approved" }).await,
        Err(error) => {
            attempt.decision = Some((error.code.to_string(), Some(error.message.clone())));
            Err(error)
        }
    };
    let why_not = match &done {
        Ok(Done::Run(Started::Moved { .. })) | Err(Error { code: Code::Changed, .. }) => {
            "the terminal has moved on since it asked"
        }
        Err(Error { code: Code::PersonTyping, .. }) => "you have an unfinished line",
        Err(Error { code: Code::Declined, .. }) | Ok(_) => return done,
        Err(error) => error.message.split(';').next().unwrap_or_default(),
    };
    session.order(Order::Notice(Notice::new(format!("pairtty {}: not done, since {why_not}", session.name))));
    done
}

/// Withdraws a request whose call is dropped.
struct Cancel<'a>(&'a Session, Option<&'a Ticket>);

impl Drop for Cancel<'_> {
    fn drop(&mut self) {
        // A session that was spawned is no part of the call that waits for it.
        if let Some(ticket) = self.1.filter(|_| !self.0.held.load(Ordering::Acquire)) {
            if !self.0.desk.settle(ticket.id, Err(Error::new(Code::Declined, "the call that asked was cancelled"))) {
                ticket.task.abort();
            }
            self.0.desk.forget(ticket.id);
        }
    }
}

async fn follow(session: &Session, ticket: Ticket, deadline: Instant) -> Result<Done> {
    let (mut outcome, mut cancel) = (ticket.outcome.clone(), Cancel(session, Some(&ticket)));
    let is_open = || session.desk.open().is_some_and(|(id, _)| id == ticket.id);
    let _ = timeout_at(deadline.into(), outcome.wait_for(Option::is_some)).await.is_ok();
    if !is_open() {
        let _ = timeout(GRACE, outcome.wait_for(Option::is_some)).await.is_ok();
    }
    cancel.1 = None;
    let (done, is_lost) = (outcome.borrow().clone(), outcome.has_changed().is_err());
    if done.is_some() || is_lost {
        session.desk.forget(ticket.id);
        return done.unwrap_or_else(|| {
            Err(Error::new(Code::Declined, "another call of yours has cancelled the request; read"))
        });
    }
    let is_attended = session.presence.is_attended() || session.company().attended || session.desk.is_watched();
    let state = match (is_open(), is_attended) {
        (true, true) => "the person has been asked".into(),
        (true, false) => format!("nobody is attached, so ask the person to run pairtty attach {}", session.name),
        (false, _) => "the person has answered, and is still at the keyboard".into(),
    };
    Err(Error::new(Code::Approval, state))
}

/// Goes on waiting for the request of `who`'s that an earlier call has left.
pub async fn carry_on(session: &Session, who: &Who, deadline: Instant) -> Result<Done> {
    match session.desk.ticket(who) {
        Some(ticket) => follow(session, ticket, deadline).await,
        None => Ok(Done::Nothing),
    }
}
