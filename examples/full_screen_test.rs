//! A test that drives a full-screen program: `cargo test --example full_screen_test`. It needs vim.

use std::error::Error;

use pairtty::{Pairtty, Status};

fn edit_a_file() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let pairtty = Pairtty::builder().home(folder.path().join("home")).build()?;
    let vim = pairtty.spawn("vim -u NONE -N -n -i NONE notes.txt").cwd(folder.path()).size(60, 12).start()?;
    assert_eq!(vim.screen().wait_for("notes.txt").call()?.status, Status::Matched);

    let typed = vim.send("ihello").with("enter", false).wait_for("-- INSERT --").call()?;
    assert_eq!(typed.status, Status::Matched);
    assert_eq!(vim.send_key("escape y y p").wait_for("^hello$").call()?.status, Status::Matched);

    let left = vim.send(":wq").wait_for("never").call()?;
    assert_eq!((left.status, left.exit_code), (Status::Ended, Some(0)));
    assert_eq!(std::fs::read_to_string(folder.path().join("notes.txt"))?, "hello\nhello\n");
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    edit_a_file()
}

#[test]
#[cfg(unix)]
fn vim_saves_what_was_typed() -> Result<(), Box<dyn Error>> {
    edit_a_file()
}
