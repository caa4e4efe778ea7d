use std::num::NonZero;
use std::thread::available_parallelism;

/// Far more would fail to start.
const MOST_THREADS: usize = 1024;

/// The stack of a program's main thread on Linux, so that a node that works under `run` has as much on a worker.
const STACK_FOR_NODES: usize = 8 << 20;

/// A build without optimisation copies a field each time that it passes one on.
const COPIES_OF_A_FIELD: usize = 16;

/// Options for `Flow::run_threads`, such as the number of worker threads.
///
/// A `usize` converts into `Threads`, so `flow.run_threads(4)` means `flow.run_threads(Threads::new(4))`.
///
/// ```
/// // Four workers, and up to 500 blocking calls at once. Pass this to `Flow::run_threads`.
/// let threads = dfc_runtime::Threads::new(4).detached(500);
/// # assert!(format!("{threads:?}").contains("workers: 4, detached: 500"));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Threads {
    pub(super) workers: usize,
    pub(super) detached: usize,
    pub(super) batch: Option<usize>,
    pub(super) stack: Option<usize>,
}

impl Threads {
    /// Creates options with the given number of worker threads, capped at 1,024.
    ///
    /// Pass 0 for one worker per core.
    #[must_use]
    pub fn new(workers: usize) -> Self {
        let workers = NonZero::new(workers).or_else(|| available_parallelism().ok()).map_or(1, NonZero::get);
        Self { workers: workers.min(MOST_THREADS), detached: 64, batch: None, stack: None }
    }

    /// Sets how many firings of `detached` nodes can run at once, each on its own thread.
    ///
    /// The default is 64, and the maximum is 4,096.
    #[must_use]
    pub fn detached(self, most: usize) -> Self {
        Self { detached: most.clamp(1, 4 * MOST_THREADS), ..self }
    }

    /// Sets a fixed number of events per batch.
    ///
    /// Batches are then always handed from stage to stage, even when running on one thread would be faster.
    #[must_use]
    pub fn batch(self, events: usize) -> Self {
        Self { batch: Some(events.max(1)), ..self }
    }

    /// Sets the stack size of each thread, in bytes.
    ///
    /// The default is 8 MiB, plus room for the flow's fields.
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
