//! What keeps an edit safe, and undoing one.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::*;
use crate::harness::BASH;

#[test]
fn old_must_occur_once_and_the_error_shows_what_is_near() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let text = "server {\n\tlisten 80;\n\troot /srv;\n}\nserver {\n\tlisten 443;\n}\n";
    world.write("conf", text);
    for (old, shown) in [
        (
            "server {",
            "2 times, and must occur once; give more of the text around it. The file is as it was\n1:server {\n5:server {",
        ),
        (
            "  listen 80;\n  root /srv;",
            "other spaces, tabs or line ends it is here. The file is as it was\n2:\tlisten 80;\n3:\troot /srv;",
        ),
        ("root /src;", "nearest. The file is as it was\n3:\troot /srv;"),
    ] {
        let reply = edit(&mut agent, "conf", old, "x");
        assert!(reply.error("bad_argument").ends_with(shown), "{reply:?}");
    }
    agent.call("edit_file", json!({"path": "conf", "old": "80"})).error("bad_argument");
    has(&world, "conf", text);
}

#[test]
fn an_edit_fails_if_the_file_has_changed_since_that_agent_read_it() {
    let world = World::new();
    let ((_terminal, mut agent), mut other) = (world.shell(BASH), world.agent(&[]));
    world.write("conf", "a = 1\nb = 1\n");
    read(&mut agent, "conf").expect("ok");
    edit(&mut other, "./conf", "b = 1", "b = 2").expect("ok");
    edit(&mut agent, "~/conf", "a = 1", "a = 2").error("changed");
    agent.call("edit_file", json!({"path": "conf", "content": "x"})).error("changed");
    read(&mut agent, "conf").expect("ok");
    edit(&mut agent, "conf", "a = 1", "a = 2").expect("ok");
    edit(&mut agent, "conf", "a = 2", "a = 3").expect("ok");
    // It changes between the edit's own read and its write.
    script(&world, "bin/cp", "echo late >>conf; exec /bin/cp \"$@\"");
    assert!(edit(&mut agent, "conf", "a = 3", "a = 4").error("changed").ends_with("The file is as it was"));
    has(&world, "conf", "a = 3\nb = 2\nlate\n");
    has_no_draft(&world);
}

#[test]
fn owner_mode_and_links_stay() {
    for shell in ["bash --norc", "env PATH=$PWD/few sh"] {
        let world = World::new();
        let setup = "mkdir few; busybox --install -s few; echo 'a = 1' | tee plain >linked; ln linked hard; ln -s plain soft; \
                     chown 12:34 plain linked 2>/dev/null; chmod 2750 plain linked";
        assert!(world.command(&["sh", "-c", setup]).status().unwrap().success());
        let (_terminal, mut agent) = world.shell(&["sh", "-c", &format!("exec {shell}")]);
        let facts = |name| {
            fs::metadata(world.path(name)).map(|file| (file.uid(), file.gid(), file.mode(), file.nlink())).unwrap()
        };
        let before = ["plain", "linked"].map(facts);
        edit(&mut agent, "soft", "1", "longer").expect("ok");
        edit(&mut agent, "hard", "1", "longer").expect("ok");
        has(&world, "linked", "a = longer\n");
        edit(&mut agent, "hard", " = longer", "").expect("ok");
        has(&world, "linked", "a\n");
        has(&world, "plain", "a = longer\n");
        assert!(world.path("soft").is_symlink());
        assert_eq!(["plain", "linked"].map(facts), before);
        has_no_draft(&world);
    }
}

#[test]
fn secrets_survive_an_edit_and_can_be_neither_guessed_nor_unmasked() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    world.write("env", "DB_USER=app\nDB_PASSWORD=x7Kq9mPz2w\nPORT=1\n");
    let shown = read(&mut agent, "env").text().to_owned();
    assert_eq!(shown, "DB_USER=app\nDB_PASSWORD=[masked: password]\nPORT=1");
    let [right, wrong] = ["x7Kq", "y8Lr"].map(|guess| edit(&mut agent, "env", &format!("PASSWORD={guess}"), "x").whole);
    assert!(right == wrong && right.starts_with("bad_argument"), "{right}");
    agent.call("read_file", json!({"path": "env", "grep": "x7Kq"})).notes("no line matches");
    edit(&mut agent, "env", "DB_PASSWORD", "NOTE").error("policy");
    edit(&mut agent, "env", "PORT=1", "COPY=[masked: password]").error("policy");
    edit(&mut agent, "env", "app\nDB_PASSWORD=[masked: password]", "web\nDB_PASSWORD=[masked: password]").expect("ok");
    agent.call("edit_file", json!({"path": "env", "content": shown.replace("=1", "=2")})).expect("ok");
    has(&world, "env", "DB_USER=app\nDB_PASSWORD=x7Kq9mPz2w\nPORT=2");
    let logs = world.command(&["sh", "-c", "cat .pairtty/log/*"]).output().unwrap().stdout;
    assert!(!String::from_utf8_lossy(&logs).contains("x7Kq"));
}

#[test]
fn an_agent_and_the_person_can_undo_edits_but_not_over_later_work() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let undo = |agent: &mut Agent, path| agent.call("edit_file", json!({"path": path, "undo": true}));
    world.write("one", "1\n");
    edit(&mut agent, "one", "1", "2").expect("ok");
    edit(&mut agent, "one", "2", "3").expect("ok");
    agent.call("edit_file", json!({"path": "two", "content": "new\n"})).notes("created");
    let folder = world.path(".pairtty/undo").join(&world.files("undo")[0]);
    assert_eq!([&folder, &folder.join("1.old")].map(|path| fs::metadata(path).unwrap().mode() & 0o077), [0, 0]);
    assert_eq!(world.cli(&["undo", "s", "--list"]).1.lines().count(), 3);

    assert!(world.cli(&["undo", "s", "1"]).2.contains("has changed since that edit"));
    assert_eq!(world.cli(&["undo", "s", "2"]).0, 0);
    has(&world, "one", "2\n");
    assert_eq!(world.cli(&["undo", "s"]).0, 0);
    assert!(!world.path("two").exists());
    world.write("one", "by hand\n");
    undo(&mut agent, "one").error("changed");
    world.write("one", "2\n");
    undo(&mut agent, "one").notes("undoing edit 1");
    has(&world, "one", "1\n");
    undo(&mut agent, "one").error("bad_argument");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_leaves_the_old_file() {
    let world = World::new();
    // The second file can't be replaced, and its draft fits, but then it can't grow.
    let setup = "mkdir disk; mount -t tmpfs -o size=64k none disk; cd disk; echo old | tee plain >linked; ln linked hard; exec bash --norc";
    let mut agent = world.agent(&[]);
    let flags = if rustix::process::geteuid().is_root() { "-m" } else { "-Urm" };
    agent.spawn(&format!("unshare {flags} sh -c '{setup}'"), r"[$#] $");
    for (path, size) in [("plain", 100_000), ("linked", 40_000)] {
        let reply = edit(&mut agent, path, "old", &"x".repeat(size));
        assert!(reply.error("failed").ends_with("No space left on device. The file is as it was"), "{reply:?}");
    }
    world.write("large", random(1, 3_000_000));
    assert!(agent.call("copy_file", copying("put", "new", "large")).error("failed").contains("No space left"));
    assert_eq!(agent.output("cat plain linked; ls -A | xargs", "exit 0"), "old\nold\nhard linked plain");
}
