//! Types an agent's text or keys: takes a turn, encodes them for the program's modes, has them
//! checked, and writes them.

use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::authorize::Authorization;
use super::mouse;
use super::request::Stop;
use crate::gate::Receiver;
use crate::model::{
    Caret, Code, Discipline, Done, Error, Input, Mode, Place, Recipient, Result, State, Typed, Whereabouts, Who, timers,
};
use crate::session::event::Keys;
use crate::session::observe::place;
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::session::turn::held::{Turn, not_read};
use crate::session::turn::recipient::{ERASE_LINE, INTERRUPT};
use crate::session::turn::serial_echo::Check;
use crate::session::turn::take::Purpose;
use crate::shell::{Class, Phase, Program, Shell, text};
use crate::term::{PASTE_END, PASTE_START, encode, expect_echo, finish_last_key, is_echoed, strokes};

/// Text up to this size, on one line, is typed the same in every mode.
const PLAIN_BYTES: usize = 200;

struct Send<'a> {
    authorization: &'a Authorization<'a>,
    input: &'a Input,
}

impl Purpose for Send<'_> {
    /// What the mouse reports, if the input uses it.
    type Choice = Option<Vec<u8>>;

    /// A line that a program doesn't read is left for the shell behind it.
    fn choose(&self, situation: &Situation) -> Result<Self::Choice> {
        let (session, seen) = (self.authorization.session, self.authorization.ties.seen.as_ref());
        let is_for_program = seen.is_some_and(|seen| {
            matches!(seen.recipient, Recipient::Program | Recipient::Question) && seen.job == situation.job
        });
        let has_shell_behind = situation.enclosing.is_some() || situation.job != Some(session.pid);
        let text = self.authorization.act.characters();
        let is_line = matches!(self.input, Input::Text { .. }) && text.trim_start().contains('\n');
        let is_starting = |shell: &Shell| shell.submits && shell.phase == Phase::Entered && !situation.needs_asking;
        if is_for_program
            && has_shell_behind
            && is_line
            && situation.evidence.is_busy()
            && situation.evidence.line_mode()
        {
            let message = "the program isn't reading its terminal, so the shell would get this when it ends; wait with \
                           read, or give after. Its last lines:";
            return Err(Error::new(Code::NotReady, message));
        } else if is_line && situation.evidence.is_far() && situation.shell.as_ref().is_some_and(is_starting) {
            // Text that comes as its tty changes modes can't be erased, should the Enter be held back.
            return Err(Error::new(
                Code::NotReady,
                "the shell has yet to start the last line; wait with read. Its last lines:",
            ));
        } else if is_line && is_behind_others(session, situation, self.authorization.who) {
            let message = "someone else has entered a line that the shell has yet to read, and this would run wherever that \
                           leads; wait with read. Its last lines:";
            return Err(Error::new(Code::NotReady, message));
        }
        // If the program has gone, that is what its sender must be told.
        mouse::reports(session, self.input, situation)
            .or_else(|error| self.authorization.check_place(situation).and(Err(error)))
    }

    fn authorize(&self, situation: &Situation) -> Result<Mode, Stop> {
        self.authorization.check(situation)
    }

    fn check_connection(&self, situation: &Situation) -> Result<()> {
        self.authorization.check_connection(situation)
    }

    fn tests_prompt(&self, situation: &Situation, _: &Self::Choice) -> bool {
        let is_text = matches!(self.input, Input::Text { .. });
        let may_have_keys = situation.keys_unseen && situation.pressed_by.is_none() && situation.hooked().is_some();
        is_text
            && (situation.pressed_by == Some(Who::Person) || may_have_keys)
            && situation.holder.is_none()
            && (situation.at_shell_prompt() || situation.class() == Some(Class::Prompt(Program::Shell)))
    }

    /// An agent can always interrupt its own command, and clear the line of an agent that has gone.
    fn overrides(&self, situation: &Situation) -> bool {
        self.authorization.act.is_ctrl_c()
            && (situation.runs_for(self.authorization.who) || matches!(situation.holder, Some(Who::Agent(_))))
    }
}

