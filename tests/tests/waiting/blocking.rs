//! `retry`, `limit` and `rate` in flows that are not async.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use dfc_runtime::{Cluster, Report, RunError, Splay, Threads};

flow!(limited);
flow!(retried);

/// It counts the attempts for each event.
struct Flaky([AtomicU32; 100]);

impl retried::Nodes for Flaky {
    fn twice(&self, x: u64, out: &mut impl Splay<u64>) -> Result<(), u8> {
        let earlier = self.0[usize::try_from(x).unwrap()].fetch_add(1, SeqCst);
        out.push(x);
        match x % 10 {
            0 => return Err(2),
            1 => return Err(1),
            2 if earlier < 2 => return Err(1),
            _ => out.push(x),
        }
        Ok(())
    }
}

#[test]
fn every_executor_retries_and_passes_on_only_what_a_good_attempt_has_pushed() {
    type Run = fn(&mut retried::Flow<Flaky>) -> Result<Report, RunError>;
    let runs: [Run; 3] = [
        retried::Flow::run,
        |flow| flow.run_threads(3),
        |flow| flow.run_cluster(&Cluster::new(dfc_tests::free_ports(1), 0)),
    ];
    for run in runs {
        let state = retried::State { input: 0..100, tries: 0, sum: 0 };
        let mut flow = retried::Flow::new(Flaky([const { AtomicU32::new(0) }; 100]), state);
        let report = run(&mut flow).unwrap();
        assert_eq!([report.retries("Count"), report.retries("Twice"), report.failures("Twice")], [5, 40, 20]);
        assert_eq!(flow.state().sum, (0..100).map(|x| if x % 10 < 2 { 0 } else { 2 * x }).sum::<u64>());
    }
}

/// How many firings are under way, and the most that have been.
#[derive(Default)]
struct Crowd(Mutex<(u32, u32)>);

impl limited::Nodes for Crowd {
    fn call(&self, x: u64) {
        let mut counts = self.0.lock().unwrap();
        *counts = (counts.0 + 1, counts.1.max(counts.0 + 1));
        drop(counts);
        std::thread::sleep(Duration::from_millis(if x < 4 { 20 } else { 0 }));
        self.0.lock().unwrap().0 -= 1;
    }
}

#[test]
fn a_detached_node_on_threads_keeps_to_its_limit_and_its_rate() {
    let (mut flow, start) = (limited::Flow::new(Crowd::default(), limited::State { input: 0..51 }), Instant::now());
    flow.run_threads(Threads::new(2).detached(8)).unwrap();
    assert!(flow.nodes().0.lock().unwrap().1 <= 2 && start.elapsed() >= Duration::from_millis(100));
}
