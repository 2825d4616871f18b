//! `run`.

use super::agent::Agent;
use super::args::Args;
use super::call::Call;
use super::memory::LastRun;
use super::note::{Note, quote, quote_up_to};
use super::redraw::Shown;
use super::reply::{Reply, Status};
use super::typing::within_limit;
use super::waits::Waits;
use super::wording::{self, Sizes};
use crate::model::{
    Error, Facts, Follow, Followed, Halt, Open, Outcome, Place, Result, ResultWanted, Run, State, Treat,
};
use crate::term::regex;
use crate::wire::rpc::Caller;

/// How much of an edited command a note gives.
const EDITED_BYTES: usize = 500;

/// How long the call that types a command also waits for its end. Meanwhile nobody looks for a question or a pager, and
/// the reader's other calls to the session wait.
const PROMPTLY_MS: u64 = 40;

fn treat(args: &Args) -> Result<Treat> {
    match args.text("as").map(|word| word.trim().to_ascii_lowercase()).as_deref() {
        None | Some("auto") => Ok(Treat::Auto),
        Some("shell") if args.text("prompt").is_some() => {
            Err(Error::bad_argument("prompt is for what isn't a shell; leave it out, or give as: prompt"))
        }
        Some("shell") => Ok(Treat::Shell),
        Some("prompt") => Ok(Treat::Prompt),
        Some(other) => Err(Error::bad_argument(format!("as must be auto, shell or prompt, not {}", quote(other)))),
    }
}

/// The command, with the line ends of a script, and None if there is none.
fn command(args: &Args) -> Result<Option<String>> {
    let command = within_limit("command", args.text("command").unwrap_or_default())?.replace("\r\n", "\n");
    if command.contains('\0') {
        return Err(Error::bad_argument("command has a NUL character, which no shell takes; write it with printf"));
    }
    Ok(Some(command.trim_matches('\n').to_owned()).filter(|command| !command.trim().is_empty()))
}

pub async fn run(agent: &Agent, args: Args) -> Result<Reply> {
    let (command, treat) = (command(&args)?, treat(&args)?);
    let plain = Waits::of(&args)?.plain;
    args.text("prompt").map(|pattern| regex("prompt", pattern)).transpose()?;
    let mut call = agent.begin(&args).await?;
    let sizes = call.sizes(args.count("max_bytes"));
    let (mut typed, mut result, wait_for) = (command.is_some(), None, args.text("wait_for").map(String::from));
    if let Some(command) = command {
        // A pattern must be sought from the start, which only `follow` does.
        result = start(&mut call, command, treat, args.text("prompt"), wait_for.is_none().then_some(sizes)).await?;
    } else if let Some(job) = super::files::left_going(&mut call).await? {
        return super::files::go_on(call, job).await;
    } else {
        let before = call.memory().await?.run.as_ref().map(|run| run.id);
        call.carry_on().await?;
        typed = call.memory().await?.run.as_ref().map(|run| run.id) != before;
    }
    let last = call.memory().await?.run.clone().unwrap_or_default();
    let mut followed = match result {
        Some(result) => *result,
        None => follow(&mut call, &last, typed, wait_for, sizes).await?,
    };
    remember(&mut call, &mut followed, &last).await?;
    call.memory().await?.last_screen = Shown::of(&followed.excerpt, sizes);
    if plain && followed.found.is_none() && !followed.finished {
        call.notes.push(wording::PLAIN_PATTERN.into());
    }
    if !followed.own || (last.finished && last.id == followed.id) {
        call.notes.insert(0, format!("of the earlier run {}", quote(&followed.command)).into());
    }
    Ok(reply(followed, sizes, call.notes))
}

/// Types the command. With `sizes`, it gives the result too if that comes promptly.
async fn start(
    call: &mut Call<'_>,
    command: String,
    treat: Treat,
    prompt: Option<&str>,
    sizes: Option<Sizes>,
) -> Result<Option<Box<Followed>>> {
    let Caller { reader, timeout_ms, intent } = call.caller();
    let ties = call.ties(&("run", &command)).await?;
    let result = sizes.map(|Sizes { whole, cut, lines }| ResultWanted {
        whole_bytes: whole,
        cut_bytes: cut,
        cut_lines: lines,
        timeout_ms: timeout_ms.min(PROMPTLY_MS),
    });
    let run = Run { reader, command, treat, prompt: prompt.map(String::from), ties, intent, timeout_ms, result };
    let started = call.act(async |session| session.run(run).await).await?;
    call.note_start(started).await
}

