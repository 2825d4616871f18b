//! Starts a shell, finds it again by name, and runs commands in it.

use pairtty::{Pairtty, Status};

fn main() -> Result<(), pairtty::Error> {
    let pairtty = Pairtty::new()?;
    let started = pairtty.spawn("sh").start()?;
    started.read().wait_for("[$#] $").call()?;

    for info in pairtty.sessions()? {
        println!("{} is in state {}", info.name, info.state);
    }
    let session = pairtty.session(started.name())?;
    for command in ["cd /; pwd", "ls no-such-file 2>/dev/null"] {
        let reply = session.run(command).call()?;
        match (reply.status, reply.exit_code) {
            (Status::Exit, Some(code)) => println!("{command} gave {:?} and {code}", reply.text),
            _ => println!("{command} hasn't finished: {reply}"),
        }
    }
    session.close().call().map(drop)
}
