//! Types a run's command, once it is sure of where that will run.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::choice::{Choose, Target};
use super::edit::{self, Offered};
use super::hooking::{self, Hooking};
use super::{Known, Record, Way, steward};
use crate::host::consent::Consent;
use crate::host::record::Contents;
use crate::host::session::Session;
use crate::host::situation::Situation;
use crate::host::turn::Turn;
use crate::host::typing::{check_encodable, check_intact, put_on_prompt};
use crate::model::{Caret, Code, Error, Facts, Login, Place, Result, Run, Started, Treat, Whereabouts, Who};
use crate::shell::repl::{self, Learned};
use crate::shell::submit::{self, Ticket};
use crate::shell::{self, Editor, Kind, Nonce, Plan, Shell, Tracker, markers, text};
use crate::term::{PASTE_END, PASTE_START, regex};

/// A line and its Enter, as they are written.
pub fn keys_for(line: &str, pastes: bool) -> String {
    if pastes && !line.is_empty() { format!("{PASTE_START}{line}{PASTE_END}\r") } else { format!("{line}\r") }
}

/// Hands `line` to the editor of `shell`, as that of the command `id`.
pub async fn submit_line(turn: &mut Turn<'_>, shell: &Shell, id: u64, line: &str) -> Result<()> {
    let nonce = Nonce { token: turn.session.token, serial: shell.serial.unwrap_or_default() };
    turn.spare_row();
    let keys = submit::keys(shell.kind, Ticket { nonce, prompt: shell.prompts }, id, line, turn.session.encoding);
    turn.write_all(keys.as_bytes(), b"").await
}

/// `place`, with what tells later whether it is still there.
pub fn whereabouts(session: &Session, place: Place) -> Whereabouts {
    let (job, activity) = (session.link.job(), &session.record.lock().activity);
    let tracker = &activity.tracker;
    let is_hooked = matches!(&place, Place::Shell(login) if login.pid != 0);
    let within = if is_hooked {
        tracker.shell().and_then(|shell| shell.within)
    } else {
        tracker.enclosing().map(|command| command.id)
    };
    Whereabouts { place, within, job, entered: activity.moves.count(), command: tracker.last_id(), running: false }
}

struct Starter<'a> {
    turn: Turn<'a>,
    who: Who,
    run: &'a Run,
    situation: Situation,
    consent: &'a Consent<'a>,
    offered: Option<Offered>,
}

pub async fn start(session: &Arc<Session>, consent: &Consent<'_>, run: &Run, deadline: Instant) -> Result<Started> {
    let who = consent.who.clone();
    check_encodable(session, &run.command)?;
    let pattern = run.prompt.as_deref().map(|pattern| regex("prompt", pattern)).transpose()?;
    let choose = Choose { session, consent, treat: run.treat, pattern };
    let (turn, situation, target) = Turn::take(session, &who, &choose, deadline).await?;
    let person_ran = run.believed.as_ref().map_or(0, |believed| {
        let contents = session.record.lock();
        contents
            .activity
            .tracker
            .commands()
            .filter(|command| command.id > believed.command && command.by == Who::Person && !command.private)
            .count()
    });
    let mut starter = Starter { turn, who, run, situation, consent, offered: None };
    let (started, offered) = (starter.start(target).await, starter.offered.take());
    drop(starter);
    let mut started = match offered {
        Some(offered) => offered.adopt(session, &run.reader).await?,
        None => started?,
    };
    if let Started::Typed { id, person_ran: count, .. } = &mut started {
        *count = person_ran;
        tokio::spawn(steward::see_to(Arc::clone(session), *id));
    }
    Ok(started)
}

