//! Counts allocations while flows run.

use std::ops::Range;

use dfc_runtime::Splay;

mod hot {
    dfc_runtime::include_flow!("hot");
}

impl hot::Nodes for () {
    fn read(&self, input: &mut Range<u64>) -> Option<u64> {
        input.next()
    }

    fn check(&self, x: u64) -> Result<u64, u8> {
        if x % 100 == 99 { Err(0) } else { Ok(x) }
    }

    fn stream(&self, x: u64, out: &mut impl Splay<u64>) {
        out.extend(0..x % 17);
    }

    fn fill(&self, x: u64, out: &mut impl Splay<u64>) -> Result<(), u8> {
        out.extend(0..x);
        if x == 7 { Err(0) } else { Ok(()) }
    }

    fn sum(&self, x: u64, sum: &mut u64) {
        *sum += x;
    }

    fn recover(&self, x: u64) -> u64 {
        x
    }
}

fn allocations(events: u64) -> u64 {
    let mut flow = hot::Flow::new((), hot::State { input: 0..events, sum: 0 });
    let counted = allocation_counter::measure(|| assert_eq!(flow.run().unwrap().failures("Check"), events / 100));
    counted.count_total
}

#[test]
fn a_chain_and_a_streaming_splay_allocate_nothing() {
    // The first two events push nothing into the buffered splay.
    assert_eq!(allocations(2), 0);
}

#[test]
fn a_buffer_is_allocated_once_and_events_allocate_nothing() {
    assert!(allocations(100) > 0, "the counter sees the buffer grow");
    assert_eq!(allocations(100_000), allocations(100));
}
