//! How generated code sends its events to later stages, and reports its failures.

use super::stage::Sender;
use core::sync::atomic::Ordering::Relaxed;

use spin::mutex::SpinMutexGuard;

use super::link::Link;
use super::lock;
use super::outbox::Block;
use super::stage::Stages;
use crate::Shard;
use crate::core::announcer::RUN_GOES_ON;
use crate::core::cause::Cause;
use crate::core::fault::{Fault, FaultKind};
use crate::core::streak::{Streak, Verdict};
use crate::exec::threads::blame::cancel;
use crate::state::wire::{Encoder, Peers, Trouble};

impl<'s> Sender<'s> {
    /// For code that already has the stages to itself.
    pub(super) fn within_stages(stages: &'s Stages<'s>, first_later: usize) -> Self {
        let (hub, shard) = (&*stages.link.hub, stages.link.shard());
        Self {
            stages,
            hub,
            blocks: &hub.blocks,
            halted: &hub.halted[first_later],
            shard,
            first_later,
            needs_baton: false,
        }
    }

    /// For the sources, beside which the stand-in may be running the stages.
    pub(super) fn for_sources(stages: &'s Stages<'s>) -> Self {
        Self { needs_baton: true, ..Self::within_stages(stages, 0) }
    }

    pub(super) fn link(self) -> &'s Link {
        self.stages.link
    }

    /// Which process this is.
    #[inline]
    #[must_use]
    pub fn shard(self) -> Shard {
        self.shard
    }

    /// The number of the block for a stage, in the process that owns `partition`.
    #[inline]
    pub(super) fn block_for(self, stage: usize, partition: usize) -> usize {
        let count = self.shard.count;
        stage * count + if partition < count { partition } else { partition % count }
    }

    /// Sends an event to a stage, in the process that owns `partition`.
    #[inline]
    pub fn send(self, stage: usize, partition: usize, event: impl FnOnce(&mut Encoder)) {
        let number = self.block_for(stage, partition);
        let mut block = self.blocks[number].lock();
        event(&mut block.encoder);
        block.events += 1;
        if block.is_full() {
            self.send_full(number, block);
        } else if block.events == 1 {
            self.hub.flush_later();
        }
    }

    /// Sends a block, and runs the later stages until its receiver has room for another.
    #[cold]
    fn send_full(self, number: usize, mut block: SpinMutexGuard<'_, Block, spin::Yield>) {
        let (stages, link) = (self.stages, self.link());
        link.hub.dispatch(number, &mut block);
        drop(block);
        let baton = self.needs_baton.then(|| lock(&stages.baton));
        let has_room = link.guard(|| stages.run_until(self.first_later, |status| status.windows[number].is_open()));
        drop(baton);
        // Unwinding is the only way out of a splay that never ends. Without it, the events of a failed job are dropped.
        if has_room.is_none() && link.can_unwind {
            cancel();
        }
    }

    /// Whether the stage may fire for its next event. Later stages get a turn first, so that a slow stage does not hold up
    /// its own outputs.
    ///
    /// # Errors
    ///
    /// If the job has failed.
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "it is in the loop over events, and nearly always two loads")]
    pub fn goes_on(&self) -> Result<bool, Trouble> {
        if self.hub.take_news() {
            self.stages.run_packets(self.first_later)?;
            if self.hub.is_aborted() {
                return Ok(false);
            }
        }
        Ok(!self.is_halted())
    }

    /// Whether a fault has ended the work of this place. Other stages still run the events that were sent before it.
    #[inline]
    #[must_use]
    pub fn is_halted(self) -> bool {
        self.halted.load(Relaxed)
    }

    /// Notes a failure with no handler.
    #[inline]
    pub fn unhandled(self, node: &'static str, streak: &mut Streak, cause: impl FnOnce() -> Cause) {
        match streak.fail() {
            Verdict::First => self.fail_aloud(Fault::unhandled(node, false, cause())),
            Verdict::Another => {}
            Verdict::TooMany => self.fail(Fault::unhandled(node, true, cause())),
        }
    }

    /// Notes a fault. One that makes the run incomplete ends the sources of every process.
    #[cold]
    pub fn fail(self, fault: Fault) {
        let is_incomplete = fault.kind != FaultKind::Unhandled;
        if fault.kind.halts() {
            [0, self.first_later].into_iter().for_each(|place| self.hub.halted[place].store(true, Relaxed));
        }
        self.hub.faults.note(fault);
        is_incomplete.then(|| self.hub.fire_stop());
    }

    /// The same, and tells the user at once.
    #[cold]
    pub fn fail_aloud(self, fault: Fault) {
        let outlook = if fault.kind == FaultKind::Unhandled { RUN_GOES_ON } else { "the other sources end too" };
        lock(&self.hub.faults.announcer).announce(&fault, outlook);
        self.fail(fault);
    }
}

/// Refuses a block.
///
/// # Errors
///
/// Always.
pub fn unknown_tag(tag: u32) -> Result<(), Trouble> {
    Err(std::format!("a block has an event of the unknown kind {tag}"))
}
