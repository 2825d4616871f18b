//! `run` in a tmux, screen, zellij or mosh within the session, to which the person has attached before the agent came.

use std::time::Duration;

use serde_json::json;

use crate::harness::{Agent, BASH, SSH, Sshd, Terminal, Tmux, World, holds, installed, until};

/// The person's terminal, in which they have attached to a tmux.
struct Attached<'a> {
    world: &'a World,
    terminal: Terminal,
    agent: Agent,
    tmux: Tmux<'a>,
}

/// Waits until the agent's screen has `prompt` before its cursor.
#[track_caller]
fn shows_prompt(agent: &mut Agent, prompt: &str) {
    until(prompt, || {
        let session = agent.sessions().remove(0);
        holds(session["last_line"].as_str().is_some_and(|line| line.trim_end().ends_with(prompt)), &session)
    });
    agent.call("screen", json!({}));
}

/// `shell` runs in the one pane of a tmux that is on the machine of `outer`.
fn attached(outer: &[&str], shell: &str, test: impl FnOnce(&mut Attached<'_>)) {
    let world = World::new();
    let _sshd = (outer == SSH).then(|| Sshd::start(&world));
    let prompt = "me@web1:~$ ";
    world.write("gate", World::GATE);
    [".zshrc", ".mkshrc", ".kshrc"].iter().for_each(|file| drop(world.write(file, format!("PS1='{prompt}'"))));
    world.write(
        ".config/fish/config.fish",
        format!("set -g fish_greeting\nfunction fish_prompt; printf '{prompt}'; end"),
    );
    world.spare_fish_the_manuals();
    world.write(
        "far.conf",
        format!(
            "set -g default-command \"exec env PS1='me@web1:~\\$ ' {shell}\"\nset -g prefix C-a\nset -g status-right ''"
        ),
    );
    let ((terminal, mut agent), tmux) = (world.shell(outer), Tmux::at(&world, "far"));
    terminal.press("tmux -S far -f far.conf\r");
    shows_prompt(&mut agent, "me@web1:~$");
    test(&mut Attached { world: &world, terminal, agent, tmux });
}

impl Attached<'_> {
    /// Has the person press tmux's prefix and `key`, which brings up the pane `id`.
    fn switch(&mut self, key: &str, id: &str) {
        let window = |tmux: &Tmux<'_>| tmux.run(&["display", "-p", "#{pane_id}"]);
        self.terminal.press(format!("\x01{key}"));
        until(id, || holds(window(&self.tmux).trim() == id, window(&self.tmux)));
        // A key shows that this pane is what has been drawn.
        self.pane_ends_with("me@web1:~$");
        self.terminal.press(format!("echo in''{id}\r"));
        self.agent.call("screen", json!({"wait_for": format!("in{id}")})).expect("matched");
        self.pane_ends_with(&format!("in{id}\nme@web1:~$"));
    }

    /// Waits until the active pane's history and screen end with `lines`.
    #[track_caller]
    fn pane_ends_with(&self, lines: &str) {
        until(lines, || holds(self.pane().ends_with(lines), self.pane()));
    }

    fn pane(&self) -> String {
        let captured = self.tmux.run(&["capture-pane", "-pJ", "-S", "-"]);
        captured.lines().map(str::trim_end).collect::<Vec<_>>().join("\n").trim_end().into()
    }
}

fn numbers(range: std::ops::RangeInclusive<u32>) -> String {
    range.map(|number| number.to_string()).collect::<Vec<_>>().join("\n")
}

