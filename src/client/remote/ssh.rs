//! Calls the user's own ssh, and says why that has failed.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::config::Remote;
use crate::model::{Code, Error, visible};
use crate::sys;

/// Nothing is asked, no port is forwarded, and a connection that has died is noticed.
const OPTIONS: [&str; 5] = [
    "BatchMode=yes",
    "ClearAllForwardings=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=15",
    "PermitLocalCommand=no",
];

/// How much of ssh's last line an error has.
const SAID_CHARS: usize = 200;

/// `--ssh-command`, with `flags` and then `host`.
fn ssh(settings: &Remote, flags: &[&str], host: &str) -> Command {
    let mut command = Command::new(settings.ssh.first().map_or("ssh", String::as_str));
    command.args(settings.ssh.iter().skip(1)).args(flags).args(["--", host]);
    command
}

/// Whether a connection that ssh shares outlives that ssh. If not, ending ours would end the person's logins on it.
fn persists(settings: &Remote, host: &str) -> bool {
    let said = ssh(settings, &["-G"], host).stdin(Stdio::null()).stderr(Stdio::null()).output();
    let said = said.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    said.lines().filter_map(|line| line.strip_prefix("controlpersist ")).any(|value| value != "no")
}

/// What runs pairtty on `host`, with `words`, which must be safe in a shell. Without a `terminal` it can't prompt.
pub fn command(settings: &Remote, host: &str, words: &[String], terminal: bool) -> Command {
    let mut flags = vec![if terminal { "-t" } else { "-T" }, "-x", "-e", "none", "-o", "RemoteCommand=none"];
    if !terminal {
        let sharing = (!persists(settings, host)).then_some("ControlMaster=no");
        flags.extend(OPTIONS.into_iter().chain(sharing).flat_map(|option| ["-o", option]));
    }
    let mut command = ssh(settings, &flags, host);
    command.arg(format!("{} {}", settings.program, words.join(" ")));
    if !terminal {
        // The ssh to a jump host isn't given our options.
        sys::process::without_terminal(command.env("SSH_ASKPASS_REQUIRE", "never"));
    }
    command
}

pub fn cannot_run(settings: &Remote, error: std::io::Error) -> Error {
    let message =
        format!("cannot run {:?}: {error}; install OpenSSH's client, or give --ssh-command", settings.ssh.join(" "));
    Error::new(Code::Unreachable, message)
}

/// Why ssh has ended with `code`, having `said` that, before the relay had begun.
pub fn failure(settings: &Remote, host: &str, code: Option<i32>, said: &str) -> Error {
    let has_agent = std::env::var_os("SSH_AUTH_SOCK").is_some_and(|socket| Path::new(&socket).exists());
    let why = match code {
        _ if said.contains("HOST IDENTIFICATION HAS CHANGED") => {
            "shows another host key than before, which may be an attack; the person must check that".into()
        }
        _ if said.contains("Host key verification failed") => {
            format!("has a host key that isn't known; the person checks and accepts it once, with `ssh {host}`")
        }
        _ if said.contains("Permission denied (") && !has_agent => {
            "refused the login, and no ssh agent is in reach; the person starts one with their key, and gives this \
             program SSH_AUTH_SOCK, which MCP clients leave out"
                .into()
        }
        _ if said.contains("Permission denied (") => {
            "refused the login; the person adds its key with ssh-add, since no password can be asked for here".into()
        }
        Some(126 | 127) => {
            format!("can't run {:?}; install pairtty there, or give its path with --remote-program", settings.program)
        }
        _ => {
            let last =
                said.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or("ssh has ended without a word");
            format!(
                "can't be reached: {}; try again, or ask the person",
                visible(&last.chars().take(SAID_CHARS).collect::<String>())
            )
        }
    };
    Error::new(Code::Unreachable, format!("{host} {why}"))
}
