//! A session's shells and commands, who is typing, and its runs. Keys and marks reach it in their order in the stream.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::copies::Looks;
use super::prompt_lines::PromptLines;
use super::runs::{Memory, RunState, Way};
use crate::gate::{AgentLine, Drafts, KeyHistory, ScreenDrafts};
use crate::link::Capabilities;
use crate::model::{LineNo, Need, Outcome, Stroke, Who, timers};
use crate::session::event::Keys;
use crate::shell::{
    Command, Delivery, INTERRUPTED, Kind, Mark, Nonce, Phase, Signal, Token, Tracker, Unhooked, hook, text,
};
use crate::store::Entry;
use crate::term::{Emulator, Live};

/// How many runs can still be followed, besides the last of each of so many readers.
const RUNS: usize = 8;
const READERS: usize = 32;

/// 128 plus the signals that stop a job, on any Unix.
const STOP_CODES: std::ops::RangeInclusive<i32> = 145..=151;

/// What agents have typed, as far as judging needs it.
#[derive(Debug, Default)]
pub struct Typing {
    pub agent_line: AgentLine,
    pub tail: String,
}

/// The last password prompt that the person was called to, and the agent that was refused at it.
#[derive(Debug, Default)]
pub struct Called {
    pub need: Option<Need>,
    pub refused: Option<Who>,
}

pub struct ShellState {
    pub tracker: Tracker,
    pub unhooked: Unhooked,
    pub drafts: Drafts,
    pub key_history: KeyHistory,
    /// The commands that have been seen to start ssh or its like.
    pub connections: Vec<u64>,
    /// What stands in for the person's keys, where those can't be seen.
    pub screen_drafts: Option<ScreenDrafts>,
    /// The looks at a terminal whose output doesn't flow.
    pub looks: Option<Looks>,
    pub runs: VecDeque<RunState>,
    pub memory: Memory,
    pub typing: Typing,
    /// While a full-screen program is up: whether an agent's line has led to it.
    pub is_agents_screen: Option<bool>,
    pub password: Called,
    /// The ends of the commands that agents have sent, for the audit. A run's is its supervisor's to add.
    pub exits: Vec<Entry>,
    /// The count of the person's presses that all this reflects.
    pub presses: u64,
    /// How many times the person has pressed Ctrl-C.
    pub interrupts: u64,
    /// The agent whose command the person last interrupted, and when.
    pub interrupted: Option<(Who, Instant)>,
    pub prompt_lines: PromptLines,
    /// How many tests with a space have ended without their answer since the last that had one.
    pub unanswered_tests: usize,
    /// Whether a shell is being hooked, so that keys go to its prompt whatever the screen shows.
    pub is_hooking: bool,
    pub last_input: Instant,
    /// When an agent last pressed Enter.
    pub last_enter: Option<Instant>,
    /// The local job that had the terminal at the last prompt with a mark.
    pub prompt_job: Option<u32>,
    /// Whether a mark may have ended a command since this was last cleared.
    pub prompted: bool,
    token: Token,
    serial: u32,
    epoch: Instant,
}

impl ShellState {
    /// Serial 0 is for a shell that is hooked from its start.
    pub fn new(token: Token, link: Capabilities) -> Self {
        let mut tracker = Tracker::new(link.sees_keys);
        tracker.noisy = link.noisy;
        Self {
            tracker,
            unhooked: Unhooked::new(link.sees_keys),
            drafts: Drafts::default(),
            key_history: KeyHistory::default(),
            connections: Vec::new(),
            screen_drafts: (!link.sees_keys).then(ScreenDrafts::default),
            looks: (!link.streams).then(Looks::new),
            runs: VecDeque::new(),
            memory: Memory::default(),
            typing: Typing::default(),
            is_agents_screen: None,
            password: Called::default(),
            exits: Vec::new(),
            presses: 0,
            interrupts: 0,
            interrupted: None,
            prompt_lines: PromptLines::default(),
            is_hooking: false,
            unanswered_tests: 0,
            last_input: Instant::now(),
            last_enter: None,
            prompt_job: None,
            prompted: false,
            token,
            serial: 0,
            epoch: Instant::now(),
        }
    }

