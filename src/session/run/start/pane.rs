//! Runs a command in a pane of a tmux, screen, zellij or mosh within the session.

use super::Starter;
use super::entering::Unfinished;
use crate::model::{Code, Error, Place, Result, Started, Whereabouts, timers};
use crate::session::observe::place;
use crate::session::observe::place::{Sent, whereabouts_at};
use crate::session::state::panes::View;
use crate::session::state::runs::{PaneRun, Way};
use crate::session::state::screen::SessionState;
use crate::session::turn::recipient::INTERRUPT;
use crate::shell::multiplexer::script::{self, Answer, Form, Script};
use crate::shell::{Kind, Nonce, Plan, Tracker};
use crate::term::Emulator;

/// A shell that has answered, and is reading a script.
struct Reading {
    nonce: Nonce,
    answer: Answer,
    /// Where its first line starts, and the prompt before that.
    first_line: (usize, usize),
    prompt: String,
}

/// The shell that has answered `nonce`, whose `prompt` was up.
fn reading(emulator: &Emulator, nonce: Nonce, prompt: &str) -> Option<Reading> {
    let located = script::answer_openings(nonce).iter().find_map(|(_, opening)| emulator.locate(opening))?;
    let answer = script::answer(&located.text, nonce).filter(|_| emulator.caret().before.is_empty())?;
    let (first_line, prompt) = match emulator.locate(&format!(" {}", script::OPENER)) {
        Some(line) if line.text.contains(&format!(r"{nonce}\x41")) => ((line.rows_up, line.column), line.lead),
        // An editor that scrolls its one row has hidden the start and the prompt, or else those have left the pane.
        _ => ((located.rows_up + 1, 0), prompt.into()),
    };
    Some(Reading { nonce, answer, first_line, prompt })
}

