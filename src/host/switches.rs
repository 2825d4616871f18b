//! What the person's keys do after the prefix: they switch the mode, answer requests, and work a serial line.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use super::audience::{News, Notice, Seat};
use super::desk::TOO_SOON;
use super::keeping;
use super::pump::Order;
use super::session::Session;
use crate::gate::{Answer, Gate, Request};
use crate::model::{LineAct, Mode, Result, Size, Stroke};
use crate::store::Entry;
use crate::tmux::{HIDDEN, Server, words};

/// Lets `change` switch the mode, and has all that is under way follow at once. Returns the new mode.
pub fn switch(session: &Session, by: &str, change: impl FnOnce(&mut Gate) -> Result<()>) -> Result<Mode> {
    let _in_order = session.switching.lock();
    let Some(keeper) = session.link.keeper() else { return apply(session, by, change) };
    keeping::follow_in_order(session, keeper)?;
    let mut changed = session.keyboard.with_gate(|gate| gate.clone());
    change(&mut changed)?;
    // The gate first, so that nothing is let through under the keeper's new mode that was judged under the old.
    let mode = apply(session, by, |gate| {
        gate.take_mode(&changed);
        Ok(())
    })?;
    keeper.set_mode(mode).map(|()| mode)
}

/// The person's key for `mode`.
pub fn toggle(session: &Session, mode: Mode) {
    let _ = switch(session, "person", |gate| {
        gate.toggle(mode);
        Ok(())
    });
}

/// The same as [`switch`] for the gate alone, by who has the lock on switching.
pub fn apply(session: &Session, by: &str, change: impl FnOnce(&mut Gate) -> Result<()>) -> Result<Mode> {
    let (before, gate) = session.keyboard.with_gate(|gate| {
        let before = gate.mode();
        change(gate).map(|()| (before, gate.clone()))
    })?;
    let (mode, Session { name, prefix, .. }) = (gate.mode(), session);
    follow_gate(session);
    if let Some(pane) = session.around.as_ref().filter(|_| mode == Mode::Private && before != mode) {
        hide_pane(pane);
    }
    if mode != before {
        session.audit.record(Entry { mode: Some(mode), by: Some(by.into()), ..Entry::now("mode") });
    }
    let meaning = match mode {
        Mode::Allow => format!("agent input is on ({prefix} a turns it off)"),
        Mode::Ask => format!("you approve each input ({prefix} c ends that)"),
        Mode::Private => match &*session.seen_in.lock() {
            Some(outer) => format!("but the outer session {outer} has its own mode ({prefix} p sets that)"),
            None => format!("agents see nothing ({prefix} p goes to {})", gate.mode_beneath()),
        },
        Mode::Deny => format!("agent input is off ({prefix} a turns it on)"),
    };
    // The person has their own keys for a terminal that another program keeps.
    let meaning = meaning
        .split(" (")
        .take(if session.link.keeper().is_some() { 1 } else { usize::MAX })
        .collect::<Vec<_>>()
        .join(" (");
    session.order(Order::Notice(Notice::new(format!("pairtty {name}: {mode}, {meaning}"))));
    Ok(mode)
}

/// Marks the tmux pane that `wrap` runs in as having been private, so that its history isn't read if it is shared later.
pub fn hide_pane((server, id): &(Server, u32)) {
    let (server, command) = (server.clone(), words(&["set-option", "-p", "-t", &format!("%{id}"), HIDDEN, "1"]));
    let _ = super::thread("hide", move || server.run(&[command], false).is_ok());
}

/// Has what is under way follow a change of the gate.
pub fn follow_gate(session: &Session) {
    let gate = session.keyboard.with_gate(|gate| {
        // Under its lock, so that two changes keep their order.
        if session.private.send_if_modified(|private| std::mem::replace(private, gate.is_hidden()) != *private) {
            session.order(Order::Private(gate.is_hidden()));
        }
        gate.clone()
    });
    if let Some(refusal) = gate.admit().err().filter(|_| gate.mode() > Mode::Ask || gate.is_hidden()) {
        session.desk.withdraw(None, refusal);
    }
    // An agent whose input is waiting for the program learns at once.
    session.keyboard.writable.notify_one();
}

