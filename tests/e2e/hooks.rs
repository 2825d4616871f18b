//! How the hook gets into a shell, what it leaves there, and what happens without it.

use serde_json::json;

use crate::harness::{BASH, PAIRTTY, Terminal, World};

#[test]
fn a_shell_that_we_start_reads_the_same_files_and_has_the_same_options_and_environment() {
    let world = World::new();
    for file in [".bashrc", ".bash_profile", "other", ".zshenv", ".zprofile", ".zshrc"] {
        world.write(file, format!("READ=\"$READ {file}\"; PS1='$ '"));
    }
    let bash = "{ echo $READ $HISTFILE; shopt; set -o; }";
    let zsh = "{ echo $READ $ZDOTDIR; setopt; }";
    let starts: [(&[&str], &str); 8] = [
        (&["bash"], bash),
        (&["bash", "-l"], bash),
        (&["bash", "--rcfile", "other", "-i"], bash),
        (&["bash", "--noprofile", "--login"], bash),
        (BASH, bash),
        (&["zsh"], zsh),
        (&["zsh", "-l"], zsh),
        (&["zsh", "-f"], zsh),
    ];
    for (words, report) in starts {
        let [direct, hooked] = [&["--no-hook"][..], &[]].map(|flags| {
            let (mut terminal, mut agent) = world.shell(&[flags, words].concat());
            let is_tracked = agent.status()["commands"].is_array();
            terminal.press(format!("{report} >report; env | grep -v ^PS1= | sort >>report; exit\r"));
            terminal.exit_code();
            assert!(!terminal.text().contains("7770"));
            (is_tracked, std::fs::read_to_string(world.path("report")).unwrap())
        });
        assert_eq!((direct.0, hooked.0, hooked.1), (false, true, direct.1), "{words:?}");
    }
}

#[test]
fn the_hook_leaves_nothing_in_the_history() {
    let starts: [(&[&str], &str); 5] = [
        (BASH, "history"),
        (&["env", "bash", "--norc"], "history"),
        (&["zsh", "-f"], "fc -l 1"),
        (&["fish"], "history | cat"),
        (&["env", "fish"], "history | cat"),
    ];
    for (words, history) in starts {
        let world = World::new();
        world.spare_fish_the_manuals();
        let (_terminal, mut agent) = world.shell(words);
        agent.run("echo first").expect("exit 0");
        let listed = agent.output(history, "exit 0");
        assert!(listed.contains("echo first") && !listed.contains("__pt"), "{words:?}: {listed}");
    }
}

#[test]
fn a_prompt_that_changes_or_is_replaced_costs_no_wrong_result() {
    for shell in [BASH, &["dash"], &["busybox", "ash"]] {
        let world = World::new();
        let (_terminal, mut agent) = world.shell(shell);
        assert_eq!(agent.output("PS1=\"(venv) $PS1\"", "exit 0"), "");
        assert_eq!(agent.output("printf abc", "exit 0"), "abc");
        // bash's hook is not in its prompt.
        let replaced = agent.run("PS1='new$ ' PROMPT_COMMAND=true; unset PROMPT_COMMAND");
        replaced.expect(if shell == BASH { "exit 0" } else { "needs_input" });
        agent.run("(exit 3)").expect("exit 3");
    }
}

#[test]
fn a_prompt_command_that_is_put_first_does_not_change_the_code() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    agent.run("PROMPT_COMMAND=\"true;$PROMPT_COMMAND\"").expect("exit 0");
    agent.run("(exit 3)").expect("exit 3");
    let line_without_a_command = agent.call("send", json!({"text": "# x", "idle_ms": 300}));
    assert_eq!(line_without_a_command.status(), "idle");
}