/// What any shell in any multiplexer does.
fn gives_codes_and_takes_input(agent: &mut Agent, terminal: &Terminal) {
    assert_eq!(agent.output("echo 'a!b é漢'\nsh -c 'printf c; exit 3'", "exit 3"), "a!b é漢\nc");
    agent.run("cd /usr").expect("exit 0").notes(":/usr");
    assert_eq!(agent.run("pwd").whole, "/usr\n[exit 0]");
    agent.run("false || exit 4").expect("exit 4").notes("subshell");
    for broken in ["echo 'open", "echo ${unset?}"] {
        let reply = agent.run(broken);
        assert!(reply.status().starts_with("exit ") && reply.status() != "exit 0", "{reply:?}");
    }
    assert_eq!(agent.output(&format!("echo {} | wc -c", "x".repeat(9000)), "exit 0"), "9001");

    assert_eq!(agent.run("sh -c 'printf \"Sure? \"; read x; exit $x'").needs("question").text(), "Sure? ");
    agent.call("send", json!({"text": "6"}));
    agent.go_on().expect("exit 6");
    agent.leave_running("sh -c 'echo started; exec sleep 99'");
    agent.run("echo too soon").error("busy");
    terminal.press("\x03");
    assert!(agent.go_on().expect("exit 130").text().starts_with("started"));
}

fn gives_its_code_and_its_whole_output(shell: &str) {
    attached(SSH, shell, |attached| {
        let first = attached.pane();
        assert_eq!(attached.agent.output("seq 300", "exit 0"), numbers(1..=300));
        assert_eq!(attached.agent.output("echo; echo a; echo", "exit 0"), "\na\n");
        let shown = format!("me@web1:~$ seq 300\n{}\nme@web1:~$ echo; echo a; echo\n\na\n\n", numbers(1..=300));
        // zsh and ksh93 may draw their first prompt again, as tmux gives the pane its size.
        until("just the commands", || {
            let pane = attached.pane();
            let above = pane.strip_suffix(&format!("{shown}me@web1:~$"));
            holds(above.is_some_and(|above| above.lines().all(|line| first.contains(line))), &pane)
        });
        until("the log", || holds(attached.world.log().contains(&shown), attached.world.log()));
        // Each of these means something to ssh, tmux, a tty, `read`, `printf` or the shell.
        let text =
            "~.\n^a^b\n\n)\n!! \\c \\0101 %s $(a) `b` #{c} '\"\t\x01\x02\x03\x04\x1b[201~\x7f é漢😀 \\\n ".repeat(20);
        let quoted = match shell {
            "fish" => text.replace('\\', r"\\").replace('\'', r"\'"),
            _ => text.replace('\'', r"'\''"),
        };
        attached.agent.run(&format!("printf %s '{quoted}' >given")).expect("exit 0");
        attached.world.file_has("given", text);
        if shell != "fish" {
            assert_eq!(attached.agent.output("set -eu; false; echo after", "exit 1"), "");
            attached.agent.run("x=5; f() { echo $x; }").expect("exit 0");
            assert_eq!(attached.agent.output("f", "exit 0"), "5");
        }
        gives_codes_and_takes_input(&mut attached.agent, &attached.terminal);
    });
}

macro_rules! in_a_far_tmux {
    ($($name:ident: $shell:literal,)+) => {$(
        #[test]
        fn $name() {
            // How the session is linked makes no difference between the shells.
            if !crate::OVER_TMUX || $shell == "zsh" {
                gives_its_code_and_its_whole_output($shell);
            }
        }
    )+};
}

in_a_far_tmux! {
    bash_in_a_far_tmux: "bash --norc",
    zsh_in_a_far_tmux: "zsh",
    fish_in_a_far_tmux: "fish",
    dash_in_a_far_tmux: "dash",
    ash_in_a_far_tmux: "busybox ash",
    mksh_in_a_far_tmux: "mksh",
    ksh93_in_a_far_tmux: "ksh93",
}

#[test]
fn a_split_window_runs_in_its_active_pane_and_keeps_its_options() {
    for outer in [SSH, BASH] {
        attached(outer, "bash --norc", |attached| {
            attached.tmux.run(&["split-window", "-dbh", "-l", "30", "sh gate; seq 1000 3000; cat"]);
            attached.tmux.run(&["split-window", "-dbv", "-l", "6", "echo above; cat"]);
            attached.agent.call("screen", json!({"wait_for": "above"})).expect("matched");
            let options = || ["-s", "-g", "-gw", "-w", "-p"].map(|scope| attached.tmux.run(&["show-options", scope]));
            let (before, long) = (options(), "wide ".repeat(40) + "end");
            let output =
                attached.agent.output(&format!("touch go; for i in $(seq 50); do echo {long}; done"), "exit 0");
            assert_eq!(output, vec![&long[..]; 50].join("\n"));
            assert_eq!(options(), before);
            gives_codes_and_takes_input(&mut attached.agent, &attached.terminal);
            assert!(!attached.pane().contains("eval") && !attached.pane().contains("__pt"), "{}", attached.pane());
            assert!(crate::OVER_TMUX || !attached.terminal.text().contains("\x1b]7771"));
        });
    }
}

