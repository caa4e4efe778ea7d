use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use dfc_runtime::Threads;

use crate::{executors, thread_settings};

mod commit {
    dfc_runtime::include_flow!("safe_commit");
}

/// How many events each stateless sink has had.
#[derive(Default)]
struct Reported {
    alerts: AtomicU64,
    told: AtomicU64,
}

impl commit::Nodes for Reported {
    fn read(&self, input: &mut Range<u64>) -> Option<u64> {
        input.next()
    }

    fn parse(&self, n: u64) -> u64 {
        n
    }

    fn check(&self, n: u64, _: &mut u64) -> u64 {
        n
    }

    fn alert(&self, _: u64) {
        self.alerts.fetch_add(1, SeqCst);
    }

    fn commit(&self, n: u64, total: &mut u64) {
        *total += u64::from(self.alerts.load(SeqCst) > n);
    }

    fn score(&self, _: u64, _: &mut u64) {}

    fn slow(&self, _: u64) {}

    fn tell(&self, _: u64) {
        self.told.fetch_add(1, SeqCst);
    }

    fn store(&self, n: u64, stored: &mut u64) {
        *stored += u64::from(self.told.load(SeqCst) > n);
    }
}

#[test]
fn no_sink_fires_before_a_stateless_sink_that_is_written_ahead_of_it() {
    for executor in executors() {
        let state = commit::State { input: 0..3000, total: 0, scores: 0, stored: 0 };
        let mut flow = commit::Flow::new(Reported::default(), state);
        execute!(flow, executor).unwrap();
        assert_eq!((flow.state().total, flow.state().stored), (3000, 3000), "{executor:?}");
    }
}

mod ticks {
    dfc_runtime::include_flow!("safe_ticks");
}

/// The ticks, and the sum of what is shown.
impl ticks::Nodes for [AtomicU32; 2] {
    fn next(&self, urls: &mut Range<u32>) -> Option<u32> {
        urls.next()
    }

    fn fetch(&self, _: u32) {}

    fn show(&self, url: u32) {
        self[1].fetch_add(url, SeqCst);
    }

    fn tick(&self) -> Option<()> {
        (self[0].fetch_add(1, SeqCst) < 7).then_some(())
    }

    fn flush(&self, flushes: &mut u32) {
        *flushes += 1;
    }
}

#[test]
fn a_source_with_no_outputs_is_no_sink() {
    for executor in executors() {
        let mut flow = ticks::Flow::new(<[AtomicU32; 2]>::default(), ticks::State { urls: 0..5, flushes: 0 });
        execute!(flow, executor).unwrap();
        assert_eq!((flow.state().flushes, flow.nodes()[1].load(SeqCst)), (7, 10));
    }
}

mod frames {
    dfc_runtime::include_flow!("safe_large_frames");
}

/// How many large frames `Spectrum` puts on the stack for itself.
struct Depth(usize);

#[expect(clippy::large_stack_arrays, reason = "it is what is tested")]
fn use_stack(frames: usize) {
    if frames > 0 {
        let ballast = std::hint::black_box([0_u8; 1 << 19]);
        use_stack(frames - 1);
        std::hint::black_box(&ballast);
    }
}

#[expect(clippy::large_stack_arrays, reason = "it is what is tested")]
impl frames::Nodes for Depth {
    fn read(&self, left: &mut u32) -> Option<[f32; 1024]> {
        *left = left.checked_sub(1)?;
        Some([1.0; 1024])
    }

    fn window(&self, x: &[f32; frames::N]) -> [f32; frames::N] {
        *x
    }

    fn spectrum(&self, frame: &[f32; frames::N]) -> [f32; frames::N] {
        use_stack(self.0);
        [frame[7] * 2.0; frames::N]
    }

    fn peak(&self, power: &[f32; frames::N], peaks: &mut f32) {
        *peaks += power[frames::N - 1];
    }
}

