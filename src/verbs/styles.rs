//! What `screen` adds on request: styles by name, and a picture.

use super::note::{Note, quote_up_to};
use crate::model::{Attribute, Result, Screen, Style, Styled};
use crate::term::{Picture, picture};

/// How much of a stretch is quoted. Its place tells the rest.
const QUOTED_BYTES: usize = 32;

/// How much the notes on styles may take.
const STYLE_BYTES: usize = 4 << 10;

/// Wider blanks are a backdrop.
const PATCH_CELLS: usize = 8;

/// The blocks with which Textual draws its frames.
const EDGES: &str = "▔▁▏▎▊▕";

pub const NO_STYLES: &str = "its colours aren't known, only its text";

/// All the text that has one style.
struct Group {
    name: String,
    characters: usize,
    places: Vec<String>,
}

fn is_frame(c: char) -> bool {
    matches!(c, ' ' | '\u{2500}'..='\u{257f}') || EDGES.contains(c)
}

/// Whether the stretch `at` of a row says anything. A frame doesn't, and blanks only as a small patch of colour, like a light.
fn shows(row: &[Styled], at: usize) -> bool {
    let behind = |style: Style| if style.has(Attribute::Reverse) { style.fg } else { style.bg };
    let Styled { text, style, .. } = &row[at];
    let mut beside = [at.checked_sub(1), Some(at + 1)].into_iter().filter_map(|other| row.get(other?));
    let is_patch = text.trim().is_empty()
        && text.len() <= PATCH_CELLS
        && behind(*style).is_some_and(|colour| !colour.is_grey())
        && beside.all(|other| behind(other.style) != behind(*style));
    is_patch || !text.chars().all(is_frame)
}

/// A note for each style, with the row, the column and the text of all that has it. The rarest come first, and the
/// commonest is only named.
pub fn style_notes(rows: &[Vec<Styled>]) -> Vec<Note> {
    let mut groups: Vec<Group> = Vec::new();
    for (row, number) in rows.iter().zip(1..) {
        for (_, Styled { col, text, style }) in row.iter().enumerate().filter(|(at, _)| shows(row, *at)) {
            let name = style.name();
            let at = groups.iter().position(|group| group.name == name).unwrap_or(groups.len());
            if at == groups.len() {
                groups.push(Group { name, characters: 0, places: Vec::new() });
            }
            let shown = if text.trim().is_empty() { text } else { text.trim_matches(is_frame) };
            let col = usize::from(*col) + text[..text.find(shown).unwrap_or(0)].chars().count();
            groups[at].characters += shown.trim().chars().count();
            groups[at].places.push(format!("{number},{col} {}", quote_up_to(shown, QUOTED_BYTES)));
        }
    }
    let plain = Style::default().name();
    // Where plain text is common, nothing else goes without saying.
    let weight = |group: &Group| if group.name == plain { usize::MAX } else { group.characters };
    let usual = (0..groups.len()).max_by_key(|&at| weight(&groups[at]));
    let usual =
        usual.filter(|&at| groups[at].name == plain || groups[at].places.len() > 1).map(|at| groups.remove(at).name);
    groups.sort_by_key(|group| group.places.len());
    let (mut notes, mut room, mut left_out) = (Vec::new(), STYLE_BYTES, 0);
    for Group { name, places, .. } in &groups {
        room = room.saturating_sub(name.len());
        let fits = |place: &&String| room.checked_sub(place.len() + 2).inspect(|left| room = *left).is_some();
        let shown: Vec<&str> = places.iter().take_while(fits).map(String::as_str).collect();
        left_out += places.len() - shown.len();
        notes.extend((!shown.is_empty()).then(|| format!("{name} at {}", shown.join(", ")).into()));
    }
    notes.push(match usual {
        _ if left_out > 0 => format!("{left_out} more stretches have a style, which image shows").into(),
        Some(name) if !groups.is_empty() => format!("the other text is {name}").into(),
        Some(name) => format!("all text is {name}").into(),
        None if groups.is_empty() => "no text".into(),
        None => return notes,
    });
    notes
}

/// The PNG of `screen`, with its `styles` if those are known.
pub fn draw(screen: &Screen, styles: Option<Vec<Vec<Styled>>>, notes: &mut Vec<Note>) -> Result<Vec<u8>> {
    let plain = |text: &String| vec![Styled { col: 1, text: text.clone(), style: Style::default() }];
    let rows = styles.unwrap_or_else(|| screen.rows.iter().map(plain).collect());
    let cursor = (!screen.cursor_hidden && !screen.sketch).then_some((screen.cursor_row, screen.cursor_col));
    let Picture { png, lacking } = picture(&rows, screen.size.cols, cursor)?;
    notes.extend((lacking > 0).then(|| format!("the picture has a box for {lacking} of the text's characters").into()));
    Ok(png)
}
