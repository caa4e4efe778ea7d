//! One process runs a stage on several threads. Nodes wait for one another, so nothing is timed.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use dfc_runtime::{Cluster, Error, Splay};

mod flow {
    dfc_runtime::include_flow!("lanes_threads");
}

/// How many firings of one node are under way, and the most that have been.
#[derive(Default)]
struct Overlap(AtomicU32, AtomicU32);

impl Overlap {
    /// It lingers until three have been seen at once.
    fn fire(&self) {
        self.1.fetch_max(self.0.fetch_add(1, SeqCst) + 1, SeqCst);
        if self.1.load(SeqCst) < 3 {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.0.fetch_sub(1, SeqCst);
    }
}

#[derive(Default)]
struct App {
    work: Overlap,
    store: Overlap,
    fails_from: Option<u64>,
    is_slow: bool,
}

fn copies(n: u64) -> usize {
    if n % 5000 == 2007 { 9000 } else { (n % 3) as usize }
}

impl flow::Nodes for App {
    fn work(&self, n: u64, out: &mut impl Splay<flow::WorkOut>) -> Result<(), Error> {
        self.work.fire();
        (0..copies(n)).for_each(|copy| out.push(flow::WorkOut { n, text: "x".repeat(copy % 200) }));
        if self.fails_from.is_some_and(|first| n >= first || n.is_multiple_of(2)) { Err("bad".into()) } else { Ok(()) }
    }

    fn store(&self, n: u64, stored: &mut Vec<u64>) {
        self.store.fire();
        self.is_slow.then(|| std::thread::sleep(Duration::from_millis(20)));
        stored.push(n);
    }
}

fn new(app: App, end: u64) -> flow::Flow<App> {
    flow::Flow::new(app, flow::State { numbers: 0..end, fatal: 0..0, stored: Default::default(), kept: Vec::new() })
}

fn four_threads() -> Cluster {
    Cluster::new(dfc_tests::free_ports(1), 0).threads(4)
}

#[test]
fn stateless_nodes_and_partitions_overlap_and_keep_their_order() {
    let mut expected =
        new(App { work: Overlap(0.into(), 3.into()), store: Overlap(0.into(), 3.into()), ..App::default() }, 20_000);
    let mut flow = new(App::default(), 20_000);
    expected.run().and(flow.run_cluster(&four_threads())).unwrap();
    assert!([&flow.nodes().work, &flow.nodes().store].iter().all(|overlap| overlap.1.load(SeqCst) >= 3));
    assert!(flow.state().kept == expected.state().kept && flow.state().stored == expected.state().stored);
}

#[test]
fn only_failures_with_no_success_between_them_end_the_run() {
    let mut flow = new(App { fails_from: Some(u64::MAX), ..App::default() }, 20_000);
    let error = flow.run_cluster(&four_threads()).unwrap_err();
    assert_eq!((error.is_incomplete(), error.count()), (false, 10_000));

    let error =
        new(App { fails_from: Some(100), ..App::default() }, u64::MAX).run_cluster(&four_threads()).unwrap_err();
    assert!(error.to_string().starts_with("node Work failed 1000 times in a row"), "{error}");
}

#[test]
fn a_slow_partition_keeps_the_stateless_stage_from_running_far_ahead() {
    let (mut flow, stop) = (
        new(App { work: Overlap(0.into(), 3.into()), is_slow: true, ..App::default() }, u64::MAX),
        dfc_runtime::Stop::new(),
    );
    flow.set_stop(stop.clone());
    std::thread::scope(|scope| {
        scope.spawn(|| flow.run_cluster(&four_threads()).unwrap());
        std::thread::sleep(Duration::from_millis(300));
        stop.stop();
    });
    assert!(flow.state().numbers.start < 1000, "{:?}", flow.state().numbers);
}

#[test]
fn the_earliest_failure_ends_the_run_and_exactly_the_earlier_events_get_through() {
    for first in [3, 40, 777, 4000] {
        let [mut expected, mut flow] = [0, 1].map(|_| {
            new(
                App { work: Overlap(0.into(), 3.into()), store: Overlap(0.into(), 3.into()), ..App::default() },
                u64::MAX,
            )
        });
        (expected.state_mut().fatal, flow.state_mut().fatal) = (first..first + 500, first..first + 500);
        let errors = [expected.run(), flow.run_cluster(&four_threads())].map(|it| it.unwrap_err().to_string());
        assert_eq!(errors[1], errors[0]);
        assert!(flow.state().kept == expected.state().kept && flow.state().stored == expected.state().stored);
    }
}
