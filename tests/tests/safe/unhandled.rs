use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, Stdio};
use std::sync::mpsc;

use dfc_runtime::{Splay, Threads};

use crate::{Executor, executors};

mod flow {
    dfc_runtime::include_flow!("safe_unhandled");
}

const NODES: [&str; 4] = ["Parallel", "Keyed", "Guarded", "Ordered"];

/// More events than any executor reads ahead.
const FUSE: u64 = 2_000_000;

/// The node `culprit` fails for the numbers in `bad`, or panics for them.
#[derive(Default)]
struct App {
    culprit: &'static str,
    bad: Range<u64>,
    panics: bool,
    /// Whether the first firing of `Burst` gives all numbers.
    bursts: bool,
    /// Whether `Read` waits for standard input once its numbers are used up.
    waits: bool,
}

impl App {
    fn check(&self, node: &str, n: u64) -> Result<(), String> {
        assert!(n < FUSE, "the run goes on for ever");
        let fails = node == self.culprit && self.bad.contains(&n);
        assert!(!(fails && self.panics), "{node} gives up");
        if fails { Err(format!("bad {n}")) } else { Ok(()) }
    }
}

impl flow::Nodes for App {
    fn read(&self, input: &mut Range<u64>) -> Option<u64> {
        input.next().or_else(|| self.waits.then(|| std::io::stdin().read_line(&mut String::new())).and(None))
    }

    fn burst(&self, n: u64, out: &mut impl Splay<u64>) {
        if self.bursts { out.extend(n..) } else { out.push(n) }
    }

    fn parallel(&self, n: u64) -> Result<(), String> {
        self.check("Parallel", n)
    }

    fn keyed(&self, n: u64, _: &mut u64) -> Result<(), String> {
        self.check("Keyed", n)
    }

    fn guarded(&self, n: u64, _: &mut Option<u64>) -> Result<(), String> {
        self.check("Guarded", n)
    }

    fn ordered(&self, n: u64, written: &mut u64) -> Result<(), String> {
        self.check("Ordered", n).map(|()| *written += 1)
    }

    fn end(&self, has_ended: &mut bool) {
        *has_ended = true;
        assert!(self.culprit != "End", "End gives up");
    }
}

fn new(app: App, input: Range<u64>) -> flow::Flow<App> {
    flow::Flow::new(app, flow::State { locks: <_>::default(), input, part: [0; 4], written: 0, has_ended: false })
}

/// The flow, and what its listener has heard.
fn listened(app: App, input: Range<u64>) -> (flow::Flow<App>, mpsc::Receiver<String>) {
    let (mut flow, (sender, heard)) = (new(app, input), mpsc::channel());
    flow.on_failure(move |node, error| sender.send(format!("{node}: {error}")).unwrap());
    (flow, heard)
}

#[test]
fn a_thousand_failures_in_a_row_end_the_run_and_one_fewer_does_not() {
    for (executor, culprit) in executors().flat_map(|executor| NODES.map(|node| (executor, node))) {
        for count in [999, 1000] {
            let (mut flow, heard) = listened(App { culprit, bad: 150..150 + count, ..App::default() }, 0..1300);
            let error = execute!(flow, executor).unwrap_err();
            let (found, ends) = ((error.node(), error.is_incomplete(), flow.state().has_ended), count == 1000);
            assert_eq!(found, (culprit, ends, !ends), "{executor:?}");
            assert_eq!((error.count(), error.first_error().unwrap().to_string()), (count, "bad 150".to_owned()));
            assert!(ends || flow.state().written == 301);
            assert!(!error.report().is_stopped() && heard.try_recv().unwrap().starts_with(&format!("{culprit}: bad ")));
            assert!(ends || heard.try_recv().is_err(), "only a node's first failure is announced");
        }
    }
}

#[test]
fn an_endless_source_or_splay_into_a_node_that_always_fails_ends() {
    for (executor, culprit) in executors().flat_map(|executor| NODES.map(|node| (executor, node))) {
        for bursts in [false, true] {
            let (mut flow, _heard) = listened(App { culprit, bad: 0..u64::MAX, bursts, ..App::default() }, 0..u64::MAX);
            let text = execute!(flow, executor).unwrap_err().to_string();
            assert_eq!(
                text,
                format!("node {culprit} failed 1000 times in a row with no handler: bad 0"),
                "{executor:?}"
            );
        }
    }
}

/// The first line that a child prints to standard error, while its source waits for input that never comes.
fn first_words(test: &str) -> String {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "unhandled::child_that_waits", "--nocapture"]).env("DFC_TEST_CHILD", test);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let line = lines.map(Result::unwrap).find(|line| line.starts_with("dfc: "));
    assert!(child.try_wait().unwrap().is_none(), "the source still waits");
    child.kill().and_then(|()| child.wait()).unwrap();
    line.unwrap()
}

/// The child of [`first_words`]. As a test of its own, it has nothing to wait for.
#[test]
fn child_that_waits() {
    let test = std::env::var("DFC_TEST_CHILD").unwrap_or_default();
    let (bad, waits) = (if test.is_empty() { 0..0 } else { 3..4 }, !test.is_empty());
    let mut flow = new(App { culprit: "Ordered", bad, panics: test == "panic", waits, ..App::default() }, 0..5);
    let executor = if test == "run" { Executor::Run } else { Executor::Threads(Threads::new(2).batch(1)) };
    execute!(flow, executor).unwrap();
    assert_eq!(flow.state().written, 5);
}

#[test]
fn a_failure_is_printed_while_the_source_still_waits() {
    for test in ["run", "threads"] {
        assert_eq!(first_words(test), "dfc: node Ordered failed with no handler: bad 3 (the run goes on)");
    }
    assert!(first_words("panic").starts_with("dfc: node Ordered panicked: Ordered gives up ("));
}

#[test]
fn a_flow_refuses_to_go_on_after_a_panic() {
    for (executor, culprit) in executors().flat_map(|executor| ["Parallel", "End"].map(|node| (executor, node))) {
        let mut flow = new(App { culprit, bad: 10..11, panics: true, ..App::default() }, 0..100);
        assert!(catch_unwind(AssertUnwindSafe(|| flow.run())).is_err());
        let written = flow.state().written;
        let error = execute!(flow, executor).unwrap_err();
        assert!(error.is_incomplete() && flow.has_ended(), "{executor:?}");
        assert_eq!((flow.state().written, flow.state().has_ended), (written, culprit == "End"));
    }
}

#[test]
fn a_report_knows_the_names_of_its_flow() {
    let report = new(App::default(), 0..3).run().unwrap();
    assert_eq!([report.failures("Read"), report.dropped("Ordered"), report.left("End")], [0; 3]);
    for count in [dfc_runtime::Report::failures, dfc_runtime::Report::dropped, dfc_runtime::Report::left] {
        let panic = catch_unwind(|| count(&report, "Paralel")).unwrap_err();
        assert_eq!(panic.downcast_ref::<String>().unwrap(), "the flow has no node or choice named `Paralel`");
    }
}