#[test]
fn pairtty_hook_prints_what_is_typed() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(&["script", "-q", "-f", "--log-in", "typed", "-c", "dash"]);
    agent.run("true").expect("exit 0");
    let printed = world.command(&[PAIRTTY, "hook", "dash"]).output().unwrap().stdout;
    let expected = format!(" \x7f{}true\r", String::from_utf8(printed).unwrap().replace('\n', "\r"));
    crate::harness::until("the input", || {
        let typed = std::fs::read_to_string(world.path("typed")).unwrap();
        let nonce = typed.split_once("echo ").and_then(|(_, rest)| rest.get(..7)).unwrap_or("none");
        let input = typed.split_once('\n').unwrap().1.replace(nonce, "0000001");
        crate::harness::holds(input == expected, (input, &expected))
    });
    assert_eq!(world.command(&[PAIRTTY, "hook", "cmd"]).output().unwrap().status.code(), Some(2));
}

#[test]
fn a_prompt_that_is_drawn_again_before_the_command_starts_is_no_new_one() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    agent.run(r#"PS0='$(printf "$ " >&2; read -t 2 </dev/tty)'"#).expect("exit 0");
    agent.run("(exit 7)").expect("exit 7");
}

#[test]
fn with_no_hook_only_the_command_is_typed_and_no_code_is_given() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(&["--no-hook", "dash"]);
    assert_eq!(agent.run("echo hi; false").whole, "hi\n[prompt; \"$ \"]");
    terminal.shows("hi\r\n$ ");
    // The notice that says who typed may have followed.
    assert!(terminal.text().starts_with("$ echo hi; false\r\nhi\r\n$ "), "{:?}", terminal.text());
    assert_eq!(agent.output("printf 'cost in $ '; sleep 0.4; echo real", "prompt"), "cost in $ real");
    assert_eq!(agent.output("set -e; false; echo after", "prompt"), "");
    agent.run("echo 'open").expect("syntax_error");
    assert_eq!(agent.output("echo 'a\nb'", "prompt"), "a\nb");
}

#[test]
fn a_probe_that_is_not_answered_is_shown_and_one_that_is_not_echoed_is_not_typed() {
    let world = World::new();
    let terminal = world.script("while printf 'x$ '; read -r line; do echo \"$line\" >>got; echo what; done");
    let mut agent = world.agent(&[]);
    agent.read_until("x");
    agent.call("run", json!({"command": "secret", "as": "shell"})).error("not_ready");
    terminal.shows("what\r\nx$ ");
    assert!(terminal.text().contains("BASH_VERSION") && !terminal.text().contains("secret"));

    let mute =
        Terminal::start(&world, &[PAIRTTY, "wrap", "-n", "t", "sh", "-c", "stty raw -echo; printf '$ '; cat >mute"]);
    mute.shows("$ ");
    agent.call("run", json!({"session": "t", "command": "secret", "as": "shell"})).error("not_ready");
    assert_eq!(std::fs::read_to_string(world.path("mute")).unwrap().replace(" \x7f", ""), "");
}

#[test]
fn a_shell_whose_marks_do_not_arrive_gets_visible_markers() {
    let world = World::new();
    world.write("rc", "PS1='$ '; readonly PROMPT_COMMAND=true");
    let (_terminal, mut agent) = world.shell(&["env", "bash", "--rcfile", "rc"]);
    assert_eq!(agent.output("echo hi; (exit 3)", "exit 3"), "hi");
    assert_eq!(agent.output("seq 100", "exit 0").lines().last(), Some("100"));
}

#[test]
fn what_a_background_job_prints_while_the_hook_goes_in_is_shown_and_kept() {
    for shell in ["bash --norc", "zsh -f", "dash"] {
        let world = World::new();
        let delay = std::time::Duration::from_millis(100);
        let (_sshd, _relay) = crate::harness::Sshd::behind_relay(&world, &format!("env PS1='far$ ' {shell}"), delay);
        // It prints once the shell has answered the probe, which closes its output and waits for the hook.
        world.write("job", "until [ ! -e /proc/$1/fd/1 ]; do sleep 0.005; done; echo back''ground");
        let (terminal, mut agent) = world.shell(crate::harness::SSH);
        agent.send_until("(sh job $$ &)", r"\$ $");
        agent.run("true").expect("exit 0");
        terminal.shows("background");
        let all = agent.call("read", json!({"from_line": 1}));
        assert!(
            all.text().contains("\nbackground\nfar$ true\n") && !terminal.text().contains("__pt"),
            "{shell}: {all:?}"
        );
    }
}
