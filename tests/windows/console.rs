//! `wrap`, `attach` and `serve`, in a console.

use serde_json::json;

use crate::harness::{Agent, PROMPT, Terminal, World, holds, is_running, kill, parent, until};

/// Shares cmd.exe, with an agent that has read its first prompt.
fn wrapped(world: &World, flags: &[&str]) -> (Terminal, Agent) {
    let terminal = Terminal::start(world, &[&["pairtty", "wrap", "-n", "s"], flags, &["cmd"]].concat());
    let mut agent = world.agent(&[]);
    until("the session", || holds(agent.sessions().len() == 1, "none"));
    agent.read_until(PROMPT);
    (terminal, agent)
}

#[test]
fn the_person_and_the_agent_share_cmd_at_the_consoles_size() {
    let world = World::new();
    let (mut terminal, mut agent) = wrapped(&world, &[]);
    let status = agent.status();
    assert_eq!((&status["cols"], &status["rows"]), (&json!(100), &json!(30)));
    terminal.enter("echo é-%PAIRTTY_SESSION%-person");
    agent.read_until("^é-s-person");
    assert_eq!(agent.output("echo %PAIRTTY_SESSION%-agent", "exit 0"), "s-agent");
    terminal.shows("s-agent");

    terminal.press("ctrl-] a");
    until("deny", || holds(agent.sessions()[0]["mode"] == "deny", "allow"));
    agent.run("echo no").error("denied");
    terminal.enter("echo %PAIRTTY_SESSION%-last& exit 256");
    assert_eq!(terminal.exit_code(), 256);
    terminal.shows("s-last");
}

#[test]
#[ignore = "Wine's console has no win32-input-mode"]
fn an_agents_escape_arrives_after_the_persons_keys() {
    let world = World::new();
    let (mut terminal, mut agent) = wrapped(&world, &[]);
    terminal.enter("echo %PAIRTTY_SESSION%-person");
    agent.read_until("^s-person");
    agent.call("send", json!({"text": "rem ", "enter": false})).expect("ok");
    // It clears cmd.exe's line.
    agent.press("escape");
    agent.send_until("echo %PAIRTTY_SESSION%-agent", "^s-agent");
}

#[test]
#[ignore = "Wine's console has no win32-input-mode"]
fn ctrl_break_goes_to_the_program() {
    let world = World::new();
    let (mut terminal, mut agent) = wrapped(&world, &[]);
    terminal.enter("ping -t 127.0.0.1");
    agent.read_until("TTL=");
    terminal.send("\x1b[3;70;0;1;8;1_\x1b[3;70;0;0;8;1_");
    agent.read_until("Control-Break");
    terminal.press("ctrl-c");
    agent.read_until(PROMPT);
    terminal.enter("exit 7");
    assert_eq!(terminal.exit_code(), 7);
}

#[test]
fn the_console_is_given_back_as_it_was() {
    let world = World::new();
    let mut terminal = Terminal::start(&world, &["cmd"]);
    terminal.shows(">");
    terminal.enter("pairtty wrap cmd /c exit 3");
    until("its end", || holds(world.files("ended") == ["cmd.json"], world.files("ended")));
    terminal.enter("echo status-%errorlevel%");
    terminal.shows("status-3");
}

#[test]
fn a_detached_session_outlives_its_console_and_is_joined_again() {
    let world = World::new();
    let (mut first, mut agent) = wrapped(&world, &[]);
    first.press("ctrl-] d");
    assert_eq!(first.exit_code(), 0);
    agent.run("echo %PAIRTTY_SESSION%-meanwhile").expect("exit 0");

    let mut second = Terminal::start(&world, &["pairtty", "attach", "s"]);
    second.shows("s-meanwhile");
    second.enter("exit 4");
    assert_eq!(second.exit_code(), 4);
}

#[test]
fn losing_wrap_ends_the_session_unless_it_is_kept() {
    let world = World::new();
    let (terminal, mut agent) = wrapped(&world, &[]);
    let host = agent.host();
    kill(parent(host));
    until("the end", || holds(!is_running(host) && world.files("sock").is_empty(), host));
    terminal.close();

    let (terminal, mut agent) = wrapped(&world, &["--keep"]);
    kill(parent(agent.host()));
    terminal.close();
    assert_eq!(agent.output("echo kept", "exit 0"), "kept");
}

#[test]
fn a_spawn_that_needs_approval_starts_only_once_it_has_that() {
    let world = World::new();
    let mut agent = world.agent(&["--mode", "ask"]);
    let mut answer = |name: &str, key: &str| {
        let command = format!("echo x> {name}.txt");
        agent.call("spawn", json!({"name": name, "command": command})).needs("approval");
        let mut terminal = Terminal::start(&world, &["pairtty", "attach", name]);
        // Wine's console can't move the cursor, so of a request's rows only the last stays.
        terminal.shows(&format!("has its name (> {name}.txt)"));
        assert!(!world.path(&format!("{name}.txt")).exists());
        until("the answer", || {
            let is_over = world.files("ended").contains(&format!("{name}.json"));
            let _ = is_over || terminal.try_press(&format!("ctrl-] {key}"));
            holds(is_over, terminal.text())
        });
        world.path(&format!("{name}.txt")).exists()
    };
    assert!(!answer("declined", "n"));
    assert!(answer("approved", "y"));
}

#[test]
fn what_an_agent_spawned_cannot_attach_as_the_person() {
    let world = World::new();
    let mut agent = world.cmd();
    agent.call("spawn", json!({"name": "other", "wait_for": PROMPT})).expect("matched");
    assert!(agent.output("pairtty attach other", "exit 125").contains("that an agent spawned"));
    assert!(agent.output("pairtty attach s", "exit 125").contains("from within that session"));
}

#[test]
fn wrap_refuses_a_pipe() {
    let (code, _, error) = World::new().cli(&["wrap", "cmd"]);
    assert!(code == 125 && error.contains("unsupported: ") && error.contains("needs a console"), "{error}");
}

#[test]
fn a_pane_cannot_be_shared() {
    let (code, _, error) = World::new().cli(&["share", "tmux:%1"]);
    assert!(code == 125 && error.contains("unsupported: tmux is not available on Windows"), "{error}");
}

#[test]
fn a_bare_name_is_found_through_path_and_pathext_and_never_in_the_folder() {
    let world = World::new();
    world.write("bin/tool", "#!/bin/sh\n");
    world.write("bin/tool.cmd", "@echo from PATH: %1 %2\r\n@exit 5\r\n");
    world.write("tool.bat", "@echo from the folder\r\n");
    let mut terminal = Terminal::start(&world, &["tool", "a b", "c&d"]);
    assert_eq!(terminal.exit_code(), 5);
    terminal.shows(r#"from PATH: "a b" "c&d""#);

    let serve = |words: &[&str]| world.cli(&[&["serve", "--address=tcp:127.0.0.1:0"], words].concat());
    let (code, _, error) = serve(&["tool", "%PATH%"]);
    assert!(code == 127 && error.contains("batch file"), "{error}");
    assert_eq!(serve(&["no-such-program"]).0, 127);
}

#[test]
fn arguments_arrive_as_they_are() {
    let world = World::new();
    let word = r#"a "b\" é\\ \"#;
    let mut terminal = Terminal::start(&world, &["pairtty", "attach", word]);
    assert_eq!(terminal.exit_code(), 2);
    terminal.shows(&format!("{word:?} is not a session name"));
}
