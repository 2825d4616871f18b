//! Keeps a session's rules as `config.toml` has them now, and a spawned session no looser than the person's own.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::client::Client;
use crate::config::{Policy, Rules, RulesFile};
use crate::model::{Mode, Name, Result};
use crate::profile::Profile;
use crate::store::Home;

/// An editor empties or removes a file for a moment as it saves, so a change counts once it has stood for this long.
const SAVING: Duration = Duration::from_millis(50);
const LOOKS: usize = 20;

/// The last rules that could be read, and the file as it was last seen.
#[derive(Default)]
pub struct LiveRules(Mutex<(Rules, Option<(PathBuf, RulesFile)>)>);

impl LiveRules {
    pub fn open(home: PathBuf) -> Result<Self> {
        let file = RulesFile::of(&home);
        Ok(Self(Mutex::new((file.rules()?, Some((home, file))))))
    }

    pub fn masks(&self) -> Vec<regex::Regex> {
        self.0.lock().0.masks.clone()
    }

    pub fn profiles(&self) -> Vec<Arc<Profile>> {
        self.0.lock().0.profiles.clone()
    }

    pub fn keep(&self) -> Option<std::time::Duration> {
        self.0.lock().0.keep
    }

    pub fn notify_command(&self) -> Option<String> {
        self.0.lock().0.notify.clone()
    }

    /// Reads the file again. The error of one that no longer parses comes once, and the old rules stay.
    pub async fn refresh(&self) -> Result<()> {
        let changed = |(home, seen): &(PathBuf, RulesFile)| {
            Some(RulesFile::of(home)).filter(|now| now != seen).map(|now| (home.clone(), now))
        };
        let Some(mut now) = self.0.lock().1.as_ref().and_then(changed) else { return Ok(()) };
        for _ in 0..LOOKS {
            tokio::time::sleep(SAVING).await;
            let Some(later) = changed(&now) else { break };
            now = later;
        }
        let (rules, state) = (now.1.rules(), &mut *self.0.lock());
        state.1 = Some(now);
        rules.map(|rules| state.0 = rules)
    }

    /// The rules for the session `name`, and the tightest mode of the person's sessions on its other `machine`, whose `deny`
    /// and `ask` rules hold for it too. So do all rules of the sessions that it is `beside`.
    pub async fn bounds(
        &self,
        name: &Name,
        beside: &[Name],
        home: Option<&Home>,
        machine: Option<&[String]>,
    ) -> (Policy, Option<Mode>) {
        let persons = match home.zip(machine) {
            Some((home, machine)) => Client::for_person(home.clone()).persons_on(machine).await,
            None => Vec::new(),
        };
        let rules = &self.0.lock().0;
        let names: Vec<&Name> = [name].into_iter().chain(beside).collect();
        let mut policy = rules.policy(beside.last().unwrap_or(name));
        let others = names[..beside.len()].iter().copied().chain(persons.iter().map(|(name, _)| name));
        for Policy { deny, ask, .. } in others.map(|name| rules.policy(name)) {
            policy.deny.extend(deny);
            policy.ask.extend(ask);
        }
        if !persons.is_empty() {
            let is_theirs = |rule: &regex::Regex, name| {
                rules.policy(name).allow.iter().any(|other| other.as_str() == rule.as_str())
            };
            policy.allow.retain(|rule| persons.iter().all(|(name, _)| is_theirs(rule, name)));
        }
        (policy, persons.into_iter().map(|(_, mode)| mode).max())
    }
}
