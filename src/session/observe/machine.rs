//! Says which machine the terminal is on, as far as its connection, its shell and its prompt name that.

use super::place;
use super::situation::Situation;
use crate::judge::{Language, judge};
use crate::model::{is_connection, short_name};
use crate::session::owner::Session;

/// The names of the machines that `line` connects to.
pub fn named_in(line: &str) -> Vec<String> {
    judge(line, Language::Shell).machines.iter().map(|host| short_name(host)).collect()
}

/// The names of the other machine that the terminal is on. None while it is on this one.
pub fn of(session: &Session, situation: &Situation) -> Option<Vec<String>> {
    let here = place::of(session, situation);
    if here.connection.is_none()
        && here.hops.is_empty()
        && !situation.evidence.foreground.is_connection()
        && session.link.relay.is_none()
    {
        return None;
    }
    let last_hop = here.hops.last().and_then(|&id| session.state().shells.tracker.command(id)?.text.clone());
    let local = || {
        let processes = session.tty.processes().into_iter().filter(|process| process.foreground);
        processes
            .filter(|process| process.names.iter().any(|name| is_connection(name)))
            .map(|process| process.command)
            .next()
    };
    let mut names = last_hop.or_else(local).map_or(Vec::new(), |line| named_in(&line));
    // While ssh connects, the shell and the prompt that are known are still those of the machine before.
    names.extend(situation.hooked().map(|shell| short_name(&shell.login.host)));
    let in_prompt = situation.prompt.split_once('@').filter(|_| situation.sees_prompt());
    let ends = |c: char| !c.is_alphanumeric() && !"-._".contains(c);
    names.extend(in_prompt.and_then(|(_, rest)| rest.split(ends).next()).map(short_name));
    names.retain(|name| !name.is_empty());
    Some(names)
}
