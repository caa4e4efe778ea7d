//! Events collect in a block for each stage and process. A block leaves when it is full, or when it has waited too long.

use core::time::Duration;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::channels::Packet;
use super::hub::{Hub, Order};
use crate::wire::Encoder;

/// A block is full at this size.
const BLOCK_BYTES: usize = 64 << 10;

/// How long a block that is not full waits for more events.
const LINGER: Duration = Duration::from_millis(10);

/// What a sender may have under way to one stage of one process.
const WINDOW_BYTES: usize = 2 << 20;

/// Nor may all senders together have more under way than the stage runs in this time, so that a `Stop` takes effect soon.
const WINDOW_TIME: Duration = Duration::from_millis(400);

/// How many events may be under way before the stage's speed is known.
const FIRST_EVENTS: u64 = 16;

/// Every event takes this lock, and only a flush or the stand-in thread ever contends for it. A spin lock is released by a
/// plain store, so it costs half of what `std`'s does.
pub type SharedBlock = spin::mutex::SpinMutex<Block, spin::Yield>;

#[derive(Default)]
pub struct Block {
    pub encoder: Encoder,
    pub events: u64,
    /// It is also full with this many events, which is half of its window.
    most_events: u64,
}

/// What has been sent from one block and not yet run.
#[derive(Clone, Copy)]
pub struct Window {
    bytes: usize,
    events: u64,
    most_events: u64,
}

/// What a receiver returns for a packet that it has run.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Credit {
    bytes: usize,
    events: u64,
    most_events: u64,
}

impl Block {
    #[inline]
    pub fn is_full(&self) -> bool {
        self.encoder.bytes.len() >= BLOCK_BYTES || self.events >= self.most_events
    }
}

impl Credit {
    /// For a packet that took `time` to run, in a job of this many processes.
    pub fn new(packet: &Packet, time: Duration, processes: usize) -> Self {
        let fitting = u128::from(packet.events) * WINDOW_TIME.as_nanos() / time.as_nanos().max(1) / processes as u128;
        Self { bytes: packet.weight(), events: packet.events, most_events: fitting.try_into().unwrap_or(u64::MAX) }
    }
}

impl Packet {
    /// How many bytes of the window it takes. Many small packets take more memory than their events do.
    fn weight(&self) -> usize {
        self.bytes.len() + size_of::<Self>()
    }
}

impl Window {
    pub fn new() -> Self {
        Self { bytes: 0, events: 0, most_events: FIRST_EVENTS }
    }

    pub fn is_open(&self) -> bool {
        self.bytes <= WINDOW_BYTES && self.events <= self.most_events
    }

    pub fn credit(&mut self, Credit { bytes, events, most_events }: Credit) {
        *self = Self { bytes: self.bytes - bytes, events: self.events - events, most_events };
    }
}

impl Hub {
    /// Has the network thread flush the blocks soon. It is called when a block gets its first event.
    #[cold]
    pub fn flush_later(&self) {
        let mut status = self.status();
        if status.flush_at.is_none() {
            status.flush_at = Some(Instant::now() + LINGER);
            drop(status);
            self.wake_network();
        }
    }

    /// Sends the blocks that are not full. One that is in use, or whose receiver is behind, is tried again later.
    pub fn flush(&self) {
        self.status().flush_at = None;
        for (number, block) in self.blocks.iter().enumerate() {
            match block.try_lock() {
                Some(block) if block.events == 0 => {}
                Some(mut block) if self.status().windows[number].is_open() => self.dispatch(number, &mut block),
                _ => self.flush_later(),
            }
        }
    }

    /// Sends the events of `block` to where block number `number` goes. The caller's lock keeps packets in order.
    pub fn dispatch(&self, number: usize, block: &mut Block) {
        let (count, from, events) = (self.cluster.hosts.len(), self.cluster.index, core::mem::take(&mut block.events));
        let packet = match block.encoder.take() {
            Ok(bytes) if bytes.is_empty() => return,
            Ok(bytes) => Packet { from, to: number % count, events, bytes },
            Err(trouble) => return self.fail(&trouble),
        };
        let mut status = self.status();
        let window = &mut status.windows[number];
        (window.bytes, window.events) = (window.bytes + packet.weight(), window.events + events);
        block.most_events = window.most_events / 2;
        status.events_sent += events;
        drop(status);
        if packet.to == from {
            self.update(|status| status.inboxes[number / count].push_back(packet));
        } else {
            self.order(Order::Send(number / count, packet));
        }
    }
}