impl Starter<'_> {
    async fn start(&mut self, target: Target) -> Result<Started> {
        let session = self.turn.session;
        let (known, prompt) = match target {
            Target::Hooked => return self.hooked(true).await,
            Target::Within => {
                if self.run.treat == Treat::Shell {
                    session.record.lock().activity.memory.learn(&self.situation.scene.caret.before, Known::Shell);
                }
                return self.with_markers().await;
            }
            Target::Bare(Known::Unhookable, _) => return self.with_markers().await,
            Target::Bare(known, prompt) => (known, prompt),
        };
        let here = whereabouts(session, Place::Prompt(text::without_counters(&prompt)));
        if let Some(moved) = self.moved(&here) {
            return Ok(moved);
        }
        let told = self.run.treat != Treat::Auto || self.run.prompt.is_some();
        let learn = |known: Known| session.record.lock().activity.memory.learn(&prompt, known);
        match known {
            Known::Other(pattern) => {
                told.then(|| learn(Known::Other(pattern.clone())));
                self.at_prompt(Learned::new(&prompt, pattern), here).await
            }
            _ if !session.hooks => {
                told.then(|| learn(Known::Shell));
                self.at_unhooked_shell(&prompt, here).await
            }
            _ if session.link.polled().is_some() => {
                learn(Known::Unhookable);
                self.with_markers().await
            }
            _ => match hooking::hook(&mut self.turn, &prompt).await? {
                Hooking::Hooked => {
                    told.then(|| learn(Known::Shell));
                    self.situation = Situation::of(session);
                    self.hooked(false).await
                }
                Hooking::NoMarks => {
                    learn(Known::Unhookable);
                    self.with_markers().await
                }
            },
        }
    }

    /// The refusal, if `here` isn't where the reader believes it is.
    fn moved(&self, here: &Whereabouts) -> Option<Started> {
        let (session, believed) = (self.turn.session, self.run.believed.as_ref()?);
        let job_gone = believed.job.is_some_and(|job| Some(job) != here.job && !session.link.has_job(job));
        let contents = session.record.lock();
        let tracker = &contents.activity.tracker;
        let gone = job_gone
            || believed.within.is_some_and(|id| tracker.command(id).is_none_or(|command| command.outcome.is_some()))
            || matches!(&believed.place, Place::Shell(login) if login.pid != 0 && !tracker.has(login));
        let surprises = contents.activity.moves.surprises(&self.who, believed, &here.place, gone);
        drop(contents);
        surprises.then(|| Started::Moved { here: here.clone(), last_lines: session.last_lines() })
    }

    async fn hooked(&mut self, check: bool) -> Result<Started> {
        let (session, scene) = (self.turn.session, &mut self.situation.scene);
        let shell = self.situation.shell.clone().ok_or_else(|| Error::failed("run it", "the hook has gone"))?;
        // bash redraws a paste as if its prompt began the row, which would spoil output that stands before it.
        scene.pastes = (shell.submits && !self.consent.edits) || (scene.pastes && !shell.shares_row(&scene.caret));
        let scene = &self.situation.scene;
        let here = whereabouts(session, Place::Shell(shell.login.clone()));
        if check && let Some(moved) = self.moved(&here) {
            return Ok(moved);
        }
        let crowded = {
            let tracker = &mut session.record.lock().activity.tracker;
            let crowded = !shell.edits && tracker.may_have_ahead();
            tracker.confirm_idle();
            crowded
        };
        // At the row's edge busybox adds a line break of its own.
        // On a serial line it takes the row to have 80 cells.
        let far_room = session.link.serial().map_or(usize::MAX, |_| 80_usize.saturating_sub(scene.caret.before.len()));
        let room = shell.edits.then_some(scene.caret.room.min(far_room).saturating_sub(2));
        let plan = shell::plan(
            &self.run.command,
            Editor { kind: shell.kind, hooked: true, pastes: scene.pastes, room, crowded, encoding: session.encoding },
        );
        let way = Way::Hooked { quoted: plan.quoted, options: shell.options.clone() };
        if shell.submits && !self.consent.edits {
            return self.submit(&shell, plan, way, here).await;
        }
        self.type_lines(plan, VecDeque::new(), way, here, crowded).await
    }

    /// Records the run and hands its line to the editor. The editor's answer comes with the command's output.
    async fn submit(&mut self, shell: &Shell, plan: Plan, way: Way, here: Whereabouts) -> Result<Started> {
        let (session, line) = (self.turn.session, plan.lines.concat());
        check_intact(session, &keys_for(&line, true), true)?;
        let (id, caret, here) = self.record(&plan, VecDeque::new(), way, here, Tracker::submit);
        let unfinished = Unfinished { session, id: Some(id) };
        self.consent.typing();
        submit_line(&mut self.turn, shell, id, &line).await?;
        Ok(self.typed(unfinished, here, &caret))
    }

    async fn at_unhooked_shell(&mut self, prompt: &str, here: Whereabouts) -> Result<Started> {
        let scene = &self.situation.scene;
        let kind = Kind::interactive(&scene.foreground.words).unwrap_or(if prompt.ends_with("> ") {
            Kind::Fish
        } else {
            Kind::Sh
        });
        let plan = shell::plan(
            &self.run.command,
            Editor {
                kind,
                hooked: false,
                pastes: scene.pastes,
                room: None,
                crowded: false,
                encoding: self.turn.session.encoding,
            },
        );
        let way = Way::Prompt { learned: Learned::new(prompt, None), shell: true, echo: None };
        self.type_lines(plan, VecDeque::new(), way, here, false).await
    }

    async fn with_markers(&mut self) -> Result<Started> {
        let session = self.turn.session;
        if !session.hooks {
            let message =
                "this session was started with --no-hook, and this shell can't be run without a probe; use send";
            return Err(Error::new(Code::NotReady, message));
        }
        let (kind, login) = self.visible_probe().await?;
        // A hook that was given up on has only been slow.
        let now = Situation::of(session);
        if now.hooked().is_some() {
            self.situation = now;
            return self.hooked(false).await;
        }
        let here = whereabouts(session, Place::Shell(login));
        // The first run after its own `tmux` finds the reader believing in no more than a prompt.
        let expected = self.run.believed.as_ref().is_some_and(|believed| {
            matches!(believed.place, Place::Prompt(_))
                && believed.entered == here.entered
                && believed.within == here.within
        });
        if !expected && let Some(moved) = self.moved(&here) {
            return Ok(moved);
        }
        let (nonce, before) = {
            let mut contents = session.record.lock();
            (contents.activity.nonce(), contents.emulator.lines_above())
        };
        // tmux asks for bracketed paste whether or not the shell within it does.
        self.situation.scene.pastes = false;
        let (plan, full_screen) =
            (markers::plan(&self.run.command, kind, nonce, session.encoding), self.situation.scene.caret.full_screen);
        self.type_lines(plan, VecDeque::new(), Way::Markers { nonce, kind, before, full_screen }, here, false).await
    }

    async fn visible_probe(&mut self) -> Result<(Kind, Login)> {
        let session = self.turn.session;
        let nonce = {
            let Contents { activity, emulator, .. } = &mut *session.record.lock();
            // Another client of that tmux can switch its window without a key passing through here.
            match &activity.memory.visible {
                Some(known) if known.entered == activity.moves.count() && known.screen == emulator.lines_above() => {
                    return Ok((known.kind, known.login.clone()));
                }
                _ => activity.nonce(),
            }
        };
        let answer = |contents: &Contents| {
            markers::answer(&contents.emulator.lines_above(), nonce).filter(|_| !contents.emulator.caret().is_blank())
        };
        self.turn.write_all(keys_for(&markers::probe(nonce), false).as_bytes(), b"").await?;
        for _ in 0..3 {
            if self.turn.wait_for_echo(|contents| answer(contents).is_some()).await {
                break;
            }
        }
        let silent =
            || Error::new(Code::NotReady, "a line was typed to ask which shell this is, and none answered; use screen");
        answer(&session.record.lock()).ok_or_else(silent)
    }

    async fn at_prompt(&mut self, learned: Learned, here: Whereabouts) -> Result<Started> {
        let (command, scene) = (&self.run.command, &self.situation.scene);
        let typeable = |c: char| !c.is_control() || c == '\n' || (c == '\t' && (scene.pastes || scene.line_mode()));
        if let Some(control) = command.chars().find(|&c| !typeable(c)) {
            let code = u32::from(control);
            return Err(Error::bad_argument(format!(
                "command has the control character U+{code:04X}, which this prompt would take as a key; use spaces for a tab, or send_key"
            )));
        }
        let whole = repl::indents(learned.text(), scene.pastes);
        let lines: Vec<&str> = if whole { vec![command] } else { command.split('\n').collect() };
        let rest = (2..).zip(lines[1..].iter().map(|&line| line.to_owned())).collect();
        let plan = Plan { lines: vec![lines[0].into()], quoted: false, subshell: false };
        self.type_lines(
            plan,
            rest,
            Way::Prompt { learned, shell: false, echo: whole.then(|| command.as_str().into()) },
            here,
            false,
        )
        .await
    }

    /// Records the run and types `plan`. The steward types the `rest`.
    async fn type_lines(
        &mut self,
        plan: Plan,
        rest: VecDeque<(u64, String)>,
        way: Way,
        here: Whereabouts,
        must_start: bool,
    ) -> Result<Started> {
        let (session, pastes, hooked) =
            (self.turn.session, self.situation.scene.pastes, matches!(way, Way::Hooked { .. }));
        if self.consent.edits {
            put_on_prompt(&mut self.turn, &self.situation, &self.run.command).await?;
            let interrupts = session.record.lock().activity.interrupts;
            self.offered = Some(Offered { way, here, prompt: self.situation.scene.caret.clone(), interrupts });
            return Err(edit::taken());
        }
        let all = plan.lines.iter().chain(rest.iter().map(|(_, line)| line));
        check_intact(session, &all.map(|line| keys_for(line, pastes)).collect::<String>(), pastes)?;
        let begin = |tracker: &mut Tracker, who, command: &str, caret: &Caret| match hooked {
            true => tracker.begin(who, command, caret, must_start),
            false => tracker.begin_unmarked(who, command, caret),
        };
        let (id, caret, here) = self.record(&plan, rest, way, here, begin);
        let unfinished = Unfinished { session, id: Some(id) };
        self.consent.typing();
        for (index, line) in plan.lines.iter().enumerate() {
            let mark = |contents: &Contents| match contents.activity.tracker.shell().filter(|_| hooked) {
                Some(shell) => (shell.continuations, Caret::default()),
                None => (0, contents.emulator.caret()),
            };
            let (before, last) = (mark(&session.record.lock()), index + 1 == plan.lines.len());
            let mut keys = keys_for(line, pastes);
            // The kernel may print within the echo, which then takes more lines.
            if last && self.turn.paced().is_some() {
                self.turn.write_all(line.as_bytes(), b"\x03").await?;
                session.feed.caught_up().await;
                let Contents { activity, emulator, .. } = &mut *session.record.lock();
                let echo_end = emulator.caret().line + 1;
                activity
                    .tracker
                    .command_mut(id)
                    .into_iter()
                    .for_each(|command| command.from = command.from.max(echo_end));
                keys = "\r".into();
            }
            self.turn.write_all(keys.as_bytes(), if last { b"" } else { b"\x03" }).await?;
            // Without its prompt the next line would be typed ahead, which a line editor may mangle.
            if !last {
                let prompted = |contents: &Contents| {
                    let now = mark(contents);
                    now != before && (hooked || text::ends_like_a_prompt(&now.1.before) || now.1.before.ends_with("> "))
                };
                self.turn.wait_for_echo(prompted).await;
            }
        }
        Ok(self.typed(unfinished, here, &caret))
    }

    /// Records a run that is about to be typed, and gives its id, the cursor and its place.
    fn record(
        &self,
        plan: &Plan,
        rest: VecDeque<(u64, String)>,
        way: Way,
        here: Whereabouts,
        begin: impl FnOnce(&mut Tracker, Who, &str, &Caret) -> u64,
    ) -> (u64, Caret, Whereabouts) {
        let Contents { activity, emulator, .. } = &mut *self.turn.session.record.lock();
        let (caret, command) = (emulator.caret(), &self.run.command);
        let id = begin(&mut activity.tracker, self.who.clone(), command, &caret);
        let is_counted = !matches!(way, Way::Prompt { echo: Some(_), .. });
        if let Some(command) = activity.tracker.command_mut(id).filter(|_| is_counted) {
            command.from += plan.lines.iter().map(|line| line.matches('\n').count() as u64 + 1).sum::<u64>() - 1;
        }
        activity.moves.enter(&self.who, text::leaves(command));
        let here = Whereabouts { entered: activity.moves.count(), command: id, running: true, ..here };
        activity.add_run(Record {
            id,
            reader: self.run.reader.clone(),
            way,
            facts: Facts { subshell: plan.subshell, ..Facts::default() },
            granted: self.turn.granted,
            lines: rest,
            attended: false,
            output: None,
            outcome: None,
            here: here.clone(),
        });
        (id, caret, here)
    }

    fn typed(&mut self, mut run: Unfinished<'_>, here: Whereabouts, caret: &Caret) -> Started {
        run.id = None;
        self.consent.typed(true);
        *self.turn.last_enter = Some(Instant::now());
        Started::Typed { id: here.command, here, line: (!caret.full_screen).then_some(caret.line), person_ran: 0 }
    }
}

/// Forgets a run whose typing was refused or cancelled. Its turn cancels the line.
struct Unfinished<'a> {
    session: &'a Session,
    id: Option<u64>,
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            let activity = &mut self.session.record.lock().activity;
            activity.runs.retain(|run| run.id != id);
            activity.tracker.withdraw(id);
        }
    }
}