/// Waits for the `last` run, which this call may have `typed`.
async fn follow(
    call: &mut Call<'_>,
    last: &LastRun,
    typed: bool,
    wait_for: Option<String>,
    sizes: Sizes,
) -> Result<Followed> {
    let (reader, timeout_ms) = (call.agent.reader().into(), call.time_left().as_micros().div_ceil(1000) as u64);
    let memory = call.memory().await?;
    let follow = Follow {
        reader,
        id: typed.then_some(last.id),
        last: memory.run.as_ref().map(|run| run.id),
        had: last.position.clone().filter(|_| !last.finished).map(|position| (last.id, position)),
        told: memory.told.clone(),
        wait_for,
        whole_bytes: sizes.whole,
        cut_bytes: sizes.cut,
        cut_lines: sizes.lines,
        timeout_ms,
    };
    call.unlock_memory();
    let typed_but = |error: Error| Error::new(error.code, format!("the command was typed, but {}", error.message));
    match call.session.follow(follow).await {
        Err(Error { here: Some(here), code, message }) => {
            call.was_refused(*here).await?;
            Err(Error::new(code, message))
        }
        followed => followed.map_err(|error| if typed { typed_but(error) } else { error }),
    }
}

/// Notes what the reader is about to be told.
async fn remember(call: &mut Call<'_>, followed: &mut Followed, last: &LastRun) -> Result<()> {
    let memory = call.memory().await?;
    let position = followed.excerpt.position.take();
    // Another call may have started a later run while this one waited.
    let is_latest = memory.run.as_ref().is_none_or(|run| run.id <= followed.id);
    let last = Some(last).filter(|last| last.id == followed.id).cloned().unwrap_or_default();
    let is_news = is_latest && !last.finished;
    let counts_as_read = is_news && followed.numbered && followed.excerpt.screen.is_none();
    if let Some((line, position)) = last.line.zip(position.clone()).filter(|_| counts_as_read) {
        memory.was_given(line, position);
    }
    if is_latest {
        let position = position.or(last.position);
        memory.run = Some(LastRun { id: followed.id, position, finished: followed.finished, ..last });
    }
    if is_news && followed.own {
        memory.learn(followed.id, followed.outcome.as_ref(), followed.finished);
        memory.belief.ties.believed = followed.here.clone().or(memory.belief.ties.believed.take());
    }
    if let Some(here) = followed.excerpt.here.take().filter(|_| is_news) {
        memory.belief.ran(here);
    }
    let login = match memory.belief.ties.believed.as_ref().map(|here| &here.place) {
        Some(Place::Shell(login)) => Some(login.to_string()),
        // On Windows the prompt has the folder, and a result with a code doesn't show that otherwise.
        Some(Place::Prompt(prompt)) if prompt.contains(":\\") && matches!(followed.outcome, Some(Outcome::Exit(_))) => {
            Some(prompt.trim_end().into())
        }
        _ => None,
    };
    if is_news && std::mem::replace(&mut memory.login, login.clone()) != login {
        call.notes.extend(login.map(Note::Now));
    }
    Ok(())
}

fn reply(followed: Followed, sizes: Sizes, rest: Vec<Note>) -> Reply {
    let Followed { outcome, found, mut excerpt, facts, numbered, unsearched, .. } = followed;
    // A pager's prompt or a spinner that has gone is no news.
    excerpt.erased = None;
    let mut notes = Vec::new();
    let status = match (&outcome, excerpt.end, &found) {
        (Some(Outcome::Prompt(prompt)), ..) if facts.cut_off || facts.unconfirmed => {
            notes.push(Note::Prompt(prompt.clone()));
            Status::CutOff
        }
        (Some(outcome), ..) => wording::outcome(outcome, "run", &mut notes),
        (None, _, Some(_)) => Status::Matched,
        (None, Some(end), _) => Status::Ended(end),
        (None, None, None) => {
            notes.push("call run without command to go on waiting".into());
            Status::Running
        }
    };
    notes.extend(wording::selection_notes(&mut excerpt));
    let flaws = wording::flaw_notes(&excerpt);
    let text = match &excerpt.screen {
        Some(screen) => {
            notes.extend(outcome.is_none().then(|| "full-screen, so this is the screen".into()));
            wording::screen(screen, sizes, &mut notes)
        }
        None => {
            let placed = excerpt.left_out.is_some() || excerpt.rewritten.is_some() || excerpt.continued;
            notes
                .extend(excerpt.lines.filter(|_| placed && numbered).map(|lines| wording::lines_note(lines, &excerpt)));
            if numbered {
                wording::change_notes(&excerpt, &mut notes);
            }
            excerpt.text
        }
    };
    notes.extend(flaws);
    notes.extend(excerpt.state.filter(|&state| state != State::Running).and_then(wording::state_note).map(Note::from));
    found.iter().filter(|_| outcome.is_none()).for_each(|found| wording::match_note(found, &text, &mut notes));
    notes.extend(unsearched.map(wording::unsearched));
    fact_notes(&facts, matches!(outcome, Some(Outcome::Needs(_)) | None), &mut notes);
    notes.extend(excerpt.armed.iter().map(wording::armed_note).chain(rest));
    Reply::text(text, status, notes)
}

