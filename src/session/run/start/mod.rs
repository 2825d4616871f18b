//! Types a run's command, once it is sure of where that will run.

mod entering;
mod pane;
mod prompt;
mod visible;
mod windows;

use std::rc::Rc;

use futures_util::FutureExt;
use tokio::task::spawn_local;
use tokio::time::Instant;

use super::choice::{Choose, Target};
use super::edit::Offered;
use super::hooking;
use super::hooking::Hooking;
use super::supervise::supervise;
use crate::gate::Ruling;
use crate::judge::Language;
use crate::model::{Code, Error, Place, Result, Run, Started, Treat, Whereabouts, Who};
use crate::session::input::act::Act;
use crate::session::input::authorize::Authorization;
use crate::session::input::request::Stop;
use crate::session::input::ruling::{language, mode_for};
use crate::session::input::typing::check_encodable;
use crate::session::observe::place::whereabouts_at;
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::session::state::runs::{Known, Way};
use crate::session::turn::held::Turn;
use crate::shell;
use crate::shell::dialect::powershell;
use crate::shell::repl::Learned;
use crate::shell::{Editor, Kind, text};
use crate::term::regex;

struct Starter<'a> {
    turn: Turn<'a>,
    who: Who,
    run: &'a Run,
    situation: Situation,
    authorization: &'a Authorization<'a>,
    offered: Option<Offered>,
}

pub async fn start(
    session: &Rc<Session>,
    authorization: &Authorization<'_>,
    run: &Run,
    deadline: Instant,
) -> Result<Started, Stop> {
    let who = authorization.who.clone();
    check_encodable(session, &run.command)?;
    let pattern = run.prompt.as_deref().map(|pattern| regex("prompt", pattern)).transpose()?;
    let choose = Choose { session, authorization, treat: run.treat, pattern };
    let (turn, situation, target) = Turn::take(session, &who, &choose, deadline).await?;
    choose.give_up_earlier_run(&situation);
    let person_ran = run.ties.believed.as_ref().map_or(0, |believed| {
        let state = session.state();
        state
            .shells
            .tracker
            .commands()
            .filter(|command| command.id > believed.command && command.by == Who::Person && !command.private)
            .count()
    });
    let mut starter = Starter { turn, who, run, situation, authorization, offered: None };
    let (started, offered) = (starter.start(target).boxed_local().await, starter.offered.take());
    drop(starter);
    let mut started = match offered {
        Some(offered) => offered.adopt(session, &run.reader).await?,
        None => started?,
    };
    if let Started::Typed { id, person_ran: count, .. } = &mut started {
        *count = person_ran;
        spawn_local(supervise(Rc::clone(session), *id));
    }
    Ok(started)
}

