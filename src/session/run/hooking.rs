//! Probes a shell and types its hook, while its output is withheld. If all goes well the person sees none of it,
//! and otherwise all of it.

use std::rc::Rc;
use std::time::Duration;

use memchr::memmem;
use tokio::time::{Instant, sleep, timeout_at};

use crate::gate::ScreenDrafts;
use crate::model::{Code, Error, Result, Who, timers};
use crate::session::input::request::Stop;
use crate::session::observe::place;
use crate::session::observe::place::whereabouts_now;
use crate::session::observe::situation::{PromptLine, Situation};
use crate::session::owner::Session;
use crate::session::state::screen::SessionState;
use crate::session::turn::held::Turn;
use crate::session::turn::take::FollowUp;
use crate::session::turn::write::keys_for;
use crate::shell::dialect::Drawing;
use crate::shell::{Dialect, Filter, Kind, Nonce, Phase, Shell, dialect, hook, text};
use crate::term::{Scanner, Token};

/// What came of it.
pub enum Hooking {
    Hooked,
    /// It is a shell, but its marks don't arrive.
    NoMarks,
}

/// The text in `bytes`, without escape sequences.
fn plain(bytes: &[u8]) -> String {
    let mut plain = Vec::new();
    Scanner::default().feed(bytes, |token| {
        if let Token::Text(text) = token {
            plain.extend(text);
        }
    });
    String::from_utf8_lossy(&plain).into()
}

fn no_answer() -> Error {
    Error::new(
        Code::NotReady,
        "a line was typed to ask which shell this is, and none answered; read, and give as: prompt if it isn't one",
    )
}

fn last_row(bytes: &[u8]) -> Option<&[u8]> {
    memchr::memrchr(b'\n', bytes).map(|at| &bytes[at + 1..])
}

/// The lines that a background job has printed into `held`, up to the hook's first mark. The rest is the echo of the probe
/// and of the `typed` lines, and the probe's answer.
fn others_output(held: &[u8], nonce: Nonce, probe: &String, typed: &[String]) -> Vec<String> {
    /// So many bytes tell where a typed line's echo ends.
    const END_BYTES: usize = 12;
    let before_marks = memmem::find(held, nonce.opening().as_bytes()).unwrap_or(0);
    let typed = || typed.iter().chain([probe]).filter(|line| !line.is_empty());
    let other = |line: &[u8]| {
        // ksh93's editor blanks the cell under each underscore first.
        let line = plain(String::from_utf8_lossy(line).replace(" \x08_", "_").as_bytes());
        let after_echo =
            typed().find_map(|typed| Some(line.rsplit_once(&typed[typed.len().saturating_sub(END_BYTES)..])?.1));
        let line = after_echo.unwrap_or(&line).trim_end();
        let is_ours = line.contains("__pt")
            || line.contains(&nonce.to_string())
            || typed().any(|typed| typed.contains(line.trim()));
        (!is_ours).then(|| line.to_owned())
    };
    held[..before_marks].split(|&byte| byte == b'\n').filter_map(other).collect()
}

/// Hooks the shell of a terminal that was open already, once that shows an empty prompt.
pub async fn hook_soon(session: Rc<Session>) {
    let (start, who) = (Instant::now(), Who::Agent("pairtty".into()));
    let at_prompt = FollowUp(|situation: &Situation| situation.at_shell_prompt() && situation.hooked().is_none());
    while session.hooks && start.elapsed() < 2 * timers::SHELL_ANSWER {
        match Turn::take(&session, &who, &at_prompt, Instant::now() + timers::SHELL_ANSWER).await {
            Ok((mut turn, situation, ())) => return drop(hook(&mut turn, &situation).await),
            Err(Stop::Refused(Error { code: Code::NotReady, .. })) => {}
            Err(_) => return,
        }
    }
}

struct HookInstaller<'a, 'b> {
    turn: &'a mut Turn<'b>,
    nonce: Nonce,
    /// The prompt that is on the person's screen.
    prompt: &'a str,
    /// Whether the shell takes a bracketed paste.
    pastes: bool,
    /// Where the last probe's echo starts in what is withheld.
    start: usize,
}

