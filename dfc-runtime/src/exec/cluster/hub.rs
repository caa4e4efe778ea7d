//! What the threads of one process share: the packets on their way in and out, and what is known of the other processes.

use super::outbox::Packet;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::time::Duration;
use std::collections::VecDeque;
use std::string::String;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock};
use std::thread::Thread;
use std::time::Instant;
use std::vec::Vec;
use std::{format, vec};

use serde::{Deserialize, Serialize};

use super::faults::Faults;
use super::inbox::{Claimed, Inbox};
use super::lanes::{Division, Lanes};
use super::outbox::{Credit, SharedBlock, Window};
use super::{Cluster, lock};
use crate::Stop;
use crate::core::poison::unpoisoned;
use crate::exec::threads::blame::catch;
use crate::state::wire::Trouble;

#[derive(Clone, Deserialize, Serialize)]
pub enum Control {
    /// The sender has run a packet from the block with this number.
    Credit(usize, Credit),
    Gathered(#[serde(with = "serde_bytes")] Vec<u8>),
    /// The sender waits for the barrier with this number.
    Barrier(u64),
    /// The same for a checkpoint, for which each process lets its sources take this long to end their turn.
    Pause(u64, Duration),
    /// The sender's sources have ended, for this phase.
    SourcesEnded,
    /// The sender's `Stop` has fired.
    Halt {
        is_aborted: bool,
    },
    /// The sender is alive.
    Heartbeat,
    /// The job has failed, and why.
    Abort(String),
    /// The sender needs nothing more, so its connection may close.
    Bye,
}

/// Something for the network thread to do.
pub enum Order {
    Send(usize, Packet),
    Tell(usize, Control),
    /// This process has sent a stage all that comes before this barrier.
    Reach(usize, u64),
}

pub struct Hub {
    pub cluster: Cluster,
    pub stop: Stop,
    /// How many threads fire nodes.
    pub threads: usize,
    /// For each stage: its lanes, and whether its feeder fires its nodes itself in place of sending it packets.
    pub lanes: Vec<Lanes>,
    pub is_inline: Vec<AtomicBool>,
    pub faults: Faults,
    /// Whether a fault has ended the work of all entries, and then whether one has ended that of each stage.
    pub halted: Vec<AtomicBool>,
    /// For each stage, each of its queues, and each process. A block is locked before the status, never after it.
    pub blocks: Vec<SharedBlock>,
    pub network: OnceLock<Thread>,
    status: Mutex<Status>,
    changed: Condvar,
    /// Set when a stage that is running should pause between two events, to look at the status.
    has_news: AtomicBool,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "different threads set them")]
pub struct Status {
    pub orders: Vec<Order>,
    /// For each stage: the packets that have arrived, and the last barrier before which no more will.
    pub inboxes: Vec<Inbox>,
    pub passed: Vec<u64>,
    /// The first stage that workers may run. A barrier closes those that it has been through.
    pub first_open: usize,
    /// For each block.
    pub windows: Vec<Window>,
    /// When the blocks that are not full are sent.
    pub flush_at: Option<Instant>,
    /// How many events this process has sent since the last barrier.
    pub events_sent: u64,
    /// The last barrier that this process has begun, and the last that any process has asked for.
    pub round: u64,
    pub wanted_round: u64,
    /// Until when the next barrier waits for the sources.
    pub pause_until: Option<Instant>,
    pub peers: Vec<Peer>,
    /// Whether the `Stop` of any process has fired, and whether one has aborted.
    pub is_halted: bool,
    pub is_aborted: bool,
    /// Each process from which nothing more will come, and why. All that it sent has reached timely.
    pub closed: Vec<(usize, String)>,
    pub trouble: Option<Trouble>,
    /// Set when the run has come to its end here, and when it has ended well.
    pub is_closing: bool,
    pub is_leaving: bool,
    pub is_worker_gone: bool,
}

/// What a process has told this one.
#[derive(Clone, Default)]
pub struct Peer {
    pub gathered: VecDeque<Vec<u8>>,
    pub phases_ended: u64,
    pub has_left: bool,
}

impl Hub {
    pub fn new(cluster: Cluster, stop: Stop, divisions: &[Division], most_threads: usize) -> Self {
        let (count, threads, stages) = (cluster.hosts.len(), cluster.thread_count(), divisions.len());
        let lanes = Lanes::of(divisions, count, threads, most_threads.max(threads));
        let status = Status {
            inboxes: lanes.iter().map(Inbox::new).collect(),
            passed: vec![0; stages],
            windows: lanes.iter().flat_map(|it| vec![Window::new(it); it.queues() * count]).collect(),
            peers: vec![Peer::default(); count],
            ..Status::default()
        };
        let (blocks, (faults, network, changed, has_news)) =
            (status.windows.iter().map(|_| SharedBlock::default()).collect(), Default::default());
        let halted = (0..=stages).map(|_| AtomicBool::new(false)).collect();
        let is_inline = (0..stages).map(|_| AtomicBool::new(threads == 1)).collect();
        Self {
            cluster,
            stop,
            threads,
            lanes,
            is_inline,
            faults,
            halted,
            blocks,
            network,
            status: status.into(),
            changed,
            has_news,
        }
    }

