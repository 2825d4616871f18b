//! The arguments that a verb declares.

/// What an argument holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// Text for which "" means absent.
    Pattern,
    /// A whole number for which 0 means absent.
    Count,
    Flag,
}

/// One argument of a verb.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub name: &'static str,
    pub kind: Kind,
    pub required: bool,
    /// Whether the command line takes it without a flag.
    pub positional: bool,
    pub help: &'static str,
    /// Whether its name tells a model enough, so that the schema leaves `help` out.
    pub is_obvious: bool,
}

pub(super) const fn optional(name: &'static str, kind: Kind, help: &'static str) -> Param {
    Param { name, kind, required: false, positional: false, help, is_obvious: false }
}

pub(super) const fn required(name: &'static str, help: &'static str) -> Param {
    Param { required: true, ..positional(name, Kind::Text, help) }
}

pub(super) const fn positional(name: &'static str, kind: Kind, help: &'static str) -> Param {
    Param { positional: true, ..optional(name, kind, help) }
}

pub(super) const fn obvious(param: Param) -> Param {
    Param { is_obvious: true, ..param }
}

impl Kind {
    /// Its type in JSON Schema.
    pub fn json_type(self) -> &'static str {
        match self {
            Self::Text | Self::Pattern => "string",
            Self::Count => "integer",
            Self::Flag => "boolean",
        }
    }
}
