//! A menu, or a step of a wizard, as the screen shows it.

use serde::{Deserialize, Serialize};

use super::LineNo;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MenuKind {
    /// Items, of which a pointer marks one.
    List,
    /// A box with buttons, as dialog and whiptail draw it.
    Dialog,
    /// A wizard's step that takes text.
    Entry,
    /// A box with a field for text, which is empty or shows only stars.
    Field,
}

/// How much its looks alone say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    /// It has a library's own marks, or names the keys to press.
    Plain,
    /// It has a list's shape and one more sign, such as a hidden cursor.
    Likely,
    /// It has only the shape.
    Possible,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Menu {
    pub kind: MenuKind,
    pub certainty: Certainty,
    /// What it asks, which may be nothing, and on which line, counted as the cursor's is.
    pub question: String,
    pub line: LineNo,
    /// The item and the button that Enter would take, where those can be told.
    pub item: Option<String>,
    pub button: Option<String>,
}

impl Menu {
    /// What an input is tied to: once someone else has moved the pointer, Enter would take another item.
    pub fn tie(&self) -> String {
        match &self.item {
            Some(item) => format!("{} ({item})", self.question).trim_start().into(),
            None => self.question.clone(),
        }
    }
}
