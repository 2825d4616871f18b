//! Which notice is up, and which terminals get it.

use std::sync::atomic::Ordering;
use std::time::Instant;

use super::list::Audience;
use super::notice::{Notice, Paint};
use super::point::{AT_ONCE, DRAWN, Stage};
use super::terminal::Viewer;
use crate::host::output::queue::When;
use crate::host::shared::Host;

impl Audience {
    fn is_seen(&self) -> bool {
        self.viewers.iter().any(|viewer| viewer.seat.screen && viewer.is_here())
    }

    pub fn post(&mut self, notice: Notice, stage: Stage<'_>) {
        if self.is_seen() && !(notice.is_aside() && self.notice.as_ref().is_some_and(|up| !up.is_aside())) {
            self.replace_notice(Some(notice), stage);
            stage.host.presence.noticed.store(true, Ordering::Release);
        }
    }

    /// Takes the notice away, unless it is a request's.
    pub fn dismiss(&mut self, stage: Stage<'_>) {
        if self.notice.as_ref().is_some_and(|notice| notice.request_id().is_none()) {
            self.replace_notice(None, stage);
        }
        self.stand(stage);
    }

    /// Makes the notice and the views agree with the desk. A new request displaces any notice.
    pub fn stand(&mut self, stage: Stage<'_>) {
        let open = stage.host.desk.open().filter(|_| self.is_seen());
        let (id, up) = (open.as_ref().map(|(id, _)| *id), self.notice.as_ref().map(Notice::request_id));
        for viewer in self.viewers.iter_mut().filter(|viewer| viewer.page().is_some_and(|page| Some(page) != id)) {
            viewer.turn_page(None, stage);
        }
        match open {
            Some((id, request)) if up.is_none() || self.rung < id => {
                let is_new = std::mem::replace(&mut self.rung, id) < id;
                let ring =
                    is_new.then(|| format!("pairtty {}: {} asks for your approval", stage.host.name, request.who));
                self.replace_notice(Some(Notice::request(id, request, ring)), stage);
            }
            None if up.flatten().is_some() => self.replace_notice(None, stage),
            _ => {}
        }
    }

    pub(super) fn replace_notice(&mut self, notice: Option<Notice>, stage: Stage<'_>) {
        self.erase_notice(stage);
        self.notice = notice;
        self.viewers.iter_mut().for_each(Viewer::outdate);
    }

    pub(super) fn erase_notice(&mut self, stage: Stage<'_>) {
        if let Some(erase) = self.notice.as_mut().and_then(Notice::erase) {
            self.write_notice(&erase, stage);
        }
    }

    fn write_notice(&mut self, bytes: &str, stage: Stage<'_>) {
        let Some(notice) = &self.notice else { return };
        let sees = |viewer: &&mut Viewer| viewer.is_in_step() && viewer.seat.screen && notice.is_for(viewer.seat);
        self.viewers.iter_mut().filter(sees).for_each(|viewer| viewer.write(bytes.as_bytes(), stage));
    }

    /// Draws the notice and rings, if either is due.
    pub(super) fn draw_notice(&mut self, stage: Stage<'_>, now: Instant) {
        let overlay = |waits, paint: Paint| {
            stage
                .host
                .feed
                .inspect(When::Drawn, if waits { DRAWN } else { AT_ONCE }, |contents| paint(&contents.emulator))
        };
        if let Some(draw) =
            self.notice.as_mut().and_then(|notice| notice.draw(stage.at_rest, now, stage.host.prefix, overlay))
        {
            self.write_notice(&draw, stage);
            if self.viewers.iter().any(|viewer| viewer.is_in_step() && !viewer.seat.read_only) {
                self.notice.iter().filter_map(Notice::request_id).for_each(|id| stage.host.desk.appeared(id));
            }
        }
        if let Some(ring) = self.notice.as_mut().filter(|_| stage.at_rest).and_then(Notice::take_ring) {
            let hears = |viewer: &&mut Viewer| viewer.is_here() && viewer.seat.screen;
            self.viewers.iter_mut().filter(hears).for_each(|viewer| viewer.write(ring.as_bytes(), stage));
        }
    }

    pub(super) fn show_glimpse(&mut self, at: usize, stage: Stage<'_>) {
        let seat = self.viewers[at].seat;
        if !self.viewers[at].has_glimpse() && self.notice.is_none() && self.viewers[at].page().is_none() {
            let Host { name, .. } = stage.host;
            let cure = if !seat.can_size() { "" } else { "; type to make it this window's size" };
            self.post(Notice::only_for(seat, format!("pairtty {name}: {}{cure}", stage.host.size())), stage);
        }
        let notice = self.notice.as_ref().filter(|notice| notice.is_for(seat));
        notice.and_then(Notice::request_id).filter(|_| !seat.read_only).inspect(|&id| stage.host.desk.appeared(id));
        let text = notice.map(|notice| notice.text(self.viewers[at].size.cols, stage.host.prefix));
        self.viewers[at].show_glimpse(text.as_deref(), stage);
    }
}
