//! A million numbers, each of which gives 0 to 16 outputs for two more stages.

use dfc_runtime::Splay;
use rayon::prelude::*;

use super::{Numbers, numbers, pool};
use crate::race::race;

mod flow {
    dfc_runtime::include_flow!("splay");
}

pub fn expand(x: u64) -> impl Iterator<Item = u64> {
    (0..x % 17).map(move |index| x.wrapping_add(index))
}

pub fn scramble(x: u64) -> u64 {
    let x = x.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    x ^ (x >> 29)
}

pub fn add(sum: &mut u64, x: u64) {
    *sum = sum.wrapping_add(x);
}

struct App;

impl flow::Nodes for App {
    fn read(&self, input: &mut Numbers) -> Option<u64> {
        input.next()
    }

    fn expand(&self, x: u64, out: &mut impl Splay<u64>) {
        out.extend(expand(x));
    }

    fn scramble(&self, x: u64) -> u64 {
        scramble(x)
    }

    fn sum(&self, x: u64, sum: &mut u64) {
        add(sum, x);
    }
}

pub fn run() {
    let input = numbers(1_000_000);
    let (one, two) = (pool(1), pool(2));
    race(
        "splay",
        input.len(),
        &[
            ("hand loop", &|| by_hand(input)),
            ("dfc", &|| with_dfc(input)),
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
pub fn by_hand(input: &[u64]) -> u64 {
    let mut sum = 0;
    for &x in input {
        for output in expand(x) {
            add(&mut sum, scramble(output));
        }
    }
    sum
}

#[inline(never)]
fn with_dfc(input: &'static [u64]) -> u64 {
    let mut flow = flow::Flow::new(App, flow::State { input: input.iter().copied(), sum: 0 });
    flow.run().expect("nothing fails");
    flow.state().sum
}

fn with_rayon(input: &[u64]) -> u64 {
    input.par_iter().map(|&x| expand(x).map(scramble).fold(0, u64::wrapping_add)).reduce(|| 0, u64::wrapping_add)
}

#[cfg(feature = "peers")]
#[expect(clippy::inline_always, reason = "it is in the code that DFIR generates")]
mod peers {
    use timely::dataflow::operators::vec::Map;

    use super::{add, expand, scramble};
    use crate::workloads::peers::{self, task};

    pub fn dfir(input: &'static [u64]) -> u64 {
        let mut sum = 0;
        let sink = &mut sum;
        dfir_rs::dfir_syntax! {
            source_iter(input.iter().copied()) -> flat_map(expand) -> map(scramble) -> for_each(|x| add(sink, x));
        }
        .run_available_sync();
        sum
    }

    pub fn timely(input: &'static [u64]) -> u64 {
        let fused = |x| expand(x).map(scramble).fold(0, u64::wrapping_add);
        peers::timely(input.iter().copied(), move |numbers| numbers.map(fused), add)
    }

    pub fn tokio(input: &'static [u64]) -> u64 {
        peers::tokio(input.iter().copied(), |numbers| task(task(numbers, expand), |x| [scramble(x)]), add)
    }
}
