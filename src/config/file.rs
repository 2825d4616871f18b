//! Reads `config.toml`. A file that can't be understood is an error, never "no settings".

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::rules::{MASK, POLICY, Rules};
use super::{Given, HOME, LISTS, SETTINGS};
use crate::model::{Error, Result};

/// The values in the file of the `home` folder, by setting, and its rules; none if there is no file.
pub(super) fn read(home: &Path) -> Result<(HashMap<&'static str, Given>, Rules)> {
    let path = &home.join("config.toml");
    let bytes = match std::fs::read(path) {
        Ok(bytes) => bytes,
        // A link that leads nowhere is a file that can't be read.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) && !path.is_symlink() => {
            return Ok(Default::default());
        }
        Err(error) => return Err(Error::failed(format_args!("read {}", path.display()), error)),
    };
    let text = decode(&bytes);
    let place = |at: usize| {
        format!("{}, line {}", path.display(), text[..text.floor_char_boundary(at)].matches('\n').count() + 1)
    };
    let table = DeTable::parse(&text).map_err(|error| {
        let place = place(error.span().map_or(0, |span| span.start));
        Error::bad_argument(format!(
            "{place}: {}; write each setting like timeout = \"30s\", and patterns in single quotes",
            error.message().trim_end()
        ))
    })?;

    let (mut values, mut rules) = (HashMap::new(), Rules::default());
    for (key, value) in table.get_ref() {
        if key.get_ref() == POLICY {
            rules.add_policy(value, None, &place)?;
            continue;
        } else if key.get_ref() == MASK {
            rules.add_masks(value, &place)?;
            continue;
        }
        let source = format!("{}: {}", place(key.span().start), key.get_ref().escape_debug());
        let name = key.get_ref().replace('_', "-");
        let keys = SETTINGS.iter().map(|setting| setting.name).filter(|&name| name != HOME);
        let Some(name) = keys.clone().find(|&known| known == name) else {
            let keys = keys.collect::<Vec<_>>().join(", ");
            return Err(Error::bad_argument(format!(
                "{source} is not a setting of this file; it takes {keys}, [{POLICY}] and [{MASK}]"
            )));
        };
        let text = match value.get_ref() {
            DeValue::String(text) => text.to_string(),
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
                .map_or_else(|_| number.to_string(), |n| n.to_string()),
            DeValue::Float(number) => {
                number.as_str().parse().map_or_else(|_| number.to_string(), |n: f64| n.to_string())
            }
            DeValue::Boolean(on) => on.to_string(),
            DeValue::Array(items) if LISTS.contains(&name) => {
                let texts: Option<Vec<&str>> = items.iter().map(|item| item.get_ref().as_str()).collect();
                texts.ok_or_else(|| Error::bad_argument(format!("{source} takes names in quotes")))?.join(",")
            }
            other => {
                return Err(Error::bad_argument(format!("{source} takes one value, not this {}", other.type_str())));
            }
        };
        if values.insert(name, Given { text: text.into(), source: source.clone() }).is_some() {
            return Err(Error::bad_argument(format!("{source} is set twice, with - and with _; keep one")));
        }
    }
    Ok((values, rules))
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