    /// A moment as the pure modules take it.
    pub fn time(&self, at: Instant) -> Duration {
        at.saturating_duration_since(self.epoch)
    }

    pub fn instant(&self, time: Duration) -> Instant {
        self.epoch + time
    }

    pub fn nonce(&mut self) -> Nonce {
        self.serial += 1;
        Nonce { token: self.token, serial: self.serial }
    }

    pub fn run(&mut self, id: u64) -> Option<&mut RunState> {
        self.runs.iter_mut().find(|run| run.id == id)
    }

    /// Whether a run is under way that only a mark will end.
    pub fn awaits_mark(&self) -> bool {
        let latest = self.runs.front().filter(|run| matches!(run.way, Way::Hooked { .. }));
        latest.zip(self.tracker.current()).is_some_and(|(run, command)| run.id == command.id)
    }

    pub fn add_run(&mut self, run: RunState) {
        self.runs.push_front(run);
        let (mut readers, mut count) = (Vec::new(), 0);
        self.runs.retain(|run| {
            let is_last = !readers.contains(&run.reader);
            readers.extend(is_last.then(|| run.reader.clone()));
            count += 1;
            count <= RUNS || (is_last && readers.len() <= READERS)
        });
    }

    pub fn keys(&mut self, keys: &Keys, at: Instant, emulator: &Emulator) {
        let (caret, now) = (self.tracker.as_edited(emulator.caret()), self.time(at));
        (self.presses, self.last_input) = (keys.presses.max(self.presses), at);
        if caret.full_screen {
            // In a tmux, any key may switch to another shell.
            self.key_history.enter(&keys.by, false);
        }
        if keys.by == Who::Person && keys.strokes.contains(&Stroke::Interrupt) {
            self.interrupted = self.agent_at_work().map(|agent| (agent, at)).or(self.interrupted.take());
        }
        self.prompt_lines.keys(keys, &caret, &self.tracker);
        let mut leaving = false;
        for stroke in &keys.strokes {
            let at_prompt = self.is_hooking
                || emulator.pastes()
                || self.tracker.shell().is_some_and(|shell| shell.phase == Phase::Prompt);
            self.drafts.press(&keys.by, stroke, &caret, keys.tty, at_prompt, now);
            self.tracker.press(&keys.by, stroke, &caret);
            self.prompted |= self.tracker.needs_asking();
            match stroke {
                Stroke::Enter => self.key_history.enter(&keys.by, std::mem::take(&mut leaving)),
                Stroke::EndOfInput => self.key_history.enter(&keys.by, true),
                Stroke::Interrupt if keys.by == Who::Person => self.interrupts += 1,
                Stroke::Text(text) => leaving = str::from_utf8(text).is_ok_and(text::leaves),
                _ => {}
            }
        }
        self.key_history.press(&keys.by, Some(now));
    }

    /// Looks at the screen after output.
    pub fn observe(&mut self, emulator: &Emulator) {
        self.read_prompt(emulator);
        self.infer_enter(emulator);
        self.drafts.observe(|| emulator.caret());
        self.prompt_lines.observe(emulator);
        self.tracker.observe(|| emulator.caret());
        self.is_agents_screen =
            emulator.full_screen().then(|| self.is_agents_screen.unwrap_or_else(|| self.is_agents_program()));
        if let Some(id) = self.tracker.current().filter(|_| emulator.full_screen()).map(|command| command.id)
            && let Some(run) = self.run(id)
        {
            run.facts.paged |= run.way.is_in_transcript();
        }
    }

    /// Whether what has the terminal was started by an agent.
    pub fn is_agents_program(&self) -> bool {
        // Where the person's keys can't be seen, nor can a line of theirs that has followed the agent's.
        let is_recent = || self.last_enter.is_some_and(|enter| enter.elapsed() < timers::KEY_EFFECT);
        let is_sure = || match self.tracker.current() {
            _ if self.screen_drafts.is_none() => true,
            Some(command) if command.by != Who::Person => true,
            current => current.is_none_or(|command| self.connections.contains(&command.id)) && is_recent(),
        };
        self.is_agents_screen.unwrap_or_else(|| self.key_history.is_last_line_an_agents() && is_sure())
    }

