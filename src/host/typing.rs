//! Types an agent's text or keys: takes a turn, encodes them for the program's modes, has them
//! checked, and writes them.

use std::time::{Duration, Instant};

use tokio::time::{sleep, sleep_until, timeout_at};

use super::activity::Keys;
use super::consent::Consent;
use super::pacing::Check;
use super::run;
use super::session::Session;
use super::situation::Situation;
use super::turn::{Purpose, Turn};
use crate::gate::Receiver;
use crate::model::{Code, Done, Error, Input, Mode, Result, State, Typed, Who};
use crate::sys::lock;
use crate::term::{PASTE_END, PASTE_START, encode, expect_echo, strokes};

/// The pause between writes. Some programs take a CR within 120 ms of a burst as pasted, and a key
/// within 100 ms of Escape as Alt and that key.
const BETWEEN_WRITES: Duration = Duration::from_millis(150);

/// After Enter, a shell needs a moment to hand the terminal over, and the command to set its modes.
const HAND_OVER: Duration = Duration::from_millis(60);

/// Text up to this size, on one line, is typed the same in every mode.
const PLAIN_BYTES: usize = 200;

struct Send<'a> {
    consent: &'a Consent<'a>,
    input: &'a Input,
}

impl Purpose for Send<'_> {
    type Choice = ();

    fn choose(&self, _: &Situation) -> Result<()> {
        Ok(())
    }

    fn consent(&self, situation: &Situation) -> Result<Mode> {
        self.consent.check(situation)
    }

    fn tests_prompt(&self, situation: &Situation, (): &()) -> bool {
        let is_text = matches!(self.input, Input::Text { .. });
        let may_be_stirred = situation.unseen && situation.stirred.is_none() && situation.hooked().is_some();
        is_text
            && (situation.stirred == Some(Who::Person) || may_be_stirred)
            && situation.holder.is_none()
            && situation.at_shell_prompt()
    }

    /// An agent can always interrupt its own command, and clear the line of an agent that has gone.
    fn overrides(&self, situation: &Situation) -> bool {
        self.consent.act.is_ctrl_c()
            && (situation.runs_for(self.consent.who) || matches!(situation.holder, Some(Who::Agent(_))))
    }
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
    let tty = session.link.discipline();
    let gate = session.keyboard.with_gate(|gate| gate.clone());
    gate.check_intact(
        bytes,
        &Receiver { tty, relay: session.link.relay(), line_editor, foreground: &|| session.link.foreground() },
    )
}

/// Puts `text` on the prompt without Enter, as the person's own unfinished line.
pub async fn put_on_prompt(turn: &mut Turn<'_>, situation: &Situation, text: &str) -> Result<()> {
    let (session, scene, text) = (turn.session, &situation.scene, text.trim_end_matches(['\r', '\n']));
    let pastes = scene.pastes && text.contains(['\n', '\t']);
    if !pastes && text.contains(char::is_control) {
        return Err(Error::new(Code::NotReady, "this prompt can't hold several lines to edit; ask again"));
    }
    let bytes = if pastes { format!("{PASTE_START}{text}{PASTE_END}") } else { text.into() };
    check_intact(session, &bytes, scene.pastes)?;
    let keys = Keys {
        by: Who::Person,
        strokes: strokes(bytes.as_bytes()),
        tty: scene.tty,
        at: Instant::now(),
        presses: situation.presses,
    };
    session.feed.typed(&[], Some(keys));
    turn.write_all(bytes.as_bytes(), b"").await
}

/// Gives an agent's text to the person to edit, after which it is theirs.
pub async fn offer(consent: &Consent<'_>, input: &Input, deadline: Instant) -> Result<Done> {
    let (mut turn, situation, ()) =
        Turn::take(consent.session, consent.who, &Send { consent, input }, deadline).await?;
    if let Input::Text { text, .. } = input {
        put_on_prompt(&mut turn, &situation, text).await?;
    }
    Err(run::taken())
}

