//! Puts the screen, the marks, the keys, the tty and the processes together into what a session is doing.

use std::cell::OnceCell;
use std::time::Duration;

use tokio::time::Instant;

use super::profile::identify;
use crate::gate::EmptyPrompt;
use crate::model::{
    Caret, Certainty, Discipline, Input, Menu, MenuKind, Need, State, Waiting, Want, Whereabouts, Who, timers,
};
use crate::profile::Profiles;
use crate::session::owner::Session;
use crate::session::state::shell::typed_line;
use crate::shell::dialect::Drawing;
use crate::shell::{Class, Classification, Dialect, Evidence, Kind, Phase, Program, Shell, menu, repl, text};
use crate::term::Live;

/// No boot prints as few lines as this.
const STRAY_LINES: usize = 3;

/// Where the cursor is, at the prompt of a shell with marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PromptLine {
    Empty,
    /// There is text after the prompt.
    Occupied,
    /// A background job's output has moved the cursor to a fresh line.
    Displaced,
    /// The prompt is yet to be drawn.
    Drawing,
}

/// A session at one moment.
pub struct Situation {
    pub evidence: Evidence,
    /// The innermost shell with marks, and its line if it is at its prompt.
    pub shell: Option<Shell>,
    pub line: Option<PromptLine>,
    /// What the program is waiting for, where marks don't say.
    pub classified: Option<Classification>,
    /// What looks like a menu or a wizard's step.
    pub menu: Option<Menu>,
    /// The cursor's line up to the cursor, or else a prompt that only log lines have followed.
    pub prompt: String,
    /// Whose that is, if it is known to be no shell's.
    pub profiles: Profiles,
    /// Who has an unfinished line.
    pub holder: Option<Who>,
    /// Who has pressed keys since a prompt was last seen to answer, and how long ago the person did.
    pub pressed_by: Option<Who>,
    pub since_person: Option<Duration>,
    pub presses: u64,
    /// The innermost command that hasn't ended, and whose it is.
    pub current: Option<(u64, Who)>,
    /// The hooked shell's command within which an unhooked program would be running, and the local job.
    pub enclosing: Option<u64>,
    pub job: Option<u32>,
    /// The keys and lines so far.
    pub counts: Whereabouts,
    /// What an input would go to, once that has been asked. All who ask get the same answer.
    pub here: OnceCell<Whereabouts>,
    pub last_event: Instant,
    pub quiet: Duration,
    /// Whether the shell's editor must be asked before it is known how its last command ended.
    pub needs_asking: bool,
    /// Whether there is output that has yet to be drawn.
    pub behind: bool,
    /// Whether the person may have pressed keys that weren't seen.
    pub keys_unseen: bool,
    /// Whether its text is only copied now and then, without blanks at a line's end.
    pub polled: bool,
    agent_passwords: bool,
}

fn line_at(shell: &Shell, caret: &Caret, drawn: bool) -> Option<PromptLine> {
    if shell.phase != Phase::Prompt || caret.full_screen {
        None
    } else if shell.is_drawing() {
        Some(PromptLine::Drawing)
    } else if !shell.prompt_ends_there {
        Some(match (drawn, caret.is_blank()) {
            (false, _) => PromptLine::Drawing,
            (true, true) => PromptLine::Displaced,
            (true, false) => PromptLine::Empty,
        })
    } else if caret.line == shell.prompt.line {
        Some(if caret.before == shell.prompt.before && caret.ends_line() {
            PromptLine::Empty
        } else {
            PromptLine::Occupied
        })
    } else {
        (caret.before.is_empty() && caret.after.is_empty()).then_some(PromptLine::Displaced)
    }
}

/// Whether what has followed a shell's prompt on a serial line is only messages, and no reset.
fn is_still_there(shell: &Shell, live: &Live) -> bool {
    let Some(at) = shell.prompt.line.0.checked_sub(live.first.0) else { return false };
    let others: Vec<_> =
        live.lines.iter().skip(at as usize + 1).filter(|line| !line.is_empty() && !text::is_log(line)).collect();
    others.len() <= STRAY_LINES && !others.iter().any(|line| line.starts_with("[pairtty: "))
}

