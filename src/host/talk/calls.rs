//! Sends the person's messages out, and answers the calls that talk and listen.

use std::rc::Rc;
use std::sync::Arc;

use tokio::task::spawn_local;
use tokio::time::sleep_until;

use super::composer::write;
use super::conversation::Written;
use super::{news, popup};
use crate::gate::receipt;
use crate::host::notifier::{self, Event};
use crate::host::output::orders::Order;
use crate::host::shared::Host;
use crate::model::limits::TALK_BYTES;
use crate::model::{Code, Error, Extent, Inbox, Listen, Message, NewsEvent, Result, Talk, Talked, Who};
use crate::session::{Session, deadline, timeline, untracked};
use crate::store::Entry;

/// Takes the person's message from a page, where they have all the agents' messages before them.
pub fn say(host: &Host, text: &str) -> Result<bool> {
    host.conversation.mark_seen(&host.conversation.unseen());
    write(host, text).map(|()| !host.private.is_set())
}

/// Sends the person's messages out for as long as the session lasts.
pub async fn attend(host: Arc<Host>, session: Rc<Session>) {
    loop {
        let changed = host.conversation.changed.notified();
        send_written(&host, &session).await;
        changed.await;
    }
}

pub async fn send_written(host: &Arc<Host>, session: &Session) {
    let _in_order = host.conversation.sending.lock().await;
    while !host.private.is_set()
        && let Some(Written { text, was_private }) = host.conversation.next_written()
    {
        session.catch_up();
        let is_full_screen = session.state().emulator.full_screen();
        let last_lines = if was_private || is_full_screen { String::new() } else { session.last_lines() };
        // Where the person's commands aren't tracked, the last that is known may be far from their last.
        let is_tracked = untracked(session).is_none();
        let command = timeline(session, 1).await.unwrap_or_default().pop().map(|timed| timed.command);
        let command = command.filter(|command| !was_private && (is_tracked || command.running));
        let message = host.conversation.add(None, session.masker.command(&text), command, last_lines);
        session.audit(Entry { by: Some("person".into()), text: Some(text), ..Entry::now("message") });
        tell_receipt(host, &message);
        let event = NewsEvent::Message { id: message.id, text: String::new(), last_command: None };
        spawn_local(news::publish(host, event));
    }
}

fn tell_receipt(host: &Host, message: &Message) {
    host.orders.notice(format!("pairtty {}: message sent; {}", host.name, receipt(message)));
}

/// The id of the person's latest message, as far as agents may know.
pub fn latest(host: &Host) -> u64 {
    if host.private.is_set() { 0 } else { host.conversation.latest() }
}

pub fn extent(host: &Host, session: &Session) -> Option<Extent> {
    let messages = host.conversation.messages(Message::is_persons).iter().map(Message::stub).collect();
    (!host.private.is_set()).then(|| Extent { line: session.state().emulator.live().cursor_line, messages })
}

/// It goes on waiting through a private stretch, since the person may well write after it.
pub async fn listen(host: &Host, listen: Listen) -> Inbox {
    let (until, label) = (deadline(listen.timeout_ms), listen.reader.clone().map(|reader| Who::Agent(reader).label()));
    let mut is_over = listen.timeout_ms == 0;
    loop {
        let changed = host.conversation.changed.notified();
        let (inbox, last) = match host.private.is_set() {
            true => (listen.select([].into_iter()), None),
            false => host.conversation.deliver(&listen, label.clone()),
        };
        last.iter().for_each(|message| tell_receipt(host, message));
        if last.is_some() || is_over {
            return Inbox { end: host.end.get().copied(), ..inbox };
        }
        is_over = tokio::select! {
            () = changed => false,
            () = sleep_until(until) => true,
            () = host.gone.wait() => true,
        };
    }
}

/// Words type nothing, so every mode lets them through in which agents may look.
pub fn talk(host: &Arc<Host>, session: &Session, Talk { reader, text, waits }: Talk) -> Result<Talked> {
    if text.len() > TALK_BYTES {
        return Err(Error::new(Code::TooLarge, format!("text may have {TALK_BYTES} bytes; shorten it")));
    } else if host.private.is_set() {
        return Err(host.keyboard.with_gate(|gate| gate.hidden()));
    }
    let label = Who::Agent(reader.clone()).label();
    session.audit(Entry { by: Some(reader), text: Some(text.clone()), ..Entry::now("talk") });
    let message = host.conversation.add(Some(label), text, None, String::new());
    host.orders.send(Order::Talk);
    popup::show(host, &message);
    waits.then(|| notifier::notify(host, Event::Talk(&message)));
    let is_shown = host.presence.is_shown() || host.viewer_state().attended || host.open_request.is_watched();
    Ok(Talked { id: message.id, is_shown })
}
