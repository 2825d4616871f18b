//! Where the file tools work, and with which programs.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::harness::{BASH, Board, Pane, SSH, Sshd, Tmux, installed, left_out};

#[test]
fn they_work_in_each_posix_shell_and_in_fish_and_leave_one_line_each() {
    for shell in [BASH, &["dash"], &["busybox", "sh"], &["zsh", "-f"], &["mksh"], &["fish"]] {
        let world = World::new();
        world.spare_fish_the_manuals();
        world.write(".config/fish/config.fish", "set -g fish_greeting\nfunction fish_prompt; printf '$ '; end");
        let (terminal, mut agent) = world.shell(shell);
        does_everything(&world, &mut agent, 300_000, json!({}));
        lacks(&terminal.text(), &random(300_000, 300_000));
        // The typed line stays if the prompt overtakes its label.
        until("two labels", || {
            (0..2).for_each(|_| drop(read(&mut agent, "no file")));
            let shown = agent.call("screen", json!({})).whole.replace("$ ", "");
            holds(shown.contains(&"# pairtty: read no file\n".repeat(2)), shown)
        });
    }
}

#[test]
fn they_work_in_the_shells_with_a_language_of_their_own() {
    let quiet = "POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off";
    let pwsh = installed("shells", "pwsh").map(|path| format!("env {quiet} {path} -NoLogo"));
    let nu = installed("shells", "nu").map(|path| format!("{path} -n"));
    for shell in
        [pwsh, nu, Some("tcsh -f".into()), Some("elvish".into()), Some("xonsh --no-rc".into())].into_iter().flatten()
    {
        let (world, words) = (World::new(), format!("exec {shell}"));
        let mut agent = world.agent(&[]);
        agent.spawn(&words, "[>#$@] ");
        until("the first run", || {
            let reply = agent.run("echo hooked");
            holds(!reply.is_error, reply)
        });
        world.write("conf", "a = 1\n");
        edit(&mut agent, "~/conf", "1", "2").expect("ok");
        assert_eq!(read(&mut agent, "conf").text(), "a = 2", "{shell}");
    }
}

#[test]
fn they_work_through_two_hops_and_sudo_and_stay_out_of_the_history() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (terminal, mut agent) = world.shell(SSH);
    agent.enter("ssh -F ssh_config web2");
    does_everything(&world, &mut agent, 1_500_000, json!({}));
    lacks(&terminal.text(), &random(1_500_000, 1_500_000));
    assert_eq!(agent.output("history | cut -c8-", "exit 0"), "echo fine\nhistory | cut -c8-");
    if !world.command(&["sudo", "-n", "true"]).status().expect("sudo, which scripts/test installs").success() {
        return left_out("sudo without a password");
    }
    does_everything(&world, &mut agent, 200_000, json!({"sudo": true}));
    agent.call("read_file", json!({"path": "~/here200000", "sudo": true})).error("unsupported");
}

#[test]
fn the_password_for_sudo_is_the_persons() {
    let world = World::new();
    let ask = r#"stty -echo; printf '[sudo] password for me: '; read -r word; stty echo; echo"#;
    script(&world, "bin/sudo", &format!("{ask}\n[ \"$word\" = hunter2 ] || {{ echo 'Sorry.'; exit 1; }}\nexec \"$@\""));
    world.write("conf", "a = 1\n");
    let (terminal, mut agent) = world.shell(BASH);
    let change = json!({"path": "conf", "old": "1", "new": "2", "sudo": true});
    agent.call("edit_file", change.clone()).needs("password");
    agent.call("send", json!({"text": "guess"})).error("password_prompt");
    terminal.press("wrong\r");
    assert!(agent.go_on().error("failed").contains("The file is as it was"));
    agent.call("edit_file", change).needs("password");
    terminal.press("hunter2\r");
    agent.go_on().expect("ok").notes("replaced at line 1");
    has(&world, "conf", "a = 2\n");
    assert!(!world.stored().contains("hunter2"));

    agent
        .call("spawn", json!({"name": "own", "command": "PATH=$PWD/bin:$PATH bash --norc", "wait_for": "[$#] $"}))
        .expect("matched");
    agent.call("read_file", json!({"session": "own", "path": "conf", "sudo": true})).needs("password");
    agent.call("send", json!({"session": "own", "text": "hunter2"})).expect("ok");
    assert_eq!(agent.call("run", json!({"session": "own"})).text(), "a = 2");
}

/// A shell that has only these programs, besides those that every file tool needs.
fn with_only(world: &World, programs: &str) -> (crate::harness::Terminal, Agent) {
    let link =
        format!("mkdir few; for p in sh stty {programs}; do ln -s $(command -v $p || command -v busybox) few/$p; done");
    assert!(world.command(&["sh", "-c", &link]).status().unwrap().success());
    world.shell(&["env", &format!("PATH={}", world.path("few").display()), "sh"])
}

#[test]
fn they_make_do_with_what_the_far_side_has() {
    for programs in ["od cksum", "openssl gzip awk", "hexdump md5sum"] {
        let world = World::new();
        let (_terminal, mut agent) = with_only(&world, &format!("dd ls cat mv rm chmod {programs}"));
        does_everything(&world, &mut agent, 40_000, json!({}));
    }
    let world = World::new();
    let links = "mkdir few; busybox --install -s few";
    assert!(world.command(&["sh", "-c", links]).status().unwrap().success());
    let (_terminal, mut agent) = world.shell(&["env", &format!("PATH={}", world.path("few").display()), "sh"]);
    does_everything(&world, &mut agent, 400_000, json!({}));
}