impl Situation {
    pub fn of(session: &Session) -> Self {
        let (pastes, tty, job) =
            (session.output.modes().bracketed_paste(), session.tty.discipline(), session.tty.job());
        // After the OS has been asked, so that the screen is no older than its answers.
        session.draw();
        let state = session.state();
        let (shells, caret, now) =
            (&state.shells, state.shells.tracker.as_edited(state.emulator.caret()), Instant::now());
        let last_event = state.last_output.max(shells.last_input);
        let behind = session.output.is_ahead_of(state.drawn);
        let quiet_until = if behind { last_event } else { shells.looks.as_ref().map_or(now, |looks| looks.seen) };
        let quiet = quiet_until.saturating_duration_since(last_event);
        let shell = shells.tracker.shell().cloned();
        // fish prints its mark before its prompt. Without bracketed paste as a sign, it is ready once it has shown
        // something and paused, or has shown nothing for longer.
        let drawn = quiet
            >= if caret.is_blank() {
                timers::PAUSED
            } else if pastes {
                Duration::ZERO
            } else {
                timers::OUTPUT_PAUSE
            };
        // If another job has the terminal, the prompt that we know of has gone, with its ssh.
        let line = shell.as_ref().filter(|_| job == shells.prompt_job).and_then(|shell| line_at(shell, &caret, drawn));
        // Where neither keys nor an editor tell of a draft, only the line's looks do.
        let is_unasked = |shell: &Shell| shell.kind.dialect().is_some() && !shell.prompt_ends_there;
        let may_be_draft = shells.screen_drafts.is_some()
            && shell.as_ref().is_some_and(is_unasked)
            && !(caret.ends_line() && (text::ends_like_a_prompt(&caret.before) || Dialect::is_prompt(&caret.before)));
        let line = line.map(|line| if line == PromptLine::Empty && may_be_draft { PromptLine::Occupied } else { line });
        // ksh93 prints its prompt before its editor takes the tty, which would echo a line too.
        let is_early = line == Some(PromptLine::Empty)
            && tty.is_some_and(Discipline::is_line_mode)
            && shell.as_ref().is_some_and(|shell| shell.serial.is_some() && shell.kind == Kind::Sh && shell.edits)
            && (session.tty.foreground().waiting == Waiting::Busy || session.tty.discipline() != tty);
        let line = if is_early { Some(PromptLine::Drawing) } else { line };
        let line = line.filter(|&line| {
            line != PromptLine::Displaced
                || !session.link.noisy
                || shell.as_ref().is_some_and(|shell| is_still_there(shell, &state.emulator.live()))
        });
        // A program that was killed, as when ssh drops, leaves bracketed paste on for one that doesn't know it.
        let knows_no_paste = tty.is_some_and(Discipline::is_line_mode)
            || (line.is_some() && shell.as_ref().is_some_and(|shell| shell.serial.is_some() && shell.kind == Kind::Sh));
        // A paste is echoed only at its end, too late for a line that is paced.
        let pastes = pastes && !knows_no_paste && session.link.pace.is_none_or(|pace| !pace.checks_echo);
        let lines = if line.is_none() && !caret.full_screen { state.emulator.live().lines } else { Vec::new() };
        let enclosing = shells.tracker.enclosing().filter(|command| command.outcome.is_none());
        let typed = |command| typed_line(command, &state.emulator.live()).map(|(_, typed)| typed.to_owned());
        let launched_by = enclosing.and_then(|command| command.text.clone().or_else(|| typed(command)));
        let is_raw = line.is_none() && !tty.is_some_and(Discipline::is_line_mode);
        let mut situation = Self {
            menu: is_raw.then(|| state.emulator.menu()).flatten(),
            evidence: Evidence {
                caret,
                pastes,
                may_paste: shells.screen_drafts.is_some(),
                tty,
                running: enclosing.is_some(),
                launched_by,
                ..Evidence::default()
            },
            shell,
            line,
            classified: None,
            prompt: String::new(),
            profiles: Profiles::default(),
            holder: None,
            pressed_by: shells.drafts.pressed_by.clone(),
            since_person: shells.drafts.person_at.map(|at| shells.time(now).saturating_sub(at)),
            presses: shells.presses,
            current: shells.tracker.current().map(|command| (command.id, command.by.clone())),
            enclosing: enclosing.map(|command| command.id),
            job,
            counts: shells.key_history.counts(),
            here: OnceCell::new(),
            last_event,
            quiet,
            needs_asking: shells.tracker.needs_asking() && job == shells.prompt_job,
            behind,
            keys_unseen: shells.screen_drafts.is_some(),
            polled: shells.looks.is_some(),
            agent_passwords: session.agent_passwords,
        };
        let prompt_job = shells.prompt_job;
        drop(state);
        if situation.hooked().is_none() {
            situation.evidence.foreground = session.tty.foreground();
            // Any output can hold OSC 133.
            situation.line.take_if(|_| situation.evidence.is_busy() && situation.evidence.line_mode());
            let ending = situation.shell.as_ref().is_some_and(|shell| matches!(shell.phase, Phase::Ending(_)));
            // A hooked shell is about to draw its own prompt.
            let lag = if ending { timers::PAUSED } else { Duration::ZERO };
            let caret = &situation.evidence.caret;
            if !caret.full_screen && !caret.is_blank() {
                (situation.profiles, situation.evidence.is_no_shell) = situation.identify(session, &caret.before);
            }
            situation.menu.take_if(|menu| !menu::counts(menu, &situation.evidence));
            situation.classified = menu::classify(situation.menu.as_ref(), &situation.evidence)
                .map(|seen| Classification { quiet: seen.quiet.max(lag), ..seen });
            if job == prompt_job && situation.is_running_by_itself() {
                situation.classified.take_if(|seen| seen.class == Class::Prompt(Program::Shell));
            }
        }
        situation.prompt.clone_from(&situation.evidence.caret.before);
        situation.look_behind_logs(session, &lines);
        situation.holder = situation.find_holder(session, job);
        situation
    }

