//! Explains the person's keys: briefly in a notice, and at length on a page.

use super::request::{bar, painted, rows};
use crate::model::{Key, Mode, Size};

const KEYS: &[&str] = &[
    "s stop      Interrupt all agents, in every session. Then a resumes.",
    "m message   Write to the agents. Tab then shows all messages.",
    "a deny      Agents only read. Again goes back.",
    "c ask       You approve each input. Again goes back.",
    "v review    You approve all but what only looks. Again goes back.",
    "g guard     You approve what destroys.",
    "u allow     Nothing is asked about. Again goes to guard.",
    "p private   Agents see nothing, and nothing is stored. Again goes back.",
    "d detach    Leave the session running without this terminal.",
    "y, n        Approve or decline the request.",
    "Y           Approve that exact text for the rest of the session.",
    "l           Approve commands like it for the rest of the session.",
    "w           Decline it, and type a reason for the agent.",
    "e           Put it on your prompt, to edit.",
    "?           Show all of the request, or else this page.",
];

const LINE_KEYS: [&str; 5] = [
    "b break     Send a break.",
    "t, T        Toggle or pulse DTR.",
    "r, R        Toggle or pulse RTS.",
    "o port      Let go of the port, or take it again.",
    "q quit      End the session.",
];

/// The same keys, two to a row.
const BRIEF: &[[&str; 2]] = &[
    ["s stop all agents, everywhere", "m message: write to the agents"],
    ["a deny: agents only read", "c ask: you approve each input"],
    ["v review: only looking goes unasked", "g guard: you approve what destroys"],
    ["u allow: nothing is asked about", "p private: nothing is seen or stored"],
    ["y, n: approve or decline a request", "w: decline it with a reason"],
    ["Y: approve its text from now on", "l: approve commands like it from now on"],
    ["e: put it on your prompt to edit", "d detach: leave the session running"],
];
const BRIEF_FOR_LINE: [[&str; 2]; 2] =
    [["b break, t T toggle or pulse DTR", "r R toggle or pulse RTS"], ["o port: let go of it, or take it", "q quit"]];

/// The rows of the notice, for the session `name`.
pub fn brief_help(name: &str, mode: Mode, prefix: Key, has_line: bool) -> Vec<String> {
    let keys = BRIEF.iter().chain(BRIEF_FOR_LINE.iter().filter(|_| has_line));
    let first = format!("pairtty {name}: {mode} | {prefix} then ? for more, or:");
    [format!("{first:<76}")].into_iter().chain(keys.map(|[left, right]| format!("{left:<37}{right:<39}"))).collect()
}

/// The bytes that paint each row of its `page`, and whether that is the last. `has_line` adds a serial line's keys.
pub fn help(mode: Mode, prefix: Key, has_line: bool, page: usize, size: Size) -> (Vec<String>, bool) {
    let (columns, twice) =
        (usize::from(size.clamped().cols), format!("{:<11} Send that key itself.", prefix.to_string()));
    let keys = KEYS.iter().chain(LINE_KEYS.iter().filter(|_| has_line)).copied().chain([twice.as_str()]);
    let all = keys.flat_map(|line| rows(&format!(" {line}"), columns)).collect();
    let top = |_, _| bar(&format!(" {mode} | {prefix} then: "), columns);
    painted(all, page, size, top, |is_last| {
        bar(if is_last { " any key closes this " } else { " space more, q close " }, columns)
    })
}
