//! How a screen's text looks, and the names by which agents are told that.

use serde::{Deserialize, Serialize};

/// xterm's first 16 colours. The person's theme can't be seen, so a picture has these.
const PALETTE: [(&str, [u8; 3]); 16] = [
    ("black", [0, 0, 0]),
    ("red", [205, 0, 0]),
    ("green", [0, 205, 0]),
    ("yellow", [205, 205, 0]),
    ("blue", [0, 0, 238]),
    ("magenta", [205, 0, 205]),
    ("cyan", [0, 205, 205]),
    ("white", [229, 229, 229]),
    ("grey", [127, 127, 127]),
    ("bright red", [255, 0, 0]),
    ("bright green", [0, 255, 0]),
    ("bright yellow", [255, 255, 0]),
    ("bright blue", [92, 92, 255]),
    ("bright magenta", [255, 0, 255]),
    ("bright cyan", [0, 255, 255]),
    ("bright white", [255, 255, 255]),
];

/// The names of hues, each with the angle at which it ends.
const HUES: [(i32, &str); 9] = [
    (18, "red"),
    (45, "orange"),
    (70, "yellow"),
    (160, "green"),
    (195, "cyan"),
    (255, "blue"),
    (285, "purple"),
    (335, "magenta"),
    (360, "red"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Colour {
    /// One of xterm's 256.
    Indexed(u8),
    Rgb([u8; 3]),
}

impl Colour {
    pub fn rgb(self) -> [u8; 3] {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        match self {
            Self::Rgb(rgb) => rgb,
            Self::Indexed(index @ ..16) => PALETTE[usize::from(index)].1,
            Self::Indexed(index @ 16..232) => [36, 6, 1].map(|place| level((index - 16) / place % 6)),
            Self::Indexed(index) => [8 + 10 * (index - 232); 3],
        }
    }

    /// Whether it is black, white or between them.
    pub fn is_grey(self) -> bool {
        let [red, green, blue] = self.rgb().map(u32::from);
        let (most, least) = (red.max(green).max(blue), red.min(green).min(blue));
        most - least < 24 || 6 * (most - least) < most
    }

    /// Its own name if it has one, and otherwise that of its hue.
    pub fn name(self) -> String {
        if let Self::Indexed(index @ ..16) = self {
            return PALETTE[usize::from(index)].0.into();
        }
        let [red, green, blue] = self.rgb().map(i32::from);
        let most = red.max(green).max(blue);
        let chroma = most - red.min(green).min(blue);
        if self.is_grey() {
            let greys = [(32, "black"), (96, "dark grey"), (200, "grey")];
            return greys.iter().find(|(end, _)| most < *end).map_or("white", |(_, name)| name).into();
        }
        let angle = match most {
            _ if most == red => 60 * (green - blue) / chroma,
            _ if most == green => 120 + 60 * (blue - red) / chroma,
            _ => 240 + 60 * (red - green) / chroma,
        };
        let hue = HUES.iter().find(|(end, _)| angle.rem_euclid(360) < *end).map_or("red", |(_, name)| name);
        if most < 112 { format!("dark {hue}") } else { hue.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    Bold,
    Dim,
    Italic,
    Underline,
    Strikethrough,
    Reverse,
    Hidden,
}

impl Attribute {
    const NAMES: [(Self, &str); 7] = [
        (Self::Bold, "bold"),
        (Self::Dim, "dim"),
        (Self::Italic, "italic"),
        (Self::Underline, "underline"),
        (Self::Strikethrough, "strikethrough"),
        (Self::Reverse, "reverse"),
        (Self::Hidden, "hidden"),
    ];

    pub fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// A colour that is None is the terminal's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Style {
    pub fg: Option<Colour>,
    pub bg: Option<Colour>,
    /// The bit of each [`Attribute`] that it has.
    pub attributes: u8,
}

impl Style {
    pub fn has(self, attribute: Attribute) -> bool {
        self.attributes & attribute.bit() != 0
    }

    /// As in `bold red on blue`.
    pub fn name(self) -> String {
        let attributes = Attribute::NAMES.iter().filter(|(each, _)| self.has(*each)).map(|(_, name)| (*name).into());
        let colours = [self.fg.map(Colour::name), self.bg.map(|bg| format!("on {}", bg.name()))];
        let words: Vec<String> = attributes.chain(colours.into_iter().flatten()).collect();
        if words.is_empty() { "plain".into() } else { words.join(" ") }
    }
}

/// A stretch of a row that has one style. A row's stretches, joined, are its masked text with the blanks after that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Styled {
    /// Where it starts on the screen, counted from 1.
    pub col: u16,
    pub text: String,
    pub style: Style,
}

#[cfg(test)]
mod tests {
    use super::{Colour::*, *};

    #[test]
    fn a_colour_of_any_depth_has_the_name_that_a_person_would_give_it() {
        for (colour, name) in [
            (Indexed(1), "red"),
            (Indexed(10), "bright green"),
            (Indexed(196), "red"),
            (Indexed(208), "orange"),
            (Indexed(226), "yellow"),
            (Indexed(34), "green"),
            (Indexed(244), "grey"),
            (Indexed(255), "white"),
            (Rgb([243, 139, 168]), "red"),
            (Rgb([1, 120, 212]), "blue"),
            (Rgb([18, 18, 18]), "black"),
            (Rgb([0, 80, 0]), "dark green"),
        ] {
            assert_eq!(colour.name(), name, "{colour:?}");
        }
        let style = Style { fg: Some(Indexed(1)), bg: Some(Indexed(4)), attributes: Attribute::Bold.bit() };
        assert_eq!((&style.name()[..], &Style::default().name()[..]), ("bold red on blue", "plain"));
    }
}
