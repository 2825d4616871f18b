//! Picks the way to run a command at whatever is up, or says why there is none.

use regex::Regex;

use crate::model::{Code, Error, Mode, Outcome, Result, State, Treat, Who, timers};
use crate::profile::{Profiles, name};
use crate::session::input::authorize::Authorization;
use crate::session::input::password;
use crate::session::input::request::Stop;
use crate::session::observe::place;
use crate::session::observe::situation::{PromptLine, Situation};
use crate::session::owner::{Owner, Session};
use crate::session::state::runs::{Known, RunState, Way};
use crate::session::turn::take::Purpose;
use crate::shell::repl::Candidates;
use crate::shell::{Class, Dialect, Phase, Program, text};

/// What is up.
#[derive(Clone, Debug)]
pub enum Target {
    Hooked,
    /// A prompt without marks, and its text, which log lines may have followed.
    Bare(Known, String),
    /// A shell in a pane of a multiplexer.
    Within,
}

pub struct Choose<'a> {
    pub session: &'a Session,
    pub authorization: &'a Authorization<'a>,
    pub treat: Treat,
    pub pattern: Option<Regex>,
}

fn busy() -> Error {
    let message = "an earlier run hasn't finished; call run without command to wait for it. To give it up, send_key \
                   ctrl-c, or if a prompt is up, give a pattern for that as prompt";
    Error::new(Code::Busy, message)
}

fn fits(pattern: &Regex, prompt: &str) -> bool {
    !prompt.trim().is_empty() && pattern.find_iter(prompt).any(|found| prompt[found.end()..].trim().is_empty())
}

fn not_ready(message: impl std::fmt::Display) -> Error {
    Error::new(Code::NotReady, format!("{message}. Its last lines:"))
}

/// Whether no agent's word makes `prompt` a shell's. Someone's shell may well have `>>> ` or `box#`.
fn is_surely_no_shell(situation: &Situation, prompt: &str) -> bool {
    let candidates = Candidates::of(prompt, &[]);
    let is_telling = |profiles: Profiles| {
        let is_named = !name::of(prompt).is_empty() && !profiles.any(|profile| profile.device);
        text::is_repl_prompt(prompt) && (is_named || profiles.open_at(prompt).is_some())
    };
    let evidence = &situation.evidence;
    let is_local = !evidence.is_far() && candidates.by_program(evidence).is_some();
    evidence.local_shell().is_none() && (is_local || candidates.by_text(evidence).is_some_and(is_telling))
}