/// What a shell makes of the probe for POSIX shells.
enum Reply {
    Answer(Kind, u8),
    Objection(&'static Dialect),
}

/// Hooks the shell whose empty prompt is up.
pub async fn hook(turn: &mut Turn<'_>, situation: &Situation) -> Result<Hooking> {
    let (session, prompt) = (turn.session, situation.prompt.as_str());
    let nonce = session.state().shells.nonce();
    if !session.output.withhold().await? {
        return Ok(Hooking::NoMarks);
    }
    session.state().shells.is_hooking = true;
    let mut installer = HookInstaller { turn, nonce, prompt, pastes: situation.evidence.pastes, start: 0 };
    let outcome = installer.steps(situation.evidence.dialect()).await;
    session.output.reveal(0, &[]);
    installer.turn.check_target().await?;
    let Some(edits) = outcome? else { return Ok(Hooking::NoMarks) };
    let at_prompt = |state: &SessionState| {
        let shell = state.shells.tracker.shell();
        shell.is_some_and(|shell| shell.serial == Some(nonce.serial) && shell.phase == Phase::Prompt)
    };
    if !installer.turn.wait_for_echo(at_prompt).await {
        return Ok(Hooking::NoMarks);
    }
    // ksh93's editor takes the tty only after its prompt.
    if edits && session.state().shells.tracker.shell().is_some_and(|shell| shell.kind == Kind::Sh) {
        installer.until(|| Situation::of(session).line != Some(PromptLine::Drawing)).await;
    }
    installer.turn.check_target().await?;
    // Where a further hop has ended without a word, only the prompt shows that another machine has taken the hook.
    if text::names_another_login(prompt, &Situation::of(session).prompt) {
        return Err(place::refusal(session, "another machine has answered", &whereabouts_now(session)));
    }
    session.state().shells.screen_drafts.iter_mut().for_each(ScreenDrafts::confirm_idle);
    if !edits {
        session.state().shells.tracker.lacks_editor();
    }
    Ok(Hooking::Hooked)
}

impl Drop for HookInstaller<'_, '_> {
    fn drop(&mut self) {
        // The keys that have cut it short may still be in the queue.
        self.turn.session.catch_up();
        self.turn.session.state().shells.is_hooking = false;
    }
}

impl HookInstaller<'_, '_> {
    /// Says whether the shell has a line editor, or None if no mark came.
    async fn steps(&mut self, expected: Option<&'static Dialect>) -> Result<Option<bool>> {
        let nonce = self.nonce;
        if let Some(dialect) = expected
            && self.probe_for(dialect).await?
        {
            return self.hook_dialect(dialect).await;
        }
        // A shell that has yet to answer would take the next probe for its hook.
        if expected.is_some() && !self.is_prompt_back().await? {
            return Err(no_answer());
        }
        // A shell that answers too late gets an empty line in place of the hook.
        self.type_line(&hook::probe(nonce), b"\r").await?;
        let reply = |held: &[u8], _| {
            let output = plain(&held[self.start..]);
            let objection =
                || dialect::ALL.into_iter().find(|dialect| (dialect.objects)(&output)).map(Reply::Objection);
            hook::answer(&output, nonce).map(|(kind, status)| Reply::Answer(kind, status)).or_else(objection)
        };
        let (kind, status, held) = match self.wait(reply).await?.ok_or_else(no_answer)? {
            (Reply::Answer(kind, status), held) => (kind, status, held),
            (Reply::Objection(dialect), _) => {
                self.turn.session.keyboard.set_cleanup(b"");
                self.turn.write_all(dialect.recovery.as_bytes(), b"").await?;
                if !(self.is_prompt_back().await? && self.probe_for(dialect).await?) {
                    return Err(no_answer());
                }
                return self.hook_dialect(dialect).await;
            }
        };
        if plain(&held).lines().any(text::tells_of_broken_connection) {
            return Ok(None);
        }
        self.turn.session.output.expect_long_lines();
        // fish's editor may still have the tty, which then doesn't turn a return into a newline.
        let end = if kind == Kind::Fish { "\n" } else { "\r" };
        let lines = hook::lines(kind, nonce, status, !self.turn.session.link.noisy);
        self.turn.write_all((lines.join(end) + end).as_bytes(), b"").await?;
        let Some((mut end, mut held)) = self.wait_for_prompt(kind, 0).await? else {
            self.hide_if_declined();
            return Ok(None);
        };
        let bracket = format!("{}{}", hook::PRINTED_BRACKET, nonce.opening());
        let edits = memmem::find(&held, bracket.as_bytes()).is_none();
        // A hook that knows its shell prints a bracket only before its first mark, and has none in the prompt.
        if memmem::find(&held, format!("{bracket}D").as_bytes()).is_some() {
            self.type_line(&hook::no_brackets(status), b"").await?;
            let Some(second) = self.wait_for_prompt(kind, end).await? else { return Ok(None) };
            (end, held) = second;
        }
        let others = match kind {
            Kind::Fish => Vec::new(),
            _ => others_output(&held[self.start..end], nonce, &hook::probe(nonce), &lines),
        };
        self.turn.session.output.reveal(end, &self.in_place_of(&held[..end], &others));
        Ok(Some(edits))
    }