    /// Whether a hooked shell that leaves its tty raw, as PowerShell does, is at work in its own process. Its output may
    /// then end as a prompt does, but another such shell within it would show its usual prompt.
    fn is_running_by_itself(&self) -> bool {
        let (evidence, is_placed) = (&self.evidence, |dialect: &Dialect| dialect.drawing != Drawing::Printed);
        let shell = self.shell.as_ref().filter(|shell| shell.phase == Phase::Running);
        shell.is_some_and(|shell| {
            shell.kind.dialect().is_some_and(is_placed) && evidence.local_shell() == Some(shell.kind)
        }) && !evidence.pastes
            && !Dialect::is_prompt(&evidence.caret.before)
    }

    /// The profiles of the prompt `line`, and whether it is known to be no shell's.
    pub fn identify(&self, session: &Session, line: &str) -> (Profiles, bool) {
        let Self { evidence, job, enclosing, counts, .. } = self;
        identify(session, evidence, &Whereabouts { job: *job, within: *enclosing, ..counts.clone() }, line)
    }

    fn look_behind_logs(&mut self, session: &Session, lines: &[String]) {
        let Some((_, prompt)) = repl::before_logs(lines).filter(|_| !self.evidence.is_busy()) else { return };
        // A line that the cursor has left has lost its last blank.
        for before in [format!("{prompt} "), prompt.into()] {
            let (profiles, is_no_shell) = self.identify(session, &before);
            let classified = Evidence {
                is_no_shell,
                caret: Caret { before: before.clone(), ..Caret::default() },
                running: true,
                ..Evidence::default()
            }
            .classify();
            if let Some(Classification { class: Class::Prompt(Program::Shell | Program::Other), .. }) = classified {
                (self.classified, self.prompt, self.profiles) = (classified, before, profiles);
            }
        }
    }

    /// The shell that we have hooked, if it is at its prompt.
    pub fn hooked(&self) -> Option<&Shell> {
        self.shell.as_ref().filter(|shell| shell.serial.is_some() && self.line.is_some())
    }

    /// The hooked shell whose editor can be asked what it holds, and be given a line.
    pub fn editor(&self) -> Option<&Shell> {
        self.shell.as_ref().filter(|shell| shell.submits && (self.hooked().is_some() || self.needs_asking))
    }

    /// Whether `tty` shows that a hooked shell's editor has taken a line, though no mark has yet said so.
    pub fn has_left_editor(&self, tty: Option<Discipline>) -> bool {
        let edits = |shell: &Shell| shell.edits && shell.kind != Kind::Sh;
        self.line == Some(PromptLine::Displaced)
            && self.hooked().is_some_and(edits)
            && tty.is_some_and(Discipline::is_line_mode)
    }

    pub fn class(&self) -> Option<Class> {
        self.classified.map(|classified| classified.class)
    }

    /// The menu, unless it could still turn out to be output.
    pub fn sure_menu(&self) -> Option<&Menu> {
        let is_seen = !self.evidence.is_far() && !self.evidence.caret.full_screen;
        self.menu
            .as_ref()
            .filter(|menu| menu.certainty == Certainty::Plain || is_seen || self.quiet >= timers::SUSPECTED)
    }

    /// Whether the class is a prompt, be it a first or a continuation prompt.
    pub fn sees_prompt(&self) -> bool {
        matches!(self.class(), Some(Class::Prompt(_) | Class::Continuation))
    }

    /// The class, if the terminal has been quiet for long enough to trust it.
    pub fn settled_class(&self) -> Option<Class> {
        self.classified.filter(|classified| self.quiet >= classified.quiet).map(|classified| classified.class)
    }

