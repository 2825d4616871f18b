//! Rules on one act with the terminal as it is: which language it is read in, what it does there, and in which mode.

use super::act::Act;
use super::bounds::{Reach, floor};
use crate::gate::{AgentLine, Listener, Ruling, Typing, viewer};
use crate::judge::{Effect, Judgement, Language, judge};
use crate::model::{Input, Mode, Result, Run, Who};
use crate::session::observe::situation::{PromptLine, Situation};
use crate::session::observe::{machine, place};
use crate::session::owner::{Owner, Session};
use crate::shell::{Class, Dialect, Program};
use crate::term::encode;

/// Signals after which a process goes on.
const MILD_SIGNALS: [&str; 7] = ["INT", "TSTP", "CONT", "WINCH", "USR1", "USR2", "INFO"];

#[derive(Default)]
pub struct Ruled {
    pub ruling: Ruling,
    /// What stands before the act on its line, if that is known.
    pub before: Option<String>,
    /// Tells the full-screen program from others, if one approval covers all keys for it.
    pub program: Option<String>,
}

/// The machines that the agent's line connects to, with `act`.
fn named_by(session: &Session, act: Option<&Act>) -> Vec<String> {
    let typed = act.map_or(String::new(), Act::characters);
    let line = session.state().shells.typing.agent_line.text().to_owned() + &typed;
    machine::named_in(&line)
}

/// The names of the other machine that `act` bears on, if a spawned session is on one or the act leads to one. There are none
/// for this machine, if the agent is on another.
pub fn machine_for(session: &Session, act: Option<&Act>, situation: &Situation) -> Option<Vec<String>> {
    if session.owner != Owner::Agent || matches!(act, Some(Act::Close(_) | Act::Resize { .. })) {
        return None;
    }
    let (mut names, on) = (named_by(session, act), machine::of(session, situation));
    let is_elsewhere = on.is_some() || !names.is_empty() || session.bounds.reach != Reach::Here;
    names.extend(on.into_iter().flatten());
    if let Reach::Connects(first) | Reach::Beside(first) = &session.bounds.reach {
        names.extend_from_slice(first);
    }
    is_elsewhere.then_some(names)
}

/// The mode that holds for `act`, where the session's own is `mode`.
pub fn mode_for(session: &Session, mode: Mode, act: Option<&Act>, situation: &Situation) -> Mode {
    let (persons_mode, is_beside) =
        (session.bounds.persons_mode.get(), matches!(session.bounds.reach, Reach::Beside(_)));
    match machine_for(session, act, situation) {
        None => mode,
        Some(_) if is_beside && named_by(session, act).is_empty() && place::of(session, situation).hops.is_empty() => {
            mode.max(persons_mode.unwrap_or(mode).min(Mode::Deny))
        }
        Some(_) => mode.max(floor(persons_mode)),
    }
}

/// The language in which a line is judged at the prompt that is up.
pub fn language(situation: &Situation) -> Language {
    let evidence = &situation.evidence;
    let of = |dialect: &Dialect| {
        let named = Language::NAMED.iter().find(|(name, _)| Some(*name) == dialect.language);
        named.map_or(Language::Unknown, |(_, language)| *language)
    };
    if let Some(shell) = situation.hooked() {
        return shell.kind.dialect().map_or(Language::Shell, of);
    }
    match situation.class() {
        Some(Class::Prompt(Program::Shell)) if evidence.dialect().is_some() => {
            let is_sure = !evidence.is_far() || Dialect::at(&situation.prompt).is_some();
            evidence.dialect().filter(|_| is_sure).map_or(Language::Unknown, of)
        }
        Some(Class::Prompt(Program::Shell)) if !evidence.is_far() => Language::Shell,
        // Junos has a shell's `user@host> `.
        Some(Class::Prompt(Program::Shell)) if !situation.prompt.trim_end().ends_with(['>', '#']) => Language::Shell,
        // The words of a command say too little: `docker exec -it mysql bash` leads to a shell.
        _ => Language::at(&situation.prompt, &|programs| evidence.foreground.any_of(programs).is_some()),
    }
}

