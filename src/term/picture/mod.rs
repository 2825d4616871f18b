//! Draws a screen as a PNG. It is given only masked text and its styles, and runs in the client, so a host pays nothing.
//! `font` has the shapes.

mod font;

use unicode_width::UnicodeWidthChar;

use crate::model::{Attribute, Colour, Error, Result, Style, Styled};
use font::{Font, Shape};

/// A cell's width in pixels, which is half its height. A large screen gets smaller cells, to stay near the longest side.
const CELL_WIDTHS: std::ops::RangeInclusive<usize> = 4..=9;
const LONGEST_SIDE: usize = 2000;

/// Masks can make a row longer than the screen. The picture grows by at most so many columns for that.
const SPARE_COLUMNS: usize = 200;

const FOREGROUND: Colour = Colour::Indexed(7);
const BACKGROUND: Colour = Colour::Indexed(0);

type Rgb = [u8; 3];

pub struct Picture {
    pub png: Vec<u8>,
    /// How many characters the font lacks. Each is drawn as an empty box.
    pub lacking: usize,
}

struct Canvas {
    pixels: Vec<Rgb>,
    width: usize,
    cell: (usize, usize),
}

fn mix(under: Rgb, over: Rgb, share: u8) -> Rgb {
    let share = u32::from(share);
    [0, 1, 2].map(|at| ((u32::from(under[at]) * (255 - share) + u32::from(over[at]) * share) / 255) as u8)
}

/// The colours of the text and of what is behind it.
fn colours(style: Style) -> (Rgb, Rgb) {
    // As in xterm, bold brightens the first eight. htop's grey is bold black.
    let fg = match style.fg {
        Some(Colour::Indexed(index @ ..8)) if style.has(Attribute::Bold) => Colour::Indexed(index + 8),
        fg => fg.unwrap_or(FOREGROUND),
    };
    let (fg, bg) = (fg.rgb(), style.bg.unwrap_or(BACKGROUND).rgb());
    let (fg, bg) = if style.has(Attribute::Reverse) { (bg, fg) } else { (fg, bg) };
    match (style.has(Attribute::Hidden), style.has(Attribute::Dim)) {
        (true, _) => (bg, bg),
        (_, true) => (mix(bg, fg, 150), bg),
        _ => (fg, bg),
    }
}

impl Canvas {
    /// Gives `paint` each pixel of so many `cells` from a row and a column on, with its place within them.
    fn paint(&mut self, (row, column): (usize, usize), cells: usize, paint: impl Fn(Rgb, usize, usize) -> Rgb) {
        let (width, height) = self.cell;
        for (y, line) in self.pixels.chunks_mut(self.width).skip(row * height).take(height).enumerate() {
            for (x, pixel) in line.iter_mut().skip(column * width).take(cells * width).enumerate() {
                *pixel = paint(*pixel, x, y);
            }
        }
    }

    fn png(&self) -> std::result::Result<Vec<u8>, png::EncodingError> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width as u32, (self.pixels.len() / self.width) as u32);
        encoder.set_color(png::ColorType::Rgb);
        // Text repeats exactly, so it packs best as it is.
        encoder.set_filter(png::Filter::NoFilter);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish().map(|()| bytes)
    }
}

fn width_of(row: &[Styled]) -> usize {
    let text: String = row.iter().map(|stretch| stretch.text.as_str()).collect();
    text.trim_end_matches(' ').chars().filter_map(UnicodeWidthChar::width).sum()
}

/// Draws `rows` on a screen of so many `columns`, with the `cursor` at a row and a column counted from 1.
pub fn picture(rows: &[Vec<Styled>], columns: u16, cursor: Option<(u16, u16)>) -> Result<Picture> {
    let (mut canvas, lacking) = draw(rows, columns)?;
    if let Some((row, col)) = cursor {
        let at = (usize::from(row).saturating_sub(1), usize::from(col).saturating_sub(1));
        canvas.paint(at, 1, |under, _, _| under.map(|part| !part));
    }
    Ok(Picture { png: canvas.png().map_err(|error| Error::failed("encode the picture", error))?, lacking })
}

