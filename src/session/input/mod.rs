//! An agent's `act`, from its call to its keys. `dispatch` carries it out once `authorize` allows it, or once the person has
//! answered its `request`, which `approvals` keeps track of. `typing` types text and keys, and `triggers` does so when
//! later output matches. `password` leaves those to the person, `help_key` keeps Enter from following a device's `?`, and
//! `audit` makes its entry. A `file_act` starts a transfer where `file_place` lets it, and `transfer` follows that for the host.
//! `interrupt` has what the person's stop and their Ctrl-C do to agents.

pub mod act;
pub mod approvals;
pub mod audit;
pub mod authorize;
pub mod bounds;
pub mod dispatch;
pub mod file_act;
pub mod file_place;
mod help_key;
pub mod interrupt;
pub mod mouse;
pub mod password;
pub mod request;
pub mod ruling;
pub mod standing;
pub mod transfer;
pub mod trigger_list;
pub mod triggers;
pub mod typing;
