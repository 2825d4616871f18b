//! One terminal, and how it is kept the same as the session.
//!
//! A live one gets the program's own bytes. One that has another size, or has fallen behind, is painted: it
//! gets a preview on its alternate screen, or nothing, until it can be repainted and go live again.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use super::notice::Notice;
use super::point::{AT_ONCE, DRAWN, OutputPoint};
use super::presence::Attachment;
use super::writer::TerminalWriter;
use crate::host::output::queue::When;
use crate::model::{LineNo, Name, Size};
use crate::session::SessionState;
use crate::term::{Bookmark, CANCEL, Modes};

/// Stands for the help where a page has the id of its request. No request has it.
pub const HELP_PAGE: u64 = 0;

/// The same for an agent's words, on a page that has opened by itself.
pub const TALK_PAGE: u64 = u64::MAX;

/// While a message is being written, a paste has its brackets, so that its line breaks aren't taken for Enter. The editor draws a
/// cursor of its own.
pub const EDITING: &str = "\x1b[?2004h\x1b[?25l";

/// The scrollback that a repaint brings.
const HISTORY_LINES: usize = 2000;
const HISTORY_BYTES: usize = 256 << 10;

/// The time between two previews.
const FRAME: Duration = Duration::from_millis(30);

/// A repaint waits this long for the end of a sequence that the program has begun.
const UNFINISHED: Duration = Duration::from_millis(200);

pub struct Terminal {
    pub attachment: Attachment,
    pub size: Size,
    /// When it last typed, as a count.
    pub rank: u64,
    pub writer: TerminalWriter,
    pub view: View,
    /// Whether `wrap` has yet to be told how to undo the modes.
    pub undo_owed: bool,
    /// The row of the message that is being written on it, and the notice that it has for that in place of the others'.
    pub editor: Option<(String, Notice)>,
}

pub enum View {
    Live,
    Painted(Box<Painted>),
    /// It isn't ours to write to: not yet, or not since the line `from` was at its top.
    Released {
        from: Option<LineNo>,
        missed: bool,
    },
}

/// How much a terminal has of the lines that have scrolled off.
#[derive(Clone, Copy, Default)]
pub struct Scrollback {
    /// The first line that its scrollback lacks. None if it has none of the session's.
    from: Option<LineNo>,
    /// Where its own screen has that line, while that is known.
    pub bookmark: Option<Bookmark>,
}

impl Scrollback {
    /// The bytes that bring the cursor to where it goes on, the lines that it lacks, and what it is once it has those.
    fn history(self, state: &SessionState, capacity: usize, name: &Name) -> (String, String, Self) {
        let start = match (self.bookmark, self.from) {
            (Some(bookmark), _) => bookmark.erase(),
            (None, Some(_)) => "\r\n".into(),
            (None, None) => String::new(),
        };
        let bytes = if self.from.is_some() { HISTORY_BYTES.min(capacity) } else { HISTORY_BYTES };
        let (first, mut history) = state.history(self.from, HISTORY_LINES, bytes);
        if let Some(skipped) = self.from.map(|from| first.since(from)).filter(|&skipped| skipped > 0) {
            history
                .insert_str(0, &format!("[pairtty: this terminal skipped {skipped} lines; see pairtty log {name}]\n"));
        }
        let bookmark = state.emulator.bookmark();
        (start, history, Self { from: Some(bookmark.line), bookmark: Some(bookmark.at_cursor()) })
    }
}

#[derive(Default)]
pub struct Painted {
    pub scrollback: Scrollback,
    /// What it has switched on, and whether its output was cut off within a sequence.
    modes: Modes,
    cut_off: bool,
    /// The preview that it has up, and the modes for its keys.
    preview: Option<(Vec<String>, Modes)>,
    /// The page of a request that it shows instead.
    page: Option<(u64, Vec<String>)>,
    /// Whether its main screen is still the session's.
    intact: bool,
    /// When to paint it, unless nothing has changed.
    due: Option<Instant>,
}

/// A panic in the emulator costs a terminal one paint.
fn survive<T: Default>(paint: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(paint)).unwrap_or_default()
}

impl Painted {
    pub fn new(from: Option<LineNo>) -> Box<Self> {
        Box::new(Self { scrollback: Scrollback { from, bookmark: None }, due: Some(Instant::now()), ..Self::default() })
    }

    /// Has the whole preview painted again.
    pub fn invalidate(&mut self) {
        self.preview.iter_mut().for_each(|(rows, _)| rows.clear());
        self.due = Some(Instant::now());
    }

    /// The bytes that put the terminal at rest, on its main screen.
    fn reset(&mut self, size: Size) -> String {
        self.modes.fit(size.rows);
        let cancel = if std::mem::take(&mut self.cut_off) { CANCEL } else { "" };
        format!("{cancel}{}", std::mem::take(&mut self.modes).undo())
    }
}

