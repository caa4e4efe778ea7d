//! A schedule lets nodes wait only where no branch lags for it and no order changes.

use std::cell::Cell;
use std::ops::Range;

use dfc::{Compiler, Schedule, Source};
use dfc_tests::{Log, workspace};

/// The newest sample of the source that has fired last.
#[derive(Default)]
struct Newest(Cell<u32>);

impl Newest {
    fn read(&self, input: &mut Range<u32>) -> Option<u32> {
        input.next().inspect(|&sample| self.0.set(sample))
    }

    fn alarm(&self, sample: u32, worst_lag: &mut u32) {
        *worst_lag = self.0.get().abs_diff(sample).max(*worst_lag);
    }
}

macro_rules! alarms {
    ($($module:ident: $name:literal),*) => {$(
        mod $module {
            use super::{Newest, Range};

            dfc_runtime::include_flow!($name);

            impl Nodes for Newest {
                fn read_beside(&self, input: &mut Range<u32>) -> Option<u32> { self.read(input) }
                fn alarm_beside(&self, x: &[u32; 2], lag: &mut u32) { self.alarm(x[1], lag); }
                fn store_beside(&self, _: &[u32; 4096], stored: &mut u32) { *stored += 1; }

                fn read_ahead(&self, input: &mut Range<u32>) -> Option<u32> { self.read(input) }
                fn alarm_ahead(&self, x: &[u32; 2], lag: &mut u32) -> u32 { self.alarm(x[1], lag); x[1] }
                fn store_ahead(&self, _: &[u32; 100], stored: &mut u32) { *stored += 1; }

                fn read_block(&self, input: &mut Range<u32>) -> Option<[u32; 32]> { Some([self.read(input)?; 32]) }
                fn newest(&self, x: &[u32; 2]) -> u32 { x[1] }
                fn alarm_block(&self, x: u32, lag: &mut u32) { self.alarm(x, lag); }
                fn store_block(&self, _: &[u32; 320], stored: &mut u32) { *stored += 1; }

                fn read_joined(&self, input: &mut Range<u32>) -> Option<u32> { self.read(input) }
                fn spread(&self, x: &[u32; 2]) -> SpreadOut { SpreadOut { x: x[1], y: [x[1]; 3] } }
                fn alarm_joined(&self, x: u32, lag: &mut u32) { self.alarm(x, lag); }
                fn slow(&self, x: &[u32; 50]) -> u32 { x[1] }
                fn both(&self, y: &[u32; 3], z: &[u32; 1], stored: &mut u32) { *stored += u32::from(y[0] == z[0]); }
            }

            #[test]
            fn an_alarm_fires_before_the_next_sample_is_read() {
                let state = State {
                    beside: 0..9000, ahead: 0..9000, block: 0..9000, joined: 0..9000,
                    lag_beside: 0, lag_ahead: 0, lag_block: 0, lag_joined: 0,
                    stored_beside: 0, stored_ahead: 0, stored_block: 0, stored_joined: 0,
                };
                let mut flow = Flow::new(Newest::default(), state);
                flow.run().unwrap();
                let it = flow.state();
                assert_eq!([it.lag_beside, it.lag_ahead, it.lag_block, it.lag_joined], [0; 4]);
                assert_eq!([it.stored_beside, it.stored_ahead, it.stored_block, it.stored_joined], [2, 89, 899, 8951]);
            }
        }
    )*};
}

alarms!(fast: "alarms", small: "alarms_small", blocks: "alarms_blocks");

mod channels {
    dfc_runtime::include_flow!("channels_small");
}

impl channels::Nodes for Log {
    fn read(&self, input: &mut Range<u8>) -> Option<channels::ReadOut> {
        input.next().map(|x| channels::ReadOut { left: [x + 20, x + 40], right: [x, 2 * x] })
    }

    fn left(&self, left: u8) -> u8 {
        left
    }

    fn right(&self, right: u8) -> u8 {
        right
    }

    fn stereo(&self, left: u8, right: u8) -> channels::StereoOut {
        channels::StereoOut { sum: [left, left + right], difference: left - right }
    }

    fn mid(&self, sum: u8) {
        self.add(format!("m{sum}"));
    }

    fn side(&self, difference: u8) {
        self.add(format!("s{difference}"));
    }
}

fn small_capacities(source: &Source) -> Vec<u64> {
    let explanation = Compiler::new().schedule(Schedule::Small).explain(source).unwrap().value;
    explanation.queues.iter().map(|queue| queue.capacity).collect()
}

#[test]
fn chains_before_a_join_have_the_least_queues_and_the_sinks_behind_it_keep_their_order() {
    let source = Source::read(workspace().join("tests/flows/channels.df")).unwrap();
    assert_eq!(small_capacities(&source), [2, 2, 1, 1, 2, 1]);
    let mut flow = channels::Flow::new(Log::default(), channels::State { input: 1..3 });
    flow.run().unwrap();
    assert_eq!(flow.nodes().take(), "m21, m22, s20, m41, m43, s39, m22, m24, s20, m42, m46, s38");
}

/// Widening the cheapest queue at each stall gives 45. An exhaustive search of the capacities gives 43.
#[test]
fn small_finds_the_least_total_where_the_cheapest_step_does_not_lead_to_it() {
    let flow = "
        node A () => (a: [u8; 4]);
        node B (stream a: &[u8; 6]) => (b: u8, c: [u8; 6]);
        node C (stream b: u8) => (d: u8);
        node D (stream d: &[u8; 4]) => (e: [u8; 8]);
        node E (stream c: &[u8; 4]) => (f: [u8; 2]);
        node F (stream e: &[u8; 2]) => (g: [u8; 3]);
        node join G (stream f: &[u8; 4], stream g: &[u8; 4]) => ();
        source A -> B -> (C -> D -> F) & E -> G;";
    assert_eq!(small_capacities(&Source::new("flow.df", flow)).iter().sum::<u64>(), 43);
}
