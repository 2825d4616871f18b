//! `copy_file` with a `protocol`: against lrzsz at a shell, and against U-Boot under QEMU.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::{Agent, BASH, Board, FLOOD_MS, Reply, Terminal, World, free_port, holds, until};

const MODEMS: [&str; 3] = ["xmodem", "ymodem", "zmodem"];

/// Stands in each file, so that it would be found on the screen or in the log.
const WORD: &str = "PAYLOAD";

/// Bytes of every value, which end with those that XMODEM has for padding.
fn contents(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(size as u64).fill(&mut bytes);
    let line = format!("\r\n{WORD}\r\n");
    bytes.chunks_exact_mut(300).for_each(|piece| piece[..line.len()].copy_from_slice(line.as_bytes()));
    bytes[size.saturating_sub(4)..].fill(0x1a);
    bytes
}

fn arguments(direction: &str, protocol: &str, path: &str, local: &str) -> Value {
    json!({"direction": direction, "protocol": protocol, "path": path, "local": local, "timeout_ms": FLOOD_MS})
}

#[track_caller]
fn copy(agent: &mut Agent, direction: &str, protocol: &str, path: &str, local: &str) -> Reply {
    agent.call("copy_file", arguments(direction, protocol, path, local))
}

/// Starts a copy, and leaves it going once a part of the file has passed.
fn start(agent: &mut Agent, mut arguments: Value, has_passed: impl Fn(&Reply) -> bool) {
    arguments["timeout_ms"] = 20.into();
    agent.call("copy_file", arguments).expect("running");
    until("a part of the file", || {
        let reply = agent.call("run", json!({"timeout_ms": 20})).expect("running");
        holds(reply.has_note("% of") && has_passed(&reply), reply)
    });
}

fn finish(agent: &mut Agent) -> Reply {
    agent.call("run", json!({"timeout_ms": FLOOD_MS}))
}

fn at_shell(world: &World, flags: &[&str]) -> (Board, Agent) {
    let board = Board::plug(world);
    let mut agent = world.serial(&[&["tty", "--baud", "921600"], flags].concat());
    board.boot(world, &["busybox", "sh"]);
    agent.read_until(r"\$ $");
    (board, agent)
}

