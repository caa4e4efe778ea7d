use dfc_runtime::{Splay, Threads};

use crate::Level;

mod flow {
    dfc_runtime::include_flow!("overlap_threads");
}

/// No firing of `Meet`, `Window` or `Block` ends before `together` of them have begun.
#[derive(Default)]
struct App {
    together: u64,
    begun: Level,
    ended: Level,
    cap: u64,
}

impl flow::Nodes for App {
    fn read(&self, shapes: &mut std::vec::IntoIter<char>) -> Option<flow::ReadOut> {
        shapes.next().map(|shape| flow::ReadOut { shape, n: 2 })
    }

    fn spread(&self, n: u32, out: &mut impl Splay<u32>) {
        out.extend(1..=n);
    }

    fn meet(&self, n: u32) -> u32 {
        self.begun.raise();
        self.begun.wait_for(self.together);
        n - 1
    }

    fn window(&self, n: &[u32; 2]) -> u32 {
        self.meet(n[0])
    }

    fn block(&self, n: u32) -> u32 {
        assert!(self.begun.raise() <= self.ended.get() + self.cap);
        self.begun.wait_for(self.together);
        self.ended.raise();
        n
    }

    fn twin(&self, n: u32) -> u32 {
        n
    }

    fn both(&self, _: u32, _: u32, count: &mut u32) {
        *count += 1;
    }

    fn count(&self, count: &mut u32) {
        *count += 1;
    }
}

fn run(shapes: &str, app: App, threads: Threads) -> u32 {
    let mut flow =
        flow::Flow::new(app, flow::State { shapes: shapes.chars().collect::<Vec<_>>().into_iter(), count: 0 });
    flow.run_threads(threads).unwrap();
    flow.state().count
}

#[test]
fn outputs_of_one_splay_branches_windows_loops_and_joins_run_at_once() {
    for shapes in ["s", "f", "www", "ll", "jj"] {
        assert_eq!(run(shapes, App { together: 2, ..App::default() }, Threads::new(2).batch(8)), 2, "{shapes}");
    }
}

#[test]
fn detached_nodes_overlap_up_to_their_cap_whatever_the_workers() {
    for threads in crate::settings() {
        let app = App { together: 10, cap: 10, ..App::default() };
        assert_eq!(run(&"d".repeat(100), app, threads.detached(10)), 100);
    }
}
