//! The terminals that show a session: who gets what, who sets the size and who answers queries. It
//! belongs to the pump's thread, the only one that writes to any of them.

mod notice;
mod outlet;
mod presence;
mod viewer;

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

pub use notice::Notice;
pub use outlet::Outlet;
pub use presence::{Presence, Seat};

use super::feed::Event;
use super::session::Session;
use crate::model::{End, LineNo, Size};
use crate::term::{Bookmark, Modes};
use crate::wire::frames::ToTerminal;
use viewer::{Apart, View, Viewer};

/// How long the emulator gets to draw all that has been passed on.
const DRAWN: Duration = Duration::from_millis(150);

/// At the end, how long terminals get to take what is waiting for them.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

/// The session, at the point that its output has come to.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub session: &'a Session,
    pub modes: &'a Modes,
    /// Whether the output is between two sequences.
    pub at_rest: bool,
}

impl Stage<'_> {
    /// None if the emulator can't be brought to this point soon enough.
    fn bookmark(self) -> Option<Bookmark> {
        self.session.feed.wait_drawn(DRAWN).then(|| self.session.record.lock().emulator.bookmark())
    }

    /// The line at the top of the screen, or an earlier one if the emulator is behind.
    fn top_line(self) -> LineNo {
        self.session.record.lock().emulator.bookmark().line
    }
}

/// What a terminal's own thread reports of it.
pub enum News {
    Joined(Outlet),
    /// It is in raw mode, and may be written to.
    Ready(Size),
    Resized(Size),
    Typed,
    /// The rows of the page of this request that it is to show in place of the session, or None to go back.
    Page(Option<(u64, Vec<String>)>),
    /// It asks to be left alone until it is ready again.
    Released,
    Detached,
    Lost,
}

#[derive(Default)]
pub struct Audience {
    viewers: Vec<Viewer>,
    notice: Option<Notice>,
    /// The last request that has been rung for.
    rung: u64,
    typings: u64,
}

impl Audience {
    /// Whether output may be read. What `wrap`'s terminal can't be shown yet is left in the pty, so that none of
    /// it is lost, unless someone else is watching and it can be repainted.
    pub fn takes_output(&self) -> bool {
        let own = self.viewers.iter().find(|viewer| viewer.seat.is_own());
        let is_watched = |own: &Viewer| own.is_here() || (own.seat.screen && self.viewers.iter().any(Viewer::is_here));
        own.is_none_or(|own| is_watched(own) && own.page().is_none())
            && !self.notice.as_ref().is_some_and(Notice::holds_output)
    }

    /// Whether `wrap` is there, and if so whether it has given its terminal back.
    pub fn own_is_released(&self) -> Option<bool> {
        let own = self.viewers.iter().find(|viewer| viewer.seat.is_own())?;
        Some(matches!(own.view, View::Away { from: Some(_), .. }))
    }

    pub fn take_news(&mut self, seat: Seat, news: News, stage: Stage<'_>) {
        self.erase_notice(stage);
        let Some(at) = self.viewers.iter().position(|viewer| viewer.seat == seat) else {
            if let News::Joined(outlet) = news {
                self.viewers.push(Viewer::new(seat, stage.session.size(), outlet));
            }
            return;
        };
        let viewer = &mut self.viewers[at];
        match news {
            News::Joined(_) => {}
            News::Ready(size) => {
                viewer.size = size;
                self.welcome(at, stage);
            }
            News::Resized(size) if size == viewer.size => {}
            News::Resized(size) => {
                if !stage.session.presence.sizes(seat) {
                    viewer.step_out(stage);
                }
                viewer.size = size;
                if let View::Apart(apart) = &mut viewer.view {
                    // It has moved its rows about as it saw fit.
                    apart.bookmark = None;
                    apart.smudge();
                }
                self.dismiss(stage);
            }
            News::Page(page) => viewer
                .turn_page(page.filter(|(id, _)| stage.session.desk.open().is_some_and(|open| open.0 == *id)), stage),
            News::Typed => {
                self.typings += 1;
                viewer.rank = self.typings;
            }
            News::Released => self.release(seat.id, &ToTerminal::Released { stopped: false }, stage),
            News::Detached => {
                self.release(seat.id, &ToTerminal::Detached, stage);
                self.viewers.retain(|viewer| viewer.seat != seat || !seat.is_own());
            }
            News::Lost => self.viewers.remove(at).outlet.close(),
        }
        self.stand(stage);
        self.arrange(stage);
    }

    fn welcome(&mut self, at: usize, stage: Stage<'_>) {
        let viewer = &mut self.viewers[at];
        let View::Away { from, missed } = viewer.view else { return };
        viewer.view = if missed && viewer.seat.screen { View::Apart(Apart::new(from)) } else { View::InStep };
        if viewer.is_in_step() && viewer.seat.screen && from.is_some() {
            viewer.undo_owed = true;
            viewer.offer_undo(stage);
            viewer.write(stage.modes.redo().as_bytes(), stage);
            self.repaint_all_but(Seat::OWN, stage);
            stage.session.feed.push(Event::Displaced);
        }
    }

