//! `pairtty serve`.

use std::ffi::OsString;
use std::net::Shutdown;

use clap::{Arg, ArgMatches, Command, value_parser};

use super::{new_name, print, text, words};
use crate::client::Launcher;
use crate::config::Settings;
use crate::model::{Address, Code, Error, Name, Result, Size};
use crate::store::Home;
use crate::sys::process::{self, Inherited};
use crate::sys::signals::{self, Signal};
use crate::verbs;
use crate::wire::REVISION;
use crate::wire::frames::{self, Frame, ToTerminal};
use crate::wire::start::{Origin, Program, Start};

pub const NAME: &str = "serve";

pub fn command() -> Command {
    let side = |name, help| Arg::new(name).long(name).value_name("N").value_parser(value_parser!(u64)).help(help);
    Command::new(NAME)
        .about("Run a command without a window, at an address for the socket-pty dialect")
        .after_help("It prints the address, and exits with the command's status. Ending it ends the session.")
        .args([
            Arg::new("address")
                .long("address")
                .value_name("ADDRESS")
                .required(true)
                .help("unix:PATH or tcp:127.0.0.1:PORT; port 0 takes any that is free"),
            new_name(),
            Arg::new("cwd").long("cwd").value_name("FOLDER").help("The command's folder [default: this one]"),
            side("cols", "Width [default: 120]"),
            side("rows", "Height [default: 40]"),
            words(),
        ])
}

pub fn run(matches: &ArgMatches, settings: Settings) -> Result<u8> {
    let inherited = Inherited::take();
    let mut address = text(matches, "address").unwrap_or_default().parse()?;
    if let Address::Unix(path) = &mut address {
        *path = std::path::absolute(&path).map_err(|error| Error::failed("find this folder", error))?;
    }
    let given: Option<Name> = text(matches, "name").map(str::parse).transpose()?;
    // A socket in the home folder is a session's own, and so names it.
    let name = Home::open(&settings.home)?.name_at(&address).or(given);
    let words: Option<Vec<OsString>> = matches.get_many("command").map(|words| words.cloned().collect());
    let program = Program {
        folder: Some(verbs::folder(text(matches, "cwd"))?.into()),
        variables: verbs::headless_variables(),
        ..Program::of(words.unwrap_or_else(|| vec![process::default_shell()]))
    };
    let start = Start {
        revision: REVISION,
        home: settings.home.into(),
        numbered: name.is_none(),
        name: name.unwrap_or_else(|| program.name()),
        program,
        size: Size::SPAWNED.with(matches.get_one("cols").copied(), matches.get_one("rows").copied())?,
        origin: Origin::Serve(address),
        settings: settings.session,
    };
    let (line, begun) = Launcher::Itself.start(&start, None)?;
    drop(inherited);
    let hang_up = |tether: crate::sys::socket::LocalStream| {
        signals::watch(move |signal| _ = matches!(signal, Signal::Quit(_)).then(|| tether.shutdown(Shutdown::Write)))
    };
    let _signals = line.try_clone().and_then(hang_up).map_err(|error| Error::failed("watch for signals", error))?;
    print(&format!("{}\n", begun.address))?;
    match frames::read(&line) {
        Ok(Frame::Message(ToTerminal::Ended(end))) => {
            Ok(process::exit_status(end.exit_code.unwrap_or(signals::HUNG_UP)))
        }
        _ => {
            Err(Error::new(Code::Unreachable, format!("the host of session {} was killed; start it again", begun.name)))
        }
    }
}
