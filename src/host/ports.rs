//! Gives the core what it asks of its host, and has it draw the events as they come.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::oneshot;

use super::input::keyboard::PIECE_BYTES;
use super::output::orders::Order;
use super::shared::Host;
use super::sinks::recorder::CastEvent;
use super::terminals::notice::Notice;
use super::{control, forwarding, modes, notifier};
use crate::config::SessionSettings;
use crate::gate::{Answer, Gate, Request};
use crate::link::ExternalTerminal;
use crate::model::{Announcement, Code, Discipline, Done, Error, Foreground, Mode, Process, Result};
use crate::session::{
    Act, Arrival, Authorize, Bounds, Cleanup, Event, HostPort, Job, KeyboardPort, Keys, Later, OutputPort, PersonPort,
    Session, Setup, Stop, TtyPort,
};
use crate::store::{Entry, LogView};
use crate::term::Modes;

struct Ports {
    host: Arc<Host>,
    offload: fn(Job),
}

/// The core of `host`'s session. `offload` does its long jobs.
pub fn open_core(
    host: &Arc<Host>,
    settings: &SessionSettings,
    bounds: Bounds,
    log: Option<LogView>,
    offload: fn(Job),
) -> Rc<Session> {
    bounds.profiles.replace(host.rules.profiles());
    let setup = Setup {
        name: host.name.handle(),
        owner: host.owner,
        settings,
        link: host.capabilities,
        pid: host.link.pid(),
        size: host.size(),
        token: host.token,
        bounds,
        masker: host.masks.masker(),
        log,
    };
    Rc::new(Session::new(setup, Rc::new(Ports { host: Arc::clone(host), offload })))
}

/// Has the core draw until the queue is closed, and shows the pump what it asks to see.
pub async fn draw(host: Arc<Host>, session: Rc<Session>) {
    let mut expects_more = false;
    while host.events.ready(expects_more).await {
        expects_more = session.draw();
        let top_line = session.state().emulator.bookmark().line;
        if let Some(inspect) = host.events.take_inspection(top_line) {
            drop(catch_unwind(AssertUnwindSafe(|| inspect(&mut session.state()))));
        }
        session.wait_for_log().await;
        if !host.events.is_empty() {
            tokio::task::yield_now().await;
        }
    }
}

impl TtyPort for Ports {
    fn discipline(&self) -> Option<Discipline> {
        self.host.link.discipline()
    }

    fn job(&self) -> Option<u32> {
        self.host.link.job()
    }

    fn has_job(&self, job: u32) -> bool {
        self.host.link.has_job(job)
    }

    fn foreground(&self) -> Foreground {
        self.host.link.foreground()
    }

    fn folder(&self) -> Option<String> {
        self.host.link.folder()
    }

    fn processes(&self) -> Vec<Process> {
        self.host.link.processes()
    }

    fn trouble(&self) -> Option<Error> {
        self.host.link.trouble()
    }

    fn unread(&self) -> Later<'_, usize> {
        self.host.with_link(|host| host.link.unread())
    }

    fn discard_input(&self) -> bool {
        self.host.link.discard_input()
    }
}

impl KeyboardPort for Ports {
    fn gate(&self) -> Gate {
        self.host.keyboard.with_gate(|gate| gate.clone())
    }

    fn hold(&self, presses: u64) -> Later<'_, bool> {
        self.host.with_link(move |host| host.keyboard.hold(presses))
    }

    fn release(&self) {
        drop(self.host.with_link(|host| host.keyboard.release()));
    }

    fn keep(&self, id: u32, firm: bool) {
        drop(self.host.with_link(move |host| host.keyboard.keep(id, firm)));
    }

    fn is_kept(&self) -> bool {
        self.host.keyboard.is_kept()
    }

    fn person_waits(&self) -> bool {
        self.host.keyboard.person_waits()
    }

    fn check_hold(&self) -> Result<()> {
        self.host.keyboard.check_hold()
    }

    fn set_cleanup(&self, cleanup: &[u8]) {
        let cleanup = cleanup.to_vec();
        drop(self.host.with_link(|host| host.keyboard.set_cleanup(cleanup)));
    }

    fn announce(&self, bytes: &[u8], keys: Option<Keys>) {
        self.host.events.typed(bytes, keys);
    }

    fn write(&self, granted: Mode, bytes: &[u8], cleanup: Cleanup) -> Later<'_, Result<usize>> {
        let piece = bytes[..bytes.len().min(PIECE_BYTES)].to_vec();
        self.host.with_link(move |host| host.keyboard.write_for_agent(granted, &piece, cleanup))
    }

    fn writable(&self) -> Later<'_, ()> {
        Box::pin(self.host.keyboard.writable.notified())
    }

    fn answer_queries(&self, answers: &[u8]) {
        if !self.host.presence.is_answered() {
            self.host.keyboard.write_if_clear(answers);
        }
    }

    fn owes_report(&self) -> bool {
        self.host.presence.owes_report()
    }
}

impl OutputPort for Ports {
    fn next_event(&self) -> Option<Arrival> {
        self.host.events.next()
    }

    fn recycle(&self, buffer: Vec<u8>) {
        self.host.events.recycle(buffer);
    }

