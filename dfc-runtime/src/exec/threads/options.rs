use std::num::NonZero;
use std::thread::available_parallelism;

/// Far more would fail to start.
const MOST_THREADS: usize = 1024;

/// The stack of a program's main thread on Linux, so that a node that works under `run` has as much on a worker.
const STACK_FOR_NODES: usize = 8 << 20;

/// A build without optimisation copies a field each time that it passes one on.
const COPIES_OF_A_FIELD: usize = 16;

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
    pub(super) stack: Option<usize>,
}

impl Threads {
    /// This many workers, up to 1,024, or with 0 one for each core.
    #[must_use]
    pub fn new(workers: usize) -> Self {
        let workers = NonZero::new(workers).or_else(|| available_parallelism().ok()).map_or(1, NonZero::get);
        Self { workers: workers.min(MOST_THREADS), detached: 64, batch: None, stack: None }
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

    /// Sets the stack of each thread, in bytes. The default is 8 MiB, plus room for the flow's fields.
    #[must_use]
    pub fn stack(self, bytes: usize) -> Self {
        Self { stack: Some(bytes), ..self }
    }

    pub(super) fn stack_bytes(self, field_bytes: usize) -> usize {
        self.stack.unwrap_or(field_bytes.saturating_mul(COPIES_OF_A_FIELD).saturating_add(STACK_FOR_NODES))
    }
}

impl From<usize> for Threads {
    fn from(workers: usize) -> Self {
        Self::new(workers)
    }
}
