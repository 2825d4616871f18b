//! Menus and wizards, with the real programs. `scripts/test` installs them.

use serde_json::json;

use crate::harness::{Agent, BASH, ROOT, Reply, SSH, Sshd, World, holds, until};

/// A spawned shell, here or beyond ssh. With no terminal attached, it answers fzf's question for the cursor itself.
fn shell(world: &World, words: &[&str]) -> Agent {
    let mut agent = world.agent(&[]);
    agent.spawn(&format!("PS1='$ ' {}", words.join(" ")), r"\$ $");
    agent
}

fn here_and_beyond_ssh(test: impl Fn(&mut Agent)) {
    test(&mut shell(&World::new(), BASH));
    let world = World::new();
    let _sshd = Sshd::start(&world);
    test(&mut shell(&world, SSH));
}

fn wizard(library: &str) -> String {
    format!("{} {ROOT}/tests/sdk/wizard.mjs {library}", node())
}

/// Beyond ssh the tester's `PATH` is gone.
fn node() -> String {
    let folders = std::env::var_os("PATH").unwrap();
    let found = std::env::split_paths(&folders).map(|folder| folder.join("node")).find(|path| path.exists());
    found.expect("node, which scripts/test installs").display().to_string()
}

/// The result that reports a step of `kind` and shows `text`. A program that stalls half drawn may be reported before.
#[track_caller]
fn step(agent: &mut Agent, mut reply: Reply, kind: &str, text: &str) -> Reply {
    let mut shown = String::new();
    loop {
        shown += reply.text();
        if reply.whole.contains(&format!("[needs_input; {kind};")) && shown.contains(text) {
            return reply;
        }
        reply.expect("needs_input");
        reply = agent.go_on();
    }
}

#[track_caller]
fn opens(agent: &mut Agent, command: &str, text: &str) -> Reply {
    let reply = agent.run(command);
    step(agent, reply, "menu", text)
}

#[track_caller]
fn answers(agent: &mut Agent, keys: &str, kind: &str, text: &str) -> Reply {
    agent.press(keys);
    let reply = agent.go_on();
    step(agent, reply, kind, text)
}

/// Presses `keys`, and waits for a result with `note`.
#[track_caller]
fn moves(agent: &mut Agent, keys: &str, note: &str) {
    let mut first = Some(agent.call("send_key", json!({"key": keys, "idle_ms": 50})));
    until(note, || {
        let reply = first.take().unwrap_or_else(|| agent.call("read", json!({"idle_ms": 50})));
        holds(reply.has_note(note), reply)
    });
}

/// Sees the program to its end, at which it must have printed `answer`.
#[track_caller]
fn ends_with(agent: &mut Agent, answer: &str) {
    while agent.go_on().status() == "needs_input" {}
    agent.go_on().expect("exit 0");
    let last = agent.call("read", json!({"tail_lines": 5}));
    assert!(last.text().contains(answer), "{last:?}");
}