fn fact_notes(facts: &Facts, going_on: bool, notes: &mut Vec<Note>) {
    let options = &facts.turned_on;
    notes.extend(facts.edited.as_ref().map(|ran| match ran.is_empty() {
        true => "the person edited the command, and this is the result of theirs".into(),
        false => format!("the person edited the command, and ran {}", quote_up_to(ran, EDITED_BYTES)).into(),
    }));
    let said = [
        (facts.person_interrupted && !facts.stopped, "the person pressed ctrl-c".to_owned()),
        (facts.stopped, "the person stopped all agents, so ask them what they want".into()),
        (facts.person_typed, "the person typed meanwhile, and their echo may be in the output".into()),
        (facts.subshell, "ran in a subshell to spare the login, so cd and variables didn't last".into()),
        (facts.paged && !going_on, "a pager or full-screen program was up, so the output isn't whole".into()),
        (facts.private, "the session was private meanwhile, so the output may not be whole".into()),
        (facts.code_lost, "the exit code is unknown, since other output cut into it".into()),
        (facts.cut_off && facts.started, "the connection ended after the command had started".into()),
        (facts.cut_off && !facts.started, "the connection ended, and the command may or may not have run".into()),
        (
            facts.unconfirmed && !facts.cut_off,
            "the shell never confirmed the line, so it may or may not have run; read".into(),
        ),
        (facts.scrolled_off, "the output isn't whole, only what the screen or the pane still had".into()),
        (facts.detached, "its multiplexer has left the screen, and the command may be going on in it".into()),
        (facts.out_of_sight, "its pane is out of sight or in copy mode, so nothing of it can be seen now".into()),
        (facts.given_up, "it was given up for a later run, and may not have ended".into()),
        (facts.reads_text && going_on, "it is reading text with no prompt, so send the rest".into()),
        (facts.turned_off, format!("it turned on set -{options}, which is off again")),
        (
            !facts.turned_off && !options.is_empty(),
            format!("it turned on set -{options}, which can end the login: run set +{options}"),
        ),
    ];
    notes.extend(said.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.into()));
    notes.extend(facts.halt.map(halt_note));
    notes.extend(facts.text_left.then(|| "that line is still on the prompt, and must be erased".into()));
    notes.extend(
        facts
            .cancelled_from
            .map(|line| format!("that is the statement from line {line} on, and those before it have run").into()),
    );
    notes.extend(facts.unsent.as_ref().map(|(lines, first)| match lines.last.since(lines.first) {
        0 => format!("line {} of the command, {}, was not sent", lines.first, quote(first)).into(),
        _ => format!("lines {lines} of the command, from {} on, were not sent", quote(first)).into(),
    }));
    notes.extend(facts.open.map(|open| match open {
        Open::Configuration => "still in a configuration mode".into(),
        Open::Transaction => "a transaction is still open".into(),
        Open::FailedTransaction => "a transaction has failed and is still open, so roll it back".into(),
        Open::Begun => "a transaction was begun, and may still be open".into(),
    }));
}

fn halt_note(halt: Halt) -> Note {
    Note::from(match halt {
        Halt::Error(line) => format!("stopped at the error of line {line}"),
        Halt::Unread(line) => format!("stopped after line {line}, whose output couldn't all be searched for an error"),
        Halt::Help(1) => "? is the help key, so the line was not entered".into(),
        Halt::Help(line) => format!("? is the help key, so line {line} was not entered"),
        Halt::HelpKey(line) => {
            format!("stopped at line {line}, whose ? would ask for help unless it is between double quotes")
        }
        Halt::Echo(line) => format!("stopped at line {line}, which the prompt didn't show as it was typed"),
    })
}
