//! `run_threads` for a flow whose source gives blocks of samples.
//!
//! Each worker takes a block from the source and carries it through every node. Where the order matters, the blocks take
//! turns. So a chain is pipelined, and nodes with no state work on several blocks at once.

mod driver;
mod turns;

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::thread;

pub use driver::{Relayed, run_relay};
pub use turns::{Baton, InTurn};

use self::driver::Trial;
use self::turns::Sleepers;
use super::Threads;
use super::blame::catch;
use crate::core::fault::Fault;
use crate::core::poison::unpoisoned;
use crate::exec::doors::IS_IN_RUN;
use crate::{Stop, StopFlag};

/// One stretch of a run on the workers.
pub struct Relay<'r> {
    threads: Threads,
    stack_bytes: usize,
    stop: &'r Stop,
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

impl Relay<'_> {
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
        thread::scope(|scope| {
            for _ in 1..self.threads.workers {
                let helper = thread::Builder::new().stack_size(self.stack_bytes).spawn_scoped(scope, || {
                    IS_IN_RUN.set(true);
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
