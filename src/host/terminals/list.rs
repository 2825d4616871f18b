//! Which terminal gets what, which sets the size and which answers queries.

use std::time::{Duration, Instant};

use super::notice::Notice;
use super::point::OutputPoint;
use super::presence::Attachment;
use super::terminal::{HELP_PAGE, Painted, TALK_PAGE, Terminal, View};
use crate::host::output::orders::TerminalEvent;
use crate::model::{End, Size};
use crate::session::Event;
use crate::wire::frames::ToTerminal;

/// At the end, how long terminals get to take what is waiting for them.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Terminals {
    pub(super) all: Vec<Terminal>,
    pub(super) notice: Option<Notice>,
    /// The last request that has been rung for.
    pub(super) alerted: u64,
    /// The same for the agents' messages.
    pub(super) talked: u64,
    typings: u64,
}

impl Terminals {
    /// Whether output may be read. What `wrap`'s terminal can't be shown yet is left in the pty, so that none of
    /// it is lost, unless someone else is watching and it can be repainted.
    pub fn takes_output(&self) -> bool {
        let own = self.all.iter().find(|terminal| terminal.attachment.is_own());
        let is_watched =
            |own: &Terminal| own.is_attached() || (own.attachment.screen && self.all.iter().any(Terminal::is_attached));
        own.is_none_or(|own| is_watched(own) && own.page().is_none_or(|page| page == TALK_PAGE))
            && !self.notice.iter().chain(self.editors()).any(Notice::holds_output)
    }

    /// Whether `wrap` is there, and if so whether it has given its terminal back.
    pub fn own_is_released(&self) -> Option<bool> {
        let own = self.all.iter().find(|terminal| terminal.attachment.is_own())?;
        Some(matches!(own.view, View::Released { from: Some(_), .. }))
    }

    pub fn take_event(&mut self, attachment: Attachment, event: TerminalEvent, point: OutputPoint<'_>) {
        if let TerminalEvent::Pinged = event {
            return self
                .all
                .iter_mut()
                .filter(|terminal| terminal.attachment == attachment)
                .for_each(|terminal| terminal.writer.pong());
        }
        self.erase_notice(point);
        let Some(at) = self.all.iter().position(|terminal| terminal.attachment == attachment) else {
            if let TerminalEvent::Joined(writer) = event {
                self.all.push(Terminal::new(attachment, point.host.size(), *writer));
            }
            return;
        };
        let terminal = &mut self.all[at];
        match event {
            TerminalEvent::Joined(_) | TerminalEvent::Pinged => {}
            TerminalEvent::Ready(size) => {
                terminal.size = size;
                self.start_showing(at, point);
            }
            TerminalEvent::Resized(size) if size == terminal.size => {}
            TerminalEvent::Resized(size) => {
                if !point.host.presence.sizes(attachment) {
                    terminal.stop_live(point);
                }
                terminal.size = size;
                if let View::Painted(painted) = &mut terminal.view {
                    // It has moved its rows about as it saw fit.
                    painted.scrollback.bookmark = None;
                    painted.invalidate();
                }
                self.close_talk_pages(point);
                self.dismiss(point);
            }
            TerminalEvent::Editor(row) => terminal.edit(row, point),
            TerminalEvent::Page(page) => terminal.turn_page(
                page.filter(|(id, _)| {
                    *id == HELP_PAGE || point.host.open_request.open().is_some_and(|open| open.0 == *id)
                }),
                point,
            ),
            TerminalEvent::Typed => {
                self.typings += 1;
                terminal.rank = self.typings;
            }
            TerminalEvent::Released => self.release(attachment.id, &ToTerminal::Released { stopped: false }, point),
            TerminalEvent::Left => terminal.writer.release(),
            TerminalEvent::Detached => {
                terminal.writer.drop_waiting();
                self.release(attachment.id, &ToTerminal::Detached, point);
                self.all.retain(|terminal| terminal.attachment != attachment || !attachment.is_own());
            }
            TerminalEvent::Lost => {
                point.host.conversation.close_page(attachment.id);
                self.all.remove(at).writer.close();
            }
        }
        self.show_open_request(point);
        self.arrange(point);
    }

    fn start_showing(&mut self, at: usize, point: OutputPoint<'_>) {
        let terminal = &mut self.all[at];
        let View::Released { from, missed } = terminal.view else { return };
        terminal.view =
            if missed && terminal.attachment.screen { View::Painted(Painted::new(from)) } else { View::Live };
        if terminal.is_live() && terminal.attachment.screen && from.is_some() {
            terminal.undo_owed = true;
            terminal.offer_undo(point);
            terminal.write(point.modes.redo().as_bytes(), point);
            self.repaint_all_but(Attachment::OWN, point);
            point.host.events.push(Event::Displaced);
        }
    }

    /// For when the emulator's rows have moved to agree with one terminal's.
    pub fn repaint_all_but(&mut self, id: u64, point: OutputPoint<'_>) {
        self.erase_notice(point);
        self.all.iter_mut().filter(|terminal| terminal.attachment.id != id).for_each(|terminal| {
            terminal.stop_live(point);
            terminal.miss();
        });
    }

    /// Stops writing to a terminal, and tells its side so with `message`.
    pub fn release(&mut self, id: u64, message: &ToTerminal, point: OutputPoint<'_>) {
        self.replace_notice(None, point);
        if let Some(terminal) = self.all.iter_mut().find(|terminal| terminal.attachment.id == id) {
            terminal.stop_writing(point);
            terminal.writer.tell(message);
        }
        self.show_open_request(point);
    }