impl Terminal {
    pub fn new(attachment: Attachment, size: Size, writer: TerminalWriter) -> Self {
        Self {
            attachment,
            size,
            rank: 0,
            writer,
            view: View::Released { from: None, missed: !attachment.is_own() },
            undo_owed: false,
            editor: None,
        }
    }

    pub fn is_attached(&self) -> bool {
        !matches!(self.view, View::Released { .. })
    }

    pub fn is_live(&self) -> bool {
        matches!(self.view, View::Live)
    }

    pub fn has_preview(&self) -> bool {
        matches!(&self.view, View::Painted(painted) if painted.preview.is_some())
    }

    pub fn fits(&self, size: Size) -> bool {
        (self.size.cols, self.size.rows) == (size.cols, size.rows)
    }

    pub fn write(&mut self, bytes: &[u8], point: OutputPoint<'_>) {
        let is_terminal = self.attachment.screen;
        self.writer.write(bytes, &|| !is_terminal || point.host.presence.waits_for_terminal());
    }

    /// Stops giving it the program's bytes.
    pub fn stop_live(&mut self, point: OutputPoint<'_>) {
        if self.is_live() && self.attachment.screen {
            let bookmark = point.bookmark();
            let (scrollback, due) =
                (Scrollback { from: Some(point.top_line(bookmark)), bookmark }, Some(Instant::now()));
            self.view = View::Painted(
                Painted {
                    scrollback,
                    due,
                    modes: point.modes.clone(),
                    cut_off: !point.at_rest,
                    intact: true,
                    ..Painted::default()
                }
                .into(),
            );
        }
    }

    /// Notes that what it should show has changed.
    pub fn outdate(&mut self) {
        if let View::Painted(painted) = &mut self.view {
            painted.due.get_or_insert_with(|| Instant::now() + FRAME);
        }
    }

    /// Notes that the session's screen has changed, unless it is live.
    pub fn miss(&mut self) {
        self.outdate();
        match &mut self.view {
            View::Painted(painted) => painted.intact = false,
            View::Released { missed, .. } => *missed = true,
            View::Live => {}
        }
    }

    /// The request of which it shows a page, or [`HELP_PAGE`].
    pub fn page(&self) -> Option<u64> {
        if let View::Painted(painted) = &self.view { painted.page.as_ref().map(|(id, _)| *id) } else { None }
    }

    pub fn turn_page(&mut self, page: Option<(u64, Vec<String>)>, point: OutputPoint<'_>) {
        if page.is_some() {
            self.stop_live(point);
        }
        if let View::Painted(painted) = &mut self.view {
            painted.page = page;
            painted.invalidate();
        }
    }

    /// Its editor must not be on the screen.
    pub fn edit(&mut self, row: Option<String>, point: OutputPoint<'_>) {
        self.undo_owed |= self.editor.is_some() != row.is_some();
        self.editor = row.map(|row| (row, Notice::editor()));
        self.offer_undo(point);
        self.outdate();
    }

    /// When it next needs attention.
    pub fn due(&self) -> Option<Instant> {
        let painting = if let View::Painted(painted) = &self.view { painted.due } else { None };
        self.writer.due().or(painting.map(|due| due.max(Instant::now() + Duration::from_millis(1))))
    }

    pub fn needs_paint(&self, now: Instant) -> bool {
        self.writer.is_clear()
            && matches!(&self.view, View::Painted(painted) if painted.due.is_some_and(|due| due <= now))
    }

    /// Repaints it and makes it live, if the emulator can show just what the output has come to.
    pub fn catch_up(&mut self, point: OutputPoint<'_>) {
        let View::Painted(painted) = &mut self.view else { return };
        let overdue = painted.due.is_some_and(|due| due.elapsed() > UNFINISHED);
        // Its own main screen is worth more than a copy, where nothing on it needs to be placed.
        let is_plain = point.modes.full_screen() || point.modes.leaves_drawing_alone(self.size.rows);
        let keeps_main = painted.intact && painted.scrollback.bookmark.is_some() && is_plain;
        let (modes, name) = (point.modes.clone(), point.host.name.clone());
        let (scrollback, capacity) = (painted.scrollback, self.writer.capacity());
        let repaint = move |state: &mut SessionState| match (keeps_main, modes.full_screen()) {
            (true, true) => survive(|| state.emulator.repaint_over_main_screen(&modes)),
            (true, false) => modes.for_keys().redo(),
            (false, _) => {
                let (start, history, _) = scrollback.history(state, capacity, &name);
                start + &survive(|| state.emulator.repaint(&history, &modes))
            }
        };
        let Some(repaint) = (point.at_rest || overdue).then(|| point.inspect(repaint)).flatten() else { return };
        let bytes = painted.reset(self.size) + &repaint;
        self.view = View::Live;
        self.paint(&bytes, point);
    }