/// Whether a line from `who` would wait for a hooked shell behind another's, with no program seen to be reading.
fn is_behind_others(session: &Session, situation: &Situation, who: &Who) -> bool {
    let is_ahead = {
        let tracker = &session.state().shells.tracker;
        // Once the first of several lines has begun, the others are no longer counted.
        let by = tracker.ahead().or(situation.pressed_by.as_ref().filter(|_| tracker.may_have_ahead()));
        by.is_some_and(|by| !by.is_with(who))
    };
    let is_busy = situation.hooked().is_none() && situation.shell.as_ref().is_some_and(|shell| shell.serial.is_some());
    if !is_ahead || !is_busy {
        return false;
    }
    // Lines that were entered within ssh were for the other machine, which has long read them.
    let here = place::of(session, situation);
    let is_own_shell = matches!(here.place, Place::Shell(_))
        && !here.within.is_some_and(|id| here.hops.contains(&id) && situation.enclosing == Some(id));
    is_own_shell && matches!(here.recipient, Recipient::Shell | Recipient::Unknown)
}

/// Waits between two writes, and fails unless the second would go to the program that the first did. `text` was typed at `prompt`.
async fn wait_between(turn: &mut Turn<'_>, prompt: &Caret, text: &str, pauses: bool) -> Result<()> {
    if turn.see_read().await?.is_some() {
        return Err(not_read());
    } else if turn.awaits_echo() && prompt.full_screen {
        turn.see_answered().await?;
    } else if turn.awaits_echo() {
        turn.see_echoed(prompt, text).await?;
    }
    if pauses {
        sleep(timers::BETWEEN_WRITES).await;
        turn.check_target().await?;
    }
    Ok(())
}

/// Beyond ssh: waits for the answer to the last Enter. Text that comes as a far tty changes modes can't be erased.
async fn see_last_enter_answered(session: &Session) {
    let mut changes = session.changes();
    let unanswered = || {
        let state = session.state();
        state.shells.last_enter.filter(|&enter| enter >= state.last_output)
    };
    if let Some(enter) = unanswered().filter(|_| Situation::of(session).evidence.is_far()) {
        let _ = timeout_at(enter + timers::ECHO, changes.wait_for(|| unanswered().is_none())).await;
    }
}

/// Whether the question at `prompt` is no longer up.
fn is_answered(session: &Session, prompt: &Caret) -> bool {
    let caret = session.state().emulator.caret();
    caret.line != prompt.line || (caret.before != prompt.before && text::is_question(&caret.before))
}

/// Whether `text` may answer a question by itself, as one key does for `read -n1`.
fn takes_one_key(turn: &Turn<'_>, text: &str) -> bool {
    let is_raw = !turn.session.tty.discipline().is_some_and(Discipline::is_line_mode);
    turn.target.here.recipient == Recipient::Question && text.trim_end_matches('\r').chars().count() == 1 && is_raw
}

/// Refuses `text` if the session's encoding lacks one of its characters.
pub fn check_encodable(session: &Session, text: &str) -> Result<()> {
    let lacking =
        session.encoding.and_then(|encoding| Some((encoding, text.chars().find(|&c| encoding.encode(c).is_none())?)));
    lacking.map_or(Ok(()), |(encoding, c)| {
        Err(Error::bad_argument(format!("this session speaks {encoding}, which has no {c:?}; leave that out")))
    })
}

/// Refuses `bytes` if they would not arrive whole.
pub fn check_intact(session: &Session, bytes: &str, line_editor: bool) -> Result<()> {
    check_encodable(session, bytes)?;
    let tty = session.tty.discipline();
    let gate = session.keyboard.gate();
    gate.check_intact(
        bytes,
        &Receiver { tty, relay: session.link.relay, line_editor, foreground: &|| session.tty.foreground() },
    )
}

/// Puts `text` on the prompt without Enter, as the person's own unfinished line.
pub async fn put_on_prompt(turn: &mut Turn<'_>, situation: &Situation, text: &str) -> Result<()> {
    let (session, evidence, text) = (turn.session, &situation.evidence, text.trim_end_matches(['\r', '\n']));
    let pastes = evidence.pastes && text.contains(['\n', '\t']);
    if !pastes && text.contains(char::is_control) {
        return Err(Error::new(Code::NotReady, "this prompt can't hold several lines to edit; ask again"));
    }
    let bytes = if pastes { format!("{PASTE_START}{text}{PASTE_END}") } else { text.into() };
    check_intact(session, &bytes, evidence.pastes)?;
    let keys =
        Keys { by: Who::Person, strokes: strokes(bytes.as_bytes()), tty: evidence.tty, presses: situation.presses };
    session.keyboard.announce(&[], Some(keys));
    turn.write_all(bytes.as_bytes(), b"").await
}

