//! The timely dataflow: an exchange and a receiving operator for each stage, and one more for control messages.

use super::outbox::Packet;
use core::cell::RefCell;
use core::time::Duration;
use std::collections::VecDeque;
use std::io;
use std::rc::Rc;
use std::time::Instant;
use std::vec::Vec;

use timely::WorkerConfig;
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::{CommsGuard, initialize_networking_from_sockets};
use timely::communication::{Allocator, Hooks};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::Probe;
use timely::dataflow::operators::generic::Operator;
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::Worker;

use super::socket::Socket;

/// A timestamp has the number of barriers that have passed above this bit, and of packets since then below it.
const ROUND_SHIFT: u32 = 64;

type Packets = CapacityContainerBuilder<Vec<Packet>>;

pub struct Channel {
    input: InputHandle<u128, Packets>,
    probe: ProbeHandle<u128>,
    received: Rc<RefCell<VecDeque<Packet>>>,
    reached: u64,
}

/// A worker on the calling thread, with `count` channels. Dropping the guard joins timely's threads.
pub fn start(
    sockets: Vec<Option<Socket>>,
    index: usize,
    count: usize,
) -> io::Result<(Worker, Vec<Channel>, CommsGuard)> {
    let hooks = Hooks::default();
    let threads = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), hooks.spill.clone());
    let (mut builders, threads) = initialize_networking_from_sockets(threads, sockets, index, 1, hooks)?;
    let config = WorkerConfig::default().idle_spin(Duration::ZERO);
    // A worker with no clock never parks.
    let mut worker = Worker::new(config, Allocator::Tcp(builders.remove(0).build()), Some(Instant::now()));
    let channels = worker.dataflow::<u128, _, _>(|scope| {
        let channel = |_| {
            let (mut input, received) = (InputHandle::new(), Rc::new(RefCell::new(VecDeque::new())));
            let (exchange, queue) = (Exchange::new(|packet: &Packet| packet.to as u64), received.clone());
            let nothing = input.to_stream(scope).unary::<Packets, _, _, _>(exchange, "Stage", |_, _| {
                move |packets, _| packets.for_each(|_, packets| queue.borrow_mut().extend(packets.drain(..)))
            });
            Channel { input, probe: nothing.probe().0, received, reached: 0 }
        };
        (0..count).map(channel).collect()
    });
    Ok((worker, channels, threads))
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
        self.reached = round;
        self.input.advance_to(u128::from(round) << ROUND_SHIFT);
    }

    /// The last barrier that this process has reached, if all others have too and their packets have arrived.
    pub fn passed(&self) -> Option<u64> {
        (!self.probe.less_than(&(u128::from(self.reached) << ROUND_SHIFT))).then_some(self.reached)
    }
}
