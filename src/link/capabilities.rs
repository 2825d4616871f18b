//! What a link can and can't do, which it states once.

use std::time::Duration;

/// How fast a line takes input.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// What one character takes on the line, and the pauses that follow it and each line.
    pub char_time: Duration,
    pub char_delay: Duration,
    pub line_delay: Duration,
    /// Whether an agent's text waits for its echo, a few characters at a time.
    pub checks_echo: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// Whether the person's keys pass through the host.
    pub sees_keys: bool,
    /// Whether the host holds the mode, sets the size, answers queries and sees output before the person does.
    pub owns_terminal: bool,
    /// Whether output comes by itself. Otherwise it is copied when a call asks, without escape sequences.
    pub streams: bool,
    /// Whether a write or a question may wait for another program.
    pub blocks: bool,
    /// Whether messages cut into the output at any point, even into a mark, and the far end may be reset unseen.
    pub noisy: bool,
    /// None if input is taken as fast as it is read.
    pub pace: Option<Pace>,
    /// The width that the far end assumes, where it isn't told the real one.
    pub assumed_cols: Option<usize>,
    /// What the far end is beyond, if none of it is on this machine. No tty and no process can then be seen.
    pub relay: Option<&'static str>,
}

/// How long an external terminal's output waits for a host that is behind. It waits in memory, and holds nobody up.
const EXTERNAL_WAIT: Duration = Duration::from_secs(2);

impl Capabilities {
    /// How long output waits for the emulator or the disk, where the person lets it be held up for `log_wait`.
    pub fn output_wait(self, log_wait: Duration) -> Duration {
        if self.owns_terminal { log_wait } else { log_wait.max(EXTERNAL_WAIT) }
    }

    /// Of a pty that is the host's own.
    pub const OWN: Self = Self {
        sees_keys: true,
        owns_terminal: true,
        streams: true,
        blocks: false,
        noisy: false,
        pace: None,
        assumed_cols: None,
        relay: None,
    };

    /// Of a terminal that is another program's.
    pub const EXTERNAL: Self = Self { sees_keys: false, owns_terminal: false, blocks: true, ..Self::OWN };
}
