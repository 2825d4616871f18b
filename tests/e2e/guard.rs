//! The modes `guard` and `review`: what is asked about, what the person is shown, and what an answer covers.

use serde_json::json;

use crate::harness::{Agent, BASH, ROOT, Reply, SSH, Sshd, World, holds, until};

/// Leaves a request up.
#[track_caller]
fn is_asked(agent: &mut Agent, tool: &str, text: &str) {
    let argument = match tool {
        "run" => "command",
        "send" => "text",
        _ => "key",
    };
    // The call returns as soon as its time is up, so it is repeated until the terminal has been ready for it.
    let reply = until("a request", || {
        let reply: Reply = agent.call(tool, json!({argument: text, "timeout_ms": 200}));
        holds(!reply.is_error, &reply).map(|()| reply)
    });
    reply.needs("approval");
}

#[test]
fn with_no_settings_only_what_destroys_is_asked_about_with_its_place_and_its_reasons() {
    for shell in [BASH, SSH] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        let (terminal, mut agent) = world.shell(shell);
        agent.is_in("guard");
        assert_eq!(agent.output("mkdir data; touch data/a; grep -c 'rm -rf' data/a; ls data", "exit 0"), "0\na");
        let login = agent.output("echo $(id -un)@$(hostname):$PWD", "exit 0");
        let call = agent.begin("run", json!({"command": "cd .; rm -r data", "why": "it is stale\x1b[2J"}));
        terminal.shows(&format!("where: {login}"));
        terminal.shows("asked since: it removes folders and all in them (rm -r)");
        terminal.shows("the agent says: \"it is stale<Esc>[2J\"");
        assert!(world.path("data/a").exists());
        terminal.answer(&world, "asks to run: cd .; rm -r data", 'y');
        agent.finish(call).expect("exit 0");
        assert!(!world.path("data").exists());
    }
}

#[test]
fn a_line_is_asked_about_however_it_is_typed() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    world.write("kept", "");
    terminal.press("echo one$((0+1)); rm -f none\r");
    agent.read_until(r"^one1");
    agent.sees("prompt");
    is_asked(&mut agent, "send_key", "up enter");
    is_asked(&mut agent, "send", "!!");
    agent.call("send", json!({"text": "r", "enter": false})).expect("ok");
    agent.call("send", json!({"text": "m kept", "enter": false})).expect("ok");
    terminal.shows("m kept");
    is_asked(&mut agent, "send_key", "enter");
    terminal.shows("it removes files (rm)");
    assert!(world.path("kept").exists());
}

#[test]
fn review_lets_only_looking_pass_and_one_approval_covers_a_commands_pager() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(&[&["--mode", "review"], BASH].concat());
    assert_eq!(agent.output("ls /dev/null | wc -l; test -e new || echo no", "exit 0"), "1\nno");
    is_asked(&mut agent, "run", "./unheard-of");
    is_asked(&mut agent, "run", "touch new");
    terminal.answer(&world, "run: touch new", 'y');
    agent.go_on().expect("exit 0");

    assert_eq!(world.cli(&["mode", "s", "ask"]).1, "s: ask\n");
    let call = agent.begin("run", json!({"command": "seq 999 | less"}));
    terminal.answer(&world, "run: seq 999 | less", 'y');
    agent.finish(call).needs("pager");
    agent.call("send_key", json!({"key": "G", "wait_for": "999"})).expect("matched");
    is_asked(&mut agent, "send", "!touch escaped");
    agent.call("send_key", json!({"key": "q"})).expect("ok");
    agent.go_on().expect("exit 0");
    assert!(!world.path("escaped").exists());
}

#[test]
fn the_persons_editor_takes_one_approval_and_the_agents_own_none() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.run("vim -u NONE -N -n -i NONE mine").needs("full-screen");
    agent.call("send", json!({"text": "irm -rf is text here\x1b:wq"})).expect("ok");
    agent.go_on().expect("exit 0");
    world.file_has("mine", "rm -rf is text here\n");

    for file in ["theirs", "another"] {
        terminal.press(format!("vim -u NONE -N -n -i NONE {file}\r"));
        agent.call("screen", json!({"wait_for": file})).expect("matched");
        agent.sees("full-screen");
        is_asked(&mut agent, "send_key", &format!("i {} escape", &file[..1]));
        terminal.answer(&world, &format!("press: i {} escape", &file[..1]), 'y');
        agent.call("read", json!({"timeout_ms": 2000}));
        is_asked(&mut agent, "send", ":!rm mine");
        agent.call("send", json!({"text": ":wq"})).expect("ok");
        world.file_has(file, format!("{}\n", &file[..1]));
        agent.sees("prompt");
    }
    assert!(world.path("mine").exists());
}

