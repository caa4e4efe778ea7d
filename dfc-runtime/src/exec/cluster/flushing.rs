//! Sends a block when it is full, or when it has waited too long.

use super::hub::{Hub, Order};
use super::lanes::Division;
use super::outbox::Block;
use super::outbox::Packet;
use core::time::Duration;
use std::time::Instant;

/// How long a block that is not full waits for more events.
const LINGER: Duration = Duration::from_millis(10);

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
        let stage = self.lanes.partition_point(|lanes| lanes.first_block <= number) - 1;
        let lane = (number - self.lanes[stage].first_block) / count;
        let packet = match block.encoder.take() {
            Ok(bytes) if bytes.is_empty() => return,
            Ok(bytes) => {
                Packet { from, to: number % count, lane, events, bytes, pointers: core::mem::take(&mut block.pointers) }
            }
            Err(trouble) => return self.fail(&trouble),
        };
        let mut status = self.status();
        let window = &mut status.windows[number];
        (window.bytes, window.events) = (window.bytes + packet.weight(), window.events + events);
        block.most_events = window.packet_events();
        status.events_sent += if self.lanes[stage].division == Division::Packets { 0 } else { events };
        drop(status);
        if packet.to == from {
            self.update(|status| status.inboxes[stage].push(packet));
        } else {
            self.order(Order::Send(stage, packet));
        }
    }
}
