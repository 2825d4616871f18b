//! Says what an input would go to, and refuses one whose sender believes otherwise.

use super::situation::Situation;
use crate::gate::{Change, Gone};
use crate::model::{
    Code, Error, LineNo, Menu, MenuKind, Outcome, Place, Process, Recipient, Result, Waiting, Whereabouts, Who,
    is_connection, is_relay, timers, visible,
};
use crate::session::owner::Session;
use crate::session::state::panes::shows_shell;
use crate::session::state::screen::SessionState;
use crate::session::state::shell::{ShellState, typed_line};
use crate::shell;
use crate::shell::multiplexer::screen::is_status_line;
use crate::shell::{Class, Command, Kind, Phase, Program, is_password, text};
use crate::term::Emulator;

/// How many lines above the cursor ssh's last words may be. A prompt can take several.
const LAST_WORDS: usize = 6;

/// How much of the cursor's line is kept.
const TEXT_BYTES: usize = 300;

/// Whether ssh ends with `code` when its connection has broken or it is killed.
fn is_broken(code: i32) -> bool {
    code >= 128 && code != shell::INTERRUPTED
}

fn code_of(command: &Command) -> Option<i32> {
    if let Some(Outcome::Exit(code) | Outcome::Left(code)) = command.outcome { Some(code) } else { None }
}

/// The text by which a prompt or a question is known again.
pub fn known_by(line: &str) -> String {
    text::without_counters(&line[..line.floor_char_boundary(TEXT_BYTES)])
}

/// The open commands that lead to another machine, and the last line on which such a connection has broken.
fn hops(shells: &mut ShellState, emulator: &Emulator) -> (Vec<u64>, Option<LineNo>) {
    let (live, ShellState { tracker, connections, .. }) = (emulator.live(), shells);
    connections.retain(|&id| tracker.command(id).is_some());
    for command in tracker.commands().filter(|command| command.outcome.is_none()) {
        let line = command.text.as_deref().or_else(|| Some(typed_line(command, &live)?.1));
        let parts = shell::split(line.unwrap_or_default(), Kind::Sh);
        let connects = parts.commands.iter().any(|part| part.words.iter().take(2).any(|word| is_connection(word)));
        if connects && !connections.contains(&command.id) {
            connections.push(command.id);
        }
    }
    let known = || connections.iter().filter_map(|&id| tracker.command(id));
    let by_code = known().filter(|command| code_of(command).is_some_and(is_broken)).filter_map(|command| command.until);
    let lines = (live.first.0..live.cursor_line.0).map(LineNo).zip(&live.lines).collect::<Vec<_>>();
    let by_text = lines.iter().rev().take(LAST_WORDS).find(|(_, line)| text::tells_of_broken_connection(line));
    let open = known().filter(|command| command.outcome.is_none()).map(|command| command.id).collect();
    (open, by_code.chain(by_text.map(|(line, _)| *line)).max())
}

/// Whether a multiplexer fills the screen, as its process, its command, its status line or a shell within it shows.
pub fn has_multiplexer(session: &Session, situation: &Situation) -> bool {
    let evidence = &situation.evidence;
    let shows_one = || {
        let SessionState { emulator, panes, .. } = &*session.state();
        panes.last_run.is_some_and(|(stay, _)| stay == session.output.stay())
            || shows_shell(emulator)
            || emulator.screen().rows.last().is_some_and(|row| is_status_line(row))
    };
    evidence.caret.full_screen
        && (evidence.is_multiplexer()
            || evidence.foreground.any_of("zellij mosh-client").is_some()
            || (evidence.is_far() && shows_one()))
}

/// What would read a key, where no hooked shell is at its prompt.
fn recipient(situation: &Situation, is_multiplexer: bool) -> Recipient {
    let (evidence, caret) = (&situation.evidence, &situation.evidence.caret);
    let classified = if is_multiplexer { situation.within_multiplexer(false) } else { situation.classified };
    let looks = [text::is_question, is_password, text::ends_like_a_question];
    let is_steady = || situation.quiet >= timers::LINE_STANDS || looks.iter().any(|looks| looks(&caret.before));
    match classified.map(|classified| (classified.class, classified.quiet <= situation.quiet.max(timers::PAUSED))) {
        Some((Class::Prompt(Program::Shell), _)) => Recipient::Shell,
        Some((Class::Prompt(_) | Class::Continuation, true)) => Recipient::Repl,
        // A draft hides what it was typed at.
        _ if situation.holder.is_some() && (is_multiplexer || !caret.full_screen) => {
            let may_be_shell = evidence.is_far() || Kind::interactive(&evidence.foreground.words).is_some();
            if may_be_shell { Recipient::Unknown } else { Recipient::Program }
        }
        Some((Class::Question | Class::Password, _)) if !caret.is_blank() && is_steady() => Recipient::Question,
        Some((Class::Prompt(_) | Class::Continuation, false)) => Recipient::Unknown,
        Some(_) => Recipient::Program,
        // It has yet to begin to read.
        None if text::is_question(&caret.before) => Recipient::Question,
        None if is_multiplexer => Recipient::Unknown,
        None if situation.quiet >= timers::PAUSED && (situation.current.is_some() || evidence.is_busy()) => {
            Recipient::Program
        }
        None if situation.current.is_some() && evidence.foreground.waiting == Waiting::Reading => Recipient::Program,
        None => Recipient::Unknown,
    }
}