/// Whether a pager or a full-screen program has the terminal, and no shell within that.
fn has_viewer(session: &Session, situation: &Situation) -> bool {
    let evidence = &situation.evidence;
    let may_be_multiplexer = evidence.caret.full_screen && evidence.is_far();
    let has_prompt = || situation.within_multiplexer(false).is_some_and(|seen| matches!(seen.class, Class::Prompt(_)));
    let is_multiplexer = || {
        evidence.is_multiplexer() || place::has_multiplexer(session, situation) || (may_be_multiplexer && has_prompt())
    };
    // An editor in a pane has text below its cursor, and a shell or its command has none.
    let has_shell = || is_multiplexer() && (has_prompt() || session.state().emulator.pane().is_clear_below);
    matches!(situation.class(), Some(Class::FullScreen | Class::Pager | Class::More)) && !has_shell()
}

fn listener(session: &Session, situation: &Situation, agent_line: &AgentLine) -> Listener {
    let (evidence, class) = (&situation.evidence, situation.class());
    let inner =
        evidence.caret.full_screen.then(|| situation.within_multiplexer(false)).flatten().map(|seen| seen.class);
    let is_prompt = |class: Option<Class>| matches!(class, Some(Class::Prompt(_)));
    let typed = situation.hooked().and_then(|shell| evidence.caret.before.strip_prefix(&shell.prompt.before));
    if situation.holder.is_none()
        && (situation.line == Some(PromptLine::Empty)
            || is_prompt(class)
            || (evidence.is_multiplexer() && is_prompt(inner)))
    {
        Listener::EmptyPrompt
    } else if typed.is_some_and(|typed| !typed.is_empty() && typed == agent_line.text()) && evidence.caret.ends_line() {
        Listener::ConfirmedLine
    } else if has_viewer(session, situation) && !is_prompt(inner) && situation.holder.is_none() {
        Listener::Viewer
    } else {
        Listener::Other
    }
}

/// Whether a line that the session knows to have been entered destroys.
fn has_destroyed(session: &Session) -> bool {
    let state = session.state();
    let (live, tracker) = (state.emulator.live(), &state.shells.tracker);
    let shown = live.lines.iter().filter_map(|line| Some(line.split_once("$ ").or_else(|| line.split_once("# "))?.1));
    let mut lines = tracker.commands().filter_map(|command| command.text.as_deref()).chain(shown);
    lines.any(|line| judge(line, Language::Shell).effect() == Effect::Destroys)
}

/// Whether the process `pid`, or else the foreground job, can only have been started by an agent.
fn is_agents_process(session: &Session, pid: Option<u32>) -> bool {
    let is_in_front =
        pid.is_none_or(|pid| session.tty.processes().iter().any(|process| process.pid == pid && process.foreground));
    let shells = &session.state().shells;
    let has_person_entered =
        shells.key_history.has_person_entered() || shells.tracker.commands().any(|command| command.by == Who::Person);
    let is_new = pid.is_some_and(|pid| !session.first_processes.contains(&pid));
    let has_agent_entered = shells.key_history.is_last_line_an_agents();
    (is_in_front && shells.is_agents_program()) || (is_new && has_agent_entered && !has_person_entered)
}

/// Rules on `act`, and has `agent_line` follow it.
pub fn rule(session: &Session, act: &Act, situation: &Situation, agent_line: &mut AgentLine) -> Result<Ruled> {
    let mut ruled = rule_on_act(session, act, situation, agent_line)?;
    ruled.ruling.judgement.recalls = ruled.ruling.judgement.recalls && has_destroyed(session);
    Ok(ruled)
}

