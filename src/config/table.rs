//! The one table of settings, which gives the flags, the variables and the keys of `config.toml`.

/// One setting.
pub struct Setting {
    /// The flag, without its dashes.
    pub name: &'static str,
    /// What the help calls its value; None for a switch.
    pub value: Option<&'static str>,
    pub default: &'static str,
    /// Whether cotty has it, and so a `COTTY_` variable.
    pub cotty: bool,
    pub help: &'static str,
}

pub(super) const fn setting(
    name: &'static str,
    value: &'static str,
    default: &'static str,
    help: &'static str,
) -> Setting {
    Setting { name, value: Some(value), default, cotty: false, help }
}

const fn from_cotty(setting: Setting) -> Setting {
    Setting { cotty: true, ..setting }
}

pub(super) const HOME: &str = "home";

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    from_cotty(setting(HOME, "FOLDER", "~/.pairtty", "Holds the sessions' sockets and logs, and config.toml")),
    from_cotty(setting("buffer-size", "SIZE", "1MiB", "Recent text that the session keeps in memory")),
    setting("mode", "MODE", "guard", "What agents may do at the start: allow, guard, review, ask, deny or private"),
    setting("ask-timeout", "DURATION", "5m", "How long a request for approval stays up"),
    Setting { value: None, ..setting("agent-passwords", "", "false", "Let agents type at password prompts") },
    Setting {
        value: None,
        ..setting("no-mask", "", "false", "Leave secrets unmasked, in results, the log and the recording")
    },
    setting("prefix", "KEY", "ctrl-]", "The person's command key"),
    Setting { value: None, ..setting("no-log", "", "false", "Write no log and no audit file") },
    Setting { value: None, ..setting("record", "", "false", "Write an asciicast beside the log") },
    Setting { value: None, ..setting("no-hook", "", "false", "Never probe or hook the session's shells") },
    setting("encoding", "NAME", "utf-8", "What the session's program or device speaks, like latin1, cp437 or gbk"),
    setting("log-max", "SIZE", "1GiB", "The size past which the log keeps only its start and its latest lines"),
    setting("log-wait", "DURATION", "100ms", "How long output may be held up for a slow disk or emulator"),
    setting("max-spawned", "COUNT", "64", "How many sessions agents may have spawned at a time"),
    Setting { value: None, ..setting("tmux", "", "false", "Offer every pane of a tmux server, as tmux:%N") },
    setting("tmux-socket", "PATH", "", "That server's socket, if it isn't the one around or tmux's default"),
    Setting { value: None, ..setting("putty", "", "false", "Offer every PuTTY window, as putty:PID") },
    setting("putty-programs", "NAMES", "", "Other programs that count as PuTTY, separated by commas"),
    setting(
        "leave-after",
        "DURATION",
        "10m",
        "How long an offered pane or window is followed once no agent is connected",
    ),
    setting("remote", "HOST", "", "Also reach this machine's sessions over ssh, as HOST/NAME; can be given again"),
    setting("ssh-command", "COMMAND", "ssh", "How ssh is called for that"),
    setting("remote-program", "COMMAND", "pairtty", "How pairtty is called on those machines"),
    from_cotty(setting("read-max", "SIZE", "32KiB", "Most text that one result holds")),
    from_cotty(setting("tail-lines", "COUNT", "50", "Lines that a first read returns, and of a flood's end")),
    from_cotty(setting("timeout", "DURATION", "30s", "How long a wait lasts unless the call says")),
    from_cotty(setting(
        "max-timeout",
        "DURATION",
        "10m",
        "The longest wait; unless it is set, less for a client that gives up sooner",
    )),
];

/// The settings that take several values.
pub const LISTS: [&str; 2] = ["putty-programs", "remote"];
