//! The timely dataflow: an exchange and a receiving operator for each stage, and one more for control messages.

use core::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::rc::Rc;
use std::vec::Vec;

use serde::{Deserialize, Serialize};
use timely::WorkerConfig;
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{Allocator, Hooks};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::Probe;
use timely::dataflow::operators::generic::Operator;
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::Worker;

use super::socket::Socket;

/// A timestamp has the number of barriers that have passed above this bit, and of packets since then below it.
const ROUND_SHIFT: u32 = 40;

#[derive(Clone, Deserialize, Serialize)]
pub struct Packet {
    pub from: usize,
    pub to: usize,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

type Packets = CapacityContainerBuilder<Vec<Packet>>;

pub struct Channel {
    input: InputHandle<u64, Packets>,
    probe: ProbeHandle<u64>,
    received: Rc<RefCell<VecDeque<Packet>>>,
}

/// A worker on the calling thread, with `count` channels.
pub fn start(sockets: Vec<Option<Socket>>, index: usize, count: usize) -> io::Result<(Worker, Vec<Channel>)> {
    let hooks = Hooks::default();
    let threads = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), hooks.spill.clone());
    let (mut builders, threads) = initialize_networking_from_sockets(threads, sockets, index, 1, hooks)?;
    // Its destructor panics unless every peer ends as timely would. The threads end with their sockets anyway.
    core::mem::forget(threads);
    let mut worker = Worker::new(WorkerConfig::default(), Allocator::Tcp(builders.remove(0).build()), None);
    let channels = worker.dataflow::<u64, _, _>(|scope| {
        let channel = |_| {
            let (mut input, received) = (InputHandle::new(), Rc::new(RefCell::new(VecDeque::new())));
            let (exchange, queue) = (Exchange::new(|packet: &Packet| packet.to as u64), received.clone());
            let nothing = input.to_stream(scope).unary::<Packets, _, _, _>(exchange, "Stage", |_, _| {
                move |packets, _| packets.for_each(|_, packets| queue.borrow_mut().extend(packets.drain(..)))
            });
            Channel { input, probe: nothing.probe().0, received }
        };
        (0..count).map(channel).collect()
    });
    Ok((worker, channels))
}

impl Channel {
    /// Timely holds a packet back until its time is over.
    pub fn send(&mut self, packet: Packet) {
        self.input.send(packet);
        self.input.advance_to(self.input.time() + 1);
    }

    pub fn receive(&self) -> Option<Packet> {
        self.received.borrow_mut().pop_front()
    }

    /// Says that this process has sent all that comes before barrier number `round`.
    pub fn reach(&mut self, round: u64) {
        self.input.advance_to(round << ROUND_SHIFT);
    }

    /// Whether every process has, and all of it has been received here.
    pub fn has_passed(&self, round: u64) -> bool {
        !self.probe.less_than(&(round << ROUND_SHIFT)) && self.received.borrow().is_empty()
    }
}
