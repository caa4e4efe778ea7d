//! The packets that have come for one stage, and which of its lanes are running one.

use std::collections::VecDeque;
use std::vec;
use std::vec::Vec;

use super::lanes::Lanes;
use super::outbox::Packet;

pub struct Inbox {
    /// One for each lane, or one for all.
    queues: Vec<VecDeque<Packet>>,
    is_busy: Vec<bool>,
    waiting: usize,
    /// How many packets have been taken, and how many have been run to their end.
    taken: u64,
    pub done: u64,
    /// Whether a recent packet took less time than it takes to hand its events to another thread.
    pub is_quick: bool,
    /// The packet in which a fault has ended the work of a stage whose packets are in order. Later ones give nothing.
    pub last_ticket: Option<u64>,
}

/// A packet that a lane is to run.
pub struct Claimed {
    pub packet: Packet,
    pub lane: usize,
    /// How many packets were taken before it.
    pub ticket: u64,
}

impl Inbox {
    pub fn new(lanes: &Lanes) -> Self {
        let (queues, is_busy) = (vec![VecDeque::new(); lanes.queues()], vec![false; lanes.count]);
        Self { queues, is_busy, waiting: 0, taken: 0, done: 0, is_quick: false, last_ticket: None }
    }

    pub fn push(&mut self, packet: Packet) {
        self.waiting += 1;
        self.queues[packet.lane].push_back(packet);
    }

    pub fn waiting(&self) -> usize {
        self.waiting
    }

    pub fn is_idle(&self) -> bool {
        self.waiting == 0 && self.taken == self.done
    }

    /// The free lane with the longest queue, and that queue.
    fn next(&self) -> Option<(usize, usize)> {
        let free = (0..self.is_busy.len()).filter(|&lane| self.waiting > 0 && !self.is_busy[lane]);
        let ready = free.map(|lane| (lane, lane % self.queues.len())).filter(|it| !self.queues[it.1].is_empty());
        ready.rev().max_by_key(|it| self.queues[it.1].len())
    }

    pub fn can_claim(&self) -> bool {
        self.waiting > 0 && self.next().is_some()
    }

    pub fn claim(&mut self) -> Option<Claimed> {
        let (lane, queue) = self.next()?;
        let claimed = Claimed { packet: self.queues[queue].pop_front()?, lane, ticket: self.taken };
        (self.is_busy[lane], self.waiting, self.taken) = (true, self.waiting - 1, self.taken + 1);
        Some(claimed)
    }

    pub fn release(&mut self, lane: usize) {
        (self.is_busy[lane], self.done) = (false, self.done + 1);
    }
}
