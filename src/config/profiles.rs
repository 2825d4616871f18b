//! Finds a serial line: a profile of `config.toml` by its name, or else a device.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use super::file;
use super::serial::{DEVICE, read};
use super::values::Given;
use crate::model::{Result, Serial};

/// The names of the profiles.
pub fn profiles(home: &Path) -> Result<Vec<String>> {
    Ok(file::read(home)?.profiles.into_keys().collect())
}

/// The line that `target` is: a profile's name, or a device. Also says which.
pub fn line(home: &Path, target: &str, flags: &HashMap<&'static str, OsString>) -> Result<(Serial, bool)> {
    let profile = file::read(home)?.profiles.remove(target);
    let is_profile = profile.is_some();
    let mut given =
        profile.unwrap_or_else(|| [(DEVICE, Given { text: target.into(), source: "DEVICE".into() })].into());
    given.extend(flags.iter().map(|(&name, text)| (name, Given { text: text.clone(), source: format!("--{name}") })));
    Ok((read(target, given)?, is_profile))
}