#[test]
fn what_the_transcript_lacks_is_marked_and_a_search_says_so() {
    attached(SSH, "bash --norc", |Attached { agent, world, .. }| {
        agent.run("seq 5000").expect("exit 0").notes("isn't whole");
        let found = agent.call("read", json!({"grep": "^(7|4000)$"})).notes("1 match").notes("2 stretches");
        assert!(found.text().ends_with(": 4000"), "{found:?}");
        let marked =
            "me@web1:~$ seq 5000\n[pairtty: the start of this output had left the pane, and was not recorded]\n";
        until("the log", || holds(world.log().contains(marked), world.log()));
        // What came before is no part of an output that has drawn over its own start.
        let drawn_over = agent.run("printf '\\033[A\\033[Knew\\n'").expect("exit 0").notes("isn't whole");
        assert!(!drawn_over.text().contains("4000"), "{drawn_over:?}");
    });
}

#[test]
fn the_command_is_in_the_history_and_a_secret_in_its_output_is_masked() {
    for shell in ["bash --norc", "zsh"] {
        attached(SSH, shell, |attached| {
            let secret = "ghp_Zq81LmXw0TbR5nVc7YkD2sHf9JgA4uEo6PiM";
            attached.world.write("token", format!("{secret}\n"));
            assert!(!attached.agent.output("cat token", "exit 0").contains(secret));
            attached.pane_ends_with(&format!("{secret}\nme@web1:~$"));
            assert!(shell == "zsh" || !attached.agent.output("history | sed '$d'", "exit 0").contains("eval"));
            attached.agent.run("echo x >>ran").expect("exit 0");
            attached.pane_ends_with("ran\nme@web1:~$");
            attached.terminal.press("\x10\r");
            attached.world.file_has("ran", "x\nx\n");
            assert!(!attached.world.stored().contains(secret));
        });
    }
}

#[test]
fn another_pane_or_window_is_another_place_though_it_looks_the_same() {
    attached(SSH, "bash --norc", |attached| {
        for (key, id) in [("%", "%1"), ("c", "%2")] {
            attached.agent.run("true").expect("exit 0");
            attached.switch(key, id);
            attached.agent.run("echo $TMUX_PANE >>ran").error("changed");
            attached.pane_ends_with(&format!("in{id}\nme@web1:~$"));
            attached.agent.run("echo $TMUX_PANE >>ran").expect("exit 0");
        }
        attached.world.file_has("ran", "%1\n%2\n");
    });
}

#[test]
fn a_run_goes_on_in_a_window_that_the_person_has_left() {
    // In a shared pane, the keys that switch aren't seen.
    if crate::OVER_TMUX {
        return;
    }
    attached(SSH, "bash --norc", |attached| {
        attached.agent.leave_running("echo started; sh gate; seq 100");
        attached.switch("c", "%1");
        let hidden = attached.agent.call("run", json!({"timeout_ms": 400})).expect("running").notes("out of sight");
        assert_eq!(hidden.text(), "");
        attached.world.open_gate();
        assert_eq!(attached.agent.go_on().expect("exit 0").text(), format!("started\n{}", numbers(1..=100)));

        attached.agent.run("true").error("changed");
        attached.agent.run("true").expect("exit 0");
        attached.agent.run("sh -c 'printf \"Sure? \"; read x'").needs("question");
        attached.terminal.press("\x01p");
        shows_prompt_unseen(&mut attached.agent);
        attached.agent.call("send", json!({"text": "echo x >ran"})).error("changed");
    });
}

fn shows_prompt_unseen(agent: &mut Agent) {
    until("a prompt", || {
        let session = agent.sessions().remove(0);
        holds(session["last_line"] == "me@web1:~$", &session)
    });
}

