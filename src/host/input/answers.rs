//! What the person's keys do to a request: they approve it, decline it, or page through the whole of it.

use std::sync::Arc;
use std::time::Instant;

use crate::gate::{Answer, Request};
use crate::host::output::orders::{Order, TerminalEvent};
use crate::host::shared::Host;
use crate::host::terminals::notice::Notice;
use crate::host::terminals::presence::Attachment;
use crate::model::{Size, Stroke, timers};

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
    host: &'a Host,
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
    pub fn new(host: &'a Host, put: impl Fn(Shown) + 'a) -> Self {
        Self { host, put: Box::new(put), view: None }
    }

    /// For a terminal that is attached to the host.
    pub fn at(host: &'a Host, attachment: Attachment) -> Self {
        Self::new(host, move |shown| {
            host.orders.send(match shown {
                Shown::Notice(text) => Order::Notice(Notice::only_for(attachment, text)),
                Shown::Page(page) => Order::Terminal(attachment, TerminalEvent::Page(page), None),
            });
        })
    }

    /// Shows a notice on this terminal alone.
    pub fn tell(&self, text: &str) {
        (self.put)(Shown::Notice(format!("pairtty {}: {text}", self.host.name)));
    }

    /// Whether a view is up, and so takes the keys. It goes with its request.
    pub fn has_view(&mut self) -> bool {
        self.view.take_if(|view| self.host.open_request.open().is_none_or(|(id, _)| id != view.id));
        self.view.is_some()
    }

    /// Opens the request's view at `page`, if there is a request.
    pub fn show(&mut self, page: usize, size: Size) {
        let Some((id, request)) = self.host.open_request.open() else { return };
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
        let (open_request, in_view) = (&self.host.open_request, self.has_view());
        let viewed = self.view.as_ref().map(|view| (view.id, Arc::clone(&view.request)));
        let Some((id, request)) = viewed.or_else(|| open_request.open()) else {
            return self.tell("no agent is asking for anything");
        };
        let (shown_for, fits) = (open_request.shown_for(), request.notice(size.cols, self.host.prefix).1);
        match (answer, &self.view) {
            (Answer::No, _) => {}
            (Answer::Edit, _) if !request.editable && in_view => return,
            (Answer::Edit, _) if !request.editable => return self.tell("this can't be put on the prompt to edit"),
            (Answer::Edit, _) => {}
            (_, Some(view)) if view.since.elapsed() < timers::TOO_SOON => return,
            (_, Some(view)) if !view.is_last => return self.show(view.page + 1, size),
            (_, Some(_)) => {}
            (_, None) if !fits => return self.show(0, size),
            // The notice stays, and the key can be pressed again.
            (_, None) if shown_for.is_none_or(|time| time < timers::TOO_SOON) => return,
            (_, None) => {}
        }
        open_request.settle(id, Ok(answer));
        self.view = None;
    }
}
