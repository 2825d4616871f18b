//! Single things that people do to their shells, and that output does.

use serde_json::json;

use crate::harness::{Agent, BASH, Terminal, World};

/// Runs `test` in `shell` with the start-up file `rc`, hooked at start and by typing.
fn both_ways(shell: &str, rc: &str, test: impl Fn(&World, &Terminal, &mut Agent)) {
    for words in [&[shell][..], &["env", shell]] {
        let world = World::new();
        world.write(&format!(".{shell}rc"), format!("unset PS1; PS1='$ '\n{rc}\n"));
        let (terminal, mut agent) = world.shell(words);
        test(&world, &terminal, &mut agent);
    }
}

#[test]
fn a_command_in_the_prompt_does_not_change_the_code() {
    for (shell, rc) in [("bash", "PS1='$(echo main)$ '"), ("zsh", "setopt prompt_subst; PS1='$(exit 128)$ '")] {
        both_ways(shell, rc, |_, _, agent| {
            agent.run("true").expect("exit 0");
            agent.run("false").expect("exit 1");
            assert_eq!(agent.status()["commands"][1]["exit_code"], 1);
        });
    }
}

#[test]
fn a_prompt_that_an_editor_wraps_does_not_grow() {
    both_ways("bash", include_str!("stand-ins/editor.bash"), |_, _, agent| {
        let lengths = [(); 4].map(|()| agent.output("echo ${#PS1} ${#PROMPT_COMMAND}", "exit 0"));
        assert!(lengths.iter().all(|length| *length == lengths[0]), "{lengths:?}");
    });
}

