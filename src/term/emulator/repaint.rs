//! Paints the whole terminal on another one. It is made from cells and modes, so it can hold no query,
//! bell or clipboard write, whatever the program once printed.

use std::fmt::Write;

use alacritty_terminal::grid::{Cursor, Dimensions, Grid};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler, StandardCharset};

use super::sgr::{banner, paint, style, trimmed};
use super::{Emulator, cells, cursor_row};
use crate::model::{LineNo, Size};
use crate::term::Modes;

/// The pen and the character sets with which cells are painted.
const PLAIN: &str = "\x1b[0m\x1b(B\x1b)B\x0f";

/// How far a terminal had come when it stopped getting the program's output.
#[derive(Clone, Copy, Debug)]
pub struct Bookmark {
    /// The first line that wasn't in its scrollback yet.
    pub line: LineNo,
    /// How many rows above its cursor that line was.
    rows: usize,
}

impl Bookmark {
    /// For a terminal that has been given the lines before this one, and none of the screen.
    pub fn at_cursor(self) -> Self {
        Self { rows: 0, ..self }
    }

    /// The bytes that erase that terminal from this line on, and leave the cursor there. Erasing from
    /// the top left corner would make tmux keep the screen in its history.
    pub fn erase(self) -> String {
        let up = if self.rows > 0 { format!("\x1b[{}A", self.rows) } else { String::new() };
        format!("\r{up}\x1b[2K\x1b[C\x1b[J\r")
    }
}

impl Emulator {
    pub fn bookmark(&self) -> Bookmark {
        Bookmark { line: self.transcript.open_line().0, rows: cursor_row(self.main_grid()) - self.live_rows().start }
    }

    /// The bytes that make a terminal of our size, which is at rest, the same as this one. What it showed
    /// above its cursor scrolls away, and the lines of `history` follow that into its scrollback.
    pub fn repaint(&mut self, history: &str, modes: &Modes) -> String {
        let mut lines = format!("{history}{}", self.transcript.open_line().1);
        // A resize behind a full-screen program hasn't reached the main screen yet.
        let resized = |main: &&Grid<Cell>| (main.columns(), main.screen_lines()) != self.dimensions();
        let mut reflowed = self.main.as_ref().filter(resized).map(|main| {
            let mut reflowed = Self::new(self.size());
            reflowed.restore(main.clone());
            reflowed
        });
        if let Some(reflowed) = &mut reflowed {
            lines += &reflowed.take_committed().unwrap_or_default().text;
            lines += reflowed.transcript.open_line().1;
        }
        let mut out = format!("{PLAIN}\r\x1b[2K{}", lines.replace('\n', "\r\n"));
        if !lines.is_empty() && !lines.ends_with('\n') {
            out.push_str("\r\n");
        }
        let main = reflowed.as_ref().map_or(self.main_grid(), Self::main_grid);
        paint_rows(main, &mut out);
        if self.full_screen() {
            put_cursor(main, &main.cursor, 0, &mut out);
        }
        out + &self.repaint_over_main_screen(modes)
    }

    /// The rest of a repaint, for a terminal that has the main screen already.
    pub fn repaint_over_main_screen(&mut self, modes: &Modes) -> String {
        let mut out = modes.keys_of_main_screen();
        if self.full_screen() {
            let _ = write!(out, "\x1b[?1049h{PLAIN}\x1b[H");
            paint_rows(self.term.grid(), &mut out);
        }
        self.paint_tab_stops(&mut out);
        self.paint_state(&mut out);
        out + &modes.keys_of_alternate_screen() + &modes.beyond_drawing().redo()
    }

    fn dimensions(&self) -> (usize, usize) {
        (self.term.columns(), self.term.screen_lines())
    }

    /// Sets what decides where and how the next output is drawn.
    fn paint_state(&self, out: &mut String) {
        let (grid, mode) = (self.term.grid(), *self.term.mode());
        put_cursor(grid, &grid.saved_cursor, 0, out);
        let _ = write!(out, "\x1b7{PLAIN}");
        if self.region != (0..grid.screen_lines()) {
            let _ = write!(out, "\x1b[{};{}r", self.region.start + 1, self.region.end);
        }
        let origin = mode.contains(TermMode::ORIGIN);
        out.extend(origin.then_some("\x1b[?6h"));
        put_cursor(grid, &grid.cursor, if origin { self.region.start } else { 0 }, out);
        let switches = [
            (self.shifted, "\x0e"),
            (!mode.contains(TermMode::LINE_WRAP), "\x1b[?7l"),
            (mode.contains(TermMode::INSERT), "\x1b[4h"),
            (mode.contains(TermMode::LINE_FEED_NEW_LINE), "\x1b[20h"),
        ];
        out.extend(switches.into_iter().filter_map(|(on, switch)| on.then_some(switch)));
        if !self.title.is_empty() {
            let _ = write!(out, "\x1b]2;{}\x07", self.title);
        }
    }