    /// The agent whose line has the terminal, unless a prompt is up. Within an agent's ssh or REPL, that may be the person's.
    pub fn agent_at_work(&self) -> Option<Who> {
        let current = self.tracker.current();
        let by = match self.prompt_lines.typist_within(current.map(|command| command.id)) {
            Some(typist) => Some(typist).filter(|_| self.is_agents_program()),
            // Where the person's keys can't be seen, nor can their lines beyond an agent's ssh.
            None => current
                .filter(|command| self.screen_drafts.is_none() || !self.connections.contains(&command.id))
                .map(|command| &command.by),
        };
        by.filter(|by| **by != Who::Person).cloned()
    }

    /// Shows the tracker the line of a prompt whose start has been marked.
    fn read_prompt(&mut self, emulator: &Emulator) {
        let Some(line) = self.tracker.awaited_line() else { return };
        let (caret, last_id) = (emulator.caret(), self.tracker.last_id());
        let text = if caret.line == line {
            caret.before.clone()
        } else {
            // A line that the cursor has left has lost its last blank.
            let live = emulator.live();
            let text = line.0.checked_sub(live.first.0).and_then(|at| live.lines.get(at as usize));
            format!("{} ", text.map_or("", String::as_str))
        };
        self.tracker.read_prompt(&text, &caret);
        self.infer_command(last_id);
        self.prompted = true;
    }

    /// Follows an OSC string, if it is a mark. `job` asks which local job has the terminal.
    pub fn osc(&mut self, string: &[u8], emulator: &Emulator, job: impl Fn() -> Option<u32>) {
        let Some(mark) = Mark::parse(string, self.token) else { return };
        if matches!(mark.signal, Signal::Ready(..) | Signal::LastLine | Signal::PromptStart) {
            self.prompt_job = job();
        }
        self.read_prompt(emulator);
        self.infer_enter(emulator);
        let last_id = self.tracker.last_id();
        if matches!(mark.signal, Signal::Start(_) | Signal::Done(_)) {
            // On the alternate screen, the next command may ask in the very same place.
            self.password = Called::default();
        }
        self.prompted |= !matches!(mark.signal, Signal::OutputEnd | Signal::Line(_, Ok(())));
        let open: Vec<u64> =
            self.tracker.commands().filter(|command| command.outcome.is_none()).map(|command| command.id).collect();
        self.tracker.mark(mark, &emulator.caret());
        self.infer_command(last_id);
        for run in self.runs.iter_mut().filter(|run| run.output.is_none() && run.way.is_in_transcript()) {
            if let Some((until, command)) =
                self.tracker.command_mut(run.id).and_then(|command| Some((command.until?, command)))
            {
                let live = emulator.live();
                let is_echoed =
                    matches!(run.way, Way::Hooked { quoted: false, .. }) && command.delivery == Delivery::Typed;
                if is_echoed && command.from <= command.typed_at.0 + 1 {
                    allow_for_no_echo(command, &live);
                }
                let output = run.output.insert(output_until(live, until, command.overrun));
                hook::cut_echo(&mut output.lines);
            }
        }
        for id in open {
            self.correct(id, emulator);
            let is_run = self.run(id).is_some();
            if let Some(command @ Command { by: Who::Agent(reader), .. }) = self.tracker.command(id).filter(|_| !is_run)
            {
                let typed = || typed_line(command, &emulator.live()).map(|(_, typed)| typed.trim().to_owned());
                self.exits.extend(exit_entry(reader, command.outcome.as_ref(), || command.text.clone().or_else(typed)));
            }
        }
    }

    pub fn set_private(&mut self, private: bool, emulator: &mut Emulator) {
        if private != emulator.is_private() {
            let from = emulator.caret();
            emulator.set_private(private);
            self.tracker.set_private(private, &from, &emulator.caret());
            if private {
                self.runs.iter_mut().filter(|run| run.output.is_none()).for_each(|run| run.facts.private = true);
                self.drafts.follow_hiding(&from, &emulator.caret());
            }
        }
    }