    /// Types the probe of `dialect`, and says whether that has answered.
    async fn probe_for(&mut self, dialect: &Dialect) -> Result<bool> {
        let nonce = self.nonce;
        self.turn.write_all(keys_for(&dialect.probe(nonce), self.pastes).as_bytes(), b"\r").await?;
        let answer = |held: &[u8], _| dialect.has_answered(&plain(&held[self.start..]), nonce).then_some(());
        Ok(self.wait(answer).await?.is_some())
    }

    /// Waits for the prompt that follows a probe which was for another shell, so that the next can be typed.
    async fn is_prompt_back(&mut self) -> Result<bool> {
        let is_back = |held: &[u8], quiet| {
            let row = plain(last_row(&held[self.start..])?);
            let is_same = row.contains(self.prompt.trim()) && !row.contains(&self.nonce.to_string());
            let is_prompt = is_same || row.split("  ").any(text::ends_like_a_prompt);
            (is_prompt && quiet >= if is_same { timers::DRAWN } else { timers::PAUSED }).then_some(())
        };
        let Some(((), held)) = self.wait(is_back).await? else { return Ok(false) };
        self.start = held.len();
        Ok(true)
    }

    /// Types the hook for which the probe of `dialect` is waiting.
    async fn hook_dialect(&mut self, dialect: &'static Dialect) -> Result<Option<bool>> {
        let (session, nonce) = (self.turn.session, self.nonce);
        let line = dialect.hook(nonce);
        session.output.expect_long_lines();
        if dialect.drawing == Drawing::Printed {
            self.type_line(&line, b"").await?;
            let Some((end, held)) = self.wait_for_prompt(Kind::Other(dialect), self.start).await? else {
                return Ok(None);
            };
            let others = others_output(&held[self.start..end], nonce, &dialect.probe(nonce), &[line]);
            session.output.reveal(end, &self.in_place_of(&held[..end], &others));
            return Ok(Some(true));
        }
        // The hook is read without an echo, and the new prompt takes the row of the old one.
        session.output.reveal(session.output.withheld().map_or(0, |held| held.len()), b"\r\x1b[K");
        if !self.until(|| session.output.withheld().is_none() && Situation::of(session).evidence.caret.is_blank()).await
        {
            return Err(no_answer());
        }
        self.type_line(&line, b"").await?;
        let is_ours = |shell: &Shell| shell.serial == Some(nonce.serial);
        let is_up = || {
            let situation = Situation::of(session);
            // An editor may lose keys that come ahead of the cursor's position, which it asks for as it starts.
            situation.hooked().is_some_and(is_ours)
                && situation.line == Some(PromptLine::Empty)
                && situation.quiet >= timers::DRAWN
                && !session.keyboard.owes_report()
        };
        let is_hooked = || session.state().shells.tracker.shell().is_some_and(is_ours);
        // A hook says that it is in before its first prompt.
        let has_declined = || Situation::of(session).prompt == self.prompt && !is_hooked();
        match (self.until(|| is_up() || has_declined()).await, is_hooked()) {
            (true, true) => Ok(Some(true)),
            (_, false) if !session.keyboard.person_waits() => Ok(None),
            _ => Err(Error::new(Code::NotReady, "the prompt is still being drawn; try again")),
        }
    }

    /// Waits until `wanted` holds, for as long as a shell may take and the person doesn't need the keyboard.
    async fn until(&self, wanted: impl Fn() -> bool) -> bool {
        let start = Instant::now();
        while !wanted() {
            let is_hurried = self.turn.session.keyboard.person_waits();
            if start.elapsed() > if is_hurried { timers::ECHO_HURRIED } else { timers::SHELL_ANSWER } {
                return false;
            }
            sleep(timers::OUTPUT_PAUSE / 2).await;
        }
        true
    }

    /// A hook that says that it has taken itself out has done no harm, and so isn't shown.
    fn hide_if_declined(&self) {
        let (session, mark) = (self.turn.session, format!("{};N\x07", self.nonce));
        if let Some(held) = session.output.withheld().filter(|held| memmem::find(held, mark.as_bytes()).is_some()) {
            session.output.reveal(held.len(), &self.in_place_of(&held, &[]));
        }
    }

    async fn type_line(&mut self, line: &str, then: &[u8]) -> Result<()> {
        self.turn.write_all(keys_for(line, false).as_bytes(), then).await
    }

