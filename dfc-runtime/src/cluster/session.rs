//! Moves events between the stages, while the flow is lent out to them.

use core::cell::RefCell;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;
use std::time::Instant;
use std::vec::Vec;

use serde::Serialize;

use super::channels::Packet;
use super::link::{Control, Link};
use crate::aggregate::internal::Keyed;
use crate::announcer::RUN_GOES_ON;
use crate::cause::Cause;
use crate::fault::{Fault, FaultKind};
use crate::streak::{Streak, Verdict};
use crate::wire::{Decoder, Encoder, Peers, Trouble};
use crate::{Shard, Stop, Summary, partition_of};

/// The events for one stage of one process go out at this size, or after `LINGER`.
const BLOCK_BYTES: usize = 64 << 10;
const LINGER: Duration = Duration::from_millis(20);

/// What a sender may have under way to one stage of one process.
const WINDOW_BYTES: usize = 2 << 20;

/// How long sources fire between looks at the network.
const TURN: Duration = Duration::from_millis(1);

/// A turn has no more, in case the sources become slow during it.
const MOST_PERIODS: u64 = 1 << 14;

/// How long an aggregate's events are combined before they are sent, and for how many keys.
const COMBINING: Duration = Duration::from_secs(1);
const MOST_COMBINED: usize = 1 << 18;

/// Fires a stage for each event of a block.
type Receive<'s> = &'s dyn Fn(usize, &mut Decoder<'_>, Sender<'_>) -> Result<(), Trouble>;

/// Sends what has been combined for a stage.
type Release<'s> = &'s dyn Fn(usize, Sender<'_>);

/// One task of a job.
pub struct Session<'s> {
    link: &'s Link,
    shard: Shard,
    stages: usize,
    receive: Receive<'s>,
    release: Release<'s>,
    /// For each stage and then each process.
    blocks: RefCell<Vec<Encoder>>,
}

/// How the code at one place sends its events.
#[derive(Clone, Copy)]
pub struct Sender<'s> {
    session: &'s Session<'s>,
    /// The stages from this one on come after that place, so they can run while it waits.
    first_later: usize,
}

impl<'s> Session<'s> {
    /// A session with nothing under way.
    pub fn new(link: &'s Link, receive: Receive<'s>, release: Release<'s>) -> Self {
        let (shard, stages) = (link.shard(), link.under_way.borrow().len());
        let blocks = core::iter::repeat_with(Encoder::default).take(stages * shard.count).collect();
        Self { link, shard, stages, receive, release, blocks: RefCell::new(blocks) }
    }

