//! Runs the stages of one process on the packets that arrive, and takes them through a barrier.

use super::stage::Stages;
use core::sync::atomic::Ordering::Relaxed;
use std::time::Instant;
use std::vec::Vec;

use serde::{Deserialize, Serialize};

use super::hub::{Control, Order, Status};
use super::lock;
use super::outbox::Credit;
use super::pace::{JoinLoad, Standing};
use super::stage::Sender;
use crate::state::wire::{Decoder, Peers, Trouble, exchange};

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
        self.all.iter().flat_map(|stage| stage.lock().join_loads()).collect()
    }

    /// Runs the packets that have come for the stages from `first` on. Those that come meanwhile wait for the next call.
    pub fn run_packets(&self, first: usize) -> Result<(), Trouble> {
        let hub = &*self.link.hub;
        hub.health()?;
        for stage in first..hub.stages {
            let packets = core::mem::take(&mut hub.status().inboxes[stage]);
            for packet in packets {
                let started = Instant::now();
                if !hub.is_aborted() {
                    self.all[stage]
                        .lock()
                        .receive(&mut Decoder(&packet.bytes), Sender::within_stages(self, stage + 1))?;
                }
                let credit = Credit::new(&packet, started.elapsed(), self.link.shard().count);
                hub.tell(packet.from, Control::Credit(stage, credit));
            }
        }
        Ok(())
    }

    /// Runs the stages from `first` on until `is_ready` holds, and sleeps while they have no packets.
    pub fn run_until(&self, first: usize, is_ready: impl Fn(&Status) -> bool) -> Result<(), Trouble> {
        loop {
            self.run_packets(first)?;
            if is_ready(&*self.link.hub.wait(|status| is_ready(status) || status.has_packets(first))?) {
                return Ok(());
            }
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
        for stage in 0..hub.stages {
            let out = Sender::within_stages(self, stage);
            self.all[..stage].iter().for_each(|earlier| earlier.lock().release(stage, out));
            for number in (0..link.shard().count).map(|process| out.block_for(stage, process)) {
                hub.dispatch(number, &mut hub.blocks[number].lock());
            }
            hub.order(Order::Reach(stage, round));
            self.run_until(stage, |status| status.passed[stage] >= round)?;
            self.run_packets(stage)?;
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
        Ok(!is_ending_combining && is_done || is_paused)
    }
}
