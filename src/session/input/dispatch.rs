//! Carries out an agent's act: at once, or once the person has approved it. A request belongs to the session,
//! so it outlasts a call that runs out of time, but not one that is cancelled.

use std::rc::Rc;

use futures_util::FutureExt;
use tokio::sync::{oneshot, watch};
use tokio::task::spawn_local;
use tokio::time::{Instant, timeout, timeout_at};

use super::act::Act;
use super::approvals::PendingRequest;
use super::audit::{Storing, record};
use super::authorize::{Authorization, Findings};
use super::request::{Context, Stop, Trust};
use super::{authorize, interrupt, triggers, typing};
use crate::config::Policy;
use crate::gate::{Answer, Request, Ruling};
use crate::judge::Language;
use crate::model::{Code, Done, Error, Input, Intent, Mode, Result, Started, Ties, Typed, Whereabouts, Who, timers};
use crate::session::observe::external;
use crate::session::observe::place::whereabouts_now;
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::session::run::start::start;

/// An act that the person is asked about.
struct Asked {
    who: Who,
    act: Act,
    ties: Ties,
    context: Option<Context>,
    trust: Trust,
    secret: bool,
}

/// Adds an act that hasn't been typed to the audit. A `secret` one was for a password prompt.
fn audit(session: &Rc<Session>, who: &Who, act: &Act, secret: bool, decision: &str, note: Option<&str>) {
    record(session, who, act, Storing::untyped(session, act, secret), decision, note);
}

/// Writes the audit's entry when an attempt ends, even if that is because it was cancelled.
struct Attempt<'a> {
    session: &'a Rc<Session>,
    authorization: Authorization<'a>,
    decision: Option<(String, Option<String>)>,
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let (session, Authorization { who, act, findings, .. }) = (self.session, &self.authorization);
        let cancelled = || ("cancelled".into(), Some("the call was cancelled; some of it may have been typed".into()));
        let (decision, note) = self.decision.take().unwrap_or_else(cancelled);
        let Findings { secret, storing, .. } = findings.take();
        let storing = storing.unwrap_or_else(|| Storing::untyped(session, act, secret));
        record(session, who, act, storing, &decision, note.as_deref());
        if let Who::Agent(reader) = who {
            session.audit_queue.end_input(reader);
            session.write_audit(false);
        }
    }
}

impl<'a> Attempt<'a> {
    fn new(session: &'a Rc<Session>, who: &'a Who, act: &'a Act, ties: Ties) -> Self {
        Self { session, authorization: Authorization::new(session, who, act, ties), decision: None }
    }

    /// `decision` is what the audit calls it if it goes ahead.
    async fn make(&mut self, deadline: Instant, decision: &str) -> Result<Done, Stop> {
        let (session, authorization) = (self.session, &self.authorization);
        if let Who::Agent(reader) = authorization.who {
            session.audit_queue.begin_input(reader);
        }
        let done = match authorization.act {
            Act::Input(input) if authorization.edits => {
                typing::offer(authorization, input, deadline).boxed_local().await
            }
            Act::Input(input) => typing::type_in(authorization, input, deadline).boxed_local().await.map(Done::Input),
            Act::Arm(arm) => triggers::arm(session, authorization, arm, fire).map(|()| Done::Armed),
            Act::Run(run) => start(session, authorization, run, deadline).boxed_local().await.map(Done::Run),
            Act::File(act) => {
                start(session, authorization, &act.run(authorization.who), deadline).boxed_local().await.map(Done::Run)
            }
            act => perform(authorization, act).boxed_local().await,
        };
        let done = match done {
            Ok(done) => Ok(done),
            // A run says so in its result.
            Err(Stop::Refused(error)) => match (&error.here, authorization.act, error.parts()) {
                (Some(here), Act::Run(_), (why, last_lines)) => Ok(Done::Run(Started::Moved {
                    here: (**here).clone(),
                    last_lines: last_lines.into(),
                    why: Some(why.into()),
                })),
                _ => Err(error),
            },
            Err(ask) => {
                self.decision = Some(("asked".into(), None));
                return Err(ask);
            }
        };
        self.decision = Some(match &done {
            Err(error) if error.code == Code::Declined && authorization.edits => (decision.into(), None),
            Err(error) => (error.code.to_string(), Some(error.message.clone())),
            Ok(Done::Run(Started::Moved { why, .. })) => (Code::Changed.to_string(), why.clone()),
            Ok(Done::Input(Typed { taken, total, .. })) if taken < total => {
                (decision.into(), Some(format!("only the first {taken} of {total} bytes were typed")))
            }
            Ok(_) => (decision.into(), None),
        });
        let did = match &done {
            Ok(_) if matches!(authorization.act, Act::File(_)) => return Ok(done?),
            Ok(Done::Input(_) | Done::Run(Started::Typed { .. })) if !authorization.edits => "typed",
            Ok(Done::Signal(_)) => "sent a signal",
            Ok(Done::Armed) => "armed an input",
            _ => return Ok(done?),
        };
        session.person.hint(format!("{} {did}", authorization.who.label()));
        Ok(done?)
    }
}

