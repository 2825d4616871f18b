//! Named pipes, and the files that name them.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::{PROMPT, World, exit_of, holds, kill, until};
use crate::home::rights_of;

#[test]
fn the_file_in_sock_names_a_pipe_that_is_its_owners_alone_and_speaks_the_protocol() {
    let world = World::new();
    let _agent = world.cmd();
    let name = fs::read_to_string(world.path(r".pairtty\sock\s.sock")).unwrap();
    let pipe = File::options().read(true).write(true).open(&name).unwrap();
    let (owner, allowed) = rights_of(&pipe);
    assert_eq!(allowed, [owner]);

    let mut lines = BufReader::new(&pipe).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(lines.next().unwrap()["params"]["name"], "s");
    (&pipe).write_all(b"{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"info\"}\n").unwrap();
    assert_eq!(lines.next().unwrap()["result"]["name"], "s");
}

#[test]
fn many_clients_at_once_are_all_answered() {
    let world = World::new();
    let _agent = world.cmd();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert!(world.cli(&["screen", "s"]).1.contains('>')));
        }
    });
}

#[test]
fn a_message_larger_than_the_pipe_comes_whole() {
    let world = World::new();
    let line = "0123456789".repeat(10);
    world.write("long.txt", format!("{line}\r\n").repeat(1000));
    let mut agent = world.agent(&["--read-max", "1M"]);
    agent.spawn("cmd", PROMPT);
    assert_eq!(agent.run("type long.txt").expect("exit 0").lines(), [line.as_str(); 1000]);
}

#[test]
fn a_killed_hosts_name_is_free_again() {
    let world = World::new();
    let mut agent = world.cmd();
    agent.call("spawn", json!({"name": "s"})).error("name_taken");
    kill(agent.host());
    until("no session", || holds(agent.sessions().is_empty(), "one"));
    agent.spawn("cmd", PROMPT);
    assert_eq!(agent.output("echo again", "exit 0"), "again");
}

#[test]
fn serve_takes_a_port_or_a_free_path_and_exits_with_its_commands_status() {
    let world = World::new();
    let mut agent = world.agent(&["--dialect", "socket-pty"]);
    for given in ["tcp:127.0.0.1:0", "unix:door"] {
        let mut server = world.start(world.command(&["serve", "--address", given, "cmd"]).stdout(Stdio::piped()));
        let address = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        assert_eq!(agent.call("wait", json!({"address": address, "match": ">"})).json()["matched"], true);
        assert!(world.cli(&["serve", "--address", &address, "cmd"]).2.contains("name_taken"));
        agent.call("write", json!({"address": address, "action": "exit 9\r"}));
        assert_eq!(exit_of(&mut server), 9);
    }
    assert!(!world.path("door").exists());

    let mine = world.write("notes", "mine");
    assert!(world.cli(&["serve", "--address", "unix:notes", "cmd"]).2.contains("name_taken"));
    assert_eq!(fs::read_to_string(&mine).unwrap(), "mine");
    // A file that names anything but a session's pipe isn't followed.
    let lure = world.write("lure", mine.to_str().unwrap());
    assert!(agent.call("status", json!({"address": format!("unix:{}", lure.display())})).is_error);
}