#[test]
fn what_is_missing_is_named() {
    for (programs, named) in
        [("ls od cksum", "dd"), ("dd ls cksum", "base64"), ("dd ls od", "cksum"), ("dd ls od cksum cat", "mv")]
    {
        let world = World::new();
        world.write("conf", "a = 1\n");
        let (_terminal, mut agent) = with_only(&world, programs);
        let reply = edit(&mut agent, "conf", "1", "2");
        assert!(reply.error("unsupported").contains(named), "{reply:?}");
        assert_eq!(agent.output("echo fine", "exit 0"), "fine");
    }
}

#[test]
fn nothing_is_typed_at_a_prompt_that_is_no_shells() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(&["python3", "-q"]);
    read(&mut agent, "conf").error("not_ready");
    assert!(!world.log().contains("pairtty"), "{}", world.log());
}

#[test]
fn they_work_on_a_serial_line_that_loses_a_byte_and_has_the_kernel_printing() {
    let world = World::new();
    let board = Board::plug(&world);
    let mut agent = world.serial(&["tty", "--baud", "921600"]);
    board.boot(&world, &["busybox", "sh"]);
    agent.read_until(r"\$ $");
    does_everything(&world, &mut agent, 20_000, json!({}));
    let message = "[   12.345678] usb 1-1: new device";
    board.wiring().cuts_in = Some((";DH4sI".into(), format!("{message}\r\n")));
    // Only the file's own bytes have this letter.
    board.wiring().loses = Some(b'Q');
    agent.call("copy_file", copying("put", "again", "here20000")).expect("ok");
    agent.call("copy_file", copying("get", "again", "again.back")).expect("ok");
    has(&world, "again.back", random(20_000, 20_000));
    assert!(board.wiring().loses.is_none());
    agent.read_until("usb 1-1: new device");
    assert!(!world.log().contains("H4sI"));
}

#[test]
fn they_work_in_a_tmux_beyond_ssh_and_are_refused_where_its_client_is_out_of_reach() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    world.write("far.conf", "set -g default-command \"exec env PS1='me@web1:~\\$ ' bash --norc\"");
    let ((terminal, mut agent), tmux) = (world.shell(SSH), Tmux::at(&world, "far"));
    terminal.press("tmux -S far -f far.conf\r");
    agent.call("screen", json!({"wait_for": "me@web1"})).expect("matched");
    does_everything(&world, &mut agent, 300_000, json!({}));
    let pane = tmux.run(&["capture-pane", "-pJ", "-S", "-"]);
    assert!(pane.contains("$ # pairtty: read it's") && !pane.contains("stty"), "{pane}");
    lacks(&terminal.text(), &random(300_000, 300_000));
    // As after `sudo -i`, and then as after `su - guest`.
    script(&world, "as/id", "cat user");
    world.write("user", "root\n");
    agent.run("unset TMUX; PATH=$PWD/as:$PATH").expect("exit 0");
    until("root", || Some(read(&mut agent, "user")).filter(|reply| !reply.is_error).ok_or_else(String::new))
        .expect("ok");
    world.write("user", "guest\n");
    read(&mut agent, "far.conf").error("changed");
    read(&mut agent, "far.conf").error("unsupported");
    assert_eq!(agent.output("echo fine", "exit 0"), "fine");
}

#[test]
fn they_work_in_a_shared_pane() {
    let world = World::new();
    let (terminal, mut agent) = (Pane::start(&world, BASH), world.agent(&[]));
    agent.read_until(r"\$ $");
    does_everything(&world, &mut agent, 3000, json!({}));
    // The person's keys can't be held there, and so reach the helper while it waits.
    let until_keys = "PATH=/usr/bin:/bin python3 -c 'import fcntl, termios, time\nwhile fcntl.ioctl(0, termios.FIONREAD, bytes(4))[0] < 10: time.sleep(0.01)'";
    script(&world, "bin/readlink", &format!(": >waiting; {until_keys}; exec /bin/readlink \"$@\""));
    let call = agent.begin("copy_file", copying("put", "again", "here3000"));
    world.file_has("waiting", "");
    terminal.press("echo typed");
    agent.finish(call).expect("ok");
    has(&world, "again", random(3000, 3000));
    agent.read_until("echo typed$");
}

#[test]
fn a_small_read_takes_three_round_trips_and_an_edit_five() {
    let world = World::new();
    let (_sshd, relay) = Sshd::behind_relay(&world, "env PS1='far$ ' bash --norc", Duration::from_millis(20));
    let (_terminal, mut agent) = world.shell(SSH);
    world.write("conf", "a = 1\n");
    agent.run("true").expect("exit 0");
    relay.take_turns();
    // A stall can only add to them.
    let mut fewest = |most: usize, call: &dyn Fn(&mut Agent) -> Reply| {
        until("few round trips", || {
            let before = relay.round_trips();
            call(&mut agent).expect("ok");
            holds(relay.round_trips() - before <= most, relay.round_trips() - before)
        })
    };
    fewest(3, &|agent| read(agent, "conf"));
    fewest(5, &|agent| edit(agent, "conf", "a =", "a = "));
}
