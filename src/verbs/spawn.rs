//! `spawn`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::agent::Agent;
use super::args::Args;
use super::note::{Note, quote};
use super::read::{self, Wanted};
use super::reply::{Reply, Status};
use super::waits::Waits;
use crate::client::{Client, Launcher, Target};
use crate::config::SessionSettings;
use crate::model::{Code, Error, Mode, Name, Position, Result, Size, short_name};
use crate::shell::{Kind, login};
use crate::sys::{fs, process};
use crate::term::Pattern;
use crate::wire::REVISION;
use crate::wire::start::{Begun, Origin, Program, SPAWNED, Start};

/// The longest command. Linux takes 128 KiB in one argument.
const COMMAND_BYTES: usize = 100 << 10;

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

/// `path` with the user's home folder for its `~`.
pub fn expanded(path: &Path) -> PathBuf {
    path.strip_prefix("~").ok().zip(std::env::home_dir()).map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}

/// `cwd` as a folder that exists, taken from ours.
pub fn folder(cwd: Option<&str>) -> Result<PathBuf> {
    let given = Path::new(cwd.unwrap_or("."));
    fs::real_folder(&expanded(given)).map_err(|error| {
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
fn program(line: Option<&str>, folder: &Path) -> Result<Program> {
    let shell = process::default_shell();
    let known = shell.to_str().and_then(Kind::named);
    let mut program = match (line, process::system_shell(line, folder)?) {
        (None, words) => Program::of(words.unwrap_or_else(|| vec![shell, "-l".into()])),
        (Some(line), Some(words)) => Program { shown: vec![line.into()], ..Program::of(words) },
        (Some(line), None) => {
            // Other shells have flags and a syntax of their own.
            let (shell, kind) = known.map_or(("/bin/sh".into(), Kind::Sh), |kind| (shell, kind));
            check_program(line, &shell, kind, folder)?;
            let script = login::script(line, kind, std::env::var("PATH").ok().as_deref());
            Program { shown: vec![line.into()], ..Program::of(vec![shell, "-l".into(), "-c".into(), script.into()]) }
        }
    };
    program.folder = Some(folder.into());
    program.variables = headless_variables();
    program.variables.push((SPAWNED.into(), Some("1".into())));
    Ok(program)
}

/// Starts the session that `args` describe. A `fresh` name is one that no session has had.
pub async fn start(agent: &Agent, args: &Args, fresh: bool) -> Result<Begun> {
    let (client, mode) = (&agent.client, agent.settings.spawn_mode);
    let Some((host, name)) =
        args.text("name").and_then(|name| name.split_once('/')).filter(|(host, _)| Name::is_host(host))
    else {
        return start_here(agent, args, fresh, agent.reader(), mode, false).await;
    };
    check_shown(client, &name.parse::<Name>()?.at(host))?;
    let persons = client.persons_on(&[short_name(host)]).await;
    let mode = persons.into_iter().map(|(_, mode)| mode.min(Mode::Deny)).fold(mode, Mode::max);
    client.spawn_remote(host, args.with("name", name).into_map(), agent.reader(), mode, args.intent()).await
}

fn check_shown(client: &Client, name: &Name) -> Result<()> {
    match client.patterns().filter(|_| !client.shows(name)) {
        Some(patterns) => {
            Err(Error::new(Code::Denied, format!("you are given only sessions named {patterns}; give such a name")))
        }
        None => Ok(()),
    }
}

pub async fn start_here(
    agent: &Agent,
    args: &Args,
    fresh: bool,
    reader: &str,
    mode: Mode,
    is_relayed: bool,
) -> Result<Begun> {
    let line = args.text("command").filter(|line| !line.trim().is_empty()).map(|line| line.replace("\r\n", "\n"));
    if line.as_ref().is_some_and(|line| line.contains('\0')) {
        return Err(Error::bad_argument("command has a NUL character, which no shell takes; write it with printf"));
    } else if line.as_ref().is_some_and(|line| line.len() > COMMAND_BYTES) {
        return Err(Error::new(Code::TooLarge, format!("command may have {COMMAND_BYTES} bytes; put it in a script")));
    }
    let (size, folder) = (Size::SPAWNED.with(args.count("cols"), args.count("rows"))?, folder(args.text("cwd"))?);
    let watch = args.text("watch").map(String::from);
    watch.as_deref().map(|watch| Pattern::named("watch", watch)).transpose()?;
    let words = match &line {
        Some(line) => login::main_command(&process::unix_spelling(line)),
        None => vec![process::unix_spelling(&process::default_shell().to_string_lossy())],
    };
    let name = args.text("name").map_or_else(|| Ok(Name::for_command(&words)), str::parse)?;
    let name = if fresh { name.numbered(crate::sys::random() as u32 % 900_000_000 + 100_000_000) } else { name };
    let (client, settings) = (&agent.client, &agent.settings);
    check_shown(client, &name)?;
    let mut start = Start {
        revision: REVISION,
        home: settings.home.clone().into(),
        numbered: args.text("name").is_none() && client.shows(&name.numbered(2)),
        name,
        program: Program::default(),
        size,
        origin: Origin::Spawn {
            reader: reader.into(),
            most: settings.max_spawned,
            intent: args.intent(),
            is_relayed,
            watch,
        },
        settings: SessionSettings { mode, ..settings.session.clone() },
    };
    let launcher = agent.launcher.clone();
    let launch = move || {
        start.program = program(line.as_deref(), &folder)?;
        launcher.start(&start, None).map(|(_, begun)| begun)
    };
    tokio::task::spawn_blocking(launch).await.map_err(|error| Error::failed("start the session", error))?
}

pub async fn spawn(agent: &Agent, args: Args) -> Result<Reply> {
    let (waits, deadline) = (Waits { program: true, ..Waits::of(&args)? }, agent.deadline(&args));
    let Begun { name, twins, held, confined, .. } = start(agent, &args, false).await?;
    let mut notes = vec![Note::Started(name.clone()), Note::Joinable(name.clone())];
    // Those that the same call has started are no news.
    let own = args.intent().fleet.map(|fleet| fleet.sessions).unwrap_or_default();
    let twins = twins.into_iter().filter(|twin| agent.client.shows(twin)).map(String::from);
    let twins: Vec<String> = twins.filter(|twin| !own.contains(twin)).collect();
    notes.extend((!twins.is_empty()).then_some(Note::Twins(twins)));
    notes.extend(matches!(agent.launcher, Launcher::Thread(_)).then(|| "it ends when this program does".into()));
    notes.extend(confined.then(|| "it may end when your client does, whose job object doesn't let it leave".into()));
    let first_look = async {
        let mut call = agent.begin_at(Target::Name(name.clone()), deadline).await?;
        call.notes.retain(|note| *note != Note::Renewed);
        // All of its output follows this call, as it would an input.
        let memory = call.memory().await?;
        (memory.input, memory.awaiting) = (Some(Position::default()), held);
        match waits.any() {
            true => read::lines(call, &waits, Wanted::default()).await.or_else(Reply::for_approval),
            false if held => Reply::for_approval(Error::new(Code::Approval, "it starts only once the person approves")),
            false => Ok(Reply::text(String::new(), Status::Ok, call.notes)),
        }
    };
    let started = |error: Error| Error::new(error.code, format!("session {name} was started, but {}", error.message));
    let mut reply = first_look.await.map_err(started)?;
    if let Reply::Text { notes: all, session, status, .. } = &mut reply {
        // The first note of `needs_input` says what is needed.
        let at = usize::from(*status == Status::NeedsInput);
        all.splice(at..at, notes);
        *session = Some(name);
    }
    Ok(reply)
}