fn drafts(world: &World) -> Vec<String> {
    let names = fs::read_dir(world.path("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.starts_with(".pairtty-")).collect()
}

#[track_caller]
fn has_no_trace(world: &World, terminal: &Terminal) {
    assert!(!terminal.text().contains(WORD) && !world.stored().contains(WORD), "{}", terminal.text());
    until("no draft", || holds(drafts(world).is_empty(), drafts(world)));
}

fn sha256(world: &World, name: &str) -> String {
    String::from_utf8_lossy(&world.command(&["sha256sum", name]).output().unwrap().stdout[..64]).into()
}

/// With a file of the size `edge`, and then a larger one.
fn passes_both_ways(protocol: &str, edge: usize) {
    let world = World::new();
    let (_board, mut agent) = at_shell(&world, &["--send-newline", "lf"]);
    let terminal = world.attach(&[]);
    for size in [edge, 20_001] {
        let [here, there, back] = ["here", "-it's THERE ", "back"].map(|name| format!("{name}{size}"));
        world.write(&here, contents(size));
        let note = format!("copied {size} bytes");
        copy(&mut agent, "put", protocol, &there, &here).expect("ok").notes(&note).notes(protocol);
        copy(&mut agent, "get", protocol, &there, &back).expect("ok").notes(&note);
        assert!([there, back].iter().all(|name| fs::read(world.path(name)).unwrap() == contents(size)), "{size}");
    }
    assert_eq!(agent.output("echo fine", "exit 0"), "fine");
    let facts = format!(r#""after":{{"size":20001,"sha256":"{}"}}"#, sha256(&world, "here20001"));
    assert_eq!(world.stored().matches(&facts).count(), 2);
    has_no_trace(&world, &terminal);
}

#[test]
fn xmodem_passes_exact_bytes_both_ways() {
    passes_both_ways("xmodem", 1024);
}

#[test]
fn ymodem_passes_exact_bytes_both_ways() {
    passes_both_ways("ymodem", 0);
}

#[test]
fn zmodem_passes_exact_bytes_both_ways() {
    passes_both_ways("zmodem", 0);
}

#[test]
fn a_zmodem_sender_waits_to_be_acknowledged_and_so_is_never_far_ahead() {
    let world = World::new();
    let (board, mut agent) = at_shell(&world, &[]);
    world.write("there", contents(80 << 10));
    copy(&mut agent, "get", "zmodem", "there", "here").expect("ok");
    let zacks = memchr::memmem::find_iter(&board.received(), b"**\x18C\x18C").count();
    assert!(zacks >= 10, "{zacks}");
}

#[test]
fn a_lost_byte_and_a_kernel_message_cost_only_a_packet() {
    let world = World::new();
    let (board, mut agent) = at_shell(&world, &[]);
    // Only the file has these two bytes.
    let bytes = [&[b'a'; 3000][..], b"\xe7~", &[b'b'; 9000]].concat();
    world.write("here", &bytes);
    // Only the receiver says ACK or XON.
    for (protocol, word) in [("ymodem", "\x06"), ("zmodem", "\x11")] {
        let (back, message) = (format!("{protocol}.back"), format!("[   12.345678] CPU0: {protocol} C\r\n"));
        board.wiring().loses = Some(0xe7);
        board.wiring().cuts_in = Some((word.into(), message.clone()));
        copy(&mut agent, "put", protocol, protocol, "here").expect("ok");
        assert!(board.wiring().loses.is_none());
        agent.read_until(&format!("CPU0: {protocol} C"));
        board.wiring().cuts_in = Some(("~".into(), message));
        copy(&mut agent, "get", protocol, protocol, &back).expect("ok");
        assert!(board.wiring().cuts_in.is_none() && fs::read(world.path(&back)).unwrap() == bytes);
    }
}

/// A file that no test waits for the end of.
fn endless(world: &World, name: &str) {
    fs::File::options().append(true).open(world.write(name, contents(30_000))).unwrap().set_len(200 << 20).unwrap();
}

fn has_draft_with_data(world: &World) -> bool {
    drafts(world)
        .iter()
        .any(|name| fs::metadata(world.path(name)).is_ok_and(|found| found.is_file() && found.len() > 0))
}

#[test]
fn ctrl_c_stops_a_copy_that_has_outlived_its_call_and_leaves_the_old_file_and_a_sane_tty() {
    let world = World::new();
    let (board, mut agent) = at_shell(&world, &["--mode", "allow"]);
    let (terminal, settings) = (world.attach(&[]), agent.output("stty -g", "exit 0"));
    endless(&world, "large");
    world.write("old", "old");
    for (direction, protocol) in [("put", "ymodem"), ("put", "zmodem"), ("get", "xmodem"), ("get", "zmodem")] {
        let (path, local) = if direction == "put" { ("old", "large") } else { ("large", "old") };
        let (mut arguments, before) = (arguments(direction, protocol, path, local), board.received().len());
        arguments["overwrite"] = true.into();
        start(&mut agent, arguments, |_| board.received().len() > before + 20_000 || has_draft_with_data(&world));
        terminal.shows("of 200 MiB; ctrl-c stops it");
        terminal.press("\x03");
        assert!(finish(&mut agent).error("declined").contains("ctrl-c"));
        world.file_has("old", "old");
        let now =
            until("the prompt", || Some(agent.run("stty -g")).filter(|reply| !reply.is_error).ok_or(String::new()));
        assert_eq!(now.expect("exit 0").text(), settings);
        has_no_trace(&world, &terminal);
    }
}

#[test]
fn a_line_that_drops_ends_the_copy_and_its_sender_is_stopped_when_it_is_back() {
    let world = World::new();
    let (board, mut agent) = at_shell(&world, &[]);
    let terminal = world.attach(&[]);
    endless(&world, "large");
    start(&mut agent, arguments("get", "zmodem", "large", "back"), |_| has_draft_with_data(&world));
    drop(board);
    finish(&mut agent).error("unreachable");
    assert!(!world.path("back").exists());
    has_no_trace(&world, &terminal);
    Board::plug(&world).has_received([0x18; 10]);
}

#[test]
fn nothing_is_replaced_or_leaked_unasked_and_the_far_side_names_no_local_file() {
    let world = World::new();
    let (board, mut agent) = at_shell(&world, &[]);
    world.write("one", "one");
    world.write("two", "two");
    for direction in ["put", "get"] {
        assert!(copy(&mut agent, direction, "zmodem", "one", "two").error("bad_argument").contains("overwrite"));
    }
    world.write("secret", [contents(40_000), format!("\ntoken = ghp_{}\n", "aB3xY9".repeat(6)).into()].concat());
    for (direction, path, local) in [("put", "leak", "secret"), ("get", "secret", "leak")] {
        let mut arguments = arguments(direction, "zmodem", path, local);
        arguments["timeout_ms"] = 50.into();
        let mut reply = agent.call("copy_file", arguments);
        while reply.status() == "running" {
            reply = agent.call("run", json!({"timeout_ms": 50}));
        }
        reply.needs("approval");
        assert!(!world.path("leak").exists() && !String::from_utf8_lossy(&board.received()).contains(WORD));
    }
    fs::create_dir(world.path("far")).unwrap();
    world.write("far/chosen", "one");
    let renames = "#!/bin/sh\n[ $1 = --help ] && exec /usr/bin/sz --help\nexec /usr/bin/sz $1 far/chosen";
    fs::set_permissions(world.write("bin/sz", renames), PermissionsExt::from_mode(0o755)).unwrap();
    copy(&mut agent, "get", "zmodem", "one", "asked").expect("ok");
    world.file_has("asked", "one");
    copy(&mut agent, "get", "zmodem", "two", "wrong").error("changed");
    assert!(!world.path("chosen").exists() && !world.path("wrong").exists());
}

#[test]
fn a_receiver_is_judged_by_what_it_has_written() {
    let world = World::new();
    let (_board, mut agent) = at_shell(&world, &[]);
    let stand_in = |then: &str| {
        let script = format!("#!/bin/sh\n/usr/bin/rz \"$@\"\n[ $1 = --help ] || {then}");
        fs::set_permissions(world.write("bin/rz", script), PermissionsExt::from_mode(0o755)).unwrap();
    };
    world.write("here", "text");
    // As busybox's rx does.
    stand_in("exit 1");
    copy(&mut agent, "put", "zmodem", "there", "here").expect("ok");
    world.file_has("there", "text");
    // As a full disk does.
    stand_in(": >file");
    assert!(copy(&mut agent, "put", "zmodem", "lost", "here").error("failed").contains("has room"));
    assert!(!world.path("lost").exists() && drafts(&world).is_empty());
}

#[test]
fn what_is_missing_is_named() {
    let world = World::new();
    world.write("here", "text");
    let (_terminal, mut agent) = world.shell(BASH);
    assert!(copy(&mut agent, "put", "zmodem", "there", "here").error("unsupported").contains("pairtty serial"));
    assert!(copy(&mut agent, "put", "kermit", "there", "here").error("bad_argument").contains("ymodem"));

    let world = World::new();
    world.write("here", "text");
    let (_board, mut agent) = at_shell(&world, &[]);
    fs::create_dir(world.path("few")).unwrap();
    for name in ["sh", "dd", "stty", "ls", "base64", "cksum", "cat", "mv", "rm", "chmod"] {
        symlink(format!("/bin/{name}"), world.path("few").join(name)).unwrap();
    }
    agent.run("PATH=$PWD/few").expect("exit 0");
    for (protocol, name) in MODEMS.into_iter().zip(["no sx", "no sb", "no sz"]) {
        assert!(copy(&mut agent, "get", protocol, "here", "back").error("unsupported").contains(name));
    }
    let (code, _, error) = world.cli(&["cp", "--protocol", "ymodem", "here", "s:there"]);
    assert!(code != 0 && error.contains("no rb, which comes with lrzsz"), "{error}");
}

#[test]
fn u_boot_loads_a_file_in_one_call() {
    let (world, port) = (World::new(), free_port());
    let (line, firmware) =
        (format!("tcp:127.0.0.1:{port},server=on,nodelay=on"), "/usr/lib/u-boot/qemu_arm/u-boot.bin");
    let machine = ["-M", "virt", "-nodefaults", "-display", "none", "-nic", "none", "-bios", firmware];
    let mut qemu = world.command(&[&["qemu-system-arm", "-serial", &line], &machine[..]].concat());
    let mut qemu = qemu.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // At this rate a block is one write, so no pause of ours falls within it.
    until("the server", || {
        let device = format!("tcp://127.0.0.1:{port}");
        let (code, _, error) =
            world.cli(&["serial", "--detach", "-n", "s", "--mode", "allow", "-b", "4000000", &device]);
        holds(code == 0, error)
    });
    let (mut agent, terminal) = (world.agent(&[]), world.attach(&[]));
    agent.read_until("^=> $");
    let crc = |bytes: &[u8]| format!("{:08x}", crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(bytes));
    let bytes = contents(5001);
    world.write("image", &bytes);
    copy(&mut agent, "put", "ymodem", "0x40200000", "image").expect("ok").notes("5001 bytes").notes(&crc(&bytes));
    assert!(agent.output("crc32 0x40200000 $filesize", "prompt").ends_with(&crc(&bytes)));
    assert!(world.stored().contains(&sha256(&world, "image")));

    assert!(copy(&mut agent, "put", "xmodem", "$loadaddr", "image").error("failed").contains("use ymodem"));
    world.write("short", &bytes[..1023]);
    copy(&mut agent, "put", "xmodem", "41000000", "short").expect("ok").notes("1 byte of padding");
    assert!(agent.output("crc32 41000000 3ff", "prompt").ends_with(&crc(&bytes[..1023])));

    assert!(copy(&mut agent, "put", "ymodem", "0; reset", "image").error("bad_argument").contains("load address"));
    assert!(copy(&mut agent, "put", "zmodem", "0", "image").error("unsupported").contains("ymodem"));
    assert!(copy(&mut agent, "put", "", "0", "image").error("unsupported").contains("ymodem"));
    copy(&mut agent, "get", "ymodem", "0", "back").error("unsupported");

    fs::File::create(world.path("large")).unwrap().set_len(4 << 20).unwrap();
    start(&mut agent, arguments("put", "ymodem", "42000000", "large"), |reply| !reply.has_note("0% of"));
    terminal.press("\x03");
    assert!(finish(&mut agent).error("declined").contains("may have a part"));
    let echo =
        until("the prompt", || Some(agent.run("echo $filesize")).filter(|reply| !reply.is_error).ok_or(String::new()));
    assert_eq!(echo.expect("prompt").text(), "0");
    has_no_trace(&world, &terminal);
    qemu.kill().and_then(|()| qemu.wait()).unwrap();
}
