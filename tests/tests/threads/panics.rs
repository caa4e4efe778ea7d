use std::ops::Range;
use std::sync::Arc;

use dfc_runtime::{Splay, Stop};
use dfc_tests::Counted;

use crate::Level;

mod flow {
    dfc_runtime::include_flow!("every_kind_threads");
}

/// Firing number `at` of `culprit` panics.
struct App {
    culprit: &'static str,
    at: u64,
    fired: Level,
    alive: Arc<()>,
    ended: Level,
}

impl App {
    fn fire(&self, node: &str) -> Counted {
        let value = Counted(self.alive.clone());
        if node == self.culprit && self.fired.raise() == self.at {
            // Unlike `panic!`, this prints nothing.
            std::panic::resume_unwind(Box::new(format!("{node} gives up")));
        }
        value
    }
}

impl flow::Nodes for App {
    fn begin(&self) {
        self.fire("Begin");
    }

    fn read(&self, numbers: &mut Range<u32>) -> Option<flow::ReadOut> {
        numbers.next().map(|n| flow::ReadOut { n, value: self.fire("Read") })
    }

    fn lend<'a>(&'a self, value: &'a Counted) -> &'a Counted {
        self.fire("Lend");
        value
    }

    fn is_odd(&self, n: u32) -> bool {
        self.fire("IsOdd");
        n % 2 == 1
    }

    fn check(&self, n: u32, _: &Counted) -> Result<(), Counted> {
        Some(self.fire("Check")).filter(|_| n.is_multiple_of(3)).map_or(Ok(()), Err)
    }

    fn recover(&self, _: Counted) {
        self.fire("Recover");
    }

    fn spread(&self, _: &Counted, out: &mut impl Splay<Counted>) {
        out.extend((0..3).map(|_| self.fire("Spread")));
    }

    fn copy(&self, _: Counted) -> Counted {
        self.fire("Copy")
    }

    fn collect(&self, _: Vec<Counted>) -> Counted {
        self.fire("Collect")
    }

    fn pair(&self, _: [Counted; 2]) -> Counted {
        self.fire("Pair")
    }

    fn wait(&self, _: Counted) -> Counted {
        self.fire("Wait")
    }

    fn keep(&self, pair: Counted, kept: &mut Vec<Counted>) {
        self.fire("Keep");
        kept.push(pair);
    }

    fn show(&self, _: &Counted) {
        self.fire("Show");
    }

    fn end(&self) {
        self.fire("End");
        self.ended.raise();
    }
}

#[test]
fn a_panic_in_any_node_ends_the_run_with_its_name_and_drops_every_value() {
    let steady =
        ["Read", "Lend", "IsOdd", "Check", "Recover", "Spread", "Copy", "Collect", "Pair", "Wait", "Keep", "Show"];
    let cases =
        steady.into_iter().flat_map(|node| [1, 2, 17, 50].map(|at| (node, at))).chain([("Begin", 1), ("End", 1)]);
    for (culprit, at) in cases {
        for threads in crate::settings() {
            let (alive, fired, ended): (Arc<()>, _, _) = Default::default();
            let app = App { culprit, at, fired, alive: alive.clone(), ended };
            let mut flow = flow::Flow::new(app, flow::State { numbers: 0..300, kept: Vec::new() });
            let stop = Stop::new();
            flow.set_stop(stop.clone());
            let error = flow.run_threads(threads.detached(4)).unwrap_err();
            assert!(error.node() == culprit && error.to_string().contains(&format!("{culprit} gives up")), "{error}");
            assert!(error.is_incomplete() && stop.is_stopped() && flow.nodes().ended.get() == 0);
            drop(flow);
            assert_eq!(Arc::strong_count(&alive), 1, "{culprit} at {at}, {threads:?}");
        }
    }
}
