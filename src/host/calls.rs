//! Answers the calls on one connection.

use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::spawn_local;
use tokio::time::timeout;

use super::bounds::update_bounds;
use super::external::screen;
use super::shared::Host;
use super::talk::{calls as talk, news, popup};
use super::transfer::driver;
use super::{attach, beside, control, files, forwarding, modes, nesting, overview, status, stop};
use crate::gate::Inner;
use crate::model::limits::GRACE_MS;
use crate::model::{
    Arm, Code, Done, Error, Excerpt, Info, LineAct, LineNo, Result, Run, Select, Started, Ties, Typed, Who,
};
use crate::session::{
    Act, Session, carry_on, catch_up, deadline, follow, forget_ended_shells, own_end, prompt_result, reported_state,
    selection, submit, watch_for_password,
};
use crate::store;
use crate::sys::socket::Stream;
use crate::tmux::Pane;
use crate::wire::REVISION;
use crate::wire::rpc::{Caller, Channel, Hello, PROTOCOL, Request};

/// How long a connection to a port gets to give the token.
const TOKEN_WAIT: Duration = Duration::from_secs(5);

/// Serves `stream` until the client closes it, which drops the call that is under way. At a port it must
/// first give a token, and holds one of a few places until it has.
pub async fn serve(
    host: Arc<Host>,
    session: Rc<Session>,
    stream: Stream,
    token: Option<(Arc<str>, OwnedSemaphorePermit)>,
) -> io::Result<()> {
    let (mut channel, pid) = (Channel::new(stream), std::process::id());
    let root = Some(host.root).filter(|&root| root != pid);
    let hello =
        Hello { protocol: PROTOCOL, revision: Some(REVISION), id: host.id.clone(), pid, name: host.name.clone(), root };
    let is_at_port = token.is_some();
    match token {
        Some((token, _place)) => {
            if !timeout(TOKEN_WAIT, channel.challenge(&token, hello)).await?? {
                return Ok(());
            }
        }
        None => channel.greet(hello).await?,
    }
    // A run may end the session before the call that follows it has come.
    let mut has_run = false;
    loop {
        let (id, request) = tokio::select! {
            biased;
            call = channel.next_call() => call?,
            () = host.gone.wait(), if !has_run => return Ok(()),
        };
        if host.standby.is_on() && !matches!(request, Request::Nest { .. }) {
            let message = "this terminal is on standby, and only the person's keys in it can share it";
            channel.answer(id, Err(Error::new(Code::Private, message))).await?;
            continue;
        }
        has_run = matches!(request, Request::Run(_) | Request::Await(_) | Request::File(_));
        if is_at_port && matches!(&request, Request::File(call) if call.op.is_copy()) {
            let message = "a file of the host's machine can't be named through a port; use the session's own socket";
            channel.answer(id, Err(Error::new(Code::Denied, message))).await?;
            continue;
        }
        if is_at_port && matches!(request, Request::Route | Request::Accompany(_)) {
            channel.answer(id, Err(Error::new(Code::Denied, "no session can be beside one through a port"))).await?;
            continue;
        }
        if let Request::Attach { read_only } = request {
            match attach::admit(&host, &channel, read_only) {
                Ok(attachment) => {
                    let joined = channel.answer(id, value(host.size())).await;
                    let joined = joined.and_then(|()| attach::join(&host, channel, attachment));
                    return joined.inspect_err(|_| host.presence.remove(attachment));
                }
                Err(error) => channel.answer(id, Err(error)).await?,
            }
            continue;
        }
        if let Request::Nest { name, has_keys } = request {
            let inner = Inner { pid: channel.peer().unwrap_or_default(), name: Some(name), has_keys };
            return nesting::serve(&host, &session, channel, id, inner).await;
        }
        if matches!(
            request,
            Request::Overview { .. }
                | Request::Answer(_)
                | Request::SetMode { .. }
                | Request::Unseen
                | Request::Decide(_)
                | Request::Say { .. }
                | Request::Compose
        ) && let Err(error) = attach::check_is_person(&host, channel.peer(), "watch over")
        {
            channel.answer(id, Err(error)).await?;
            continue;
        }
        tokio::select! {
            biased;
            () = channel.closed() => return Ok(()),
            outcome = Box::pin(answer(&host, &session, request)) => {
                channel.latest_message = talk::latest(&host);
                channel.answer(id, outcome).await?;
            }
        }
    }
}

