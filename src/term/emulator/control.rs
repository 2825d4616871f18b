//! Acts on escape sequences. Most go to the crate as they are; here are those that bear on the
//! transcript, and those in which the crate differs from xterm and tmux.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::vte::ansi::{Attr, Color, Handler, LineClearMode, NamedColor};

use super::{Emulator, Last, cells};
use crate::term::scan::Csi;

/// How much of a title is kept.
const TITLE_CHARS: usize = 200;

const COLOURS: [NamedColor; 8] = {
    use NamedColor::{Black, Blue, Cyan, Green, Magenta, Red, White, Yellow};
    [Black, Red, Green, Yellow, Blue, Magenta, Cyan, White]
};

/// The numbers of a sequence that has only one or two, each of a few digits, and how many it has.
fn plain_numbers(csi: Csi<'_>) -> Option<([usize; 2], usize)> {
    let (mut pair, mut at) = ([0; 2], 0);
    for &byte in &csi.0[2..csi.0.len() - 1] {
        match byte {
            b'0'..=b'9' if pair[at] < 1000 => pair[at] = 10 * pair[at] + usize::from(byte - b'0'),
            b';' if at == 0 => at = 1,
            _ => return None,
        }
    }
    Some((pair, at + 1))
}

impl Emulator {
    pub(super) fn pass(&mut self, sequence: &[u8]) {
        self.parser.advance(&mut self.term, sequence);
    }

    /// Most changes of style are one or two simple codes, which need no parser.
    fn style(&mut self, csi: Csi<'_>) {
        let code = |&code: &usize| match code {
            0 => Some(Attr::Reset),
            1 => Some(Attr::Bold),
            30..=37 => Some(Attr::Foreground(Color::Named(COLOURS[code - 30]))),
            40..=47 => Some(Attr::Background(Color::Named(COLOURS[code - 40]))),
            _ => None,
        };
        match plain_numbers(csi) {
            Some((codes, count)) if codes[..count].iter().all(|each| code(each).is_some()) => {
                codes[..count].iter().filter_map(code).for_each(|attribute| self.term.terminal_attribute(attribute))
            }
            _ => self.pass(csi.0),
        }
    }

    pub(super) fn escape(&mut self, sequence: &[u8]) {
        self.last = Last::Other;
        self.tabs_moved |= sequence == b"\x1bH";
        match sequence {
            b"\x1bD" => self.line_feed(),
            b"\x1bE" => {
                self.line_feed();
                self.term.carriage_return();
            }
            b"\x1bc" => {
                self.commit_screen();
                self.pass(sequence);
                (self.main, self.shifted, self.margin) = (None, false, 0);
                self.region = 0..self.term.screen_lines();
                self.reach = self.region.end - 1;
            }
            _ => self.pass(sequence),
        }
    }

    pub(super) fn csi(&mut self, csi: Csi<'_>) {
        let function = csi.function();
        if function == (0, 0, b'm') {
            return self.style(csi);
        }
        let last = std::mem::replace(&mut self.last, Last::Other);
        let (row, column) = (self.row(), self.term.grid().cursor.point.column.0);
        let (rows, columns) = (self.term.screen_lines(), self.term.columns());
        self.tabs_moved |= matches!(function, (_, _, b'g' | b'W'));
        match function {
            // The crate lets these cross the margins, and adds the origin twice.
            (0, 0, letter @ (b'A' | b'F')) => {
                let top = if row >= self.region.start { self.region.start } else { 0 };
                self.place(row.saturating_sub(csi.count()).max(top), if letter == b'A' { column } else { 0 });
            }
            (0, 0, letter @ (b'B' | b'e' | b'E')) => {
                let end = if row < self.region.end { self.region.end } else { rows };
                self.place((row + csi.count()).min(end - 1), if letter == b'E' { 0 } else { column });
            }
            (0, 0, b'G' | b'`') => self.place(row, csi.count().min(columns) - 1),
            (0, 0, letter @ (b'H' | b'f' | b'd')) => {
                match (letter, self.term.mode().contains(TermMode::ORIGIN), plain_numbers(csi)) {
                    (b'H', false, Some(([row, column], _))) => {
                        self.place(row.clamp(1, rows) - 1, column.clamp(1, columns) - 1)
                    }
                    _ => self.pass(csi.0),
                }
                self.last = Last::Moved;
                if !self.full_screen() {
                    (self.reach, self.addressed) = (rows - 1, true);
                    self.margin = self.margin.min(self.row());
                }
            }
            (0, 0, b'J') => self.erase_screen(csi, last),
            (0, 0, b'K') => {
                // fish pads output that lacks a newline until it wraps, then erases the new row.
                if column == 0 && row > 0 && self.cells(row - 1)[columns - 2..].iter().all(|cell| cell.c == ' ') {
                    cells::set_wraps(self.cells(row - 1), false);
                }
                if csi.0 == b"\x1b[K" { self.erase_rest() } else { self.pass(csi.0) }
            }
            (0, 0, b'@') => self.keeping_wrap(|emulator| emulator.pass(csi.0)),
            // With a count beyond the row's end, the crate erases before the cursor too.
            (0, 0, b'P') => self.keeping_wrap(|emulator| emulator.term.delete_chars(csi.count().min(columns - column))),
            (0, 0, b'S') => self.scroll_up(csi.count()),
            (0, 0, b'b') => {
                if let Last::Printed(c) = last {
                    self.draw_marked_private(|emulator| (0..csi.count().min(columns)).for_each(|_| emulator.print(c)));
                }
            }
            (0, 0, b'r') => {
                let bottom =
                    Some(csi.param(1) as usize).filter(|&bottom| bottom != 0).map_or(rows, |bottom| bottom.min(rows));
                if csi.count() < bottom {
                    self.region = csi.count() - 1..bottom;
                    self.term.set_scrolling_region(csi.count(), Some(bottom));
                }
            }
            (0, 0, b'n') => {
                self.asked_at = (csi.param(0) == 6 && !self.full_screen()).then_some(row);
                self.pass(csi.0);
            }
            (b'?', 0, letter @ (b'h' | b'l')) => csi.params().for_each(|mode| self.private_mode(mode, letter)),
            // The crate would keep 4,096 pushed titles.
            (0, 0, b't') if csi.param(0) != 18 => {}
            _ => self.pass(csi.0),
        }
    }

