//! Says what decoded input does to a line that is being typed.

use std::mem::discriminant;

use super::decode::{Decoder, Unit};
use super::encode::{PASTE_END, PASTE_START};
use crate::model::{KeyCode, Stroke};

/// How many of the last strokes [`join_strokes`] keeps as they are, and how much of each one's text.
const JOINED: usize = 64;
const JOINED_BYTES: usize = 1 << 10;

/// Adds the stroke of one unit of input to `strokes`, if it types.
pub fn add_stroke(strokes: &mut Vec<Stroke>, unit: Unit, bytes: &[u8]) {
    let stroke = match unit {
        _ if !unit.types() => return,
        Unit::Paste => {
            let text = bytes.strip_prefix(PASTE_START.as_bytes()).unwrap_or(bytes);
            Stroke::Text(text.strip_suffix(PASTE_END.as_bytes()).unwrap_or(text).into())
        }
        Unit::Key { key: Some(key), .. } if !key.modifiers.alt => match (key.code, key.control_byte()) {
            (KeyCode::Enter, _) if !key.modifiers.shift => Stroke::Enter,
            (_, Some(b'\r' | b'\n')) => Stroke::Enter,
            (KeyCode::Backspace, _) | (_, Some(0x08)) => Stroke::Erase,
            (_, Some(0x03)) => Stroke::Interrupt,
            (_, Some(0x04)) => Stroke::EndOfInput,
            (_, Some(0x15)) => Stroke::EraseAll,
            (_, Some(0x17)) => Stroke::EraseWord,
            (_, Some(0x1a)) => Stroke::Suspend,
            (KeyCode::Char(c), _) if !key.modifiers.ctrl && !('\u{e000}'..='\u{f8ff}').contains(&c) => {
                Stroke::Text(if key.modifiers.shift { c.to_uppercase().to_string() } else { c.to_string() }.into())
            }
            _ => Stroke::Other,
        },
        _ if bytes.first().is_some_and(|byte| !byte.is_ascii()) => Stroke::Text(bytes.into()),
        _ => Stroke::Other,
    };
    match (strokes.last_mut(), stroke) {
        (Some(Stroke::Text(text)), Stroke::Text(more)) => text.extend(more),
        (_, Stroke::Text(text)) if text.is_empty() => {}
        (_, stroke) => strokes.push(stroke),
    }
}

/// The strokes of input that is whole.
pub fn strokes(bytes: &[u8]) -> Vec<Stroke> {
    let (mut decoder, mut strokes) = (Decoder::default(), Vec::new());
    decoder.feed(bytes, |unit, bytes| add_stroke(&mut strokes, unit, bytes));
    decoder.reset(|unit, bytes| add_stroke(&mut strokes, unit, bytes));
    strokes
}

/// `earlier` and then `later`, in bounded memory. Of all but the last strokes it keeps the last of each kind, which
/// says whether a line was entered and whether another was begun. [`Stroke::Other`] stands for what is left out.
pub fn join_strokes(earlier: Vec<Stroke>, later: Vec<Stroke>) -> Vec<Stroke> {
    let (mut joined, mut left_out) = (Vec::new(), false);
    for mut stroke in earlier.into_iter().chain(later).rev() {
        let older = joined.get(JOINED..).unwrap_or_default();
        if older.iter().any(|kept| discriminant(kept) == discriminant(&stroke)) {
            left_out = true;
            continue;
        }
        if let Stroke::Text(text) = &mut stroke
            && text.len() > JOINED_BYTES
        {
            *text = text[text.len() - JOINED_BYTES..].into();
            left_out = true;
        }
        joined.push(stroke);
    }
    joined.reverse();
    // It goes just before the last stroke, since after an Enter it would begin a line.
    if left_out {
        joined.insert(joined.len() - 1, Stroke::Other);
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_strokes_stay_few_and_still_say_what_became_of_the_line() {
        let text = |text: &str| Stroke::Text(text.into());
        let join = |all: Vec<Stroke>| all.into_iter().fold(Vec::new(), |joined, next| join_strokes(joined, vec![next]));
        let few = vec![text("a"), Stroke::Erase, text("b"), Stroke::Enter, text("c")];
        assert_eq!(join(few.clone()), few);

        let entered = join([vec![text("a"); 500], vec![Stroke::Enter]].concat());
        assert!(entered.len() < 2 * JOINED && entered.ends_with(&[Stroke::Enter]));
        let begun =
            join([vec![Stroke::Interrupt, Stroke::Enter], vec![text("a"); 500], vec![Stroke::Erase; 200]].concat());
        assert!(begun.starts_with(&[Stroke::Interrupt, Stroke::Enter]) && begun.contains(&Stroke::Other), "{begun:?}");
        assert_eq!(join(vec![text(&"a".repeat(9999))]), [Stroke::Other, text(&"a".repeat(JOINED_BYTES))]);
    }

    #[test]
    fn a_windows_terminals_keys_type_what_they_would_anywhere() {
        let (caps_lock, accented, alt_gr_q) = ("\x1b[20;58;0;1;128;1_", "\x1b[50;3;233;1;0;1_", "\x1b[81;16;64;1;9;1_");
        let keys = [caps_lock, accented, alt_gr_q, "\x1b[66;48;98;1;2;1_"].concat();
        assert_eq!(strokes(keys.as_bytes()), [Stroke::Text("é@".into()), Stroke::Other]);
    }

    #[test]
    fn reports_type_nothing_and_a_pasted_newline_is_no_enter() {
        assert_eq!(strokes(b"\x1b[I\x1b[<0;1;1M\x1b[3;1R\x1b[?62c\x1b[97;1:3u"), []);
        assert_eq!(strokes("é\x1b[200~a\nb\x1b[201~".as_bytes()), [Stroke::Text("éa\nb".into())]);
        let keys = [Stroke::Enter, Stroke::Enter, Stroke::Interrupt, Stroke::Erase, Stroke::Other, Stroke::Other];
        assert_eq!(strokes(b"\r\x1b[13u\x1b[99;5u\x7f\x1b[A\x1b"), keys);
    }
}
