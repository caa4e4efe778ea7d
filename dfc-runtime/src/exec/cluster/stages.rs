//! Runs the stages of one process on the packets that arrive, and takes them through a barrier.

use super::stage::Stages;
use core::sync::atomic::Ordering::Relaxed;
use std::sync::MutexGuard;
use std::time::Instant;
use std::vec::Vec;

use serde::{Deserialize, Serialize};

use super::hub::{Control, Status};
use super::inbox::Claimed;
use super::lock;
use super::outbox::Credit;
use super::pace::{JoinLoad, Standing};
use super::stage::Sender;
use crate::state::wire::{Decoder, Peers, Trouble, exchange};

/// It takes about this long to hand an event to another thread. A stage that needs less gains nothing from lanes.
const HANDOVER_NANOSECONDS: u128 = 25;

/// What one process tells the others at a barrier.
#[derive(Deserialize, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is summed over the processes by itself")]
struct Word {
    has_failed: bool,
    has_halted: bool,
    /// Whether nothing more will fire in it but the stages.
    is_done: bool,
    is_ending_combining: bool,
    has_emptied_combiners: bool,
    /// Whether it wants a checkpoint, and whether its sources are between two turns.
    wants_pause: bool,
    can_pause: bool,
    standing: Standing,
}

impl Stages<'_> {
    pub fn join_loads(&self) -> Vec<JoinLoad> {
        self.all.iter().flatten().flat_map(|lane| lane.stage.lock().join_loads()).collect()
    }

    /// Runs the packets that have come for the stages from `first` on. Those that come meanwhile wait for the next call.
    pub fn run_packets(&self, first: usize) -> Result<(), Trouble> {
        let hub = &*self.link.hub;
        hub.health()?;
        for stage in first..hub.lanes.len() {
            let waiting = hub.status().inboxes[stage].waiting();
            for _ in 0..waiting {
                let Some(claimed) = hub.status().inboxes[stage].claim() else { break };
                self.run_packet(stage, claimed)?;
            }
        }
        Ok(())
    }

    pub fn run_packet(&self, stage: usize, Claimed { packet, lane, ticket }: Claimed) -> Result<(), Trouble> {
        let (hub, own, processes) = (&*self.link.hub, &self.all[stage][lane], self.link.shard().count);
        let (started, mut out) =
            (Instant::now(), Sender { pointers: &packet.pointers, ..Sender::within_stages(self, stage + 1) });
        if !own.blocks.is_empty() {
            (out.blocks, out.ticket) = (&own.blocks, Some(ticket));
        }
        if !hub.is_aborted() {
            own.stage.lock().receive(&mut Decoder(&packet.bytes), out)?;
        }
        let is_quick = started.elapsed().as_nanos() < HANDOVER_NANOSECONDS * u128::from(packet.events);
        out.ticket.map_or(Ok(()), |ticket| out.pass_on(ticket, 0..own.blocks.len()))?;
        let (lanes, time) = (&hub.lanes[stage], started.elapsed());
        let block = lanes.first_block + packet.lane * processes + packet.to;
        hub.tell(packet.from, Control::Credit(block, Credit::new(&packet, time, lanes, processes)));
        hub.update(|status| {
            status.inboxes[stage].release(lane);
            status.inboxes[stage].is_quick |= is_quick;
        });
        Ok(())
    }

    /// Runs the stages from `first` on until `is_ready` holds, and sleeps while they have no packets.
    pub fn run_until(
        &self,
        first: usize,
        is_ready: impl Fn(&Status) -> bool,
    ) -> Result<MutexGuard<'_, Status>, Trouble> {
        let hub = &*self.link.hub;
        // With no workers, the packets would wait for as long as the caller finds no reason to.
        if hub.threads == 1 { self.run_packets(first) } else { hub.health() }?;
        loop {
            let mut status = hub.wait(|status| is_ready(status) || status.has_packets(first))?;
            if is_ready(&status) {
                return Ok(status);
            }
            let claimed = status.claim(first);
            drop(status);
            hub.health()?;
            claimed.map_or(Ok(()), |(stage, claimed)| self.run_packet(stage, claimed))?;
        }
    }

    /// Waits with all processes until what was sent before has been through every stage, and says whether the task is done or has
    /// paused for a checkpoint.
    ///
    /// `release_feeders` sends what the sources have combined. The stand-in has none, since a blocked source holds that.
    pub fn barrier(
        &self,
        release_feeders: Option<&dyn Fn(Sender<'_>)>,
        is_done: bool,
        can_pause: bool,
    ) -> Result<bool, Trouble> {
        let (link, hub) = (self.link, &*self.link.hub);
        let round = {
            let mut status = hub.status();
            (status.round, status.pause_until) = (status.round + 1, None);
            status.round
        };
        let has_emptied_combiners = link.is_ending_combining() && release_feeders.is_some();
        if let Some(release) = release_feeders {
            release(Sender::within_stages(self, 0));
        }
        // Only earlier places send to a stage, so each is done once those are and timely says that no more can come.
        for (stage, lanes) in hub.lanes.iter().enumerate() {
            let out = Sender::within_stages(self, stage);
            self.all[..stage].iter().flatten().for_each(|earlier| earlier.stage.lock().release(stage, out));
            for number in (lanes.first_block..).take(lanes.queues() * link.shard().count) {
                hub.dispatch(number, &mut hub.blocks[number].lock());
            }
            hub.reach(stage, round);
            let is_through = |status: &Status| status.passed[stage] >= round && status.inboxes[stage].is_idle();
            self.run_until(stage, is_through)?.first_open = stage + 1;
        }
        let events = core::mem::take(&mut hub.status().events_sent);
        let standing = lock(&self.pace).standing(events, &self.join_loads());
        let (has_failed, is_ending_combining) = (!hub.faults.is_empty(), link.is_ending_combining());
        let has_halted = hub.halted[0].load(Relaxed);
        // This also keeps a process from sending its next events before all have seen the last of these.
        let (wants_pause, can_pause) = (link.due.is_due(), can_pause && !hub.stop.is_stopped());
        let own = Word {
            has_failed,
            has_halted,
            is_done,
            is_ending_combining,
            has_emptied_combiners,
            wants_pause,
            can_pause,
            standing,
        };
        let all = exchange(link, &own)?;
        hub.faults.is_first_known.fetch_or(all.iter().any(|word| word.has_failed), Relaxed);
        hub.halted[0].fetch_or(all.iter().any(|word| word.has_halted), Relaxed);
        lock(&self.pace).plan(&all.iter().map(|word| word.standing).collect::<Vec<_>>());
        let is_ending_combining = all.iter().any(|word| word.is_ending_combining);
        if all.iter().all(|word| word.has_emptied_combiners) {
            link.send_held();
        } else if is_ending_combining {
            link.end_combining();
            hub.want_barrier();
        }
        let is_done = all.iter().all(|word| word.is_done);
        let is_paused =
            !(is_ending_combining || is_done) && all[0].wants_pause && all.iter().all(|word| word.can_pause);
        link.is_paused.store(is_paused, Relaxed);
        let is_over = !is_ending_combining && is_done || is_paused;
        // A process that is ahead may already be sending the events of the next task.
        if !is_over {
            hub.update(|status| status.first_open = 0);
        }
        Ok(is_over)
    }
}
