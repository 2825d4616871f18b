//! How each kind of value is written. An error completes the sentence "… is not".

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::model::{Error, Key, Mode, Modifiers, Name, Result};

/// A value as the user wrote it, and where.
#[derive(Clone)]
pub(super) struct Given {
    pub text: OsString,
    pub source: String,
}

impl Given {
    pub fn parse<T>(&self, parse: impl Fn(&str) -> Result<T, String>) -> Result<T> {
        let (text, source) = (self.text.to_string_lossy(), &self.source);
        parse(text.trim()).map_err(|expected| Error::bad_argument(format!("{source}: {text:?} is not {expected}")))
    }
}

/// Splits the number off the start of `text`.
fn number(text: &str) -> Option<(f64, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    Some((digits.parse().ok()?, rest.trim_start()))
}

pub fn size(text: &str, range: RangeInclusive<u64>) -> Result<u64, String> {
    let bytes = number(text).and_then(|(count, unit)| {
        let shift = match unit.to_ascii_lowercase().as_str() {
            "" | "b" if count.fract() == 0.0 => 0,
            "k" | "kb" | "kib" => 10,
            "m" | "mb" | "mib" => 20,
            "g" | "gb" | "gib" => 30,
            _ => return None,
        };
        Some((count * f64::from(1 << shift)) as u64)
    });
    match bytes {
        None => Err("a size; write one like 4096, 64KiB, 10MiB or 1GiB".into()),
        Some(bytes) if bytes < *range.start() => Err("a size above 0".into()),
        Some(bytes) if bytes > *range.end() => Err(format!("a size of at most {}MiB", range.end() >> 20)),
        Some(bytes) => Ok(bytes),
    }
}

const DAY_S: f64 = 24.0 * 3600.0;

/// jiff's parser refuses a fraction of a day or a week, which a stored `config.toml` may have.
fn seconds(text: &str) -> Option<f64> {
    let (mut rest, mut seconds) = (Some(text).filter(|text| !text.is_empty())?, 0.0);
    while !rest.is_empty() {
        let (count, after) = number(rest)?;
        let (unit, after) = after.split_at(after.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(after.len()));
        seconds += match unit {
            "ms" => count / 1000.0,
            "s" => count,
            "m" => count * 60.0,
            "h" => count * 3600.0,
            "d" => count * DAY_S,
            "w" => count * 7.0 * DAY_S,
            _ => return None,
        };
        rest = after.trim_start();
    }
    Some(seconds)
}

pub fn duration(text: &str) -> Result<Duration, String> {
    match seconds(text) {
        None | Some(..0.001) => Err("a duration above 0; write one like 500ms, 30s or 1m30s".into()),
        Some(seconds) if seconds >= 365.0 * DAY_S => Err("a duration of less than a year".into()),
        Some(seconds) => Ok(Duration::from_secs_f64(seconds)),
    }
}

/// A duration of any length.
pub fn age(text: &str) -> Result<Duration, String> {
    let age = seconds(text).map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    age.ok_or_else(|| "an age; write one like 30d, 2w or 12h, where m is minutes".into())
}

/// How long files are kept. Whoever writes `6m` may well mean months, and 0 may mean for ever.
pub fn retention(text: &str) -> Result<Duration, String> {
    let kept = age(text).ok().filter(|age| !age.is_zero() && !text.contains('m'));
    kept.ok_or_else(|| {
        "an age above 0 in days, weeks or hours; write one like \"90d\", or leave it out to keep everything".into()
    })
}

pub fn count(text: &str) -> Result<u64, String> {
    text.parse().ok().filter(|&count| count > 0).ok_or_else(|| "a whole number above 0".into())
}

pub fn list(text: &str) -> Result<Vec<String>, String> {
    Ok(text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect())
}

pub fn hosts(text: &str) -> Result<Vec<String>, String> {
    let (mut hosts, mut seen) = (list(text)?, std::collections::HashSet::new());
    hosts.retain(|host| seen.insert(host.clone()));
    let expected = "a list of machines; write each as HOST or USER@HOST, and put a port in ssh's own config";
    hosts.iter().all(|host| Name::is_host(host)).then_some(hosts).ok_or_else(|| expected.into())
}

pub fn words(text: &str) -> Result<Vec<String>, String> {
    shlex::split(text).filter(|words| !words.is_empty()).ok_or_else(|| "a command, with each quote closed".into())
}

pub fn switch(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err("true or false".into()),
    }
}

pub fn mode(text: &str) -> Result<Mode, String> {
    Mode::named(text).ok_or_else(|| "a mode; use allow, guard, review, ask, deny or private".into())
}

pub fn prefix(text: &str) -> Result<Key, String> {
    // The bytes of Backspace, Tab, the two Enters and Escape can't be told from those keys.
    let usable = |key: &Key| {
        key.modifiers == Modifiers { ctrl: true, ..Modifiers::default() }
            && key.control_byte().is_some_and(|byte| !b"\x08\x7f\t\n\r\x1b".contains(&byte))
    };
    text.parse().ok().filter(usable).ok_or_else(|| {
        "a key that can be the prefix; use Ctrl with a letter or sign, like ctrl-] or ctrl-g (but not h, i, j, m or [)".into()
    })
}