    pub fn status(&self) -> MutexGuard<'_, Status> {
        lock(&self.status)
    }

    /// Changes the status, and wakes the threads that wait for a change.
    pub fn update(&self, change: impl FnOnce(&mut Status)) {
        let mut status = self.status();
        change(&mut status);
        if status.trouble.is_some() || status.is_aborted || status.has_packets(0) {
            self.has_news.store(true, Relaxed);
        }
        drop(status);
        self.changed.notify_all();
    }

    /// Waits until `is_ready` holds, or else until the job has failed.
    pub fn wait(&self, is_ready: impl Fn(&Status) -> bool) -> Result<MutexGuard<'_, Status>, Trouble> {
        let status = self.wait_regardless(|status| status.trouble.is_some() || is_ready(status));
        match &status.trouble {
            Some(trouble) if !is_ready(&status) => Err(trouble.clone()),
            _ => Ok(status),
        }
    }

    /// Waits until `is_ready` holds, even if the job has failed.
    pub fn wait_regardless(&self, is_ready: impl Fn(&Status) -> bool) -> MutexGuard<'_, Status> {
        unpoisoned(self.changed.wait_while(self.status(), |status| !is_ready(status)))
    }

    pub fn wait_at_most(&self, timeout: Duration, is_ready: impl Fn(&Status) -> bool) {
        drop(self.changed.wait_timeout_while(self.status(), timeout, |status| !is_ready(status)));
    }

    /// An error once the job has failed.
    pub fn health(&self) -> Result<(), Trouble> {
        self.status().trouble.clone().map_or(Ok(()), Err)
    }

    /// Whether packets have come, or the job has failed or been aborted, since this last gave `true`.
    #[inline]
    pub fn take_news(&self) -> bool {
        self.has_news.load(Relaxed) && self.has_news.swap(false, Relaxed)
    }

    /// Leaves the news for another thread to take.
    pub fn pass_on_news(&self) {
        self.has_news.store(true, Relaxed);
    }

    /// Ends the job because of something that happened in this process, unless it has already failed.
    #[cold]
    pub fn fail(&self, trouble: &str) {
        let trouble = format!("in {}: {trouble}", self.cluster.describe(self.cluster.index));
        self.update(|status| _ = status.trouble.get_or_insert(trouble));
        self.wake_network();
    }

    /// Ends this process's sources. The callbacks are the user's, and the only way to wake a source that is blocked.
    pub fn fire_stop(&self) {
        drop(catch(|| self.stop.stop()));
        self.wake_network();
    }

    pub fn is_aborted(&self) -> bool {
        self.stop.is_aborted() || self.status().is_aborted
    }

    pub fn wake_network(&self) {
        self.network.get().into_iter().for_each(Thread::unpark);
    }

    pub fn order(&self, order: Order) {
        self.status().orders.push(order);
        self.wake_network();
    }

    /// Says that this process has sent `stage` all that comes before barrier number `round`.
    pub fn reach(&self, stage: usize, round: u64) {
        if self.cluster.hosts.len() == 1 {
            self.status().passed[stage] = round;
        } else {
            self.order(Order::Reach(stage, round));
        }
    }

    pub fn tell(&self, to: usize, message: Control) {
        if to == self.cluster.index {
            self.update(|status| status.hear(to, message));
        } else {
            self.order(Order::Tell(to, message));
        }
    }

    pub fn tell_all(&self, message: &Control) {
        (0..self.cluster.hosts.len()).for_each(|process| self.tell(process, message.clone()));
    }

    /// Asks every process to take part in the next barrier.
    pub fn want_barrier(&self) {
        let status = self.status();
        let next = (!status.is_barrier_wanted()).then_some(status.round + 1);
        drop(status);
        next.into_iter().for_each(|round| self.tell_all(&Control::Barrier(round)));
    }
}

impl Status {
    pub fn hear(&mut self, from: usize, message: Control) {
        match message {
            Control::Credit(block, credit) => self.windows[block].credit(credit),
            Control::Gathered(bytes) => self.peers[from].gathered.push_back(bytes),
            Control::Barrier(round) => self.wanted_round = self.wanted_round.max(round),
            Control::Pause(round, _) if round <= self.round => {}
            Control::Pause(round, patience) => {
                (self.wanted_round, self.pause_until) = (round, Some(Instant::now() + patience));
            }
            Control::SourcesEnded => self.peers[from].phases_ended += 1,
            Control::Halt { is_aborted } => (self.is_halted, self.is_aborted) = (true, self.is_aborted || is_aborted),
            Control::Heartbeat => {}
            Control::Abort(trouble) => _ = self.trouble.get_or_insert(trouble),
            Control::Bye => self.peers[from].has_left = true,
        }
    }

    /// Whether a stage from `first` on has a packet and a free lane for it.
    pub fn has_packets(&self, first: usize) -> bool {
        self.inboxes.iter().skip(first).any(Inbox::can_claim)
    }

    /// Such a packet and its stage. Later stages come first, since earlier ones may be waiting for them.
    pub fn claim(&mut self, first: usize) -> Option<(usize, Claimed)> {
        (first..self.inboxes.len()).rev().find_map(|stage| Some((stage, self.inboxes[stage].claim()?)))
    }

    pub fn is_barrier_wanted(&self) -> bool {
        self.wanted_round > self.round
    }
}
