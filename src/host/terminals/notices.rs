//! Which notice is up, and which terminals get it.

use std::sync::atomic::Ordering;
use std::time::Instant;

use super::list::Terminals;
use super::notice::{Notice, Paint};
use super::point::{AT_ONCE, DRAWN, OutputPoint};
use super::terminal::{HELP_PAGE, TALK_PAGE, Terminal};
use crate::host::output::queue::When;
use crate::host::shared::Host;

impl Terminals {
    pub(super) fn is_seen(&self) -> bool {
        self.all.iter().any(|terminal| terminal.attachment.screen && terminal.is_attached())
    }

    pub fn post(&mut self, notice: Notice, point: OutputPoint<'_>) {
        if self.is_seen() && !(notice.is_hint() && self.notice.as_ref().is_some_and(|up| !up.is_hint())) {
            self.replace_notice(Some(notice), point);
            point.host.presence.noticed.store(true, Ordering::Release);
        }
    }

    /// Acts on a key of the person's, which shows that they have had the notice before them.
    pub fn acknowledge(&mut self, point: OutputPoint<'_>) {
        if let Some(notice) = &mut self.notice {
            point.host.conversation.mark_seen(notice.talked().unwrap_or_default());
            notice.acknowledge();
        }
        self.dismiss(point);
    }

    /// Takes the notice away, unless it is a request's or an agent's words.
    pub fn dismiss(&mut self, point: OutputPoint<'_>) {
        if self.notice.as_ref().is_some_and(|notice| notice.request_id().is_none() && notice.talked().is_none()) {
            self.replace_notice(None, point);
        }
        self.show_open_request(point);
    }

    /// Makes the notice and the views agree with the open request. A new request displaces any notice.
    pub fn show_open_request(&mut self, point: OutputPoint<'_>) {
        let open = point.host.open_request.open().filter(|_| self.is_seen());
        let (id, up) = (open.as_ref().map(|(id, _)| *id), self.notice.as_ref().map(Notice::request_id));
        if id.is_some() {
            self.close_talk_pages(point);
        }
        for terminal in self.all.iter_mut().filter(|terminal| {
            terminal.page().is_some_and(|page| ![HELP_PAGE, TALK_PAGE].contains(&page) && Some(page) != id)
        }) {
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
        self.show_unseen(point);
    }

    pub(super) fn replace_notice(&mut self, notice: Option<Notice>, point: OutputPoint<'_>) {
        self.erase_notice(point);
        self.notice = notice;
        self.all.iter_mut().for_each(Terminal::outdate);
    }

    /// Takes the notice and the editors off the screens, from which they come back by themselves.
    pub(super) fn erase_notice(&mut self, point: OutputPoint<'_>) {
        let shared = self.notice.as_mut().and_then(|notice| Some((notice.erase()?, &*notice)));
        for terminal in &mut self.all {
            let erase = match &mut terminal.editor {
                Some((_, editor)) => editor.erase(),
                None => shared
                    .as_ref()
                    .filter(|(_, notice)| notice.is_for(terminal.attachment))
                    .map(|(erase, _)| erase.clone()),
            };
            if let Some(erase) = erase.filter(|_| terminal.is_live() && terminal.attachment.screen) {
                terminal.write(erase.as_bytes(), point);
            }
        }
    }

    fn write_notice(&mut self, bytes: &str, point: OutputPoint<'_>) {
        let Some(notice) = &self.notice else { return };
        let sees = |terminal: &&mut Terminal| {
            terminal.is_live()
                && terminal.attachment.screen
                && terminal.editor.is_none()
                && notice.is_for(terminal.attachment)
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
            if self
                .all
                .iter()
                .any(|terminal| terminal.is_live() && terminal.editor.is_none() && !terminal.attachment.read_only)
            {
                self.notice.iter().filter_map(Notice::request_id).for_each(|id| point.host.open_request.appeared(id));
            }
        }
        self.draw_editors(point, now);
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
        let editor = self.all[at].editor.as_ref().map(|(row, _)| row.clone());
        let notice = self.notice.as_ref().filter(|notice| notice.is_for(attachment) && editor.is_none());
        notice
            .and_then(Notice::request_id)
            .filter(|_| !attachment.read_only)
            .inspect(|&id| point.host.open_request.appeared(id));
        let text = editor.or(notice.map(|notice| notice.lines(self.all[at].size.cols, point.host.prefix).join("  ")));
        self.all[at].show_preview(text.as_deref(), point);
    }
}
