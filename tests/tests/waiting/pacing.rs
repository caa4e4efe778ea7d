//! Order, limits, rates, time-outs and retries.

use std::cell::RefCell;
use std::time::Duration;

use tokio::time::Instant;

use crate::{sleep, stop_after, timed};

flow!(lines);
flow!(paced);
flow!(profiled);
flow!(racing);

/// It is not `Sync`. For an event, `script` gives the time that each attempt takes and its error.
struct Worker {
    script: fn(u64) -> (u64, Option<&'static str>),
    start: Instant,
    begun: RefCell<Vec<(u64, u128)>>,
}

impl paced::Nodes for Worker {
    async fn work(&self, x: u64) -> Result<u64, String> {
        self.begun.borrow_mut().push((x, self.start.elapsed().as_millis()));
        let (millis, error) = (self.script)(x);
        sleep(millis).await;
        error.map_or(Ok(x), |error| Err(error.to_owned()))
    }
}

fn paced(count: u64, script: fn(u64) -> (u64, Option<&'static str>)) -> paced::Flow<Worker> {
    let worker = Worker { script, start: Instant::now(), begun: RefCell::default() };
    let mut flow = paced::Flow::new(worker, paced::State { input: 0..count, kept: Vec::new(), failed: Vec::new() });
    flow.set_work_rate(f64::INFINITY);
    flow
}

fn starts(flow: &paced::Flow<Worker>) -> Vec<u128> {
    flow.nodes().begun.borrow().iter().map(|it| it.1).collect()
}

#[tokio::test(start_paused = true)]
async fn a_slow_firing_holds_up_only_what_its_limit_and_the_order_require() {
    let mut flow = paced(7, |x| (if x == 1 { 100 } else { 10 }, None));
    assert_eq!(timed(flow.run_async()).await.1, 110);
    assert_eq!(starts(&flow), [0, 0, 0, 0, 10, 100, 100]);
    assert_eq!(flow.state().kept, [0, 1, 2, 3, 4, 5, 6]);
}

#[tokio::test(start_paused = true)]
async fn the_source_waits_for_room() {
    let mut flow = paced(u64::MAX, |x| (if x == 0 { 1000 } else { 0 }, None));
    flow.set_work_limit(9);
    tokio::time::timeout(Duration::from_millis(500), flow.run_async()).await.unwrap_err();
    assert_eq!(flow.state().input.start, 9);
}

#[tokio::test(start_paused = true)]
async fn a_rate_counts_retries() {
    let mut flow = paced(4, |x| (1, (x == 0).then_some("again")));
    flow.set_work_rate(2.0);
    assert_eq!(timed(flow.run_async()).await.0.unwrap().retries("Work"), 2);
    assert_eq!(starts(&flow), [0, 500, 1000, 1500, 2000, 2500]);
}

#[tokio::test(start_paused = true)]
async fn time_outs_and_errors_that_pass_the_test_are_retried_ever_later() {
    let mut flow = paced(3, |x| [(5000, None), (0, Some("final")), (0, None)][usize::try_from(x).unwrap()]);
    flow.set_work_timeout(Duration::from_secs(1));
    let report = timed(flow.run_async()).await.0.unwrap();
    assert_eq!((report.retries("Work"), report.failures("Work")), (2, 2));
    assert_eq!(flow.state().failed, ["0 timed out after 1s", "1 final"]);
    let [.., second, third] = starts(&flow)[..] else { panic!("too few attempts") };
    assert!((1050..=1101).contains(&second) && (1100..=1201).contains(&(third - second)), "{second} {third}");
}

#[tokio::test(start_paused = true)]
async fn a_stop_ends_the_wait_for_a_retry() {
    let mut flow = paced(1, |_| (0, Some("again")));
    flow.set_stop(stop_after(10));
    assert_eq!(timed(flow.run_async()).await.0.unwrap().retries("Work"), 0);
    assert_eq!(flow.state().failed, ["0 again"]);
}

#[tokio::test(start_paused = true)]
async fn a_detached_node_streams_the_events_of_a_door_as_they_finish() {
    let mut flow = racing::Flow::new((), racing::State {});
    let doors = flow.doors();
    tokio::spawn(async move {
        for (millis, label) in [(50, "a"), (30, "b"), (10, "c"), (5, "d")] {
            doors.push_ask(millis, label.to_owned()).await.unwrap();
        }
    });
    let collect = async move {
        let (mut stream, mut labels) = (flow.stream_done(), String::new());
        while let Some(label) = stream.next().await {
            labels += &label.unwrap();
        }
        labels
    };
    assert_eq!(timed(tokio::spawn(collect)).await.0.unwrap(), "cdba");
}

#[tokio::test]
async fn a_reader_that_waits_leaves_the_task_to_others() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let mut flow = lines::Flow::new((), lines::State { read_input: dfc_std::io::Input::new(reader) });
    let write = async move {
        for line in ["one\n", "three\n"] {
            sleep(5).await;
            std::io::Write::write_all(&mut writer, line.as_bytes()).unwrap();
        }
    };
    tokio::join!(flow.run_async(), write).0.unwrap();
    assert_eq!(flow.read_lengths().unwrap().total, 8);
}

#[tokio::test]
async fn the_profile_and_the_trace_show_waiting_apart_from_working() {
    let (mut flow, mut profile, mut trace) = (profiled::Flow::new((), profiled::State {}), Vec::new(), Vec::new());
    let instruments = flow.instruments();
    instruments.start_trace();
    flow.run_async().await.unwrap();
    instruments.write_profile(&mut profile).and_then(|()| instruments.write_trace(&mut trace)).unwrap();
    let [profile, trace] = [profile, trace].map(|it| serde_json::from_slice::<serde_json::Value>(&it).unwrap());
    let [firings, working, waiting] =
        ["firings", "nanoseconds", "waiting_nanoseconds"].map(|it| profile["nodes"][0][it].as_u64().unwrap());
    assert!(firings == 1 && working < waiting, "{profile}");
    assert!(trace["traceEvents"].as_array().unwrap().iter().any(|it| it["cat"] == "waiting" && it["name"] == "Nap"));
}

#[test]
fn a_firing_allocates_nothing() {
    struct Yields;
    impl paced::Nodes for Yields {
        async fn work(&self, x: u64) -> Result<u64, String> {
            tokio::task::yield_now().await;
            Ok(x)
        }
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let state = paced::State { input: 0..10_000, kept: Vec::with_capacity(10_000), failed: Vec::new() };
    let mut flow = paced::Flow::new(Yields, state);
    flow.set_work_rate(f64::INFINITY);
    let count = allocation_counter::measure(|| drop(runtime.block_on(flow.run_async()))).count_total;
    assert!(count < 30 && flow.state().kept.len() == 10_000, "{count}");
}
