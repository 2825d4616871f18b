//! `--record`, played back by asciinema.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{BASH, Terminal, World, holds, signal, until};

fn path(world: &World) -> String {
    let log = world.files("log").into_iter().find(|file| file.ends_with(".log")).unwrap();
    world.path(".pairtty/log").join(log).with_extension("cast").display().to_string()
}

fn played(world: &World) -> String {
    let mut player = Terminal::start(world, &["sh", "-c", "asciinema cat \"$0\"; echo played $?", &path(world)]);
    player.shows("played ");
    player.exit_code();
    let text = String::from_utf8_lossy(&player.bytes()).into_owned();
    assert!(
        text.trim_end().ends_with("played 0"),
        "{}",
        &text[text.floor_char_boundary(text.len().saturating_sub(900))..]
    );
    text
}

#[test]
fn it_has_output_resizes_and_markers_and_no_keys_marks_or_private_text() {
    let world = World::new();
    let (mut terminal, mut agent) = world.shell(&[&["--record"], BASH].concat());
    let secret = "ghp_".to_owned() + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
    world.write("key", &secret);
    assert_eq!(agent.output("cat key; echo", "exit 0").trim(), "[masked: token]");
    terminal.resize(100, 30);
    until("the size", || holds(agent.run("stty size").text().contains("30 100"), ()));
    terminal.press("read -sp 'Pass''word: '\r");
    terminal.shows("Password: ");
    terminal.press("hunter2\r");
    agent.sees("prompt");
    terminal.press("\x1dp");
    agent.is_in("private");
    terminal.press("echo hidden$((6*7))\r");
    terminal.shows("hidden42");
    terminal.press("\x1dp");
    agent.is_in("guard");
    agent.send_until("echo sent$((1+1))", "sent2");
    terminal.press("echo last$((1+2)); exit\r");
    assert_eq!(terminal.exit_code(), Some(0));

    let file = std::fs::read_to_string(path(&world)).unwrap();
    let lines: Vec<Value> = file.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!([&lines[0]["version"], &lines[0]["width"], &lines[0]["height"]], [2, 80, 24]);
    let of = |kind: &str| -> Vec<&str> {
        lines[1..].iter().filter(|event| event[1] == kind).map(|event| event[2].as_str().unwrap()).collect()
    };
    assert_eq!((of("r"), of("i")), (vec!["100x30"], vec![]));
    let markers = of("m");
    assert!(markers[0].ends_with(": cat key; echo") && markers.contains(&"private"), "{markers:?}");
    assert!(markers.last().unwrap().ends_with(": echo sent$((1+1))<Enter>"), "{markers:?}");
    let shown = played(&world);
    assert!([&"*".repeat(secret.len()), "sent2", "last3"].iter().all(|part| shown.contains(part)), "{shown:?}");
    assert!(
        ![&secret[4..], "hunter2", "hidden", "\x1b]7770"]
            .iter()
            .any(|part| shown.contains(part) || file.contains(part)),
        "{shown:?}"
    );
    assert!(!agent.call("read", json!({"from_line": 1})).text().contains(&secret));
}

#[test]
fn a_secret_that_is_typed_or_edited_is_stars_at_the_times_of_its_keys() {
    let world = World::new();
    world.write(".zshrc", "PS1='$ '; . /usr/share/zsh-syntax-highlighting/zsh-syntax-highlighting.zsh");
    world.write("settings", "user: app\npassword: \n");
    let (mut terminal, mut agent) = world.shell(&["--record", "zsh"]);
    let mut type_slowly = |keys: &str| {
        for key in keys.chars() {
            let shown = terminal.bytes().len();
            terminal.press(key.to_string());
            until("its echo", || holds(terminal.bytes().len() > shown, ()));
            agent.call("screen", json!({"idle_ms": 20}));
        }
    };
    type_slowly("API_TOKEN='k9Lm2xQ7zAb4' true\r");
    terminal.press("vim -u NONE -n -i NONE +'set ruler' +2 settings\r");
    terminal.shows("user: app");
    type_slowly("AYw5pJ3hV8cRd\r");
    terminal.press("\x1b:q!\r");
    agent.sees("prompt");
    agent.output("echo DB_PASSWORD=Zq38xT61 >/dev/null", "exit 0");
    terminal.press("exit\r");
    terminal.exit_code();

    let file = std::fs::read_to_string(path(&world)).unwrap();
    let events: Vec<(f64, String, String)> =
        file.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
    let escapes = regex::Regex::new(r"\x1b\[[0-9;?>=]*.|\x08").unwrap();
    let text: String = events.iter().map(|(.., text)| escapes.replace_all(text, "")).collect();
    assert!(!text.contains(['Q', 'Y', 'J', 'V', 'Z']), "{text}");
    let mut starred: Vec<f64> = events.iter().filter(|(.., text)| text.contains('*')).map(|&(time, ..)| time).collect();
    starred.dedup();
    assert!(starred.len() >= 24 && starred.is_sorted(), "{file}");
    assert!(played(&world).contains("password:"));
}

#[test]
fn no_mask_leaves_it_as_it_was() {
    let world = World::new();
    world.wrap(&["--record", "--no-mask", "echo", "PASSWORD=hunter2"]).exit_code();
    assert!(played(&world).contains("PASSWORD=hunter2"));
}

#[test]
fn it_plays_after_the_host_is_killed_in_a_flood() {
    let world = World::new();
    let mut agent = world.agent(&["--record"]);
    agent.spawn("yes 'é \"quoted\"'", "quoted");
    until("a long recording", || holds(std::fs::metadata(path(&world)).unwrap().len() > 200_000, ()));
    signal(agent.host(), Signal::KILL);
    assert!(played(&world).contains("é \"quoted\"\r"));
}

#[test]
fn it_stops_at_the_logs_limit_and_needs_the_log() {
    let world = World::new();
    let terminal =
        world.wrap(&["--record", "--log-max", "20KiB", "sh", "-c", "yes \"$(printf '\\033[m')\" | head -9000; cat"]);
    terminal.shows("the recording has stopped: it has reached --log-max");
    assert!((16 << 10..=20 << 10).contains(&std::fs::metadata(path(&world)).unwrap().len()));
    played(&world);
    let (code, _, error) = world.cli(&["wrap", "--record", "--no-log", "true"]);
    assert!(code == 2 && error.contains("drop one"), "{error}");
}