    /// For when the emulator's rows have moved to agree with one terminal's.
    pub fn repaint_all_but(&mut self, id: u64, stage: Stage<'_>) {
        self.erase_notice(stage);
        self.viewers.iter_mut().filter(|viewer| viewer.seat.id != id).for_each(|viewer| {
            viewer.step_out(stage);
            viewer.miss();
        });
    }

    /// Stops writing to a terminal, and tells its side so with `message`.
    pub fn release(&mut self, id: u64, message: &ToTerminal, stage: Stage<'_>) {
        self.replace_notice(None, stage);
        if let Some(viewer) = self.viewers.iter_mut().find(|viewer| viewer.seat.id == id) {
            viewer.go_away(stage);
            viewer.outlet.tell(message);
        }
        self.stand(stage);
    }

    /// Gives the size to the last terminal to have typed, or else to the first to have come.
    pub fn arrange(&mut self, stage: Stage<'_>) {
        let session = stage.session;
        let able = self.viewers.iter().filter(|viewer| viewer.seat.can_size());
        let sizer = able.rev().filter(|viewer| viewer.is_here() || viewer.seat.is_own());
        let sizer = sizer.max_by_key(|viewer| (viewer.is_here(), viewer.rank));
        let size = sizer.map_or(session.size(), |sizer| sizer.size);
        let answered = sizer
            .is_some_and(|sizer| sizer.seat.is_whole() && sizer.fits(size) && !matches!(sizer.view, View::Apart(_)));
        let sizer = sizer.map(|sizer| sizer.seat);
        self.make_way(size, stage);
        if answered != session.presence.is_answered() {
            // The queries so far belong to whoever was answering when they were asked.
            session.feed.wait_drawn(DRAWN);
        }
        let mut showing = self.viewers.iter().filter(|viewer| viewer.seat.is_whole() && viewer.is_here()).peekable();
        session.presence.set(sizer, answered, showing.peek().is_some(), showing.any(|viewer| !viewer.seat.read_only));
    }

    /// Gives the session `size`, once the terminals of other sizes have stepped out.
    pub fn make_way(&mut self, size: Size, stage: Stage<'_>) {
        self.erase_notice(stage);
        let changes = size != stage.session.size();
        for viewer in self.viewers.iter_mut().filter(|viewer| viewer.is_here()) {
            if !viewer.fits(size) {
                viewer.step_out(stage);
            }
            if let (View::Apart(apart), true) = (&mut viewer.view, changes) {
                apart.smudge();
                viewer.miss();
            }
        }
        if changes {
            stage.session.resize(size);
        }
    }

    /// To be called before each piece of output, while `stage` is still at its start.
    pub fn prepare(&mut self, stage: Stage<'_>) {
        self.erase_notice(stage);
        let mut behind =
            self.viewers.iter_mut().filter(|viewer| viewer.is_in_step() && viewer.outlet.is_full()).peekable();
        if behind.peek().is_some() {
            behind.for_each(|viewer| viewer.step_out(stage));
            self.arrange(stage);
        }
    }

    /// Passes on the program's output. `switched` says that it has changed the modes.
    pub fn show(&mut self, bytes: &[u8], switched: bool, stage: Stage<'_>) {
        // `wrap`'s terminal may be waited for, so it comes last.
        for viewer in self.viewers.iter_mut().rev() {
            viewer.miss();
            if viewer.is_in_step() {
                viewer.undo_owed |= switched;
                viewer.offer_undo(stage);
                viewer.write(bytes, stage);
            }
        }
    }

    fn is_seen(&self) -> bool {
        self.viewers.iter().any(|viewer| viewer.seat.screen && viewer.is_here())
    }

