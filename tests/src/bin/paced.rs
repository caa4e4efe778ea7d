//! `paced SIZE SLOW [LIMIT]` runs `flows/paced.df` as a cluster of two threads, in which process `SLOW` has slow sources.
//!
//! With a `SLOW` of 2, process 1 is slow and its shard is the whole input.
//! It prints the sums of the two joins, the report, and the peak of the heap in bytes.

use std::error::Error;
use std::ops::Range;
use std::time::Duration;

use dfc_runtime::{Cluster, Shard};

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

mod flow {
    dfc_runtime::include_flow!("paced_threads");
}

struct App {
    is_slow: bool,
    is_lopsided: bool,
}

impl App {
    /// The next number that `shard` owns. A slow source stalls now and then, for longer than the others need to fill a join.
    fn next(&self, numbers: &mut Range<u64>, shard: Shard) -> Option<u64> {
        let is_own = |number| self.is_lopsided || shard.owns(usize::from(number % 2 == 1));
        let number = if self.is_lopsided && !self.is_slow { None } else { numbers.find(|&number| is_own(number)) }?;
        if self.is_slow && number % (numbers.end / 2) < 2 {
            std::thread::sleep(Duration::from_micros(numbers.end / 2 + 50_000));
        }
        Some(number)
    }
}

impl flow::Nodes for App {
    fn orders(&self, orders: &mut Range<u64>, shard: Shard) -> Option<flow::OrdersOut> {
        self.next(orders, shard).map(|id| flow::OrdersOut { id, price: id })
    }

    /// An order and its parcel are in different shards.
    fn parcels(&self, parcels: &mut Range<u64>, shard: Shard) -> Option<flow::ParcelsOut> {
        self.next(parcels, shard).map(|number| flow::ParcelsOut { id: number ^ 1, weight: 2 })
    }

    fn payments(&self, payments: &mut Range<u64>) -> Option<flow::PaymentsOut> {
        payments.next().map(|id| flow::PaymentsOut { id, paid: 1 })
    }

    fn pay(&self, _: u64, price: u64, paid: u64, settled: &mut u64) {
        *settled += price + paid;
    }

    fn ship(&self, _: u64, price: u64, weight: u64, shipped: &mut u64) {
        *shipped += price + weight;
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let numbers = std::env::args().skip(1).map(|argument| argument.parse()).collect::<Result<Vec<usize>, _>>()?;
    let [size, slow, ref limit @ ..] = numbers[..] else { return Err("two numbers are needed".into()) };
    let (ids, ports) = (0..size as u64, dfc_tests::free_ports(2));
    let process = |index| {
        let (orders, parcels, payments) = (ids.clone(), ids.clone(), ids.clone());
        let state = flow::State { orders, parcels, payments, settled: 0, shipped: 0 };
        let mut flow = flow::Flow::new(App { is_slow: index == slow.min(1), is_lopsided: slow == 2 }, state);
        for &limit in limit {
            flow.set_pay_limit(limit);
            flow.set_ship_limit(limit);
        }
        flow.run_cluster(&Cluster::new(&ports, index).secret("test")).map(|report| (report, flow.into_state()))
    };
    let (report, state) = std::thread::scope(|scope| {
        scope.spawn(|| process(1).is_ok());
        process(0)
    })?;
    println!("{} {}: {report}\n{}", state.settled, state.shipped, HEAP.peak_usage());
    Ok(())
}
