//! One terminal, and how it is kept the same as the session.
//!
//! In step, it gets the program's own bytes. One that has another size, or has fallen behind, is apart: it
//! gets a glimpse on its alternate screen, or nothing, until it can be repainted and step in again.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use super::point::{AT_ONCE, DRAWN, Stage};
use super::presence::Seat;
use super::writer::Outlet;
use crate::host::output::queue::When;
use crate::model::{LineNo, Name, Size};
use crate::session::Contents;
use crate::term::{Bookmark, CANCEL, Modes};

/// The scrollback that a repaint brings.
const HISTORY_LINES: usize = 2000;
const HISTORY_BYTES: usize = 256 << 10;

/// The time between two glimpses.
const FRAME: Duration = Duration::from_millis(30);

/// A repaint waits this long for the end of a sequence that the program has begun.
const UNFINISHED: Duration = Duration::from_millis(200);

pub struct Viewer {
    pub seat: Seat,
    pub size: Size,
    /// When it last typed, as a count.
    pub rank: u64,
    pub outlet: Outlet,
    pub view: View,
    /// Whether `wrap` has yet to be told how to undo the modes.
    pub undo_owed: bool,
}

pub enum View {
    InStep,
    Apart(Box<Apart>),
    /// It isn't ours to write to: not yet, or not since the line `from` was at its top.
    Away {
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
    fn history(self, contents: &Contents, appetite: usize, name: &Name) -> (String, String, Self) {
        let start = match (self.bookmark, self.from) {
            (Some(bookmark), _) => bookmark.erase(),
            (None, Some(_)) => "\r\n".into(),
            (None, None) => String::new(),
        };
        let bytes = if self.from.is_some() { HISTORY_BYTES.min(appetite) } else { HISTORY_BYTES };
        let (first, mut history) = contents.history(self.from, HISTORY_LINES, bytes);
        if let Some(skipped) = self.from.map(|from| first.since(from)).filter(|&skipped| skipped > 0) {
            history
                .insert_str(0, &format!("[pairtty: this terminal skipped {skipped} lines; see pairtty log {name}]\n"));
        }
        let bookmark = contents.emulator.bookmark();
        (start, history, Self { from: Some(bookmark.line), bookmark: Some(bookmark.at_cursor()) })
    }
}

#[derive(Default)]
pub struct Apart {
    pub scrollback: Scrollback,
    /// What it has switched on, and whether its output was cut off within a sequence.
    modes: Modes,
    cut_off: bool,
    /// The glimpse that it has up, and the modes for its keys.
    glimpse: Option<(Vec<String>, Modes)>,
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

impl Apart {
    pub fn new(from: Option<LineNo>) -> Box<Self> {
        Box::new(Self { scrollback: Scrollback { from, bookmark: None }, due: Some(Instant::now()), ..Self::default() })
    }

    /// Has the whole glimpse painted again.
    pub fn smudge(&mut self) {
        self.glimpse.iter_mut().for_each(|(rows, _)| rows.clear());
        self.due = Some(Instant::now());
    }

    /// The bytes that put the terminal at rest, on its main screen.
    fn reset(&mut self, size: Size) -> String {
        self.modes.fit(size.rows);
        let cancel = if std::mem::take(&mut self.cut_off) { CANCEL } else { "" };
        format!("{cancel}{}", std::mem::take(&mut self.modes).undo())
    }
}

impl Viewer {
    pub fn new(seat: Seat, size: Size, outlet: Outlet) -> Self {
        Self { seat, size, rank: 0, outlet, view: View::Away { from: None, missed: !seat.is_own() }, undo_owed: false }
    }

    pub fn is_here(&self) -> bool {
        !matches!(self.view, View::Away { .. })
    }

    pub fn is_in_step(&self) -> bool {
        matches!(self.view, View::InStep)
    }

    pub fn has_glimpse(&self) -> bool {
        matches!(&self.view, View::Apart(apart) if apart.glimpse.is_some())
    }

    pub fn fits(&self, size: Size) -> bool {
        (self.size.cols, self.size.rows) == (size.cols, size.rows)
    }

