//! 200,000 numbers that each take about 2 µs, folded in order.

use dfc_runtime::Splay;
use rayon::prelude::*;

use super::{Numbers, batched_channels, numbers, pool};
use crate::race::race;

mod flow {
    dfc_runtime::include_flow!("heavy");
}

mod splay {
    dfc_runtime::include_flow!("heavy_splay");
}

mod serial {
    dfc_runtime::include_flow!("serial");
}

/// Out of line, so that every contender runs the same instructions.
#[inline(never)]
fn work(x: u64) -> u64 {
    (0..1200).fold(x, |x, _| (x ^ x >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn fold(hash: u64, x: u64) -> u64 {
    hash.rotate_left(5) ^ x
}

struct App;

impl flow::Nodes for App {
    fn read(&self, input: &mut Numbers) -> Option<u64> {
        input.next()
    }

    fn work(&self, x: u64) -> u64 {
        work(x)
    }

    fn fold(&self, x: u64, hash: &mut u64) {
        *hash = fold(*hash, x);
    }
}

impl splay::Nodes for App {
    fn once(&self, input: &mut Option<&'static [u64]>) -> Option<&'static [u64]> {
        input.take()
    }

    fn spread(&self, all: &'static [u64], out: &mut impl Splay<u64>) {
        out.extend(all.iter().copied());
    }

    fn work(&self, x: u64) -> u64 {
        work(x)
    }

    fn fold(&self, x: u64, hash: &mut u64) {
        *hash = fold(*hash, x);
    }
}

impl serial::Nodes for App {
    fn read(&self, input: &mut Numbers) -> Option<u64> {
        input.next()
    }

    fn work(&self, x: u64, hash: &mut u64) {
        *hash = fold(*hash, work(x));
    }
}

pub fn run() {
    let (input, two) = (numbers(200_000), pool(2));
    macro_rules! with_dfc {
        ($module:ident, $input:expr, $($run:tt)*) => {
            &|| {
                let mut flow = $module::Flow::new(App, $module::State { input: $input, hash: 0 });
                flow.$($run)*.expect("nothing fails");
                flow.state().hash
            }
        };
    }
    let with_rayon = || input.par_iter().map(|&x| work(x)).collect::<Vec<_>>().into_iter().fold(0, fold);
    race(
        "heavy",
        input.len(),
        &[
            ("dfc, run()", with_dfc!(flow, input.iter().copied(), run())),
            ("dfc, 2 threads", with_dfc!(flow, input.iter().copied(), run_threads(2))),
            ("dfc, 2 threads, from one splay", with_dfc!(splay, Some(input), run_threads(2))),
            ("dfc, 2 threads, wholly serial", with_dfc!(serial, input.iter().copied(), run_threads(2))),
            ("rayon, 2 threads", &|| two.install(with_rayon)),
            ("batched channels, 2 threads", &|| batched_channels(input, work, 0, fold)),
            #[cfg(feature = "peers")]
            ("timely, 2 workers", &|| super::peers::timely_halves(input, work).into_iter().fold(0, fold)),
        ],
    );
}
