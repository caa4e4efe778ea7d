//! Events collect in a block for each stage and process, and leave as a packet while its window has room.

use core::time::Duration;
use std::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::state::wire::Encoder;

/// A block is full at this size.
const BLOCK_BYTES: usize = 64 << 10;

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
    pub(super) most_events: u64,
}

/// What has been sent from one block and not yet run.
#[derive(Clone, Copy)]
pub struct Window {
    pub(super) bytes: usize,
    pub(super) events: u64,
    pub(super) most_events: u64,
}

/// What a receiver returns for a packet that it has run.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Credit {
    pub(super) bytes: usize,
    pub(super) events: u64,
    pub(super) most_events: u64,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Packet {
    pub from: usize,
    pub to: usize,
    /// How many events it holds, or 0 for a control message.
    pub events: u64,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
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
    pub fn weight(&self) -> usize {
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