    /// Erases the row from the cursor on, as the crate would.
    fn erase_rest(&mut self) {
        let grid = self.term.grid_mut();
        let (point, blank) = (grid.cursor.point, Cell::from(grid.cursor.template.bg));
        if !grid.cursor.input_needs_wrap {
            grid[point.line][point.column..].iter_mut().for_each(|cell| cells::overwrite(cell, ' ', &blank));
        }
    }

    fn private_mode(&mut self, mode: u32, letter: u8) {
        match mode {
            47 | 1047 | 1049 => self.switch_screen(letter == b'h'),
            1048 if letter == b'h' => self.term.save_cursor_position(),
            1048 => self.term.restore_cursor_position(),
            // Few terminals obey the switch to 132 columns, and the crate would clear the screen.
            3 => {}
            _ => {
                self.pass(format!("\x1b[?{mode}{}", char::from(letter)).as_bytes());
                self.addressed &= mode != 1;
                if mode == 6 {
                    let top = if self.term.mode().contains(TermMode::ORIGIN) { self.region.start } else { 0 };
                    self.place(top, 0);
                }
            }
        }
    }

    pub(super) fn switch_screen(&mut self, alternate: bool) {
        if alternate == self.full_screen() {
            return;
        }
        let main = std::mem::replace(&mut self.main, alternate.then(|| self.term.grid().clone()));
        self.term.swap_alt();
        (self.key_shown, self.scrolled) = (false, None);
        if let Some(main) = main {
            self.restore(main);
        }
    }

    fn erase_screen(&mut self, csi: Csi<'_>, last: Last) {
        let (row, column) = (self.row(), self.term.grid().cursor.point.column.0);
        let is_redraw = self.pastes() && !self.term.mode().contains(TermMode::SHOW_CURSOR);
        match csi.param(0) {
            // Home and then "erase below" is how screen, tmux and busybox clear. A line editor that
            // redraws its prompt in the top row gets there by CR instead, or hides the cursor first, as nushell's does.
            0 if (row, column, last) == (0, 0, Last::Moved) && !is_redraw => self.clear(),
            0 => {
                // zsh pads output that lacks a newline until it wraps, then erases from there.
                if column == 0 && row > 0 {
                    cells::set_wraps(self.cells(row - 1), false);
                }
                self.pass(csi.0);
            }
            // With the cursor in the second row, the crate leaves the first.
            1 => {
                if row > 0 {
                    self.term.grid_mut().reset_region(..Line(row as i32));
                }
                self.term.clear_line(LineClearMode::Left);
            }
            2 => self.clear(),
            _ => {}
        }
    }

    fn clear(&mut self) {
        if !self.full_screen() {
            self.commit_screen();
            self.margin = self.row();
        }
        self.term.grid_mut().reset_region(..);
    }

    pub(super) fn osc(&mut self, string: &[u8]) {
        match string {
            [b'0' | b'2', b';', title @ ..] => {
                self.private_title = self.private;
                self.title =
                    String::from_utf8_lossy(title).chars().filter(|c| !c.is_control()).take(TITLE_CHARS).collect();
            }
            // Programs that pick a theme wait for these. With no window, it is white on black.
            b"10;?" => self.answer.push("\x1b]10;rgb:ffff/ffff/ffff\x1b\\".into()),
            b"11;?" => self.answer.push("\x1b]11;rgb:0000/0000/0000\x1b\\".into()),
            _ => {}
        }
    }

    /// Learns from the person's terminal that the cursor was in row `row`, counted from 1, when the
    /// program asked. The program will now address rows by that count, so ours move down to agree.
    /// Says whether they have moved.
    pub fn cursor_reported(&mut self, row: u32) -> bool {
        let Some(asked_at) = self.asked_at.take() else { return false };
        let rows = self.term.screen_lines();
        let shift = (row as usize).saturating_sub(asked_at + 1).min(rows.saturating_sub(self.live_rows().end));
        let moves = shift > 0 && !self.full_screen() && self.region == (0..rows);
        if moves {
            self.term.scroll_down(shift);
            self.term.grid_mut().cursor.point.line += shift;
            self.margin += shift;
            self.reach = rows - 1;
        }
        moves
    }
}
