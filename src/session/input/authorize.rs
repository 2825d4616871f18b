//! Decides, with the terminal as it is, whether one act of an agent's may go ahead, is refused, or needs the
//! person's approval. Every route by which an agent acts on a session asks here.

use std::cell::RefCell;

use tokio::time::Instant;

use super::act::Act;
use super::audit::Storing;
use super::bounds::off_on_that_machine;
use super::file_place::{check_prompt, no_way_out};
use super::help_key;
use super::interrupt::check_not_overtaken;
use super::password;
use super::request::{Context, Question, Stop, Trust};
use super::ruling::{Ruled, mode_for, rule};
use crate::gate::{AgentLine, Request};
use crate::judge::Finding;
use crate::model::limits::APPROVAL_BYTES;
use crate::model::{Code, Error, Input, Mode, Place, Recipient, Result, Run, Ties, Whereabouts, Who, timers, visible};
use crate::session::observe::place;
use crate::session::observe::place::Sent;
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::shell::multiplexer::Client;
use crate::shell::{Kind, is_password, text};
use crate::term::mask_in;

/// How much of the text so far is kept, to find a mask that is typed in pieces.
const TAIL_BYTES: usize = 32;

impl Context {
    fn of(session: &Session, situation: &Situation, by_text: bool) -> Self {
        Self {
            job: session.tty.job(),
            login: situation.hooked().map(|shell| shell.login.clone()),
            command: situation.current.as_ref().map(|(id, _)| *id),
            full_screen: situation.evidence.caret.full_screen,
            prompt: by_text.then(|| text::without_counters(&situation.prompt)),
        }
    }
}

/// What the check has found, for those who act on it.
#[derive(Default)]
pub struct Findings {
    /// Whether it would be typed at a password prompt.
    pub secret: bool,
    /// What the audit may have of it, once it is being typed.
    pub storing: Option<Storing>,
    /// The line once it is typed.
    agent_line: AgentLine,
}

/// One attempt at one act.
pub struct Authorization<'a> {
    pub session: &'a Session,
    pub who: &'a Who,
    pub act: &'a Act,
    /// What its sender believes that it will go to, or for an armed input, what that was armed at.
    pub ties: Ties,
    pub armed_at: Option<Whereabouts>,
    /// When its call was made, unless the person has approved it since.
    pub made: Option<Instant>,
    pub approved: Option<Context>,
    /// Whether it was approved when it was armed, for whatever the terminal would then be doing.
    pub approved_ahead: bool,
    /// Whether the person has asked to have it on their prompt instead.
    pub edits: bool,
    pub findings: RefCell<Findings>,
}

/// Refuses text that has a mask in it, which would be written back in place of the secret.
pub fn check_unmasked(text: &str) -> Result<()> {
    let Some(mask) = mask_in(text) else { return Ok(()) };
    let message = format!(
        "the text has {mask}, which stands for a secret that you can't see and would replace it; change only the parts \
         that you can see, or ask the person"
    );
    Err(Error::new(Code::Policy, message))
}

impl<'a> Authorization<'a> {
    pub fn new(session: &'a Session, who: &'a Who, act: &'a Act, ties: Ties) -> Self {
        let findings = RefCell::default();
        Self {
            session,
            who,
            act,
            ties,
            armed_at: None,
            made: None,
            approved: None,
            approved_ahead: false,
            edits: false,
            findings,
        }
    }

    pub fn is_approved(&self) -> bool {
        self.approved.is_some()
    }

