//! The loops that are shaped for vector instructions give what plain iterators give.

use dfc_runtime::{Stop, VArray};

mod blocks {
    dfc_runtime::include_flow!("blocks_blocks");
}

mod filters {
    dfc_runtime::include_flow!("filters");
}

/// It stops the flow when it has read this number.
#[derive(Default)]
struct App(Option<(u32, Stop)>);

fn digits(y: u64, x: u32) -> VArray<u8, 20> {
    let mut digits = VArray::from(std::array::from_fn(|place| (y >> place).to_le_bytes()[0] % 10));
    digits.truncate(x as usize % 23);
    digits
}

impl blocks::Nodes for App {
    fn read(&self, input: &mut std::ops::Range<u32>) -> Result<Option<u32>, u32> {
        self.0.iter().filter(|(last, _)| *last == input.start).for_each(|(_, stop)| stop.stop());
        input.next().map(|x| if x % 10 == 3 { Err(x) } else { Ok(x) }).transpose()
    }

    fn mend(&self, error: u32) -> u32 {
        error
    }

    fn square(&self, x: u32) -> u64 {
        u64::from(x * x)
    }

    fn check(&self, y: u64) -> Result<u64, ()> {
        y.checked_rem(y % 7).map(|rest| y + rest).ok_or(())
    }

    fn digits(&self, y: u64, x: u32) -> VArray<u8, 20> {
        assert!(!x.is_multiple_of(7), "it has failed");
        digits(y, x)
    }

    fn double(&self, digit: u8) -> u8 {
        digit * 2
    }

    fn keep(&self, digit: u8, kept: &mut Vec<u8>) {
        kept.push(digit);
    }

    fn reject(&self, x: u32, rejected: &mut Vec<u32>) {
        rejected.push(x);
    }
}

fn assert_has_done(flow: &blocks::Flow<App>, count: u32) {
    let (rejected, passed): (Vec<u32>, Vec<u32>) = (0..count).partition(|x| x.is_multiple_of(7));
    let kept = passed.into_iter().flat_map(|x| digits((x * x + x * x % (x * x % 7)).into(), x)).map(|digit| digit * 2);
    assert_eq!((&flow.state().kept, &flow.state().rejected), (&kept.collect(), &rejected));
}

#[test]
fn blocks_of_any_length_keep_each_state_in_order() {
    for count in [0, 1, 63, 64, 65, 128, 1000] {
        let state = blocks::State { input: 0..count, kept: Vec::new(), rejected: Vec::new() };
        let mut flow = blocks::Flow::new(App::default(), state);
        assert_eq!(flow.run().unwrap().failures("Check"), u64::from(count.div_ceil(7)));
        assert_has_done(&flow, count);
    }
}

#[test]
fn a_stop_within_a_block_finishes_what_was_read() {
    let (stop, state) = (Stop::new(), blocks::State { input: 0..1000, kept: Vec::new(), rejected: Vec::new() });
    let mut flow = blocks::Flow::new(App(Some((100, stop.clone()))), state);
    flow.set_stop(stop);
    flow.run().unwrap();
    assert_eq!(flow.state().input.start, 101);
    assert_has_done(&flow, 101);
}

fn smooth(x: &[f32]) -> [f32; 2] {
    [x.iter().fold(0.0, |sum, x| sum * 0.3 + x), x[0] / 3.0 - x[4]]
}

impl filters::Nodes for App {
    fn read(&self, input: &mut std::ops::Range<u16>) -> Option<f32> {
        input.next().map(f32::from)
    }

    fn smooth(&self, x: &[f32; 5]) -> [f32; 2] {
        smooth(x)
    }

    fn keep(&self, y: &[f32; 75], kept: &mut Vec<f32>) {
        kept.extend(y);
    }
}

#[test]
fn a_filter_that_fires_ahead_rounds_as_a_plain_loop_does() {
    for count in [0, 78, 79, 150, 2000] {
        let mut flow = filters::Flow::new(App::default(), filters::State { input: 0..count, kept: Vec::new() });
        let report = flow.run().unwrap();
        let samples: Vec<f32> = [0].into_iter().chain(0..count).map(f32::from).collect();
        let all: Vec<f32> = samples.windows(5).step_by(2).flat_map(smooth).collect();
        let (whole, left) = all.as_chunks::<75>();
        assert_eq!((flow.state().kept.as_slice(), report.left("Keep")), (whole.as_flattened(), left.len() as u64));
    }
}

/// Notes the address of itself and of the two states that could be buffers, each time that a node sees them.
#[derive(Default)]
struct Addresses(std::cell::Cell<[usize; 3]>);

impl Addresses {
    fn note<T>(&self, index: usize, part: &T) {
        let mut seen = self.0.get();
        seen[index] = std::ptr::from_ref(part).addr();
        self.0.set(seen);
    }
}

macro_rules! places {
    ($($module:ident: $name:literal),*) => {$(
        mod $module {
            use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

            use super::Addresses;

            dfc_runtime::include_flow!($name);

            impl Nodes for Addresses {
                fn read(&self, input: &mut std::ops::Range<u32>) -> Option<u32> {
                    self.note(0, self);
                    input.next()
                }

                fn twice(&self, x: u32) -> u32 {
                    2 * x
                }

                fn send(&self, x: u32, buffer: &mut [u32; 4], total: &mut u32) {
                    self.note(1, buffer);
                    *total += x;
                }

                fn own(&self, x: u32, device: &mut (u32, [u8; 2])) {
                    self.note(2, device);
                    if x == 1000 {
                        resume_unwind(Box::new(()));
                    }
                }
            }

            fn flow(input: std::ops::Range<u32>) -> Flow<Addresses> {
                Flow::new(Addresses::default(), State { input, buffer: [0; 4], total: 0, device: (0, [0; 2]) })
            }

            #[test]
            fn buffers_and_the_nodes_stay_where_they_are() {
                let (mut flow, expected) = (flow(0..100), Addresses::default());
                expected.note(0, flow.nodes());
                expected.note(1, &flow.state().buffer);
                expected.note(2, &flow.state().device);
                flow.run().unwrap();
                assert_eq!(flow.nodes().0, expected.0);
                assert_eq!((flow.state().input.start, flow.state().total), (100, 9900));
            }

            #[test]
            fn a_number_keeps_what_was_added_to_it_before_a_panic() {
                let mut flow = flow(499..501);
                assert!(catch_unwind(AssertUnwindSafe(|| flow.run())).is_err());
                assert_eq!((flow.state().input.start, flow.state().total), (501, 1998));
            }
        }
    )*};
}

places!(places: "places", places_in_blocks: "places_blocks");