impl Choose<'_> {
    /// The run without marks that is open, if the agent means to give it up: it has been interrupted, or the agent has
    /// said what its prompt now looks like.
    fn abandoned_run(&self, situation: &Situation) -> Option<u64> {
        let (id, shells) = (situation.current.as_ref()?.0, &self.session.state().shells);
        let run = shells.runs.iter().find(|run| run.id == id && shells.tracker.is_unmarked(id))?;
        // The end of a shell's run may be yet to be asked for.
        let is_interrupted = shells.tracker.command(id)?.interrupted
            && (matches!(run.way, Way::Prompt { .. }) || self.treat != Treat::Auto);
        let is_meant = is_interrupted || self.pattern.as_ref().is_some_and(|pattern| fits(pattern, &situation.prompt));
        (is_meant && run.lines.is_empty() && situation.quiet >= timers::PAUSED).then_some(id)
    }

    /// Ends such a run, since the next is about to be typed.
    pub fn give_up_earlier_run(&self, situation: &Situation) {
        let Some(id) = self.abandoned_run(situation) else { return };
        let shells = &mut self.session.state().shells;
        shells.tracker.finish(id, Outcome::Prompt(situation.prompt.clone()), situation.evidence.caret.line);
        shells.run(id).into_iter().for_each(|run| run.facts.given_up = true);
        self.session.announce();
    }

    fn within(&self, situation: &Situation) -> Result<Target> {
        let is_told = self.treat == Treat::Shell;
        if !(place::has_multiplexer(self.session, situation) || (situation.evidence.is_far() && is_told)) {
            return Err(self.obstacle(situation));
        }
        let (caret, state) = (&situation.evidence.caret, self.session.state());
        let class = situation.within_multiplexer(false).map(|classified| classified.class);
        let is_no_shell = matches!(state.shells.memory.of(&caret.before), Some(Known::Other(_)));
        let is_plain = class == Some(Class::Prompt(Program::Shell)) && !is_no_shell;
        let persons = |why| Err(Error::new(Code::PersonTyping, why));
        if state.is_in_copy_mode() {
            return persons("the pane is in tmux's copy mode; wait, or ask the person to leave that");
        } else if state.panes.awaits_command(&state.emulator) {
            return persons("the person's last key may be tmux's prefix; wait, or ask them to press enter");
        } else if !is_plain && state.shells.drafts.shown_by(caret) == Some(&Who::Person) {
            return persons("the person has an unfinished line; wait, or ask them to finish it or to press ctrl-c");
        }
        // A theme's prompt may have changed with the folder, but nothing else can follow a shell's own report.
        let follows_run = state.shells.runs.front().is_some_and(|run| {
            matches!((&run.way, &run.outcome), (Way::Pane(_), Some(Outcome::Exit(_))))
                && run.here.entered == state.shells.key_history.count()
                && run.here.view == Some(state.panes.view(&state.emulator))
                && !situation.keys_unseen
                && situation.quiet >= timers::SETTLED
        });
        let is_vouched = is_told || follows_run || matches!(state.shells.memory.of(&caret.before), Some(Known::Shell));
        let may_be_prompt = (caret.before.ends_with(' ') || text::ends_like_a_prompt(&caret.before))
            && !caret.is_blank()
            && caret.ends_line();
        let is_clear_below = state.emulator.pane().is_clear_below;
        drop(state);
        match class {
            _ if self.unfinished_run(situation) => Err(self.obstacle(situation)),
            _ if Dialect::at(&caret.before).is_some() || text::is_windows_prompt(&caret.before) => {
                Err(not_ready("in a multiplexer, run needs a POSIX shell or fish; use send"))
            }
            _ if is_surely_no_shell(situation, &caret.before) => {
                Err(not_ready("in a multiplexer, run needs a shell, and this prompt is none's; use send"))
            }
            _ if is_plain && is_clear_below && situation.quiet >= timers::LINE_STANDS => Ok(Target::Within),
            None | Some(Class::Prompt(_)) if is_vouched && may_be_prompt && is_clear_below => Ok(Target::Within),
            _ => Err(not_ready(
                "the multiplexer in this session shows no shell's prompt that can be told; if it is one, give as: shell",
            )),
        }
    }

    /// The prompt at which the last run ended, if nothing has happened since. It may stand after output
    /// that had no last newline.
    fn same_prompt(&self, situation: &Situation) -> Option<Target> {
        let shells = &self.session.state().shells;
        let run = shells.runs.front().filter(|run| run.here.entered == shells.key_history.count())?;
        let Way::Prompt { learned, shell, .. } = &run.way else { return None };
        let (shown, prompt) = match run.outcome.as_ref()? {
            Outcome::Prompt(prompt) => (prompt, prompt.as_str()),
            Outcome::Needs(need) if need.continues => (&need.text, learned.text()),
            _ => return None,
        };
        let caret = &situation.evidence.caret;
        let line = shells.tracker.command(run.id)?.until?.back(1);
        let same = caret.before.ends_with(shown) && caret.ends_line() && caret.line.since(line) <= 1;
        let known = if *shell { Known::Shell } else { Known::Other(learned.pattern().cloned()) };
        (same && self.treat == Treat::Auto && self.pattern.is_none()).then(|| Target::Bare(known, prompt.into()))
    }

    fn bare(&self, situation: &Situation) -> Result<Target> {
        let (caret, state) = (&situation.evidence.caret, self.session.state());
        let (prompt, class) = (situation.prompt.clone(), situation.class());
        let known = state.shells.memory.of(&prompt).cloned();
        let unmarked_run = situation.current.as_ref().is_some_and(|(id, _)| state.shells.tracker.is_unmarked(*id));
        drop(state);
        let unmarked_run = unmarked_run && self.abandoned_run(situation).is_none();

        let shell = if let Some(Known::Unhookable) = known { Known::Unhookable } else { Known::Shell };
        let told = match (&self.pattern, self.treat) {
            (Some(pattern), _) if !fits(pattern, &prompt) && !unmarked_run => {
                return Err(not_ready("the cursor's line doesn't end with prompt"));
            }
            (_, Treat::Shell) if is_surely_no_shell(situation, &prompt) => {
                return Err(Error::bad_argument(
                    "this prompt is known to be no shell's, and gets no probe; leave as out",
                ));
            }
            (_, Treat::Shell) if text::is_windows_prompt(&prompt) => Some(Known::Other(self.pattern.clone())),
            (_, Treat::Shell) => Some(shell.clone()),
            (Some(_), _) | (_, Treat::Prompt) => Some(Known::Other(self.pattern.clone())),
            _ => None,
        };
        let asks = situation.classified.is_some_and(|classified| match classified.class {
            Class::Question | Class::Continuation => told.is_none() && known.is_none(),
            class => !matches!(class, Class::Prompt(_)),
        });
        if unmarked_run || asks || prompt.trim().is_empty() || situation.evidence.is_busy() || !caret.ends_line() {
            return Err(self.obstacle(situation));
        }
        let settled = situation.settled_class().is_some();
        let way = match (told.or(known), class) {
            (Some(way), _) if settled || situation.quiet >= timers::SETTLED => way,
            (None, Some(Class::Prompt(Program::Shell))) if settled => shell,
            (None, Some(Class::Prompt(Program::Other))) if settled => Known::Other(None),
            _ => return Err(self.obstacle(situation)),
        };
        Ok(Target::Bare(way, prompt))
    }

    /// Whether an agent has started what has the terminal.
    fn is_own(&self, situation: &Situation) -> bool {
        match &situation.current {
            Some((_, by)) => *by != Who::Person,
            None => {
                self.session.owner != Owner::Person || self.session.state().shells.key_history.is_last_line_an_agents()
            }
        }
    }

    fn unfinished_run(&self, situation: &Situation) -> bool {
        let Some((id, _)) = situation.current.as_ref().filter(|_| self.abandoned_run(situation).is_none()).cloned()
        else {
            return false;
        };
        let state = self.session.state();
        let shells = &state.shells;
        // Another pane's shell is free to run another.
        let is_here = |way: &Way| !matches!(way, Way::Pane(pane) if state.shown_of(pane).is_none());
        let is_run = shells.runs.iter().any(|run| run.id == id && run.outcome.is_none() && is_here(&run.way));
        // A command that has led to another prompt is no longer something to wait for.
        let led_on = id < shells.tracker.last_id() || situation.evidence.caret.full_screen || situation.sees_prompt();
        is_run && (shells.tracker.is_unmarked(id) || !led_on)
    }

    fn target(&self, situation: &Situation) -> Result<Target> {
        let settling = {
            let shells = &self.session.state().shells;
            let ended = |id| shells.tracker.command(id).is_some_and(|command| command.outcome.is_some());
            let is_open = |run: &&RunState| run.outcome.is_none();
            let is_asking = |run: &RunState| situation.needs_asking && run.id == shells.tracker.last_id();
            shells.runs.iter().filter(is_open).any(|run| ended(run.id) || is_asking(run))
        };
        if settling || (situation.holder.is_some() && self.unfinished_run(situation)) {
            return Err(busy());
        }
        match (situation.hooked(), situation.line) {
            _ if situation.holder.is_some() => Err(not_ready(
                "you have an unfinished line there; finish it with send, or drop it with send_key ctrl-c",
            )),
            _ if situation.needs_asking => Ok(Target::Hooked),
            (Some(shell), Some(PromptLine::Occupied)) if !shell.submits => {
                Err(not_ready("there is text after the prompt; send_key ctrl-c drops it"))
            }
            (Some(_), Some(PromptLine::Drawing)) => Err(not_ready("the prompt is still being drawn; try again")),
            _ if situation.has_left_editor(situation.evidence.tty) => {
                Err(not_ready("the shell has just taken a line; wait with read"))
            }
            (Some(_), _) => Ok(Target::Hooked),
            _ if situation.evidence.caret.full_screen => self.within(situation),
            _ => self.same_prompt(situation).map_or_else(|| self.bare(situation), Ok),
        }
    }

    /// Says what is there instead of a prompt.
    fn obstacle(&self, situation: &Situation) -> Error {
        let prompt_like = situation.sees_prompt();
        let within_run = place::has_multiplexer(self.session, situation) && self.unfinished_run(situation);
        let caret = &situation.evidence.caret;
        let stranded =
            situation.shell.as_ref().is_some_and(|shell| shell.phase == Phase::Prompt && shell.prompt == *caret);
        match situation.state() {
            State::FullScreen if stranded => {
                not_ready("a program has left the shell on its full screen, where output isn't kept; send tput rmcup")
            }
            State::FullScreen | State::Pager if !within_run && !self.is_own(situation) => not_ready(
                "the person has a full-screen program or a pager up, which may hold unsaved work; screen shows it. Ask them \
                 before you press any key there",
            ),
            State::FullScreen if !within_run => not_ready("a full-screen program is up; use screen and send_key"),
            State::Pager => not_ready("a pager is up; leave it with send_key q"),
            State::Password if self.session.agent_passwords => not_ready("a password is being asked for; use send"),
            State::Password => {
                situation
                    .classified
                    .inspect(|&classified| password::call_person(self.session, &situation.need(classified)));
                not_ready("a password is being asked for, which is the person's to type")
            }
            State::Question => not_ready("a program is waiting for an answer; use send"),
            _ if self.unfinished_run(situation) => busy(),
            State::Running if !prompt_like && (caret.is_blank() || situation.evidence.is_busy()) => {
                not_ready("a command is running; wait with read")
            }
            State::Running if !prompt_like => {
                not_ready("a command is running; wait with read, or if its last line is a prompt, give as: prompt")
            }
            _ if caret.is_blank() && self.session.state().emulator.hidden_before_cursor().is_some() => {
                not_ready("the cursor's line was printed in private; ask the person to press Enter for a new prompt")
            }
            _ if caret.is_blank() && self.session.link.noisy => {
                not_ready("no prompt is up; wait with read, or if the device is idle, get one with send_key ctrl-c")
            }
            _ if situation.evidence.caret.is_blank() => not_ready("no prompt is up; wait with read"),
            _ => not_ready(
                "it can't be told what this prompt is; give as: shell for a Unix shell, or as: prompt for anything else",
            ),
        }
    }
}

impl Purpose for Choose<'_> {
    type Choice = Target;

    fn choose(&self, situation: &Situation) -> Result<Target> {
        self.target(situation)
    }

    fn check_connection(&self, situation: &Situation) -> Result<()> {
        self.authorization.check_connection(situation)
    }

    fn authorize(&self, situation: &Situation) -> Result<Mode, Stop> {
        self.authorization.check(situation)
    }

    fn tests_prompt(&self, situation: &Situation, target: &Target) -> bool {
        let is_doubtful = situation.needs_asking
            || matches!(situation.line, Some(PromptLine::Displaced | PromptLine::Occupied))
            || situation.editor().is_some_and(|shell| shell.is_moved);
        situation.pressed_by.is_some() || situation.keys_unseen || is_doubtful || self.probes(target)
    }

    fn probes(&self, target: &Target) -> bool {
        matches!(target, Target::Bare(Known::Shell, _)) && self.session.hooks
    }

    fn submits(&self) -> bool {
        !self.authorization.edits
    }
}