    /// The tightest mode in which the act may go on.
    pub fn check(&self, situation: &Situation) -> Result<Mode, Stop> {
        let (session, mode) = (self.session, self.session.keyboard.gate().admit()?);
        let mut findings = self.findings.borrow_mut();
        *findings = Findings { storing: findings.storing.take(), ..Findings::default() };
        check_not_overtaken(session, self.who, self.act, self.made)?;
        if session.keyboard.is_kept() && matches!(self.act, Act::Input(_) | Act::Run(_) | Act::File(_)) {
            return Err(Error::new(Code::Busy, "a file is passing through the terminal; wait, and try again").into());
        } else if self.is_own_to_stop(situation) {
            return Ok(Mode::Ask);
        }
        if let Act::Input(_) = self.act {
            findings.secret = !self.act.is_ctrl_c() && password::check(session, self.who, situation)?;
        } else if let Act::Arm(arm) = self.act {
            findings.secret = is_password(&format!("{}:", arm.after));
        }
        self.check_place(situation)?;
        if let Act::File(act) = self.act {
            check_prompt(session, situation, act)?;
        }
        let (mut agent_line, tail) = {
            let typing = &session.state().shells.typing;
            (typing.agent_line.clone(), typing.tail.clone())
        };
        check_unmasked(&(tail + &self.act.characters()))?;
        help_key::check(session, self.act, agent_line.text(), situation)?;
        let (mode, policy) = (mode_for(session, mode, Some(self.act), situation), &*session.bounds.policy.borrow());
        if mode > Mode::Ask {
            return Err(off_on_that_machine().into());
        }
        let ruled = rule(session, self.act, situation, &mut agent_line)?;
        findings.agent_line = agent_line;
        let verdict = ruled.ruling.verdict(mode, policy)?;
        if self.approved_ahead || (self.is_approved() && matches!(self.act, Act::Arm(_))) {
            return Ok(Mode::Ask);
        } else if let Some(approved) = &self.approved {
            self.check_context(approved, situation)?;
            return Ok(Mode::Ask);
        } else if let Some(granted) = verdict {
            return Ok(granted);
        }
        let Question { request, context, trust } = self.question(ruled, mode, situation);
        let trusts = |key: &String| session.approvals.trusts(key);
        if trust.text.iter().any(trusts) || (!trust.alike.is_empty() && trust.alike.iter().all(trusts)) {
            return Ok(Mode::Ask);
        } else if trust.program.iter().any(trusts) {
            return Ok(Mode::Review);
        }
        Err(Stop::Ask(
            Question { request: within_limit(Request { is_secret: findings.secret, ..request })?, context, trust }
                .into(),
        ))
    }

    fn question(&self, Ruled { ruling, before, program }: Ruled, mode: Mode, situation: &Situation) -> Question {
        let (session, (kind, verb, text)) = (self.session, self.act.describe());
        let diff = if let Act::File(act) = self.act { act.diff.as_deref() } else { None };
        let text = diff.map_or(text.clone(), |diff| format!("{text}\n{diff}"));
        let (policy, caret) = (&*session.bounds.policy.borrow(), &situation.evidence.caret);
        let (place, login) = shown_place(session, situation);
        let kinds = ruling.kinds(mode, policy).unwrap_or_default();
        let key = |found: &Finding| format!("alike {login} {:?} {} {}", found.machine, found.reason, found.kind);
        let trust = Trust {
            text: before.map(|before| match self.act {
                Act::Run(_) => format!("send {text}\n"),
                _ => format!("{kind} {before}{text}"),
            }),
            alike: kinds.iter().map(key).collect(),
            program: program.filter(|_| mode < Mode::Ask && !ruling.is_by_rule(policy)),
        };
        let alike: Vec<&str> = kinds.iter().map(|found| found.kind.as_str()).collect();
        let is_each_key = mode == Mode::Ask && !ruling.is_by_rule(policy) && situation.evidence.caret.full_screen;
        let request = Request {
            who: self.who.label(),
            verb: verb.into(),
            text,
            is_diff: diff.is_some(),
            editable: self.is_editable(situation),
            place,
            reason: if is_each_key { "the mode is ask".into() } else { ruling.reason(policy) },
            alike: (!alike.is_empty()).then(|| alike.join(", ")),
            ..Request::default()
        };
        let by_text = situation.classified.is_some()
            && !caret.full_screen
            && !caret.is_blank()
            && situation.quiet >= timers::LINE_STANDS;
        Question { request, context: Context::of(session, situation, by_text), trust }
    }

    /// Refuses an input whose sender has yet to learn that its connection has ended.
    pub fn check_connection(&self, situation: &Situation) -> Result<()> {
        let is_lost = |seen: &Whereabouts| seen.has_lost_connection(&place::of(self.session, situation));
        if self.ties.seen.as_ref().is_some_and(is_lost) { self.check_place(situation) } else { Ok(()) }
    }

    /// Refuses an input that would go elsewhere than its sender believes.
    pub fn check_place(&self, situation: &Situation) -> Result<()> {
        let sent = match self.act {
            Act::Run(_) | Act::File(_) => Sent::Command,
            Act::Input(_) if self.act.is_ctrl_c() => Sent::Interrupt,
            Act::Input(_) => Sent::Keys,
            // It is for whatever prints its pattern.
            Act::Arm(_) => Sent::Command,
            _ => return Ok(()),
        };
        let (session, mut now) = (self.session, place::of(self.session, situation));
        // The agent has vouched for a prompt that can't be told.
        let is_command = matches!(self.act, Act::Run(_) | Act::File(_));
        if is_command && !now.is_at_prompt() {
            (now.place, now.recipient) = (Place::Prompt(now.text.clone()), Recipient::Repl);
        }
        if self.armed_at.as_ref().is_some_and(|then| then.has_lost_connection(&now)) {
            return Err(place::refusal(session, "the connection has ended", &now));
        }
        let counts =
            |then: &&Whereabouts| !matches!(self.act, Act::Arm(_)) || then.refused || then.has_lost_connection(&now);
        let believed = self.ties.believed.as_ref().filter(|_| is_command);
        let mut all = believed.into_iter().chain(self.ties.seen.as_ref().filter(counts));
        all.try_for_each(|then| place::check(session, self.who, sent, then, &now))
    }

