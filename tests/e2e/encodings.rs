//! `--encoding`.

use serde_json::json;

use crate::harness::{BASH, World};

#[test]
fn a_program_gets_and_gives_its_own_encoding_and_what_that_lacks_is_refused() {
    let world = World::new();
    let terminal = world.wrap(&[&["--encoding", "gbk", "env", "LANG=C"], BASH].concat());
    let mut agent = world.agent(&[]);
    agent.read_until(r"\$ $");
    assert_eq!(agent.output(r"printf '\272\272\327\326\n'", "exit 0"), "汉字");
    assert_eq!(agent.output("printf 汉 | od -An -tx1", "exit 0"), " ba ba");
    agent.run("echo 😀").error("bad_argument");
    agent.call("send", json!({"text": "😀"})).error("bad_argument");
    assert!(agent.call("screen", json!({})).text().contains("汉字"));

    agent.leave_running("echo started; cat >typed");
    agent.call("send", json!({"text": "字".repeat(700)})).expect("ok");
    let mut typed = [b"\xd7\xd6".repeat(700), b"\n".into()].concat();
    world.file_has("typed", &typed);
    // In a pane, the person's side is tmux's.
    if !crate::OVER_TMUX {
        terminal.shows("汉字");
        terminal.press("汉\r");
        typed.extend(b"\xba\xba\n");
        world.file_has("typed", typed);
    }
}
