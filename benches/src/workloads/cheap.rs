//! Nodes that take a nanosecond or two, on threads: ten million numbers from one splay, or from two sources.

use super::numbers;
use crate::race::race;

const INPUTS: usize = 10_000_000;

mod one_splay {
    use super::scramble;
    dfc_runtime::include_flow!("one_splay");
}

mod two_sources {
    use super::scramble;
    dfc_runtime::include_flow!("two_sources");
}

mod two_unknown {
    use super::scramble;
    dfc_runtime::include_flow!("two_unknown");
}

fn scramble(x: u64) -> u64 {
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// The sum that `$flow` comes to under `run()`, or on two threads.
macro_rules! sum {
    ($flow:expr, $has_threads:expr) => {{
        let mut flow = $flow;
        if $has_threads { flow.run_threads(2) } else { flow.run() }.expect("no node fails");
        flow.state().sum
    }};
}

pub fn run() {
    let input = numbers(INPUTS);
    let splay = || one_splay::Flow::new((), one_splay::State { input: Some(input.iter().copied()), sum: 0 });
    race(
        "cheap nodes, one splay",
        INPUTS,
        &[("dfc", &|| sum!(splay(), false)), ("dfc, 2 threads", &|| sum!(splay(), true))],
    );
    let (left, right) = input.split_at(INPUTS / 2);
    let two = || {
        two_sources::Flow::new(
            (),
            two_sources::State { left: left.iter().copied(), right: right.iter().copied(), sum: 0 },
        )
    };
    race(
        "cheap nodes, two sources",
        INPUTS,
        &[("dfc", &|| sum!(two(), false)), ("dfc, 2 threads", &|| sum!(two(), true))],
    );
    let unknown = || {
        two_unknown::Flow::new(
            (),
            two_unknown::State { left: left.iter().copied(), right: right.iter().copied(), sum: 0 },
        )
    };
    race(
        "cheap nodes, two that might block",
        INPUTS,
        &[("dfc", &|| sum!(unknown(), false)), ("dfc, 2 threads", &|| sum!(unknown(), true))],
    );
}
