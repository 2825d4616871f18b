//! What holds only where the host has the pty, and the person's keys and screen pass through it.

use serde_json::json;

use crate::harness::{BASH, SSH, Sshd, Tmux, World, holds, until};

#[test]
fn notices_say_that_an_agent_has_typed_that_none_asks_and_that_only_p_ends_private() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    until("the notice that an agent has typed", || {
        agent.call("run", json!({"command": "true"})).expect("exit 0");
        agent.call("read", json!({"idle_ms": 200}));
        holds(terminal.text().contains(" test typed "), terminal.text())
    });
    terminal.press("\x1dy");
    terminal.shows("no agent is asking");
    terminal.press("\x1dp\x1dc\x1da");
    terminal.shows("p goes to deny");
    agent.is_in("private");
}

#[test]
fn an_answer_that_finds_no_request_is_not_typed_at_the_shell() {
    for keys in ["\x1dl", "\x1dw"] {
        let world = World::new();
        let (terminal, mut agent) = world.shell(BASH);
        terminal.press(keys);
        terminal.shows("no agent is asking");
        agent.run("true").expect("exit 0");
    }
}

#[test]
fn a_request_says_when_nobody_is_attached_and_waits_for_whoever_comes() {
    let world = World::new();
    let (mut terminal, _agent) = world.shell(&[&["--mode", "ask"], BASH].concat());
    terminal.press("\x1dd");
    terminal.exit_code();
    let (code, _, status) = world.cli(&["send", "s", "echo $((1+1))", "--timeout-ms", "50"]);
    assert!(code == 124 && status.starts_with("[needs_input; approval; nobody is attached"), "{status}");
    world.attach(&[]).answer(&world, "command line asks to type: echo $((1+1))<Enter>", 'y');
    assert_eq!(world.cli(&["read", "s", "--wait-for", "^2$"]).0, 0);
}

#[test]
fn a_daemon_stays_a_process_of_the_session() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let orphan: u32 = agent.output("(setsid sleep 99 & echo $!)", "exit 0").parse().unwrap();
    agent.call("signal", json!({"signal": 9, "pid": orphan})).notes(&format!("KILL sent to {orphan}"));
    agent.output(&format!("while kill -0 {orphan} 2>/dev/null; do sleep 0.01; done"), "exit 0");
}

#[test]
fn a_password_that_is_half_typed_is_a_draft() {
    for shell in [BASH, SSH] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        let (terminal, mut agent) = world.shell(shell);
        agent.run("read -s -p Password: x; echo $x >got").needs("password");
        terminal.press("hun");
        // The prefix and `?` come after those keys, and their notice can be waited for.
        terminal.press("\x1d?");
        terminal.shows("pairtty s: guard");
        agent.call("send", json!({"text": "x", "timeout_ms": 1})).error("person_typing");
        terminal.press("ter2\r");
        world.file_has("got", "hunter2\n");
    }
}

#[test]
fn the_persons_keys_wait_for_an_input_and_their_ctrl_c_does_not() {
    let world = World::new();
    let terminal = world.wrap(&["--mode", "allow", "bash", "-c", r"stty raw -echo; printf '\e[?1049hready'; tee got"]);
    terminal.shows("ready");
    let mut agent = world.agent(&[]);
    // Each Escape is followed by a pause, which makes this input take far longer than a key may wait.
    let slow = "escape a ".repeat(100);
    for (key, round) in [("P", 1), ("\x03", 2)] {
        let call = agent.begin("send_key", json!({"key": format!("0 {slow}")}));
        terminal.shows_times("0\x1b", round);
        terminal.press(key);
        assert!(agent.finish(call).error("person_typing").contains("only the first"));
        until("the key, with nothing after it", || {
            let got = std::fs::read_to_string(world.path("got")).unwrap();
            holds(got.ends_with(key), got)
        });
    }
    let got = std::fs::read_to_string(world.path("got")).unwrap();
    assert!(got.split_once('P').unwrap().0.matches('a').count() > 1, "{got:?}");
}

#[test]
fn an_agent_can_interrupt_its_own_command_and_is_told_what_that_dropped() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.leave_running("sh -c 'echo started; exec sleep 99'");
    terminal.press("ahead");
    agent.sees("person_typing");
    agent.call("send_key", json!({"key": "ctrl-c"})).notes("typed ahead");
    agent.go_on().expect("exit 130");
}

#[test]
fn with_echo_off_no_output_is_lost_and_no_draft_is_made_up() {
    for shell in [BASH, &["dash"]] {
        let world = World::new();
        let (terminal, mut agent) = world.shell(shell);
        agent.run("stty -echo").expect("exit 0");
        assert_eq!(agent.output("seq 2", "exit 0"), "1\n2");
        assert_eq!(agent.output("seq 2\nseq 1", "exit 0"), "1\n2\n1");
        terminal.press("x");
        agent.sees("person_typing");
        terminal.press("\x15");
        assert_eq!(agent.output("seq 2", "exit 0"), "1\n2");
    }
}

