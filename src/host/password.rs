//! Leaves password prompts to the person, and calls them to one.

use std::sync::Arc;
use std::time::Duration;

use super::audience::Notice;
use super::lookout::Lookout;
use super::pump::Order;
use super::session::Session;
use super::situation::Situation;
use crate::model::{Code, Error, Need, Result, Want, Who};
use crate::shell::{Sight, Sighting, text};

/// After an agent's Enter that no call waits for, how long a password prompt is looked for.
const WATCHED: Duration = Duration::from_secs(10);

/// The last password prompt that the person was called to, and the agent that was refused at it.
#[derive(Debug, Default)]
pub struct Called {
    need: Option<Need>,
    refused: Option<Who>,
}

/// The password prompt that is up, if one is.
pub fn sighting(session: &Session, situation: &Situation) -> Option<Sighting> {
    let inner = || situation.within_multiplexer(true).filter(|_| situation.scene.is_multiplexer());
    let hidden = || {
        let line = session.record.lock().emulator.hidden_before_cursor()?;
        (text::is_password(&line) && !situation.scene.is_busy()).then_some(Sighting {
            sight: Sight::Password,
            quiet: Duration::ZERO,
            by_text: true,
        })
    };
    let is_password = |sighting: &Sighting| sighting.sight == Sight::Password;
    situation.sighting.filter(is_password).or_else(|| inner().filter(is_password)).or_else(hidden)
}

/// Refuses input at a password prompt, unless the session lets agents type there. Says whether one is up.
pub fn check(session: &Session, who: &Who, situation: &Situation) -> Result<bool> {
    let Some(sighting) = sighting(session, situation) else { return Ok(false) };
    if session.agent_passwords {
        return Ok(true);
    } else if situation.quiet < sighting.quiet {
        return Err(Error::new(Code::NotReady, "this may be a password prompt; read, and try again. Its last lines:"));
    }
    call_person(session, &situation.need(sighting));
    session.record.lock().activity.password.refused = Some(who.clone());
    let message = "a password is being asked for, which is the person's to type, and they have been told; wait with read, \
                   or cancel with send_key ctrl-c";
    Err(Error::new(Code::PasswordPrompt, message))
}

/// Rings, once for each password prompt. Any other `need` is the agent's to meet.
pub fn call_person(session: &Session, need: &Need) {
    let called = &mut session.record.lock().activity.password;
    if need.want == Want::Password && !session.agent_passwords && need.is_news(called.need.as_ref()) {
        *called = Called { need: Some(need.clone()), refused: None };
        session.order(Order::Notice(Notice::call(format!(
            "pairtty {}: the agent waits for you to type the password",
            session.name
        ))));
    }
}

/// Whether `who` knows of `need` from a refusal.
pub fn was_refused(session: &Session, who: &Who, need: &Need) -> bool {
    let called = &session.record.lock().activity.password;
    called.refused.as_ref().is_some_and(|refused| refused.is_with(who)) && !need.is_news(called.need.as_ref())
}

/// Calls the person if what an agent has just entered leads to a password prompt.
pub async fn watch(session: Arc<Session>) {
    // Until the Enter has been taken into account, the shell seems to be at its prompt still.
    session.feed.caught_up().await;
    let (mut lookout, entered) = (Lookout::new(&session), session.record.lock().activity.last_input);
    let looking = async {
        loop {
            let look = lookout.next(&session).await;
            if let Some(sighting) = look.sure {
                return call_person(&session, &look.situation.need(sighting));
            } else if look.situation.line.is_some()
                || session.record.lock().activity.last_input > entered + Duration::from_millis(1)
            {
                return;
            }
        }
    };
    let _ = tokio::time::timeout(WATCHED, looking).await;
}
