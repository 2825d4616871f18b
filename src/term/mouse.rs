//! Turns a click and the wheel into what the program has asked to be sent. The encodings are those of xterm's ctlseqs,
//! "Mouse Tracking".

use super::Modes;
use crate::model::{Code, Error, Key, KeyCode, Modifiers, Result};

/// The modes that report presses only, and those that report releases and the wheel too.
const X10: u32 = 9;
const TRACKING: [u32; 3] = [1000, 1002, 1003];

const UTF8: u32 = 1005;
const SGR: u32 = 1006;
const URXVT: u32 = 1015;
const SGR_PIXELS: u32 = 1016;

const LEFT: u32 = 0;
/// Before SGR, a release doesn't say of which button.
const RELEASE: u32 = 3;
const WHEEL_UP: u32 = 64;
const WHEEL_DOWN: u32 = 65;

/// What the older encodings add to each number, to make it printable.
const OFFSET: u32 = 32;

fn tracks(modes: &Modes) -> bool {
    TRACKING.iter().any(|&mode| modes.is_on(mode))
}

fn report(button: u32, is_release: bool, (row, col): (u16, u16), modes: &Modes) -> Result<Vec<u8>> {
    let numbers = [if is_release { RELEASE } else { button }, col.into(), row.into()].map(|number| number + OFFSET);
    let encoded: Option<Vec<u8>> = if modes.is_on(SGR_PIXELS) {
        let message = "the program has asked for the mouse's place in pixels, which aren't known here; use keys";
        return Err(Error::new(Code::Unsupported, message));
    } else if modes.is_on(SGR) {
        return Ok(format!("\x1b[<{button};{col};{row}{}", if is_release { 'm' } else { 'M' }).into());
    } else if modes.is_on(URXVT) {
        return Ok(format!("\x1b[{};{col};{row}M", numbers[0]).into());
    } else if modes.is_on(UTF8) {
        numbers.into_iter().map(char::from_u32).collect::<Option<String>>().map(String::into_bytes)
    } else {
        numbers.into_iter().map(|number| u8::try_from(number).ok()).collect()
    };
    let too_far = "the program's mouse encoding reaches only to row and column 223; use keys, or a smaller window";
    Ok([b"\x1b[M", &encoded.ok_or_else(|| Error::new(Code::Unsupported, too_far))?[..]].concat())
}

/// A click of the left button `at` a row and a column, counted from 1.
pub fn click(at: (u16, u16), modes: &Modes) -> Result<Vec<u8>> {
    if tracks(modes) {
        Ok([report(LEFT, false, at, modes)?, report(LEFT, true, at, modes)?].concat())
    } else if modes.is_on(X10) {
        report(LEFT, false, at, modes)
    } else {
        Err(Error::new(Code::Unsupported, "the program hasn't asked for the mouse, so it can't be clicked; use keys"))
    }
}

/// The arrow that a program gets for the wheel's `key`, if it has asked for that in place of reports.
pub fn arrow_for(key: Key, modes: &Modes) -> Option<Key> {
    let code = if key.code == KeyCode::WheelUp { KeyCode::Up } else { KeyCode::Down };
    (modes.alternate_scroll() && !tracks(modes)).then_some(Key { code, modifiers: Modifiers::default() })
}

/// The report of one notch of the wheel.
pub fn wheel(key: Key, at: (u16, u16), modes: &Modes) -> Result<Vec<u8>> {
    if !tracks(modes) {
        let message = "the program hasn't asked for the wheel; use keys such as down or pagedown";
        return Err(Error::new(Code::Unsupported, message));
    }
    let button = if key.code == KeyCode::WheelUp { WHEEL_UP } else { WHEEL_DOWN };
    report(button + 4 * u32::from(key.modifiers.parameter() - 1), false, at, modes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(modes: &str) -> Modes {
        Modes::after(&format!("\x1b[?{modes}h"))
    }

    #[test]
    fn a_click_is_encoded_as_the_program_has_asked() {
        for (modes, bytes) in [
            ("9", &b"\x1b[M \x84#"[..]),
            ("1000", b"\x1b[M \x84#\x1b[M#\x84#"),
            ("1002;1005", b"\x1b[M \xc2\x84#\x1b[M#\xc2\x84#"),
            ("1000;1015", b"\x1b[32;100;3M\x1b[35;100;3M"),
            ("1003;1015;1006", b"\x1b[<0;100;3M\x1b[<0;100;3m"),
        ] {
            assert_eq!(click((3, 100), &after(modes)).unwrap(), bytes, "{modes}");
        }
        for (modes, col) in [("1006", 1), ("1000h\x1b[?1000l\x1b[?25", 1), ("1000", 224), ("1000;1016", 1)] {
            assert_eq!(click((1, col), &after(modes)).unwrap_err().code, Code::Unsupported, "{modes}");
        }
    }

    #[test]
    fn the_wheel_is_a_report_or_an_arrow_or_refused() {
        let (up, down) = ("wheel-up".parse().unwrap(), "ctrl-wheel-down".parse().unwrap());
        assert_eq!(wheel(up, (1, 2), &after("1000")).unwrap(), b"\x1b[M`\"!");
        assert_eq!(wheel(down, (1, 2), &after("1000;1006")).unwrap(), b"\x1b[<81;2;1M");
        assert!(wheel(up, (1, 1), &after("9")).is_err());
        assert_eq!(arrow_for(up, &after("1049;1007")), "up".parse().ok());
        for modes in ["1007", "1049", "1049;1007;1000"] {
            assert_eq!(arrow_for(up, &after(modes)), None, "{modes}");
        }
    }
}
