//! Streams, feedback and joined sources, under both schedules.

use std::ops::Range;

use dfc_runtime::CountKind;
use dfc_tests::Log;

mod streams {
    dfc_runtime::include_flow!("streams");
}

impl streams::Nodes for Log {
    fn each(&self, x: u8) {
        self.add(x.to_string());
    }

    fn matrix(&self, x: &[[u8; 2]; 2], time: u32) {
        self.add(format!("{x:?} at {time}"));
    }

    fn slide<'a>(&'a self, x: &'a [[u8; 2]; 2]) -> &'a [u8; 2] {
        &x[0]
    }

    fn name(&self, first: &[u8]) -> [String; 2] {
        [0, 1].map(|index| format!("n{}", first[index]))
    }

    fn triple(&self, names: [String; 3]) {
        self.add(names.concat());
    }
}

#[test]
fn a_door_returns_when_every_window_that_is_full_has_fired() {
    let mut flow = streams::Flow::new(Log::default(), streams::State {});
    let mut after = |x, time| {
        flow.push_in(x, time);
        flow.nodes().take()
    };
    assert_eq!(after([1, 2, 3], 100), "9, 9, 1, 2, 3");
    assert_eq!(after([4, 5, 6], 200), "4, 5, 6, [[1, 2], [3, 4]] at 100, n0n0n1, n2n3n4");
    assert_eq!(after([7, 8, 9], 300), "7, 8, 9, [[5, 6], [7, 8]] at 200");
    let report = flow.finish().unwrap();
    assert_eq!(["Each", "Matrix", "Slide", "Triple"].map(|node| report.left(node)), [0, 1, 3, 2]);
}

/// The same tests for each schedule's build of the flows.
macro_rules! schedule {
    ($module:ident, $converter:literal, $feedback:literal) => {
        mod $module {
            use super::*;

            pub mod converter {
                dfc_runtime::include_flow!($converter);
            }

            mod feedback {
                dfc_runtime::include_flow!($feedback);
            }

            impl converter::Nodes for () {
                fn read(&self, input: &mut Range<u32>) -> Option<u32> {
                    input.next()
                }

                fn a(&self, x: u32) -> [u32; 2] {
                    spread(&[x])
                }

                fn b(&self, x: &[u32; 3]) -> [u32; 2] {
                    spread(x)
                }

                fn c(&self, x: &[u32; 7]) -> [u32; 8] {
                    spread(x)
                }

                fn d(&self, x: &[u32; 7]) -> [u32; 5] {
                    spread(x)
                }

                fn keep(&self, x: u32, output: &mut Vec<u32>) {
                    output.push(x);
                }
            }

            #[test]
            fn input_that_ends_mid_period_fires_all_that_it_can() {
                for (inputs, outputs) in [(0, 0), (146, 150), (147, 160), (1000, 1085)] {
                    let mut flow = converter::Flow::new((), converter::State { input: 0..inputs, output: Vec::new() });
                    let report = flow.run().unwrap();
                    let expected = regroup::<7, 5>(&regroup::<7, 8>(&regroup::<3, 2>(&regroup::<1, 2>(
                        &Vec::from_iter(0..inputs),
                    ))));
                    assert_eq!((&flow.state().output, expected.len()), (&expected, outputs));
                    assert_eq!(report.total(CountKind::Left) == 0, inputs % 147 == 0);
                }
            }

            #[test]
            fn a_step_is_one_period() {
                let mut flow = converter::Flow::new((), converter::State { input: 0..300, output: Vec::new() });
                assert!(flow.step().unwrap());
                assert_eq!((flow.state().input.start, flow.state().output.len()), (147, 160));
            }

            impl feedback::Nodes for () {
                fn samples(&self, samples: &mut Range<u32>) -> Option<u32> {
                    samples.next()
                }

                fn gains(&self, gains: &mut Range<u32>) -> Option<[u32; 2]> {
                    gains.next().map(|gain| [gain, gain * 10])
                }

                fn copy(&self, gain: u32, copied: &mut u32) -> u32 {
                    *copied += 1;
                    gain
                }

                fn scale(&self, x: &[u32; 3], gain: u32) -> u32 {
                    x.iter().sum::<u32>() * gain
                }

                fn sum(&self, y: u32, sum: u32) -> u32 {
                    y + sum
                }

                fn keep(&self, sum: u32, sums: &mut Vec<u32>) {
                    sums.push(sum);
                }
            }

            #[test]
            fn joined_sources_fire_in_their_ratio_and_end_with_the_first() {
                let mut flow = feedback::Flow::new(
                    (),
                    feedback::State { samples: 0..7, gains: 1..100, copied: 0, sums: Vec::new() },
                );
                let report = flow.run().unwrap();
                assert_eq!(flow.state().sums, [3, 123]);
                assert_eq!(
                    (flow.state().gains.start, flow.state().copied),
                    (3, 4),
                    "a node with no room still fires at the end"
                );
                assert_eq!(["Copy", "Scale", "Sum"].map(|node| report.left(node)), [0, 3, 1]);
            }
        }
    };
}

schedule!(fast, "converter", "feedback");
schedule!(small, "converter_small", "feedback_small");

fn spread<const N: usize>(window: &[u32]) -> [u32; N] {
    let mut sum = window.iter().fold(0, |sum: u32, &x| sum.wrapping_mul(31).wrapping_add(x));
    [(); N].map(|()| {
        sum = sum.wrapping_add(1);
        sum
    })
}

fn regroup<const TAKE: usize, const GIVE: usize>(stream: &[u32]) -> Vec<u32> {
    stream.chunks_exact(TAKE).flat_map(spread::<GIVE>).collect()
}

#[test]
fn a_flow_can_be_a_constant_and_knows_its_size() {
    type Small = small::converter::Flow<()>;
    let flow = const { Small::new((), small::converter::State { input: 0..0, output: Vec::new() }) };
    let sizes = [Small::MEMORY, fast::converter::Flow::<()>::MEMORY];
    assert!(size_of_val(&flow) == sizes[0] && sizes[0] < 512 && sizes[1] > 4000, "{sizes:?}");
}