#[test]
fn copy_mode_a_draft_and_a_prefix_are_the_persons() {
    attached(SSH, "bash --norc", |attached| {
        // Just after any key of the person's, that is the reason given.
        let is_refused = |agent: &mut Agent, reason: &str| {
            until(reason, || {
                let reply = agent.call("run", json!({"command": "echo x >>ran", "timeout_ms": 1}));
                assert!(reply.is_error, "{reply:?}");
                holds(reply.whole.contains(reason), reply)
            })
        };
        attached.tmux.run(&["split-window", "-h"]);
        attached.agent.call("screen", json!({"wait_for": "│me@web1"})).expect("matched");
        attached.tmux.run(&["copy-mode"]);
        attached.agent.call("screen", json!({"wait_for": r"\[0/0\]"})).expect("matched");
        is_refused(&mut attached.agent, "copy mode");
        attached.tmux.run(&["send-keys", "-X", "cancel"]);

        attached.terminal.press("echo half ");
        attached.agent.call("screen", json!({"wait_for": "echo half"})).expect("matched");
        is_refused(&mut attached.agent, "person_typing");
        attached.terminal.press("done >>ran\r");
        attached.world.file_has("ran", "half done\n");

        if !crate::OVER_TMUX {
            attached.pane_ends_with("ran\nme@web1:~$");
            shows_prompt_unseen(&mut attached.agent);
            attached.terminal.press("\x01");
            until("the prefix", || holds(attached.tmux.run(&["lsc", "-F", "#{client_prefix}"]) == "1\n", ""));
            is_refused(&mut attached.agent, "prefix");
        }
        attached.world.file_has("ran", "half done\n");
    });
}

#[test]
fn a_themes_prompt_is_named_once_and_a_draft_at_it_is_never_joined() {
    if crate::OVER_TMUX {
        return;
    }
    attached(SSH, "bash --norc", |Attached { agent, terminal, world, .. }| {
        terminal.press("PS1='on top\\n-> \\W '; cd /\r");
        shows_prompt(agent, "-> /");
        let run_as_shell = |agent: &mut Agent| agent.call("run", json!({"command": "cd /usr", "as": "shell"}));
        agent.run("cd /usr").error("not_ready");
        run_as_shell(agent).expect("exit 0");
        assert_eq!(agent.output("pwd", "exit 0"), "/usr");
        terminal.press("touch ~/ran ");
        shows_prompt(agent, "-> usr touch ~/ran");
        assert!(run_as_shell(agent).error("person_typing").contains("unfinished line"));
        assert!(!world.path("ran").exists());
    });
}

#[test]
fn a_run_in_a_pane_says_when_it_is_full_screen_suspended_or_detached() {
    attached(SSH, "bash --norc", |Attached { agent, tmux, .. }| {
        assert!(agent.run("vim -u NONE -n -i NONE").needs("full-screen").text().contains('~'));
        agent.call("send", json!({"text": ":cq"}));
        agent.go_on().expect("exit 1");
        agent.leave_running("sh -c 'echo started; exec sleep 99'");
        agent.press("ctrl-z");
        agent.go_on().expect("suspended");
        agent.leave_running("echo started; sh gate");
        tmux.run(&["detach-client"]);
        agent.go_on().expect("prompt").notes("may be going on");
    });
}

#[test]
fn keys_for_the_persons_editor_in_a_pane_need_their_approval() {
    attached(SSH, "bash --norc", |Attached { agent, terminal, world, .. }| {
        terminal.press("vim -u NONE -n -i NONE notes\r");
        agent.call("screen", json!({"wait_for": "^~"})).expect("matched");
        let call = agent.begin("send", json!({"text": "ZZ", "enter": false}));
        terminal.answer(world, "ZZ", 'n');
        agent.finish(call).error("declined");
    });
}

