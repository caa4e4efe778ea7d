//! Sources, initial and final nodes, and `Stop`.

use std::collections::VecDeque;

use dfc_runtime::{Splay, Stop};
use dfc_tests::Log;

mod entries {
    dfc_runtime::include_flow!("entries");
}

type Script = VecDeque<Result<u32, String>>;

const STOP_AT: u32 = 50;

#[derive(Default)]
struct App {
    log: Log,
    stop: Stop,
}

impl entries::Nodes for App {
    fn open(&self) -> u32 {
        0
    }

    fn strict(&self, strict: &mut Script) -> Result<Option<u32>, String> {
        strict.pop_front().transpose()
    }

    fn lenient(&self, lenient: &mut Script, out: &mut impl Splay<u32>) -> Result<Option<()>, String> {
        Ok(lenient.pop_front().transpose()?.map(|x| out.extend(x..x + x / 10 % 3)))
    }

    fn skip(&self, _: String) {}

    fn take(&self, x: u32) {
        self.log.add(x.to_string());
        if x == STOP_AT {
            self.stop.stop();
        }
    }

    fn flush(&self) -> u32 {
        99
    }

    fn close(&self) {
        self.log.add("closed");
    }
}

fn flow(
    strict: impl IntoIterator<Item = Result<u32, String>>,
    lenient: impl IntoIterator<Item = Result<u32, String>>,
) -> entries::Flow<App> {
    let stop = Stop::new();
    let state = entries::State { strict: strict.into_iter().collect(), lenient: lenient.into_iter().collect() };
    let mut flow = entries::Flow::new(App { stop: stop.clone(), ..App::default() }, state);
    flow.set_stop(stop);
    flow
}

fn failures(count: usize) -> impl Iterator<Item = Result<u32, String>> {
    (0..count).map(|number| Err(format!("failure {number}")))
}

#[test]
fn sources_take_turns_between_the_initial_and_the_final_nodes() {
    let mut flow = flow([1, 2, 3, 4].map(Ok), [20, 30, 10].map(Ok));
    let mut periods = Vec::new();
    while flow.step().unwrap() {
        periods.push(flow.nodes().log.take());
    }
    assert_eq!(periods, ["0, 1, 20, 21", "2", "3, 10", "4"]);
    assert_eq!(flow.nodes().log.take(), "99, closed");
}

#[test]
fn a_source_with_no_handler_stops_at_its_first_failure_and_final_nodes_do_not_fire() {
    let mut flow = flow([Ok(1), Err("torn".into()), Ok(2)], [10, 11, 12].map(Ok));
    let error = flow.run().unwrap_err();
    assert_eq!(error.to_string(), "source Strict failed with no handler and stopped: torn");
    assert!(error.is_incomplete());
    assert_eq!(flow.nodes().log.take(), "0, 1, 10, 11, 12");
}

#[test]
#[ignore = "slow"]
fn a_success_gives_a_source_with_a_handler_a_thousand_failures_anew() {
    let mut flow = flow([], failures(999).chain([Ok(10)]).chain(failures(40)));
    assert_eq!(flow.run().unwrap().failures("Lenient"), 1039);
}

#[test]
#[ignore = "slow"]
fn a_source_with_a_handler_stops_after_a_thousand_failures_in_a_row() {
    let mut flow = flow([], failures(1000).chain([Ok(10)]));
    let error = flow.run().unwrap_err();
    assert_eq!(error.to_string(), "source Lenient stopped after 1000 failures in a row, last with: failure 999");
    assert_eq!(flow.nodes().log.take(), "0");
}

#[test]
fn a_stop_lets_the_event_finish_and_the_final_nodes_fire() {
    let mut flow = flow([1, 2].map(Ok), [STOP_AT, 10].map(Ok));
    flow.run().unwrap();
    assert_eq!(flow.nodes().log.take(), "0, 1, 50, 51, 99, closed");
}

#[test]
fn a_stop_before_the_run_fires_no_source() {
    let mut flow = flow([Ok(1)], []);
    flow.nodes().stop.stop();
    flow.run().unwrap();
    assert_eq!(flow.nodes().log.take(), "0, 99, closed");
}
