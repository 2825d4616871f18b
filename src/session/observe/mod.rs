//! What a session is doing. The `situation` puts that together at one moment, and `place` says what an input would go
//! to. `input_wanted` and `waiting` follow it over time, and `quiet` says when it is idle. `selection` is what a result
//! says of a menu. `external` brings another program's terminal up to date first.
//! `profile` says whose a prompt is. `commands` and `summary` are for `status` and the listings, and `route` for a session beside it.

pub mod commands;
pub mod external;
pub mod input_wanted;
pub mod machine;
pub mod news;
pub mod place;
mod profile;
pub mod quiet;
pub mod route;
pub mod selection;
pub mod situation;
pub mod summary;
pub mod waiting;
