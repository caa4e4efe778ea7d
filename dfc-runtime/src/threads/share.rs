//! Shares out a batch that has turned out to be a lot of work, such as the outputs of one splay.

use core::time::Duration;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Instant;
use std::vec::Vec;

use crossbeam_channel::{Receiver, Sender};

use super::batch::{Batch, Piece};
use super::blame::cancel;
use super::pace::nanoseconds;
use super::run::Run;

/// So many that the helpers finish at about the same time.
const CHUNKS_PER_WORKER: usize = 32;

/// Gives what a chunk sends, a full batch at a time.
pub type Deliver<'d, O> = &'d dyn Fn(Batch<O>);

/// Has helper threads do `work` on chunks of `pieces`, and gives the results to `deliver` in order, on this thread.
/// Returns the sum of the helpers' times.
///
/// Helpers take the chunks in order and wait while their results do, so a long splay does not pile up. That is why they
/// are not a pool's: `deliver` may need helpers of its own.
pub fn share<'b, I: Send, O: Send>(
    run: &Run,
    pieces: Vec<Piece<'b, I>>,
    work: &(dyn Fn(Piece<'b, I>, Deliver<'_, O>) + Sync),
    deliver: &mut dyn FnMut(Batch<O>),
) -> Duration {
    let items: usize = pieces.iter().map(|piece| piece.items.len()).sum();
    let (queue, waiting) = crossbeam_channel::unbounded::<(Piece<'b, I>, Sender<Batch<O>>)>();
    let results = chunks(pieces, items.div_ceil(CHUNKS_PER_WORKER * run.threads.workers)).into_iter().map(|chunk| {
        let (sender, results) = crossbeam_channel::bounded(1);
        drop(queue.send((chunk, sender)));
        results
    });
    let (results, time): (Vec<Receiver<Batch<O>>>, _) = (results.collect(), AtomicU64::new(0));
    let help = || {
        // The sender outlives the guard, so a panic is known before its chunk seems to have ended.
        for (chunk, sender) in waiting.try_iter() {
            let started = Instant::now();
            run.guard(|| {
                run.leave_if_panicked();
                work(chunk, &|batch| sender.send(batch).unwrap_or_else(|_| cancel()));
            });
            time.fetch_add(nanoseconds(started.elapsed()), Relaxed);
        }
        run.helpers.fetch_sub(1, Relaxed);
    };
    thread::scope(|scope| {
        let (mut started, workers) = (0, run.threads.workers);
        for batches in results {
            // One helper at least, and more as other batches are done with theirs.
            while started == 0 || started < workers && run.helpers.load(Relaxed) < workers && !waiting.is_empty() {
                run.helpers.fetch_add(1, Relaxed);
                scope.spawn(help);
                started += 1;
            }
            batches.into_iter().for_each(&mut *deliver);
            run.leave_if_panicked();
        }
    });
    Duration::from_nanos(time.into_inner())
}

fn chunks<I>(pieces: Vec<Piece<'_, I>>, size: usize) -> Vec<Piece<'_, I>> {
    let mut chunks = Vec::new();
    for Piece { mut fault, items, copies } in pieces {
        let mut items = items.into_iter();
        while items.len() > 0 || fault.is_some() {
            chunks.push(Piece { fault: fault.take(), items: items.by_ref().take(size).collect(), copies });
        }
    }
    chunks
}