impl Starter<'_> {
    pub(super) async fn in_pane(&mut self) -> Result<Started> {
        let session = self.turn.session;
        self.check_may_probe()?;
        let view = {
            let state = session.state();
            state.panes.view(&state.emulator)
        };
        let new_run = |nonce, kind, prompt, shown| PaneRun { nonce, kind, prompt, shown, view, is_recorded: false };
        if self.authorization.edits {
            // tmux asks for bracketed paste whether or not the shell within it does.
            self.situation.evidence.pastes = false;
            let (nonce, here) = (session.state().shells.nonce(), self.turn.target.here.clone());
            let plan = Plan { lines: Vec::new(), quoted: true, subshell: false };
            let way = Way::Pane(new_run(nonce, Kind::Sh, String::new(), None));
            return self.type_lines(plan, way, here, false).await;
        }
        let Reading { nonce, answer: Answer { kind, login, tty }, first_line, prompt } = self.ask_pane(view).await?;
        let client = session.state().panes.client.take().filter(|(serial, _)| *serial == nonce.serial);
        let (client, first_line) = (client.as_ref().map(|(_, client)| client), self.hides().then_some(first_line));
        let script = Script { nonce, kind, first_line, prompt: &prompt, client, encoding: session.encoding };
        let way_out = session.state().panes.client_for(&login, self.turn.target.here.stay, client);
        let here = Whereabouts { tty: Some(tty), ..whereabouts_at(session, Place::Shell(login)) };
        let here = Whereabouts { text: self.turn.target.here.text.clone(), ..here };
        let believed = self.run.ties.believed.as_ref().filter(|believed| matches!(believed.place, Place::Shell(_)));
        let who = self.who.clone();
        let check = || believed.map_or(Ok(()), |then| place::check(session, &who, Sent::Command, then, &here));
        let authorization = self.authorization;
        let check = || check().and_then(|()| authorization.check_pane(way_out.is_some()));
        if let Err(changed) = check() {
            self.feed(&script.withdrawing()).await?;
            self.turn.wait_for_echo(|state| !state.emulator.caret().is_blank()).await;
            // The refusal quotes the screen, which is now without the first line.
            return Err(check().err().unwrap_or(changed));
        }

        let command = &self.run.command;
        let (lines, subshell) = script.running(&self.authorization.line(self.run, kind, way_out.as_ref()), command);
        let shown = format!("{prompt}{}", script::shown(command));
        let shown = session.masker.text(&shown).split('\n').map(|line| line.trim_end().to_owned()).collect();
        let way = Way::Pane(new_run(nonce, kind, prompt.clone(), client.map(|_| shown)));
        let plan = Plan { lines: vec![String::new()], quoted: true, subshell };
        let (id, caret, here) = self.record(&plan, way, here, Tracker::begin_unmarked);
        let unfinished = Unfinished { session, id: Some(id) };
        self.authorization.typing(&self.situation);
        // mosh sends only how the screen has changed, which may be not at all.
        let evidence = &self.situation.evidence;
        let has_mosh = evidence.foreground.any_of("mosh-client").is_some()
            || evidence.launched_by.as_ref().is_some_and(|line| line.contains("mosh"));
        if client.is_none() && !has_mosh {
            session.state().emulator.keep_scrolled();
        }
        self.feed(&lines).await?;
        {
            let state = &mut *session.state();
            state.panes.last_run = Some((here.stay, view));
            state.panes.mark_gap(here.stay, &mut state.emulator);
            state.commit_command(id, &prompt, script::readable(command));
        }
        session.commit();
        Ok(self.typed(unfinished, here, &caret))
    }

    /// On a serial line, only its echo shows that a script has arrived as it was sent.
    fn hides(&self) -> bool {
        !self.turn.session.link.noisy
    }

    /// Writes `lines`, each with its Enter. None waits for an echo, since all are harmless to any other reader.
    async fn feed(&mut self, lines: &[String]) -> Result<()> {
        self.turn.target.is_awaited = true;
        for (at, line) in lines.iter().enumerate() {
            self.turn.write_all(format!("{}{line}", if at == 0 { "" } else { "\r" }).as_bytes(), INTERRUPT).await?;
        }
        self.turn.write_all(b"\r", b"").await
    }

    /// Types the first line, in the shortest form that the shell takes.
    async fn ask_pane(&mut self, view: View) -> Result<Reading> {
        let (session, prompt) = (self.turn.session, self.situation.evidence.caret.before.clone());
        let is_known = session.state().panes.last_run == Some((self.turn.target.here.stay, view));
        let mut form = if is_known { session.state().panes.form } else { Form::Whole };
        session.output.expect_reports();
        loop {
            let nonce = session.state().shells.nonce();
            self.turn.write_all(script::first_line(form, nonce, self.hides()).as_bytes(), INTERRUPT).await?;
            self.turn.write_all(b"\r", INTERRUPT).await?;
            let is_back = |emulator: &Emulator| {
                emulator.caret().before == prompt && emulator.locate(&format!(r"{nonce}\x41")).is_some()
            };
            let is_old_fish = |emulator: &Emulator| {
                form == Form::Whole
                    && emulator
                        .locate("fish: $(...) is not supported")
                        .is_some_and(|said| said.text.contains(&nonce.to_string()))
            };
            let is_over = |SessionState { emulator, .. }: &SessionState| {
                reading(emulator, nonce, &prompt).is_some() || is_back(emulator) || is_old_fish(emulator)
            };
            self.turn.wait_up_to(timers::SHELL_ANSWER, is_over).await;
            self.turn.check_target().await?;
            let (reading, is_back, is_old_fish) = {
                let emulator = &session.state().emulator;
                (reading(emulator, nonce, &prompt), is_back(emulator), is_old_fish(emulator))
            };
            match reading {
                Some(reading) => {
                    session.state().panes.form = if form == Form::OldFish { form } else { Form::Short };
                    return Ok(reading);
                }
                None if is_back && form == Form::Short => form = Form::Whole,
                None if is_old_fish => {
                    self.turn.write_all(b"\x05\x15", b"").await?;
                    form = Form::OldFish;
                }
                None => {
                    is_back.then(|| session.keyboard.set_cleanup(b""));
                    let message = "a line was typed to ask which shell this is, and none answered; use screen";
                    return Err(Error::new(Code::NotReady, message));
                }
            }
        }
    }
}