fn rule_on_act(session: &Session, act: &Act, situation: &Situation, agent_line: &mut AgentLine) -> Result<Ruled> {
    let policy = &*session.bounds.policy.borrow();
    let just = |effect, reason, kind: &str| Ruling::unlisted(Judgement::of(effect, reason, kind));
    let ruling = match act {
        Act::Input(input) => return rule_on_input(session, input, situation, agent_line),
        Act::Run(Run { command: line, .. }) | Act::Start(line) => {
            *agent_line = AgentLine::default();
            Ruling::of(line, language(situation), policy)
        }
        Act::File(act) => {
            *agent_line = AgentLine::default();
            act.ruling(policy)
        }
        // It is judged again when it is typed, with what is then on the line.
        Act::Arm(arm) => {
            let keys = &encode(&arm.input, &session.output.modes(), false)?.writes.concat();
            let typing = Typing { keys, listener: Listener::EmptyPrompt, language: Language::Unknown, shown: "" };
            let mut ruling = AgentLine::default().follow(&typing, policy);
            ruling.judgement.add(Judgement::of(Effect::Unknown, "is typed later, to whatever is up then", ""));
            return Ok(Ruled { ruling, ..Ruled::default() });
        }
        Act::Resize { .. } => return Ok(Ruled::default()),
        Act::Signal { signal, pid } => {
            let signal = signal.trim().to_ascii_uppercase();
            let kind = format!("signal {signal}");
            match MILD_SIGNALS.contains(&signal.trim_start_matches("SIG")) {
                false if session.owner == Owner::Person && !is_agents_process(session, *pid) => {
                    just(Effect::Destroys, "ends or stops a process that may be yours", &kind)
                }
                _ => just(Effect::Changes, "signals a process", &kind),
            }
        }
        Act::Line(signal, _) => just(Effect::Changes, "signals the device", &format!("signal {signal}")),
        Act::Destroy if situation.job != Some(session.pid) && !is_agents_process(session, None) => {
            just(Effect::Destroys, "ends what runs in the window", "close")
        }
        Act::Close(_) | Act::Destroy => just(Effect::Changes, "ends the session", "close"),
        Act::Clear => just(Effect::Changes, "empties the scrollback", "clear"),
    };
    Ok(Ruled { ruling, before: Some(String::new()), program: None })
}

fn rule_on_input(session: &Session, input: &Input, situation: &Situation, agent_line: &mut AgentLine) -> Result<Ruled> {
    let (listener, caret) = (listener(session, situation, agent_line), &situation.evidence.caret);
    let has_line = situation.holder.is_some() || situation.line == Some(PromptLine::Occupied);
    if has_line && agent_line.text().is_empty() && listener != Listener::Viewer {
        agent_line.lose_track();
    }
    let before = match listener {
        Listener::EmptyPrompt => Some(String::new()),
        _ => agent_line.is_known().then(|| agent_line.text().into()),
    };
    let keys = &encode(input, &session.output.modes(), situation.pastes(input))?.writes.concat();
    let shown = &if caret.ends_line() { caret.before.clone() } else { format!("{}{}", caret.before, caret.after) };
    // What a program doesn't read is left for the shell.
    let is_at_prompt = situation.sees_prompt() || listener == Listener::EmptyPrompt || situation.holder.is_some();
    let language = if is_at_prompt { language(situation) } else { Language::Shell };
    let earlier = agent_line.text().to_owned();
    let mut ruling = agent_line.follow(&Typing { keys, listener, language, shown }, &session.bounds.policy.borrow());
    // What the history or a completion brings differs from one time to the next.
    let before = before.filter(|_| !ruling.unclear);
    let program = has_viewer(session, situation)
        .then(|| rule_on_viewer(session, &earlier, keys, situation, &mut ruling))
        .flatten();
    Ok(Ruled { ruling, before, program })
}

/// Gives `ruling` what `keys` do in a pager or a full-screen program. Returns that program, if one approval covers it.
fn rule_on_viewer(
    session: &Session,
    earlier: &str,
    keys: &str,
    situation: &Situation,
    ruling: &mut Ruling,
) -> Option<String> {
    let evidence = &situation.evidence;
    let is_agents = {
        let state = session.state();
        let shells = &state.shells;
        state.shows_open_run()
            || shells.is_agents_program()
            || (session.owner != Owner::Person && shells.drafts.person_at.is_none())
    };
    let is_pager = situation.class() != Some(Class::FullScreen);
    ruling.judgement = viewer::escapes(&format!("{earlier}{keys}"));
    if is_pager && viewer::only_moves(keys) {
        // It only looks, and in a pager that an agent's command has opened it is part of that command.
        (ruling.unlisted, ruling.unclear) = (!is_agents, false);
        return None;
    } else if ruling.judgement.effect() == Effect::Destroys {
        return None;
    }
    ruling.judgement = match is_agents {
        true => Judgement::of(Effect::Unknown, "types into a full-screen program; yes covers all keys for that", ""),
        false => {
            Judgement::of(Effect::Destroys, "types into a program that you opened; yes covers all keys for that", "")
        }
    };
    // A local program keeps its job while it leaves the screen for a command.
    let stay = session.output.stay().filter(|_| evidence.is_far());
    Some(format!("program {:?} {:?} {stay:?}", situation.job, situation.enclosing))
}