/// Presses the prefix and `y` until the format `done` holds. tmux looks and presses in one step, so that no key comes
/// late and turns a second page.
fn approve_in(tmux: &Tmux<'_>, done: &str) {
    until("the approval", || {
        let said = tmux.run(&["if-shell", "-F", done, "display-message -p done", "send-keys C-] y"]);
        holds(said == "done\n", tmux.screen().lines().collect::<Vec<_>>())
    });
}

#[test]
fn a_long_request_is_opened_page_by_page_and_leaves_no_trace_in_a_shell_or_in_vim() {
    for (program, ready) in [("env PS1=in'$ ' bash --norc", "in$"), ("vim -u NONE -N -n -i NONE +'set ruler'", "0,0-1")]
    {
        let world = World::new();
        let tmux = Tmux::start(&world, "tmux");
        tmux.enter(&format!("seq 5; pairtty wrap -n s --mode ask {program}"));
        tmux.shows(ready);
        let (mut agent, before) = (world.agent(&[]), tmux.visible_state());
        let text = format!("i=0 #{}", (1..=30).map(|n| format!("line{n}\n#")).collect::<String>());
        agent.call("send", json!({"text": text, "timeout_ms": 50})).needs("approval");
        tmux.shows("y shows all");
        tmux.press(&["C-]", "y"]);
        tmux.shows("page 1 of 2");
        tmux.press(&["q"]);
        tmux.shows("y shows all");
        tmux.press(&["C-]", "n"]);
        until("the screen as it was", || holds(tmux.visible_state() == before, (tmux.visible_state(), &before)));

        agent.call("send", json!({"text": text, "timeout_ms": 50})).needs("approval");
        approve_in(&tmux, "#{C:page 2 of 2}");
        assert!(tmux.screen().contains("#line30<Enter>") && !world.stored().contains("\"approved\""));
        approve_in(&tmux, "#{==:#{C:page 2 of 2},0}");
        agent.call("screen", json!({"idle_ms": 100})).notes("the person approved");
        tmux.press(&["x"]);
        tmux.shows("#line30\n");
    }
}

#[test]
fn a_request_can_be_seen_and_approved_during_a_flood_and_spoils_none_of_it() {
    let world = World::new();
    let tmux = Tmux::start(&world, "tmux");
    tmux.enter("clear; pairtty wrap --quiet -n s --mode ask sh -c 'yes flood & read line; kill $!; sleep 0.1; echo got $line; echo; cat'");
    tmux.shows("flood\nflood");
    let mut agent = world.agent(&[]);
    let call = agent.begin("send", json!({"text": "stop"}));
    tmux.shows("test asks to type: stop<Enter>");
    approve_in(&tmux, "#{C:got stop}");
    agent.finish(call).expect("ok");
    let history = tmux.run(&["capture-pane", "-p", "-S", "-", "-E", "-1"]);
    assert!(history.matches("flood").count() > 100 && !history.contains("ask") && !history.contains(']'), "{history}");
}

#[test]
fn run_works_at_a_prompt_that_was_hidden_and_the_person_still_sees_it_all() {
    let world = World::new();
    let (tmux, other) = (Tmux::start(&world, "tmux"), Tmux::start(&world, "other"));
    tmux.enter("pairtty wrap -n s env PS1=in'$ ' bash --norc");
    tmux.shows("in$");
    let mut agent = world.agent(&[]);
    agent.output("true", "exit 0");
    for typed in [&[][..], &["echo hush$?", "Enter"]] {
        tmux.press(&[&["C-]", "p"], typed].concat());
        agent.is_in("private");
        tmux.shows(if typed.is_empty() { "private" } else { "in$ echo hush$?\n" });
        until("its prompt", || holds(tmux.screen().trim_end().ends_with("in$"), tmux.screen()));
        tmux.press(&["C-]", "p"]);
        agent.is_in("guard");
        assert_eq!(agent.output("echo $((6*7))", "exit 0"), "42");
    }
    other.enter("pairtty attach s");
    [&tmux, &other].iter().for_each(|tmux| tmux.shows("hush0\nin$ echo"));
    assert!(!agent.call("screen", json!({})).whole.contains("hush"));
}

#[test]
fn an_agent_waits_for_the_cursor_report_that_the_terminal_owes() {
    let world = World::new();
    let terminal = world
        .script("stty -icanon -echo; printf '\\033[6n'; head -c 6 >first; read go; printf 'asks\\033[6n'; cat >rest");
    let mut agent = world.agent(&[]);
    terminal.shows("\x1b[6n");
    terminal.press("\x1b[1;1R");
    world.file_has("first", "\x1b[1;1R");
    let before_asking = std::time::Instant::now();
    terminal.press("\r");
    agent.read_until("asks");
    agent.call("send", json!({"text": "x", "enter": false})).expect("ok");
    // This terminal never answers, so all the patience is used. A slow machine only adds to it.
    assert!(before_asking.elapsed().as_millis() >= 500);
    world.file_has("rest", "x");
}