/// Does what the person's keys ask of a serial line, which takes a while. It is a thread's whole job.
pub fn work_line(session: &Session, acts: Receiver<LineAct>) {
    for (line, act) in session.link.serial().into_iter().cycle().zip(acts) {
        let act = if act == LineAct::Release && line.is_released() { LineAct::Take } else { act };
        let said = line.work(act, true).unwrap_or_else(|error| error.message);
        session.order(Order::Notice(Notice::new(format!("pairtty {}: {said}", session.name))));
    }
}

/// The whole of a request, open on one terminal.
struct View {
    id: u64,
    request: Arc<Request>,
    page: usize,
    is_last: bool,
    /// When that page came up.
    since: Instant,
}

/// One terminal's answers to requests.
pub struct Answering<'a> {
    session: &'a Session,
    put: Box<dyn Fn(Shown) + 'a>,
    view: Option<View>,
}

/// What that terminal is to show.
pub enum Shown {
    Notice(String),
    /// The rows of a page of this request, or None to go back.
    Page(Option<(u64, Vec<String>)>),
}

impl<'a> Answering<'a> {
    pub fn new(session: &'a Session, put: impl Fn(Shown) + 'a) -> Self {
        Self { session, put: Box::new(put), view: None }
    }

    /// For a terminal of the audience.
    pub fn at(session: &'a Session, seat: Seat) -> Self {
        Self::new(session, move |shown| {
            session.order(match shown {
                Shown::Notice(text) => Order::Notice(Notice::only_for(seat, text)),
                Shown::Page(page) => Order::Terminal(seat, News::Page(page), None),
            });
        })
    }

    /// Shows a notice on this terminal alone.
    pub fn tell(&self, text: &str) {
        (self.put)(Shown::Notice(format!("pairtty {}: {text}", self.session.name)));
    }

    /// Whether a view is up, and so takes the keys. It goes with its request.
    pub fn has_view(&mut self) -> bool {
        self.view.take_if(|view| self.session.desk.open().is_none_or(|(id, _)| id != view.id));
        self.view.is_some()
    }

    /// Opens the request's view at `page`, if there is a request.
    pub fn show(&mut self, page: usize, size: Size) {
        let Some((id, request)) = self.session.desk.open() else { return };
        let (rows, is_last) = request.page(page, size);
        (self.put)(Shown::Page(Some((id, rows))));
        self.view = Some(View { id, request, page, is_last, since: Instant::now() });
    }

    pub fn resized(&mut self, size: Size) {
        if self.has_view() {
            self.show(0, size);
        }
    }

    /// Acts on a key while the view is up.
    pub fn press(&mut self, stroke: &Stroke, size: Size) {
        let Some(&View { page, is_last, .. }) = self.view.as_ref() else { return };
        let key = if let Stroke::Text(text) = stroke { text.first().copied().map(char::from) } else { None };
        match (key, key.and_then(Answer::of), stroke) {
            (_, Some(answer), _) => self.answer(answer, size),
            (Some(' '), ..) | (.., Stroke::Enter) if !is_last => self.show(page + 1, size),
            (Some('b'), ..) => self.show(page.saturating_sub(1), size),
            (Some('q'), ..) | (.., Stroke::Interrupt) => {
                self.view = None;
                (self.put)(Shown::Page(None));
            }
            _ => {}
        }
    }

    pub fn answer(&mut self, answer: Answer, size: Size) {
        let (desk, in_view) = (&self.session.desk, self.has_view());
        let viewed = self.view.as_ref().map(|view| (view.id, Arc::clone(&view.request)));
        let Some((id, request)) = viewed.or_else(|| desk.open()) else {
            return self.tell("no agent is asking for anything");
        };
        let (shown_for, fits) = (desk.shown_for(), request.notice(size.cols, self.session.prefix).1);
        match (answer, &self.view) {
            (Answer::No, _) => {}
            (Answer::Edit, _) if !request.editable && in_view => return,
            (Answer::Edit, _) if !request.editable => return self.tell("this can't be put on the prompt to edit"),
            (Answer::Edit, _) => {}
            (_, Some(view)) if view.since.elapsed() < TOO_SOON => return,
            (_, Some(view)) if !view.is_last => return self.show(view.page + 1, size),
            (_, Some(_)) => {}
            (_, None) if !fits => return self.show(0, size),
            // The notice stays, and the key can be pressed again.
            (_, None) if shown_for.is_none_or(|time| time < TOO_SOON) => return,
            (_, None) => {}
        }
        desk.settle(id, Ok(answer));
        self.view = None;
    }
}