/// The terminal as `situation` has it.
pub fn of(session: &Session, situation: &Situation) -> Whereabouts {
    situation.here.get_or_init(|| find(session, situation)).clone()
}

fn find(session: &Session, situation: &Situation) -> Whereabouts {
    let (job, caret) = (situation.job, &situation.evidence.caret);
    let shell = situation.shell.as_ref().filter(|shell| shell.serial.is_some() && shell.prompts > 0);
    let is_home = shell.is_some_and(|shell| job == Some(shell.login.pid));
    let prompt_job = session.state().shells.prompt_job;
    let is_idle = situation.hooked().is_some()
        || shell.is_some_and(|shell| {
            (is_home || job == prompt_job)
                && !matches!(shell.phase, Phase::Running | Phase::Entered)
                && !caret.full_screen
        });
    let has_panes = has_multiplexer(session, situation);
    let recipient = if is_idle { Recipient::Shell } else { recipient(situation, has_panes) };
    // A box is a full-screen program like any other. So is a list that fills the screen.
    let asks = |menu: &&Menu| menu.kind != MenuKind::Dialog && !is_idle && (has_panes || !caret.full_screen);
    let menu = situation.sure_menu().filter(asks);
    let (recipient, line) = menu.map_or((recipient, caret.line), |menu| (Recipient::Question, menu.line));
    let is_connected = || match situation.hooked() {
        Some(_) => !is_home && session.tty.foreground().is_connection(),
        None => situation.evidence.is_far() && situation.evidence.foreground.is_connection(),
    };
    let (connection, stay, text) = (job.filter(|_| is_connected()), session.output.stay(), known_by(&situation.prompt));
    let text = menu.map_or(text, |menu| known_by(&menu.tie()));
    let is_unhooked_here = recipient == Recipient::Shell && !is_idle && !situation.evidence.is_far();
    let folder = is_unhooked_here.then(|| session.tty.folder()).flatten();
    let SessionState { shells, emulator, panes, .. } = &mut *session.state();
    let (hops, broke) =
        if is_home && is_idle && shells.connections.is_empty() { Default::default() } else { hops(shells, emulator) };
    let (place, within) = match (shell, recipient) {
        (Some(shell), _) if is_idle => (Place::Shell(shell.login.clone()), shell.within),
        // Its own prompt stands until the echo of an entered line has come.
        (Some(shell), Recipient::Shell | Recipient::Repl)
            if shell.phase == Phase::Entered
                && job == prompt_job
                && !caret.full_screen
                && caret.line <= shell.prompt.line =>
        {
            (Place::Shell(shell.login.clone()), shell.within)
        }
        (_, Recipient::Shell | Recipient::Repl) => (Place::Prompt(text.clone()), situation.enclosing),
        (Some(shell), _) if connection.is_none() || job == prompt_job => {
            (Place::Shell(shell.login.clone()), situation.enclosing)
        }
        _ => (Place::default(), situation.enclosing),
    };
    Whereabouts {
        place,
        within,
        job,
        command: shells.tracker.last_id(),
        recipient,
        line: if caret.full_screen { emulator.live().cursor_line } else { line },
        row: caret.full_screen.then_some(line),
        text,
        folder,
        stay,
        view: has_panes.then(|| panes.view(emulator)),
        connection,
        // `ssh HOST COMMAND` leaves the terminal in line mode, and the prompt where it is.
        hops: if situation.evidence.line_mode() { Vec::new() } else { hops },
        broke,
        ..situation.counts.clone()
    }
}

/// The terminal as it is.
pub fn whereabouts_now(session: &Session) -> Whereabouts {
    of(session, &Situation::of(session))
}

