use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use dfc_runtime::{Splay, Stop, Threads};

mod flow {
    dfc_runtime::include_flow!("safe_requests");
}

/// The node `slow` takes 20 ms, and triggers the `Stop` in its firing number `last`.
#[derive(Default)]
struct App {
    slow: &'static str,
    last: u64,
    aborts: bool,
    fails: bool,
    /// How many ids `Expand` makes of each.
    burst: u64,
    stop: Stop,
    listed: AtomicU64,
    begun: AtomicU64,
}

impl App {
    fn work(&self, node: &str) {
        if node == self.slow {
            if self.begun.fetch_add(1, SeqCst) + 1 == self.last {
                if self.aborts { self.stop.abort() } else { self.stop.stop() }
            }
            sleep(Duration::from_millis(20));
        }
    }
}

impl flow::Nodes for App {
    fn next(&self, ids: &mut Range<u64>) -> Option<u64> {
        ids.next()
    }

    fn expand(&self, id: u64, out: &mut impl Splay<u64>) {
        for _ in 0..self.burst {
            if self.burst == 1 || out.goes_on() {
                self.listed.fetch_add(1, SeqCst);
                out.push(id);
            }
        }
    }

    fn fetch(&self, id: u64) -> Result<(), String> {
        assert!(id < 1_000_000, "the run goes on for ever");
        self.work("Fetch");
        if self.fails { Err("refused".into()) } else { Ok(()) }
    }

    fn save(&self, _: u64, saved: &mut u64) {
        self.work("Save");
        *saved += 1;
    }

    fn end(&self, has_ended: &mut bool) {
        *has_ended = true;
    }
}

fn new(app: App) -> flow::Flow<App> {
    let mut flow = flow::Flow::new(app, flow::State { ids: 0..u64::MAX, saved: 0, has_ended: false });
    flow.set_stop(flow.nodes().stop.clone());
    flow
}

#[test]
fn little_is_read_ahead_of_a_slow_node_and_a_stop_loses_none_of_it() {
    // 64 requests are under way at once, so 400 more take a tenth of a second. 60 more saves take 1.2 s.
    for (slow, last, most_ahead) in [("Fetch", 500, 400), ("Save", 150, 60)] {
        let check = |(workers, burst): (usize, u64)| {
            let mut flow = new(App { slow, last, burst, ..App::default() });
            assert!(flow.run_threads(workers).unwrap().is_stopped() && flow.state().has_ended);
            let (listed, saved) = (flow.nodes().listed.load(SeqCst), flow.state().saved);
            assert!(listed == saved && saved <= last + most_ahead, "{slow}, {workers}, {burst}: {saved} of {listed}");
        };
        std::thread::scope(|scope| _ = [(2, 1), (8, 1), (2, 100_000)].map(|case| scope.spawn(move || check(case))));
    }
}

#[test]
fn an_abort_drops_what_has_not_begun() {
    for (slow, under_way) in [("Fetch", 4), ("Save", 1)] {
        let mut flow = new(App { slow, last: 6, aborts: true, burst: 1, ..App::default() });
        let error = flow.run_threads(Threads::new(2).detached(4).batch(500)).unwrap_err();
        assert!(error.is_incomplete() && error.report().is_stopped() && !flow.state().has_ended);
        assert!(flow.nodes().begun.load(SeqCst) < 6 + under_way, "{slow}");
    }
}

#[test]
fn a_detached_node_that_always_fails_ends_the_run() {
    let mut flow = new(App { fails: true, burst: 1, ..App::default() });
    flow.on_failure(|_, _| {});
    assert_eq!(
        flow.run_threads(2).unwrap_err().to_string(),
        "node Fetch failed 1000 times in a row with no handler: refused"
    );
}

mod queued {
    dfc_runtime::include_flow!("safe_queued");
}

impl queued::Nodes for App {
    fn next(&self, input: &mut Range<u64>) -> Option<u64> {
        input.next()
    }

    fn fetch(&self, _: u64, _: &mut Option<u64>) {
        self.work("Fetch");
    }
}

mod door {
    dfc_runtime::include_flow!("safe_heavy_door");
}

impl door::Nodes for std::sync::Arc<App> {
    fn save(&self, _: Vec<u8>, _: &mut u64) {
        self.work("Save");
    }
}

#[test]
fn few_events_wait_for_a_guard_or_at_a_door_when_a_stop_comes() {
    let state = queued::State { hosts: <_>::default(), input: 0..u64::MAX };
    let mut flow = queued::Flow::new(App { slow: "Fetch", last: 10, ..App::default() }, state);
    flow.set_stop(flow.nodes().stop.clone());
    flow.run_threads(2).unwrap();
    assert!(flow.nodes().begun.load(SeqCst) < 150);

    let app = std::sync::Arc::new(App { slow: "Save", last: 10, ..App::default() });
    let mut flow = door::Flow::new(app.clone(), door::State { bytes: 0 });
    flow.set_stop(app.stop.clone());
    let doors = flow.doors();
    let pushed = std::thread::scope(|scope| {
        let pusher = scope.spawn(|| {
            doors.push_send(Vec::new()).unwrap();
            while app.begun.load(SeqCst) == 0 {
                std::thread::yield_now();
            }
            (1..1_000_000).find(|_| doors.push_send(Vec::new()).is_err()).unwrap()
        });
        flow.run_threads(2).unwrap();
        pusher.join().unwrap()
    });
    assert!(app.begun.load(SeqCst) == pushed && pushed < 100, "{pushed}");
}
