//! `pairtty setup`, with `agent.py` standing in for each agent.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::harness::{Agent, PAIRTTY, ROOT, World};

/// A world that has these `agents` on its `PATH`, and pairtty by a link. The tester's own agents are not on it.
fn with(agents: &[&str]) -> World {
    let world = World::new();
    let script = std::fs::read_to_string(format!("{ROOT}/tests/e2e/agent.py")).unwrap();
    for agent in agents {
        let path = world.write(&format!("bin/{agent}"), format!("#!{ROOT}/target/python/bin/python -IS\n{script}"));
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }
    world.write("bin/none", "");
    symlink(PAIRTTY, world.path("bin/pairtty")).unwrap();
    world
}

/// The exit code, and all that was printed.
fn setup(world: &World, words: &[&str], answer: &str) -> (i32, String) {
    let answer = std::fs::File::open(world.write("answer", answer)).unwrap();
    let mut command = world.command(&[&[PAIRTTY, "setup"], words].concat());
    let output = command.env("PATH", world.path("bin")).stdin(answer).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}

/// What the stand-in for `agent` has been given.
fn kept(world: &World, agent: &str) -> Value {
    std::fs::read(world.path(&format!("{agent}.json"))).map_or(json!({}), |text| serde_json::from_slice(&text).unwrap())
}

const ALL: [&str; 3] = ["claude", "codex", "gemini"];

#[test]
fn each_agent_gets_a_server_that_works_once_the_person_agrees_and_remove_undoes_it() {
    let world = with(&ALL);
    let (home, flags) = (world.path("my home"), ["--home", "my home", "--max-timeout", "20m"]);
    let folder = home.join("agent-plugin");
    for (flag, answer, code) in [("--dry-run", "y\n", 0), ("codex", "", 125), ("codex", "n\n", 125)] {
        let (found, printed) = setup(&world, &[&flags[..], &[flag]].concat(), answer);
        assert!(found == code && printed.contains("  codex plugin add pairtty@pairtty\n"), "{printed}");
        assert!(!folder.exists() && ALL.iter().all(|agent| kept(&world, agent) == json!({})));
    }
    for _ in 0..2 {
        let (code, printed) = setup(&world, &flags, " Y\r\n");
        assert_eq!((code, printed.matches("set up; start it again").count()), (0, 3), "{printed}");
    }
    let server = |agent| kept(&world, agent)["plugin"]["mcpServers"]["pairtty"].take();
    assert_eq!(server("claude"), json!({"command": world.path("bin/pairtty"), "args": ["mcp", "--home", home]}));
    assert_eq!((&server("codex")["tool_timeout_sec"], &server("gemini")["timeout"]), (&json!(1209), &json!(1_209_000)));
    let passed = server("codex")["env_vars"].take();
    assert!(["SSH_AUTH_SOCK", "PAIRTTY_MODE"].iter().all(|name| passed.as_array().unwrap().contains(&json!(name))));
    assert_eq!(server("gemini")["env"], json!({"SSH_AUTH_SOCK": "${SSH_AUTH_SOCK}"}));
    assert_eq!(kept(&world, "gemini")["trusted"], json!(folder.canonicalize().unwrap()));
    assert!(ALL.iter().all(|agent| kept(&world, agent)["skill"] == true));

    let monitors = std::fs::read_to_string(folder.join("monitors/monitors.json")).unwrap();
    assert!(monitors.contains(&format!("bin/pairtty events --home '{}'", home.display())), "{monitors}");

    let codex = server("codex");
    let words =
        [&codex["command"]].into_iter().chain(codex["args"].as_array().unwrap()).map(|word| word.as_str().unwrap());
    let mut agent = Agent::start(world.command(&words.collect::<Vec<_>>()));
    let spawn = json!({"name": "s", "command": "echo hi; cat", "wait_for": "hi", "timeout_ms": 9_000_000});
    agent.call("spawn", spawn).expect("matched").notes("cut to 1200000 ms");
    assert!(home.join("sock/s.sock").exists());

    let remove = |more: &[&str]| setup(&world, &[&flags[..], &["--remove", "-y"], more].concat(), "");
    assert_eq!(remove(&["codex"]).0, 0);
    assert!(kept(&world, "codex") == json!({}) && folder.join("gemini-extension.json").exists());
    assert_eq!(remove(&[]).0, 0);
    assert!(!folder.exists() && ALL.iter().all(|agent| kept(&world, agent).get("plugin").is_none()));
    assert_eq!(remove(&[]).1.matches("nothing to remove").count(), 3);
}

#[test]
fn what_the_person_has_added_stays_and_one_agents_failure_stops_no_other() {
    let world = with(&ALL);
    for theirs in [json!({"server": "pairtty mcp --read-only"}), json!({"source": "/src/pairtty"})] {
        ALL.iter().for_each(|agent| drop(world.write(&format!("{agent}.json"), theirs.to_string())));
        let (code, printed) = setup(&world, &["-y"], "");
        assert_eq!((code, printed.matches("stays as it is").count()), (0, 3), "{printed}");
        assert_eq!(setup(&world, &["-y", "--remove"], "").0, 0);
        assert!(ALL.iter().all(|agent| kept(&world, agent) == theirs));
    }
    world.write("claude.json", r#"{"broken": true}"#);
    ["codex.json", "gemini.json"].iter().for_each(|file| drop(world.write(file, "{}")));
    let (code, printed) = setup(&world, &["-y"], "");
    assert!(code == 125 && printed.contains("Invalid JSON syntax") && printed.contains("Codex: set up"), "{printed}");

    std::fs::remove_dir_all(world.path(".pairtty/agent-plugin")).unwrap();
    assert_eq!(setup(&world, &["-y", "--remove"], "").0, 0);
    assert!(ALL.iter().all(|agent| kept(&world, agent).get("source").is_none()));

    let (code, printed) = setup(&with(&[]), &["-y"], "");
    assert!(code == 127 && printed.contains("pairtty doctor"), "{printed}");
}
