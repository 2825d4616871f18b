//! An agent's turn at the keyboard. Every route by which an agent types must `take` one, which first tests the `prompt`.
//! While it is `held`, it can `write`: to its `target` alone, which `recipient` sees to, and on a serial line at the pace
//! of `serial_echo`. At a prompt that is no shell's, `prompt_line` checks the echo before Enter.

pub mod held;
pub mod prompt;
pub mod prompt_line;
pub mod recipient;
pub mod serial_echo;
pub mod take;
pub mod target;
pub mod write;
