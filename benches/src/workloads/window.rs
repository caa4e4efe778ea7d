//! What the size of a window costs.

use std::hint::black_box;

use super::{Numbers, numbers};
use crate::race::race;

macro_rules! window {
    ($name:ident, $flow:literal) => {
        fn $name(input: &'static [u64]) -> u64 {
            mod flow {
                dfc_runtime::include_flow!($flow);
            }

            impl flow::Nodes for App {
                fn read(&self, input: &mut Numbers) -> Option<u32> {
                    input.next().map(|x| (x >> 40) as u32)
                }

                fn r#use(&self, total: u64, least: u32, most: u32, average: f64, spread: f64, smooth: f64) {
                    black_box((total, least, most, average, spread, smooth));
                }
            }

            let mut flow = flow::Flow::new(App, flow::State { input: input.iter().copied() });
            flow.run().expect("no sum overflows");
            // Entries that are a hundred back have next to no weight in it.
            (flow.read_recent().expect("there are entries").smooth / 1e5).round().to_bits()
        }
    };
}

struct App;

window!(short, "window");
window!(long, "window_long");

pub fn run() {
    let input = numbers(10_000_000);
    race("window, six functions", input.len(), &[("last 100", &|| short(input)), ("last 1000000", &|| long(input))]);
}
