//! `pairtty hook`.

use clap::{Arg, ArgMatches, Command};

use crate::model::{Error, Result};
use crate::shell::{Dialect, Kind, Nonce, Token, dialect, hook};

pub const NAME: &str = "hook";

pub fn command() -> Command {
    let names = Kind::NAMES.iter().map(|(name, _)| *name).chain(dialect::ALL.map(|dialect| dialect.names[0]));
    Command::new(NAME)
        .about("Print the lines that run types to hook a shell")
        .after_help(
            "The first line asks which shell it is, and the others are the hook. The nonce, 0000001, differs, and a \
             status other than 0 is put back at the end.",
        )
        .arg(Arg::new("shell").value_name("SHELL").required(true).value_parser(names.collect::<Vec<_>>()))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let name = super::text(matches, "shell").unwrap_or_default();
    let nonce = Nonce { token: Token(0), serial: 1 };
    if let Some(dialect) = Dialect::named(name) {
        return super::print(&format!("{}\n{}\n", dialect.probe(nonce), dialect.hook(nonce)));
    }
    let kind = Kind::named(name).ok_or_else(|| Error::bad_argument(format!("{name:?} is not a shell")))?;
    super::print(&format!("{}\n{}\n", hook::probe(nonce), hook::lines(kind, nonce, 0, true).join("\n")))
}