    fn find_holder(&self, session: &Session, job: Option<u32>) -> Option<Who> {
        let evidence = &self.evidence;
        let marked =
            self.shell.as_ref().filter(|shell| self.line == Some(PromptLine::Empty) && shell.prompt_ends_there);
        let seen = self.line == Some(PromptLine::Empty) || matches!(self.class(), Some(Class::Prompt(_)));
        let prompt =
            match marked {
                Some(shell) => Some(EmptyPrompt { marked: true, edits: shell.edits }),
                None => (seen && evidence.caret.ends_line() && text::ends_like_a_prompt(&evidence.caret.before)).then(
                    || EmptyPrompt {
                        marked: false,
                        edits: evidence.pastes || !(evidence.is_far() || evidence.line_mode()),
                    },
                ),
            };
        let state = session.state();
        let shells = &state.shells;
        let by_keys = shells.drafts.holder(&evidence.caret, prompt, evidence.pastes, shells.time(Instant::now()));
        let reading =
            self.shell.as_ref().filter(|shell| shell.serial.is_some() && !evidence.caret.full_screen).is_some_and(
                |shell| shell.phase == Phase::More || (shell.phase == Phase::Entered && shell.kind != Kind::Sh),
            );
        let typing = session.person.is_typing();
        let by_screen = shells.drafter(self, &state.emulator, job, typing);
        // The prompt may have been read when only a part of it had come. The editor is asked before anything is entered.
        let is_misread = self.line == Some(PromptLine::Occupied)
            && self.editor().is_some()
            && !self.keys_unseen
            && shells.drafts.is_empty()
            && text::ends_like_a_prompt(&evidence.caret.before);
        let by_marks = match self.line {
            _ if is_misread => return None,
            Some(PromptLine::Occupied) => self.pressed_by.as_ref(),
            _ => self.current.as_ref().filter(|_| reading && !self.needs_asking).map(|(_, by)| by),
        };
        [by_screen.as_ref(), by_keys, by_marks].into_iter().flatten().min_by_key(|&who| *who != Who::Person).cloned()
    }

    pub fn state(&self) -> State {
        let waits = self.classified.filter(|classified| !classified.by_text || self.quiet >= classified.quiet);
        match waits.map(|classified| classified.class) {
            Some(Class::Password) => State::Password,
            Some(Class::FullScreen) => State::FullScreen,
            Some(Class::Pager | Class::More) => State::Pager,
            _ if self.holder == Some(Who::Person) => State::PersonTyping,
            _ if self.line.is_some() => State::Prompt,
            Some(Class::Prompt(_) | Class::Continuation) => State::Prompt,
            Some(Class::Question) => State::Question,
            None if self.current.is_some() || self.evidence.is_busy() => State::Running,
            None => State::Unknown,
        }
    }

    /// What the program needs, taking `classified` as true.
    pub fn need(&self, classified: Classification) -> Need {
        let menu =
            self.sure_menu().filter(|menu| menu.kind != MenuKind::Entry || classified.class != Class::FullScreen);
        let want = match classified.class {
            Class::Question | Class::FullScreen if menu.is_some_and(|menu| menu.kind != MenuKind::Entry) => Want::Menu,
            Class::Prompt(_) | Class::Continuation => Want::NewPrompt,
            Class::Password => Want::Password,
            Class::Question => Want::Question,
            Class::Pager | Class::More => Want::Pager,
            Class::FullScreen => Want::FullScreen,
        };
        let Caret { line, before, .. } = &self.evidence.caret;
        let (line, before) = menu.map_or((line, before), |menu| (&menu.line, &menu.question));
        let text = before[before.ceil_char_boundary(before.len().saturating_sub(200))..].into();
        let (by_text, continues) = (classified.by_text, classified.class == Class::Continuation);
        Need { want, line: *line, text, by_text, continues, agent_passwords: self.agent_passwords }
    }

    /// The same terminal, as the shell in a tmux or screen within it has it.
    pub fn within_multiplexer(&self, running: bool) -> Option<Classification> {
        let caret = Caret { full_screen: false, ..self.evidence.caret.clone() };
        menu::classify(self.menu.as_ref(), &Evidence { caret, running, ..Evidence::default() })
    }

    /// Whether what has the terminal is a command of `who`'s, and not a shell or a program that it has led to.
    pub fn runs_for(&self, who: &Who) -> bool {
        self.current.as_ref().is_some_and(|(_, by)| by.is_with(who))
            && !self.evidence.caret.full_screen
            && !self.sees_prompt()
    }

    /// Whether `input` may be pasted. An editor takes a paste as text, whatever its mode, so it gets one only on request.
    pub fn pastes(&self, input: &Input) -> bool {
        let is_prompt = |seen: Classification| matches!(seen.class, Class::Prompt(_) | Class::Continuation);
        let takes_keys = matches!(self.class(), Some(Class::FullScreen | Class::Pager))
            && !(self.evidence.is_multiplexer() && self.within_multiplexer(false).is_some_and(is_prompt));
        self.evidence.pastes && (!takes_keys || matches!(input, Input::Text { paste: true, .. }))
    }

    pub fn at_shell_prompt(&self) -> bool {
        self.hooked().is_some() || self.settled_class() == Some(Class::Prompt(Program::Shell))
    }
}