pub fn taken() -> Error {
    Error::new(Code::Declined, "the person took it to edit, so it is now their line; read shows what they make of it")
}

/// Gives an agent's text to the person to edit, after which it is theirs.
pub async fn offer(authorization: &Authorization<'_>, input: &Input, deadline: Instant) -> Result<Done, Stop> {
    let (mut turn, situation, _) =
        Turn::take(authorization.session, authorization.who, &Send { authorization, input }, deadline).await?;
    if let Input::Text { text, .. } = input {
        put_on_prompt(&mut turn, &situation, text).await?;
    }
    Err(taken().into())
}

pub async fn type_in(authorization: &Authorization<'_>, input: &Input, deadline: Instant) -> Result<Typed, Stop> {
    let (session, who) = (authorization.session, authorization.who.clone());
    let one_line = |text: &str| !text.trim_end_matches('\n').contains(['\n', '\r']);
    let plain = matches!(input, Input::Text { text, .. } if text.len() <= PLAIN_BYTES && one_line(text) && !text.contains('\t'));
    // After Enter, a shell needs a moment to hand the terminal over, and the command to set its modes.
    if !plain && timeout_at(deadline, session.turn.acquire()).await.is_ok() {
        let last_enter = session.state().shells.last_enter;
        if let Some(last) = last_enter {
            sleep_until(last + timers::SETTLED).await;
        }
    }
    if matches!(input, Input::Text { .. }) {
        let _ = timeout_at(deadline, see_last_enter_answered(session)).await;
    }
    let (mut turn, situation, reports) = Turn::take(session, &who, &Send { authorization, input }, deadline).await?;
    let (modes, tty) = (session.output.modes(), situation.evidence.tty);
    let mut keys = encode(input, &modes, situation.pastes(input))?;
    // The rules have seen the old codes, which they know.
    keys.writes.iter_mut().for_each(|write| finish_last_key(write, &modes));
    let all = keys.writes.concat();
    check_intact(session, &all, situation.evidence.pastes)?;

    let now = session.snapshot(None);
    let at = now.live.position(now.full_screen().map_or(&[], |screen| &screen.rows));
    if let Some(reports) = reports {
        let typed = Typed { at, earlier: earlier(session, &who, &situation), ..Typed::default() };
        return Ok(mouse::press(authorization, &mut turn, &situation, &reports, typed).await?);
    }
    // The echo will be masked as the rest of the cursor's line.
    let typed: String = keys
        .text
        .split_inclusive(['\r', '\n'])
        .enumerate()
        .map(|(at, line)| {
            let (text, end) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
            session.masker.after(if at == 0 { &situation.evidence.caret.before } else { "" }, text) + end
        })
        .collect();
    let is_secret = authorization.findings.borrow_mut().secret;
    let mut echo = expect_echo(&typed, keys.enter, tty, &now.live, now.full_screen()).filter(|_| !is_secret);
    let earlier = earlier(session, &who, &situation);
    let (strokes, presses) = (strokes(all.as_bytes()), situation.presses);
    authorization.typing(&situation);
    session.keyboard.announce(all.as_bytes(), Some(Keys { by: who, strokes, tty, presses }));

    // Half a command must not wait for somebody's Enter. Where no prompt is sure to be up, Ctrl-C could end a program.
    let may_be_command = turn.target.here.recipient != Recipient::Question;
    let is_in_pane = || turn.target.here.view.is_some() && session.state().emulator.pane().is_clear_below;
    let is_on_line = !situation.evidence.caret.full_screen || is_in_pane();
    let cleanup = match situation.at_shell_prompt() {
        true if keys.pasted || one_line(&keys.text) => INTERRUPT,
        false if may_be_command && keys.enter && turn.awaits_echo() && is_on_line => ERASE_LINE,
        _ => b"",
    };
    let is_hidden = is_secret || matches!(situation.state(), State::FullScreen | State::Pager);
    let check = match situation.hooked() {
        _ if is_hidden || matches!(input, Input::Keys(_)) => Check::None,
        // It has echoed its hook, so silence means that it is slow, and what it has got is unknown.
        Some(_) => Check::Always,
        None => Check::IfEchoed,
    };
    let is_one_key = takes_one_key(&turn, &keys.text) && !is_secret && !situation.evidence.pastes && !situation.polled;
    let pauses = keys.writes.len() > 1 || is_one_key;
    let awaits_echo = turn.awaits_echo() && !is_secret && (keys.pasted || one_line(&keys.text));
    if let [only] = &mut keys.writes[..]
        && keys.enter
        && only.len() > 1
        && (is_one_key || awaits_echo)
    {
        only.pop();
        keys.writes.push("\r".into());
    }
    let (mut taken, mut expected, mut stopped, mut unechoed, mut outrun) = (0, 0, None, false, false);
    for write in &keys.writes {
        if expected > 0 {
            let is_last_enter = write == "\r" && expected + 1 == all.len();
            match wait_between(&mut turn, &situation.evidence.caret, &keys.text, pauses).await {
                Ok(()) => outrun = is_one_key && is_answered(session, &situation.evidence.caret),
                Err(error) if is_last_enter && has_ended_it(&turn, &error) => outrun = true,
                Err(error) => stopped = Some(error),
            }
            if let Some(echo) = echo.as_mut().filter(|_| turn.awaits_echo()) {
                let (line, prompt) = (session.state().emulator.caret().before, &situation.evidence.caret.before);
                echo.is_overdue = !line.ends_with(typed.trim_end()) && !is_echoed(&[&line], 0, prompt)(&typed);
            }
            if outrun || stopped.is_some() {
                break;
            }
        }
        expected += write.len();
        let then = if expected < all.len() { cleanup } else { b"" };
        let written = turn.write_checked(write, check, [cleanup, then], &mut taken).await;
        (unechoed, stopped) = (unechoed || written == Ok(false), written.err());
        if taken < expected || stopped.is_some() {
            break;
        }
    }
    echo.iter_mut().for_each(|echo| echo.is_overdue |= unechoed);
    if taken > 0 {
        authorization.typed(taken == all.len() && stopped.is_none());
    }
    if keys.enter && !turn.target.has_entered && situation.hooked().is_some() {
        forget_enter(session);
    } else if keys.enter {
        session.state().shells.last_enter = Some(Instant::now());
    }
    match stopped {
        Some(error) if taken == 0 || (error.code == Code::Changed && !turn.target.has_entered) => Err(error.into()),
        _ => {
            let ended = || Error::new(Code::Changed, "the program ended, so the rest was held back; read");
            let stopped = stopped.map(|error| if error.code == Code::Changed { ended() } else { error });
            let (dropped_draft, here) = (situation.holder == Some(Who::Person), Some(turn.target.here.clone()));
            let total = if outrun { taken } else { all.len() };
            Ok(Typed {
                at,
                echo,
                taken,
                total,
                stopped,
                earlier,
                dropped_draft,
                unechoed,
                outrun,
                here,
                unaudited: false,
            })
        }
    }
}