/// The pixels of `rows`, and how many of their characters the font lacks.
fn draw(rows: &[Vec<Styled>], columns: u16) -> Result<(Canvas, usize)> {
    let columns = usize::from(columns.max(1));
    let columns = rows.iter().map(|row| width_of(row)).fold(columns, usize::max).min(columns + SPARE_COLUMNS);
    let width = (LONGEST_SIDE / columns.max(2 * rows.len())).clamp(*CELL_WIDTHS.start(), *CELL_WIDTHS.end());
    let (height, mut font, mut lacking) = (2 * width, Font::new(width, 2 * width)?, 0);
    let pixels = vec![BACKGROUND.rgb(); columns * width * rows.len().max(1) * height];
    let mut canvas = Canvas { pixels, width: columns * width, cell: (width, height) };
    for (row, stretches) in rows.iter().enumerate() {
        let (mut column, mut last) = (0, 0);
        for (c, style) in stretches.iter().flat_map(|each| each.text.chars().map(|c| (c, each.style))) {
            let ((fg, bg), cells) = (colours(style), c.width().unwrap_or(0));
            let Shape { coverage, is_lacking } =
                font.shape(c, style.has(Attribute::Bold), style.has(Attribute::Italic));
            if cells == 0 {
                // A combining mark goes over the character before it.
                if !is_lacking {
                    canvas.paint((row, last), 1, |under, x, y| mix(under, fg, coverage[y * 2 * width + x]));
                }
                continue;
            }
            let is_ruled = |y: usize| {
                (style.has(Attribute::Underline) && y + 2 == height)
                    || (style.has(Attribute::Strikethrough) && y == width)
            };
            let share = |x: usize, y: usize| if is_ruled(y) { 255 } else { coverage[y * 2 * width + x] };
            canvas.paint((row, column), cells.min(2), |_, x, y| mix(bg, fg, share(x, y)));
            (last, column, lacking) = (column, column + cells, lacking + usize::from(*is_lacking));
        }
    }
    Ok((canvas, lacking))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The picture's width, its pixels, and how many characters it lacks.
    fn drawn(text: &str, style: Style, columns: u16, rows: usize) -> (usize, Vec<Rgb>, usize) {
        let (canvas, lacking) = draw(&vec![vec![Styled { col: 1, text: text.into(), style }]; rows], columns).unwrap();
        (canvas.width, canvas.pixels, lacking)
    }

    #[test]
    fn text_has_its_colours_and_hidden_text_is_not_drawn() {
        let style = Style { fg: Some(Colour::Rgb([255, 0, 0])), bg: Some(Colour::Rgb([0, 0, 255])), attributes: 0 };
        let (width, pixels, lacking) = drawn("█ ⣿", style, 4, 1);
        let middle = |column: usize| pixels[9 * width + 9 * column + 4];
        assert_eq!((width, pixels.len(), lacking), (36, 36 * 18, 0));
        assert_eq!([0, 1, 3].map(middle), [[255, 0, 0], [0, 0, 255], [0, 0, 0]]);
        let hidden = Style { attributes: Attribute::Hidden.bit(), ..style };
        assert!(drawn("hush", hidden, 4, 1).1.iter().all(|&pixel| pixel == [0, 0, 255]));
    }

    #[test]
    fn a_row_that_a_mask_has_made_longer_is_whole_and_a_large_screen_gets_small_cells() {
        assert_eq!(drawn("漢 [masked: token]   ", Style::default(), 4, 1).0, 18 * 9);
        assert_eq!(drawn("漢e\u{301}\u{fe0f}", Style::default(), 4, 2).2, 2);
        assert_eq!(drawn("x", Style::default(), 1000, 2).0, 4000);
    }
}