    pub fn write(&mut self, bytes: &[u8], stage: Stage<'_>) {
        let is_terminal = self.seat.screen;
        self.outlet.write(bytes, &|| !is_terminal || stage.host.presence.is_patient());
    }

    /// Stops giving it the program's bytes.
    pub fn step_out(&mut self, stage: Stage<'_>) {
        if self.is_in_step() && self.seat.screen {
            let bookmark = stage.bookmark();
            let (scrollback, due) =
                (Scrollback { from: Some(stage.top_line(bookmark)), bookmark }, Some(Instant::now()));
            self.view = View::Apart(
                Apart {
                    scrollback,
                    due,
                    modes: stage.modes.clone(),
                    cut_off: !stage.at_rest,
                    intact: true,
                    ..Apart::default()
                }
                .into(),
            );
        }
    }

    /// Notes that what it should show has changed.
    pub fn outdate(&mut self) {
        if let View::Apart(apart) = &mut self.view {
            apart.due.get_or_insert_with(|| Instant::now() + FRAME);
        }
    }

    /// Notes that the session's screen has changed, unless it is in step.
    pub fn miss(&mut self) {
        self.outdate();
        match &mut self.view {
            View::Apart(apart) => apart.intact = false,
            View::Away { missed, .. } => *missed = true,
            View::InStep => {}
        }
    }

    /// The request of which it shows a page.
    pub fn page(&self) -> Option<u64> {
        if let View::Apart(apart) = &self.view { apart.page.as_ref().map(|(id, _)| *id) } else { None }
    }

    pub fn turn_page(&mut self, page: Option<(u64, Vec<String>)>, stage: Stage<'_>) {
        if page.is_some() {
            self.step_out(stage);
        }
        if let View::Apart(apart) = &mut self.view {
            apart.page = page;
            apart.smudge();
        }
    }

    /// When it next needs attention.
    pub fn due(&self) -> Option<Instant> {
        let painting = if let View::Apart(apart) = &self.view { apart.due } else { None };
        self.outlet.due().or(painting.map(|due| due.max(Instant::now() + Duration::from_millis(1))))
    }

    pub fn needs_paint(&self, now: Instant) -> bool {
        self.outlet.is_clear() && matches!(&self.view, View::Apart(apart) if apart.due.is_some_and(|due| due <= now))
    }

    /// Repaints it and has it step in, if the emulator can show just what the output has come to.
    pub fn catch_up(&mut self, stage: Stage<'_>) {
        let View::Apart(apart) = &mut self.view else { return };
        let overdue = apart.due.is_some_and(|due| due.elapsed() > UNFINISHED);
        // Its own main screen is worth more than a copy, where nothing on it needs to be placed.
        let is_plain = stage.modes.full_screen() || stage.modes.leaves_drawing_alone(self.size.rows);
        let keeps_main = apart.intact && apart.scrollback.bookmark.is_some() && is_plain;
        let (modes, name) = (stage.modes.clone(), stage.host.name.clone());
        let (scrollback, appetite) = (apart.scrollback, self.outlet.appetite());
        let repaint = move |contents: &mut Contents| match (keeps_main, modes.full_screen()) {
            (true, true) => survive(|| contents.emulator.repaint_over_main_screen(&modes)),
            (true, false) => modes.for_keys().redo(),
            (false, _) => {
                let (start, history, _) = scrollback.history(contents, appetite, &name);
                start + &survive(|| contents.emulator.repaint(&history, &modes))
            }
        };
        let Some(repaint) = (stage.at_rest || overdue).then(|| stage.inspect(repaint)).flatten() else { return };
        let bytes = apart.reset(self.size) + &repaint;
        self.view = View::InStep;
        self.paint(&bytes, stage);
    }

