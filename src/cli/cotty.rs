//! The flags of cotty's `wrap` that are none of our settings. They protect something, so none may be passed over.

use clap::{Arg, ArgAction, ArgMatches};

use super::switch;
use crate::config::SessionSettings;
use crate::model::{Error, Mode, Result};
use crate::sys::process::variable;
use crate::term;

pub fn arguments() -> [Arg; 2] {
    let redact =
        Arg::new("redact").long("redact").value_name("TEXT").action(ArgAction::Append).allow_hyphen_values(true);
    [
        switch("read-only", "Start with agents' input denied, as --mode deny does").short('r'),
        redact.help("Also mask this text, or this /REGEX/; can be given again"),
    ]
}

fn text_of(name: &str) -> String {
    variable(name).unwrap_or_default().to_string_lossy().into()
}

fn is_read_only(matches: &ArgMatches) -> Result<bool> {
    match text_of("COTTY_READ_ONLY").trim().to_ascii_lowercase().as_str() {
        "" | "0" | "false" | "no" => Ok(matches.get_flag("read-only")),
        "1" | "true" | "yes" => Ok(true),
        other => Err(Error::bad_argument(format!("COTTY_READ_ONLY: {other:?} is not true or false"))),
    }
}

/// The pattern for `text`. Its first group is all of it, since only that is masked.
fn pattern(text: &str) -> Result<String> {
    match text.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')).filter(|within| !within.is_empty()) {
        Some(within) => term::regex("--redact or COTTY_REDACT", within).map(|_| format!("({within})")),
        None => Ok(regex::escape(text)),
    }
}

pub fn apply(matches: &ArgMatches, session: &mut SessionSettings) -> Result<()> {
    if is_read_only(matches)? {
        session.mode = session.mode.max(Mode::Deny);
    }
    let listed = text_of("COTTY_REDACT");
    let given = matches.get_many::<String>("redact").into_iter().flatten().flat_map(|text| text.lines());
    let texts = given.chain(listed.lines()).filter(|text| !text.trim().is_empty());
    session.redacted = texts.map(pattern).collect::<Result<_>>()?;
    if !session.mask && !session.redacted.is_empty() {
        return Err(Error::bad_argument("--redact and COTTY_REDACT need masking, which no-mask turns off; drop one"));
    }
    Ok(())
}
