//! How the tests of every platform wait.

use std::time::{Duration, Instant};

/// Only a test that fails waits this long.
pub const DEADLINE: Duration = Duration::from_secs(45);

/// Waits for something that gives no signal, by looking until it is there.
#[track_caller]
pub fn until<T>(what: &str, mut look: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + DEADLINE;
    loop {
        match look() {
            Ok(found) => return found,
            Err(seen) => assert!(Instant::now() < deadline, "never came: {what}; last seen:\n{seen}"),
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// `Ok` if `condition` holds, and otherwise what was `seen`.
pub fn holds(condition: bool, seen: impl std::fmt::Debug) -> Result<(), String> {
    if condition { Ok(()) } else { Err(format!("{seen:#?}")) }
}
