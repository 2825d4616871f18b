//! Reads `config.toml`. A file that can't be understood is an error, never "no settings".

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::path::Path;

use toml::{Spanned, Value};

use super::{Given, HOME, SETTINGS};
use crate::model::{Error, Result};

/// The values in the file at `path`, by setting; none if there is no file.
pub(super) fn read(path: &Path) -> Result<HashMap<&'static str, Given>> {
    let bytes = match std::fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Vec::new(),
        Err(error) => return Err(Error::failed(format_args!("read {}", path.display()), error)),
    };
    let text = decode(&bytes);
    let place = |at: usize| {
        format!("{}, line {}", path.display(), text[..text.floor_char_boundary(at)].matches('\n').count() + 1)
    };
    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(|error| {
        let place = place(error.span().map_or(0, |span| span.start));
        Error::bad_argument(format!(
            "{place}: {}; write each setting like timeout = \"30s\"",
            error.message().trim_end()
        ))
    })?;

    let mut values = HashMap::new();
    for (key, value) in table {
        let source = format!("{}: {}", place(key.span().start), key.get_ref().escape_debug());
        let name = key.get_ref().replace('_', "-");
        let keys = SETTINGS.iter().map(|setting| setting.name).filter(|&name| name != HOME);
        let Some(name) = keys.clone().find(|&known| known == name) else {
            let keys = keys.collect::<Vec<_>>().join(", ");
            return Err(Error::bad_argument(format!("{source} is not a setting of this file; it takes {keys}")));
        };
        let text = match value {
            Value::String(text) => text,
            Value::Integer(number) => number.to_string(),
            Value::Float(number) => number.to_string(),
            Value::Boolean(on) => on.to_string(),
            other => {
                return Err(Error::bad_argument(format!("{source} takes one value, not this {}", other.type_str())));
            }
        };
        if values.insert(name, Given { text: text.into(), source: source.clone() }).is_some() {
            return Err(Error::bad_argument(format!("{source} is set twice, with - and with _; keep one")));
        }
    }
    Ok(values)
}

/// The text of a file as editors save it: Windows PowerShell writes UTF-16, and Notepad a byte order
/// mark. Other encodings can differ from UTF-8 only in a comment, or in a value that is then refused.
fn decode(bytes: &[u8]) -> String {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into(),
    }
}
