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

mod closing {
    dfc_runtime::include_flow!("closing");
}

#[test]
fn with_until_memory_does_not_grow_with_the_keys() {
    let peak = |keys: u64| {
        let mut flow = closing::Flow::new((), closing::State {});
        // Each key comes twice, a thousand keys apart.
        let run = || (0..keys).for_each(|id| [id, id + 1000].into_iter().for_each(|id| flow.push_event(id, "same")));
        allocation_counter::measure(run).bytes_max
    };
    assert!(peak(1_000_000) <= 2 * peak(20_000));
}

#[test]
fn a_borrowed_key_is_copied_once_and_a_large_one_costs_nothing() {
    let mut flow = closing::Flow::new((), closing::State {});
    assert!(allocation_counter::measure(|| flow.push_event(4_000_000_000, "name")).bytes_max < 1000);
    assert_eq!(allocation_counter::measure(|| flow.push_event(4_000_000_000, "name")).count_total, 0);
}
