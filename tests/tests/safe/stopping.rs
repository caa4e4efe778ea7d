use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::vec::IntoIter;

use dfc_runtime::{CountKind, Splay, Stop};

use crate::side_by_side;

mod flow {
    dfc_runtime::include_flow!("safe_endless");
}

/// The input that makes a loop or a splay go on for ever. Any other number is a count of rounds or outputs.
const ENDLESS: u64 = u64::MAX;
const REPORTED: u64 = 20_000;

/// It triggers its `Stop` in the third round of a loop or a splay.
struct App {
    stop: Stop,
    aborts: bool,
    rounds: AtomicU64,
    started: Instant,
}

impl App {
    fn new(aborts: bool) -> Self {
        Self { stop: Stop::new(), aborts, rounds: 0.into(), started: Instant::now() }
    }

    fn round(&self) {
        assert!(self.started.elapsed() < Duration::from_secs(100), "the run goes on for ever");
        match self.rounds.fetch_add(1, Relaxed) {
            2 if self.aborts => self.stop.abort(),
            2 => self.stop.stop(),
            _ => {}
        }
    }

    /// Its length is not known ahead.
    fn numbers(&self, count: u64) -> impl Iterator<Item = u64> {
        let mut numbers = 0..count;
        std::iter::from_fn(move || numbers.next()).inspect(|_| self.round())
    }
}

impl flow::Nodes for App {
    fn read(&self, input: &mut IntoIter<(u8, u64)>) -> Option<flow::ReadOut> {
        input.next().map(|(kind, n)| flow::ReadOut { kind, n })
    }

    fn spin(&self, n: u64) -> u64 {
        self.round();
        if n == ENDLESS { n } else { n - 1 }
    }

    fn branch(&self, n: u64, out: &mut impl Splay<u64>) {
        out.extend((n > 0).then(|| self.spin(n)));
    }

    fn extend(&self, n: u64, out: &mut impl Splay<u64>) {
        if self.aborts { self.numbers(100).for_each(|n| out.push(n)) } else { out.extend(self.numbers(n)) }
    }

    fn ask(&self, n: u64, out: &mut impl Splay<u64>) {
        let mut numbers = self.numbers(n);
        while out.goes_on()
            && let Some(n) = numbers.next()
        {
            out.push(n);
        }
    }

    fn buffer(&self, n: u64, out: &mut impl Splay<u64>) -> Result<(), ()> {
        out.extend(self.numbers(n).inspect(|_| std::thread::sleep(Duration::from_micros(10))));
        Ok(())
    }

    fn count(&self, count: &mut u64) {
        *count += 1;
    }

    fn report(&self, reported: &mut u64, out: &mut impl Splay<u64>) {
        let mut numbers = self.numbers(*reported);
        while out.goes_on()
            && let Some(n) = numbers.next()
        {
            out.push(n);
        }
    }

    fn print(&self, _: u64, printed: &mut u64) {
        *printed += 1;
    }
}

fn new(input: Vec<(u8, u64)>, reported: u64, aborts: bool) -> flow::Flow<App> {
    let mut flow =
        flow::Flow::new(App::new(aborts), flow::State { input: input.into_iter(), count: 0, reported, printed: 0 });
    flow.set_stop(flow.nodes().stop.clone());
    flow
}

const KINDS: [(u8, &str); 5] = [(0, "Converge"), (1, "Branch"), (2, "Extend"), (3, "Ask"), (4, "Buffer")];

#[test]
fn a_stop_ends_an_endless_loop_or_splay_and_counts_its_event_as_dropped() {
    side_by_side(|executor| {
        for (kind, name) in KINDS {
            let mut flow = new(vec![(kind, ENDLESS)], REPORTED, false);
            let report = execute!(flow, executor).unwrap();
            assert_eq!((report.dropped(name), report.total(CountKind::Dropped)), (1, 1), "{name}");
            assert!(report.is_stopped() && report.to_string().starts_with("the run was stopped\n"));
            assert_eq!(flow.state().printed, REPORTED, "the stop does not cut a final node short");
        }
    });
}

#[test]
fn a_loop_or_a_splay_that_ends_by_itself_loses_nothing_to_a_stop() {
    side_by_side(|executor| {
        for (kind, count) in [(0, 1), (1, 0), (2, 20)] {
            let mut flow = new(vec![(kind, 20)], 0, false);
            let report = execute!(flow, executor).unwrap();
            assert_eq!((report.is_stopped(), report.total(CountKind::Dropped), flow.state().count), (true, 0, count));
        }
    });
}

#[test]
fn many_endless_loops_under_way_do_not_each_get_their_own_time() {
    let mut flow = new(vec![(0, ENDLESS); 2000], 0, false);
    let report = flow.run_threads(dfc_runtime::Threads::new(1).batch(2000)).unwrap();
    assert_eq!(report.dropped("Converge") + flow.state().input.len() as u64, 2000);
}

#[test]
fn an_abort_or_a_stop_that_cuts_a_final_node_short_leaves_the_run_incomplete() {
    side_by_side(|executor| {
        let aborted = KINDS.map(|(kind, _)| new(vec![(kind, ENDLESS)], REPORTED, true));
        for mut flow in aborted.into_iter().chain([new(Vec::new(), ENDLESS, false)]) {
            let error = execute!(flow, executor).unwrap_err();
            assert!(error.is_incomplete() && error.report().is_stopped(), "{error}");
            assert!(flow.state().count <= 3, "no output after the abort is taken on");
            assert_eq!(flow.state().printed, if flow.nodes().aborts { 0 } else { 3 });
        }
    });
}

#[test]
fn a_run_that_nothing_stopped_does_not_say_so() {
    side_by_side(|executor| {
        let mut flow = new(vec![(0, 1)], 0, false);
        assert!(!execute!(flow, executor).unwrap().is_stopped());
    });
}

mod joined {
    dfc_runtime::include_flow!("safe_loop_before_join");
}

impl joined::Nodes for App {
    fn left(&self, left: &mut Range<u64>) -> Option<joined::LeftOut> {
        left.next().map(|id| joined::LeftOut { n: if id == 40 { ENDLESS } else { 0 }, id })
    }

    fn right(&self, right: &mut Range<u64>) -> Option<u64> {
        right.next()
    }

    fn spin(&self, n: u64) -> u64 {
        flow::Nodes::spin(self, n)
    }

    fn done(&self, id: u64) -> u64 {
        id
    }

    fn zip(&self, id: u64, other: u64, pairs: &mut Vec<[u64; 2]>) {
        pairs.push([id, other]);
    }
}

#[test]
fn a_loop_that_is_cut_off_before_a_join_by_rate_never_leaves_it_out_of_step() {
    side_by_side(|executor| {
        let mut flow =
            joined::Flow::new(App::new(false), joined::State { left: 0..900, right: 0..900, pairs: Vec::new() });
        flow.set_stop(flow.nodes().stop.clone());
        let error = execute!(flow, executor).unwrap_err();
        assert!(error.is_incomplete() && error.report().is_stopped());
        assert!(flow.state().pairs.iter().copied().eq((0..40).map(|id| [id, id])));
    });
}