    fn is_ahead_of(&self, drawn: u64) -> bool {
        self.host.events.is_ahead_of(drawn)
    }

    fn modes(&self) -> Modes {
        self.host.modes()
    }

    fn stay(&self) -> Option<u64> {
        self.host.modes.lock().full_screen().then(|| self.host.stays.load(Ordering::Relaxed))
    }

    fn is_hidden(&self) -> bool {
        self.host.private.is_set()
    }

    fn shifted(&self, terminal: u64) {
        self.host.orders.send(Order::Shifted(terminal));
    }

    fn withhold(&self) -> Later<'_, Result<bool>> {
        self.host.with_link(|host| host.hook_filter.withhold())
    }

    fn expect_reports(&self) {
        self.host.hook_filter.expect_reports();
    }

    fn withheld(&self) -> Option<Vec<u8>> {
        self.host.hook_filter.withheld()
    }

    fn withheld_changed(&self) -> Later<'_, ()> {
        Box::pin(self.host.hook_filter.changed.notified())
    }

    fn expect_long_lines(&self) {
        drop(self.host.with_link(|host| host.link.external().map(ExternalTerminal::expect_long_lines)));
    }

    fn reveal(&self, dropped: usize, shown: &[u8]) {
        let shown = shown.to_vec();
        drop(self.host.with_link(move |host| host.hook_filter.reveal(dropped, &shown)));
    }

    fn break_row(&self) {
        drop(self.host.with_link(|host| host.hook_filter.break_row()));
    }

    fn capture(&self, captures: bool) {
        self.host.capture.set(captures);
    }

    fn captured(&self) -> Vec<u8> {
        self.host.capture.bytes()
    }

    fn captured_changed(&self) -> Later<'_, ()> {
        Box::pin(self.host.capture.changed.notified())
    }

    fn follow_mode(&self) -> Later<'_, Result<()>> {
        self.host.with_link(modes::follow_mode)
    }

    fn is_read(&self) -> bool {
        self.host.link.external().is_none_or(ExternalTerminal::is_read)
    }

    fn copy_soon(&self) {
        self.host.link.polled().inspect(|polled| polled.look_soon());
    }

    fn watch(&self, watches: bool) {
        self.host.link.polled().inspect(|polled| polled.watch(watches));
    }
}

impl PersonPort for Ports {
    fn tell(&self, text: String) {
        self.host.orders.notice(text);
    }

    fn hint(&self, text: String) {
        if self.host.presence.is_shown() {
            self.host.orders.send(Order::Notice(Notice::hint(text)));
        }
    }

    fn call_to_password(&self, prompt: &str) {
        let text = format!("pairtty {}: the agent waits for you to type the password", self.host.name);
        self.host.orders.send(Order::Notice(Notice::call(text)));
        notifier::notify(&self.host, notifier::Event::Password(prompt));
        if self.host.leader.is_some() && !self.host.is_attended() {
            let host = Arc::clone(&self.host);
            tokio::task::spawn_local(async move {
                Some(host.leader.as_ref()?.ask(Some(Announcement::WantsPassword), None).await)
            });
        }
    }

    fn is_attending(&self) -> bool {
        self.host.is_attended() || self.host.open_request.is_watched() || self.host.open_request.is_shown_elsewhere()
    }

    fn is_typing(&self) -> bool {
        self.host.viewer_state().typing
    }

    fn ask(&self, request: Request) -> Result<(u64, oneshot::Receiver<Result<Answer>>)> {
        let request = request.keyed(&self.host.name, crate::sys::random());
        let (id, answered) = self.host.open_request.post(request)?;
        tokio::task::spawn_local(forwarding::follow(Arc::clone(&self.host), id));
        Ok((id, answered))
    }

    fn open_request(&self) -> Option<u64> {
        self.host.open_request.own().map(|(id, _)| id)
    }

    fn withdraw(&self, id: u64, why: Error) -> bool {
        self.host.open_request.withdraw(id, why)
    }
}

impl HostPort for Ports {
    fn audit(&self, entry: Entry, age: Duration) {
        self.host.audit.record(entry.stamped(age));
    }

    fn audit_failure(&self) -> Later<'_, Option<String>> {
        Box::pin(self.host.audit.failure())
    }

    fn mark_recording(&self, label: &dyn Fn() -> String) {
        self.host.recorder.get().iter().for_each(|recorder| recorder.add(CastEvent::Marker(label())));
    }

    fn time_since(&self, microseconds: i64) -> Duration {
        let age = jiff::Timestamp::now().as_microsecond().saturating_sub(microseconds);
        Duration::from_micros(age.try_into().unwrap_or(0))
    }

    fn offload(&self, job: Job) {
        (self.offload)(job);
    }

    fn perform<'a>(&'a self, act: &'a Act, authorize: Authorize<'a>) -> Later<'a, Result<Done, Stop>> {
        Box::pin(control::perform(&self.host, act, authorize))
    }

    fn is_held(&self) -> bool {
        self.host.held.load(Ordering::Acquire)
    }

    fn abandon(&self, code: Code) {
        self.host.events.push(Event::Note(format!("the program was never started: {code}")));
        self.host.hang_up();
    }
}
