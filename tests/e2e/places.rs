//! Nested shells, and that a command runs where the agent thinks it does.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Agent, BASH, SSH, Sshd, World, holds, signal, until};

fn kill_ssh(agent: &mut Agent) {
    let status = agent.status();
    let is_ssh = |process: &&serde_json::Value| process["command"].as_str().unwrap().starts_with("ssh ");
    let ssh = status["processes"].as_array().unwrap().iter().find(is_ssh).unwrap();
    signal(ssh["pid"].as_u64().unwrap() as u32, Signal::TERM);
}

#[test]
fn each_level_of_nesting_reports_its_own_codes() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (_terminal, mut agent) = world.shell(BASH);
    let levels = ["bash --norc", &SSH.join(" "), "dash", "bash --norc", "mksh", "PS1='z%# ' zsh -f"];
    for level in levels {
        agent.enter(level);
        agent.run("false").expect("exit 1");
    }
    for code in 4..4 + levels.len() {
        agent.run(&format!("exit {code}")).expect(&format!("exit {code}")).notes("has ended");
        agent.run("(exit 2)").expect("exit 2");
    }
    assert_eq!(agent.output("echo $SHLVL$SSH_TTY", "exit 0"), "1");
    // Each has inherited the prompt of the one around it, with the names of that one's hook.
    let all = agent.call("read", json!({"from_line": 1}));
    assert!(all.text().contains("\nfar$ dash\nfar$ false\nfar$ bash --norc\nfar$ false\nfar$ mksh\n"), "{all:?}");
}

#[test]
fn nothing_runs_here_that_was_meant_for_a_host_whose_ssh_has_dropped() {
    for (outer, busy) in [(BASH, false), (BASH, true), (&["dash"], false), (&["dash"], true)] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        let (terminal, mut agent) = world.shell(outer);
        terminal.press(SSH.join(" ") + "\r");
        agent.read_until(r"^far\$ $");
        agent.run("true").expect("exit 0");
        if busy {
            agent.send_until("echo started; sleep 99", "^started");
        }
        kill_ssh(&mut agent);
        // A wait would end with the agent's command, which may be before the prompt is drawn.
        until("the local prompt", || {
            let line = agent.sessions()[0]["last_line"].as_str().unwrap().to_owned();
            holds(line.ends_with('$') && !line.ends_with("far$"), line)
        });
        agent.call("read", json!({}));
        agent.run("echo ${SSH_TTY-local} >>ran").error("changed");
        agent.run("echo ${SSH_TTY-local} >>ran").expect("exit 0");
        world.file_has("ran", "local\n");
    }
}

#[test]
fn the_persons_moves_are_a_change_and_the_agents_own_are_not() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.run("true");
    for own in ["cd /usr", "dash", "exit"] {
        agent.command(own);
        agent.run("true").expect("exit 0");
    }
    for (keys, shown) in [("PS1='in$ ' dash\r", r"^in\$ $"), ("exit\r", r"^\$ $")] {
        agent.call("read", json!({}));
        terminal.press(keys);
        agent.read_until(shown);
        agent.run("true").error("changed");
        agent.run("true").expect("exit 0");
    }
    let mut other = world.agent(&[]);
    other.run("cd /").expect("exit 0");
    agent.run("true").error("changed");
}

/// A shell in which Ctrl-G goes up a folder. bash reports nothing of that, and nor does zsh after `cd -q`.
fn shells_with_a_key_that_goes_up() -> impl Iterator<Item = (&'static str, World)> {
    let zsh = |flag| format!("PS1='$ '; up() {{ cd {flag} ..; echo up >~/moved }}; zle -N up; bindkey '^G' up");
    let fish = "function fish_prompt; printf '$ '; end; bind \\cg 'cd ..; echo up >~/moved'";
    let setups = [
        ("bash", ".bashrc", r#"PS1='$ '; bind -x '"\C-g":cd ..; echo up >~/moved'"#.into()),
        ("zsh", ".zshrc", zsh("")),
        ("zsh", ".zshrc", zsh("-q")),
        ("fish", ".config/fish/config.fish", fish.into()),
    ];
    setups.into_iter().map(|(shell, name, text)| {
        let world = World::new();
        world.write(name, &text);
        world.spare_fish_the_manuals();
        (shell, world)
    })
}

#[test]
fn a_folder_that_a_key_changes_is_a_change() {
    for (shell, world) in shells_with_a_key_that_goes_up() {
        let (terminal, mut agent) = world.shell(&[shell]);
        agent.run("mkdir -p ~/文書/'a; b:%41\\x41*'; cd ~/文書/a*").expect("exit 0");
        agent.run("true").expect("exit 0");
        terminal.press("\x07");
        world.file_has("moved", "up\n");
        assert!(agent.run("echo ran >>~/runs").error("changed").contains("/文書\""), "{shell}");
        agent.run("echo ran >>~/runs").expect("exit 0");
        world.file_has("runs", "ran\n");
    }
}

#[test]
fn commands_run_in_a_folder_whose_name_is_no_text() {
    for (shell, world) in shells_with_a_key_that_goes_up() {
        let (_terminal, mut agent) = world.shell(&[shell]);
        for (number, name) in [r"\377", r"\t", "?"].into_iter().enumerate() {
            let make = format!(r#"sh -c 'mkdir "$(printf "{number}{name}")"'; cd {number}*"#);
            agent.run(&make).expect("exit 0");
            agent.run("true").expect("exit 0");
        }
    }
}

#[test]
fn a_folders_name_stays_text() {
    for shell in [BASH, &["zsh", "-f"], &["dash"], &["busybox", "ash"]] {
        let world = World::new();
        world.write("a;]\x07\x1b[31mb/file", "");
        let (terminal, mut agent) = world.shell(shell);
        let moved = agent.run("cd a*").expect("exit 0").notes("a;]");
        assert!(!moved.whole.contains(['\x07', '\x1b']) && !terminal.text().contains("\x1b[31mb"), "{moved:?}");
    }
}

#[test]
fn a_shell_that_is_suspended_and_resumed_is_the_same_shell() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    agent.enter("bash --norc");
    agent.run("cd /usr").expect("exit 0");
    agent.run("suspend").expect("suspended");
    agent.run("fg").needs("new prompt").notes(":/usr");
    assert_eq!(agent.output("pwd", "exit 0"), "/usr");
}
