//! `read_file`, `edit_file` and `copy_file`.

mod contents;
mod edits;
mod gate;
#[cfg(target_os = "linux")]
mod interruptions;
mod places;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use serde_json::{Value, json};

use crate::harness::{Agent, FLOOD_MS, Reply, World, holds, until};

fn random(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn with(mut arguments: Value, more: Value) -> Value {
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

fn copying(direction: &str, path: &str, local: &str) -> Value {
    json!({"direction": direction, "path": path, "local": local, "timeout_ms": FLOOD_MS})
}

#[track_caller]
fn read(agent: &mut Agent, path: &str) -> Reply {
    agent.call("read_file", json!({"path": path}))
}

#[track_caller]
fn edit(agent: &mut Agent, path: &str, old: &str, new: &str) -> Reply {
    agent.call("edit_file", json!({"path": path, "old": old, "new": new}))
}

#[track_caller]
fn has(world: &World, name: &str, contents: impl AsRef<[u8]>) {
    let found = fs::read(world.path(name)).unwrap();
    assert!(found == contents.as_ref(), "{name:?} has {}", found[..found.len().min(300)].escape_ascii());
}

/// Waits until no draft is left in the world's folder.
#[track_caller]
fn has_no_draft(world: &World) {
    until("no draft", || {
        let names = fs::read_dir(world.path("")).unwrap().map(|entry| entry.unwrap().file_name());
        let drafts: Vec<_> = names.filter(|name| name.to_string_lossy().starts_with(".pairtty-")).collect();
        holds(drafts.is_empty(), drafts)
    });
}

/// Asserts that `text` has nothing of `bytes` in base64.
#[track_caller]
fn lacks(text: &str, bytes: &[u8]) {
    let encoded = base64::engine::general_purpose::STANDARD.encode(bytes);
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    words.filter(|word| word.len() >= 12).for_each(|word| assert!(!encoded.contains(&word[..12]), "{word}"));
    assert!(text.len() < 200_000, "{} bytes", text.len());
}

fn script(world: &World, name: &str, text: &str) {
    fs::set_permissions(world.write(name, format!("#!/bin/sh\n{text}\n")), PermissionsExt::from_mode(0o755)).unwrap();
}

/// Repeats a call that a shared pane's tmux was too slow for.
#[track_caller]
fn patiently(agent: &mut Agent, tool: &str, arguments: Value) -> Reply {
    until("tmux", || {
        let reply = agent.call(tool, arguments.clone());
        if reply.is_error && reply.whole.contains("the tmux server at") { Err(reply.whole) } else { Ok(reply) }
    })
}

/// Reads, edits, puts and gets, with `more` arguments and a copy of `size` bytes, and leaves the shell as it was.
#[track_caller]
fn does_everything(world: &World, agent: &mut Agent, size: usize, more: Value) {
    let (name, bytes) = ("it's a \"conf\" é", random(size as u64, size));
    world.write(name, "one\ttab\nport = 80\n");
    let read = patiently(agent, "read_file", with(json!({"path": name, "timeout_ms": FLOOD_MS}), more.clone()));
    assert_eq!(read.whole, "one\ttab\nport = 80\n[ok; lines 1-2 of 2]");
    let edit = json!({"path": name, "old": "80", "new": "8080 # é", "timeout_ms": FLOOD_MS});
    patiently(agent, "edit_file", with(edit, more.clone())).expect("ok");
    has(world, name, "one\ttab\nport = 8080 # é\n");
    let (here, there, back) = (format!("here{size}"), format!("there{size}"), format!("back{size}"));
    world.write(&here, &bytes);
    patiently(agent, "copy_file", with(copying("put", &there, &here), more.clone())).expect("ok");
    patiently(agent, "copy_file", with(copying("get", &there, &back), more)).expect("ok");
    has(world, &back, &bytes);
    has_no_draft(world);
    assert_eq!(agent.output("echo fine", "exit 0"), "fine");
    lacks(&world.log(), &bytes);
    assert!(!world.log().contains("port = "), "{}", world.log());
}
