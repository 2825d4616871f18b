//! `spawn`.

use super::agent::Agent;
use super::args::Args;
use super::note::Note;
use super::read::{self, Wanted};
use super::reply::{Reply, Status};
use super::waits::Waits;
use super::{beside, program};
use crate::client::{Client, Launcher, Target};
use crate::config::SessionSettings;
use crate::model::{Code, Error, Mode, Name, Position, Result, Size, short_name};
use crate::shell::{login, route};
use crate::sys::process;
use crate::term::Pattern;
use crate::wire::REVISION;
use crate::wire::start::{Begun, Origin, Program, Start};

/// The longest command. Linux takes 128 KiB in one argument.
const COMMAND_BYTES: usize = 100 << 10;

/// The end of a line that is a shell's prompt, as a rule, and how long any other is waited for.
const PROMPT: &str = r"[$#%>❯] ?$";
const NO_PROMPT_MS: u64 = 3000;

/// Starts the session that `args` describe. A `fresh` name is one that no session has had.
pub async fn start(agent: &Agent, args: &Args, fresh: bool) -> Result<Begun> {
    let (client, mode) = (&agent.client, agent.settings.spawn_mode);
    let remote = |argument| args.text(argument)?.split_once('/').filter(|(host, _)| Name::is_host(host));
    let (host, args) = match (remote("name"), remote("beside")) {
        (None, None) => return start_here(agent, args, fresh, agent.reader(), mode, false).await,
        (Some((host, name)), None) if args.text("beside").is_none() => (host, args.with("name", name)),
        (named, Some((host, other))) if named.is_none_or(|(its, _)| its == host) => {
            check_shown(client, &Name::of_session(other)?.at(host))?;
            (host, named.map_or(args.clone(), |(_, name)| args.with("name", name)).with("beside", other))
        }
        _ => return Err(Error::bad_argument("name and beside must be on one machine; leave HOST/ out of name")),
    };
    let name = args
        .text("name")
        .map_or_else(|| Ok(beside::name_for(args.text("beside").unwrap_or_default()).numbered(2)), str::parse)?;
    check_shown(client, &name.at(host))?;
    let persons = client.persons_on(&[short_name(host)]).await;
    let mode = persons.into_iter().map(|(_, mode)| mode.min(Mode::Deny)).fold(mode, Mode::max);
    client.spawn_remote(host, args.clone().into_map(), agent.reader(), mode, args.intent()).await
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
    let env = args.text("env").unwrap_or_default();
    if line.as_ref().is_some_and(|line| line.contains('\0')) {
        return Err(Error::bad_argument("command has a NUL character, which no shell takes; write it with printf"));
    } else if line.as_ref().map_or(0, String::len) + env.len() > COMMAND_BYTES {
        let message = format!("command may have {COMMAND_BYTES} bytes, with env; put it in a script");
        return Err(Error::new(Code::TooLarge, message));
    }
    let watch = args.text("watch").map(String::from);
    watch.as_deref().map(|watch| Pattern::named("watch", watch)).transpose()?;
    let (size, variables) = (Size::SPAWNED.with(args.count("cols"), args.count("rows"))?, program::variables(env)?);
    let way = match args.text("beside") {
        Some(other) => Some(beside::Way::to(&agent.client, other, line.is_none()).await?),
        None => None,
    };
    let words = match &line {
        Some(line) => login::main_command(&process::unix_spelling(line)),
        None => vec![process::unix_spelling(&process::default_shell().to_string_lossy())],
    };
    let made = way.as_ref().map_or_else(|| Name::for_command(&words), |way| beside::name_for(way.beside.name.as_str()));
    let name = args.text("name").map_or(Ok(made), str::parse)?;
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
            beside: way.as_ref().map(|way| way.beside.clone().into()),
            watch,
        },
        settings: SessionSettings { mode, ..settings.session.clone() },
    };
    let (launcher, cwd) = (agent.launcher.clone(), args.text("cwd").map(String::from));
    let launch = move || {
        let (line, cwd) = (line.as_deref(), cwd.as_deref());
        start.program = match &way {
            Some(way) => way.program(line, cwd, &variables)?,
            None => program::program(line, &program::folder(cwd)?, &variables)?,
        };
        // A variable can make any command do anything, so it is judged and shown with that.
        let exports = login::exports(&variables);
        start.program.shown.splice(..0, Some(exports.trim_end().into()).filter(|_| !exports.is_empty()));
        let notes = way.map_or(Vec::new(), |way| way.notes(cwd));
        launcher.start(&start, None).map(|(_, begun)| Begun { notes, ..begun })
    };
    tokio::task::spawn_blocking(launch).await.map_err(|error| Error::failed("start the session", error))?
}

pub async fn spawn(agent: &Agent, args: Args) -> Result<Reply> {
    let (waits, is_shell_beside) = (Waits::of(&args)?, args.text("beside").is_some() && args.text("command").is_none());
    // Logging in takes a while, and may take a password.
    let waits = if is_shell_beside && !waits.any() { Waits::new(Some(PROMPT), Some(NO_PROMPT_MS))? } else { waits };
    let (waits, deadline) = (Waits { program: true, ..waits }, agent.deadline(&args));
    let Begun { name, twins, held, confined, notes: of_place, .. } = start(agent, &args, false).await?;
    let mut notes = vec![Note::Started(name.clone()), Note::Joinable(name.clone())];
    notes.extend(of_place.into_iter().map(Note::from));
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
    if let Reply::Text { text, notes: all, session, status, .. } = &mut reply {
        notes.retain(|note| !(text.contains(route::ARRIVED) && *note == beside::UNCONFIRMED.into()));
        // The first note of `needs_input` says what is needed.
        let at = usize::from(*status == Status::NeedsInput);
        all.splice(at..at, notes);
        *session = Some(name);
    }
    Ok(reply)
}
