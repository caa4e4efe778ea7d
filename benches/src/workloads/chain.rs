//! 10 million numbers through 8 cheap stages, one of which fails 1% of them into a handler.

use rayon::prelude::*;

use super::{Numbers, batched_channels, numbers, pool};
use crate::race::race;

mod flow {
    dfc_runtime::include_flow!("chain");
}

mod blocks {
    dfc_runtime::include_flow!("chain_blocks");
}

mod threaded {
    dfc_runtime::include_flow!("chain_threads");
}

pub struct Rejected;

fn scale(x: u64) -> u64 {
    x.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn fold(x: u64) -> u64 {
    x ^ (x >> 29)
}

fn offset(x: u64) -> u64 {
    x.wrapping_add(12345)
}

fn check(x: u64) -> Result<u64, Rejected> {
    if x.is_multiple_of(100) { Err(Rejected) } else { Ok(x) }
}

fn turn(x: u64) -> u64 {
    x.rotate_left(17)
}

fn square(x: u64) -> u64 {
    x.wrapping_mul(x | 1)
}

fn mask(x: u64) -> u64 {
    x ^ (x >> 32)
}

/// Every stage before the sink. `Err` has the input of `check`.
fn fused(x: u64) -> Result<u64, u64> {
    let x = offset(fold(scale(x)));
    check(x).map(|x| mask(square(turn(x)))).map_err(|_| x)
}

#[derive(Clone, Copy, Default)]
struct Totals {
    sum: u64,
    rejected: u64,
}

impl Totals {
    fn add(&mut self, result: Result<u64, u64>) {
        match result {
            Ok(x) => self.sum = self.sum.wrapping_add(x),
            Err(x) => self.rejected = self.rejected.wrapping_add(x),
        }
    }

    fn checksum(self) -> u64 {
        self.sum ^ self.rejected.rotate_left(1)
    }
}

struct App;

macro_rules! nodes {
    ($flow:ident) => {
        impl $flow::Nodes for App {
            fn read(&self, input: &mut Numbers) -> Option<u64> {
                input.next()
            }

            fn scale(&self, x: u64) -> u64 {
                scale(x)
            }

            fn fold(&self, x: u64) -> u64 {
                fold(x)
            }

            fn offset(&self, x: u64) -> u64 {
                offset(x)
            }

            fn check(&self, x: u64) -> Result<u64, Rejected> {
                check(x)
            }

            fn turn(&self, x: u64) -> u64 {
                turn(x)
            }

            fn square(&self, x: u64) -> u64 {
                square(x)
            }

            fn mask(&self, x: u64) -> u64 {
                mask(x)
            }

            fn sum(&self, x: u64, sum: &mut u64) {
                *sum = sum.wrapping_add(x);
            }

            fn reject(&self, x: u64, rejected: &mut u64) {
                *rejected = rejected.wrapping_add(x);
            }
        }
    };
}

nodes!(flow);
nodes!(blocks);
nodes!(threaded);

pub fn run() {
    let input = numbers(10_000_000);
    let (one, two) = (pool(1), pool(2));
    race(
        "chain",
        input.len(),
        &[
            ("hand loop", &|| by_hand(input)),
            ("dfc", &|| with_dfc(input)),
            ("dfc --schedule blocks", &|| with_blocks(input)),
            ("dfc, 2 threads", &|| with_threads(input)),
            ("batched channels, 2 threads", &|| with_channels(input)),
            ("rayon, 1 thread", &|| one.install(|| with_rayon(input))),
            ("rayon, 2 threads", &|| two.install(|| with_rayon(input))),
            #[cfg(feature = "peers")]
            ("dfir_rs", &|| peers::dfir(input)),
            #[cfg(feature = "peers")]
            ("timely, stages fused", &|| peers::timely(input)),
            #[cfg(feature = "peers")]
            ("tokio, a task for each stage", &|| peers::tokio(input)),
        ],
    );
}

#[inline(never)]
fn by_hand(input: &[u64]) -> u64 {
    let mut totals = Totals::default();
    for &x in input {
        totals.add(fused(x));
    }
    totals.checksum()
}

#[inline(never)]
fn with_dfc(input: &'static [u64]) -> u64 {
    let mut flow = flow::Flow::new(App, flow::State { input: input.iter().copied(), sum: 0, rejected: 0 });
    flow.run().expect("every failure is handled");
    Totals { sum: flow.state().sum, rejected: flow.state().rejected }.checksum()
}

#[inline(never)]
fn with_blocks(input: &'static [u64]) -> u64 {
    let mut flow = blocks::Flow::new(App, blocks::State { input: input.iter().copied(), sum: 0, rejected: 0 });
    flow.run().expect("every failure is handled");
    Totals { sum: flow.state().sum, rejected: flow.state().rejected }.checksum()
}

#[inline(never)]
fn with_threads(input: &'static [u64]) -> u64 {
    let mut flow = threaded::Flow::new(App, threaded::State { input: input.iter().copied(), sum: 0, rejected: 0 });
    flow.run_threads(2).expect("every failure is handled");
    Totals { sum: flow.state().sum, rejected: flow.state().rejected }.checksum()
}

fn with_channels(input: &[u64]) -> u64 {
    let add = |mut totals: Totals, result| {
        totals.add(result);
        totals
    };
    batched_channels(input, fused, Totals::default(), add).checksum()
}

fn with_rayon(input: &[u64]) -> u64 {
    let parts = input.par_iter().fold(Totals::default, |mut totals, &x| {
        totals.add(fused(x));
        totals
    });
    let both = |mut one: Totals, other: Totals| {
        one.add(Ok(other.sum));
        one.add(Err(other.rejected));
        one
    };
    parts.reduce(Totals::default, both).checksum()
}

#[cfg(feature = "peers")]
#[expect(clippy::inline_always, reason = "it is in the code that DFIR generates")]
mod peers {
    use timely::dataflow::operators::vec::Map;

    use super::{Totals, check, fold, fused, mask, offset, scale, square, turn};
    use crate::workloads::peers::{self, task};

    pub fn dfir(input: &'static [u64]) -> u64 {
        let mut totals = Totals::default();
        let sink = &mut totals;
        dfir_rs::dfir_syntax! {
            source_iter(input.iter().copied()) -> map(scale) -> map(fold) -> map(offset)
                -> map(|x| check(x).map_err(|_| x)) -> map(|x| x.map(turn)) -> map(|x| x.map(square))
                -> map(|x| x.map(mask)) -> for_each(|result| sink.add(result));
        }
        .run_available_sync();
        totals.checksum()
    }

    pub fn timely(input: &'static [u64]) -> u64 {
        peers::timely(input.iter().copied(), |numbers| numbers.map(fused), Totals::add).checksum()
    }

    pub fn tokio(input: &'static [u64]) -> u64 {
        let stages = |numbers| {
            let numbers = task(task(task(numbers, |x| [scale(x)]), |x| [fold(x)]), |x| [offset(x)]);
            let results = task(numbers, |x| [check(x).map_err(|_| x)]);
            task(task(task(results, |x| [x.map(turn)]), |x| [x.map(square)]), |x| [x.map(mask)])
        };
        peers::tokio(input.iter().copied(), stages, Totals::add).checksum()
    }
}
