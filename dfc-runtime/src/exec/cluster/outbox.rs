//! Events collect in a block for each stage and process, and leave as a packet while its window has room.

use core::any::Any;
use core::time::Duration;
use std::sync::Arc;
use std::vec::Vec;

use serde::{Deserialize, Serialize};

use super::lanes::{Division, Lanes};
use crate::state::wire::Encoder;

/// A block is full at this size.
const BLOCK_BYTES: usize = 64 << 10;

/// What a sender may have under way to one stage of one process. Each lane gets its share, or two blocks.
const WINDOW_BYTES: usize = 2 << 20;

/// Nor may all senders together have more under way than the stage runs in this time, so that a `Stop` takes effect soon.
const WINDOW_TIME: Duration = Duration::from_millis(400);

/// The same for a stage whose packets never leave their process, so that a checkpoint need not wait long for it.
const LOCAL_WINDOW_TIME: Duration = Duration::from_millis(40);

/// A window holds at least so many packets for each lane that shares it.
const PACKETS_FOR_A_LANE: u64 = 2;
/// A lane holds its outputs back until its packet is through, so with several lanes the packets are this much smaller.
const SMALLER_PACKETS: u64 = 8;

/// How many events may be under way before the stage's speed is known.
const FIRST_EVENTS: u64 = 16;

/// Every event takes this lock, and only a flush or the stand-in thread ever contends for it. A spin lock is released by a
/// plain store, so it costs half of what `std`'s does.
pub type SharedBlock = spin::mutex::SpinMutex<Block, spin::Yield>;

/// Different threads fill neighbouring blocks, so each has cache lines of its own.
#[repr(align(128))]
pub struct Block {
    pub encoder: Encoder,
    pub pointers: Pointers,
    pub events: u64,
    /// It is full with this many bytes or events.
    pub(super) most_bytes: usize,
    pub(super) most_events: u64,
}

/// What has been sent from one block and not yet run.
#[derive(Clone, Copy)]
pub struct Window {
    pub(super) bytes: usize,
    pub(super) events: u64,
    most_bytes: usize,
    most_events: u64,
    /// Into how many packets it is divided.
    packets: u64,
    /// A stateless stage seems quick until it has filled the windows after it, so its own only doubles with each round trip.
    grows_slowly: bool,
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
    /// The queue of its stage that it waits in.
    pub lane: usize,
    /// How many events it holds, or 0 for a control message.
    pub events: u64,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    #[serde(skip)]
    pub pointers: Pointers,
}

/// What the events of a block point to, if that stays in its process. Their bytes have an index in place of each `Arc`.
#[derive(Clone, Default)]
pub struct Pointers(Vec<Arc<dyn Any + Send + Sync>>);

impl Pointers {
    pub const NONE: &Self = &Self(Vec::new());

    /// The index of `pointer`. Events in a row mostly have the same one.
    #[inline]
    pub fn add<T: Any + Send + Sync>(&mut self, pointer: &Arc<T>) -> usize {
        if self.0.last().is_none_or(|last| !core::ptr::addr_eq(Arc::as_ptr(last), Arc::as_ptr(pointer))) {
            self.0.push(pointer.clone());
        }
        self.0.len() - 1
    }

    pub fn get<T: Any + Send + Sync>(&self, index: usize) -> Option<Arc<T>> {
        self.0.get(index)?.clone().downcast().ok()
    }
}

impl Default for Block {
    fn default() -> Self {
        Self {
            encoder: Encoder::default(),
            pointers: Pointers::default(),
            events: 0,
            most_bytes: BLOCK_BYTES,
            most_events: 0,
        }
    }
}

impl Block {
    /// Moves the events of `later` to its end.
    pub fn append(&mut self, later: &mut Self) {
        self.encoder.bytes.append(&mut later.encoder.bytes);
        self.encoder.trouble = self.encoder.trouble.take().or(later.encoder.trouble.take());
        self.events += core::mem::take(&mut later.events);
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.encoder.bytes.len() >= self.most_bytes || self.events >= self.most_events
    }
}

impl Credit {
    /// For a packet that took `time` to run in one of `lanes`, in a job of this many processes.
    pub fn new(packet: &Packet, time: Duration, lanes: &Lanes, processes: usize) -> Self {
        let fitting = |window: Duration| u128::from(packet.events) * window.as_nanos() / time.as_nanos().max(1);
        let fitting = match lanes.division {
            Division::Packets => fitting(LOCAL_WINDOW_TIME).max(1) * lanes.count as u128,
            _ => fitting(WINDOW_TIME) / processes as u128,
        };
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
    pub fn new(lanes: &Lanes) -> Self {
        let (most_bytes, packets) = match lanes.division {
            Division::Packets => {
                (WINDOW_BYTES.max(2 * BLOCK_BYTES * lanes.count), PACKETS_FOR_A_LANE * lanes.count as u64)
            }
            _ if lanes.count == 1 => (WINDOW_BYTES, PACKETS_FOR_A_LANE),
            _ => ((WINDOW_BYTES / lanes.count).max(2 * BLOCK_BYTES), PACKETS_FOR_A_LANE * SMALLER_PACKETS),
        };
        Self {
            bytes: 0,
            events: 0,
            most_bytes,
            most_events: FIRST_EVENTS,
            packets,
            grows_slowly: lanes.division == Division::Packets,
        }
    }

    /// With how many events its block is full.
    pub fn packet_events(&self) -> u64 {
        self.most_events / self.packets
    }

    pub fn is_open(&self) -> bool {
        self.bytes <= self.most_bytes && self.events <= self.most_events
    }

    pub fn credit(&mut self, Credit { bytes, events, most_events }: Credit) {
        let most_events = if self.grows_slowly { most_events.min(self.most_events + events) } else { most_events };
        *self = Self { bytes: self.bytes - bytes, events: self.events - events, most_events, ..*self };
    }
}