/// Has the host carry out an act that types nothing.
async fn perform(authorization: &Authorization<'_>, act: &Act) -> Result<Done, Stop> {
    let session = authorization.session;
    if let Act::Destroy = act {
        external::catch_up(session).await?;
    }
    let mut done = session.host.perform(act, &|| authorization.check(&Situation::of(session))).await?;
    if let Done::Signal(signalled) = &mut done {
        signalled.processes.iter_mut().for_each(|process| process.command = session.masker.command(&process.command));
    }
    if let Act::Clear = act {
        // Only what is left can show where later text goes on. The next call looks if this can't.
        let _ = external::look(session).await;
    }
    Ok(done)
}

pub async fn submit(
    session: &Rc<Session>,
    who: Who,
    act: Act,
    mut ties: Ties,
    intent: Intent,
    deadline: Instant,
) -> Result<Done> {
    if session.host.is_held() && !matches!(act, Act::Close(_)) {
        return Err(Error::new(
            Code::Busy,
            "its program starts only once the person has approved that; wait with read",
        ));
    }
    if !matches!(act, Act::Resize { .. }) {
        while let Some(PendingRequest { id, .. }) = session.approvals.pending(&who) {
            let why = "a later input of yours has replaced this one, which was not typed";
            session.person.withdraw(id, Error::new(Code::Declined, why));
            session.approvals.forget(id);
        }
    }
    if ties.seen.is_none() && matches!(act, Act::Input(_) | Act::Run(_) | Act::File(_)) {
        ties.seen = Some(whereabouts_now(session));
    }
    let mut attempt = Attempt::new(session, &who, &act, ties.clone());
    attempt.authorization.made = interrupt::made(session, &intent);
    let done = attempt.make(deadline, "allowed").await;
    let secret = attempt.authorization.findings.borrow().secret;
    drop(attempt);
    let Err(Stop::Ask(question)) = done else { return done.map_err(Stop::into_error) };
    let asked = Asked { who, act, ties, context: Some(question.context), trust: question.trust, secret };
    follow(session, ask(session, asked, Request { intent, ..question.request })?, deadline).await
}

/// Types input that was armed at `armed_at`, unless the gate now refuses it. Nobody is asked.
async fn fire(session: Rc<Session>, who: Who, input: Input, armed_at: Whereabouts, approved: bool) -> Result<()> {
    let (session, who) = (&session, &who);
    let act = Act::Input(input);
    let mut attempt = Attempt::new(session, who, &act, Ties::default());
    attempt.authorization.armed_at = Some(armed_at);
    attempt.authorization.approved_ahead = approved;
    match attempt.make(Instant::now() + timers::READY, if approved { "approved" } else { "allowed" }).await {
        Err(stop) => {
            let error = stop.into_error();
            attempt.decision = Some((error.code.to_string(), Some(error.message.clone())));
            Err(error)
        }
        Ok(Done::Input(Typed { taken, total, stopped, .. })) if taken < total || stopped.is_some() => {
            let (code, why) =
                stopped.map_or((Code::NotReady, String::new()), |error| (error.code, format!(": {}", error.message)));
            Err(Error::new(code, format!("only the first {taken} of {total} bytes were typed{why}")))
        }
        Ok(_) => Ok(()),
    }
}

/// What the person must be asked before `who` may start a session with `line` in `mode`, if anything.
pub fn judge_start(who: &Who, line: String, mode: Mode, policy: &Policy) -> Result<Option<Request>> {
    if mode > Mode::Ask {
        let message = format!("the person has new sessions start in mode {mode}, so agents can't spawn any; ask them");
        return Err(Error::new(Code::Denied, message));
    }
    authorize::check_unmasked(&line)?;
    let ruling = Ruling::of(&line, Language::Unknown, policy);
    let request = || Request {
        who: who.label(),
        verb: "start".into(),
        text: line,
        reason: ruling.reason(policy),
        ..Request::default()
    };
    ruling.verdict(mode, policy)?.is_none().then(|| authorize::within_limit(request())).transpose()
}

/// Adds the start of an agent's session to the audit, and makes the `request` that it needs.
pub fn note_start(session: &Rc<Session>, who: Who, line: String, request: Option<Request>) -> Result<()> {
    let act = Act::Start(line);
    audit(session, &who, &act, false, if request.is_some() { "asked" } else { "allowed" }, None);
    let asked = Asked { who, act, ties: Ties::default(), context: None, trust: Trust::default(), secret: false };
    request.map_or(Ok(()), |request| ask(session, asked, request).map(drop))
}

