//! What holds for a session that an agent spawns, and whether it may start.

use super::lead::Leader;
use super::rules::LiveRules;
use crate::gate::Request;
use crate::model::{Error, Mode, Name, Result, Who};
use crate::session::{Bounds, Reach, floor, judge_start, named_in, off_on_that_machine};
use crate::store::Home;
use crate::wire::start::{Origin, Start};

/// What holds for a session from its start.
#[derive(Default)]
pub struct Terms {
    pub bounds: Bounds,
    /// What the person must be asked first.
    pub request: Option<Request>,
    pub leader: Option<Leader>,
}

/// It also settles in `start` whether passwords are the agent's to type.
pub async fn terms(home: &Home, name: &Name, start: &mut Start, rules: &LiveRules) -> Result<Terms> {
    let Origin::Spawn { reader, intent, is_relayed, beside, .. } = &start.origin else { return Ok(Terms::default()) };
    if home.is_stopped() {
        return Err(Error::stopped());
    }
    let leader = match beside {
        Some(beside) => Some(Leader::reach(home, name, reader, beside).await?),
        None => None,
    };
    let (line, lead) = (start.program.shown.join(" "), leader.as_ref().map(|leader| &leader.first));
    start.settings.agent_passwords = lead.is_none_or(|lead| lead.agent_passwords);
    let further = if beside.as_ref().is_some_and(|beside| beside.is_bare) { Vec::new() } else { named_in(&line) };
    let reach = match lead.and_then(|lead| Some((lead.machine.clone()?, lead.is_persons))) {
        Some((names, true)) if further.is_empty() => Reach::Beside(names),
        Some((names, _)) => Reach::Connects([names, further].concat()),
        None if !further.is_empty() => Reach::Connects(further),
        None if *is_relayed => Reach::Relayed,
        None => Reach::Here,
    };
    let machine = match &reach {
        Reach::Beside(names) | Reach::Connects(names) => Some(&names[..]).filter(|names| !names.is_empty()),
        Reach::Relayed => Some(&[][..]),
        Reach::Here => None,
    };
    let (policy, persons_mode) = rules.bounds(name, lead.map_or(&[], |lead| &lead.rules), Some(home), machine).await;
    let own_mode = start.settings.mode.max(lead.map_or(Mode::Allow, |lead| lead.mode));
    let mode = own_mode.max(match reach {
        Reach::Here => own_mode,
        Reach::Beside(_) => persons_mode.unwrap_or(own_mode),
        _ => floor(persons_mode),
    });
    if mode > own_mode.max(Mode::Ask) {
        return Err(off_on_that_machine());
    }
    let (who, uses_sudo) = (Who::Agent(reader.clone()), beside.as_ref().is_some_and(|beside| beside.uses_sudo));
    let mut request = judge_start(&who, line.clone(), mode, &policy)?;
    if uses_sudo {
        let asked =
            request.unwrap_or(Request { who: who.label(), verb: "start".into(), text: line, ..Request::default() });
        let reason = [&asked.reason, "the way there uses sudo"].into_iter().filter(|part| !part.is_empty());
        request = Some(Request { reason: reason.collect::<Vec<_>>().join(", and "), ..asked });
    }
    let folder = || start.program.folder.as_deref().unwrap_or_default().to_string_lossy().into();
    let place = beside.as_ref().map_or_else(folder, |beside| beside.place.clone());
    Ok(Terms {
        bounds: Bounds { policy: policy.into(), persons_mode: persons_mode.into(), reach, ..Bounds::default() },
        request: request.map(|request| Request { place, intent: intent.clone(), ..request }),
        leader,
    })
}