    /// Leaves it with the session's last lines, as text if it has another size.
    pub fn wind_up(&mut self, stage: Stage<'_>) {
        let fits = self.fits(stage.host.size());
        let View::Apart(apart) = &mut self.view else { return };
        if fits {
            return self.catch_up(stage);
        }
        let (scrollback, name) = (apart.scrollback, stage.host.name.clone());
        let last_lines = move |contents: &mut Contents| {
            let (start, history, after) = scrollback.history(contents, HISTORY_BYTES, &name);
            let lines = history + &survive(|| contents.emulator.live().lines.join("\n"));
            (start + &lines.replace('\n', "\r\n"), after)
        };
        let seen = stage.inspect(last_lines.clone()).or_else(|| stage.host.feed.inspect(When::Now, DRAWN, last_lines));
        let lines;
        (lines, apart.scrollback) = seen.unwrap_or((String::new(), scrollback));
        let bytes = apart.reset(self.size) + &lines;
        self.paint(&bytes, stage);
        self.go_away(stage);
    }

    /// Paints the rows of its glimpse that have changed.
    pub fn show_glimpse(&mut self, notice: Option<&str>, stage: Stage<'_>) {
        let View::Apart(apart) = &mut self.view else { return };
        let (is_drawn, size, notice) = (stage.host.feed.is_empty(), self.size, notice.map(String::from));
        let (scrollback, name) = (apart.scrollback, stage.host.name.clone());
        let (is_first, page) = (apart.glimpse.is_none() && scrollback.from.is_none(), apart.page.clone());
        let look = move |contents: &mut Contents| {
            let glimpse = || survive(|| contents.emulator.glimpse(size, notice.as_deref()));
            let rows = page.map_or_else(glimpse, |(_, rows)| rows);
            (rows, is_first.then(|| scrollback.history(contents, HISTORY_BYTES, &name)))
        };
        let seen = stage.host.feed.inspect(When::Now, if is_drawn { DRAWN } else { AT_ONCE }, look);
        apart.due = (!is_drawn || seen.is_none()).then(|| Instant::now() + FRAME);
        let Some((rows, history)) = seen else { return };
        let (keys, mut bytes) = (stage.modes.for_keys(), String::new());
        let (old_rows, old_keys) = apart.glimpse.take().unwrap_or_else(|| {
            // Without autowrap, a terminal that finds a character wider than we do can't scroll.
            bytes = apart.reset(self.size);
            if let Some((_, history, after)) = history {
                bytes += &history.replace('\n', "\r\n");
                apart.scrollback = after;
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
        apart.modes.follow(&bytes);
        apart.glimpse = Some((rows, keys));
        self.paint(&bytes, stage);
    }

    fn paint(&mut self, bytes: &str, stage: Stage<'_>) {
        self.undo_owed = true;
        self.offer_undo(stage);
        self.outlet.paint(bytes, &|| stage.host.presence.is_patient());
    }

    /// The bytes that would put it at rest.
    pub fn undo(&self, stage: Stage<'_>) -> String {
        let mut modes = match &self.view {
            View::InStep if self.seat.screen => stage.modes.clone(),
            View::Apart(apart) => apart.modes.clone(),
            _ => Modes::default(),
        };
        modes.fit(self.size.rows);
        modes.undo()
    }

    /// The undo is sent before the modes take effect, but never waited for.
    pub fn offer_undo(&mut self, stage: Stage<'_>) {
        if self.undo_owed {
            self.undo_owed = self.seat.is_own() && self.is_here() && !self.outlet.offer_undo(self.undo(stage));
        }
    }

    /// Tells `wrap` the undo for sure. One that was killed can't act on it, so that is done for it.
    pub fn settle_undo(&mut self, stage: Stage<'_>) {
        let undo = self.undo(stage);
        if self.seat.is_own() && self.is_here() && !self.outlet.send_undo(undo.clone()) {
            self.outlet.stand_in(&undo);
        }
    }

    /// Stops writing to it.
    pub fn go_away(&mut self, stage: Stage<'_>) {
        self.settle_undo(stage);
        self.view = match &self.view {
            View::InStep => View::Away { from: Some(stage.top_line(stage.bookmark())), missed: !self.seat.is_own() },
            View::Apart(apart) => View::Away { from: apart.scrollback.from.or(Some(LineNo::FIRST)), missed: true },
            View::Away { from, missed } => View::Away { from: from.or(Some(LineNo::FIRST)), missed: *missed },
        };
    }
}
