//! A second terminal where a session is.

use serde_json::{Value, json};

use crate::harness::{Agent, BASH, Lab, PAIRTTY, Pane, Reply, Sshd, Terminal, World, holds, left_out, until};

/// A command of the person's that keeps their terminal, and has it by the time it prints.
const BUSY: &str = "sh -c 'echo bu$0; exec cat' sy";

/// Waits until the agent can see a prompt that ends with `prompt`.
#[track_caller]
fn comes_to(agent: &mut Agent, prompt: &str) {
    until(prompt, || {
        let screen = agent.call("screen", json!({}));
        holds(screen.text().trim_end().ends_with(prompt), screen)
    });
}

/// The person types `line` at such a prompt.
#[track_caller]
fn enter_at(terminal: &Terminal, agent: &mut Agent, prompt: &str, line: &str) {
    comes_to(agent, prompt);
    terminal.press(format!("{line}\r"));
}

#[track_caller]
fn beside(agent: &mut Agent, mut arguments: Value) -> Reply {
    arguments["beside"] = "s".into();
    agent.call("spawn", arguments)
}

/// Spawns `command` beside `s`, which must print `line`.
#[track_caller]
fn prints_beside(agent: &mut Agent, command: &str, line: &str) -> Reply {
    let reply = beside(agent, json!({"command": command, "wait_for": "never"})).expect("ended 0");
    assert!(reply.lines().contains(&line), "{reply:?}");
    reply
}

#[track_caller]
fn run_in(agent: &mut Agent, session: &str, command: &str) -> Reply {
    agent.call("run", json!({"session": session, "command": command}))
}

#[track_caller]
fn ends(agent: &mut Agent, name: &str) {
    until("its end", || holds(agent.sessions().iter().all(|session| session["name"] != name), ()));
}

