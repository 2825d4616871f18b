//! Leaves password prompts to the person, and calls them to one.

use std::rc::Rc;
use std::time::Duration;

use crate::model::{Code, Error, Need, Result, Want, Who, timers};
use crate::session::observe::input_wanted::InputWatcher;
use crate::session::observe::place;
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::session::state::shell::Called;
use crate::shell::{Class, Classification, is_password};

/// The password prompt that is up, if one is.
pub fn classify(session: &Session, situation: &Situation) -> Option<Classification> {
    let inner = || situation.within_multiplexer(true).filter(|_| place::has_multiplexer(session, situation));
    let hidden = || {
        let line = session.state().emulator.hidden_before_cursor()?;
        (is_password(&line) && !situation.evidence.is_busy()).then_some(Classification {
            class: Class::Password,
            quiet: Duration::ZERO,
            by_text: true,
        })
    };
    let asks = |classified: &Classification| classified.class == Class::Password;
    situation.classified.filter(asks).or_else(|| inner().filter(asks)).or_else(hidden)
}

/// Refuses input at a password prompt, unless the session lets agents type there. Says whether one is up.
pub fn check(session: &Session, who: &Who, situation: &Situation) -> Result<bool> {
    let Some(classified) = classify(session, situation) else { return Ok(false) };
    if session.agent_passwords {
        return Ok(true);
    } else if situation.quiet < classified.quiet {
        return Err(Error::new(Code::NotReady, "this may be a password prompt; read, and try again. Its last lines:"));
    }
    call_person(session, &situation.need(classified));
    session.state().shells.password.refused = Some(who.clone());
    let message = "a password is being asked for, which is the person's to type, and they have been told; wait with read, \
                   or cancel with send_key ctrl-c";
    Err(Error::new(Code::PasswordPrompt, message))
}

/// Rings, once for each password prompt. Any other `need` is the agent's to meet.
pub fn call_person(session: &Session, need: &Need) {
    let called = &mut session.state().shells.password;
    if need.want == Want::Password && !session.agent_passwords && need.is_news(called.need.as_ref()) {
        *called = Called { need: Some(need.clone()), refused: None };
        session.person.call_to_password(&need.text);
    }
}

/// Whether `who` knows of `need` from a refusal.
pub fn was_refused(session: &Session, who: &Who, need: &Need) -> bool {
    let called = &session.state().shells.password;
    called.refused.as_ref().is_some_and(|refused| refused.is_with(who)) && !need.is_news(called.need.as_ref())
}

/// Calls the person if what an agent has just entered leads to a password prompt.
pub async fn watch_for_password(session: Rc<Session>) {
    // Until the Enter has been taken into account, the shell seems to be at its prompt still.
    session.catch_up();
    let (mut watcher, entered) = (InputWatcher::new(&session), session.state().shells.last_input);
    let looking = async {
        loop {
            let look = watcher.next(&session).await;
            if let Some(classified) = look.sure {
                return call_person(&session, &look.situation.need(classified));
            } else if look.situation.line.is_some()
                || session.state().shells.last_input > entered + Duration::from_millis(1)
            {
                return;
            }
        }
    };
    let _ = tokio::time::timeout(timers::UNATTENDED, looking).await;
}
