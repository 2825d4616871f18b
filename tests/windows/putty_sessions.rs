//! PuTTY's windows as sessions.

use serde_json::json;
use windows_sys::Win32::UI::WindowsAndMessaging::GetForegroundWindow;

use crate::harness::{Agent, BASH, Clipboard, Desktop, Putty, Terminal, World, holds, linux_path, until};

/// Shares it as `s`.
fn shared(world: &World, putty: &Putty, flags: &[&str]) -> Agent {
    let target = format!("putty:{}", putty.window.pid);
    let (code, said, error) = world.cli(&[&["share", "-n", "s", &target], flags].concat());
    assert!(code == 0 && said.contains(" as s, mode "), "{said}{error}");
    world.agent(&[])
}

fn numbered(numbers: std::ops::RangeInclusive<u32>) -> String {
    numbers.map(|number| format!("line {number}\n")).collect()
}

/// Prints whole lines, and waits until the window has them.
fn print(putty: &Putty, lines: &str) {
    putty.print(&lines.replace('\n', "\r\n"));
    putty.shows(lines.lines().last().unwrap());
}

#[test]
fn windows_are_offered_only_when_asked_for_and_each_gets_its_own_keys() {
    let (world, desktop) = (World::new(), Desktop::take());
    let renamed = world.write("lab.exe", std::fs::read(Desktop::program("putty.exe")).unwrap());
    let (one, two) = (desktop.putty(&world, "web1"), desktop.open(&world, &renamed, "web2", &[]));
    let [first, second] = [&one, &two].map(|putty| format!("putty:{}", putty.window.pid));
    let mut plain = world.agent(&["--tmux"]);
    assert_eq!(world.agent(&["--putty"]).sessions().len(), 1);

    world.write(".pairtty/config.toml", "putty-programs = ['other', 'Lab.exe']\n");
    let mut agent = world.agent(&["--putty"]);
    let mut listed: Vec<_> =
        agent.sessions().iter().map(|entry| json!([entry["title"], entry["name"], entry["kind"]])).collect();
    listed.sort_by_key(ToString::to_string);
    assert_eq!(listed, [json!(["web1", first, "putty"]), json!(["web2", second, "putty"])]);
    // SAFETY: it touches no memory of ours.
    let focus = || unsafe { GetForegroundWindow() };
    let before = focus();
    agent.call("send", json!({"session": first, "text": "é漢😀"})).expect("ok");
    agent.call("send_key", json!({"session": second, "key": "ctrl-c up"})).expect("ok");
    one.has_typed("é漢😀\r");
    two.has_typed("\x03\x1b[A");
    assert_eq!(focus(), before);

    assert!(plain.sessions().is_empty());
    assert!(plain.call("read", json!({"session": first})).error("no_session").contains("--putty"));
    assert!(agent.call("read", json!({"session": "putty:1"})).error("no_session").contains(&second));
    let (code, _, error) = world.cli(&["share", "putty:web1"]);
    assert!(code == 125 && error.contains(&format!("{first}  web1")), "{error}");
    assert!(world.cli(&["share", &first]).1.contains(" as web1, "));
    assert_eq!((plain.sessions().len(), agent.sessions().len()), (1, 2));
    assert_eq!(world.cli(&["share", "--stop", "web1"]).0, 0);
    assert!(plain.sessions().is_empty());
}

