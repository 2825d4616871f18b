//! The rules that hold for an act, and the mode below which an agent's session on another machine never goes.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use crate::config::Policy;
use crate::model::{Code, Error, Mode};
use crate::profile::Profile;

/// What the host has last found of the person's rules and sessions.
#[derive(Default)]
pub struct Bounds {
    pub policy: RefCell<Policy>,
    /// The tightest mode of the person's own sessions on the other machine.
    pub persons_mode: Cell<Option<Mode>>,
    pub reach: Reach,
    /// The profiles in their `config.toml`.
    pub profiles: RefCell<Vec<Arc<Profile>>>,
}

/// Why a session counts as on another machine for all of its life.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    #[default]
    Here,
    /// Its own command connects to these.
    Connects(Vec<String>),
    /// It is beside a session of the person's on the machine with these names, whose mode they have chosen.
    Beside(Vec<String>),
    /// Its agent is on another machine.
    Relayed,
}

/// The loosest mode of a spawned session on a machine where the person's own sessions have `persons_mode`.
pub fn floor(persons_mode: Option<Mode>) -> Mode {
    persons_mode.unwrap_or(Mode::Guard).clamp(Mode::Guard, Mode::Deny)
}

/// The refusal where that is `deny`.
pub fn off_on_that_machine() -> Error {
    let message =
        "the person has turned agent input off in their own session on that machine, so it is off for yours too";
    Error::new(Code::Denied, message)
}
