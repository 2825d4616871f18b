//! The limits that users and agents are told about.

/// Most text that one call may type.
pub const INPUT_BYTES: usize = 1 << 20;

/// Most text that the person can be asked to approve.
pub const APPROVAL_BYTES: usize = 16 << 10;

/// Longest `wait_for` or `grep` pattern.
pub const PATTERN_BYTES: usize = 4 << 10;

/// Longest transcript line; the rest continues on the next one.
pub const LINE_BYTES: usize = 1 << 20;

/// Longest escape sequence that we keep. The person's terminal still gets all of a longer one.
pub const SEQUENCE_BYTES: usize = 4 << 10;

/// Size of a whole result whose text had to be cut. VS Code moves a larger result to a file.
pub const FLOOD_BYTES: usize = 8 << 10;

/// Longest session name.
pub const NAME_CHARS: usize = 32;

/// Fewest columns or rows. At one column the emulator panics or eats all memory.
pub const MIN_SIDE: u16 = 2;

/// Most columns of a screen.
pub const MAX_COLS: u16 = 1000;

/// Most rows of a screen.
pub const MAX_ROWS: u16 = 500;

/// How long `close` lets processes save and exit, unless it is given a time.
pub const GRACE_MS: u64 = 10_000;

/// The longest reason, be it an agent's for its request or the person's for declining that.
pub const REASON_CHARS: usize = 300;

/// The longest message of the person's, and the longest of an agent's.
pub const MESSAGE_CHARS: usize = 4000;
pub const TALK_BYTES: usize = 8 << 10;

/// Largest file that can be edited, and longest line of one that can be read.
pub const EDIT_BYTES: u64 = 8 << 20;

/// Largest file that can be copied or searched.
pub const COPY_BYTES: u64 = 16 << 30;

/// Longest path of a file.
pub const PATH_BYTES: usize = 4 << 10;

/// How many of its last lines a terminal on standby keeps.
pub const STANDBY_LINES: u64 = 2000;
