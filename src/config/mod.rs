//! Settings, typed: a flag, else `PAIRTTY_NAME`, else cotty's variable, else `config.toml`, else the default.

mod file;
mod profiles;
mod rules;
mod serial;
mod settings;
mod table;
mod values;

pub use file::{RulesFile, decode, rules};
pub use profiles::{line, profiles};
pub use rules::{Policy, Rules};
pub use serial::LINE_SETTINGS;
pub use settings::{Remote, SessionSettings, Settings};
pub use table::{LISTS, SETTINGS, Setting};
pub use values::age;

#[cfg(test)]
mod tests;