fn ask(session: &Rc<Session>, asked: Asked, request: Request) -> Result<PendingRequest> {
    let refused = |error: &Error| {
        audit(session, &asked.who, &asked.act, asked.secret, &error.code.to_string(), Some(&error.message))
    };
    let (id, answered) = session.person.ask(request).inspect_err(refused)?;
    let (who, (done, outcome), owner) = (asked.who.clone(), watch::channel(None), Rc::clone(session));
    let task = spawn_local(async move {
        let outcome = await_approval(&owner, id, &asked, answered).await;
        let unstarted = outcome.as_ref().err().filter(|_| matches!(asked.act, Act::Start(_))).map(|error| error.code);
        done.send_replace(Some(outcome));
        unstarted.into_iter().for_each(|code| owner.host.abandon(code));
    });
    let pending = PendingRequest { id, who, outcome, task: task.abort_handle() };
    session.approvals.keep(pending.clone());
    Ok(pending)
}

async fn await_approval(
    session: &Rc<Session>,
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
            session.person.withdraw(id, Error::new(Code::NoAnswer, message));
            answered.await
        }
    };
    let answer =
        answer.unwrap_or_else(|lost| Err(Error::failed("ask the person", lost))).and_then(|answer| match answer {
            Answer::No => {
                Err(Error::new(Code::Declined, "the person said no; ask them what they want, and don't go round it"))
            }
            answer => Ok(answer),
        });
    let Asked { who, act, ties, context, trust, secret } = asked;
    let answer =
        answer.inspect_err(|error| audit(session, who, act, *secret, &error.code.to_string(), Some(&error.message)))?;
    trust.given_by(answer).filter(|_| !secret).for_each(|key| session.approvals.trust(key.clone()));
    let edits = answer == Answer::Edit;
    let mut attempt = Attempt::new(session, who, act, ties.clone());
    (attempt.authorization.approved, attempt.authorization.edits) = (context.clone(), edits);
    let done = match external::look(session).await {
        Ok(()) => attempt
            .make(Instant::now() + timers::UNATTENDED, if edits { "edited" } else { "approved" })
            .await
            .map_err(Stop::into_error),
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
        Err(Error { code: Code::Denied | Code::Private, .. }) => "agent input is off",
        Err(Error { code: Code::PasswordPrompt, .. }) => "a password is being asked for",
        Err(Error { code: Code::NotReady | Code::Busy, .. }) => "the terminal wasn't ready for it",
        Err(error) => error.parts().0,
    };
    session.person.tell(format!("pairtty {}: not done, since {why_not}", session.name));
    done
}

/// Withdraws a request whose call is dropped.
struct Cancel<'a>(&'a Session, Option<&'a PendingRequest>);

impl Drop for Cancel<'_> {
    fn drop(&mut self) {
        // A session that was spawned is no part of the call that waits for it.
        if let Some(pending) = self.1.filter(|_| !self.0.host.is_held()) {
            if !self.0.person.withdraw(pending.id, Error::new(Code::Declined, "the call that asked was cancelled")) {
                pending.task.abort();
            }
            self.0.approvals.forget(pending.id);
        }
    }
}

async fn follow(session: &Session, pending: PendingRequest, deadline: Instant) -> Result<Done> {
    let (mut outcome, mut cancel) = (pending.outcome.clone(), Cancel(session, Some(&pending)));
    let is_open = || session.person.open_request() == Some(pending.id);
    let _ = timeout_at(deadline, outcome.wait_for(Option::is_some)).await.is_ok();
    if !is_open() {
        let _ = timeout(timers::READY, outcome.wait_for(Option::is_some)).await.is_ok();
    }
    cancel.1 = None;
    let (done, is_lost) = (outcome.borrow().clone(), outcome.has_changed().is_err());
    if done.is_some() || is_lost {
        session.approvals.forget(pending.id);
        return done.unwrap_or_else(|| {
            Err(Error::new(Code::Declined, "another call of yours has cancelled the request; read"))
        });
    }
    Err(Error::new(Code::Approval, state_of(session, &pending)))
}

fn state_of(session: &Session, pending: &PendingRequest) -> String {
    match (session.person.open_request() == Some(pending.id), session.person.is_attending()) {
        (true, true) => "the person has been asked".into(),
        (true, false) => format!("nobody is attached, so ask the person to run pairtty attach {}", session.name),
        (false, _) => "the person has answered, and is still at the keyboard".into(),
    }
}

/// How the request of `who`'s stands, if there is one.
pub fn request_state(session: &Session, who: &Who) -> Option<String> {
    session.approvals.pending(who).map(|pending| state_of(session, &pending))
}

/// Goes on waiting for the request of `who`'s that an earlier call has left.
pub async fn carry_on(session: &Session, who: &Who, deadline: Instant) -> Result<Done> {
    match session.approvals.pending(who) {
        Some(pending) => follow(session, pending, deadline).await,
        None => Ok(Done::Nothing),
    }
}
