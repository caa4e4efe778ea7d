use dfc_runtime::{Splay, Threads};

use crate::Level;

mod flow {
    dfc_runtime::include_flow!("detached_threads");
}

/// `Spread` gives `spread` bursts of one.
#[derive(Default)]
struct App {
    spread: usize,
    most_ahead: u64,
    given: Level,
    counted: Level,
}

impl flow::Nodes for App {
    fn read(&self, sizes: &mut std::vec::IntoIter<u32>) -> Option<u32> {
        sizes.next()
    }

    fn spread(&self, _: u32, out: &mut impl Splay<u32>) {
        out.extend(std::iter::repeat_n(1, self.spread));
    }

    fn burst(&self, size: u32, out: &mut impl Splay<u32>) {
        for n in 0..size {
            assert!(self.given.raise() < self.counted.get() + self.most_ahead);
            out.push(n);
        }
    }

    fn pass(&self, n: u32) -> u32 {
        n
    }

    fn count(&self, count: &mut u64) {
        *count = self.counted.raise();
    }
}

fn run(app: App, sizes: Vec<u32>, threads: Threads) -> u64 {
    let mut flow = flow::Flow::new(app, flow::State { sizes: sizes.into_iter(), count: 0 });
    flow.run_threads(threads).unwrap();
    flow.state().count
}

#[test]
fn a_detached_splay_waits_for_its_successors() {
    for workers in [1, 2] {
        // 16,384 jobs can wait, and as many results in the inbox and in each worker's batch.
        let app = App { most_ahead: 80_000, ..App::default() };
        assert_eq!(run(app, vec![150_000], Threads::new(workers).detached(2).batch(64)), 150_000);
    }
}

#[test]
fn a_source_waits_for_detached_nodes() {
    let app = App { most_ahead: 200, ..App::default() };
    assert_eq!(run(app, vec![1; 5000], Threads::new(2).detached(2).batch(4)), 5000);
}

#[test]
fn more_jobs_than_can_wait_do_not_hang_one_thread() {
    let app = App { spread: 20_000, most_ahead: u64::MAX / 2, ..App::default() };
    assert_eq!(run(app, vec![20_000, 0, 20_000], Threads::new(1).detached(1)), 60_000);
}