/// The answer to any call that leaves its connection as it is.
pub async fn answer(host: &Arc<Host>, session: &Rc<Session>, request: Request) -> Result<Box<RawValue>> {
    if request.is_act() && host.home.as_ref().is_some_and(store::Home::is_stopped) {
        host.with_link(stop::follow_home).await?;
    }
    match request {
        Request::Accompany(companion) => return value(beside::lead(host, session, companion).await?),
        Request::Stop => return value(stop::stop(host, session).await?),
        Request::Interrupt => return value(stop::interrupt(host, session).await),
        Request::Resume => return value(host.with_link(stop::resume).await?),
        Request::Release => return value(control::release(host).await?),
        Request::Panes => return value(host.with_link(panes).await?),
        Request::Overview { commands, answers } => {
            host.with_link(modes::follow_mode).await?;
            return value(overview::overview(host, session, commands, answers).await?);
        }
        Request::Answer(verdict) => return value(overview::answer(host, verdict)?),
        Request::SetMode { mode } => return value(host.with_link(move |host| overview::set_mode(host, mode)).await?),
        Request::Show(request) => return value(forwarding::show(host, request).await?),
        Request::Unseen => return value(&*forwarding::unseen(host).await),
        Request::Decide(decision) => return value(host.open_request.decide(decision)),
        Request::Standing { machine } => {
            host.with_link(modes::follow_mode).await?;
            return value(overview::standing(host, session, &machine));
        }
        Request::Talk(words) => {
            host.with_link(modes::follow_mode).await?;
            return value(talk::talk(host, session, words)?);
        }
        Request::Listen(listen) => {
            host.with_link(modes::follow_mode).await?;
            return value(talk::listen(host, listen).await);
        }
        Request::Say { text } => {
            host.with_link(modes::follow_mode).await?;
            return value(talk::say(host, &text)?);
        }
        Request::Compose => {
            let shared = Arc::clone(host);
            return value(host.with_link(move |_| popup::compose(&shared)).await?);
        }
        // A listing and a change of mode are no cause to disturb the person's clipboard.
        Request::Info | Request::Flush | Request::Tighten { .. } if !host.capabilities.streams => {}
        _ => catch_up(session).await?,
    }
    match request {
        Request::Info | Request::Tighten { .. } => {}
        Request::Close { .. } => drop(beside::follow(host, session).await),
        // One that is about to end with the session that it is beside can still be read.
        _ => beside::follow(host, session).await.or_else(|error| match error.code {
            Code::Ended if !request.is_act() => Ok(()),
            _ => Err(error),
        })?,
    }
    session.catch_up();
    forget_ended_shells(session);
    let ties = match &request {
        Request::Input { seen, .. } => Ties { believed: None, seen: seen.clone() },
        Request::Run(Run { ties, .. }) | Request::Arm(Arm { ties, .. }) => ties.clone(),
        _ => Ties::default(),
    };
    let (act, Caller { reader, timeout_ms, intent }) = match request {
        Request::Input { input, timeout_ms, reader, intent, .. } => {
            (Act::Input(input), Caller { reader, timeout_ms, intent })
        }
        Request::Run(run) => {
            (Act::Run(run.clone()), Caller { reader: run.reader, timeout_ms: run.timeout_ms, intent: run.intent })
        }
        Request::Resize { cols, rows, caller } => (Act::Resize { cols, rows }, caller),
        Request::Arm(arm) => {
            let timeout_ms = arm.approval_ms.unwrap_or(arm.timeout_ms);
            (Act::Arm(arm.clone()), Caller { reader: arm.reader, timeout_ms, intent: arm.intent })
        }
        Request::Signal { pid: Some(_), .. } if host.link.serial().is_some() => {
            return Err(Error::bad_argument("no process beyond a serial line can be signalled; leave pid out"));
        }
        Request::Signal { signal, caller, .. } if host.link.serial().is_some() => {
            (Act::Line(signal.trim().to_ascii_uppercase(), LineAct::named(&signal)?), caller)
        }
        Request::Signal { signal, pid, caller } => (Act::Signal { signal, pid }, caller),
        Request::Close { grace_ms, caller } => {
            (Act::Close(Duration::from_millis(grace_ms.unwrap_or(GRACE_MS))), caller)
        }
        Request::Destroy(caller) => (Act::Destroy, caller),
        Request::Clear(caller) => (Act::Clear, caller),
        Request::File(call) => {
            let until = deadline(call.timeout_ms);
            let job = files::start(host, session, call)?;
            return value(unless_private(host, driver::follow(session, &job, until).boxed_local()).await?);
        }
        Request::FollowFile { job, timeout_ms } => {
            let job = host.jobs.find(job)?;
            return value(
                unless_private(host, driver::follow(session, &job, deadline(timeout_ms)).boxed_local()).await?,
            );
        }
        // The transfer itself waits for its approval.
        Request::Await(Caller { reader, .. }) if host.jobs.unfinished(&reader).is_some() => {
            return value(Done::Nothing);
        }
        Request::Await(Caller { reader, timeout_ms, .. }) => {
            return value(carry_on(session, &Who::Agent(reader), deadline(timeout_ms)).await?);
        }
        Request::Tighten { mode } => {
            let tighten = move |host: &Host| modes::switch(host, "pairtty mode", |gate| gate.tighten(mode));
            return value(host.with_link(tighten).await?);
        }
        Request::Route => return value(beside::route(host, session).await?),
        Request::Info => return value(Info { extent: talk::extent(host, session), ..status::info(host, session) }),
        request => return unless_private(host, look(host, session, request).boxed_local()).await?,
    };
    let wanted = if let Act::Run(run) = &act { run.result } else { None };
    if let Some(job) = host.jobs.unfinished(&reader).filter(|_| act.is_ctrl_c()) {
        driver::interrupt(&job, deadline(timeout_ms)).await;
    }
    update_bounds(host, session, &act).await;
    let done = submit(session, Who::Agent(reader.clone()), act, ties, intent, deadline(timeout_ms)).boxed_local().await;
    let unaudited = host.audit.failure().await;
    if let Some(cause) = &unaudited {
        let text = format!("pairtty {}: an agent has acted, and the audit can't be written: {cause}", host.name);
        host.orders.notice(text);
    }
    match done? {
        Done::Input(typed) => {
            let typed = Typed { unaudited: unaudited.is_some(), ..typed };
            if typed.echo.as_ref().is_none_or(|echo| echo.enter) && !session.agent_passwords {
                spawn_local(watch_for_password(Rc::clone(session)));
            }
            value(typed)
        }
        Done::Run(mut started) => {
            if let (Started::Typed { id, result, .. }, Some(wanted)) = (&mut started, wanted) {
                let prompt = unless_private(host, prompt_result(session, reader, *id, wanted).boxed_local()).await;
                *result = prompt.ok().flatten().map(Box::new);
            }
            value(started)
        }
        Done::Resize(size) => value(size),
        Done::Signal(signalled) => value(signalled),
        Done::Close(end) => value(end),
        done => value(done),
    }
}