    /// Waits for the first prompt after the byte `from` of what is withheld, and gives its end.
    async fn wait_for_prompt(&self, kind: Kind, from: usize) -> Result<Option<(usize, Vec<u8>)>> {
        let (marks, session) = (["B", "P"].map(|kind| self.nonce.opening() + kind), self.turn.session);
        self.wait(|held, quiet| {
            let at = marks.iter().find_map(|mark| memmem::find(&held[from..], mark.as_bytes()))?;
            let end = from + at + memchr::memchr(0x07, &held[from + at..])? + 1;
            let after = plain(&held[end..]);
            // fish and bash draw their prompts after their marks.
            let is_drawn = match kind {
                Kind::Fish
                    if after.contains(|c: char| c.is_ascii_graphic()) && session.output.modes().bracketed_paste() =>
                {
                    quiet >= timers::DRAWN
                }
                Kind::Fish => quiet >= timers::HOOK_MISSED,
                // readline's mark comes before the prompt's last line.
                _ if held[..end].ends_with(b";P\x07") => {
                    (!after.is_empty() && self.prompt.ends_with(&after) && text::ends_like_a_prompt(&after))
                        || quiet >= if after.is_empty() { timers::HOOK_MISSED } else { timers::DRAWN }
                }
                _ => return Some(end),
            };
            is_drawn.then_some(held.len())
        })
        .await
    }

    /// Waits until `find` finds something in what is withheld, given how long that has been the same.
    async fn wait<T>(&self, find: impl Fn(&[u8], Duration) -> Option<T>) -> Result<Option<(T, Vec<u8>)>> {
        let (session, start) = (self.turn.session, Instant::now());
        let (mut size, mut changed) = (0, start);
        loop {
            let shown = || {
                Error::new(
                    Code::PersonTyping,
                    "the person needed the keyboard while the shell was being hooked; read, and try again",
                )
            };
            let held = session.output.withheld().ok_or_else(shown)?;
            if std::mem::replace(&mut size, held.len()) != held.len() {
                changed = Instant::now();
            }
            if let Some(found) = find(&held, changed.elapsed()) {
                return Ok(Some((found, held)));
            }
            let back = |row: String| {
                let looks = [text::ends_like_a_prompt, text::is_question, text::ends_like_a_question];
                // The probe's answer ends as a prompt does, and a link may stall just after it.
                let is_ours = row.contains(&self.nonce.to_string());
                row.ends_with(self.prompt) || (!is_ours && looks.iter().any(|looks| looks(&row)))
            };
            if changed.elapsed() > timers::HOOK_MISSED && last_row(&held[self.start..]).map(plain).is_some_and(back) {
                session.keyboard.set_cleanup(b"");
                return Ok(None);
            }
            if start.elapsed() > timers::SHELL_ANSWER || self.turn.has_target_ended() {
                return Ok(None);
            }
            let _ = timeout_at(Instant::now() + timers::DRAWN / 2, session.output.withheld_changed()).await;
        }
    }

    /// What is shown of `dropped`: the lines of `others`, the new shell's marks, and its prompt if that differs from the old
    /// one, as it may by a clock or an exit code. The shell moves the cursor by the new one's width.
    fn in_place_of(&self, dropped: &[u8], others: &[String]) -> Vec<u8> {
        let find = |kind: char| memmem::find(dropped, format!("{}{kind}", self.nonce.opening()).as_bytes());
        let last_line = find('O').or_else(|| find('P'));
        let (dropped, last_line) = dropped.split_at(last_line.unwrap_or(dropped.len()));
        let (mut filter, mut text, mut marks) = (Filter::new(self.nonce.token), Vec::new(), Vec::new());
        filter.feed(dropped, &mut text, &mut marks);
        let row = last_row(&text)
            .filter(|&row| last_line.is_empty() && (!others.is_empty() || !plain(row).contains(self.prompt)));
        // bash's is always drawn again, since its mark says only where it starts. Output may stand before the old one.
        let drawn = plain(last_line);
        let room: &[u8] = match self.prompt.strip_suffix(&drawn) {
            _ if last_line.is_empty() => b"",
            Some(output) if !output.is_empty() => b"\r\n",
            _ => b"\r\x1b[K",
        };
        let ours = format!("{};", self.nonce);
        let marks =
            marks.split_inclusive(|&byte| byte == 0x07).filter(|mark| memmem::find(mark, ours.as_bytes()).is_some());
        let others: String = others.iter().map(|line| format!("\r\x1b[K{line}\r\n")).collect();
        let back = vec![0x08; self.turn.target.spaces];
        [&back, others.as_bytes()]
            .into_iter()
            .chain(row.into_iter().flat_map(|row| [b"\r\x1b[K", row]))
            .chain(marks)
            .chain([room, last_line])
            .flatten()
            .copied()
            .collect()
    }
}