    /// Sets the tab stops, if they aren't the usual ones. The crate shows them only by moving there.
    fn paint_tab_stops(&mut self, out: &mut String) {
        let (cursor, last) = (self.term.grid().cursor.clone(), self.term.columns() - 1);
        self.place(0, 0);
        let next = || {
            self.term.move_forward_tabs(1);
            Some(self.term.grid().cursor.point.column.0).filter(|&column| column < last)
        };
        let stops: Vec<usize> = std::iter::from_fn(next).collect();
        self.term.grid_mut().cursor = cursor;
        if !stops.iter().copied().eq((cells::TAB_WIDTH..last).step_by(cells::TAB_WIDTH)) {
            out.push_str("\x1b[3g");
            out.extend(stops.iter().map(|stop| format!("\x1b[{}G\x1bH", stop + 1)));
        }
    }

    /// What a terminal of another `size` shows: the bytes that paint each of its rows, and last those
    /// that place its cursor. If it is too small, it has the part around the cursor.
    pub fn preview(&self, size: Size, notice: Option<&str>) -> Vec<String> {
        let (grid, size) = (self.term.grid(), size.clamped());
        let (columns, rows) = (usize::from(size.cols), usize::from(size.rows));
        let (row, column) = (self.row(), grid.cursor.point.column.0);
        let (top, left) = ((row + 1).saturating_sub(rows), (column + 1).saturating_sub(columns));
        let noticed = if row - top + 1 == rows { 0 } else { rows - 1 };
        let paint_row = |at: usize| {
            let mut out = format!("\x1b[{}H\x1b[0m\x1b[2K", at + 1);
            match notice.filter(|_| at == noticed) {
                Some(notice) => out += &banner(notice, columns).0,
                None if top + at < grid.screen_lines() => {
                    let cells = &grid[Line((top + at) as i32)][..];
                    paint(trimmed(&cells[left..cells.len().min(left + columns)]), &mut out);
                }
                None => {}
            }
            out
        };
        (0..rows).map(paint_row).chain([format!("\x1b[0m\x1b[{};{}H", row - top + 1, column - left + 1)]).collect()
    }
}

/// Prints every row, one below the other, so that the last is the terminal's last wherever its cursor was.
fn paint_rows(grid: &Grid<Cell>, out: &mut String) {
    let row_of = |row: usize| &grid[Line(row as i32)][..];
    let mut continued = false;
    for row in 0..grid.screen_lines() {
        let (all, below) = (row_of(row), (row + 1 < grid.screen_lines()).then(|| row_of(row + 1)));
        let wraps = cells::wraps(all) && below.is_some();
        // The terminal leaves this cell out again when the wide character doesn't fit.
        let padded = all[all.len() - 1].flags.contains(Flags::LEADING_WIDE_CHAR_SPACER)
            && below.is_some_and(|below| below[0].flags.contains(Flags::WIDE_CHAR))
            && below.is_some_and(|below| below[1].flags.contains(Flags::WIDE_CHAR_SPACER));
        // A row wraps only once something is printed after it.
        let count = if wraps { all.len() - usize::from(padded) } else { trimmed(all).len().max(continued.into()) };
        paint(&all[..count], out);
        if !wraps {
            out.push_str(if count < all.len() { "\x1b[0m\x1b[K" } else { "\x1b[0m" });
            out.extend(below.map(|_| "\r\n"));
        }
        continued = wraps;
    }
}

/// Gives the terminal the place, the pen and the character sets of `cursor`. It counts rows from `top`.
fn put_cursor(grid: &Grid<Cell>, cursor: &Cursor<Cell>, top: usize, out: &mut String) {
    let (row, mut column) = (cursor.point.line.0 as usize, cursor.point.column.0);
    let cells = &grid[cursor.point.line][..];
    // Only printing in the last column leaves a wrap pending.
    let pending = cursor.input_needs_wrap && column + 1 == cells.len();
    column -= usize::from(pending && cells[column - 1].flags.contains(Flags::WIDE_CHAR));
    let _ = write!(out, "\x1b[{};{}H", row.saturating_sub(top) + 1, column + 1);
    if pending {
        paint(&cells[column..], out);
    }
    out.push_str(&style(&cursor.template));
    for (set, line_drawing) in [(CharsetIndex::G0, "\x1b(0"), (CharsetIndex::G1, "\x1b)0")] {
        out.extend((cursor.charsets[set] != StandardCharset::Ascii).then_some(line_drawing));
    }
}
