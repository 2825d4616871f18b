//! What another system does differently. The macOS job runs these too.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::harness::{Board, PAIRTTY, ROOT, Terminal, World};

#[test]
fn a_resize_reaches_the_program() {
    let world = World::new();
    let terminal = world.wrap(&["sh", "-c", "while :; do stty size; sleep 0.05; done"]);
    terminal.shows("24 80");
    terminal.resize(132, 50);
    terminal.shows("50 132");
}

#[test]
fn the_systems_bash_logs_in_as_usual() {
    let world = World::new();
    world.write(".bash_profile", "PS1='$ '; logins=x$logins\n");
    let (_terminal, mut agent) = world.shell(&["/bin/bash", "-l"]);
    let line = r#"shopt -oq posix || echo "$logins ${ENV-none} ${PAIRTTY_STARTUP-none}""#;
    assert_eq!(agent.output(line, "exit 0"), "x none none");
}

#[test]
fn a_pty_serves_as_a_serial_port() {
    let world = World::new();
    let board = Board::plug(&world);
    let mut agent = world.serial(&["./tty", "-b", "115200"]);
    board.print("ready\r\n");
    agent.read_until("ready");
}

#[test]
fn a_host_that_fails_at_once_gives_its_own_error() {
    let world = World::new();
    let mut terminal = Terminal::start(&world, &[PAIRTTY, "wrap", "./missing"]);
    assert_eq!(terminal.exit_code(), Some(127));
    terminal.shows("./missing");
}

/// The program stands for a Windows console, which asks for win32-input-mode.
#[test]
fn a_windows_console_gets_escape_as_an_event_and_the_help_knows_its_keys() {
    const ESCAPE: &str = "\x1b[27;0;27;1;0;1_\x1b[27;0;27;0;0;1_";
    let world = World::new();
    let (terminal, mut agent) =
        (world.script(r"stty raw -echo; printf '\33[?9001hready'; cat >keys"), world.agent(&[]));
    agent.read_until("ready");
    agent.call("send_key", json!({"key": "escape"})).expect("ok");
    world.file_has("keys", ESCAPE);
    terminal.press("\x1b");
    world.file_has("keys", ESCAPE.repeat(2));
    // Its q closes the full help, and is not typed.
    terminal.press("\x1d?\x1d?\x1b[81;16;113;1;0;1_.");
    world.file_has("keys", ESCAPE.repeat(2) + ".");
}

#[test]
fn rust_is_installed_on_a_system_without_apt() {
    let world = World::new();
    for (program, script) in [("cc", ""), ("curl", "echo 'echo rustup got \"$@\"'")] {
        let file = world.write(&format!("bin/{program}"), format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
    }
    symlink("/bin/sh", world.path("bin/sh")).unwrap();
    // The script also looks in /usr/sbin, where Debian has what the others lack.
    let library = std::fs::read_to_string(format!("{ROOT}/scripts/lib.sh")).unwrap().replace("/usr/sbin", "/none");
    let mut bash = world.command(&["/bin/bash", "-euc", &format!("{library}\nneed_rust")]);
    let done = bash.env("PATH", world.path("bin")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&done.stdout), "rustup got -y\n", "{done:?}");
}