#[test]
fn a_read_gives_what_is_new_also_once_the_scrollback_is_full_or_cleared() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.open(&world, &Desktop::program("putty.exe"), "log", &[("ScrollbackLines", 200)]);
    print(&putty, &numbered(1..=30));
    let mut agent = shared(&world, &putty, &[]);
    let read = |agent: &mut Agent| agent.call("read", json!({})).text().to_owned() + "\n";
    assert_eq!(read(&mut agent), numbered(1..=30));
    agent.call("read", json!({})).notes("nothing new");
    for from in [31, 181, 331] {
        print(&putty, &numbered(from..=from + 149));
        assert_eq!(read(&mut agent), numbered(from..=from + 149));
    }
    putty.window.clear_scrollback().unwrap();
    print(&putty, &numbered(481..=485));
    assert_eq!(read(&mut agent), numbered(481..=485));
    assert_eq!(agent.call("read", json!({"grep": "^line 7$"})).text(), "7: line 7");

    print(&putty, &numbered(486..=999));
    let text = read(&mut agent);
    assert!(text.starts_with("[pairtty: ") && text.ends_with(&numbered(800..=999)), "{text}");

    let waiting = agent.begin("read", json!({"wait_for": "^up$"}));
    agent.is_waiting(waiting);
    putty.print("up\r\n");
    assert_eq!(agent.finish(waiting).expect("matched").text(), "up");
    let screen = agent.call("screen", json!({})).notes("size and cursor can't be seen");
    assert!(screen.text().ends_with("line 999\nup"));
    let status = agent.status();
    assert!(status["cols"].is_null() && status["kind"] == "putty" && status["title"] == "log", "{status}");
    agent.call("signal", json!({"signal": "INT"})).error("unsupported");
    agent.call("close", json!({})).error("denied");
}

#[test]
fn the_clipboard_stays_the_persons_and_a_held_one_is_an_error() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.putty(&world, "held");
    print(&putty, "output\n");
    desktop
        .clipboard()
        .set(&[(Clipboard::TEXT, Clipboard::text("my secret")), (Clipboard::format("Mine"), vec![1, 2])]);
    let before = desktop.clipboard().contents();
    let mut agent = shared(&world, &putty, &[]);
    assert_eq!(agent.call("read", json!({})).text(), "output");

    let held = desktop.clipboard();
    assert_eq!(held.contents(), before);
    assert!(agent.call("read", json!({})).error("busy").contains("clipboard"));
    agent.call("send", json!({"text": "blind"})).error("busy");
    assert_eq!(agent.sessions()[0]["state"], "unknown");
    assert_eq!(world.cli(&["mode", "s", "ask"]).0, 0);
    drop(held);
    assert_eq!(agent.call("read", json!({"tail_lines": 9})).text(), "output");
    assert_eq!((desktop.clipboard().contents(), putty.typed()), (before, String::new()));
}

#[test]
fn a_dead_connection_ends_a_wait_and_refuses_input_and_a_closed_window_ends_the_session() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.putty(&world, "dead");
    let mut agent = shared(&world, &putty, &[]);
    let waiting = agent.begin("read", json!({"wait_for": "never"}));
    agent.is_waiting(waiting);
    putty.print("last words");
    putty.end_connection();
    assert!(agent.finish(waiting).error("unreachable").ends_with("last words"));
    assert_eq!(agent.call("read", json!({})).notes("not connected").text(), "last words");
    agent.call("read", json!({})).error("unreachable");
    putty.dismiss_dialog();
    agent.sees("unreachable");
    assert!(agent.call("send", json!({"text": "a"})).error("ended").contains("lost its connection"));
    agent.run("a").error("ended");

    putty.close();
    assert_eq!(agent.call("read", json!({"tail_lines": 1})).expect("ended").text(), "last words");
    assert_eq!(putty.typed(), "");
}

