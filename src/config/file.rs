//! Reads `config.toml`. A file that can't be understood is an error, never "no settings".

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::rules::{KEEP, MASK, NOTIFY, POLICY, PROFILE, Place, Rules, table};
use super::serial::{self, DEVICE, LINE_SETTINGS, SERIAL};
use super::table::{HOME, LISTS, SETTINGS};
use super::values::{self, Given};
use crate::model::{Error, Result};

/// The key that may state the file's format, and the one version that there is.
const FORMAT_KEY: &str = "format";
const FORMAT: &str = "1";

/// Values, by setting.
pub(super) type Values = HashMap<&'static str, Given>;

/// All that the file has.
#[derive(Default)]
pub(super) struct File {
    pub values: Values,
    pub rules: Rules,
    pub profiles: BTreeMap<String, Values>,
}

type Entry<'a> = (&'a Spanned<DeString<'a>>, &'a Spanned<DeValue<'a>>);

/// Adds an entry whose key must be among `keys`. `others` names what else its table takes.
fn add(
    values: &mut Values,
    (key, value): Entry<'_>,
    keys: &[&'static str],
    others: &str,
    place: Place<'_>,
) -> Result<()> {
    let source = format!("{}: {}", place(key.span().start), key.get_ref().escape_debug());
    let name = key.get_ref().replace('_', "-");
    let Some(&name) = keys.iter().find(|&&known| known == name) else {
        let keys = keys.join(", ");
        return Err(Error::bad_argument(format!("{source} is not a setting of {others} {keys}")));
    };
    let text = match value.get_ref() {
        DeValue::String(text) => text.to_string(),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).map_or_else(|_| number.to_string(), |n| n.to_string())
        }
        DeValue::Float(number) => number.as_str().parse().map_or_else(|_| number.to_string(), |n: f64| n.to_string()),
        DeValue::Boolean(on) => on.to_string(),
        DeValue::Array(items) if LISTS.contains(&name) => {
            let texts: Option<Vec<&str>> = items.iter().map(|item| item.get_ref().as_str()).collect();
            texts.ok_or_else(|| Error::bad_argument(format!("{source} takes names in quotes")))?.join(",")
        }
        other => return Err(Error::bad_argument(format!("{source} takes one value, not this {}", other.type_str()))),
    };
    match values.insert(name, Given { text: text.into(), source: source.clone() }) {
        Some(_) => Err(Error::bad_argument(format!("{source} is set twice, with - and with _; keep one"))),
        None => Ok(()),
    }
}

fn profile(name: &str, value: &Spanned<DeValue<'_>>, place: Place<'_>) -> Result<Values> {
    let keys: Vec<_> = [DEVICE].into_iter().chain(LINE_SETTINGS.iter().map(|setting| setting.name)).collect();
    let mut values = Values::new();
    for entry in table(value, &format!("{SERIAL}.NAME"), place)? {
        add(&mut values, entry, &keys, "a serial profile; it takes", place)?;
    }
    serial::read(name, values.clone()).map(|_| values)
}

/// The rules in the `home` folder's file. A host reads them itself, whoever has started it.
pub fn rules(home: &Path) -> Result<Rules> {
    read(home).map(|file| file.rules)
}

/// The file as it is at one moment, to tell whether it has changed.
#[derive(PartialEq)]
pub struct RulesFile {
    path: PathBuf,
    bytes: Result<Vec<u8>>,
}

impl RulesFile {
    /// It is empty if there is none.
    pub fn of(home: &Path) -> Self {
        let path = home.join("config.toml");
        let bytes = match std::fs::read(&path) {
            // A link that leads nowhere is a file that can't be read.
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) && !path.is_symlink() =>
            {
                Ok(Vec::new())
            }
            read => read.map_err(|error| Error::failed(format_args!("read {}", path.display()), error)),
        };
        Self { path, bytes }
    }

    pub fn rules(&self) -> Result<Rules> {
        parse(self).map(|file| file.rules)
    }
}

pub(super) fn read(home: &Path) -> Result<File> {
    parse(&RulesFile::of(home))
}

fn parse(RulesFile { path, bytes }: &RulesFile) -> Result<File> {
    let text = decode(bytes.as_ref().map_err(Error::clone)?);
    let place = |at: usize| {
        format!("{}, line {}", path.display(), text[..text.floor_char_boundary(at)].matches('\n').count() + 1)
    };
    let entries = DeTable::parse(&text).map_err(|error| {
        let place = place(error.span().map_or(0, |span| span.start));
        Error::bad_argument(format!(
            "{place}: {}; write each setting like timeout = \"30s\", and patterns in single quotes",
            error.message().trim_end()
        ))
    })?;

    let keys: Vec<_> = SETTINGS.iter().map(|setting| setting.name).filter(|&name| name != HOME).collect();
    let (mut file, others) = (
        File::default(),
        format!("this file; it takes [{POLICY}], [{MASK}], [{PROFILE}.NAME], [{SERIAL}.NAME], {NOTIFY}, {KEEP},"),
    );
    // First, since another format's keys would only be called unknown.
    if let Some(entry) = entries.get_ref().iter().find(|(key, _)| key.get_ref() == FORMAT_KEY) {
        let mut stated = Values::new();
        add(&mut stated, entry, &[FORMAT_KEY], "", &place)?;
        let expected = || format!("{FORMAT}, the only format that this pairtty reads; upgrade it, or fix the line");
        stated[FORMAT_KEY].parse(|text| (text == FORMAT).then_some(()).ok_or_else(expected))?;
    }
    for (key, value) in entries.get_ref() {
        match key.get_ref().as_ref() {
            FORMAT_KEY => {}
            POLICY => file.rules.add_policy(value, None, &place)?,
            MASK => file.rules.add_masks(value, &place)?,
            PROFILE => file.rules.add_profiles(value, &place)?,
            name if name.replace('_', "-") == NOTIFY => file.rules.set_notify(value, &place)?,
            KEEP => {
                let mut stated = Values::new();
                add(&mut stated, (key, value), &[KEEP], "", &place)?;
                file.rules.keep = Some(stated[KEEP].parse(values::retention)?);
            }
            SERIAL => {
                for (name, value) in table(value, &format!("{SERIAL}.NAME"), &place)? {
                    file.profiles.insert(name.get_ref().to_string(), profile(name.get_ref(), value, &place)?);
                }
            }
            _ => add(&mut file.values, (key, value), &keys, &others, &place)?,
        }
    }
    Ok(file)
}

/// The text of a file as editors save it: Windows PowerShell writes UTF-16, and Notepad a byte order
/// mark. What other encodings have beyond ASCII is harmless in a comment, and refused in a value.
pub fn decode(bytes: &[u8]) -> String {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into(),
    }
}
