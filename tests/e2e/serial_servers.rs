//! Lines at a server: ser2net by RFC 2217, and QEMU with a real U-Boot.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use rustix::termios::ControlModes;
use serde_json::json;

use crate::harness::{Agent, Board, World, free_port, holds, until};

fn start(world: &World, words: &[&str]) -> Child {
    world.command(words).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect(words[0])
}

/// Opens the session `s` once the server listens.
fn connect(world: &World, words: &[&str]) -> Agent {
    until("the server", || {
        let (code, _, error) = world.cli(&[&["serial", "--detach", "-n", "s"], words].concat());
        holds(code == 0, error)
    });
    world.agent(&[])
}

#[test]
fn ser2net_sets_its_port_up_carries_every_byte_and_is_connected_again() {
    let (world, port) = (World::new(), free_port());
    let (board, tty) = (Board::plug(&world), world.path("tty").display().to_string());
    let config = format!(
        "connection: &board\n  accepter: telnet(rfc2217),tcp,127.0.0.1,{port}\n  connector: serialdev(nouucplock),{tty},9600n81,local\n"
    );
    world.write("ser2net.yaml", config);
    let ser2net = || start(&world, &["/usr/sbin/ser2net", "-n", "-c", "ser2net.yaml"]);
    let (mut server, device) = (ser2net(), format!("rfc2217://127.0.0.1:{port}"));
    let mut agent =
        connect(&world, &[&device, "-b", "38400", "--stop-bits", "2", "--encoding", "latin1", "--no-echo-check"]);
    assert_eq!(board.settings().output_speed(), 38400);
    assert!(board.settings().control_modes.contains(ControlModes::CSTOPB));
    agent.call("send", json!({"text": "aÿÿb"})).expect("ok");
    board.has_received(b"a\xff\xffb\r");
    board.print(b"\xff\xf0\xff\r\n");
    agent.read_until("^ÿðÿ$");
    for name in ["BREAK", "DTR_PULSE", "RTS_OFF"] {
        agent.call("signal", json!({"signal": name})).expect("ok");
    }
    let (code, _, error) = world.cli(&["serial", "--detach", &device]);
    assert!(code == 125 && error.contains("in use"), "{error}");

    server.kill().and_then(|()| server.wait()).unwrap();
    agent.sees("unreachable");
    server = ser2net();
    agent.read_until("is back");
    agent.press("c");
    board.has_received(b"a\xff\xffb\rc");
    server.kill().and_then(|()| server.wait()).unwrap();
}

#[test]
fn each_signal_is_sent_as_rfc_2217_has_it_and_a_server_without_that_is_refused() {
    let (world, listener) = (World::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let device = format!("rfc2217://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let answers: [&[u8]; 2] = [b"\xff\xfe\x2c", b"\xff\xfd\x2c\xff\xfa\x2c\x65\0\0\x25\x80\xff\xf0"];
        answers.map(|answer| {
            let (mut stream, mut received) = (listener.accept().unwrap().0, Vec::new());
            let _ = stream.write_all(answer).and_then(|()| stream.read_to_end(&mut received));
            received
        })
    });
    assert!(world.cli(&["serial", "--detach", &device]).2.contains("doesn't speak RFC 2217"));
    let mut agent = world.serial(&[
        &device,
        "-b",
        "9600",
        "--data-bits",
        "7",
        "--parity",
        "even",
        "--flow",
        "software",
        "--rts",
        "off",
    ]);
    ["BREAK", "DTR_PULSE"].into_iter().for_each(|name| _ = agent.call("signal", json!({"signal": name})).expect("ok"));
    assert_eq!(world.cli(&["serial", "--stop", "s"]).0, 0);
    let commands: [&[u8]; 10] =
        [&[2, 7], &[3, 3], &[4, 1], &[5, 2], &[1, 0, 0, 0x25, 0x80], &[5, 12], &[5, 5], &[5, 6], &[5, 9], &[5, 8]];
    let (wanted, [_, received]) =
        (commands.map(|command| [b"\xff\xfa\x2c", command, b"\xff\xf0"].concat()).concat(), server.join().unwrap());
    assert!(received.ends_with(&wanted), "{}", received.escape_ascii());
}

#[test]
fn the_agent_resets_u_boot_stops_its_autoboot_and_reads_its_environment() {
    let (world, port) = (World::new(), free_port());
    world.configure("mode = 'allow'");
    let (line, firmware) =
        (format!("tcp:127.0.0.1:{port},server=on,nodelay=on"), "/usr/lib/u-boot/qemu_arm/u-boot.bin");
    let machine =
        ["-M", "virt", "-nodefaults", "-display", "none", "-nic", "none", "-bios", firmware, "-serial", &line];
    let mut qemu = start(&world, &[&["qemu-system-arm"], &machine[..]].concat());
    let mut agent = connect(&world, &[&format!("tcp://127.0.0.1:{port}")]);
    // With nothing to boot it comes to its prompt by itself, after trying.
    assert!(agent.read_until("^=> $").text().contains("scanning"));

    agent.call("send_key", json!({"key": "space", "after": "stop autoboot"})).expect("ok").notes("armed");
    let (mut reply, mut reset) = (agent.run("reset"), String::new());
    // On a loaded machine it pauses after "Flash: ", which reads as a question.
    while reply.status() == "needs_input" {
        reset += &std::mem::replace(&mut reply, agent.go_on()).whole;
    }
    reset += &reply.expect("prompt").whole;
    assert!(reset.contains("after \"stop autoboot\" was typed"), "{reset}");
    assert!(reset.contains("U-Boot 20") && !reset.contains("scanning"), "{reset}");
    let environment = agent.output("printenv", "prompt");
    assert!(environment.starts_with("arch=arm\n") && environment.contains("\nbootdelay=2\n"), "{environment}");
    let long = "x".repeat(200);
    assert_eq!(agent.output(&format!("setenv a {long}\nprintenv a"), "prompt"), format!("a={long}"));
    agent.run("setenv b 1\n\nsetnv b 2\nreset").expect("prompt").notes("error of line 3");
    agent.call("signal", json!({"signal": "BREAK"})).error("unsupported");
    qemu.kill().and_then(|()| qemu.wait()).unwrap();
}
