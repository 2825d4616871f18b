//! Clicks and the wheel: finds the place on the screen, and writes the program's own kind of report.

use super::authorize::Authorization;
use crate::model::{Click, Code, Error, Input, Key, Result, Stroke, Typed};
use crate::session::event::Keys;
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::session::turn::held::Turn;
use crate::term::{encode, mouse};

/// How many places a refusal names.
const PLACES: usize = 10;

/// The row and the column that `click` means.
fn place(session: &Session, click: &Click) -> Result<(u16, u16)> {
    let emulator = &session.state().emulator;
    let (text, size) = match *click {
        Click::Text(ref text) => (text, emulator.size()),
        Click::At { row, col } => {
            let size = emulator.size();
            let outside =
                format!("the screen has rows 1 to {} and columns 1 to {}; click within it", size.rows, size.cols);
            let is_within = (1..=size.rows).contains(&row) && (1..=size.cols).contains(&col);
            return is_within.then_some((row, col)).ok_or_else(|| Error::bad_argument(outside));
        }
    };
    match &emulator.places_of(text)[..] {
        &[place] => Ok(place),
        [] => Err(Error::bad_argument(format!(
            "no row of the {size} screen has {text:?}; look with screen, then give its text or ROW,COL"
        ))),
        places => {
            let named: Vec<String> = places.iter().take(PLACES).map(|(row, col)| format!("{row},{col}")).collect();
            let more = if places.len() > PLACES { " …" } else { "" };
            Err(Error::bad_argument(format!(
                "{text:?} is on the screen {} times, at {}{more}; click one of those as ROW,COL, or give more text",
                places.len(),
                named.join(" and "),
            )))
        }
    }
}

/// The bytes for `input` with the terminal as it is, if that uses the mouse.
pub fn reports(session: &Session, input: &Input, situation: &Situation) -> Result<Option<Vec<u8>>> {
    let (click, wheel) = match input {
        Input::Click { at, wheel } => (Some(at), &wheel[..]),
        Input::Keys(keys) if keys.iter().any(|key| key.is_wheel()) => (None, &keys[..]),
        _ => return Ok(None),
    };
    if !wheel.iter().all(|key| key.is_wheel()) {
        return Err(Error::bad_argument("a click or the wheel can't go with other keys; press those in another call"));
    }
    // A program that was killed leaves the mouse on, and the shell would take a report as typing.
    let is_at_prompt = situation.line.is_some() || (situation.sees_prompt() && situation.menu.is_none());
    if is_at_prompt || situation.evidence.line_mode() {
        return Err(Error::new(Code::Unsupported, "no program that has asked for the mouse is reading; use keys"));
    }
    let modes = session.output.modes();
    let clicked = click.map(|click| place(session, click)).transpose()?;
    let at = clicked.unwrap_or_else(|| session.state().emulator.middle());
    let notch = |&key: &Key| match mouse::arrow_for(key, &modes) {
        Some(arrow) => Ok(encode(&Input::Keys(vec![arrow]), &modes, false)?.writes.concat().into_bytes()),
        None => mouse::wheel(key, at, &modes),
    };
    let all = clicked.map(|at| mouse::click(at, &modes)).into_iter().chain(wheel.iter().map(notch));
    let bytes = all.collect::<Result<Vec<_>>>()?.concat();
    if session.encoding.is_some() && !bytes.is_ascii() {
        let message = "in this session's encoding the program's mouse reaches only to row and column 95; use keys";
        return Err(Error::new(Code::Unsupported, message));
    }
    Ok(Some(bytes))
}

/// Writes the `reports`. To the rest of the session they are a key whose effect only the screen can tell.
pub async fn press(
    authorization: &Authorization<'_>,
    turn: &mut Turn<'_>,
    situation: &Situation,
    reports: &[u8],
    mut typed: Typed,
) -> Result<Typed> {
    let (by, tty, presses) = (authorization.who.clone(), situation.evidence.tty, situation.presses);
    authorization.typing(situation);
    turn.session.keyboard.announce(&[], Some(Keys { by, strokes: vec![Stroke::Other], tty, presses }));
    typed.stopped = turn.write(reports, b"", b"", &mut typed.taken).await.err();
    if typed.taken > 0 {
        authorization.typed(typed.taken == reports.len());
    }
    match typed.stopped {
        Some(error) if typed.taken == 0 => Err(error),
        _ => Ok(Typed { total: reports.len(), here: Some(turn.target.here.clone()), ..typed }),
    }
}