pub async fn type_in(consent: &Consent<'_>, input: &Input, deadline: Instant) -> Result<Typed> {
    let (session, who) = (consent.session, consent.who.clone());
    let one_line = |text: &str| !text.trim_end_matches('\n').contains(['\n', '\r']);
    let plain = matches!(input, Input::Text { text, .. } if text.len() <= PLAIN_BYTES && one_line(text) && !text.contains('\t'));
    if !plain && let Ok(Some(last)) = timeout_at(deadline.into(), async { *session.turn.lock().await }).await {
        sleep_until((last + HAND_OVER).into()).await;
    }
    let (mut turn, situation, ()) = Turn::take(session, &who, &Send { consent, input }, deadline).await?;
    let (keys, tty) = (encode(input, &session.modes(), situation.scene.pastes)?, situation.scene.tty);
    let all = keys.writes.concat();
    check_intact(session, &all, situation.scene.pastes)?;

    let now = session.record.snapshot(None);
    let at = now.live.position(now.full_screen().map_or(&[], |screen| &screen.rows));
    // The echo will be masked as the rest of the cursor's line.
    let typed: String = keys
        .text
        .split_inclusive(['\r', '\n'])
        .enumerate()
        .map(|(at, line)| {
            let (text, end) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
            session.masker.after(if at == 0 { &situation.scene.caret.before } else { "" }, text) + end
        })
        .collect();
    let is_secret = lock(&consent.findings).secret;
    let echo = expect_echo(&typed, keys.enter, tty, &now.live, now.full_screen()).filter(|_| !is_secret);
    let earlier = earlier(session, &who, &situation);
    let (strokes, presses) = (strokes(all.as_bytes()), situation.presses);
    consent.typing();
    session.feed.typed(all.as_bytes(), Some(Keys { by: who, strokes, tty, at: Instant::now(), presses }));

    // Half a command at a shell's prompt must not wait there for somebody's Enter.
    let tidy: &[u8] = if situation.at_shell_prompt() && (keys.pasted || one_line(&keys.text)) { b"\x03" } else { b"" };
    let is_hidden = is_secret || matches!(situation.state(), State::FullScreen | State::Pager);
    let check = match situation.hooked() {
        _ if is_hidden || matches!(input, Input::Keys(_)) => Check::None,
        // It has echoed its hook, so silence means that it is slow, and what it has got is unknown.
        Some(_) => Check::Always,
        None => Check::IfEchoed,
    };
    let (mut taken, mut expected, mut stopped, mut unechoed) = (0, 0, None, false);
    for write in &keys.writes {
        if expected > 0 {
            sleep(BETWEEN_WRITES).await;
        }
        expected += write.len();
        let written = turn.write_checked(write, check, [tidy, b""], &mut taken).await;
        (unechoed, stopped) = (unechoed || written == Ok(false), written.err());
        if taken < expected || stopped.is_some() {
            break;
        }
    }
    if taken > 0 {
        consent.typed(taken == all.len() && stopped.is_none());
    }
    if keys.enter {
        *turn.last_enter = Some(Instant::now());
    }
    match stopped {
        Some(error) if taken == 0 => Err(error),
        _ => {
            let dropped_draft = situation.holder == Some(Who::Person);
            Ok(Typed { at, echo, taken, total: all.len(), stopped, earlier, dropped_draft, unechoed })
        }
    }
}

/// The last command whose end says nothing about what `who` is about to type.
fn earlier(session: &Session, who: &Who, situation: &Situation) -> u64 {
    // dash gives no sign of running a line that was typed ahead, so an end could be either's.
    let unseen = situation.shell.as_ref().is_some_and(|shell| !shell.edits) && situation.state() == State::Running;
    let contents = session.record.lock();
    let latest = contents.activity.tracker.latest_by(who);
    latest.filter(|command| command.outcome.is_some() || unseen).map_or(0, |command| command.id)
}