/// Gives `reading` up as soon as the session is private.
async fn unless_private<T>(host: &Host, reading: LocalBoxFuture<'_, T>) -> Result<T> {
    tokio::select! {
        biased;
        () = host.private.wait() => Err(host.keyboard.with_gate(|gate| gate.hidden())),
        seen = reading => Ok(seen),
    }
}

async fn look(host: &Arc<Host>, session: &Rc<Session>, request: Request) -> Result<Box<RawValue>> {
    match request {
        Request::Status => value(status::status(host, session).await?),
        Request::Flush => {
            session.flush().await;
            host.audit.failure().await;
            value(true)
        }
        Request::Follow(request) => {
            let _following = request.id.map(|id| news::follow(host, session, id));
            let followed = follow(session, request).await?;
            (followed.finished && followed.own).then(|| host.open_runs.close(followed.id));
            value(followed)
        }
        Request::Wait(wait) => value(crate::session::wait(session, wait).await?),
        Request::Screen | Request::StyledScreen => {
            let Excerpt { here, menu, highlights, .. } = selection(session);
            let unaudited = host.audit.failure().await.is_some();
            let excerpt = screen::excerpt(host, session, matches!(request, Request::StyledScreen)).await?;
            value(Excerpt { here, menu, highlights, unaudited, ..excerpt })
        }
        Request::Read(read) => {
            // Taken before the text, so that all that came before them is in it.
            let report = own_end(session, read.own.as_ref());
            report.iter().for_each(|report| _ = host.open_runs.close(report.id));
            let state = (!matches!(read.select, Select::Range { .. })).then(|| reported_state(session));
            let Excerpt { here, menu, highlights, .. } =
                if state.is_some() && read.filter.is_none() { selection(session) } else { Excerpt::default() };
            let snapshot = session.snapshot(Some(LineNo::FIRST));
            let armed = read.own.as_ref().map(|own| session.triggers.collect(&own.reader)).unwrap_or_default();
            if read.times {
                let _ = tokio::time::timeout_at(deadline(read.timeout_ms), session.flush()).await;
            }
            let is_for_news = matches!(read.select, Select::Since(_)) && !host.capabilities.streams;
            let excerpt =
                session.offload(deadline(read.timeout_ms), move |give_up| store::excerpt(&snapshot, &read, give_up));
            let excerpt = excerpt.await??;
            match host.link.trouble().filter(|_| is_for_news && excerpt.lines.is_none() && excerpt.end.is_none()) {
                Some(trouble) => Err(trouble),
                None => {
                    let unaudited = host.audit.failure().await.is_some();
                    value(Excerpt { report, state, here, armed, unaudited, menu, highlights, ..excerpt })
                }
            }
        }
        _ => Err(Error::failed("answer", "this call doesn't look")),
    }
}

fn panes(host: &Host) -> Result<Vec<Pane>> {
    host.link.external().ok_or_else(|| Error::new(Code::Unsupported, "this session is no tmux pane"))?.panes()
}

fn value(result: impl Serialize) -> Result<Box<RawValue>> {
    to_raw_value(&result).map_err(|error| Error::failed("encode the answer", error))
}
