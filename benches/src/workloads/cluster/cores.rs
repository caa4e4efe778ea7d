//! One process of a cluster on one core and on all, with its work before a shuffle, after it, or nowhere.

use dfc_runtime::Cluster;

use crate::race::race;

mod flow {
    dfc_runtime::include_flow!("cores");
}

pub fn churn(x: u64, rounds: u32) -> u64 {
    (0..rounds).fold(x, |x, _| (x ^ x >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

pub fn run() {
    for (title, rounds, events) in [
        ("cores, work before the shuffle", [1000, 0], 300_000),
        ("cores, work after it", [0, 1000], 300_000),
        ("cores, a little on each side", [50, 50], 3_000_000),
        ("cores, no work", [0, 0], 10_000_000),
    ] {
        let on = |threads| {
            let mut flow = flow::Flow::new((), flow::State { input: 0..events as u64, rounds, sum: [0; 16] });
            flow.run_cluster(&Cluster::new(dfc_tests::free_ports(1), 0).threads(threads)).expect("the job ends well");
            flow.state().sum.into_iter().fold(0, u64::wrapping_add)
        };
        race(title, events, &[("one thread", &|| on(1)), ("all cores", &|| on(0))]);
    }
}
