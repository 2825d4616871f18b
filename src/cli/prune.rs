//! `pairtty prune`.

use std::io::ErrorKind;

use clap::{Arg, ArgMatches, Command};

use super::{check_is_person, print, report, switch, text};
use crate::config::{self, Settings};
use crate::model::{Error, Result, visible};
use crate::store::{Home, older_than};

pub const NAME: &str = "prune";

pub fn command() -> Command {
    let age = Arg::new("older-than").long("older-than").value_name("AGE").required(true).allow_hyphen_values(true);
    Command::new(NAME).about("Remove the logs, audits and recordings of sessions that ended long ago").args([
        age.help("How long ago a session's files were last written, like 30d or 12h"),
        switch("dry-run", "List the files, and remove nothing"),
    ])
}

pub fn size(bytes: u64) -> String {
    let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(shift, _)| bytes >> shift > 0);
    unit.map_or(format!("{bytes} B"), |(shift, unit)| format!("{:.1} {unit}", bytes as f64 / f64::from(1 << shift)))
}

pub fn run(matches: &ArgMatches, settings: &Settings) -> Result<u8> {
    let given = text(matches, "older-than").unwrap_or_default();
    let age = config::age(given.trim())
        .map_err(|expected| Error::bad_argument(format!("--older-than: {given:?} is not {expected}")))?;
    check_is_person("prune")?;
    let is_dry = matches.get_flag("dry-run");
    let (mut files, mut bytes, mut code) = (0, 0, 0);
    for old in older_than(&Home::open(&settings.home)?, age) {
        let before = files;
        for path in &old.files {
            match if is_dry { Ok(()) } else { std::fs::remove_file(path) } {
                Ok(()) => {
                    print(&format!("{}\n", visible(&path.to_string_lossy())))?;
                    files += 1;
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => code = report(&Error::failed(format_args!("remove {}", path.display()), error)),
            }
        }
        bytes += if files - before == old.files.len() { old.bytes } else { 0 };
    }
    let (verb, plural) = (if is_dry { "Would remove" } else { "Removed" }, if files == 1 { "" } else { "s" });
    print(&format!("{verb} {files} file{plural}, {}.\n", size(bytes))).map(|()| code)
}
