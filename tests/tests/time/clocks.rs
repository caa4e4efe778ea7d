//! What goes by the flow's clock.

use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use dfc_runtime::{Clock, Stop};
use dfc_std::io::Input;

use crate::on_a_cluster;

flow!(clocked);
flow!(quiet);
flow!(ticking);
flow!(waiting);

const SECOND: Duration = Duration::from_secs(1);

/// A private type, whose argument is borrowed.
#[derive(Default)]
struct Longest(usize);

impl dfc_runtime::Aggregate for Longest {
    type Input = str;
    type Output = usize;

    fn add(&mut self, text: &str) {
        self.0 = self.0.max(text.len());
    }

    fn merge(&mut self, later: &Self) {
        self.0 = self.0.max(later.0);
    }

    fn value(&self) -> usize {
        self.0
    }
}

fn clocked() -> (clocked::Flow<()>, Clock) {
    let mut flow = clocked::Flow::new((), clocked::State { log: Vec::new(), batches: Vec::new(), ticks: 0 });
    let clock = Clock::manual();
    flow.set_clock(clock.clone());
    (flow, clock)
}

#[test]
fn a_timer_keeps_its_times_and_makes_up_no_turn() {
    let (mut flow, clock) = clocked();
    let mut at = |milliseconds| {
        clock.advance_to(Duration::from_millis(milliseconds));
        flow.step().unwrap();
        (flow.state().ticks, flow.time_to_deadline().unwrap().as_millis())
    };
    // The last time is in the past, which leaves the clock where it is.
    assert_eq!(
        [999, 1000, 1999, 7500, 8000, 20].map(&mut at),
        [(0, 1), (1, 1000), (1, 1), (2, 500), (3, 1000), (3, 1000)]
    );
}

#[test]
fn a_batch_leaves_when_it_is_full_when_it_is_old_and_at_the_end() {
    let (mut flow, clock) = clocked();
    ["a", "b", "c", "d"].into_iter().for_each(|path| flow.push_hit(path, 1.0));
    clock.advance(Duration::from_millis(199));
    flow.push_hit("e", 2.0);
    assert_eq!(flow.state().batches.len(), 1);
    clock.advance(Duration::from_millis(1));
    flow.push_hit("f", 3.0);
    flow.finish().unwrap();
    assert_eq!(
        flow.state().batches,
        [r#"["a", "b", "c"] [1.0, 1.0, 1.0]"#, r#"["d", "e"] [1.0, 2.0]"#, r#"["f"] [3.0]"#]
    );
}

#[test]
fn entries_expire_and_silence_raises_an_alarm() {
    let (mut flow, clock) = clocked();
    let watch = flow.watch_recent();
    flow.push_hit("/a", 8.0);
    clock.advance(20 * SECOND);
    flow.push_hit("/a", 16.0);
    let mut at = |seconds| {
        clock.advance_to(seconds * SECOND);
        flow.step().unwrap();
        (flow.state().log.len(), watch.read().get(("/a", &false)).map(|values| (values.n, values.p50, values.longest)))
    };
    let both = Some((2, 8.0, 2));
    assert_eq!(
        [49, 50, 299, 300, 320].map(&mut at),
        [(2, both), (3, both), (3, both), (3, Some((1, 16.0, 2))), (3, None)]
    );
    assert_eq!(flow.state().log, ["/a 1 8 8", "/a 2 8 16", "silent after 2, Ok(50s)"]);
    assert!(flow.read_recent().is_empty() && flow.read_silence().is_none());
}

#[test]
fn timers_alone_keep_every_executor_going_until_a_stop() {
    let run = |run: &dyn Fn(&mut ticking::Flow<()>) -> bool| {
        let (clock, halt) = (Clock::manual(), Stop::new());
        let mut flow =
            ticking::Flow::new((), ticking::State { clock: clock.clone(), halt: halt.clone(), times: Vec::new() });
        flow.set_clock(clock.clone());
        flow.set_stop(halt);
        clock.advance(10 * SECOND);
        assert!(run(&mut flow));
        flow.into_state().times
    };
    assert_eq!(run(&|flow| flow.run().unwrap().is_stopped()), [10, 35, 60]);
    assert_eq!(run(&|flow| flow.run_threads(2).unwrap().is_stopped()), [10, 35, 60]);
    let all = on_a_cluster(2, |cluster| run(&|flow| flow.run_cluster(cluster).unwrap().is_stopped()));
    assert_eq!(all, [vec![10, 35, 60], Vec::new()]);
}

/// Each source has nothing while the other has input, and both have nothing when the batch is due.
#[cfg(unix)]
fn check_giving_way(run: &(dyn Fn(&mut waiting::Flow<()>) + Sync)) {
    let ((reader, mut writer), (sender, inbox), (seen, heard)) =
        (std::io::pipe().unwrap(), mpsc::channel(), mpsc::channel());
    let read_input = Input::open(format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&reader))).unwrap();
    let (mut flow, clock) = (waiting::Flow::new((), waiting::State { read_input, inbox, seen }), Clock::manual());
    flow.set_clock(clock.clone());
    std::thread::scope(|scope| {
        scope.spawn(|| run(&mut flow));
        let next = || heard.recv_timeout(60 * SECOND).unwrap();
        sender.send("one".to_owned()).unwrap();
        assert_eq!(next(), "seen one");
        writer.write_all(b"two\n").unwrap();
        assert_eq!(next(), "seen two");
        // On threads, the clock may move before either has joined the batch.
        let batch = (0..60).find_map(|_| {
            clock.advance(SECOND);
            heard.recv_timeout(SECOND).ok()
        });
        assert!(["one+two", "one"].contains(&&*batch.unwrap()));
        drop((writer, sender));
    });
}

#[cfg(unix)]
#[test]
fn sources_with_nothing_ready_give_way_on_every_executor() {
    check_giving_way(&|flow| drop(flow.run().unwrap()));
    check_giving_way(&|flow| drop(flow.run_threads(2).unwrap()));
    on_a_cluster(1, |cluster| check_giving_way(&|flow| drop(flow.run_cluster(cluster).unwrap())));
}

#[test]
fn a_quiet_source_holds_nothing_up_and_the_profile_has_each_watermark() {
    let (mut flow, clock) = (quiet::Flow::new((), quiet::State { windows: Vec::new() }), Clock::manual());
    flow.set_clock(clock.clone());
    flow.push_right(1);
    clock.advance(29 * SECOND);
    [5, 15, 21].into_iter().for_each(|ts| flow.push_left(ts));
    assert_eq!(flow.state().windows, []);
    clock.advance(SECOND);
    flow.step().unwrap();
    assert_eq!(flow.state().windows, [(10, 2), (20, 1)]);
    flow.push_right(19);

    let mut profile = Vec::new();
    flow.instruments().write_profile(&mut profile).unwrap();
    let profile: serde_json::Value = serde_json::from_slice(&profile).unwrap();
    let row = |it: &serde_json::Value| format!("{} {} {}", it["source"], it["watermark"], it["late"]);
    let rows: Vec<String> = profile["watermarks"].as_array().unwrap().iter().map(row).collect();
    assert_eq!(rows, ["null 21 1", r#""Left" 21 0"#, r#""Right" 1 1"#]);

    // With every source quiet, time goes on by the clock.
    clock.advance(30 * SECOND);
    flow.step().unwrap();
    assert_eq!(flow.state().windows[2..], [(30, 1)]);
}