/// The terminal as it is, taken to be at the prompt of `place`.
pub fn whereabouts_at(session: &Session, place: Place) -> Whereabouts {
    let now = whereabouts_now(session);
    let tracker = &session.state().shells.tracker;
    let within = match &place {
        Place::Shell(login) if login.pid != 0 => tracker.shell().and_then(|shell| shell.within),
        _ => tracker.enclosing().map(|command| command.id),
    };
    let recipient = match place {
        Place::Prompt(_) if now.recipient != Recipient::Shell => Recipient::Repl,
        _ => Recipient::Shell,
    };
    Whereabouts { place, within, recipient, ..now }
}

/// Forgets the hooked shells of another machine once a local shell without marks has the terminal again.
pub fn forget_ended_shells(session: &Session) {
    let link = &session.tty;
    let pid = session.state().shells.tracker.shells().first().map_or(0, |shell| shell.login.pid);
    if pid == 0 || pid == session.pid || link.job().is_none_or(|job| job == pid) {
        return;
    }
    // ssh is still there if it has only been suspended.
    let is_its = |process: &Process| process.pid == pid || process.names.iter().any(|name| is_relay(name));
    if Kind::interactive(&link.foreground().words).is_some() && !link.processes().iter().any(is_its) {
        let SessionState { shells, emulator, .. } = &mut *session.state();
        shells.tracker.leave_all(&emulator.caret());
        session.announce();
    }
}

/// The end of what had the terminal `then`, if it has ended.
pub fn gone(session: &Session, then: &Whereabouts) -> Option<Gone> {
    let is_job_gone = then.job.is_some_and(|job| !session.tty.has_job(job));
    let tracker = &session.state().shells.tracker;
    let within = then.within.map(|id| tracker.command(id));
    let has_ended = within.is_some_and(|command| command.is_none_or(|command| command.outcome.is_some()));
    let is_left = matches!(&then.place, Place::Shell(login) if login.pid != 0 && !tracker.has(login));
    let end = |command: &Command| Gone { code: code_of(command), at: command.ended };
    (is_job_gone || has_ended || is_left).then(|| within.flatten().map(end).unwrap_or_default())
}

/// What an input is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sent {
    Command,
    Keys,
    /// Ctrl-C, which does nothing at the prompt behind a program.
    Interrupt,
}

/// Refuses an input from `who`, who last saw `then`, unless it is sure of `now`.
pub fn check(session: &Session, who: &Who, sent: Sent, then: &Whereabouts, now: &Whereabouts) -> Result<()> {
    let gone = gone(session, then);
    let change = {
        let key_history = &session.state().shells.key_history;
        match sent {
            Sent::Keys => key_history.for_keys(who, then, now, gone),
            Sent::Interrupt if now.recipient != Recipient::Shell => key_history.for_keys(who, then, now, gone),
            Sent::Command | Sent::Interrupt => key_history.for_command(who, then, now, gone),
        }
    };
    let why = match change {
        // The far side's prompt is still up, and says nothing of what reads now. So a repeated call is refused too.
        Some(Change::Connection) if now.is_at_prompt() && (now.line, &now.text) == (then.line, &then.text) => {
            let here = Some(Box::new(Whereabouts { refused: false, ..then.clone() }));
            return Err(Error { here, ..refusal(session, "the connection has ended", &Whereabouts::default()) });
        }
        Some(Change::Connection) => "the connection has ended",
        Some(Change::Place) => "the terminal is no longer where you left it",
        Some(Change::Question) => "the question that you saw is no longer up",
        Some(Change::Program) if gone.is_some() => "the program that you saw has ended",
        Some(Change::Program) => "another program has the terminal than the one that you saw",
        None if then.refused => "the terminal has moved on, and you haven't looked since",
        None => return Ok(()),
    };
    Err(refusal(session, why, now))
}

/// The error for an input that is held back since `why`, with the terminal as it is `now`.
pub fn refusal(session: &Session, why: &str, now: &Whereabouts) -> Error {
    let there = match (&now.place, now.recipient) {
        (Place::Shell(login), Recipient::Shell) => format!(": it is now in {:?}", visible(&login.to_string())),
        (_, Recipient::Shell | Recipient::Repl) if !now.text.is_empty() => {
            format!(": it is now at the prompt {:?}", now.text)
        }
        (_, Recipient::Question) => format!(": it now asks {:?}", now.text),
        _ => String::new(),
    };
    let message = format!(
        "nothing was entered, since {why}{there}. Look, or repeat this call to go ahead there. Its last lines:\n{}",
        session.last_lines()
    );
    Error { here: Some(Box::new(now.clone())), ..Error::new(Code::Changed, message) }
}
