//! What is read, and that every byte and name arrives as it is.

use serde_json::json;

use super::*;
use crate::harness::{BASH, PAIRTTY, Terminal, setting};

const PIECES: &[&str] = &[
    "a",
    "Z9",
    " ",
    "\t",
    "\n",
    "\r\n",
    "\r",
    "'",
    "\"",
    "\\",
    "\\n",
    "$(x)",
    "`x`",
    "%s",
    "~.",
    "\n~.",
    "*",
    "-",
    "!",
    "#",
    "@",
    "é",
    "漢",
    "\u{202e}",
    "\x03",
    "\x04",
    "\x1b[2J",
    "\x1b]7772;",
    "\x07",
    "\x7f",
    "x",
    ";",
    "&",
];

fn text(random: &mut fastrand::Rng, most: usize) -> String {
    (0..random.usize(..most)).map(|_| *random.choice(PIECES).unwrap()).collect()
}

#[test]
fn any_contents_under_any_name_arrive_exactly() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(&["dash"]);
    let first = setting("FILES_SEED").unwrap_or(1);
    for seed in first..first + setting("FILES_CASES").unwrap_or(10) {
        let mut dice = fastrand::Rng::with_seed(seed);
        let name = format!("{}{seed}{}", text(&mut dice, 6), text(&mut dice, 6));
        // The sizes are about those at which a block ends.
        let size = dice.choice([0, 4096, 16 << 10, 128 << 10, 256 << 10]).unwrap() + dice.usize(..3);
        let bytes = if dice.bool() { random(seed, size.max(1) - 1) } else { text(&mut dice, size / 2 + 1).into() };
        world.write("here", &bytes);
        agent.call("copy_file", copying("put", &name, "here")).expect("ok");
        agent.call("copy_file", copying("get", &name, &format!("back{seed}"))).expect("ok");
        has(&world, &name, &bytes);
        has(&world, &format!("back{seed}"), &bytes);

        let [before, after, new] = [0; 3].map(|_| text(&mut dice, 40).replace('\r', ""));
        agent.call("edit_file", json!({"path": name, "content": format!("{before}ONCE{after}\n")})).expect("ok");
        edit(&mut agent, &name, "ONCE", &new).expect("ok");
        has(&world, &name, format!("{before}{new}{after}\n"));
        assert_eq!(read(&mut agent, &name).text(), format!("{before}{new}{after}"), "seed {seed}");
        (0..2).for_each(|_| drop(agent.call("edit_file", json!({"path": name, "undo": true})).expect("ok")));
        has(&world, &name, &bytes);
    }
    has_no_draft(&world);
}

#[test]
fn a_long_file_is_paged_and_searched_and_a_binary_one_is_refused() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    world.write("log", (1..=200_000).map(|number| format!("line {number}\n")).collect::<String>());
    let mut page = |more| agent.call("read_file", with(json!({"path": "log"}), more)).whole;
    assert_eq!(
        page(json!({"max_bytes": 15})),
        "line 1\nline 2\n[ok; lines 1-2 of a file of 2.2 MiB; go on with from_line 3]"
    );
    assert_eq!(page(json!({"from_line": 199_999})), "line 199999\nline 200000\n[ok; lines 199999-200000 of 200000]");
    assert_eq!(
        page(json!({"grep": "^line 1?50000$"})),
        "50000:line 50000\n150000:line 150000\n[ok; matching lines of 200000]"
    );
    assert_eq!(page(json!({"from_line": 300_000})), "[ok; the file has only 200000 lines]");

    world.write("binary", random(1, 5000));
    assert!(read(&mut agent, "binary").error("unsupported").contains("binary (4.9 KiB)"));
    assert!(read(&mut agent, "nothing").error("bad_argument").contains("there is no file"));
    assert!(read(&mut agent, "/").error("bad_argument").contains("is a folder"));
    assert!(read(&mut agent, "/dev/zero").error("bad_argument").contains("is a device"));
    world.write("empty", "");
    assert_eq!(read(&mut agent, "empty").whole, "[ok; the file is empty]");
    if cfg!(target_os = "linux") {
        assert!(read(&mut agent, "/proc/meminfo").text().starts_with("MemTotal:"));
    }
    fs::File::create(world.path("huge")).unwrap().set_len(17 << 30).unwrap();
    agent.call("copy_file", copying("put", "there", "huge")).error("too_large");
    agent.call("copy_file", copying("get", "huge", "back")).error("too_large");
    edit(&mut agent, "huge", "a", "b").error("too_large");
}

#[test]
fn line_ends_and_bytes_that_are_not_utf8_stay_as_they_are() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    world.write("dos", "a\r\nb\r\nc");
    read(&mut agent, "dos").notes("CRLF").notes("no newline at the end");
    edit(&mut agent, "dos", "a\nb", "a\nnew\nb").expect("ok");
    has(&world, "dos", "a\r\nnew\r\nb\r\nc");
    assert_eq!(world.cli(&["cat", "s", "dos"]).1, "a\r\nnew\r\nb\r\nc");

    world.write("latin1", b"caf\xe9 = 1\n");
    assert_eq!(read(&mut agent, "latin1").notes("not UTF-8").text(), r"caf\xE9 = 1");
    edit(&mut agent, "latin1", "1", "é").error("bad_argument");
    edit(&mut agent, "latin1", "1", r"\xFC").expect("ok");
    has(&world, "latin1", b"caf\xe9 = \xfc\n");
}

#[test]
fn the_commands_and_the_library_do_the_same() {
    let world = World::new();
    let (_terminal, _agent) = world.shell(BASH);
    script(&world, "tool", "echo hi");
    fs::create_dir(world.path("into")).unwrap();
    let mut copy = Terminal::start(&world, &[PAIRTTY, "cp", "tool", "s:into"]);
    assert_eq!(copy.exit_code(), Some(0), "{}", copy.text());
    assert_ne!(fs::metadata(world.path("into/tool")).unwrap().permissions().mode() & 0o100, 0);
    let (code, _, said) = world.cli(&["cp", "s:into/tool", "."]);
    assert!(code == 2 && said.contains("give overwrite"), "{said}");
    assert_eq!(world.cli(&["edit", "s", "into/tool", "--old", "hi", "--new", "-n ho"]).0, 0);
    assert_eq!(world.cli(&["cat", "s", "into/tool", "--from-line", "2"]).1, "echo -n ho\n");

    let session = pairtty::Pairtty::builder().home(world.path(".pairtty")).build().unwrap().session("s").unwrap();
    session.write_file("new", "one\n").call().unwrap();
    session.edit_file("new", "one", "two").call().unwrap();
    assert_eq!(session.read_file("new").call().unwrap().text, "two");
    session.undo_edit("new").call().unwrap();
    session.get_file("new", world.path("got")).call().unwrap();
    session.put_file(world.path("got"), "put").call().unwrap();
    has(&world, "put", "one\n");
}