#[test]
fn the_console_that_shares_approves_and_switches_and_private_text_stays_hidden() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.putty(&world, "sw1");
    print(&putty, "before\n");
    let target = format!("putty:{}", putty.window.pid);
    let mut console = Terminal::start(&world, &["pairtty", "share", "-n", "s", "--mode", "ask", &target]);
    let mut agent = world.agent(&["--putty"]);
    console.shows("before");
    let asking = agent.begin("send", json!({"text": "show clock"}));
    console.shows("show clock");
    assert_eq!(putty.typed(), "");
    until("the approval", || {
        console.press("ctrl-] y");
        holds(putty.typed() == "show clock\r", putty.typed())
    });
    agent.finish(asking).expect("ok");

    console.press("ctrl-] p");
    agent.is_in("private");
    print(&putty, "hush hush\n");
    agent.call("read", json!({})).error("private");
    console.press("ctrl-] p");
    agent.is_in("ask");
    agent.call("read", json!({})).expect("ok");
    print(&putty, "after\n");
    let all = agent.call("read", json!({"from_line": 1})).text().to_owned();
    assert!(all.starts_with("before\n[pairtty: private") && all.ends_with("after") && !all.contains("hush"), "{all}");

    assert_eq!(world.cli(&["share", "--stop", &target]).0, 0);
    assert!(!agent.call("read", json!({"session": target, "from_line": 1})).whole.contains("hush"));
    let logs =
        world.files("log").into_iter().map(|file| std::fs::read_to_string(world.path(".pairtty/log").join(file)));
    let logs: String = logs.map(Result::unwrap).collect();
    assert!(logs.contains(r#""decision":"approved""#) && !logs.contains("hush"), "{logs}");
}

#[test]
fn under_wine_a_shell_gives_whole_output_and_exit_codes_and_is_interrupted() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.putty(&world, "bash").running(&world, BASH);
    putty.shows("$");
    let mut agent = shared(&world, &putty, &[]);
    assert_eq!(agent.run("echo é漢$((6 * 7))").expect("exit 0").notes("now ").text(), "é漢42");
    assert_eq!(agent.output("printf 'a\\n\\nb'; (exit 3)", "exit 3"), "a\n\nb");
    assert_eq!(agent.output("true", "exit 0"), "");
    let long = agent.run("seq -f 'line %g' 1500").expect("exit 0");
    assert_eq!((long.text().to_owned() + "\n", long.has_note("isn't whole")), (numbered(1..=1500), false));
    // Each key is a round trip to the window, which on a busy machine is too slow for the default timeout.
    let typed = json!({"command": format!("echo {} |\nwc -c", "x".repeat(1500)), "timeout_ms": 400_000});
    assert_eq!(agent.call("run", typed).expect("exit 0").text(), "1501");
    assert_eq!(agent.run("read -p 'Go on? ' a; echo $a").needs("question").text(), "Go on?");
    agent.call("send", json!({"text": "yes"})).expect("ok");
    assert!(agent.go_on().expect("exit 0").text().ends_with("yes"));

    agent.leave_running("echo started; sleep 600");
    agent.run("true").error("busy");
    agent.press("ctrl-c");
    agent.go_on().expect("prompt");
    assert_eq!(agent.send_until("sleep 0.2; echo sle$((1))pt", "sle.*pt").lines().last(), Some(&"$ "));

    // The person's own keys.
    putty.window.send(b"cd /usr").unwrap();
    putty.shows("$ cd /usr");
    agent.call("run", json!({"command": "pwd", "timeout_ms": 500})).error("person_typing");
    putty.window.send(b"\r").unwrap();
    assert!(agent.run("pwd").error("changed").contains("/usr"));
    assert_eq!(agent.output("pwd", "exit 0"), "/usr");
}

#[test]
fn under_wine_a_device_is_run_by_its_prompt_and_paged_through() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.putty(&world, "sw1").running(&world, &["python3", &linux_path("tests/e2e/router.py"), "sw1"]);
    putty.shows("sw1>");
    let mut agent = shared(&world, &putty, &["--mode", "allow"]);
    agent.run("enable\nconfigure").expect("prompt").notes("sw1(config)#");
    assert_eq!(agent.output("show", "prompt") + "\n", numbered(1..=60));
    assert_eq!(agent.output("bogus", "prompt"), "% Invalid input detected");
    agent.run("reload").needs("question");
    assert_eq!(std::fs::read_to_string(world.path("received")).unwrap(), "enable\nconfigure\nshow\nbogus\nreload\n");
}
