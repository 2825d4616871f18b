//! How one of the host's threads waits for the next, before it gives up on it and output is left out.

use std::sync::{Condvar, MutexGuard, PoisonError};
use std::time::Duration;

/// Few enough that Windows' timer, which ticks every 16 ms, adds little to them.
const STEPS: u32 = 4;

/// Waits while the other thread is `behind`, and says whether it still was when `patience` ran out.
///
/// The clock goes on while the whole host is stopped, or its virtual machine is, and that is no fault of the other
/// thread's. So the patience is spent in steps, and a pause of any length costs one.
pub fn wait_while<'a, T>(
    changed: &Condvar,
    mut guard: MutexGuard<'a, T>,
    patience: Duration,
    mut behind: impl FnMut(&mut T) -> bool,
) -> (MutexGuard<'a, T>, bool) {
    for _ in 0..STEPS {
        let waited = changed.wait_timeout_while(guard, patience / STEPS, &mut behind);
        let (again, waited) = waited.unwrap_or_else(PoisonError::into_inner);
        if !waited.timed_out() {
            return (again, false);
        }
        guard = again;
    }
    (guard, true)
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::time::Instant;

    use super::*;
    use crate::sys::lock;

    const PATIENCE: Duration = Duration::from_millis(2);

    #[test]
    fn a_pause_that_outlasts_the_patience_does_not_use_it_up() {
        let (mutex, mut looks) = (Mutex::new(()), 0);
        let (_guard, gave_up) = wait_while(&Condvar::new(), lock(&mutex), PATIENCE, |()| {
            let start = Instant::now();
            while looks == 0 && start.elapsed() <= PATIENCE {}
            looks += 1;
            looks <= 2
        });
        assert!(!gave_up);
    }

    #[test]
    fn a_thread_that_stays_behind_gets_all_the_patience_and_is_given_up() {
        let (mutex, start) = (Mutex::new(()), Instant::now());
        assert!(wait_while(&Condvar::new(), lock(&mutex), PATIENCE, |()| true).1);
        assert!(start.elapsed() >= PATIENCE);
    }
}
