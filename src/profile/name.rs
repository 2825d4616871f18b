//! The machine's name in a prompt, which stays when the mode changes.

/// IOS cuts a name to about this length in its configuration modes.
const CUT_NAME_BYTES: usize = 14;

/// What a prompt may end with.
const ENDS: [char; 7] = ['>', '#', '$', '%', ']', ')', ':'];

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "._-@".contains(c)
}

/// The name with which `prompt` begins, and what follows that. Huawei puts its role in a pair before the bracket.
fn split(prompt: &str) -> (&str, &str) {
    let is_role = |(role, _): &(&str, &str)| role.len() <= 8 && role.starts_with(['H', 'R']) && role.contains('_');
    let text = prompt.split_once(['<', '[']).filter(is_role).map_or(prompt, |(_, rest)| rest);
    let text = text.trim_start_matches(['<', '[', '(', '~', '*', '^', '!', ' ']);
    text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()))
}

pub fn of(prompt: &str) -> &str {
    split(prompt).0
}

/// Whether `prompt` is one like `[edge1-GigabitEthernet0/1]`, in which a dash joins the mode to the name.
fn joins_mode(prompt: &str) -> bool {
    prompt.trim_end().ends_with(']')
}

/// Whether two of a device's prompts have one name.
pub fn is_same(one: &str, other: &str) -> bool {
    let extends = |long: &str, short: &str| match of(long).strip_prefix(of(short)) {
        Some("") => true,
        Some(rest) => {
            (joins_mode(long) && rest.starts_with('-')) || (of(short).len() >= CUT_NAME_BYTES && short.contains('('))
        }
        None => false,
    };
    let first_part = |prompt| of(prompt).split_once('-').map(|(first, _)| first).filter(|_| joins_mode(prompt));
    !of(one).is_empty()
        && !of(other).is_empty()
        && (extends(one, other)
            || extends(other, one)
            || first_part(one).is_some_and(|one| Some(one) == first_part(other)))
}

/// Whether `line` looks like the prompt `known` in another mode, whatever program that is of: the same name, and after
/// that only brackets and a sign. A shell on the same machine has a folder there.
pub fn is_other_mode(known: &str, line: &str) -> bool {
    let (mut depth, rest) = (0_usize, split(line).1);
    let is_decoration = |c: char| {
        let is_within = depth > 0;
        depth = if "([{".contains(c) { depth + 1 } else { depth.saturating_sub(usize::from(")]}".contains(c))) };
        is_within || !(c.is_alphanumeric() || "~/\\".contains(c))
    };
    let is_whole = line.trim_end().ends_with(ENDS) && line.len() <= super::PROMPT_BYTES;
    is_whole && is_same(known, line) && rest.chars().all(is_decoration)
}
