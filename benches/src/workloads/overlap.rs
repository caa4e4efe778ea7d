//! What it costs that an event lies in many windows.

use crate::race::race;

const EVENTS: u32 = 100_000_000;

macro_rules! overlap {
    ($name:ident, $flow:literal, $windows:literal) => {
        /// Gives how many events there were.
        fn $name() -> u64 {
            mod flow {
                dfc_runtime::include_flow!($flow);
            }

            let mut flow =
                flow::Flow::new((), flow::State { input: 0..std::hint::black_box(EVENTS).into(), counted: 0 });
            flow.run().expect("no event is late");
            flow.state().counted / $windows
        }
    };
}

overlap!(in_one, "overlap", 1);
overlap!(in_a_thousand, "overlap_long", 1000);

pub fn run() {
    race("overlap, 100 keys", EVENTS as usize, &[("in 1 window", &in_one), ("in 1000 windows", &in_a_thousand)]);
}
