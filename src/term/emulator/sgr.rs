//! Turns cells back into the bytes that would draw them.

use std::fmt::Write;

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::Color;

use super::cells;

/// `cells` without those at the end that an erased row would have too.
pub fn trimmed(cells: &[Cell]) -> &[Cell] {
    let Cell { fg, bg, .. } = Cell::default();
    let blank = |cell: &Cell| {
        cells::glyph(cell) == ' '
            && (cell.fg, cell.bg) == (fg, bg)
            && (cell.flags - Flags::WRAPLINE - cells::PRIVATE).is_empty()
            && cells::marks(cell).next().is_none()
    };
    &cells[..cells.iter().rposition(|cell| !blank(cell)).map_or(0, |at| at + 1)]
}

/// Prints `cells` from the cursor on, whatever the pen was. Half a wide character is a blank.
pub fn paint(mut cells: &[Cell], out: &mut String) {
    let mut pen = None;
    while let [cell, rest @ ..] = cells {
        let look = Some((cell.fg, cell.bg, cell.flags - cells::LAYOUT - cells::PRIVATE, cell.underline_color()));
        if std::mem::replace(&mut pen, look) != look {
            out.push_str(&style(cell));
        }
        let wide = cell.flags.contains(Flags::WIDE_CHAR);
        let whole = wide && rest.first().is_some_and(|next| next.flags.contains(Flags::WIDE_CHAR_SPACER));
        out.push(if wide == whole { cells::glyph(cell) } else { ' ' });
        out.extend(cells::marks(cell));
        cells = &rest[usize::from(whole)..];
    }
}

/// As much of `text` as fits in fewer than `columns` cells, in reverse video, and its width.
pub fn banner(text: &str, columns: usize) -> (String, usize) {
    let (mut shown, mut width) = (String::from("\x1b[0;7m"), 0);
    for (c, more) in format!(" {text} ").chars().filter_map(|c| Some((c, unicode_width::UnicodeWidthChar::width(c)?))) {
        if width + more >= columns {
            break;
        }
        shown.push(c);
        width += more;
    }
    (shown, width)
}

/// The sequence that sets the pen to a cell's look.
pub fn style(cell: &Cell) -> String {
    const CODES: [(Flags, &str); 11] = [
        (Flags::BOLD, ";1"),
        (Flags::DIM, ";2"),
        (Flags::ITALIC, ";3"),
        (Flags::UNDERLINE, ";4"),
        (Flags::DOUBLE_UNDERLINE, ";4:2"),
        (Flags::UNDERCURL, ";4:3"),
        (Flags::DOTTED_UNDERLINE, ";4:4"),
        (Flags::DASHED_UNDERLINE, ";4:5"),
        (Flags::INVERSE, ";7"),
        (Flags::HIDDEN, ";8"),
        (Flags::STRIKEOUT, ";9"),
    ];
    let mut out = String::from("\x1b[0");
    out.extend(CODES.iter().filter(|(flag, _)| cell.flags.contains(*flag)).map(|(_, code)| *code));
    for (base, colour) in [(30, Some(cell.fg)), (40, Some(cell.bg)), (50, cell.underline_color())] {
        let _ = match colour {
            Some(Color::Named(name)) if (name as usize) < 8 => write!(out, ";{}", base + name as usize),
            Some(Color::Named(name)) if (name as usize) < 16 => write!(out, ";{}", base + 52 + name as usize),
            Some(Color::Indexed(index)) => write!(out, ";{};5;{index}", base + 8),
            Some(Color::Spec(rgb)) => write!(out, ";{};2;{};{};{}", base + 8, rgb.r, rgb.g, rgb.b),
            Some(Color::Named(_)) | None => Ok(()),
        };
    }
    out.push('m');
    out
}