    /// Gives the size to the last terminal to have typed, or else to the first to have come.
    pub fn arrange(&mut self, point: OutputPoint<'_>) {
        let host = point.host;
        let able = self.all.iter().filter(|terminal| terminal.attachment.can_size());
        let sizer = able.rev().filter(|terminal| terminal.is_attached() || terminal.attachment.is_own());
        let sizer = sizer.max_by_key(|terminal| (terminal.is_attached(), terminal.rank));
        let size = sizer.map_or(host.size(), |sizer| sizer.size);
        let answered = sizer.is_some_and(|sizer| {
            sizer.attachment.is_whole() && sizer.fits(size) && !matches!(sizer.view, View::Painted(_))
        });
        let sizer = sizer.map(|sizer| sizer.attachment);
        self.set_size(size, point);
        if answered != host.presence.is_answered() {
            // The queries so far belong to whoever was answering when they were asked.
            point.inspect(|_| ());
        }
        let mut showing =
            self.all.iter().filter(|terminal| terminal.attachment.is_whole() && terminal.is_attached()).peekable();
        host.presence.set(
            sizer,
            answered,
            showing.peek().is_some(),
            showing.any(|terminal| !terminal.attachment.read_only),
        );
    }

    /// Gives the session `size`, once the terminals of other sizes have stepped out.
    pub fn set_size(&mut self, size: Size, point: OutputPoint<'_>) {
        self.erase_notice(point);
        let changes = size != point.host.size();
        for terminal in self.all.iter_mut().filter(|terminal| terminal.is_attached()) {
            if !terminal.fits(size) {
                terminal.stop_live(point);
            }
            if let (View::Painted(painted), true) = (&mut terminal.view, changes) {
                painted.invalidate();
                terminal.miss();
            }
        }
        if changes {
            point.host.resize(size);
        }
    }

    /// To be called before each piece of output, while `point` is still at its start.
    pub fn prepare(&mut self, point: OutputPoint<'_>) {
        self.erase_notice(point);
        // An agent's page neither holds up nor hides lines that scroll. A full screen is simply repainted afterwards.
        if !point.modes.full_screen() {
            self.close_talk_pages(point);
        }
        let mut behind =
            self.all.iter_mut().filter(|terminal| terminal.is_live() && terminal.writer.is_full()).peekable();
        if behind.peek().is_some() {
            behind.for_each(|terminal| terminal.stop_live(point));
            self.arrange(point);
        }
    }

    /// Passes on the program's output. `switched` says that it has changed the modes.
    pub fn show(&mut self, bytes: &[u8], switched: bool, point: OutputPoint<'_>) {
        // `wrap`'s terminal may be waited for, so it comes last.
        for terminal in self.all.iter_mut().rev() {
            terminal.miss();
            if terminal.is_live() {
                terminal.undo_owed |= switched;
                terminal.offer_undo(point);
                terminal.write(bytes, point);
            }
        }
    }

    /// A terminal that can no longer be written to.
    pub fn broken(&self) -> Option<Attachment> {
        self.all.iter().find(|terminal| terminal.writer.broken).map(|terminal| terminal.attachment)
    }

    /// Makes sure that `wrap`'s terminal is put at rest, even if `wrap` was killed.
    pub fn settle_undo(&mut self, point: OutputPoint<'_>) {
        self.erase_notice(point);
        self.all.iter_mut().for_each(|terminal| terminal.settle_undo(point));
    }

    /// When [`Self::tick`] is next needed.
    pub fn due(&self) -> Option<Instant> {
        self.all
            .iter()
            .filter_map(Terminal::due)
            .chain(self.notice.iter().chain(self.editors()).filter_map(Notice::due))
            .min()
    }

    /// Does what has become due.
    pub fn tick(&mut self, point: OutputPoint<'_>) {
        let (now, size) = (Instant::now(), point.host.size());
        if self.notice.as_ref().is_some_and(|notice| notice.expired(now)) {
            self.dismiss(point);
        }
        for at in 0..self.all.len() {
            self.all[at].writer.flush();
            if self.all[at].needs_paint(now) && self.all[at].fits(size) && self.all[at].page().is_none() {
                self.erase_notice(point);
                self.all[at].catch_up(point);
                self.arrange(point);
            } else if self.all[at].needs_paint(now) {
                self.show_preview(at, point);
            }
        }
        self.draw_notice(point, now);
    }

    /// Gives each terminal the last output and the end.
    pub fn finish(&mut self, end: End, point: OutputPoint<'_>) {
        self.erase_notice(point);
        let (deadline, point) = (Instant::now() + LAST_OUTPUT, OutputPoint { at_rest: true, ..point });
        let mut told = Vec::new();
        while !self.all.is_empty() {
            let late = Instant::now() > deadline;
            for terminal in &mut self.all {
                terminal.writer.flush();
                if terminal.writer.is_clear() {
                    terminal.show_last_lines(point);
                }
                if (terminal.writer.is_clear() || late) && !told.contains(&terminal.attachment) {
                    terminal.settle_undo(point);
                    terminal.writer.tell(&ToTerminal::Ended(end));
                    terminal.writer.close();
                    told.push(terminal.attachment);
                }
            }
            self.all.retain(|terminal| !(late || (terminal.writer.is_clear() && told.contains(&terminal.attachment))));
            let due = self.all.iter().filter_map(|terminal| terminal.writer.due()).min();
            std::thread::sleep(due.map_or(Duration::ZERO, |due| due.saturating_duration_since(Instant::now())));
        }
    }
}
