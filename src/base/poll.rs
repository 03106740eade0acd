//! Waiting for something that gives no signal.

use std::time::{Duration, Instant};

/// Asks `is_ready` every `pause` until it says yes, and tells whether it did within `longest`.
pub fn until(longest: Duration, pause: Duration, mut is_ready: impl FnMut() -> bool) -> bool {
    find(longest, pause, || is_ready().then_some(())).is_some()
}

/// Calls `look` every `pause` until it finds something, or `longest` has passed. It looks at least once.
pub fn find<T>(longest: Duration, pause: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        let found = look();
        if found.is_some() || started.elapsed() >= longest {
            return found;
        }
        std::thread::sleep(pause);
    }
}
