//! What only threads can get wrong. `random.rs` compares their results with the sequential ones.
//!
//! No test here measures time. Nodes wait for one another, so a run that lacks an overlap cannot finish.

mod detached;
mod guards;
mod inputs;
mod keyed;
mod overlap;
mod panics;

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use dfc_runtime::Threads;

fn settings() -> impl Iterator<Item = Threads> {
    [1, 2, 3, 8].into_iter().flat_map(|workers| [Threads::new(workers), Threads::new(workers).batch(1)])
}

/// A number that threads wait on.
#[derive(Default)]
struct Level(Mutex<u64>, Condvar);

impl Level {
    fn raise(&self) -> u64 {
        let mut level = self.0.lock().unwrap();
        *level += 1;
        self.1.notify_all();
        *level
    }

    fn get(&self) -> u64 {
        *self.0.lock().unwrap()
    }

    fn wait_for(&self, wanted: u64) {
        let waited =
            self.1.wait_timeout_while(self.0.lock().unwrap(), Duration::from_secs(30), |level| *level < wanted);
        assert!(!waited.unwrap().1.timed_out(), "the level never reached {wanted}");
    }
}