    pub fn post(&mut self, notice: Notice, stage: Stage<'_>) {
        if self.is_seen() && !(notice.is_aside() && self.notice.as_ref().is_some_and(|up| !up.is_aside())) {
            self.replace_notice(Some(notice), stage);
            stage.session.presence.noticed.store(true, Ordering::Release);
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
        let open = stage.session.desk.open().filter(|_| self.is_seen());
        let (id, up) = (open.as_ref().map(|(id, _)| *id), self.notice.as_ref().map(Notice::request_id));
        for viewer in self.viewers.iter_mut().filter(|viewer| viewer.page().is_some_and(|page| Some(page) != id)) {
            viewer.turn_page(None, stage);
        }
        match open {
            Some((id, request)) if up.is_none() || self.rung < id => {
                let is_new = std::mem::replace(&mut self.rung, id) < id;
                let ring =
                    is_new.then(|| format!("pairtty {}: {} asks for your approval", stage.session.name, request.who));
                self.replace_notice(Some(Notice::request(id, request, ring)), stage);
            }
            None if up.flatten().is_some() => self.replace_notice(None, stage),
            _ => {}
        }
    }

    fn replace_notice(&mut self, notice: Option<Notice>, stage: Stage<'_>) {
        self.erase_notice(stage);
        self.notice = notice;
        self.viewers.iter_mut().for_each(Viewer::outdate);
    }

    fn erase_notice(&mut self, stage: Stage<'_>) {
        if let Some(erase) = self.notice.as_mut().and_then(Notice::erase) {
            self.write_notice(&erase, stage);
        }
    }

    fn write_notice(&mut self, bytes: &str, stage: Stage<'_>) {
        let Some(notice) = &self.notice else { return };
        let sees = |viewer: &&mut Viewer| viewer.is_in_step() && viewer.seat.screen && notice.is_for(viewer.seat);
        self.viewers.iter_mut().filter(sees).for_each(|viewer| viewer.write(bytes.as_bytes(), stage));
    }

    /// A terminal that can no longer be written to.
    pub fn broken(&self) -> Option<Seat> {
        self.viewers.iter().find(|viewer| viewer.outlet.broken).map(|viewer| viewer.seat)
    }

    /// Makes sure that `wrap`'s terminal is put at rest, even if `wrap` was killed.
    pub fn settle_undo(&mut self, stage: Stage<'_>) {
        self.erase_notice(stage);
        self.viewers.iter_mut().for_each(|viewer| viewer.settle_undo(stage));
    }

    /// When [`Self::tick`] is next needed.
    pub fn due(&self) -> Option<Instant> {
        self.viewers.iter().filter_map(Viewer::due).chain(self.notice.as_ref().and_then(Notice::due)).min()
    }

    /// Does what has become due.
    pub fn tick(&mut self, stage: Stage<'_>) {
        let (now, size) = (Instant::now(), stage.session.size());
        if self.notice.as_ref().is_some_and(|notice| notice.expired(now)) {
            self.dismiss(stage);
        }
        for at in 0..self.viewers.len() {
            self.viewers[at].outlet.flush();
            if self.viewers[at].needs_paint(now) && self.viewers[at].fits(size) && self.viewers[at].page().is_none() {
                self.erase_notice(stage);
                self.viewers[at].catch_up(stage);
                self.arrange(stage);
            } else if self.viewers[at].needs_paint(now) {
                self.show_glimpse(at, stage);
            }
        }
        if let Some(draw) = self.notice.as_mut().and_then(|notice| notice.draw(stage, now)) {
            self.write_notice(&draw, stage);
            if self.viewers.iter().any(|viewer| viewer.is_in_step() && !viewer.seat.read_only) {
                self.notice.iter().filter_map(Notice::request_id).for_each(|id| stage.session.desk.appeared(id));
            }
        }
        if let Some(ring) = self.notice.as_mut().filter(|_| stage.at_rest).and_then(Notice::take_ring) {
            let hears = |viewer: &&mut Viewer| viewer.is_here() && viewer.seat.screen;
            self.viewers.iter_mut().filter(hears).for_each(|viewer| viewer.write(ring.as_bytes(), stage));
        }
    }

    fn show_glimpse(&mut self, at: usize, stage: Stage<'_>) {
        let seat = self.viewers[at].seat;
        if !self.viewers[at].has_glimpse() && self.notice.is_none() && self.viewers[at].page().is_none() {
            let Session { name, .. } = stage.session;
            let cure = if seat.read_only { "" } else { "; type to make it this window's size" };
            self.post(Notice::only_for(seat, format!("pairtty {name}: {}{cure}", stage.session.size())), stage);
        }
        let notice = self.notice.as_ref().filter(|notice| notice.is_for(seat));
        notice.and_then(Notice::request_id).filter(|_| !seat.read_only).inspect(|&id| stage.session.desk.appeared(id));
        let text = notice.map(|notice| notice.text(self.viewers[at].size.cols, stage.session.prefix));
        self.viewers[at].show_glimpse(text.as_deref(), stage);
    }

    /// Gives each terminal the last output and the end.
    pub fn finish(&mut self, end: End, stage: Stage<'_>) {
        self.erase_notice(stage);
        let (deadline, stage) = (Instant::now() + LAST_OUTPUT, Stage { at_rest: true, ..stage });
        let mut told = Vec::new();
        while !self.viewers.is_empty() {
            let late = Instant::now() > deadline;
            for viewer in &mut self.viewers {
                viewer.outlet.flush();
                // Whatever its size, it should be left with the last lines.
                if viewer.outlet.is_clear() {
                    viewer.catch_up(stage);
                }
                if (viewer.outlet.is_clear() || late) && !told.contains(&viewer.seat) {
                    viewer.settle_undo(stage);
                    viewer.outlet.tell(&ToTerminal::Ended(end));
                    viewer.outlet.close();
                    told.push(viewer.seat);
                }
            }
            self.viewers.retain(|viewer| !(late || (viewer.outlet.is_clear() && told.contains(&viewer.seat))));
            let due = self.viewers.iter().filter_map(|viewer| viewer.outlet.due()).min();
            std::thread::sleep(due.map_or(Duration::ZERO, |due| due.saturating_duration_since(Instant::now())));
        }
    }
}
