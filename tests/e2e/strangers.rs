//! Another user of the machine, who can reach nothing.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;

use crate::harness::{PAIRTTY, Terminal, World};

pub const NOBODY: u32 = 65534;

/// Only root can act as another user. CI is root.
pub fn can_be_another() -> bool {
    let is_root = rustix::process::geteuid().is_root();
    assert!(is_root || std::env::var_os("CI").is_none(), "in CI this test must run as root");
    if !is_root {
        crate::harness::left_out("root, to act as another user");
    }
    is_root
}

fn open_up(world: &World, path: &str, mode: u32) {
    std::fs::set_permissions(world.path(path), PermissionsExt::from_mode(mode)).unwrap();
}

/// What a command of the other user's prints.
fn as_another(world: &World, words: &[&str]) -> String {
    let output = world.command(words).env("PATH", "/usr/bin:/bin").uid(NOBODY).gid(NOBODY).output().unwrap();
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()
}

#[test]
fn another_user_reaches_no_file_and_no_socket_even_through_open_folders() {
    if !can_be_another() {
        return;
    }
    let world = World::new();
    let script = "umask 0; pairtty wrap -n old echo hush; pairtty wrap -n s --record sh -c 'echo hush; cat'";
    let terminal = Terminal::start(&world, &["sh", "-c", script]);
    terminal.shows_times("hush", 2);
    assert_eq!(world.cli(&["send", "s", "hush", "--reader", "r", "--idle-ms", "1"]).0, 0);
    open_up(&world, "", 0o755);
    world.write("public", "hush");
    let found =
        || as_another(&world, &["sh", "-c", "find . -type f -readable; find . -type s -writable"]).replace("./", "");
    assert!(found().lines().filter(|line| !line.starts_with("find: ")).eq(["public"]), "{}", found());

    assert!(
        world
            .command(&["find", ".pairtty", "-type", "d", "-exec", "chmod", "755", "{}", "+"])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(found(), "public\n");

    // Even at a socket that anyone may open, the host says nothing to them.
    open_up(&world, ".pairtty/sock/s.sock", 0o777);
    let listen =
        "use IO::Socket::UNIX; my $s = IO::Socket::UNIX->new('.pairtty/sock/s.sock') or die; print 'got ', <$s> // ''";
    assert_eq!(as_another(&world, &["perl", "-e", listen]), "got ");
}

#[test]
fn a_home_folder_or_a_part_of_it_that_is_another_users_is_refused() {
    if !can_be_another() {
        return;
    }
    for folder in [".pairtty", ".pairtty/sock", ".pairtty/log"] {
        let world = World::new();
        assert_eq!(world.cli(&["ls"]).0, 0);
        chown(world.path(folder), Some(NOBODY), None).unwrap();
        for words in [&["wrap", "touch", "started"][..], &["ls"], &["prune", "--older-than", "1d"]] {
            let (code, _, error) = world.cli(words);
            assert!(code == 125 && error.contains("belongs to another user"), "{folder}: {error}");
        }
        assert!(!world.path("started").exists());
    }
}

#[test]
fn settings_that_another_user_could_change_are_refused() {
    let world = World::new();
    world.configure("mode = 'ask'\n");
    open_up(&world, ".pairtty/config.toml", 0o666);
    assert_eq!(world.cli(&["ls"]).0, 0);
    open_up(&world, ".pairtty", 0o755);
    let output = world.command(&[PAIRTTY, "ls"]).output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("config.toml can be written by other users"),
        "{output:?}"
    );
    open_up(&world, ".pairtty/config.toml", 0o644);
    assert_eq!(world.cli(&["ls"]).0, 0);
}