#[test]
fn each_step_of_a_clack_wizard_is_reported_with_its_selection() {
    here_and_beyond_ssh(|agent| {
        let name = agent.run(&wizard("clack"));
        step(agent, name, "question", "Project name");
        agent.call("send", json!({"text": "shop"})).expect("ok");
        let fruit = agent.go_on();
        step(agent, fruit, "menu", "Banana").notes(r#"selected "Apple""#);
        moves(agent, "down", r#"selected "Banana""#);
        answers(agent, "enter", "menu", "More fruit").notes(r#"selected "◻ Apple""#);
        moves(agent, "up space", r#"selected "◼ Cherry""#);
        answers(agent, "enter", "menu", "Install?").notes(r#"selected "Yes""#);
        moves(agent, "right", r#"selected "No""#);
        agent.press("enter");
        ends_with(agent, "got shop Banana Cherry false");
    });
}

#[test]
fn a_wizards_password_is_the_persons_to_type() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let asked = agent.run(&wizard("password"));
    step(&mut agent, asked, "password", "Your password");
    agent.call("send", json!({"text": "guess"})).error("password_prompt");
}

#[test]
fn inquirer_questionary_and_a_list_without_a_library_are_menus() {
    here_and_beyond_ssh(|agent| {
        let name = agent.run(&wizard("inquirer"));
        step(agent, name, "question", "Project name");
        agent.call("send", json!({"text": "shop"})).expect("ok");
        let questionary = format!("{ROOT}/target/python/bin/python {ROOT}/tests/sdk/wizard.py");
        for (command, answer) in
            [("", "got shop Banana"), (&questionary, "got Banana"), (&wizard("bare"), "got Banana")]
        {
            opens(agent, command, "Cherry").notes(r#"selected "Apple""#);
            moves(agent, "down", r#"selected "Banana""#);
            agent.press("enter");
            ends_with(agent, answer);
        }
    });
}

#[test]
fn fzf_is_a_menu_in_each_layout() {
    here_and_beyond_ssh(|agent| {
        for flags in ["--height 10", "--height 10 --reverse --border", ""] {
            opens(agent, &format!("echo got $(printf '%s\\n' one two six | fzf --sync {flags})"), "");
            moves(agent, "w", r#"selected "two""#);
            agent.press("enter");
            ends_with(agent, "got two");
        }
    });
}

#[test]
fn dialog_and_whiptail_give_the_item_and_the_button() {
    here_and_beyond_ssh(|agent| {
        for program in ["dialog", "whiptail"] {
            let start =
                format!("got=$({program} --menu Fruit 12 40 3 a Apple b Banana 2>&1 >/dev/tty); clear; echo got $got");
            opens(agent, &start, "Banana").notes(r#"selected "a Apple""#);
            moves(agent, "down", r#"selected "b Banana""#);
            agent.press("enter");
            ends_with(agent, "got b");
            opens(agent, &format!("{program} --yesno Sure? 8 30; code=$?; clear; echo got $code"), "Sure?");
            moves(agent, "tab", r#"selected button "No""#);
            agent.press("enter");
            ends_with(agent, "got 1");
        }
    });
}

#[test]
fn a_password_box_is_the_persons_to_fill_in() {
    for words in [BASH, SSH] {
        let world = World::new();
        let _sshd = (words == SSH).then(|| Sshd::start(&world));
        let (terminal, mut agent) = world.shell(words);
        for program in ["dialog", "whiptail"] {
            let asks = format!("{program} --passwordbox 'New password for root' 9 40");
            let reply = agent.run(&format!("got=$({asks} 2>&1 >/dev/tty); clear; echo {program} got ${{#got}}"));
            step(&mut agent, reply, "password", "");
            agent.call("send", json!({"text": "guess"})).error("password_prompt");
            terminal.press("theirs1\r");
            terminal.shows(&format!("{program} got 7"));
            while agent.go_on().status() == "needs_input" {}
        }
    }
}

#[test]
fn menus_are_found_in_a_tmux_within_the_session() {
    let world = World::new();
    let mut agent = shell(&world, BASH);
    agent.run("tmux -S inner -f /dev/null new \"PS1='me@in:~$ ' bash --norc\"").needs("full-screen");
    agent.call("screen", json!({"wait_for": "^me@in"})).expect("matched");
    for (command, note) in
        [(&wizard("bare")[..], r#"selected "Apple""#), ("whiptail --yesno Sure? 8 30", "button \"Yes")]
    {
        opens(&mut agent, command, "").notes(note);
        agent.press("enter");
        while agent.go_on().status() == "needs_input" {}
        agent.go_on().expect("exit 0");
    }
}

#[test]
fn enter_is_held_back_once_the_person_has_moved_the_pointer() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    opens(&mut agent, &wizard("bare"), "Cherry").notes(r#"selected "Apple""#);
    terminal.press("\x1b[B");
    let mut other = world.agent(&[]);
    until("the move", || holds(other.call("screen", json!({})).has_note(r#"selected "Banana""#), ()));
    let refused = until("the end of their turn", || {
        let reply = agent.call("send_key", json!({"key": "enter"}));
        if reply.whole.starts_with("person_typing") { Err(reply.whole) } else { Ok(reply) }
    });
    assert!(refused.error("changed").contains("Banana"), "{refused:?}");
    agent.press("enter");
    ends_with(&mut agent, "got Banana");
}

#[test]
fn htop_is_drawn_when_it_is_reported_and_its_sort_menu_shows_its_selection() {
    let world = World::new();
    let mut agent = shell(&world, BASH);
    // It shows only the shell, and takes a minute to refresh.
    assert!(!agent.run("htop -d 600 -p $$").needs("full-screen").text().trim().is_empty());
    agent.call("screen", json!({"wait_for": "F10"})).expect("matched");
    moves(&mut agent, "f6", r#""PERCENT_CPU""#);
    agent.call("screen", json!({"wait_for": "Cancel"})).expect("matched").notes(r#""PERCENT_CPU""#);
    moves(&mut agent, "down", r#""PERCENT_MEM""#);
    agent.call("send_key", json!({"click": "Cancel", "wait_for": "F10"})).expect("matched");
    agent.call("send_key", json!({"click": "Quit"})).expect("ok");
    agent.go_on().expect("exit 0");
}

#[test]
fn a_textual_program_shows_its_red_light_and_takes_the_wheel_and_clicks() {
    let world = World::new();
    let mut agent = shell(&world, BASH);
    let started = agent.run(&format!("{ROOT}/target/python/bin/python {ROOT}/tests/sdk/dashboard.py"));
    step(&mut agent, started, "full-screen", "");
    for text in ["db down", "host20", "Deploy"] {
        agent.call("screen", json!({"wait_for": text})).expect("matched");
    }
    agent.call("screen", json!({"style": true})).notes(r#"red on black at 1,12 "down""#);
    agent.call("send_key", json!({"click": "host7"})).expect("ok");
    until("the highlight", || holds(agent.call("screen", json!({})).has_note(r#""host7""#), ()));
    agent.call("send_key", json!({"key": "wheel-down wheel-down wheel-down", "wait_for": "host38"})).expect("matched");
    agent.call("send_key", json!({"click": "Deploy"})).expect("ok");
    ends_with(&mut agent, "got 7");
}
