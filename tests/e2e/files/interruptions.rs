//! The person's keys, other output, and a connection that ends, while a file is on its way.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::harness::{BASH, Sshd, Terminal};

/// Has `program` wait at the gate the first time that its arguments fit `pattern`.
fn pauses(world: &World, program: &str, pattern: &str) {
    let gate = World::GATE.replace("mv ", "/bin/mv ");
    let wait = format!("case \"$*\" in {pattern}) [ -e waiting ] || {{ : >waiting; {gate}; }};; esac");
    script(world, &format!("bin/{program}"), &format!("{wait}\nPATH=/usr/bin:/bin exec {program} \"$@\""));
}

fn is_sane(agent: &mut Agent, settings: &str) {
    until("the prompt", || {
        let reply = agent.run("stty -g");
        holds(!reply.is_error, reply)
    });
    assert_eq!(agent.output("stty -g", "exit 0"), settings);
}

#[test]
fn keys_wait_other_output_shows_and_a_long_copy_outlives_its_call() {
    for (direction, program, pattern) in [("put", "head", "-c*"), ("get", "dd", "if=*skip=32*")] {
        let world = World::new();
        let (terminal, mut agent) = world.shell(BASH);
        let bytes = random(1, 1_000_000);
        world.write("from", &bytes);
        let ticks = "n=0; until [ -e done ]; do echo tick$((n+=1)).; sleep 0.01; done; echo $n >n; mv n ticks";
        agent.run(&format!("(until [ -e waiting ]; do sleep 0.01; done; {ticks}) & disown")).expect("exit 0");
        pauses(&world, program, pattern);
        let (path, local) = if direction == "put" { ("to", "from") } else { ("from", "to") };
        let copy = with(copying(direction, path, local), json!({"timeout_ms": 1}));
        agent.call("copy_file", copy.clone()).expect("running");
        world.file_has("waiting", "");
        terminal.shows("of 976.6 KiB; ctrl-c stops it, other keys wait");
        terminal.press("echo typed >typed\r");
        world.agent(&[]).call("send", json!({"text": "echo other"})).error("busy");
        agent.call("copy_file", copy).expect("running");
        world.open_gate();
        agent.call("run", json!({"timeout_ms": FLOOD_MS})).expect("ok").notes("copied 1000000 bytes");
        has(&world, "to", &bytes);
        world.file_has("typed", "typed\n");
        world.write("done", "");
        let count = until("the count", || fs::read_to_string(world.path("ticks")).map_err(|error| error.to_string()));
        until("every tick", || {
            let log = world.cli(&["log", "s"]).1;
            holds((1..=count.trim().parse().unwrap()).all(|tick: u32| log.contains(&format!("tick{tick}."))), log)
        });
        lacks(&world.log(), &bytes);
    }
}

/// The programs that the helper runs at each of an edit's steps: the look, the read, the draft, its check, and the rename.
const STEPS: [(&str, &str); 6] =
    [("readlink", "*"), ("dd", "if=*skip=0*"), ("dd", "if=*skip=32*"), ("head", "-c*"), ("cp", "*"), ("mv", "-f*")];

/// A file of several blocks, and an edit of it.
fn large(world: &World) -> (String, String, Value) {
    let text = base64::engine::general_purpose::STANDARD.encode(random(2, 150_000)).replace("AA", "\n");
    let [old, new] = ["old", "new"].map(|word| format!("-{word}-\n{text}"));
    world.write("conf", &old);
    (old, new, json!({"path": "conf", "old": "-old-", "new": "-new-", "timeout_ms": FLOOD_MS}))
}

#[test]
fn ctrl_c_at_every_step_leaves_the_file_that_it_says_and_a_sane_tty() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(&["dash"]);
    let settings = agent.output("stty -g", "exit 0");
    for (program, pattern) in STEPS {
        let (old, new, change) = large(&world);
        pauses(&world, program, pattern);
        let call = agent.begin("edit_file", change);
        world.file_has("waiting", "");
        let stops = terminal.text().matches("stopping").count();
        terminal.press("\x03");
        if program == "mv" {
            terminal.shows_times("stopping", stops + 1);
            world.open_gate();
            agent.finish(call).expect("ok");
            has(&world, "conf", new);
        } else {
            assert_eq!(
                agent.finish(call).error("declined"),
                "the person stopped it with ctrl-c. The file is as it was"
            );
            has(&world, "conf", old);
        }
        is_sane(&mut agent, &settings);
        has_no_draft(&world);
        ["waiting", &format!("bin/{program}")].iter().for_each(|file| fs::remove_file(world.path(file)).unwrap());
    }
    assert!(world.log().len() < 3000, "{}", world.log());
}

/// Logs in from the shell that is up, to one that has the world's own programs.
fn logs_in(terminal: &Terminal, agent: &mut Agent, name: &str) {
    terminal.press("ssh -F ssh_config web1\r");
    agent.read_until(r"^far\$ $");
    until("the far shell", || {
        let reply = agent.run(&format!("PATH=$PWD/bin:$PATH PS1='{name}$ '"));
        holds(!reply.is_error, reply)
    });
}

