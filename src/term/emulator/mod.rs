//! The screen: `alacritty_terminal` behind our own handler. No other module knows that crate.
//!
//! `print` draws text and `control` acts on sequences; both commit rows to the transcript just
//! before they leave the screen, so the crate keeps no history. `flood` spares it most of a long output. `cells` reads rows as text,
//! `reflow` resizes, `capture` gives the screen and `caret` the cursor's line. With `pen`, `overlay`
//! paints and erases a notice, and `repaint` the whole terminal. Those two are for the person. All that is
//! read as text is for agents, and so is masked, and without its `private_cells`. `panes` masks a split screen,
//! `active_pane` reads the part of one that has the cursor, `scrolled` keeps what leaves a multiplexer's screen,
//! and `origins` finds secrets for a recording. `styles` gives the masked text its looks, `highlights` finds what stands
//! out, and `menu` what is being asked.

mod active_pane;
mod capture;
mod caret;
mod cells;
mod control;
mod flood;
mod highlights;
mod key_header;
mod menu;
mod origins;
mod overlay;
mod panes;
mod print;
mod private_cells;
mod reflow;
mod repaint;
mod scrolled;
mod sgr;
mod styles;
mod typing;

use std::ops::Range;
use std::sync::mpsc;

use alacritty_terminal::Term;
use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::{Dimensions, Grid};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::Config;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::vte::ansi::{Processor, Timeout};

pub use origins::PLACES;
pub use overlay::Overlay;
pub use repaint::Bookmark;

use super::mask::Masker;
use super::scan::{Scanner, Token};
use super::transcript::{Chunk, Live, LiveRows, Transcript};
use crate::model::{LineNo, Size};
use cells::Tabs;
use print::printable;

/// How much output is best drawn at once. Of each piece of a flood, only the last screenful is drawn.
pub const SLICE_BYTES: usize = 64 << 10;

/// Answers that may wait to be collected. A program that floods us with queries loses the rest.
const ANSWERS: usize = 64;

/// Collects the emulator's answers to queries.
struct Answers(mpsc::SyncSender<String>);

impl Answers {
    fn push(&self, answer: String) {
        let _ = self.0.try_send(answer);
    }
}

impl EventListener for Answers {
    fn send_event(&self, event: Event) {
        if let Event::PtyWrite(answer) = event {
            self.push(answer);
        }
    }
}

/// Turns off the parser's buffering of synchronized updates, which would hide output from waits.
#[derive(Default)]
struct Unbuffered;

impl Timeout for Unbuffered {
    fn set_timeout(&mut self, _: std::time::Duration) {}

    fn clear_timeout(&mut self) {}

    fn pending_timeout(&self) -> bool {
        false
    }
}

impl Dimensions for Size {
    fn total_lines(&self) -> usize {
        self.screen_lines()
    }

    fn screen_lines(&self) -> usize {
        self.rows.into()
    }

    fn columns(&self) -> usize {
        self.cols.into()
    }
}

/// The last thing that the program did, where the next one's meaning depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Last {
    Printed(char),
    Return {
        /// Whether the row had just been filled to its last column.
        from_edge: bool,
    },
    /// It put the cursor at a row and column.
    Moved,
    Other,
}

