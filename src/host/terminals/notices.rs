//! Which notice is up, and which terminals get it.

use std::sync::atomic::Ordering;
use std::time::Instant;

use super::list::Terminals;
use super::notice::{Notice, Paint};
use super::point::{AT_ONCE, DRAWN, OutputPoint};
use super::terminal::{HELP_PAGE, Terminal};
use crate::host::output::queue::When;
use crate::host::shared::Host;

impl Terminals {
    fn is_seen(&self) -> bool {
        self.all.iter().any(|terminal| terminal.attachment.screen && terminal.is_attached())
    }

    pub fn post(&mut self, notice: Notice, point: OutputPoint<'_>) {
        if self.is_seen() && !(notice.is_hint() && self.notice.as_ref().is_some_and(|up| !up.is_hint())) {
            self.replace_notice(Some(notice), point);
            point.host.presence.noticed.store(true, Ordering::Release);
        }
    }

    /// Takes the notice away, unless it is a request's.
    pub fn dismiss(&mut self, point: OutputPoint<'_>) {
        if self.notice.as_ref().is_some_and(|notice| notice.request_id().is_none()) {
            self.replace_notice(None, point);
        }
        self.show_open_request(point);
    }

    /// Makes the notice and the views agree with the open request. A new request displaces any notice.
    pub fn show_open_request(&mut self, point: OutputPoint<'_>) {
        let open = point.host.open_request.open().filter(|_| self.is_seen());
        let (id, up) = (open.as_ref().map(|(id, _)| *id), self.notice.as_ref().map(Notice::request_id));
        for terminal in self
            .all
            .iter_mut()
            .filter(|terminal| terminal.page().is_some_and(|page| page != HELP_PAGE && Some(page) != id))
        {
            terminal.turn_page(None, point);
        }
        match open {
            Some((id, request)) if up.is_none() || self.alerted < id => {
                let is_new = std::mem::replace(&mut self.alerted, id) < id;
                let alert = is_new.then(|| request.alert(point.host.name.as_str()));
                self.replace_notice(Some(Notice::request(id, request, alert)), point);
            }
            None if up.flatten().is_some() => self.replace_notice(None, point),
            _ => {}
        }
    }

    pub(super) fn replace_notice(&mut self, notice: Option<Notice>, point: OutputPoint<'_>) {
        self.erase_notice(point);
        self.notice = notice;
        self.all.iter_mut().for_each(Terminal::outdate);
    }

    pub(super) fn erase_notice(&mut self, point: OutputPoint<'_>) {
        if let Some(erase) = self.notice.as_mut().and_then(Notice::erase) {
            self.write_notice(&erase, point);
        }
    }

    fn write_notice(&mut self, bytes: &str, point: OutputPoint<'_>) {
        let Some(notice) = &self.notice else { return };
        let sees = |terminal: &&mut Terminal| {
            terminal.is_live() && terminal.attachment.screen && notice.is_for(terminal.attachment)
        };
        self.all.iter_mut().filter(sees).for_each(|terminal| terminal.write(bytes.as_bytes(), point));
    }

    /// Draws the notice and rings, if either is due.
    pub(super) fn draw_notice(&mut self, point: OutputPoint<'_>, now: Instant) {
        let overlay = |waits, paint: Paint| {
            point.host.events.inspect(When::Drawn, if waits { DRAWN } else { AT_ONCE }, |state| paint(&state.emulator))
        };
        if let Some(draw) =
            self.notice.as_mut().and_then(|notice| notice.draw(point.at_rest, now, point.host.prefix, overlay))
        {
            self.write_notice(&draw, point);
            if self.all.iter().any(|terminal| terminal.is_live() && !terminal.attachment.read_only) {
                self.notice.iter().filter_map(Notice::request_id).for_each(|id| point.host.open_request.appeared(id));
            }
        }
        if let Some(alert) = self.notice.as_mut().filter(|_| point.at_rest).and_then(Notice::take_alert) {
            let hears = |terminal: &&mut Terminal| terminal.is_attached() && terminal.attachment.screen;
            self.all.iter_mut().filter(hears).for_each(|terminal| terminal.write(alert.as_bytes(), point));
        }
    }

    pub(super) fn show_preview(&mut self, at: usize, point: OutputPoint<'_>) {
        let attachment = self.all[at].attachment;
        if !self.all[at].has_preview() && self.notice.is_none() && self.all[at].page().is_none() {
            let Host { name, .. } = point.host;
            let cure = if !attachment.can_size() { "" } else { "; type to make it this window's size" };
            self.post(Notice::only_for(attachment, format!("pairtty {name}: {}{cure}", point.host.size())), point);
        }
        let notice = self.notice.as_ref().filter(|notice| notice.is_for(attachment));
        notice
            .and_then(Notice::request_id)
            .filter(|_| !attachment.read_only)
            .inspect(|&id| point.host.open_request.appeared(id));
        let text = notice.map(|notice| notice.text(self.all[at].size.cols, point.host.prefix));
        self.all[at].show_preview(text.as_deref(), point);
    }
}
