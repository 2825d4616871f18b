//! Finds the values of a Kubernetes Secret. kubectl prints `data` before `kind`, so they are known by being base64.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::randomness::Randomness;
use super::secret::{Kind, Secret};
use super::values::is_stand_in;

/// The words of the lines that [`Manifest::follow`] must see.
pub const WORDS: &str = "data:|data\":|apiversion|kind: configmap";

/// How far the lines so far have got in a manifest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Manifest {
    /// Whether there has been an `apiVersion`. Any API's answer has `"data"`.
    has_version: bool,
    is_config_map: bool,
    /// The indentation of the `data` or `stringData` whose entries follow, and whether those are in base64.
    entries: Option<(usize, bool)>,
}

/// The text that `value` is the base64 of, if it is.
pub fn decoded(value: &str) -> Option<String> {
    let text = String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?;
    text.chars().all(|c| c.is_ascii_graphic() || c.is_ascii_whitespace()).then_some(text)
}

fn is_encoded_secret(value: &str) -> bool {
    match decoded(value) {
        Some(text) => !text.starts_with("-----BEGIN CERTIFICATE") && (value.len() >= 8 || value.ends_with('=')),
        None => {
            let is_hex = value.bytes().all(|byte| byte.is_ascii_hexdigit());
            value.len() >= 16
                && !is_hex
                && BASE64_STANDARD.decode(value).is_ok()
                && Randomness::of(value) == Randomness::Random
        }
    }
}

/// The value of the entry at `start`, without its quotes.
fn value_of(line: &str, start: usize, entry: &str) -> Option<std::ops::Range<usize>> {
    let (_, value) = entry.split_once(':')?;
    let opened = value.trim_start_matches([' ', '"', '\'', '\\']);
    let start = start + entry.len() - opened.len();
    let length = opened.trim_end_matches([',', ' ']).trim_end_matches(['"', '\'', '\\']).len();
    line.get(start..start + length).map(|_| start..start + length)
}

impl Manifest {
    /// Whether the next line must be followed, whatever words it has.
    pub fn is_open(&self) -> bool {
        self.entries.is_some()
    }

    /// Follows the next line, and adds its secrets.
    pub fn follow(&mut self, line: &str, secrets: &mut Vec<Secret>) {
        // A diff has its signs in the margin.
        let text = line.trim_start_matches([' ', '+', '-']);
        let indent = line.len() - text.len();
        self.entries.take_if(|(outer, _)| indent <= *outer);
        if let Some((_, is_encoded)) = self.entries {
            let is_secret = |value: &str| match is_encoded {
                true => is_encoded_secret(value),
                false => {
                    Randomness::of(value) > Randomness::Words && !value.contains([' ', '/']) && !is_stand_in(value)
                }
            };
            let value = value_of(line, indent, text).filter(|value| is_secret(&line[value.clone()]));
            return secrets.extend(value.map(|value| (value, Kind::Secret)));
        }
        if line.contains("apiVersion") {
            (self.has_version, self.is_config_map) = (true, false);
        }
        match text {
            "kind: ConfigMap" => self.is_config_map = true,
            "stringData:" | "\"stringData\": {" => self.entries = Some((indent, false)),
            "data:" | "\"data\": {" if !self.is_config_map && (self.has_version || text == "data:") => {
                self.entries = Some((indent, true));
            }
            _ if line.contains("apiVersion") => on_one_line(line, secrets),
            _ => {}
        }
    }
}

/// Adds the values of each `"data":{…}` in `line`.
fn on_one_line(line: &str, secrets: &mut Vec<Secret>) {
    let mut end = 0;
    for (at, opening) in ["data\":{", "data\\\":{"].into_iter().flat_map(|opening| line.match_indices(opening)) {
        let mut start = at + opening.len();
        if !line[..at].ends_with('"') || (start < end && opening.len() == 7) {
            continue;
        }
        end = line[start..].find(['}', '{']).map_or(line.len(), |length| start + length);
        for entry in line[start..end].split(',') {
            let value = value_of(line, start, entry).filter(|value| is_encoded_secret(&line[value.clone()]));
            secrets.extend(value.map(|value| (value, Kind::Secret)));
            start += entry.len() + 1;
        }
    }
}
