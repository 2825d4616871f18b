//! Secrets are masked on every way out.

use serde_json::json;

use crate::harness::{BASH, Tmux, World, holds, until};

const TAIL: &str = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";

#[test]
fn no_result_and_no_file_has_a_secret_and_the_person_sees_it() {
    let world = World::new();
    world.configure("[mask]\npatterns = ['badge (\\d+)']\n");
    assert!(world.command(&["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key"]).status().unwrap().success());
    let key = std::fs::read_to_string(world.path("key")).unwrap();
    world.write("env", format!("{}ghp_{TAIL}\nDB_PASSWORD=hunter2\nbadge 471147\nPORT=80\n", "x ".repeat(32)));
    let (mut terminal, mut agent) = world.shell(BASH);

    let output = agent.output("cat env key", "exit 0");
    assert!(
        output.contains("x [masked: token]\nDB_PASSWORD=[masked: password]\nbadge [masked: custom]\nPORT=80\n"),
        "{output}"
    );
    terminal.shows("hunter2");
    let mut seen = agent.call("screen", json!({})).whole + &output;
    agent.call("read", json!({"grep": "hunter|B2c3"})).notes("0 matches");
    agent.call("send", json!({"text": "cat env", "wait_for": "hunter"})).expect("exit 0");
    seen += &agent.call("read", json!({"from_line": 2, "from_byte": 70, "max_bytes": 20})).whole;
    for viewer in ["less env key", "vim -u NONE -n -i NONE env key"] {
        agent.run(viewer).expect("needs_input");
        seen += &agent.call("screen", json!({"wait_for": "PORT"})).whole;
        seen += &agent
            .call("send", json!({"text": ":n", "enter": viewer.starts_with('v'), "wait_for": "END OPENSSH"}))
            .expect("matched")
            .whole;
        agent.call("send", json!({"text": ":q"})).expect("ok");
        agent.go_on().expect("exit 0");
    }

    // Half of it is read before the rest is printed.
    let halves = format!(
        "head -c80 env; {}; tail -c+81 env; printf '\\e]2;%s\\a' $(grep DB env); sh -c 'sleep 99' $(grep DB env)",
        World::GATE
    );
    seen += &agent.call("run", json!({"command": halves, "wait_for": "masked"})).expect("matched").whole;
    world.open_gate();
    seen += &agent.call("run", json!({"wait_for": "PORT"})).whole;
    seen += &agent.call("read", json!({"idle_ms": 200})).whole;
    seen += &agent.status().to_string();
    terminal.press("\x03exit\r");
    terminal.exit_code();
    seen += &world.stored();
    for secret in [&TAIL[..8], &TAIL[28..], "hunter2", "471147"]
        .into_iter()
        .chain(key.lines().filter(|line| line.len() > 40).map(|line| &line[24..]))
    {
        assert!(!seen.contains(secret), "{secret} in {seen}");
    }
}

#[test]
fn a_mask_is_never_written_back_and_an_echo_with_one_is_still_an_echo() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    let back = "echo 'DB_PASSWORD=[masked: password]' >env";
    for (tool, argument) in [("run", "command"), ("send", "text"), ("spawn", "command")] {
        assert!(agent.call(tool, json!({argument: back})).error("policy").contains("[masked: password]"));
    }
    agent.call("send", json!({"text": &back[..25], "enter": false})).expect("ok");
    agent.call("send", json!({"text": &back[25..]})).error("policy");
    terminal.shows(&back[..25]);
    world.is_at_rest();
    agent.call("send_key", json!({"key": "ctrl-c", "wait_for": r"\$ $"})).expect("matched");

    let text = format!("API_TOKEN=abc123 true; {}; echo done", World::GATE);
    agent.call("send", json!({"text": text, "wait_for": "done", "timeout_ms": 300})).expect("timeout");
    world.open_gate();
    agent.read_until("done");
    assert!(!world.path("env").exists() && !world.stored().contains("abc123"));
}

#[test]
fn no_mask_leaves_them() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(&[&["--no-mask"], BASH].concat());
    assert_eq!(agent.output("echo PASSWORD=hunter2", "exit 0"), "PASSWORD=hunter2");
}

#[test]
fn a_secret_that_was_seen_is_masked_in_a_sentence_a_pager_a_pane_and_the_audit() {
    let world = World::new();
    let (_tmux, secret) = (Tmux::at(&world, "inner"), &TAIL[..24]);
    world.write("settings", format!("    db_password = \"{secret}\"\n"));
    world.write(
        "prose",
        format!(
            "{}it was {secret} then\n{}ghp_{}\n{}",
            " ".repeat(60),
            " ".repeat(70),
            TAIL.to_uppercase(),
            "\n".repeat(40)
        ),
    );
    let (_terminal, mut agent) = world.shell(BASH);
    let mut seen = agent.output("cat settings", "exit 0");
    assert_eq!(agent.output(&format!("echo x{secret}x"), "exit 0"), "x[masked: password]x");
    seen += &agent.run("more prose").whole;
    agent.call("send_key", json!({"key": "q"}));
    agent.go_on().expect("exit 0");

    let show = r"tmux -S inner -f /dev/null new 'head -2 prose; read x' \; split -h 'echo ready; read x'";
    agent.run(show).needs("full-screen");
    let screen = agent.call("screen", json!({"wait_for": "ready"})).expect("matched").whole;
    assert!(screen.contains("[masked: password]") && screen.contains("[masked: token]"), "{screen}");
    until("the audit", || holds(world.stored().contains("tmux -S inner"), ()));
    let seen = (seen + &screen + &world.stored()).to_lowercase();
    assert!((6..TAIL.len() - 4).all(|at| !seen.contains(&TAIL[at..at + 4].to_lowercase())), "{seen}");
}

#[test]
fn the_mask_command_filters_with_the_persons_settings() {
    let world = World::new();
    world.configure("[mask]\npatterns = ['badge (\\d+)']\n");
    let long = ",".repeat((1 << 20) - 12);
    world.write(
        "text",
        format!("badge 4711\r\nPASSWORD=Summer2019!\r\né Summer2019!\n{long}token=\"{TAIL}\"{long}\nend"),
    );
    let masked = |flags: &str| {
        let output = world.command(&["sh", "-c", &format!("pairtty mask {flags} <text")]).output().unwrap();
        (String::from_utf8(output.stdout).unwrap().replace(&long, "…"), String::from_utf8(output.stderr).unwrap())
    };
    let expected = "badge [masked: custom]\r\nPASSWORD=[masked: password]\r\né [masked: password]\n…token=\"[masked: token]\"…\nend";
    assert_eq!(masked("").0, expected);
    assert!(masked("--no-mask").0.starts_with("badge 4711\r\nPASSWORD=Summer2019!"));
    world.configure("[mask]\npatterns = ['(']\n");
    let (printed, error) = masked("");
    assert!(printed.is_empty() && error.contains("not a valid regular expression"), "{error}");
}