/// A terminal that yields a transcript.
pub struct Emulator {
    scanner: Scanner,
    parser: Processor<Unbuffered>,
    term: Term<Answers>,
    answer: Answers,
    answers: mpsc::Receiver<String>,
    transcript: Transcript,
    typing: typing::Typing,
    /// The main screen, while the alternate one is up.
    main: Option<Grid<Cell>>,
    scrolled: Option<scrolled::Scrolled>,
    /// How many rows have scrolled.
    scrolls: u64,
    /// The scrolling region, which the crate keeps private.
    region: Range<usize>,
    /// Whether SO has selected the second character set.
    shifted: bool,
    last: Last,
    /// Rows at the top that are no part of the transcript while they stay blank.
    margin: usize,
    /// The lowest row known to exist on the person's terminal. We start at our top row wherever
    /// their cursor is, so our lower rows may lie beyond their window.
    reach: usize,
    /// Whether the cursor was put at a row of the main screen since the cursor keys' mode last changed.
    addressed: bool,
    /// The cursor's row when the program last asked for it.
    asked_at: Option<usize>,
    title: String,
    /// Whether what is printed now is private, and whether the title was.
    private: bool,
    private_title: bool,
    /// Whether the full-screen program that is up has shown the start or the end of a private key.
    key_shown: bool,
    key_header: key_header::KeyHeader,
    /// No later line than this has had bytes that aren't UTF-8. None if no line has.
    undecoded: Option<LineNo>,
    /// Whether a tab stop was ever set or cleared. The crate keeps them private.
    tabs_moved: bool,
    /// Spare space for one row's text, and for a flood's.
    row_text: String,
    flood_text: String,
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        let size = size.clamped();
        let (sender, answers) = mpsc::sync_channel(ANSWERS);
        let config = Config { scrolling_history: 0, ..Config::default() };
        Self {
            scanner: Scanner::default(),
            parser: Processor::new(),
            term: Term::new(config, &size, Answers(sender.clone())),
            answer: Answers(sender),
            answers,
            transcript: Transcript::default(),
            typing: typing::Typing::default(),
            main: None,
            scrolled: None,
            scrolls: 0,
            region: 0..size.rows.into(),
            shifted: false,
            last: Last::Other,
            margin: 0,
            reach: 0,
            addressed: false,
            asked_at: None,
            title: String::new(),
            private: false,
            private_title: false,
            key_shown: false,
            key_header: key_header::KeyHeader::default(),
            undecoded: None,
            tabs_moved: false,
            row_text: String::new(),
            flood_text: String::new(),
        }
    }

    pub fn masking(mut self, masker: Masker) -> Self {
        self.transcript.masker = masker;
        self.transcript.set_width(self.size().cols);
        self
    }

    #[cfg(test)]
    pub fn feed(&mut self, bytes: &[u8]) {
        self.draw(bytes, |_, _| {});
    }

    /// Draws the program's output. `on_osc` gets each OSC string, with the screen as it was then.
    pub fn draw(&mut self, bytes: &[u8], mut on_osc: impl FnMut(&Self, &[u8])) {
        let mut key_header = std::mem::take(&mut self.key_header);
        key_header.expect(bytes, !self.scanner.at_rest());
        self.spare(bytes, |emulator, bytes| {
            let mut scanner = std::mem::take(&mut emulator.scanner);
            scanner.feed(bytes, |token| {
                emulator.key_shown |= key_header.ends_in(token) && emulator.full_screen();
                match token {
                    Token::Text(text) => emulator.draw_marked_private(|emulator| emulator.text(text)),
                    Token::Lost(bytes) => emulator.draw_marked_private(|emulator| emulator.say_lost(bytes)),
                    Token::Escape(sequence) => emulator.escape(sequence),
                    Token::Csi(csi) => emulator.csi(csi),
                    Token::Osc(string) => {
                        emulator.osc(string);
                        emulator.transcript.settle();
                        on_osc(emulator, string);
                    }
                }
            });
            emulator.scanner = scanner;
        });
        self.key_header = key_header;
        self.transcript.settle();
    }

    fn say_lost(&mut self, bytes: usize) {
        let lead = if cursor_offset(self.term.grid()) > 0 { "\r\n" } else { "" };
        let line = format!("{lead}[pairtty: {bytes} bytes were lost in an escape sequence that was never ended]\r\n");
        self.text(line.as_bytes());
    }

    /// How many of the output's last bytes are not drawn, since they are within an escape sequence that is still open.
    pub fn withheld(&self) -> usize {
        if self.private { 0 } else { self.scanner.withheld() }
    }

    /// The last line that may show bytes that aren't UTF-8, as replacement characters.
    pub fn undecoded(&self) -> Option<LineNo> {
        self.undecoded
    }

    /// Tells of input, before its echo is fed.
    pub fn typed(&mut self, bytes: &[u8]) {
        self.typing.expect(bytes);
    }

    /// Tells whether the output up to the next line's end may be the echo of input that wasn't told of.
    pub fn may_be_typed(&mut self, may: bool) {
        self.typing.assumed = may;
    }

    /// Records that output was missed, and starts again on an empty screen.
    pub fn gap(&mut self, reason: &str, full_screen: bool) {
        self.commit_screen();
        self.restart(reason, full_screen);
    }

    /// As [`Self::gap`], for when the screen is too damaged to be read.
    pub fn restart(&mut self, reason: &str, full_screen: bool) {
        self.transcript.close();
        if !self.private {
            self.transcript.commit(&format!("[pairtty: {reason}]"), false);
        }
        let (transcript, title) = (std::mem::take(&mut self.transcript), std::mem::take(&mut self.title));
        *self = Self {
            transcript,
            title,
            private: self.private,
            private_title: self.private_title,
            undecoded: self.undecoded,
            ..Self::new(self.size())
        };
        self.switch_screen(full_screen);
    }

    /// Starts again at the top, as at the session's start, since the person's shell has written to
    /// their terminal and our rows are no longer theirs.
    pub fn displaced(&mut self) {
        if !self.full_screen() {
            self.commit_screen();
            self.term.grid_mut().reset_region(..);
            self.place(0, 0);
            (self.margin, self.reach) = (0, 0);
        }
    }

    /// The lines committed since the last call.
    pub fn take_committed(&mut self) -> Option<Chunk> {
        self.transcript.take()
    }

    /// The answers to the queries since the last call.
    pub fn take_answers(&mut self) -> String {
        self.answers.try_iter().collect()
    }

    /// The lines of the main screen.
    pub fn live(&self) -> Live {
        self.joined_rows().finish()
    }

    fn joined_rows(&self) -> LiveRows<'_> {
        let grid = self.main_grid();
        let mut live = self.transcript.live();
        let mut text = String::new();
        for row in self.live_rows().filter(|_| !self.private) {
            let cells = &grid[Line(row as i32)][..];
            let cursor = (row == cursor_row(grid)).then(|| cells::byte_of(cells, cursor_offset(grid)));
            text.clear();
            cells::append_text(cells, Tabs::Keep, &mut text);
            live.push(&text, cells::wraps(cells), cursor);
        }
        live
    }

    pub fn size(&self) -> Size {
        Size::new(self.term.columns() as u16, self.term.screen_lines() as u16)
    }

    pub fn full_screen(&self) -> bool {
        self.main.is_some()
    }

    /// Whether the full-screen program that is up has shown a part of a private key.
    pub fn has_shown_key(&self) -> bool {
        self.key_shown
    }

    pub fn title(&self) -> String {
        if self.private_title { String::new() } else { self.transcript.masker.text(&self.title).into() }
    }

    fn main_grid(&self) -> &Grid<Cell> {
        self.main.as_ref().unwrap_or(self.term.grid())
    }

    /// The rows of the main screen that belong to the transcript, down to the cursor at least.
    fn live_rows(&self) -> Range<usize> {
        let grid = self.main_grid();
        let written = |&row: &usize| !cells::is_empty(&grid[Line(row as i32)][..]);
        let margin = self.margin.min(cursor_row(grid));
        let last = (cursor_row(grid)..grid.screen_lines()).rfind(written).unwrap_or(cursor_row(grid));
        (0..margin).find(written).unwrap_or(margin)..last + 1
    }

    /// Commits a row of the main screen that is about to leave it.
    fn commit_row(&mut self, row: usize) {
        if self.private || self.transcript.is_full() {
            return;
        }
        let cells = &self.main.as_ref().unwrap_or(self.term.grid())[Line(row as i32)][..];
        self.row_text.clear();
        cells::append_text(cells, Tabs::Keep, &mut self.row_text);
        self.transcript.commit(&self.row_text, cells::wraps(cells));
    }

    /// Commits the whole main screen, which is about to be cleared.
    fn commit_screen(&mut self) {
        let rows = self.live_rows();
        let grid = self.main_grid();
        let last = rows.clone().rfind(|&row| !cells::is_empty(&grid[Line(row as i32)][..]));
        for row in rows.start..last.map_or(0, |row| row + 1) {
            self.commit_row(row);
        }
        self.transcript.close();
    }

    fn row(&self) -> usize {
        cursor_row(self.term.grid())
    }

    fn cells(&mut self, row: usize) -> &mut [Cell] {
        &mut self.term.grid_mut()[Line(row as i32)][..]
    }
}

fn cursor_row(grid: &Grid<Cell>) -> usize {
    grid.cursor.point.line.0 as usize
}

/// How many cells of its row lie before the cursor: all of them when a wrap is pending.
fn cursor_offset(grid: &Grid<Cell>) -> usize {
    grid.cursor.point.column.0 + usize::from(grid.cursor.input_needs_wrap)
}

#[cfg(test)]
mod tests;
