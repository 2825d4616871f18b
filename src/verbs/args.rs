//! A call's arguments, taken as models send them and checked before anything is done.

use serde_json::{Map, Value};

use super::param::{Kind, Param};
use crate::model::limits::REASON_CHARS;
use crate::model::{Error, Fleet, Intent, Result};

/// How much of a bad value an error repeats.
const SHOWN_CHARS: usize = 60;

/// Arguments that fit their verb. Absent ones are not there at all.
#[derive(Clone, Debug)]
pub struct Args(Map<String, Value>, Option<Fleet>);

fn shown(value: &Value) -> String {
    let text = value.to_string();
    text.char_indices().nth(SHOWN_CHARS).map_or(text.clone(), |(cut, _)| format!("{}…", &text[..cut]))
}

/// `value` as `kind` wants it, with null for absent; or else what it should have been.
fn coerce(kind: Kind, value: &Value) -> Result<Value, &'static str> {
    let word = value.as_str().map(|text| text.trim().to_ascii_lowercase());
    match (kind, value) {
        (_, Value::Null) => Ok(Value::Null),
        (Kind::Pattern | Kind::Count | Kind::Flag, Value::String(text)) if text.is_empty() => Ok(Value::Null),
        (Kind::Text | Kind::Pattern, Value::String(_)) => Ok(value.clone()),
        (Kind::Text | Kind::Pattern, Value::Number(_) | Value::Bool(_)) => Ok(value.to_string().into()),
        (Kind::Text | Kind::Pattern, _) => Err("a string"),
        (Kind::Count, _) => match value.as_f64().or_else(|| word?.parse().ok()) {
            Some(0.0) => Ok(Value::Null),
            Some(number) if number > 0.0 && number.fract() == 0.0 => Ok((number as u64).into()),
            _ => Err("a whole number, 0 or more"),
        },
        (Kind::Flag, _) => match word.unwrap_or_else(|| value.to_string()).as_str() {
            "true" | "1" => Ok(true.into()),
            "false" | "0" => Ok(false.into()),
            _ => Err("true or false"),
        },
    }
}

/// The `NAME=value` lines of an object or a list, unless one of them is several.
fn lines_of(value: &Value) -> Option<Vec<String>> {
    let text = |value| coerce(Kind::Text, value).ok()?.as_str().filter(|text| !text.contains('\n')).map(String::from);
    match value {
        Value::Object(pairs) => pairs.iter().map(|(name, value)| Some(format!("{name}={}", text(value)?))).collect(),
        _ => value.as_array()?.iter().map(text).collect(),
    }
}

impl Args {
    pub fn check(verb: &str, params: &[Param], given: Map<String, Value>) -> Result<Self> {
        let refuse = |problem: String| {
            let names: Vec<&str> = params.iter().map(|param| param.name).collect();
            let names = if names.is_empty() { "no arguments".into() } else { names.join(", ") };
            Error::bad_argument(format!("{problem}; {verb} takes {names}"))
        };
        let mut args = Map::new();
        for (name, mut value) in given {
            let Some(param) = params.iter().find(|param| param.name == name) else {
                return Err(refuse(format!("{} is not an argument", shown(&name.into()))));
            };
            // Models take "keys" for a list, whatever the schema says.
            let words = value.as_array().and_then(|list| list.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
            if let Some(words) = words.filter(|_| name.starts_with("key")) {
                value = words
                    .iter()
                    .map(|&word| if word == " " { "space" } else { word })
                    .collect::<Vec<_>>()
                    .join(" ")
                    .into();
            }
            // And "env" for an object, or a list of lines.
            if let Some(lines) = lines_of(&value).filter(|_| name == "env") {
                value = lines.join("\n").into();
            }
            match coerce(param.kind, &value) {
                Ok(Value::Null) => {}
                Ok(value) => drop(args.insert(name, value)),
                Err(expected) => return Err(refuse(format!("{name} must be {expected}, not {}", shown(&value)))),
            }
        }
        match params.iter().find(|param| param.required && !args.contains_key(param.name)) {
            Some(missing) => Err(refuse(format!("{} is required", missing.name))),
            None => Ok(Self(args, None)),
        }
    }

    /// The same, but for one, which must fit its verb too.
    pub fn with(&self, name: &str, value: impl Into<Value>) -> Self {
        let mut args = self.clone();
        args.0.insert(name.into(), value.into());
        args
    }

    /// The same, for one session of `fleet`.
    pub fn in_fleet(self, fleet: Option<Fleet>) -> Self {
        Self(self.0, fleet)
    }

    pub fn intent(&self) -> Intent {
        let why = self.text("why").map(|why| why.trim().chars().take(REASON_CHARS).collect::<String>());
        Intent { why: why.filter(|why| !why.is_empty()), fleet: self.1.clone(), made_us: None }
    }

    pub fn into_map(self) -> Map<String, Value> {
        self.0
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn count(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.as_u64()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.0.get(name)?.as_bool()
    }
}