    fn sender(&self, first_later: usize) -> Sender<'_> {
        Sender { session: self, first_later }
    }

    /// Calls `fire` in process `process`, or in each in turn, and waits until all that follows is done everywhere.
    /// `first_later` is the first stage after the place that fires.
    pub fn fire(&self, process: Option<usize>, first_later: usize, mut fire: impl FnMut(Sender<'_>)) {
        for process in process.map_or(0..self.shard.count, |process| process..process + 1) {
            if self.shard.owns(process) {
                fire(self.sender(first_later));
            }
            self.settle();
        }
    }

    /// Gives the sources turns of some periods until `feed` says that they have ended, and waits for all that follows.
    pub fn feed(&self, stop: Option<&Stop>, mut feed: impl FnMut(u64, Sender<'_>) -> bool) {
        self.link.health.status().stop = stop.cloned();
        let (mut periods, mut turn) = (1, Instant::now());
        let (mut sent, mut released) = (turn, turn);
        while !self.link.is_halted.get() && feed(periods, self.sender(0)) {
            let fitting = u128::from(periods) * TURN.as_nanos() / turn.elapsed().as_nanos().max(1);
            periods = u64::try_from(fitting).unwrap_or(u64::MAX).clamp(1, MOST_PERIODS.min(2 * periods));
            if released.elapsed() > COMBINING {
                (0..self.stages).for_each(|stage| (self.release)(stage, self.sender(stage)));
                released = Instant::now();
            }
            if sent.elapsed() > LINGER {
                (0..self.stages).for_each(|stage| self.send_all(stage));
                sent = Instant::now();
            }
            self.work(0, false);
            turn = Instant::now();
        }
        self.link.health.status().stop = None;
        self.settle_watching(stop);
    }

    fn settle(&self) {
        self.settle_watching(None);
    }

    /// Only earlier places send to a stage, so each is done once those are and timely says that nothing more can come.
    fn settle_watching(&self, mut stop: Option<&Stop>) {
        let (link, round) = (self.link, self.link.rounds.get() + 1);
        link.rounds.set(round);
        link.step(false);
        for stage in 0..self.stages {
            (self.release)(stage, self.sender(stage));
            self.send_all(stage);
            link.channels.borrow_mut()[stage].reach(round);
            while !link.channels.borrow()[stage].has_passed(round) {
                if stop.take_if(|stop| stop.is_stopped()).is_some() {
                    link.tell_all(&Control::Halt);
                }
                self.work(stage, true);
            }
        }
        // Another process must not send its next events before this one has seen the last of these.
        let own = u8::from(!link.faults.borrow().is_empty());
        let has_failed = link.all_gather([own].into()).concat().contains(&1);
        link.has_failed.set(link.has_failed.get() || has_failed);
    }

    fn send_all(&self, stage: usize) {
        (0..self.shard.count).for_each(|process| self.send_block(stage, process, stage));
    }

    #[cold]
    fn send_block(&self, stage: usize, to: usize, first_later: usize) {
        let link = self.link;
        let bytes = self.blocks.borrow_mut()[stage * self.shard.count + to].take();
        let bytes = link.check(bytes);
        if bytes.is_empty() {
            return;
        }
        link.under_way.borrow_mut()[stage][to] += bytes.len();
        link.channels.borrow_mut()[stage].send(Packet { from: self.shard.index, to, bytes });
        self.work(first_later, false);
        while link.under_way.borrow()[stage][to] > WINDOW_BYTES {
            self.work(first_later, true);
        }
    }

    /// Runs the blocks that have come for the stages from `first` on. With `waits`, it sleeps if there are none.
    fn work(&self, first: usize, waits: bool) {
        self.link.step(false);
        let mut is_idle = true;
        for stage in first..self.stages {
            while let Some(Packet { from, bytes, .. }) = { self.link.channels.borrow()[stage].receive() } {
                self.link.check((self.receive)(stage, &mut Decoder(&bytes), self.sender(stage + 1)));
                self.link.tell(from, &Control::Done(stage, bytes.len()));
                is_idle = false;
            }
        }
        self.link.step(waits && is_idle);
    }
}

impl Sender<'_> {
    /// Which process this is.
    #[inline]
    #[must_use]
    pub fn shard(self) -> Shard {
        self.session.shard
    }

    /// Sends an event to a stage, in the process that owns `partition`.
    #[inline]
    pub fn send(self, stage: usize, partition: usize, event: impl FnOnce(&mut Encoder)) {
        let count = self.session.shard.count;
        let (to, mut blocks) =
            (if partition < count { partition } else { partition % count }, self.session.blocks.borrow_mut());
        let block = &mut blocks[stage * count + to];
        event(block);
        if block.bytes.len() >= BLOCK_BYTES {
            drop(blocks);
            self.session.send_block(stage, to, self.first_later);
        }
    }

    /// Sends each key that has been combined, with its queue.
    #[cold]
    pub fn send_combined<Q: Summary<Key: Serialize> + Serialize>(
        self,
        stage: usize,
        tag: u32,
        combined: &mut Keyed<Q>,
    ) {
        for entry in combined.take_all() {
            self.send(stage, partition_of(&entry.0, self.shard().count), |block| block.put(&(tag, &entry)));
        }
    }

    /// The same, once there are many.
    #[inline]
    pub fn limit_combined<Q: Summary<Key: Serialize> + Serialize>(
        self,
        stage: usize,
        tag: u32,
        combined: &mut Keyed<Q>,
    ) {
        if combined.unwatched_len() >= MOST_COMBINED {
            self.send_combined(stage, tag, combined);
        }
    }

    /// The tag of a block's next event. A slow stage notices here that a process has been lost.
    ///
    /// # Errors
    ///
    /// If the block is not as it was written.
    #[inline]
    pub fn next_tag(self, block: &mut Decoder<'_>) -> Result<Option<u32>, Trouble> {
        if self.session.link.health.has_closed.load(Relaxed) {
            self.session.link.step(false);
        }
        (!block.0.is_empty()).then(|| block.get()).transpose()
    }

    /// Whether a fault in this process has ended the run, so that nothing more may fire.
    #[inline]
    #[must_use]
    pub fn is_halted(self) -> bool {
        self.session.link.has_halting_fault.get()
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

    /// Notes a fault.
    #[cold]
    pub fn fail(self, fault: Fault) {
        let link = self.session.link;
        if fault.kind.halts() && !link.has_halting_fault.replace(true) {
            link.is_halted.set(true);
            link.tell_all(&Control::Halt);
        }
        if fault.kind != FaultKind::Unhandled || !link.has_failed.get() {
            link.faults.borrow_mut().push(fault);
        }
    }

    /// The same, for a fault that the run goes on after.
    #[cold]
    pub fn fail_aloud(self, fault: Fault) {
        self.session.link.announcer.borrow_mut().announce(&fault, RUN_GOES_ON);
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