    /// Whether it only interrupts what the agent itself has started or half typed.
    fn is_own_to_stop(&self, situation: &Situation) -> bool {
        let is_int = |name: &str| name.trim().to_ascii_uppercase().trim_start_matches("SIG") == "INT";
        let interrupts =
            self.act.is_ctrl_c() || matches!(self.act, Act::Signal { signal, pid: None } if is_int(signal));
        interrupts
            && (situation.runs_for(self.who)
                || situation.holder.as_ref().is_some_and(|holder| holder.is_with(self.who)))
    }

    fn check_context(&self, approved: &Context, situation: &Situation) -> Result<()> {
        if *approved == Context::of(self.session, situation, approved.prompt.is_some()) {
            return Ok(());
        }
        let why = "the terminal had moved on when the person approved it";
        Err(place::refusal(self.session, why, &place::of(self.session, situation)))
    }

    fn is_editable(&self, situation: &Situation) -> bool {
        let text = match self.act {
            Act::Run(run) => &run.command,
            Act::Input(Input::Text { text, .. }) if situation.hooked().is_some() || situation.sees_prompt() => text,
            _ => return false,
        };
        let pastes = situation.evidence.pastes && !situation.evidence.caret.full_screen;
        !text.trim_end_matches(['\r', '\n']).contains(|c: char| c.is_control() && !(pastes && matches!(c, '\n' | '\t')))
    }

    /// What is entered for `run`, at a shell of this `kind`. In a pane, `client` is the tmux client that leads to us.
    pub fn line(&self, run: &Run, kind: Kind, client: Option<&Client>) -> String {
        match self.act {
            Act::File(act) => act.helper.line(kind, client),
            _ => run.command.clone(),
        }
    }

    /// Refuses a transfer in a pane, unless its shell `has_client` to write to.
    pub fn check_pane(&self, has_client: bool) -> Result<()> {
        if matches!(self.act, Act::File(_)) && !has_client { Err(no_way_out()) } else { Ok(()) }
    }

    /// Notes that the act is about to be typed, and marks that place in the recording.
    pub fn typing(&self, situation: &Situation) {
        let (session, mut findings) = (self.session, self.findings.borrow_mut());
        let storing = Storing::typed(session, self.act, situation, findings.secret);
        let text = || match storing {
            Storing::All => session.masker.command(&self.act.describe().2),
            Storing::Secret => "(at a password prompt)".into(),
            Storing::Unseen | Storing::Echoed(..) => "(types)".into(),
        };
        session.host.mark_recording(&|| visible(&format!("{}: {}", self.who.label(), text())));
        findings.storing = Some(storing);
    }

    /// Notes that the act has been typed, `whole` or not.
    pub fn typed(&self, whole: bool) {
        if let Act::File(act) = self.act {
            // sudo may want the person's password.
            self.session.keyboard.keep(act.helper.id, !act.helper.sudo);
        }
        let Findings { agent_line, secret, .. } = &mut *self.findings.borrow_mut();
        let typing = &mut self.session.state().shells.typing;
        let text = if *secret { String::new() } else { std::mem::take(&mut typing.tail) + &self.act.characters() };
        typing.tail = text[text.ceil_char_boundary(text.len().saturating_sub(TAIL_BYTES))..].into();
        typing.agent_line = if *secret { AgentLine::default() } else { std::mem::take(agent_line) };
        if !whole {
            typing.agent_line.lose_track();
        }
    }
}

/// Refuses a request that is too long to be shown.
pub fn within_limit(request: Request) -> Result<Request> {
    if request.text.len() > APPROVAL_BYTES {
        let message =
            format!("this needs the person's approval, and they can be shown {APPROVAL_BYTES} bytes; send it in parts");
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(request)
}

/// Where an input would go, for the person, and the same without the folder.
fn shown_place(session: &Session, situation: &Situation) -> (String, String) {
    match place::of(session, situation) {
        Whereabouts { place: Place::Shell(login), recipient: Recipient::Shell, .. } => {
            (login.to_string(), format!("{}@{}", login.user, login.host))
        }
        Whereabouts { place: Place::Shell(login), .. } if !situation.evidence.is_far() => {
            (format!("a program started at {login}"), format!("{}@{}", login.user, login.host))
        }
        Whereabouts { text, connection, hops, .. } => {
            let shown =
                if situation.sees_prompt() { format!("at the prompt {:?}", text.trim()) } else { String::new() };
            // Two machines may have the same prompt.
            (shown, format!("{connection:?} {hops:?} {}", text.split(':').next().unwrap_or_default()))
        }
    }
}
