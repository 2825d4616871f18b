//! What the person's keys do to a request: they approve it, decline it with or without a reason, or page through the whole of
//! it. The page that explains the keys is shown in the same way.

use std::sync::Arc;
use std::time::Instant;

use crate::gate::{Answer, Request, help};
use crate::host::open_request::declined;
use crate::host::output::orders::{Order, TerminalEvent};
use crate::host::shared::Host;
use crate::host::terminals::notice::Notice;
use crate::host::terminals::presence::Attachment;
use crate::host::terminals::terminal::HELP_PAGE;
use crate::model::limits::REASON_CHARS;
use crate::model::{Size, Stroke, timers};

const NO_REQUEST: &str = "no agent is asking for anything";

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
    /// What has been typed of a reason. It outlasts its request, or its rest would be typed to the shell.
    reason: Option<Vec<u8>>,
    /// While the help is up: the number of its next page, if it has one.
    help: Option<Option<usize>>,
}

/// What that terminal is to show.
pub enum Shown {
    Notice(String),
    /// The rows of a page of this request, or None to go back.
    Page(Option<(u64, Vec<String>)>),
}

impl<'a> Answering<'a> {
    pub fn new(host: &'a Host, put: impl Fn(Shown) + 'a) -> Self {
        Self { host, put: Box::new(put), view: None, reason: None, help: None }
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

    /// Whether a view or a reason takes the keys. A view goes with its request.
    pub fn has_view(&mut self) -> bool {
        self.view.take_if(|view| self.host.open_request.open().is_none_or(|(id, _)| id != view.id));
        self.view.is_some() || self.is_explaining()
    }

    pub fn is_explaining(&self) -> bool {
        self.reason.is_some()
    }

    /// Opens the request's view at `page`, if there is a request.
    pub fn show(&mut self, page: usize, size: Size) {
        let Some((id, request)) = self.host.open_request.open() else { return };
        let reason = self.reason.as_deref().map(String::from_utf8_lossy);
        let (rows, is_last) = request.page(page, size, reason.as_deref());
        (self.put)(Shown::Page(Some((id, rows))));
        (self.view, self.help) = (Some(View { id, request, page, is_last, since: Instant::now() }), None);
    }

    pub fn show_help(&mut self, page: usize, size: Size) {
        let (mode, has_line) = (self.host.keyboard.with_gate(|gate| gate.mode()), self.host.link.serial().is_some());
        let (rows, is_last) = help(mode, self.host.prefix, has_line, page, size);
        (self.put)(Shown::Page(Some((HELP_PAGE, rows))));
        self.help = Some((!is_last).then_some(page + 1));
    }

    pub fn close_help(&mut self) {
        self.help.take().inspect(|_| (self.put)(Shown::Page(None)));
    }

    /// Acts on a key if the help is up, and says whether the key is used up. Any but its own closes it, and goes on.
    pub fn press_in_help(&mut self, bytes: &[u8], size: Size) -> bool {
        match (self.help, bytes) {
            (None, _) => return false,
            (Some(Some(next)), b" ") => self.show_help(next, size),
            _ => self.close_help(),
        }
        matches!(bytes, b" " | b"q" | b"\r" | b"\x1b")
    }

    pub fn resized(&mut self, size: Size) {
        if self.has_view() && self.view.is_some() {
            self.show(0, size);
        } else if self.help.is_some() {
            self.show_help(0, size);
        }
    }

    /// Has the next keys make up the reason for which the request is declined.
    pub fn explain(&mut self, size: Size) {
        if self.host.open_request.open().is_none() {
            return self.tell(NO_REQUEST);
        }
        self.reason = Some(Vec::new());
        self.show(self.view.as_ref().map_or(0, |view| view.page), size);
    }

    fn press_in_reason(&mut self, mut reason: Vec<u8>, stroke: &Stroke, size: Size) {
        match (stroke, &self.view) {
            (Stroke::Enter, Some(view)) => {
                self.host.open_request.answer(view.id, declined(&String::from_utf8_lossy(&reason)));
                return self.view = None;
            }
            (Stroke::Enter, None) => return self.tell("that request had gone, so the reason wasn't passed on"),
            (Stroke::Interrupt, _) => {}
            (stroke, _) => {
                match stroke {
                    Stroke::Text(text) if String::from_utf8_lossy(&reason).chars().count() < REASON_CHARS => {
                        reason.extend(text)
                    }
                    Stroke::Erase => reason.truncate(reason.iter().rposition(|byte| byte & 0xc0 != 0x80).unwrap_or(0)),
                    Stroke::EraseAll => reason.clear(),
                    _ => {}
                }
                self.reason = Some(reason);
            }
        }
        match &self.view {
            Some(view) => self.show(view.page, size),
            None if self.is_explaining() => self.tell("that request has gone; Enter or Escape goes back"),
            None => {}
        }
    }

    /// Acts on a key while the view is up.
    pub fn press(&mut self, stroke: &Stroke, size: Size) {
        if let Some(reason) = self.reason.take() {
            return self.press_in_reason(reason, stroke, size);
        }
        let Some(&View { page, is_last, .. }) = self.view.as_ref() else { return };
        let key = if let Stroke::Text(text) = stroke { text.first().copied().map(char::from) } else { None };
        match (key, key.and_then(Answer::of), stroke) {
            (_, Some(answer), _) => self.answer(answer, size),
            (Some('w'), ..) => self.explain(size),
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
            return self.tell(NO_REQUEST);
        };
        let (shown_for, fits) = (open_request.shown_for(id), request.notice(size.cols, self.host.prefix).1);
        let lacking = match answer {
            Answer::Edit if !request.editable => Some("this can't be put on the prompt to edit"),
            Answer::Alike if request.alike.is_none() => {
                Some("commands like this can't be told from others; Y allows its text")
            }
            _ => None,
        };
        match (answer, &self.view) {
            _ if lacking.is_some() => return lacking.filter(|_| !in_view).into_iter().for_each(|text| self.tell(text)),
            (Answer::No | Answer::Edit, _) => {}
            (_, Some(view)) if view.since.elapsed() < timers::TOO_SOON => return,
            (_, Some(view)) if !view.is_last => return self.show(view.page + 1, size),
            (_, Some(_)) => {}
            (_, None) if !fits => return self.show(0, size),
            // The notice stays, and the key can be pressed again.
            (_, None) if shown_for.is_none_or(|time| time < timers::TOO_SOON) => return,
            (_, None) => {}
        }
        (self.view, self.reason) = (None, None);
        if open_request.answer(id, Ok(answer))
            && let Some(alike) = request.alike.as_ref().filter(|_| answer == Answer::Alike)
        {
            self.tell(&format!("allowed there from now on: {}", crate::model::visible(alike)));
        }
    }
}