    /// Leaves it with the session's last lines, as text if it has another size.
    pub fn show_last_lines(&mut self, point: OutputPoint<'_>) {
        let fits = self.fits(point.host.size());
        let View::Painted(painted) = &mut self.view else { return };
        if fits {
            return self.catch_up(point);
        }
        let (scrollback, name) = (painted.scrollback, point.host.name.clone());
        let last_lines = move |state: &mut SessionState| {
            let (start, history, after) = scrollback.history(state, HISTORY_BYTES, &name);
            let lines = history + &survive(|| state.emulator.live().lines.join("\n"));
            (start + &lines.replace('\n', "\r\n"), after)
        };
        let seen =
            point.inspect(last_lines.clone()).or_else(|| point.host.events.inspect(When::Now, DRAWN, last_lines));
        let lines;
        (lines, painted.scrollback) = seen.unwrap_or((String::new(), scrollback));
        let bytes = painted.reset(self.size) + &lines;
        self.paint(&bytes, point);
        self.stop_writing(point);
    }

    /// Paints the rows of its preview that have changed.
    pub fn show_preview(&mut self, notice: Option<&str>, point: OutputPoint<'_>) {
        let View::Painted(painted) = &mut self.view else { return };
        let (is_drawn, size, notice) = (point.host.events.is_empty(), self.size, notice.map(String::from));
        let (scrollback, name) = (painted.scrollback, point.host.name.clone());
        let (is_first, page) = (painted.preview.is_none() && scrollback.from.is_none(), painted.page.clone());
        let look = move |state: &mut SessionState| {
            let preview = || survive(|| state.emulator.preview(size, notice.as_deref()));
            let rows = page.map_or_else(preview, |(_, rows)| rows);
            (rows, is_first.then(|| scrollback.history(state, HISTORY_BYTES, &name)))
        };
        let seen = point.host.events.inspect(When::Now, if is_drawn { DRAWN } else { AT_ONCE }, look);
        painted.due = (!is_drawn || seen.is_none()).then(|| Instant::now() + FRAME);
        let Some((rows, history)) = seen else { return };
        let (mut keys, mut bytes) = (point.modes.for_keys(), String::new());
        self.editor.iter().for_each(|_| keys.follow(EDITING));
        let (old_rows, old_keys) = painted.preview.take().unwrap_or_else(|| {
            // Without autowrap, a terminal that finds a character wider than we do can't scroll.
            bytes = painted.reset(self.size);
            if let Some((_, history, after)) = history {
                bytes += &history.replace('\n', "\r\n");
                painted.scrollback = after;
            }
            bytes += "\x1b[?1049h\x1b[?7l\x1b(B\x0f";
            Default::default()
        });
        if keys != old_keys {
            bytes += &(old_keys.undo() + &keys.redo());
        }
        if rows != old_rows {
            let changed = |(at, row): &(usize, &String)| old_rows.get(*at) != Some(row) || at + 1 == rows.len();
            bytes.extend(rows.iter().enumerate().filter(changed).map(|(_, row)| row.as_str()));
        }
        painted.modes.follow(&bytes);
        painted.preview = Some((rows, keys));
        self.paint(&bytes, point);
    }

    fn paint(&mut self, bytes: &str, point: OutputPoint<'_>) {
        self.undo_owed = true;
        self.offer_undo(point);
        self.writer.paint(bytes, &|| point.host.presence.waits_for_terminal());
    }

    /// The bytes that would put it at rest.
    pub fn undo(&self, point: OutputPoint<'_>) -> String {
        let mut modes = match &self.view {
            View::Live if self.attachment.screen => point.modes.clone(),
            View::Painted(painted) => painted.modes.clone(),
            _ => Modes::default(),
        };
        self.editor.iter().filter(|_| self.is_live() && self.attachment.screen).for_each(|_| modes.follow(EDITING));
        modes.fit(self.size.rows);
        modes.undo()
    }

    /// The undo is sent before the modes take effect, but never waited for.
    pub fn offer_undo(&mut self, point: OutputPoint<'_>) {
        if self.undo_owed {
            self.undo_owed =
                self.attachment.is_own() && self.is_attached() && !self.writer.offer_undo(self.undo(point));
        }
    }

    /// Tells `wrap` the undo for sure. One that was killed can't act on it, so that is done for it.
    pub fn settle_undo(&mut self, point: OutputPoint<'_>) {
        let undo = self.undo(point);
        if self.attachment.is_own() && self.is_attached() && !self.writer.send_undo(undo.clone()) {
            self.writer.restore_for_wrap(&undo);
        }
    }

    /// Stops writing to it.
    pub fn stop_writing(&mut self, point: OutputPoint<'_>) {
        self.settle_undo(point);
        point.host.conversation.close_page(self.attachment.id);
        self.view = match &self.view {
            View::Live => {
                View::Released { from: Some(point.top_line(point.bookmark())), missed: !self.attachment.is_own() }
            }
            View::Painted(painted) => {
                View::Released { from: painted.scrollback.from.or(Some(LineNo::FIRST)), missed: true }
            }
            View::Released { from, missed } => View::Released { from: from.or(Some(LineNo::FIRST)), missed: *missed },
        };
    }
}
