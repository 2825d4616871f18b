//! What a spawned session runs on this machine, in which folder and with which variables.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::note::quote;
use crate::model::{Code, Error, Result};
use crate::shell::{Kind, login};
use crate::sys::{fs, process};
use crate::wire::start::{Program, SPAWNED};

/// How long the login shell gets to say whether it knows a program.
const LOOKUP: Duration = Duration::from_secs(10);

const PAGERS: [&str; 7] = ["PAGER", "GIT_PAGER", "MANPAGER", "SYSTEMD_PAGER", "PSQL_PAGER", "GH_PAGER", "AWS_PAGER"];

/// Variables that describe the terminal that we were started in, which a new session isn't in.
const OTHER_TERMINAL: &str = "TMUX TMUX_PANE STY ZELLIJ COLUMNS LINES TERM_PROGRAM TERM_PROGRAM_VERSION TERMINFO \
                              TERMCAP VTE_VERSION KITTY_WINDOW_ID WEZTERM_PANE ITERM_SESSION_ID GPG_TTY";

/// What to set in the environment of a session without a window, or to take out of it.
pub fn headless_variables() -> Vec<(OsString, Option<OsString>)> {
    let mut set = vec![("TERM", "xterm-256color")];
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty()).map(|value| (name, value));
    let (deciding, locale) =
        ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or(("LANG", "C".into()));
    if !locale.to_ascii_lowercase().replace('-', "").contains("utf8") {
        set.push((deciding, process::UTF8_LOCALE));
    }
    set.extend(PAGERS.map(|pager| (pager, process::NO_PAGER)));
    let unset = OTHER_TERMINAL.split_whitespace().map(|name| (name.into(), None));
    unset.chain(set.into_iter().map(|(name, value)| (name.into(), Some(value.into())))).collect()
}

/// Whether the variable `name` is pairtty's own.
pub fn is_ours(name: &str) -> bool {
    ["PAIRTTY_", "COTTY_"].iter().any(|prefix| name.to_ascii_uppercase().starts_with(prefix))
}

/// The variables in the lines of `env`. A value is taken as it is.
pub fn variables(env: &str) -> Result<Vec<(String, String)>> {
    let lines = env.trim_start_matches('\u{feff}').lines().map(str::trim_start).zip(1..);
    let variable = |(line, number): (&str, u32)| {
        let refuse = |why: &str| Error::bad_argument(format!("line {number} of env {why}"));
        let is_name = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        match line.strip_prefix("export ").unwrap_or(line).split_once('=').filter(|(name, _)| is_name(name)) {
            None => Err(refuse("isn't NAME=value; a name has letters, digits and _")),
            Some((name, _)) if is_ours(name) => Err(refuse("sets a variable of pairtty's own; leave it out")),
            Some((_, value)) if value.contains('\0') => Err(refuse("has a NUL character, which no variable can hold")),
            Some((name, value)) => Ok((name.into(), value.into())),
        }
    };
    lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(variable).collect()
}

/// `program`, as one that an agent has spawned in `folder`. Its own variables come first, and `variables` last.
pub fn spawned(mut program: Program, folder: Option<OsString>, variables: &[(String, String)]) -> Program {
    program.variables.extend(headless_variables());
    program.variables.extend(variables.iter().map(|(name, value)| (name.into(), Some(value.into()))));
    program.variables.push((SPAWNED.into(), Some("1".into())));
    Program { folder, ..program }
}

/// `path` with the user's home folder for its `~`.
pub fn expanded(path: &Path) -> PathBuf {
    path.strip_prefix("~").ok().zip(std::env::home_dir()).map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}

/// `cwd` as a folder that exists, taken from ours.
pub fn folder(cwd: Option<&str>) -> Result<PathBuf> {
    folder_from("", cwd)
}

/// The same, taken from `base`.
pub fn folder_from(base: &str, cwd: Option<&str>) -> Result<PathBuf> {
    let given = &Path::new(base).join(expanded(cwd.unwrap_or(".").as_ref()));
    fs::real_folder(given).map_err(|error| {
        let shown = std::path::absolute(given).unwrap_or_else(|_| given.into());
        Error::bad_argument(format!("cwd {shown:?} can't be used: {error}; give a folder that exists"))
    })
}

/// Refuses a line whose first program neither our `PATH` nor the login shell knows.
fn check_program(line: &str, shell: &OsString, kind: Kind, folder: &Path) -> Result<()> {
    let Some(program) = login::first_program(line) else { return Ok(()) };
    let refuse = |why: &str| Err(Error::new(Code::CannotStart, format!("cannot start {}: {why}", quote(program))));
    if program.contains('/') {
        return match folder.join(expanded(program.as_ref())) {
            path if process::is_program(&path) => Ok(()),
            path if path.exists() => refuse("it is not an executable file; check its permissions"),
            _ => refuse("there is no such file; check its spelling and cwd"),
        };
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    if std::env::split_paths(&path).any(|place| process::is_program(&folder.join(place).join(program))) {
        return Ok(());
    }
    let mut ask = Command::new(shell);
    ask.args(["-l", "-c", &login::lookup(program, kind)]).current_dir(folder);
    let Ok(mut asked) = ask.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() else {
        return Ok(());
    };
    let start = Instant::now();
    while matches!(asked.try_wait(), Ok(None)) && start.elapsed() < LOOKUP {
        std::thread::sleep(Duration::from_millis(2));
    }
    match asked.kill().and_then(|()| asked.wait()).map(|status| status.code()) {
        Ok(Some(login::NOT_FOUND)) => refuse("command not found; check its spelling, or give its path"),
        _ => Ok(()),
    }
}

/// What runs `line`, or else the user's shell, in `folder`. It may block.
pub fn program(line: Option<&str>, folder: &Path, variables: &[(String, String)]) -> Result<Program> {
    let shell = process::default_shell();
    let known = shell.to_str().and_then(Kind::named);
    let prelude = |kind| login::prelude(kind, std::env::var("PATH").ok().as_deref(), variables);
    let program = match (line, process::system_shell(line, folder)?) {
        (None, words) => Program {
            prelude: known.map(prelude).unwrap_or_default(),
            ..Program::of(words.unwrap_or_else(|| vec![shell, "-l".into()]))
        },
        (Some(line), Some(words)) => Program { shown: vec![line.into()], ..Program::of(words) },
        (Some(line), None) => {
            // Other shells have flags and a syntax of their own.
            let (shell, kind) = known.map_or(("/bin/sh".into(), Kind::Sh), |kind| (shell, kind));
            if variables.iter().all(|(name, _)| name != "PATH") {
                check_program(line, &shell, kind, folder)?;
            }
            let script = prelude(kind) + line;
            Program { shown: vec![line.into()], ..Program::of(vec![shell, "-l".into(), "-c".into(), script.into()]) }
        }
    };
    Ok(spawned(program, Some(folder.into()), variables))
}