#[test]
fn a_child_inherits_exported_prompts_as_they_were() {
    let rows = [
        ("export PROMPT_COMMAND='history -a'", "PROMPT_COMMAND", "history -a"),
        ("export PS1", "PS1", "$"),
        ("export PS2='more: '", "PS2", "more:"),
    ];
    for (rc, name, value) in rows {
        both_ways("bash", rc, |_, _, agent| {
            assert_eq!(agent.output(&format!("printenv {name}"), "exit 0"), value);
            assert_eq!(agent.output("echo out; false", "exit 1"), "out");
        });
    }
    both_ways("bash", "export PS0=", |_, _, agent| {
        assert_eq!(agent.output(r#"bash -c 'echo "<${PS0@P}>"'"#, "exit 0"), "<>");
    });
    both_ways("zsh", "export PS1", |_, _, agent| assert_eq!(agent.output("printenv PS1", "exit 0"), "$"));
}

#[test]
fn the_status_and_the_last_argument_are_as_the_command_left_them() {
    for shell in ["bash", "zsh"] {
        both_ways(shell, "", |_, _, agent| {
            agent.run("false word").expect("exit 1");
            assert_eq!(agent.output("echo $? $_", "exit 0"), "1 word", "{shell}");
        });
    }
}

#[test]
fn zsh_keeps_the_statuses_of_a_pipeline() {
    both_ways("zsh", "", |_, _, agent| {
        agent.run("false | true").expect("exit 0");
        assert_eq!(agent.output("echo $pipestatus", "exit 0"), "1 0");
    });
}

#[test]
fn a_typed_hook_keeps_the_status() {
    for shell in [&["env", "bash", "--norc"][..], &["env", "zsh", "-f"], &["dash"], &["busybox", "ash"]] {
        let world = World::new();
        let (_terminal, mut agent) = world.shell(shell);
        agent.send_until("sh -c 'exit 7'", r"[$#] $");
        assert_eq!(agent.output("echo $?", "exit 0"), "7", "{shell:?}");
    }
}

#[test]
fn a_shell_that_traces_itself_shows_nothing_of_the_hook() {
    for (option, output) in [("set -v", "hi"), ("set -x", "+ echo hi\nhi")] {
        both_ways("bash", option, |_, terminal, agent| {
            agent.run("true").expect("exit 0");
            let seen = terminal.text().len();
            assert_eq!(agent.output("echo hi", "exit 0").trim_start_matches("echo hi\n"), output);
            agent.run("false").expect("exit 1");
            assert!(!terminal.text()[seen..].contains("__pt"), "{}", terminal.text());
        });
    }
}

#[test]
fn a_restricted_shell_gives_codes_and_no_complaints() {
    for shell in [&["bash", "--norc", "-r"], &["zsh", "-f", "-r"]] {
        let world = World::new();
        let (terminal, mut agent) = world.shell(shell);
        assert_eq!(agent.output("echo one; false", "exit 1"), "one");
        assert_eq!(agent.output("echo two", "exit 0"), "two");
        assert!(!terminal.text().contains("restricted"), "{}", terminal.text());
    }
}

#[test]
fn a_hook_that_has_no_place_leaves_nothing() {
    both_ways("bash", "readonly PROMPT_COMMAND='echo -n'", |_, terminal, agent| {
        assert_eq!(agent.output("echo one; false", "exit 1"), "one");
        assert_eq!(agent.output("set | grep -c '^__p[t]'; bind -X | wc -l", "exit 0"), "0\n0");
        assert!(!terminal.text().contains("readonly"), "{}", terminal.text());
    });
}

#[test]
fn a_hook_that_is_wiped_or_moved_comes_back() {
    let rows = [
        ("bash", "unset PROMPT_COMMAND"),
        ("bash", "PROMPT_COMMAND=true PS0= PS1='new$ '"),
        ("bash", "PROMPT_COMMAND=\"true;$PROMPT_COMMAND\""),
        ("bash", "PROMPT_COMMAND=\"$PROMPT_COMMAND; true\""),
        ("bash", "source ~/.bashrc"),
        ("zsh", "precmd_functions=() preexec_functions=() PS1='new$ '"),
        ("zsh", "bindkey -d"),
    ];
    for (shell, change) in rows {
        both_ways(shell, "PROMPT_COMMAND=:", |_, _, agent| {
            assert_eq!(agent.output(&format!("{change}; echo one; sh -c 'exit 3'"), "exit 3"), "one", "{change}");
            assert_eq!(agent.output("echo two; sh -c 'exit 4'", "exit 4"), "two", "{change}");
        });
    }
}

#[test]
fn ctrl_c_in_a_slow_prompt_hook_costs_no_wrong_code_and_no_later_run() {
    let slow = "[ ! -e slow ] || sh -c 'rm slow; echo waits; exec sleep 99'";
    for (shell, rc) in [("bash", format!("PROMPT_COMMAND=\"{slow}\"")), ("zsh", format!("precmd() {{ {slow}; }}"))] {
        both_ways(shell, &rc, |_, terminal, agent| {
            let call = agent.begin("run", json!({"command": "touch slow; sh -c 'exit 7'"}));
            terminal.shows("waits\r\n");
            terminal.press("\x03");
            let reply = agent.finish(call);
            assert!(["exit 7", "prompt"].contains(&reply.status()), "{shell}: {reply:?}");
            assert_eq!(agent.output("echo next", "exit 0"), "next");
        });
    }
}

#[test]
fn a_line_that_the_editor_rewrites_does_not_run() {
    let rc = "zle-line-finish() { BUFFER=${BUFFER/asked/other} }; zle -N zle-line-finish";
    both_ways("zsh", rc, |world, _, agent| {
        assert!(agent.run("touch asked").error("not_ready").contains("it did not run"));
        assert_eq!(agent.output("echo next", "exit 0"), "next");
        assert!(!world.path("asked").exists() && !world.path("other").exists());
    });
}

#[test]
fn the_persons_key_bindings_do_not_touch_a_command() {
    both_ways("bash", r#"bind '"q":"z"'; bind '"(":"()\C-b"'"#, |_, _, agent| {
        assert_eq!(agent.output("echo $(echo q)", "exit 0"), "q");
    });
}

#[test]
fn kitty_gets_its_marks_and_the_folder_from_a_shell_that_we_start() {
    for shell in ["bash", "zsh", "fish"] {
        let world = World::new();
        world.spare_fish_the_manuals();
        world.write(".zshrc", "");
        let kitty = ["env", "TERM=xterm-kitty", "KITTY_INSTALLATION_DIR=/usr/lib/kitty"];
        let terminal = Terminal::start(&world, &[&kitty[..], &["pairtty", "wrap", "-n", "s", shell]].concat());
        let mut agent = world.agent(&[]);
        agent.sees("prompt");
        assert_eq!(agent.output("cd /usr; echo one; false", "exit 1"), "one", "{shell}");
        for sequence in ["\x1b]133;A", "\x1b]133;C", "\x1b]7;", "/usr\x07"] {
            terminal.shows(sequence);
        }
    }
}

#[test]
fn a_shell_that_cannot_read_the_probe_is_left_at_a_clean_prompt() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(&["python3", "-ic", "import sys; sys.ps1 = 'me@box:~$ '"]);
    agent.call("run", json!({"command": "echo ours", "as": "shell"})).error("not_ready");
    agent.sees("prompt");
    terminal.press("print('theirs', file=open('file', 'w'), flush=True)\r");
    world.file_has("file", "theirs\n");
}

#[test]
fn output_fakes_no_state() {
    for shell in [BASH, &["zsh", "-f"], &["dash"]] {
        let world = World::new();
        let (_terminal, mut agent) = world.shell(shell);
        assert_eq!(agent.output("sh -c 'echo Stopped the service; exit 150'", "exit 150"), "Stopped the service");
        agent.leave_running(&format!(r"printf '\033]133;D;0\007\033]133;A\007started\n'; {}; false", World::GATE));
        let waited = agent.call("run", json!({"timeout_ms": 500})).expect("running");
        assert!(!waited.whole.contains("prompt"), "{}", waited.whole);
        assert_ne!(agent.sessions()[0]["state"], "prompt");
        world.open_gate();
        agent.go_on().expect("exit 1");
    }
}