#[test]
fn a_shell_with_a_theme_in_the_servers_tmux_is_no_program_that_one_approval_covers() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (terminal, mut agent) = world.shell(SSH);
    terminal.press("tmux -S far -f /dev/null new \"PS1='~~ ' bash --norc\"\r");
    agent.call("screen", json!({"wait_for": "^~~"})).expect("matched");
    agent.sees("full-screen");
    is_asked(&mut agent, "send", "rm -f a");
    terminal.shows("it removes files (rm)");
}

#[test]
fn a_database_and_a_router_are_judged_in_their_own_languages() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.enter("sqlite3");
    agent.run("create table users (name); insert into users values ('drop table');").expect("prompt");
    assert_eq!(agent.output("select name from users;", "prompt"), "drop table");
    is_asked(&mut agent, "run", "delete from users;");
    terminal.shows("it deletes every row");
    assert_eq!(agent.output("select count(*) from users;", "prompt"), "1");
    agent.run(".quit");

    agent.enter(&format!("{ROOT}/target/python/bin/python {ROOT}/tests/e2e/router.py sw1"));
    agent.run("enable\nconfigure\ninterface Gi1").expect("prompt");
    agent.run("no shutdown").expect("prompt");
    is_asked(&mut agent, "run", "shut");
    terminal.shows("it takes an interface or a service down");
}

#[test]
fn commands_like_one_can_be_allowed_and_a_refusal_can_give_its_reason() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.run("touch a b; mkdir c").expect("exit 0");
    let call = agent.begin("run", json!({"command": "rm a"}));
    terminal.answer(&world, "run: rm a", 'l');
    agent.finish(call).expect("exit 0");
    agent.run("rm -f b && echo gone").expect("exit 0");

    let call = agent.begin("run", json!({"command": "rm -r c"}));
    terminal.shows("run: rm -r c");
    terminal.takes_answers(&world);
    terminal.press("\x1dw");
    terminal.shows("Enter declines");
    terminal.press("keep it, yx\x7fes\r");
    assert!(agent.finish(call).error("declined").ends_with("reason: keep it, yes"));
    assert_eq!(agent.output("ls -d c", "exit 0"), "c");
    assert!(!world.log().contains("keep it"));
}

#[test]
fn changed_rules_hold_at_once_and_a_broken_file_keeps_the_old_ones() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.run("git -C . --no-pager version").expect("exit 0");
    world.configure("[policy]\ndeny = ['^git version']\nallow = ['^rm -f scratch$']\n");
    agent.run("git -C . --no-pager version").error("policy");
    agent.run("rm -f scratch").expect("exit 0");
    world.configure("[policy\n");
    agent.run("git version").error("policy");
    terminal.shows("the old rules stay; config.toml, line 1");
    world.configure("");
    agent.run("git version").expect("exit 0");
}

#[test]
fn the_notify_command_gets_its_facts_as_text() {
    let world = World::new();
    let line = r#"printf "%s|" "$PAIRTTY_NOTIFY_EVENT" "$PAIRTTY_NOTIFY_SESSION" "$PAIRTTY_NOTIFY_TEXT" "$PAIRTTY_NOTIFY_WHY" >>~/told"#;
    world.configure(&format!("notify-command = '{line}'\n"));
    let (_terminal, mut agent) = world.shell(BASH);
    let command = "rm $(touch ~/ran); API_TOKEN=abcd1234efgh x";
    agent.call("run", json!({"command": command, "why": "`touch ~/ran`", "timeout_ms": 2000})).needs("approval");
    let request = "request|s|rm $(touch ~/ran); API_TOKEN=[masked: token] x|`touch ~/ran`|";
    world.file_has("told", request);
    agent.run("read -s -p Password:").needs("password");
    world.file_has("told", format!("{request}password|s|Password:||"));
    assert!(!world.path("ran").exists());
}