#[test]
fn it_goes_where_the_busy_session_is_follows_its_mode_and_rules_and_ends_with_its_login() {
    let world = World::new();
    let _sshd = Sshd::unforced(&world);
    let folder = world.write("it's here/file", "").parent().unwrap().display().to_string();
    let (terminal, mut agent) = world.shell(BASH);
    terminal.press("ssh -F ssh_config web1\r");
    terminal.shows("ops@web1:");
    enter_at(&terminal, &mut agent, "$", "cd ~/it*");
    enter_at(&terminal, &mut agent, "here$", BUSY);
    agent.read_until("^busy");

    let opened = beside(&mut agent, json!({"env": "A=it's $A", "wait_for": r"here\$ $"})).expect("matched");
    assert!(opened.has_note("ssh -F ssh_config web1") && !opened.has_note("not confirmed"), "{opened:?}");
    until("the notice", || holds(world.cli(&["log", "--audit", "s"]).1.contains("s-2, beside"), ()));
    terminal.shows("test has opened s-2 beside");
    let there = run_in(&mut agent, "s-2", r#"pwd; echo "$A" ${SSH_TTY:+far}"#).expect("exit 0");
    assert_eq!(there.text(), format!("{folder}\nit's $A far"));
    prints_beside(&mut agent, "ls", "file");
    beside(&mut agent, json!({"command": "touch harm", "cwd": "missing", "wait_for": "never"})).expect("ended 2");

    let call = agent.begin("run", json!({"session": "s-2", "command": "rm file"}));
    terminal.answer(&world, "asks to run in s-2: rm file", 'n');
    agent.finish(call).error("declined");
    world.configure("[policy.s]\ndeny = ['^uptime']\n");
    run_in(&mut agent, "s-2", "uptime").error("policy");
    for (key, mode, refusal) in [('a', "deny", "denied"), ('p', "private", "private")] {
        terminal.press(format!("\x1d{key}"));
        agent.is_in(mode);
        run_in(&mut agent, "s-2", "true").error(refusal);
        beside(&mut agent, json!({})).error(refusal);
    }
    agent.call("read", json!({"session": "s-2"})).error("private");
    terminal.press("\x1dp\x1du");
    until("both modes", || holds(agent.sessions().iter().all(|session| session["mode"] == "allow"), ()));
    run_in(&mut agent, "s-2", "rm file").expect("exit 0");

    terminal.press("\x04");
    enter_at(&terminal, &mut agent, "here$", "exit");
    ends(&mut agent, "s-2");
    assert!(agent.call("read", json!({"session": "s-2"})).text().contains("which this one is beside, has ended"));
}

#[test]
fn a_password_is_the_persons_unless_their_connection_is_shared() {
    for is_shared in [false, true] {
        let world = World::new();
        let _sshd = Sshd::unforced(&world);
        assert!(
            world
                .command(&["ssh-keygen", "-qp", "-a1", "-N", "hunter2", "-f", "user_key"])
                .output()
                .unwrap()
                .status
                .success()
        );
        let config = std::fs::read_to_string(world.path("ssh_config")).unwrap().replace("BatchMode yes", "");
        let master = format!("ControlMaster auto\nControlPath {}\n", world.path("master").display());
        world.write("ssh_config", config + if is_shared { &master } else { "" });
        let (mut terminal, mut agent) = (world.wrap(&["ssh", "-F", "ssh_config", "web1"]), world.agent(&[]));
        agent.sees("password");
        beside(&mut agent, json!({})).error("not_ready");
        terminal.press("hunter2\r");
        agent.read_until(r"\$ $");

        let opened = beside(&mut agent, json!({"name": "second", "wait_for": r"\$ $"}));
        if !is_shared {
            opened.needs("password");
            terminal.shows("pairtty attach second");
            agent.call("send", json!({"session": "second", "text": "a guess"})).error("password_prompt");
            let other = Terminal::start(&world, &[PAIRTTY, "attach", "second"]);
            other.shows("passphrase");
            other.press("hunter2\r");
            other.shows("ops@web1:");
        }
        run_in(&mut agent, "second", "test -n \"$SSH_TTY\"").expect("exit 0");
        // An ssh that shares its connection would wait for the second terminal.
        terminal.press("exit\r");
        until("its end", || {
            terminal.press("\r");
            holds(agent.sessions().is_empty(), ())
        });
        assert_eq!(terminal.exit_code(), Some(0));
    }
}

#[test]
fn it_takes_both_hops_whether_or_not_they_are_hooked_and_never_their_sudo() {
    let world = World::new();
    let _sshd = Sshd::unforced(&world);
    world.write("app/file", "");
    let (terminal, mut agent) = world.shell(BASH);
    terminal.press("ssh -F ssh_config web1\r");
    terminal.shows("ops@web1:");
    enter_at(&terminal, &mut agent, "$", "cd");
    enter_at(&terminal, &mut agent, "web1:~$", "ssh -F ssh_config -o SetEnv=AS_HOST=db web2");
    terminal.shows("ops@db:");
    enter_at(&terminal, &mut agent, "$", "cd ~/app");
    enter_at(&terminal, &mut agent, "db:~/app$", BUSY);
    agent.read_until("^busy");
    prints_beside(&mut agent, "echo $AS_HOST *", "db file");

    terminal.press("\x04");
    enter_at(&terminal, &mut agent, "db:~/app$", "exit");
    comes_to(&mut agent, "web1:~$");
    prints_beside(&mut agent, "echo ${AS_HOST-first}", "first");

    agent.enter("ssh -F ssh_config -o SetEnv=AS_HOST=cache web2");
    agent.run("cd ~/app").expect("exit 0");
    prints_beside(&mut agent, "echo $AS_HOST *", "cache file");

    if !world.command(&["sudo", "-n", "true"]).status().expect("sudo, which scripts/test installs").success() {
        return left_out("sudo without a password");
    }
    agent.enter("sudo -u nobody env PS1='nobody$ ' bash --norc");
    agent.run("cd /").expect("exit 0");
    prints_beside(&mut agent, "echo $AS_HOST $PWD ${SUDO_USER-plain}", "cache / plain")
        .notes("under sudo, and this one is not");
}

#[test]
fn beside_a_pane_it_goes_by_the_prompt_and_checks_the_machine() {
    let world = World::new();
    let _sshd = Sshd::unforced(&world);
    world.write("app/file", "");
    let (terminal, mut agent) = (Pane::start(&world, BASH), world.agent(&[]));
    let login = "ssh -F ssh_config -o SetEnv=AS_HOST=$(uname -n) web1";
    enter_at(&terminal, &mut agent, "$", login);
    terminal.shows("ops@");
    enter_at(&terminal, &mut agent, "$", "cd ~/app");
    enter_at(&terminal, &mut agent, ":~/app$", BUSY);
    agent.read_until("^busy");
    prints_beside(&mut agent, "ls", "file");

    // This hop isn't seen, and its prompt names another machine.
    terminal.press("\x04");
    enter_at(&terminal, &mut agent, ":~/app$", "ssh -F ~/ssh_config -o SetEnv=AS_HOST=elsewhere web2");
    terminal.shows("ops@elsewhere:");
    comes_to(&mut agent, "$");
    let reply = beside(&mut agent, json!({"command": "touch ~/harm", "wait_for": "never"})).expect("ended 1");
    assert!(reply.text().contains("that session is on elsewhere") && !world.path("harm").exists(), "{reply:?}");
}

#[test]
fn it_enters_the_same_container_and_asks_before_it_uses_sudo_for_that() {
    let world = World::new();
    let enter = r#"echo "$1 $2 $3" >>~/entered; export BOX=$3 PS1='box$ '; shift 3; stty -isig; "$@""#;
    world.stand_in("docker", enter);
    world.stand_in("sudo", r#"echo sudo >>~/entered; "$@""#);
    let (terminal, mut agent) = world.shell(BASH);
    world.write("app/file", "");
    agent.run("cd app").expect("exit 0");
    let opened = beside(&mut agent, json!({"name": "local"}));
    assert!(!opened.is_error, "{opened:?}");
    prints_beside(&mut agent, "ls", "file");

    agent.enter("docker exec -it db bash --norc");
    agent.run("cd /usr").expect("exit 0");
    prints_beside(&mut agent, "echo $BOX $PWD", "db /usr");
    agent.run("exit");
    agent.enter("docker run -it image bash --norc");
    assert!(beside(&mut agent, json!({})).error("unsupported").contains("docker"));
    agent.run("exit");
    agent.enter("sudo docker exec -it db bash --norc");
    let call = agent.begin("spawn", json!({"beside": "s", "wait_for": "never"}));
    terminal.answer(&world, "the way there uses sudo", 'n');
    agent.finish(call);
    world.file_has("entered", "exec -it db\nexec -it db\nrun -it image\nsudo\nexec -it db\n");

    drop(terminal);
    ends(&mut agent, "local");
}

#[test]
fn beside_another_machines_session_it_is_spawned_on_that_machine() {
    let lab = Lab::new(1);
    let mut agent = lab.agent_with_shells();
    run_in(&mut agent, "m1/s", "cd /usr").expect("exit 0");
    let reply = agent.call("spawn", json!({"beside": "m1/s", "command": "pwd", "wait_for": "never"}));
    assert_eq!(reply.expect("ended 0").notes("m1/s-2").text(), "/usr");
    agent.call("spawn", json!({"beside": "s", "name": "m1/t"})).error("bad_argument");
}
