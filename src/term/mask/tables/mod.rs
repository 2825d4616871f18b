//! What is known about secrets. Each row has an example, and one test runs them all.

pub mod commands;
pub mod devices;
pub mod files;
pub mod names;
pub mod tokens;