#[test]
fn a_drop_at_every_step_leaves_a_whole_file_and_gives_the_shell_behind_nothing() {
    let world = World::new();
    let (_sshd, relay) = Sshd::behind_relay(&world, "env PS1='far$ ' HISTFILE= bash --norc", Duration::ZERO);
    let (terminal, mut agent) = world.shell(&[&["--mode", "allow"], BASH].concat());
    agent.run("true").expect("exit 0");
    for (hops, (program, pattern)) in STEPS.map(|step| (1, step)).into_iter().chain([(2, STEPS[3])]) {
        let (old, new, change) = large(&world);
        (0..hops).for_each(|_| logs_in(&terminal, &mut agent, "in"));
        pauses(&world, program, pattern);
        let call = agent.begin("edit_file", change);
        world.file_has("waiting", "");
        if program == STEPS[0].0 {
            // The change of mode shows that the keys before it have come.
            terminal.press("touch astray\r\x1dg");
            agent.is_in("guard");
        }
        relay.cut_last();
        let reply = agent.finish(call);
        if program == "mv" {
            assert!(reply.error("unreachable").contains("the old one or the new one"), "{reply:?}");
            world.open_gate();
            world.file_has("conf", new);
        } else {
            assert!(reply.error("unreachable").contains("The file is as it was"), "{reply:?}");
            has(&world, "conf", old);
        }
        has_no_draft(&world);
        agent.run("touch astray").error("changed");
        agent.call("read", json!({}));
        let history = agent.output("history | cut -c8-", "exit 0");
        let is_known = |line: &str| ["true", "ssh -F", "PATH=", "history"].iter().any(|known| line.starts_with(known));
        assert!(history.lines().all(is_known) && !world.path("astray").exists(), "{history}");
        ["waiting", &format!("bin/{program}")].iter().for_each(|file| fs::remove_file(world.path(file)).unwrap());
    }
    assert!(world.log().len() < 10_000, "{}", world.log());
}

#[test]
fn the_gate_and_the_agents_own_ctrl_c_stop_a_copy() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    world.write("here", random(1, 500_000));
    for code in ["declined", "denied"] {
        pauses(&world, "head", "-c*");
        agent.call("copy_file", with(copying("put", "there", "here"), json!({"timeout_ms": 1}))).expect("running");
        world.file_has("waiting", "");
        if code == "declined" {
            agent.press("ctrl-c")
        } else {
            assert_eq!(world.cli(&["mode", "s", "deny"]).0, 0)
        }
        agent.go_on().error(code);
        fs::remove_file(world.path("waiting")).unwrap();
    }
    terminal.press("echo sane >sane\r");
    world.file_has("sane", "sane\n");
    assert!(!world.path("there").exists());
    has_no_draft(&world);
}

/// Relays its terminal to a shell, and ends in the middle of its input, as ssh does when its connection breaks.
const BREAKING: &str = "import os, pty, select, termios, tty
pid, far = pty.fork()
if pid == 0:
    os.execvp('env', ['env', 'PS1=far$ ', 'HISTFILE=', 'bash', '--norc'])
settings, count = termios.tcgetattr(0), 0
tty.setraw(0)
while count < 100_000:
    for end in select.select([0, far], [], [])[0]:
        data = os.read(end, 1000)
        count += len(data) * (end == 0)
        os.write(far if end == 0 else 1, data)
termios.tcsetattr(0, termios.TCSANOW, settings)
print('Connection to far closed.')
os._exit(255)
";

#[test]
fn a_shell_that_is_left_with_the_files_bytes_neither_shows_nor_runs_them() {
    for is_far in [false, true] {
        let world = World::new();
        let _sshd = is_far.then(|| Sshd::start(&world));
        let (terminal, mut agent) = world.shell(if is_far { crate::harness::SSH } else { BASH });
        let bytes = random(1, 200_000);
        world.write("here", &bytes);
        world.write("breaking.py", BREAKING);
        agent.enter("python3 breaking.py");
        let reply = agent.call("copy_file", copying("put", "there", "here"));
        assert!(reply.is_error && reply.whole.contains("The file is as it was"), "{reply:?}");
        let history = until("the prompt", || {
            let reply = agent.run("history | cut -c8-30");
            if reply.is_error { Err(reply.whole) } else { Ok(reply.text().to_owned()) }
        });
        assert_eq!(history, "python3 breaking.py\nhistory | cut -c8-30");
        lacks(&world.log(), &bytes);
        assert!(world.log().contains("$ python3 breaking.py\n"), "{}", world.log());
        lacks(&terminal.text(), &bytes);
        lacks(&reply.whole, &bytes);
        has_no_draft(&world);
    }
}

#[test]
fn a_session_that_ends_with_its_connection_says_so_and_leaves_no_draft_here() {
    let world = World::new();
    let (_sshd, relay) = Sshd::behind_relay(&world, "env PATH=$PWD/bin:$PATH PS1='far$ ' bash --norc", Duration::ZERO);
    let (_terminal, mut agent) = world.shell(crate::harness::SSH);
    world.write("there", random(1, 500_000));
    pauses(&world, "dd", "if=*skip=32*");
    let call = agent.begin("copy_file", copying("get", "there", "here"));
    world.file_has("waiting", "");
    relay.cut();
    agent.finish(call).error("ended");
    has_no_draft(&world);
    assert!(!world.path("here").exists());
}