impl Starter<'_> {
    async fn start(&mut self, target: Target) -> Result<Started> {
        let (session, dialect) = (self.turn.session, self.situation.evidence.dialect());
        let (known, prompt) = match target {
            Target::Hooked => return self.hooked().await,
            Target::Within => {
                if self.run.treat == Treat::Shell {
                    session.state().shells.memory.learn(&self.situation.evidence.caret.before, Known::Shell);
                }
                return self.in_pane().await;
            }
            Target::Bare(Known::Unhookable, _) if dialect.is_none() => return self.with_markers().await,
            Target::Bare(known, prompt) => (known, prompt),
        };
        let here = whereabouts_at(session, Place::Prompt(text::without_counters(&prompt)));
        let told = self.run.treat != Treat::Auto || self.run.prompt.is_some();
        let learn = |known: Known| session.state().shells.memory.learn(&prompt, known);
        let is_unhookable = matches!(session.state().shells.memory.of(&prompt), Some(Known::Unhookable));
        match known {
            Known::Other(None) if self.may_mark_windows_shell(&prompt) => self.at_windows_shell(&prompt, here).await,
            Known::Other(pattern) => {
                told.then(|| learn(Known::Other(pattern.clone())));
                self.at_prompt(&prompt, pattern, here).await
            }
            _ if !session.hooks => {
                told.then(|| learn(Known::Shell));
                self.at_unhooked_shell(&prompt, here).await
            }
            // Visible markers are written for POSIX shells and fish. A serial line checks each echo, and these hooks have none.
            _ if dialect.is_some() && (!session.link.streams || session.link.noisy || is_unhookable) => {
                self.at_unhooked_shell(&prompt, here).await
            }
            _ if !session.link.streams => {
                learn(Known::Unhookable);
                self.with_markers().await
            }
            _ => match hooking::hook(&mut self.turn, &self.situation).await? {
                Hooking::Hooked => {
                    told.then(|| learn(Known::Shell));
                    let judged = language(&std::mem::replace(&mut self.situation, Situation::of(session)));
                    self.check_language(judged)?;
                    self.hooked().await
                }
                Hooking::NoMarks if dialect.is_some() => {
                    learn(Known::Unhookable);
                    self.situation = Situation::of(session);
                    if self.situation.prompt != prompt {
                        return Err(Error::new(Code::NotReady, "the shell's hook didn't take; read, and try again"));
                    }
                    self.at_unhooked_shell(&prompt, here).await
                }
                Hooking::NoMarks => {
                    learn(Known::Unhookable);
                    self.with_markers().await
                }
            },
        }
    }

    fn check_may_probe(&self) -> Result<()> {
        let message = "this session was started with --no-hook, and this shell can't be run without a probe; use send";
        if self.turn.session.hooks { Ok(()) } else { Err(Error::new(Code::NotReady, message)) }
    }

    /// Refuses a command that was allowed as `judged`, if the language of the shell that has just been hooked asks more.
    fn check_language(&self, judged: Language) -> Result<()> {
        let Some(dialect) = self.situation.hooked().and_then(|shell| shell.kind.dialect()) else { return Ok(()) };
        let (session, spoken) = (self.turn.session, language(&self.situation));
        let (mode, policy) = (session.keyboard.gate().admit()?, &*session.bounds.policy.borrow());
        let mode = mode_for(session, mode, Some(&Act::Run(self.run.clone())), &self.situation);
        let verdict = |language| Ruling::of(&self.run.command, language, policy).verdict(mode, policy);
        if verdict(spoken)?.is_some() || verdict(judged)?.is_none() {
            return Ok(());
        }
        let message = format!("this shell is {dialect:?}, where that needs the person's approval; run it again to ask");
        Err(Error::new(Code::NotReady, message))
    }

    async fn hooked(&mut self) -> Result<Started> {
        let (session, evidence) = (self.turn.session, &mut self.situation.evidence);
        let shell = self.situation.shell.clone().ok_or_else(|| Error::failed("run it", "the hook has gone"))?;
        // bash redraws a paste as if its prompt began the row, which would spoil output that stands before it.
        evidence.pastes =
            (shell.submits && !self.authorization.edits) || (evidence.pastes && !shell.shares_row(&evidence.caret));
        let evidence = &self.situation.evidence;
        let here = whereabouts_at(session, Place::Shell(shell.login.clone()));
        let crowded = {
            let tracker = &mut session.state().shells.tracker;
            let crowded = !shell.edits && tracker.may_have_ahead();
            tracker.confirm_idle();
            crowded
        };
        // At the row's edge busybox adds a line break of its own.
        let far_room =
            session.link.assumed_cols.map_or(usize::MAX, |cols| cols.saturating_sub(evidence.caret.before.len()));
        let room = shell.edits.then_some(evidence.caret.room.min(far_room).saturating_sub(2));
        let line = self.authorization.line(self.run, shell.kind, None);
        let plan = shell::plan(
            &line,
            Editor {
                kind: shell.kind,
                hooked: true,
                pastes: evidence.pastes,
                room,
                crowded,
                encoding: session.encoding,
            },
        );
        let plan = Some(&shell)
            .filter(|shell| shell.kind == Kind::Other(&powershell::DIALECT))
            .and_then(|shell| powershell::plan_past_bindings(&line, &shell.options))
            .unwrap_or(plan);
        let way = Way::Hooked { quoted: plan.quoted, options: shell.options.clone() };
        if shell.submits && !self.authorization.edits {
            return self.submit(&shell, plan, way, here).await;
        }
        self.type_lines(plan, way, here, crowded).await
    }

    async fn at_unhooked_shell(&mut self, prompt: &str, here: Whereabouts) -> Result<Started> {
        let evidence = &self.situation.evidence;
        let kind = evidence
            .dialect()
            .map(Kind::Other)
            .or(Kind::interactive(&evidence.foreground.words))
            .unwrap_or(if prompt.ends_with("> ") { Kind::Fish } else { Kind::Sh });
        let plan = shell::plan(
            &self.authorization.line(self.run, kind, None),
            Editor {
                kind,
                hooked: false,
                pastes: evidence.pastes,
                room: None,
                crowded: false,
                encoding: self.turn.session.encoding,
            },
        );
        let way = Way::Prompt { learned: Learned::new(prompt, None), shell: true, echo: None };
        self.type_lines(plan, way, here, false).await
    }
}
