//! The conversation on the terminals: the agents' words as a notice or a page, and a terminal's own editor.

use std::sync::atomic::Ordering;
use std::time::Instant;

use super::list::Terminals;
use super::notice::{Notice, Paint};
use super::point::{DRAWN, OutputPoint};
use super::terminal::{EDITING, TALK_PAGE};
use crate::gate::{conversation_page, talk_notice};
use crate::host::output::queue::When;
use crate::term::Overlay;

impl Terminals {
    /// Puts up what the person has yet to see, unless another notice is there.
    pub(super) fn show_unseen(&mut self, point: OutputPoint<'_>) {
        let unseen = point.host.conversation.unseen();
        // What they have seen on a page or have answered needs no key.
        if unseen.is_empty() && self.notice.as_ref().is_some_and(Notice::awaits_key) {
            self.replace_notice(None, point);
            self.close_talk_pages(point);
        }
        let Some(latest) = unseen.last().filter(|_| self.is_seen() && self.notice.is_none()) else { return };
        let is_new = std::mem::replace(&mut self.talked, latest.id) < latest.id;
        let alert = is_new.then(|| {
            format!(
                "pairtty {}: {} has a message for you",
                point.host.name,
                latest.agent.as_deref().unwrap_or_default()
            )
        });
        self.replace_notice(Some(Notice::talk(unseen, alert)), point);
        point.host.presence.noticed.store(true, Ordering::Release);
    }

    /// Shows an agent's new message, as a page where a notice can't hold it. Only a request comes first.
    pub fn show_talk(&mut self, point: OutputPoint<'_>) {
        if self.notice.as_ref().is_some_and(|notice| notice.request_id().is_some()) {
            return;
        }
        self.replace_notice(None, point);
        self.show_unseen(point);
        let (conversation, unseen) = (&point.host.conversation, point.host.conversation.unseen());
        for terminal in self.all.iter_mut().filter(|terminal| terminal.attachment.is_whole() && terminal.is_attached())
        {
            let is_free = terminal.editor.is_none() && terminal.page().is_none_or(|page| page == TALK_PAGE);
            let fits = talk_notice(&unseen, terminal.size.cols, point.host.prefix).1;
            if is_free && !fits && conversation.open_page(terminal.attachment.id) {
                terminal.turn_page(Some((TALK_PAGE, conversation_page(&unseen, 0, terminal.size).0)), point);
            }
        }
        self.arrange(point);
    }

    /// Closes the pages that have opened by themselves.
    pub(super) fn close_talk_pages(&mut self, point: OutputPoint<'_>) {
        let mut has_closed = false;
        for terminal in self.all.iter_mut().filter(|terminal| terminal.page() == Some(TALK_PAGE)) {
            point.host.conversation.close_page(terminal.attachment.id);
            terminal.turn_page(None, point);
            if terminal.fits(point.host.size()) && terminal.writer.is_clear() {
                terminal.catch_up(point);
            }
            has_closed = true;
        }
        has_closed.then(|| self.arrange(point));
    }

    /// Draws each editor that is due, with the notice beneath it.
    pub(super) fn draw_editors(&mut self, point: OutputPoint<'_>, now: Instant) {
        let OutputPoint { host, modes, .. } = point;
        let restore = [(!modes.bracketed_paste(), "\x1b[?2004l"), (modes.shows_cursor(), "\x1b[?25h")];
        let restore: String = restore.into_iter().filter_map(|(needed, bytes)| needed.then_some(bytes)).collect();
        for terminal in self.all.iter_mut().filter(|terminal| terminal.is_live() && terminal.attachment.screen) {
            let Some((row, editor)) = &mut terminal.editor else { continue };
            let notice = self.notice.iter().filter(|notice| notice.is_for(terminal.attachment) && !notice.is_hint());
            let beneath = notice.flat_map(|notice| notice.lines(terminal.size.cols, host.prefix));
            editor.set_rows([row.clone()].into_iter().chain(beneath).collect());
            let overlay = |_, paint: Paint| {
                let Overlay { draw, erase } =
                    host.events.inspect(When::Drawn, DRAWN, |state| paint(&state.emulator))?;
                Some(Overlay { draw: draw + EDITING, erase: erase + &restore })
            };
            if let Some(draw) = editor.draw(point.at_rest, now, host.prefix, overlay) {
                terminal.write(draw.as_bytes(), point);
            }
        }
    }

    /// The editors that are drawn over a live screen.
    pub(super) fn editors(&self) -> impl Iterator<Item = &Notice> {
        let live = self.all.iter().filter(|terminal| terminal.is_live() && terminal.attachment.screen);
        live.filter_map(|terminal| terminal.editor.as_ref().map(|(_, editor)| editor))
    }
}