    /// Corrects the code of a command that has just ended, where the screen shows that it isn't one.
    fn correct(&mut self, id: u64, emulator: &Emulator) {
        let is_fish = self.tracker.shell().is_some_and(|shell| shell.kind == Kind::Fish);
        let dialect = self.tracker.shell().and_then(|shell| shell.kind.dialect());
        let has_stopped = self.tracker.shell().and_then(|shell| shell.has_stopped);
        let Some(command) = self.tracker.command_mut(id) else { return };
        let unstarted = command.outcome.is_some() && !command.started && command.text.is_none();
        if unstarted && (is_fish || is_empty_line(command, &emulator.live())) {
            return self.tracker.discard(id);
        }
        let Some(Outcome::Exit(code) | Outcome::Left(code)) = command.outcome else { return };
        if code == INTERRUPTED && self.screen_drafts.is_some() && !command.interrupted {
            let live = emulator.live();
            let mut output = live.lines.iter().skip(command.from.since(live.first) as usize);
            command.person_interrupted |= output.any(|line| line.contains("^C"));
            if command.person_interrupted && command.by != Who::Person {
                self.interrupted = Some((command.by.clone(), Instant::now()));
            }
        }
        // Shells differ in the code that they give a stopped job, but each says that it stopped.
        if has_stopped != Some(false) && (command.suspend_pressed || STOP_CODES.contains(&code)) {
            let live = emulator.live();
            let last = command.until.unwrap_or(live.first).back(3).max(command.from).since(live.first);
            let says = |line: &String| {
                text::tells_of_stop(line, has_stopped == Some(true))
                    || (dialect.is_some() && command.suspend_pressed && text::is_bare_stop_notice(line))
            };
            if live.lines.iter().skip(last as usize).any(says) {
                command.outcome = Some(Outcome::Suspended);
            } else if command.suspend_pressed && code == 0 && dialect.is_some_and(|it| it.names[0] == "xonsh") {
                // It says nothing of a job that has stopped, and gives 0 for that.
                command.outcome = Some(Outcome::Prompt(emulator.caret().before));
            }
        }
    }
}

/// The audit's entry for a command that has ended with a code.
pub fn exit_entry(reader: &str, outcome: Option<&Outcome>, text: impl FnOnce() -> Option<String>) -> Option<Entry> {
    let &(Outcome::Exit(code) | Outcome::Left(code)) = outcome? else { return None };
    Some(Entry {
        by: Some(reader.into()),
        text: text(),
        exit_code: Some(code),
        event: "exit".into(),
        ..Entry::default()
    })
}

/// The prompt at which `command` was typed and the rest of that line, while it is on the screen.
pub fn typed_line<'a>(command: &Command, live: &'a Live) -> Option<(&'a str, &'a str)> {
    let (line, byte) = command.typed_at;
    let line = live.lines.get(line.0.checked_sub(live.first.0)? as usize)?;
    Some(line.split_at_checked(byte).unwrap_or((line, "")))
}

/// Whether the line that was entered has no command, so that the shell has repeated an earlier code.
fn is_empty_line(command: &Command, live: &Live) -> bool {
    let typed = typed_line(command, live).map(|(_, typed)| typed.trim());
    typed.is_some_and(|typed| typed.is_empty() || typed.starts_with('#') || typed == "^C")
}

/// sh's output is taken to start on the line after the echo. With echo off, it follows the prompt.
fn allow_for_no_echo(command: &mut Command, live: &Live) {
    let start = command.text.as_deref().and_then(|text| text.split_whitespace().next()).unwrap_or_default();
    if let Some((prompt, _)) = typed_line(command, live)
        .filter(|(prompt, rest)| !command.started && !rest.contains(start) && !prompt.contains(start))
    {
        (command.from, command.lead) = (command.typed_at.0, prompt.into());
    }
}

/// `live` without the lines from `until` on, and without `overrun` characters at the cursor.
pub fn output_until(mut live: Live, until: LineNo, overrun: usize) -> Live {
    if let Some(last) = live.lines.last_mut().filter(|_| overrun > 0 && until > live.cursor_line) {
        last.truncate(last.char_indices().nth_back(overrun - 1).map_or(0, |(at, _)| at));
    }
    live.first = live.first.min(until);
    live.lines.truncate(until.since(live.first) as usize);
    live
}
