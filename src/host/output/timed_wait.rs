//! How one of the host's threads waits for the next, before it gives up on it and output is left out.

use std::time::Duration;

use parking_lot::{Condvar, MutexGuard};

/// Few enough that Windows' timer, which ticks every 16 ms, adds little to them.
const STEPS: u32 = 4;

/// Waits while the other thread is `behind`, and says whether it still was when `max_wait` ran out.
///
/// The clock goes on while the whole host is stopped, or its virtual machine is, and that is no fault of the other
/// thread's. So the wait is spent in steps, and a pause of any length costs one.
pub fn wait_while<T>(
    changed: &Condvar,
    guard: &mut MutexGuard<'_, T>,
    max_wait: Duration,
    mut behind: impl FnMut(&mut T) -> bool,
) -> bool {
    // The other thread may have caught up just as the last step ended.
    (0..STEPS).all(|_| changed.wait_while_for(guard, &mut behind, max_wait / STEPS).timed_out()) && behind(guard)
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use std::time::Instant;

    use super::*;

    const MAX_WAIT: Duration = Duration::from_millis(2);

    #[test]
    fn a_pause_that_outlasts_the_wait_does_not_use_it_up() {
        let (mutex, mut looks) = (Mutex::new(()), 0);
        let gave_up = wait_while(&Condvar::new(), &mut mutex.lock(), MAX_WAIT, |()| {
            let start = Instant::now();
            while looks == 0 && start.elapsed() <= MAX_WAIT {}
            looks += 1;
            looks <= 2
        });
        assert!(!gave_up);
    }

    #[test]
    fn a_thread_that_stays_behind_gets_the_whole_wait_and_is_given_up() {
        let (mutex, start) = (Mutex::new(()), Instant::now());
        assert!(wait_while(&Condvar::new(), &mut mutex.lock(), MAX_WAIT, |()| true));
        assert!(start.elapsed() >= MAX_WAIT);
    }
}
