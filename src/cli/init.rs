//! `pairtty init`.

use std::path::Path;

use clap::{Arg, ArgMatches, Command, value_parser};

use super::{print, text};
use crate::console;
use crate::model::Result;
use crate::shell::init;
use crate::sys::{process, tty};

pub const NAME: &str = "init";

pub fn command() -> Command {
    Command::new(NAME)
        .about("Print the start-up lines that put every terminal on standby")
        .after_help(
            "First in ~/.bashrc:                   eval \"$(pairtty init bash)\"\n\
             First in ~/.zshrc:                    eval \"$(pairtty init zsh)\"\n\
             First in ~/.config/fish/config.fish:  pairtty init fish | source\n\
             First in ~/.tcshrc:                   eval \"`pairtty init tcsh`\"\n\
             For any other shell, have your terminal run: pairtty wrap --standby SHELL",
        )
        .arg(Arg::new("shell").value_name("SHELL").required(true).value_parser(init::shells().collect::<Vec<_>>()))
        .arg(Arg::new("pid").long("pid").value_parser(value_parser!(u32)).hide(true))
        .arg(Arg::new("login").long("login").value_parser(["0", "1"]).hide(true))
}

/// The line by which the shell `pid` starts again on standby, if it should. `is_login` is given if its name doesn't say that.
fn restart(shell: &str, pid: u32, is_login: Option<bool>) -> Option<String> {
    let is_wanted = std::env::var("TERM").is_ok_and(|term| !["", "dumb"].contains(&term.as_str()));
    (is_wanted && !console::is_nested() && tty::Settings::of_input().is_some()).then_some(())?;
    let mut started = process::arguments(pid);
    if let Some(is_login) = is_login {
        *started.first_mut()? = format!("{}{shell}", if is_login { "-" } else { "" });
        started.retain(|word| word != "-l");
    }
    let mut words = init::same_shell(&started)?;
    let (own, path) = (process::default_shell(), std::env::var_os("PATH").unwrap_or_default());
    let places = std::env::split_paths(&path).map(|folder| folder.join(&words[0]));
    let program = match Path::new(&words[0]) {
        given if words[0].contains('/') => Some(given.into()),
        // A login shell is called by its bare name, and need not be the first on `PATH`.
        given if Path::new(&own).ends_with(given) => Some(own.into()),
        _ => places.into_iter().find(|place| process::is_program(place)),
    };
    words[0] = program.filter(|program| process::is_program(program))?.to_str()?.into();
    init::exec_line(shell, process::own_program().to_str()?, &words)
}

fn print_for(shell: &str, pid: Option<u32>, is_login: Option<bool>) -> Result<()> {
    print(&pid.map_or_else(|| init::lines(shell), |pid| restart(shell, pid, is_login).unwrap_or_default()))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let is_login = text(matches, "login").map(|login| login == "1");
    print_for(text(matches, "shell").unwrap_or_default(), matches.get_one("pid").copied(), is_login)
}

/// Does that if this program was called just as start-up files call it. Each shell's start would wait for the parser.
pub fn answer() -> Option<Result<()>> {
    let words: Vec<String> =
        std::env::args_os().skip(1).take(5).map(|word| word.into_string().ok()).collect::<Option<_>>()?;
    let (shell, pid) = match &words[..] {
        [name, shell] if name == NAME => (shell, None),
        [name, shell, flag, pid] if name == NAME && flag == "--pid" => (shell, Some(pid.parse().ok()?)),
        _ => return None,
    };
    init::shells().any(|known| known == shell).then(|| print_for(shell, pid, None))
}
