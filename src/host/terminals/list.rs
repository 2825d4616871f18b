//! Which terminal gets what, which sets the size and which answers queries.

use std::time::{Duration, Instant};

use super::notice::Notice;
use super::point::Stage;
use super::presence::Seat;
use super::terminal::{Apart, View, Viewer};
use crate::host::output::orders::News;
use crate::model::{End, Size};
use crate::session::Event;
use crate::wire::frames::ToTerminal;

/// At the end, how long terminals get to take what is waiting for them.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Audience {
    pub(super) viewers: Vec<Viewer>,
    pub(super) notice: Option<Notice>,
    /// The last request that has been rung for.
    pub(super) rung: u64,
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
        if let News::Pinged = news {
            return self
                .viewers
                .iter_mut()
                .filter(|viewer| viewer.seat == seat)
                .for_each(|viewer| viewer.outlet.pong());
        }
        self.erase_notice(stage);
        let Some(at) = self.viewers.iter().position(|viewer| viewer.seat == seat) else {
            if let News::Joined(outlet) = news {
                self.viewers.push(Viewer::new(seat, stage.host.size(), outlet));
            }
            return;
        };
        let viewer = &mut self.viewers[at];
        match news {
            News::Joined(_) | News::Pinged => {}
            News::Ready(size) => {
                viewer.size = size;
                self.welcome(at, stage);
            }
            News::Resized(size) if size == viewer.size => {}
            News::Resized(size) => {
                if !stage.host.presence.sizes(seat) {
                    viewer.step_out(stage);
                }
                viewer.size = size;
                if let View::Apart(apart) = &mut viewer.view {
                    // It has moved its rows about as it saw fit.
                    apart.scrollback.bookmark = None;
                    apart.smudge();
                }
                self.dismiss(stage);
            }
            News::Page(page) => {
                viewer.turn_page(page.filter(|(id, _)| stage.host.desk.open().is_some_and(|open| open.0 == *id)), stage)
            }
            News::Typed => {
                self.typings += 1;
                viewer.rank = self.typings;
            }
            News::Released => self.release(seat.id, &ToTerminal::Released { stopped: false }, stage),
            News::Left => viewer.outlet.let_go(),
            News::Detached => {
                viewer.outlet.drop_waiting();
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
            stage.host.feed.push(Event::Displaced);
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
        let host = stage.host;
        let able = self.viewers.iter().filter(|viewer| viewer.seat.can_size());
        let sizer = able.rev().filter(|viewer| viewer.is_here() || viewer.seat.is_own());
        let sizer = sizer.max_by_key(|viewer| (viewer.is_here(), viewer.rank));
        let size = sizer.map_or(host.size(), |sizer| sizer.size);
        let answered = sizer
            .is_some_and(|sizer| sizer.seat.is_whole() && sizer.fits(size) && !matches!(sizer.view, View::Apart(_)));
        let sizer = sizer.map(|sizer| sizer.seat);
        self.make_way(size, stage);
        if answered != host.presence.is_answered() {
            // The queries so far belong to whoever was answering when they were asked.
            stage.inspect(|_| ());
        }
        let mut showing = self.viewers.iter().filter(|viewer| viewer.seat.is_whole() && viewer.is_here()).peekable();
        host.presence.set(sizer, answered, showing.peek().is_some(), showing.any(|viewer| !viewer.seat.read_only));
    }

    /// Gives the session `size`, once the terminals of other sizes have stepped out.
    pub fn make_way(&mut self, size: Size, stage: Stage<'_>) {
        self.erase_notice(stage);
        let changes = size != stage.host.size();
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
            stage.host.resize(size);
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
        let (now, size) = (Instant::now(), stage.host.size());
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
        self.draw_notice(stage, now);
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
                if viewer.outlet.is_clear() {
                    viewer.wind_up(stage);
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
