//! The shapes of characters, from DejaVu Sans Mono. It is part of the program, and isn't read until a picture is drawn.

use std::collections::HashMap;

use ab_glyph::{Font as _, FontRef, GlyphId, PxScale, point};
use unicode_width::UnicodeWidthChar;

use crate::model::{Error, Result};

/// The row and the column of each bit of a Braille pattern. Spinners and graphs use those, and the font has none.
const DOTS: [(usize, usize); 8] = [(0, 0), (1, 0), (2, 0), (0, 1), (1, 1), (2, 1), (3, 0), (3, 1)];

/// Italics lean by one pixel in so many.
const SLANT: i32 = 5;

pub struct Shape {
    /// How much of each pixel it covers, in rows that are two cells wide.
    pub coverage: Vec<u8>,
    pub is_lacking: bool,
}

pub struct Font {
    regular: FontRef<'static>,
    bold: FontRef<'static>,
    /// Of a cell, in pixels.
    width: usize,
    height: usize,
    shapes: HashMap<(char, bool, bool), Shape>,
}

impl Font {
    pub fn new(width: usize, height: usize) -> Result<Self> {
        let load = |bytes| FontRef::try_from_slice(bytes).map_err(|error| Error::failed("load the font", error));
        let (regular, bold) = (load(dejavu::sans_mono::regular())?, load(dejavu::sans_mono::bold())?);
        Ok(Self { regular, bold, width, height, shapes: HashMap::new() })
    }

    pub fn shape(&mut self, c: char, is_bold: bool, is_italic: bool) -> &Shape {
        let key = (c, is_bold, is_italic);
        if !self.shapes.contains_key(&key) {
            let shape =
                self.braille(c).or_else(|| self.block(c)).unwrap_or_else(|| self.outline(c, is_bold, is_italic));
            self.shapes.insert(key, shape);
        }
        &self.shapes[&key]
    }

    /// The shape of the pixels that `covers` accepts, by their column and row.
    fn filled(&self, covers: impl Fn(usize, usize) -> bool) -> Shape {
        let pixel = |at: usize| if covers(at % (2 * self.width), at / (2 * self.width)) { 255 } else { 0 };
        Shape { coverage: (0..2 * self.width * self.height).map(pixel).collect(), is_lacking: false }
    }

    fn braille(&self, c: char) -> Option<Shape> {
        let bits = u8::try_from(u32::from(c).checked_sub(0x2800)?).ok()?;
        let is_near = |pixel: usize, dot: usize, dots: usize, size: usize| {
            ((2 * pixel + 1) * dots).abs_diff((2 * dot + 1) * size) <= 2 * dots
        };
        Some(self.filled(|x, y| {
            let mut dots = DOTS.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
            dots.any(|(_, &(row, column))| is_near(x, column, 2, self.width) && is_near(y, row, 4, self.height))
        }))
    }

    /// The blocks that fill eighths of a cell. The font's would leave seams between cells.
    fn block(&self, c: char) -> Option<Shape> {
        let step = |from: char| c as usize - from as usize;
        let (columns, rows) = match c {
            '▀' => (0..8, 0..4),
            '▁'..='█' => (0..8, 7 - step('▁')..8),
            '▉'..='▏' => (0..7 - step('▉'), 0..8),
            '▐' => (4..8, 0..8),
            '▔' => (0..8, 0..1),
            '▕' => (7..8, 0..8),
            _ => return None,
        };
        let eighth = |pixel: usize, size: usize| (8 * pixel + 4) / size;
        Some(self.filled(|x, y| columns.contains(&eighth(x, self.width)) && rows.contains(&eighth(y, self.height))))
    }

    fn outline(&self, c: char, is_bold: bool, is_italic: bool) -> Shape {
        let font = if is_bold && self.bold.glyph_id(c) != GlyphId(0) { &self.bold } else { &self.regular };
        let (id, mut shape) = (font.glyph_id(c), self.filled(|_, _| false));
        shape.is_lacking = id == GlyphId(0) && !c.is_whitespace();
        // Stretched to fill the cell, so that the lines of a frame meet.
        let (width, height) = (self.width as f32, self.height as f32);
        let x = width * font.height_unscaled() / font.h_advance_unscaled(font.glyph_id('x'));
        let baseline = (height * font.ascent_unscaled() / font.height_unscaled()).round();
        let left = if c.width() == Some(2) { width / 2.0 } else { 0.0 };
        let glyph = id.with_scale_and_position(PxScale { x, y: height }, point(left, baseline));
        if let Some(outline) = font.outline_glyph(glyph).filter(|_| !c.is_whitespace()) {
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, share| {
                let y = y as i32 + corner.y as i32;
                let x = x as i32 + corner.x as i32 + if is_italic { (self.width as i32 - y) / SLANT } else { 0 };
                if (0..2 * self.width as i32).contains(&x) && (0..self.height as i32).contains(&y) {
                    shape.coverage[y as usize * 2 * self.width + x as usize] = (share * 255.0) as u8;
                }
            });
        }
        shape
    }
}
