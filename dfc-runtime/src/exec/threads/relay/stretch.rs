//! What the workers share while they carry blocks.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::thread;

use super::trial::Trial;
use super::turns::{Baton, Sleepers};
use crate::core::fault::Fault;
use crate::core::poison::unpoisoned;
use crate::exec::own_pushes::Served;
use crate::exec::threads::blame::catch;
use crate::{Stop, StopFlag, Threads};

/// A worker's blocks are this many times those of `run()`, so that fewer turns are handed on.
const LONGER_BLOCKS: usize = 4;

/// One stretch of a run on the workers.
pub struct Relay<'r> {
    threads: Threads,
    stack_bytes: usize,
    stop: &'r Stop,
    /// Whether the user can trigger it.
    has_stop: bool,
    /// It says when the workers are no longer worth their cost. Only the calling thread uses it.
    trial: Mutex<Trial>,
    tickets: AtomicU64,
    /// How many events have been carried, and how many helpers have yet to start.
    carried: AtomicU64,
    starting: AtomicUsize,
    /// Once it is set, no block is begun.
    is_closed: AtomicBool,
    panic: OnceLock<Fault>,
    sleepers: Sleepers,
}

impl<'r> Relay<'r> {
    /// `rate` is that of one thread, in events a second.
    pub(super) fn new(threads: Threads, stack_bytes: usize, (stop, has_stop): (&'r Stop, bool), rate: f64) -> Self {
        let (tickets, carried, is_closed, panic, sleepers) = Default::default();
        let (trial, starting) = (Mutex::new(Trial::new(rate)), (threads.workers - 1).into());
        Self { threads, stack_bytes, stop, has_stop, trial, tickets, carried, starting, is_closed, panic, sleepers }
    }

    /// Whether the workers were faster than one thread over the whole stretch. The error is a panic on a worker.
    pub(super) fn end(self) -> Result<bool, Fault> {
        let has_paid = unpoisoned(self.trial.into_inner()).has_paid(self.carried.into_inner());
        self.panic.into_inner().map_or(Ok(has_paid), Err)
    }

    /// What the source watches. A fault triggers it too.
    #[must_use]
    pub fn stop(&self) -> StopFlag<'_> {
        StopFlag::of(Some(self.stop))
    }

    /// How many events a block has, if `usual` is what the flow would choose.
    #[must_use]
    pub fn block_length(&self, usual: usize) -> usize {
        self.threads.batch.unwrap_or(usual)
    }

    /// The same for a source that is asked for so many events, if `alone` is what one thread asks for.
    #[must_use]
    pub fn stride(&self, alone: usize) -> usize {
        // A `Stop` waits for the blocks that are under way, however slow a node has become.
        self.block_length(if self.has_stop { alone } else { LONGER_BLOCKS * alone })
    }

    /// Ends the stretch once the blocks that are under way are done.
    pub fn close(&self) {
        self.is_closed.store(true, Relaxed);
    }

    /// Whether the worker that has the source's turn may begin a block. Once one may not, no later one may.
    #[must_use]
    pub fn is_open(&self) -> bool {
        !self.is_closed.load(Relaxed) && !self.stop.is_stopped()
    }

    /// Whether a node has panicked. Nothing more fires then.
    #[must_use]
    pub fn has_panicked(&self) -> bool {
        self.panic.get().is_some()
    }

    /// Ends the run after a fault. Only the `Stop` can wake a source that is blocked.
    pub fn halt(&self) {
        self.close();
        drop(catch(|| self.stop.stop()));
    }

    /// Has each worker call `carry` with `lanes` of its own, until that gives `None`. Otherwise it gives the events of its block.
    pub fn work<L>(&self, lanes: fn() -> L, carry: &(dyn Fn(&mut L, Baton<'_>) -> Option<usize> + Sync)) {
        self.on_each_worker(&|after_block| {
            let mut lanes = lanes();
            while let Some(count) = carry(&mut lanes, Baton::new(self.tickets.fetch_add(1, Relaxed), &self.sleepers)) {
                self.carried.fetch_add(count as u64, Relaxed);
                after_block();
            }
        });
    }

    /// It is not generic, so that rustc compiles the start of a thread once.
    fn on_each_worker(&self, work: &(dyn Fn(&mut dyn FnMut()) + Sync)) {
        let guarded = |after_block: &mut dyn FnMut()| {
            if let Err(Some(panic)) = catch(|| work(after_block)) {
                drop(self.panic.set(panic));
                self.sleepers.cancel();
                self.halt();
            }
        };
        let doors = Served::by_this_thread();
        thread::scope(|scope| {
            for _ in 1..self.threads.workers {
                let helper = thread::Builder::new().stack_size(self.stack_bytes).spawn_scoped(scope, || {
                    let _serving = doors.serve();
                    self.starting.fetch_sub(1, Relaxed);
                    guarded(&mut || ());
                });
                // Fewer workers give the same results.
                self.starting.fetch_sub(usize::from(helper.is_err()), Relaxed);
            }
            let mut trial = unpoisoned(self.trial.lock());
            guarded(&mut || {
                if self.starting.load(Relaxed) == 0
                    && self.threads.batch.is_none()
                    && !trial.pays(self.carried.load(Relaxed))
                {
                    self.close();
                }
            });
        });
    }
}
