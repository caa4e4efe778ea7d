//! Shares out a batch that has turned out to be a lot of work, such as the outputs of one splay.

use core::cell::RefCell;
use core::time::Duration;
use std::boxed::Box;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};

use super::batch::Batch;
use super::blame::cancel;
use super::exclusive::Exclusive;
use super::outlet::Deliver;
use super::run::Run;
use super::sync::thread;
use crate::core::clock::nanoseconds;

/// How many chunks for each worker may be begun and not yet delivered. Their results wait in memory.
const CHUNKS_AHEAD: usize = 3;

/// Work for a helper. It is given what takes each part of its results.
type Chunk<'s> = Box<dyn FnOnce(&dyn Fn(Part<'s>)) + Send + 's>;

/// Results on their way back. Calling it unloads them.
type Part<'s> = Box<dyn FnOnce() + Send + 's>;

/// Has helper threads do `work` on each chunk that `take` gives, and has `add` put the results into `batch`, in order and
/// on this thread. Returns the sum of the helpers' times.
pub(super) fn share<C: Send, O: Send>(
    run: &Run,
    batch: &mut Batch<O>,
    mut take: impl FnMut(&Batch<O>) -> Option<C>,
    work: &(dyn Fn(C, Deliver<'_, O>) + Sync),
    add: impl Fn(&mut Batch<O>, Batch<O>),
) -> Duration {
    let (batch, unloaded) = (RefCell::new(batch), &Exclusive::new(None));
    let mut next_chunk = || -> Option<Chunk<'_>> {
        let chunk = take(&batch.borrow())?;
        Some(Box::new(move |send| work(chunk, &|part| send(Box::new(move || *unloaded.get() = Some(part))))))
    };
    let add_unloaded = || {
        let part = unloaded.get().take();
        if let Some(part) = part {
            add(&mut batch.borrow_mut(), part);
        }
    };
    share_chunks(run, &mut next_chunk, &add_unloaded)
}

/// It is not generic, because rustc would otherwise compile two kinds of channel for each stage of a flow.
///
/// Helpers wait while their results do, so a long splay does not pile up. That is why they are not a pool's:
/// `add_unloaded` may need helpers of its own.
fn share_chunks<'s>(run: &Run, next_chunk: &mut dyn FnMut() -> Option<Chunk<'s>>, add_unloaded: &dyn Fn()) -> Duration {
    let (queue, waiting) = crossbeam_channel::unbounded::<(Chunk<'s>, Sender<Part<'s>>)>();
    let time = AtomicU64::new(0);
    let help = || {
        // The sender outlives the guard, so a panic is known before its chunk seems to have ended.
        for (chunk, sender) in &waiting {
            let started = Instant::now();
            run.guard(|| {
                run.leave_if_panicked();
                chunk(&|part| sender.send(part).unwrap_or_else(|_| cancel()));
            });
            time.fetch_add(nanoseconds(started.elapsed()), Relaxed);
        }
        run.helpers.fetch_sub(1, Relaxed);
    };
    thread::scope(|scope| {
        // Both are dropped before the helpers are joined, also on a panic, which is what ends them.
        let (queue, mut results) = (queue, VecDeque::<Receiver<Part<'s>>>::new());
        let (mut started, workers) = (0, run.threads.workers);
        loop {
            while results.len() < CHUNKS_AHEAD * workers
                && let Some(chunk) = next_chunk()
            {
                let (sender, parts) = crossbeam_channel::bounded(1);
                drop(queue.send((chunk, sender)));
                results.push_back(parts);
            }
            let Some(parts) = results.pop_front() else { return };
            // One helper at least, and more as other batches are done with theirs.
            while started == 0 || started < workers && run.helpers.load(Relaxed) < workers && !waiting.is_empty() {
                run.helpers.fetch_add(1, Relaxed);
                run.spawn(scope, help);
                started += 1;
            }
            for unload in parts {
                unload();
                add_unloaded();
            }
            run.leave_if_panicked();
        }
    });
    Duration::from_nanos(time.into_inner())
}