#[test]
fn output_from_a_private_stretch_is_not_fetched_from_the_pane() {
    attached(BASH, "bash --norc", |Attached { agent, world, terminal, .. }| {
        agent.leave_running("echo started; sh gate; echo sec$((1+1))ret; seq 50; echo end$((1+1)); sh gate");
        terminal.press("\x1dp");
        agent.is_in("private");
        world.open_gate();
        terminal.shows("end2");
        terminal.press("\x1dp");
        agent.is_in("guard");
        world.open_gate();
        let reply = agent.go_on().expect("exit 0").notes("private");
        assert!(!reply.whole.contains("sec2ret") && !world.stored().contains("sec2ret"), "{reply:?}");
    });
}

#[test]
fn a_run_in_a_far_tmux_takes_few_round_trips_whatever_its_length() {
    if crate::OVER_TMUX {
        return;
    }
    // A busy machine can make a pause where nothing is waited for, which only adds to the count.
    until("two round trips", || {
        let world = World::new();
        let login = "tmux -S far -f /dev/null new 'bash --norc'";
        let (_sshd, relay) = Sshd::behind_relay(&world, login, Duration::from_millis(60));
        let ((_terminal, mut agent), _tmux) = ((world.wrap(SSH), world.agent(&[])), Tmux::at(&world, "far"));
        agent.call("screen", json!({"wait_for": r"bash-[\d.]+[$#]"})).expect("matched");
        relay.take_turns();
        let trips = ["first", "later"].map(|_| {
            let before = relay.round_trips();
            assert_eq!(agent.output(&("true\n".repeat(300) + "echo done"), "exit 0"), "done");
            relay.round_trips() - before
        });
        holds(trips == [2, 2], trips)
    });
}

/// Starts `command`, within which is a bash. `is_whole` says that the multiplexer passes every row on.
fn runs_between_markers(world: &World, outer: &[&str], command: &str, is_whole: bool) {
    let (terminal, mut agent) = world.shell(outer);
    world.write("rc", "PS1='me@web1:~$ '");
    terminal.press(format!("{command}\r"));
    shows_prompt(&mut agent, "me@web1:~$");
    gives_codes_and_takes_input(&mut agent, &terminal);
    let long = agent.run("seq 300").expect("exit 0");
    assert_eq!((long.text() == numbers(1..=300), long.has_note("isn't whole")), (is_whole, !is_whole), "{long:?}");
    assert!(long.text().ends_with("299\n300"), "{long:?}");
    until("the log", || holds(world.log().contains("$ pwd\n/usr\n"), world.log()));
}

#[test]
fn gnu_screen_is_known_beyond_ssh() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    world.write(".screenrc", "startup_message off\nhardstatus alwayslastline '%H %w'");
    runs_between_markers(&world, SSH, "mkdir -m 700 sockets; SCREENDIR=~/sockets screen bash --rcfile rc", true);
}

#[test]
fn a_further_hop_within_a_tmux_gives_its_code_and_never_a_part_as_the_whole() {
    attached(BASH, "bash --norc", |Attached { agent, world, terminal, .. }| {
        let _sshd = Sshd::start(world);
        assert_eq!(agent.run(&SSH.join(" ")).needs("new prompt").text(), "far$");
        gives_codes_and_takes_input(agent, terminal);
        for command in ["seq 300", "for i in $(seq 300); do /bin/echo $i; done"] {
            let long = agent.run(command).expect("exit 0");
            assert_ne!(long.text() == numbers(1..=300), long.has_note("isn't whole"), "{long:?}");
        }
    });
}

#[test]
fn mosh_is_known() {
    let world = World::new();
    runs_between_markers(&world, BASH, "mosh --local --bind-server=127.0.0.1 127.0.0.1 -- bash --rcfile rc", false);
}

#[test]
fn zellij_is_known() {
    let Some(zellij) = installed("shells", "zellij") else { return };
    let world = World::new();
    let config = "show_startup_tips false\nshow_release_notes false\ndefault_shell \"bash\"\nload_plugins {\n}";
    world.write(".config/zellij/config.kdl", config);
    // Its bars are plug-ins, which take long to start.
    world.write(".config/zellij/layouts/default.kdl", "layout {\npane\n}");
    world.write(".bashrc", ". ~/rc");
    runs_between_markers(&world, BASH, &format!("TMPDIR=~ ZELLIJ_SOCKET_DIR=~/sockets {zellij}"), false);
}
