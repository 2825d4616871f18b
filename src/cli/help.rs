//! Each command's `--help`: its own flags, the settings that matter most to it, and examples.

use clap::Command;
use clap::error::{Error, ErrorKind};

use super::flag;
use crate::config::SETTINGS;

const STARTS: &str = "mode prefix record no-log no-mask encoding";
const WAITS: &str = "timeout";

/// A command, the settings that its help shows, and its examples.
#[rustfmt::skip]
const PAGES: &[(&str, &str, &[&str])] = &[
    ("wrap", STARTS, &["wrap ssh web1", "wrap -n db --mode ask psql"]),
    ("serial", STARTS, &["serial --list", "serial /dev/ttyUSB0 -b 9600"]),
    ("share", "mode tmux-socket", &["share", "share -n build tmux:%3", "share --stop build"]),
    ("attach", "prefix", &["attach build"]),
    ("web", "", &["web --port 8022"]),
    ("mcp", "max-timeout timeout read-max tmux putty remote", &["mcp --only 'web*'", "mcp --listen 127.0.0.1:8765 --no-spawn"]),
    ("setup", "home max-timeout", &["setup", "setup codex --yes", "setup --remove"]),
    ("ls", "tmux remote", &["ls"]),
    ("read", WAITS, &["read build --wait-for 'error|Finished' --timeout 1h", "read web1 --grep denied --context 2"]),
    ("screen", "", &["screen web1", "screen web1 --png web1.png"]),
    ("status", "", &["status web1"]),
    ("history", "", &["history --since 2h --failed", "history web1 --grep nginx --markdown"]),
    ("talk", WAITS, &["talk web1 'The deploy is done'", "talk web1 'Restart nginx?' --wait"]),
    ("run", WAITS, &["run web1 'df -h'", "run 'web*' uptime"]),
    ("send", "", &["send web1 y --wait-for Done"]),
    ("key", "", &["key web1 ctrl-c", "key web1 down down enter"]),
    ("cat", "", &["cat web1 /etc/nginx/nginx.conf --grep listen"]),
    ("edit", "", &["edit web1 /etc/motd --old Helo --new Hello --sudo"]),
    ("cp", WAITS, &["cp fix.sh web1:/tmp/fix.sh", "cp web1:/var/log/syslog ."]),
    ("spawn", "", &["spawn -n build -- make -j4", "spawn -n 'web{1..9}' 'ssh {name}'"]),
    ("resize", "", &["resize build 200 50"]),
    ("signal", "", &["signal build TERM"]),
    ("close", "", &["close build"]),
    ("undo", "", &["undo web1 --list", "undo web1 2"]),
    ("mode", "", &["mode 'prod-*' ask"]),
    ("stop", "", &["stop"]),
    ("events", "", &["events 'build*'"]),
    ("judge", "", &["judge 'rm -rf /var/log'", "judge --prompt sql 'DROP TABLE users'"]),
    ("log", "", &["log -f build", "log --audit web1"]),
    ("mask", "", &["mask < notes.txt"]),
    ("prune", "", &["prune --older-than 30d --dry-run"]),
    ("doctor", "", &["doctor"]),
    ("serve", "mode", &["serve --address unix:/tmp/build.sock make"]),
    ("init", "", &["init bash"]),
    ("hook", "", &["hook bash"]),
    ("completions", "", &["completions bash"]),
];

/// A long description takes the short one's place. Left as clap's own, it would give each flag three lines.
const LAYOUT: &str = "{before-help}{usage-heading} {usage}\n\n{all-args}{after-help}";

fn complete(command: Command) -> Command {
    let Some((_, shown, examples)) = PAGES.iter().find(|(name, ..)| *name == command.get_name()) else {
        return command;
    };
    // Every command takes every setting, but for one whose name a flag of its own has.
    let free = SETTINGS.iter().filter(|setting| command.get_arguments().all(|own| own.get_id() != setting.name));
    let settings: Vec<_> =
        free.map(|setting| flag(setting).hide(!shown.split(' ').any(|name| name == setting.name))).collect();
    let about = command.get_long_about().or(command.get_about()).cloned().unwrap_or_default();
    let notes = command.get_after_help().map(|notes| format!("\n\n{notes}")).unwrap_or_default();
    let examples: String = examples.iter().map(|example| format!("\n  pairtty {example}")).collect();
    let after = format!("Examples:{examples}{notes}\n\npairtty --help lists all settings.");
    command.args(settings).long_about(None).before_help(about).after_help(after).help_template(LAYOUT)
}

/// The parser's `usage`, as it is shown. Help is made only when it is asked for, so that no other start pays for it.
pub fn in_full(usage: Error, parser: fn() -> Command) -> Error {
    match usage.kind() {
        ErrorKind::DisplayHelp => parser().mut_subcommands(complete).try_get_matches().err().unwrap_or(usage),
        _ => usage,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_has_a_short_help_with_examples_that_parse() {
        let mut all = crate::cli::command().mut_subcommands(complete);
        all.build();
        for command in all.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help") {
            let name = command.get_name();
            let help = all.clone().try_get_matches_from(["pairtty", name, "--help"]).unwrap_err().to_string();
            let examples: Vec<&str> = help.lines().filter(|line| line.starts_with("  pairtty ")).collect();
            assert!(!examples.is_empty(), "{name} needs a row in PAGES");
            assert!(help.lines().count() < 70 && !help.contains("--log-wait"), "{help}");
            for example in examples {
                let words = shlex::split(example.split(['<', '>']).next().unwrap()).unwrap();
                let parsed =
                    all.clone().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
                assert_eq!(parsed.subcommand_name(), Some(name));
            }
        }
        for name in PAGES.iter().flat_map(|(_, shown, _)| shown.split_whitespace()) {
            assert!(SETTINGS.iter().any(|setting| setting.name == name), "{name}");
        }
    }
}