/// Forgets the command that an Enter would have begun, which was announced and then held back.
fn forget_enter(session: &Session) {
    session.catch_up();
    let tracker = &mut session.state().shells.tracker;
    let phantom = tracker.current().filter(|command| command.by != Who::Person && !command.started);
    phantom.map(|command| command.id).into_iter().for_each(|id| tracker.withdraw(id));
}

/// Whether `error` only says that the program has read the text and then ended, while the terminal's connection stands.
fn has_ended_it(turn: &Turn<'_>, error: &Error) -> bool {
    let is_lost = |now: &Whereabouts| turn.target.here.has_lost_connection(now);
    !turn.target.has_missed
        && !turn.target.here.is_at_prompt()
        && error.here.as_deref().is_some_and(|now| !is_lost(now))
}

/// The last command whose end says nothing about what `who` is about to type.
fn earlier(session: &Session, who: &Who, situation: &Situation) -> u64 {
    // dash gives no sign of running a line that was typed ahead, so an end could be either's.
    let keys_unseen = situation.shell.as_ref().is_some_and(|shell| !shell.edits) && situation.state() == State::Running;
    let state = session.state();
    let latest = state.shells.tracker.latest_by(who);
    latest.filter(|command| command.outcome.is_some() || keys_unseen).map_or(0, |command| command.id)
}
