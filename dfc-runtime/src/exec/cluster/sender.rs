//! How generated code sends its events to later stages, and reports its failures.

use super::stage::Sender;
use core::any::Any;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use std::sync::Arc;

use spin::mutex::SpinMutexGuard;

use super::lanes::Division;
use super::link::Link;
use super::lock;
use super::outbox::{Block, Pointers};
use super::stage::Stages;
use crate::Shard;
use crate::core::announcer::RUN_GOES_ON;
use crate::core::cause::Cause;
use crate::core::fault::{Fault, FaultKind};
use crate::core::streak::{Streak, Verdict};
use crate::exec::threads::blame::cancel;
use crate::state::wire::{Encoder, Peers, Trouble};

/// How many full blocks a lane may collect for one receiver before it has to wait for its turn.
const BLOCKS_AHEAD: u8 = 8;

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
            ticket: None,
            pointers: Pointers::NONE,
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
        let routes = &self.hub.lanes[stage].routes;
        *routes.get(partition).unwrap_or_else(|| &routes[partition % self.shard.count])
    }

    /// The `Arc` that an event has `index` in place of.
    ///
    /// # Errors
    ///
    /// If its packet has none there.
    #[inline]
    pub fn pointer<T: Any + Send + Sync>(self, index: usize) -> Result<Arc<T>, Trouble> {
        self.pointers.get(index).ok_or_else(|| "a block lacks what one of its events points to".into())
    }

    /// Whether the feeder fires the nodes of its stateless `stage` itself, in place of sending it events.
    #[inline]
    #[must_use]
    pub fn is_inline(self, stage: usize) -> bool {
        self.hub.is_inline[stage].load(Relaxed)
    }

    /// Sends an event to a stage, in the process that owns `partition`.
    #[inline]
    pub fn send(self, stage: usize, partition: usize, event: impl FnOnce(&mut Encoder)) {
        self.send_with_pointers(stage, partition, |encoder, _| event(encoder));
    }

    /// The same for an event that stays in this process, and so can keep its `Arc`s.
    #[inline]
    pub fn send_with_pointers(self, stage: usize, partition: usize, event: impl FnOnce(&mut Encoder, &mut Pointers)) {
        let number = self.block_for(stage, partition);
        let mut block = self.blocks[number].lock();
        let Block { encoder, pointers, .. } = &mut *block;
        event(encoder, pointers);
        block.events += 1;
        if block.is_full() {
            self.send_full(stage, number, block);
        } else if block.events == 1 {
            self.hub.flush_later();
        }
    }

    /// Sends a block, and runs the later stages until its receiver has room for another.
    #[cold]
    fn send_full(self, stage: usize, number: usize, mut block: SpinMutexGuard<'_, Block, spin::Yield>) {
        let (stages, link) = (self.stages, self.link());
        if self.ticket.is_none() {
            link.hub.dispatch(number, &mut block);
        }
        drop(block);
        let baton = self.needs_baton.then(|| lock(&stages.baton));
        let has_room = link.guard(|| match self.ticket {
            Some(ticket) => self.pass_on(ticket, number..number + 1),
            None if self.hub.lanes[stage].division == Division::Packets => self.wait_for_lanes(stage, number),
            None => self.wait_for_room(number),
        });
        drop(baton);
        // Unwinding is the only way out of a splay that never ends. Without it, the events of a failed job are dropped.
        if has_room.is_none() && link.can_unwind {
            cancel();
        }
    }

    fn wait_for_room(self, number: usize) -> Result<(), Trouble> {
        self.stages.run_until(self.first_later, |status| status.windows[number].is_open()).map(drop)
    }

    /// The same for a stateless stage. If that is quick, the feeder lets it catch up and then takes its work over.
    fn wait_for_lanes(self, stage: usize, number: usize) -> Result<(), Trouble> {
        if !core::mem::take(&mut self.hub.status().inboxes[stage].is_quick) {
            return self.wait_for_room(number);
        }
        self.stages.run_until(stage, |status| status.inboxes[stage].is_idle())?.inboxes[stage].is_quick = false;
        self.hub.is_inline[stage].store(!self.is_halted(), Relaxed);
        Ok(())
    }

    /// Waits until all earlier packets of a stateless stage are through. Says `false` if one of those has ended its work.
    fn wait_for_turn(self, ticket: u64, halts: bool) -> Result<bool, Trouble> {
        let stage = self.first_later - 1;
        let mut status = self.stages.run_until(self.first_later, |status| status.inboxes[stage].done == ticket)?;
        let last = &mut status.inboxes[stage].last_ticket;
        *last = last.or(halts.then_some(ticket));
        Ok(last.is_none_or(|last| last == ticket))
    }

    /// Moves the events in some of a lane's blocks to the hub's, once the lanes that have to go first have done so.
    pub(super) fn pass_on(self, ticket: u64, numbers: Range<usize>) -> Result<(), Trouble> {
        let is_ordered = self.hub.lanes[self.first_later - 1].division == Division::Packets;
        if is_ordered && !self.wait_for_turn(ticket, false)? {
            self.blocks[numbers].iter().for_each(|block| *block.lock() = Block::default());
            return Ok(());
        }
        let room = if is_ordered { BLOCKS_AHEAD } else { 1 };
        for number in numbers {
            let mut own = self.blocks[number].lock();
            if own.events == 0 {
                continue;
            }
            let mut shared = self.hub.blocks[number].lock();
            shared.append(&mut own);
            let is_full = shared.is_full();
            if is_full {
                self.hub.dispatch(number, &mut shared);
            } else {
                self.hub.flush_later();
            }
            own.most_bytes = shared.most_bytes * usize::from(room);
            own.most_events = shared.most_events.saturating_mul(room.into());
            drop((own, shared));
            if is_full {
                self.wait_for_room(number)?;
            }
        }
        Ok(())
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
            self.stages.run_packets(self.first_later).inspect_err(|_| self.hub.pass_on_news())?;
            if self.hub.is_aborted() {
                self.hub.pass_on_news();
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
            // Exactly the earlier events get through, and the earliest fault counts.
            let ticket = self.ticket.filter(|_| self.hub.lanes[self.first_later - 1].division == Division::Packets);
            if ticket.is_some_and(|ticket| self.link().guard(|| self.wait_for_turn(ticket, true)) == Some(false)) {
                return;
            }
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
