//! Reads a row of cells as text.
//!
//! A tab is kept in the cells that it jumped over, as characters that nothing can print: the first
//! holds the tab's width, and the others [`TAB_REST`]. If any of them is overwritten, the others
//! read as spaces. A tab at the right edge jumps over nothing, and rides on the cell before it.

use alacritty_terminal::term::cell::{Cell, Flags};

/// The widest tab that is kept as one.
pub const TAB_WIDTH: usize = 8;

const TAB_REST: char = '\x0b';

/// Cells that hold no character of their own: the halves and the padding of wide ones.
pub const SPACERS: Flags = Flags::WIDE_CHAR_SPACER.union(Flags::LEADING_WIDE_CHAR_SPACER);

/// The flags that say where a cell is, not how it looks.
pub const LAYOUT: Flags = Flags::WRAPLINE.union(Flags::WIDE_CHAR).union(SPACERS);

/// Ours, in a bit that the crate doesn't use: the cell is private, and reads as a blank.
pub const PRIVATE: Flags = Flags::from_bits_retain(1 << 15);
const _: () = assert!(!Flags::all().intersects(PRIVATE));

/// What becomes of tabs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tabs {
    Keep,
    /// As the person sees them.
    Spaces,
}

/// Records a tab in the blank `cells` that it jumped over.
pub fn put_tab(cells: &mut [Cell]) {
    let width = cells.len();
    for (at, cell) in cells.iter_mut().enumerate() {
        cell.c = if at == 0 { char::from(width as u8) } else { TAB_REST };
    }
}

/// The width of the whole tab with which `cells` starts, if it does.
pub fn tab_at(cells: &[Cell]) -> Option<usize> {
    let width = Some(cells.first()?.c as usize).filter(|width| (1..=TAB_WIDTH).contains(width))?;
    cells.get(1..width)?.iter().all(|cell| cell.c == TAB_REST).then_some(width)
}

/// Makes `cell` hold `c`, and look like `pen`.
#[inline(always)]
pub fn overwrite(cell: &mut Cell, c: char, pen: &Cell) {
    (cell.c, cell.fg, cell.bg, cell.flags) = (c, pen.fg, pen.bg, pen.flags);
    if cell.extra.is_some() || pen.extra.is_some() {
        cell.extra.clone_from(&pen.extra);
    }
}

/// The character that a cell shows.
pub fn glyph(cell: &Cell) -> char {
    cell.c.max(' ')
}

/// The combining marks on a cell.
pub fn marks(cell: &Cell) -> impl Iterator<Item = char> {
    cell.zerowidth().unwrap_or_default().iter().copied().filter(|&c| c != '\t')
}

/// Whether the row goes on in the next.
pub fn wraps(cells: &[Cell]) -> bool {
    cells.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE))
}

pub fn set_wraps(cells: &mut [Cell], wraps: bool) {
    if let Some(cell) = cells.last_mut() {
        cell.flags.set(Flags::WRAPLINE, wraps);
    }
}

/// How many cells belong to the row's line: all of a wrapped row's, else up to the last written.
pub fn used(cells: &[Cell]) -> usize {
    let written = |cell: &Cell| {
        cell.c != ' '
            || cell.flags.contains(Flags::WIDE_CHAR_SPACER)
            || (cell.extra.is_some() && marks(cell).count() > 0)
    };
    if wraps(cells) { cells.len() } else { cells.iter().rposition(written).map_or(0, |at| at + 1) }
}

/// Whether it has nothing that agents can read.
pub fn is_empty(cells: &[Cell]) -> bool {
    let cells = &cells[..used(cells)];
    let is_private = |cell: &Cell| cell.flags.contains(PRIVATE);
    cells.iter().all(|cell| is_private(cell) || cell.c <= ' ') && (cells.is_empty() || cells.iter().any(is_private))
}

/// Appends the text of a whole row.
pub fn append_text(cells: &[Cell], tabs: Tabs, out: &mut String) {
    append(&cells[..used(cells)], tabs, out);
}

/// How many bytes of the row's text, blanks included, lie before `column`.
pub fn byte_of(cells: &[Cell], column: usize) -> usize {
    let mut text = String::new();
    append(&cells[..column], Tabs::Keep, &mut text);
    text.len()
}

/// Appends the text of every cell.
pub fn append(cells: &[Cell], tabs: Tabs, out: &mut String) {
    out.reserve(cells.len());
    let mut at = 0;
    while let Some(cell) = cells.get(at) {
        if (' '..='~').contains(&cell.c) && cell.extra.is_none() && !cell.flags.intersects(PRIVATE.union(SPACERS)) {
            out.push(cell.c);
            at += 1;
            continue;
        }
        if cell.flags.contains(PRIVATE) {
            out.extend((!cell.flags.intersects(SPACERS)).then_some(' '));
            at += 1;
            continue;
        }
        let tab = if cell.c < ' ' && tabs == Tabs::Keep { tab_at(&cells[at..]) } else { None };
        if tab.is_some() {
            out.push('\t');
        } else if !cell.flags.intersects(SPACERS) {
            out.push(glyph(cell));
        }
        at += tab.unwrap_or(1);
        if let Some(riders) = cells[at - 1].zerowidth() {
            out.extend(riders.iter().filter(|&&c| c != '\t' || tabs == Tabs::Keep));
        }
    }
}
