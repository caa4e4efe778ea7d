use std::num::NonZero;
use std::thread::available_parallelism;

/// Far more would fail to start.
const MOST_THREADS: usize = 1024;

/// How `Flow::run_threads` runs. A number converts into it.
///
/// ```
/// let many_slow_calls = dfc_runtime::Threads::new(4).detached(500);
/// # let _ = many_slow_calls;
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Threads {
    pub(super) workers: usize,
    pub(super) detached: usize,
    pub(super) batch: Option<usize>,
}

impl Threads {
    /// This many workers, up to 1,024, or with 0 one for each core.
    #[must_use]
    pub fn new(workers: usize) -> Self {
        let workers = NonZero::new(workers).or_else(|| available_parallelism().ok()).map_or(1, NonZero::get);
        Self { workers: workers.min(MOST_THREADS), detached: 64, batch: None }
    }

    /// The most `detached` nodes that fire at once, each on a thread of its own. The default is 64, and the
    /// limit 4,096.
    #[must_use]
    pub fn detached(self, most: usize) -> Self {
        Self { detached: most.clamp(1, 4 * MOST_THREADS), ..self }
    }

    /// Fixes the number of events in a batch, and hands them from stage to stage even if that does not pay.
    #[must_use]
    pub fn batch(self, events: usize) -> Self {
        Self { batch: Some(events.max(1)), ..self }
    }
}

impl From<usize> for Threads {
    fn from(workers: usize) -> Self {
        Self::new(workers)
    }
}
