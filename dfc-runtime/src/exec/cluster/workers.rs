//! The threads that run the stages beside the one that fires the sources.

use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use core::time::Duration;
use std::time::Instant;
use std::vec::Vec;
use std::{format, thread};

use super::hub::Status;
use super::stage::Stages;
use crate::state::wire::Trouble;

/// How long packets wait for the sources' turn to end, before the stand-in runs them.
const GRACE: Duration = Duration::from_millis(4);

/// These threads run nodes that were written for the stack of a main thread. Only what is used takes memory.
const STACK_BYTES: usize = 32 << 20;

/// Calls `work` while so many threads run `helper`, which ends once its flag is set.
pub fn beside(
    stages: &Stages<'_>,
    (name, count): (&str, usize),
    helper: &(dyn Fn(&AtomicBool) + Sync),
    work: impl FnOnce() -> Result<(), Trouble>,
) {
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let builder = || thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
        let helpers: Vec<_> = (0..count).map(|_| builder().spawn_scoped(scope, || helper(&is_over))).collect();
        stages.link.guard(|| match helpers.iter().find_map(|helper| helper.as_ref().err()) {
            Some(error) => Err(format!("cannot start a thread: {error}")),
            None => work(),
        });
        stages.link.hub.update(|_| is_over.store(true, Relaxed));
        helpers.iter().flatten().for_each(|helper| helper.thread().unpark());
        helpers.into_iter().flatten().for_each(|helper| drop(helper.join()));
    });
}

/// Runs packets as soon as they come.
pub fn worker(stages: &Stages<'_>, is_over: &AtomicBool) {
    let hub = &*stages.link.hub;
    stages.link.guard(|| {
        loop {
            let mut status =
                hub.wait(|status: &Status| is_over.load(Relaxed) || status.has_packets(status.first_open))?;
            if is_over.load(Relaxed) || status.trouble.is_some() {
                return Ok(());
            }
            let first = status.first_open;
            let claimed = status.claim(first);
            drop(status);
            claimed.map_or(Ok(()), |(stage, claimed)| stages.run_packet(stage, claimed))?;
        }
    });
}

/// Runs the stages, and takes part in barriers, whenever one turn of the sources goes on for too long. `turns` counts them.
pub fn stand_in(stages: &Stages<'_>, turns: &AtomicU64, is_over: &AtomicBool) {
    let (link, hub) = (stages.link, &*stages.link.hub);
    let is_over = || is_over.load(Relaxed);
    let mut long_turn = None;
    while hub.wait(|status| is_over() || status.has_packets(0) || status.is_barrier_wanted()).is_ok() {
        let turn = turns.load(Relaxed);
        if long_turn.take() != Some(turn) {
            // It is woken early only when it is no longer needed.
            thread::park_timeout(GRACE);
        }
        if is_over() || hub.health().is_err() {
            return;
        }
        let Some(_baton) = (turns.load(Relaxed) == turn).then(|| stages.baton.try_lock().ok()).flatten() else {
            continue;
        };
        link.guard(|| {
            stages.run_packets(0)?;
            // Combining can end only when the blocked source gives up its combiners, so that barrier has to wait for it.
            if !link.is_ending_combining() && hub.status().pause_until.is_none_or(|until| until <= Instant::now()) {
                long_turn = Some(turn);
                if hub.status().is_barrier_wanted() {
                    stages.barrier(None, false, false)?;
                }
            }
            Ok(())
        });
    }
}
