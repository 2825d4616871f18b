//! What the person's stop interrupts, and what their Ctrl-C takes back besides.

use tokio::time::{Instant, timeout};

use super::act::Act;
use crate::model::{Code, Error, Intent, Result, Who, timers};
use crate::session::observe::place;
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::shell::{Class, Kind, Tracker};

/// Whether Ctrl-C would reach a command of an agent's, and nothing of the person's. A session's own program is no command.
pub fn runs_for_an_agent(session: &Session) -> bool {
    session.catch_up();
    let situation = Situation::of(session);
    // It finds the commands that lead to another machine.
    place::of(session, &situation);
    if place::has_multiplexer(session, &situation) {
        return session.state().shows_open_run();
    }
    let shells = &session.state().shells;
    let is_at_prompt = situation.current.is_none() && situation.line.is_some()
        || matches!(situation.settled_class(), Some(Class::Prompt(_))) && !is_starting(&shells.tracker);
    let is_taken_over = situation.evidence.caret.full_screen
        && (shells.tracker.current().is_some_and(|command| command.person_typed) || !shells.is_agents_program());
    shells.agent_at_work().is_some() && !is_at_prompt && !is_taken_over
}

/// Whether the shell has a line whose start it will mark, and hasn't yet.
fn is_starting(tracker: &Tracker) -> bool {
    let marks_starts = tracker.shell().is_some_and(|shell| shell.serial.is_some() && shell.kind != Kind::Sh);
    marks_starts && tracker.current().is_some_and(|command| !command.started && !tracker.is_unmarked(command.id))
}

/// Waits while the shell has yet to start its line, since bash loses a Ctrl-C that comes while it handles another key.
pub async fn wait_for_start(session: &Session) {
    session.catch_up();
    let mut changes = session.changes();
    let has_started = || !is_starting(&session.state().shells.tracker);
    let _ = timeout(timers::ECHO, changes.wait_for(has_started)).await;
}

/// When the call with `intent` was made, if it says.
pub fn made(session: &Session, intent: &Intent) -> Option<Instant> {
    let age = session.host.time_since(intent.made_us?);
    Instant::now().checked_sub(age)
}

/// Refuses an input whose call was `made` before the person interrupted its agent's command.
pub fn check_not_overtaken(session: &Session, who: &Who, act: &Act, made: Option<Instant>) -> Result<()> {
    let types = matches!(act, Act::Input(_) | Act::Run(_) | Act::File(_) | Act::Arm(_)) && !act.is_ctrl_c();
    let is_later = |(agent, at): &(Who, Instant)| agent.is_with(who) && made.is_some_and(|made| made < *at);
    if types && session.state().shells.interrupted.as_ref().is_some_and(is_later) {
        let message = "the person pressed ctrl-c on your command while this call was waiting, so nothing was entered; ask \
                       them what they want";
        return Err(Error::new(Code::Declined, message));
    }
    Ok(())
}
