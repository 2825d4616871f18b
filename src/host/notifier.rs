//! Runs the person's `notify-command` when they are needed. The facts are in its environment, and never in its line.

use std::io::Read;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::shared::Host;
use super::worker::thread;
use crate::gate::Request;
use crate::model::{Message, visible};
use crate::sys::process;

/// How many of the commands may be running. Commands that hang then don't pile up.
const RUNNING: usize = 4;

/// How much is read of what the command says on its standard error, and how much of an input it is given.
const ERROR_BYTES: u64 = 200;
const TEXT_BYTES: usize = 2000;

pub enum Event<'a> {
    Request(&'a Request),
    /// With its prompt.
    Password(&'a str),
    /// An agent's message, for whose answer it waits.
    Talk(&'a Message),
}

/// Keeps the other sessions of a fleet from calling the person about the same request.
pub struct Notified(Option<PathBuf>);

impl Drop for Notified {
    fn drop(&mut self) {
        self.0.iter().for_each(|marker| drop(std::fs::remove_file(marker)));
    }
}

fn facts(host: &Host, event: &Event<'_>) -> Vec<(&'static str, String)> {
    match event {
        Event::Password(prompt) => {
            vec![("EVENT", "password".into()), ("SESSION", host.name.to_string()), ("TEXT", prompt.trim().into())]
        }
        Event::Talk(Message { agent, text, .. }) => vec![
            ("EVENT", "talk".into()),
            ("SESSION", host.name.to_string()),
            ("AGENT", agent.clone().unwrap_or_default()),
            ("TEXT", text.clone()),
        ],
        Event::Request(request) => vec![
            ("EVENT", "request".into()),
            ("SESSION", request.session.clone().unwrap_or_else(|| host.name.to_string())),
            ("AGENT", request.who.clone()),
            ("TEXT", if request.is_secret { String::new() } else { request.text.trim_end().into() }),
            ("PLACE", request.shown_place()),
            ("REASON", request.reason.clone()),
            ("WHY", request.intent.why.clone().unwrap_or_default()),
        ],
    }
}

pub fn notify(host: &Arc<Host>, event: Event<'_>) -> Notified {
    let (Some(line), Some(home)) = (host.rules.notify_command(), &host.home) else { return Notified(None) };
    let marker = match &event {
        Event::Request(request) if request.intent.fleet.is_some() => {
            Some(home.scratch().join(format!("{:x}.notified", request.key)))
        }
        _ => None,
    };
    let is_taken = |marker: &PathBuf| {
        std::fs::File::create_new(marker).is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists)
    };
    if marker.as_ref().is_some_and(is_taken) {
        return Notified(None);
    }
    let (facts, host) = (facts(host, &event), Arc::clone(host));
    let _ = thread("notify", move || {
        let said = match host.notifiers.fetch_add(1, Ordering::Relaxed) {
            RUNNING.. => Ok(format!("{RUNNING} earlier ones are still running")),
            _ => run(&host, &line, facts),
        };
        host.notifiers.fetch_sub(1, Ordering::Relaxed);
        let said = said.unwrap_or_else(|error| error.to_string());
        if let Some(first) = said.lines().find(|line| !line.trim().is_empty()) {
            host.orders.notice(format!("pairtty {}: notify-command: {}", host.name, visible(first)));
        }
    });
    Notified(marker)
}

/// Returns the start of its standard error. Its status can't be had, since the host reaps all of its children in one place.
fn run(host: &Host, line: &str, facts: Vec<(&str, String)>) -> std::io::Result<String> {
    let (mut command, masker, mut said) = (process::script(line), host.masks.masker(), Vec::new());
    for (name, fact) in facts {
        let fact = visible(&masker.command(&fact));
        command.env(format!("PAIRTTY_NOTIFY_{name}"), &fact[..fact.floor_char_boundary(TEXT_BYTES)]);
    }
    process::without_terminal(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()));
    let mut child = command.spawn()?;
    if let Some(mut errors) = child.stderr.take() {
        errors.by_ref().take(ERROR_BYTES).read_to_end(&mut said)?;
        std::io::copy(&mut errors, &mut std::io::sink())?;
    }
    let _ = child.wait();
    Ok(String::from_utf8_lossy(&said).into())
}
