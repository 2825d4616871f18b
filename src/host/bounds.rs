//! Brings the person's rules and modes to the core, before each act.

use super::output::orders::Order;
use super::shared::Host;
use super::terminals::notice::Notice;
use crate::session::{Act, Reach, Session, machine_of_act};

/// Has the session hold `act` to the person's rules and sessions as they are now.
pub async fn update_bounds(host: &Host, session: &Session, act: &Act) {
    if let Err(error) = host.rules.refresh().await {
        let problem = error.message.rsplit_once("config.toml").map_or(error.message.as_str(), |(_, rest)| rest);
        host.orders.send(Order::Notice(Notice::call(format!("pairtty: the old rules stay; config.toml{problem}"))));
    }
    // A connection whose machine has no name that can be seen isn't this machine either.
    let machine =
        machine_of_act(session, act).filter(|names| !names.is_empty() || session.bounds.reach == Reach::Relayed);
    let beside = host.leader.as_ref().map_or(&[][..], |leader| &leader.first.rules);
    let (policy, persons_mode) = host.rules.bounds(&host.name, beside, host.home.as_ref(), machine.as_deref()).await;
    session.bounds.policy.replace(policy);
    session.bounds.profiles.replace(host.rules.profiles());
    session.bounds.persons_mode.set(persons_mode);
}