fn peaks(depth: usize, threads: Threads) -> String {
    // The flow itself holds a window of 1 MiB, and runs on the calling thread when that is faster.
    let run = move || {
        let mut flow = frames::Flow::new(Depth(depth), frames::State { left: 256 * 6, peaks: 0.0 });
        flow.run_threads(threads).unwrap();
        flow.state().peaks.to_string()
    };
    std::thread::Builder::new().stack_size(32 << 20).spawn(run).unwrap().join().unwrap()
}

#[test]
fn the_stacks_of_the_workers_fit_large_fields_and_can_be_set() {
    for threads in thread_settings() {
        assert_eq!(peaks(0, threads), "12");
    }
    assert_eq!(peaks(300, Threads::new(1).batch(256).stack(512 << 20)), "12");
}

mod finals {
    dfc_runtime::include_flow!("safe_late_finals");
}

impl finals::Nodes for () {
    fn flush(&self) -> u64 {
        20
    }

    fn print(&self, total: u64, sum: &mut u64) {
        *sum += total;
    }
}

#[test]
fn a_final_exit_waits_for_the_final_nodes_that_feed_its_aggregate() {
    for executor in executors() {
        let mut flow = finals::Flow::new((), finals::State { sum: 0 });
        execute!(flow, executor).unwrap();
        assert_eq!(flow.state().sum, 41, "{executor:?}");
    }
}

mod events {
    dfc_runtime::include_flow!("safe_large_events");
}

impl events::Nodes for () {
    fn keep(&self, frame: [f32; events::N]) -> Option<[f32; events::N]> {
        Some(frame)
    }

    fn peak(&self, kept: Option<[f32; events::N]>, sum: &mut f32) {
        *sum += kept.as_ref().map_or(0.0, |frame| frame[9]);
    }
}

#[test]
#[expect(clippy::large_stack_arrays, reason = "it is what is tested")]
fn large_fields_pass_through_a_door_and_a_detached_node() {
    let run = || {
        let mut flow = events::Flow::new((), events::State { sum: 0.0 });
        let doors = flow.doors();
        doors.push_send([2.0; events::N]).unwrap();
        drop(doors);
        flow.run_threads(2).unwrap();
        flow.state().sum.to_string()
    };
    assert_eq!(std::thread::Builder::new().stack_size(8 << 20).spawn(run).unwrap().join().unwrap(), "2");
}

mod stored_in_order {
    dfc_runtime::include_flow!("safe_stored_in_order");
}

#[test]
fn a_persisted_shuffle_after_a_parallel_stage_keeps_the_order() {
    for executor in executors() {
        let state = stored_in_order::State { input: 0..10_000, kept: Default::default() };
        let mut flow = stored_in_order::Flow::new((), state);
        execute!(flow, executor).unwrap();
        assert!(flow.state().kept[0].iter().copied().eq(0..30_000), "{executor:?}");
    }
}

/// Whether the flow `$name` has run on the calling thread. One worker never pays, so that does not depend on the machine.
macro_rules! runs_on_the_caller {
    ($name:literal) => {{
        mod flow {
            dfc_runtime::include_flow!($name);
        }
        struct App(std::thread::ThreadId, AtomicU64);
        impl flow::Nodes for App {
            fn add(&self, n: u64, sum: &mut u64) {
                self.1.fetch_add((std::thread::current().id() == self.0).into(), SeqCst);
                *sum += n;
            }
        }
        let app = App(std::thread::current().id(), 0.into());
        let mut flow = flow::Flow::new(app, flow::State { left: 0..100, right: 1..2, sum: 0 });
        flow.run_threads(1).unwrap();
        assert_eq!(flow.state().sum, 4951);
        flow.nodes().1.load(SeqCst) > 0
    }};
}

#[test]
fn two_sources_share_a_thread_only_if_neither_can_block() {
    assert!(runs_on_the_caller!("safe_at_hand"));
    assert!(!runs_on_the_caller!("safe_may_block"));
}
