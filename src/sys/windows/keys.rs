//! Cuts what a terminal would send into characters, and the keys whose bytes PuTTY must choose by its own modes.

use windows_sys::Win32::UI::Input::KeyboardAndMouse::{
    VIRTUAL_KEY, VK_BACK, VK_DELETE, VK_DOWN, VK_END, VK_F1, VK_HOME, VK_LEFT, VK_NEXT, VK_PRIOR, VK_RETURN, VK_RIGHT,
    VK_UP,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Press {
    Character(char),
    Key(VIRTUAL_KEY),
    /// One of those between the letters and the keypad, which would otherwise be taken for the keypad's.
    Extended(VIRTUAL_KEY),
}

/// The numbers that xterm gives F5 to F12.
const FUNCTION_KEYS: [&str; 8] = ["15~", "17~", "18~", "19~", "20~", "21~", "23~", "24~"];

/// The key whose sequence, after its `ESC [` or `ESC O`, starts `rest`, and how long that is. Insert is left to be
/// typed as characters, since with Shift held it would paste the clipboard.
fn sequence(rest: &str, after_o: bool) -> Option<(Press, usize)> {
    let extended =
        [("A", VK_UP), ("B", VK_DOWN), ("C", VK_RIGHT), ("D", VK_LEFT), ("H", VK_HOME), ("F", VK_END)].into_iter();
    let numbered = [("3~", VK_DELETE), ("5~", VK_PRIOR), ("6~", VK_NEXT)].into_iter().filter(|_| !after_o);
    let (functions, first) = if after_o { (&["P", "Q", "R", "S"][..], VK_F1) } else { (&FUNCTION_KEYS[..], VK_F1 + 4) };
    let functions = functions.iter().zip(first..).map(|(&text, key)| (text, Press::Key(key)));
    let mut keys = extended.chain(numbered).map(|(text, key)| (text, Press::Extended(key))).chain(functions);
    keys.find(|(text, _)| rest.starts_with(text)).map(|(text, press)| (press, text.len()))
}

/// The first press of `text`, and how many bytes it stands for.
pub fn first(text: &str) -> Option<(Press, usize)> {
    let key = match text.as_bytes() {
        [b'\r', ..] => Some((Press::Key(VK_RETURN), 1)),
        [0x7f, ..] => Some((Press::Key(VK_BACK), 1)),
        [0x1b, kind @ (b'[' | b'O'), ..] => sequence(&text[2..], *kind == b'O').map(|(press, size)| (press, 2 + size)),
        _ => None,
    };
    key.or_else(|| text.chars().next().map(|c| (Press::Character(c), c.len_utf8())))
}
