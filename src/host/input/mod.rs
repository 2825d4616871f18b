//! The fast path from the `person` to the program, through the `keyboard`. `answers` takes their keys for a request, and
//! `eof` passes the end of piped input on.

pub mod answers;
pub mod eof;
pub mod keyboard;
pub mod person;
