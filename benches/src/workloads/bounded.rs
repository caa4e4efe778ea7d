//! The work of `splay`, with the outputs of each input in a V array.

use dfc_runtime::VArray;

use super::splay::{add, by_hand, expand, scramble};
use super::{Numbers, numbers};
use crate::race::race;

/// With no branch on the number of outputs.
fn cut(x: u64) -> VArray<u64, 16> {
    let mut items = VArray::from(std::array::from_fn(|index| x.wrapping_add(index as u64)));
    items.truncate((x % 17) as usize);
    items
}

fn pushed(x: u64) -> VArray<u64, 16> {
    VArray::try_from_iter(expand(x)).expect("there are at most 16")
}

macro_rules! with_dfc {
    ($module:ident, $name:literal, $fill:ident) => {
        mod $module {
            dfc_runtime::include_flow!($name);

            struct App;

            impl Nodes for App {
                fn read(&self, input: &mut super::Numbers) -> Option<u64> {
                    input.next()
                }

                fn expand(&self, x: u64) -> super::VArray<u64, 16> {
                    super::$fill(x)
                }

                fn scramble(&self, x: u64) -> u64 {
                    super::scramble(x)
                }

                fn sum(&self, x: u64, sum: &mut u64) {
                    super::add(sum, x);
                }
            }

            #[inline(never)]
            pub fn run(input: &'static [u64]) -> u64 {
                let mut flow = Flow::new(App, State { input: input.iter().copied(), sum: 0 });
                flow.run().expect("nothing fails");
                flow.state().sum
            }
        }
    };
}

with_dfc!(fast_cut, "bounded", cut);
with_dfc!(fast_pushed, "bounded", pushed);
with_dfc!(blocks_cut, "bounded_blocks", cut);
with_dfc!(blocks_pushed, "bounded_blocks", pushed);

pub fn run() {
    let input = numbers(1_000_000);
    race(
        "bounded",
        input.len(),
        &[
            ("hand loop", &|| by_hand(input)),
            ("hand loop, buffered", &|| by_hand_buffered(input)),
            ("dfc, truncate", &|| fast_cut::run(input)),
            ("dfc, push", &|| fast_pushed::run(input)),
            ("dfc --schedule blocks, truncate", &|| blocks_cut::run(input)),
            ("dfc --schedule blocks, push", &|| blocks_pushed::run(input)),
        ],
    );
}

#[inline(never)]
fn by_hand_buffered(input: &[u64]) -> u64 {
    let (mut sum, mut buffer) = (0, [0; 64 * 16]);
    for block in input.chunks(64) {
        let mut count = 0;
        for &x in block {
            (buffer[count..][..16].iter_mut().zip(0..)).for_each(|(item, index)| *item = x.wrapping_add(index));
            count += (x % 17) as usize;
        }
        buffer[..count].iter().for_each(|&item| add(&mut sum, scramble(item)));
    }
    sum
}
