//! Loops and guards, and each way in which a run ends.

use std::sync::Arc;
use std::time::Duration;

use crate::{stop_after, timed};

flow!(busy);
flow!(guarded);
flow!(patient);
flow!(sessions);
flow!(siblings);
flow!(tree);

fn guarded(count: u64, slow: u64, bad: u64) -> (guarded::Flow<()>, Arc<()>) {
    let (alive, account) = (Arc::new(()), dfc_runtime::GuardMap::new());
    (guarded::Flow::new((), guarded::State { account, input: 0..count, alive: alive.clone(), slow, bad }), alive)
}

#[tokio::test(start_paused = true)]
async fn a_key_is_held_by_one_firing_at_a_time_and_a_time_out_releases_it() {
    let (mut flow, alive) = guarded(6, 2, 99);
    let (report, millis) = timed(flow.run_async()).await;
    assert_eq!((report.unwrap().failures("Book"), millis, Arc::strong_count(&alive)), (1, 1020, 2));
    assert_eq!([0, 1].map(|key| flow.state_mut().account.get(key).cloned()), [Some(vec![0, 4]), Some(vec![1, 3, 5])]);
}

#[tokio::test(start_paused = true)]
async fn dropping_the_future_drops_every_event_and_keeps_the_guards_values() {
    let (mut flow, alive) = guarded(1000, 2, 9999);
    tokio::time::timeout(Duration::from_millis(25), flow.run_async()).await.unwrap_err();
    assert_eq!(flow.state_mut().account.get(1).cloned(), Some(vec![1, 3]));
    assert_eq!(Arc::strong_count(&alive), 2);
}

#[tokio::test(start_paused = true)]
async fn a_panic_reaches_the_caller_and_drops_every_event() {
    let (mut flow, alive) = guarded(1000, 9999, 5);
    assert!(tokio::spawn(async move { flow.run_async().await }).await.unwrap_err().is_panic());
    assert_eq!(Arc::strong_count(&alive), 1);
}

#[tokio::test(start_paused = true)]
async fn a_loop_with_a_splay_fills_its_limit_from_one_seed() {
    let mut flow = tree::Flow::new((), tree::State { end: 4096, seen: 0, batches: Vec::new() });
    let millis = timed(flow.run_async()).await.1;
    // The first nine levels fit under the limit, and the other 3,584 events take eight turns of 500.
    assert!((1700..=1720).contains(&millis), "{millis}");
    let state = flow.into_state();
    assert_eq!((state.seen, state.batches[0], state.batches.iter().sum()), (4095, 3, 4095));
}

#[tokio::test(start_paused = true)]
async fn the_time_that_the_reader_of_an_exit_takes_causes_no_time_out() {
    let mut flow = patient::Flow::new((), patient::State { input: 95..102 });
    let (mut stream, mut all) = (flow.stream_done(), Vec::new());
    while let Some(result) = stream.next().await {
        all.push(result.ok());
        crate::sleep(5000).await;
    }
    assert_eq!((&all[..5], all.last()), (&[95, 96, 97, 98, 99].map(Some)[..], Some(&None)));
}

#[tokio::test(start_paused = true)]
async fn plain_sinks_keep_their_order_through_a_retry_and_print_nothing_after_the_end() {
    #[derive(Default)]
    struct Sinks([dfc_tests::Log; 2], std::cell::Cell<bool>);
    impl siblings::Nodes for Sinks {
        fn send(&self, x: u64) -> Result<(), u8> {
            self.0[0].add(x.to_string());
            if self.1.replace(true) { Ok(()) } else { Err(0) }
        }

        fn print(&self, x: u64) {
            self.0[1].add(x.to_string());
        }
    }
    let mut flow = siblings::Flow::new(Sinks::default(), siblings::State { input: 0..30 });
    timed(flow.run_async()).await.0.unwrap_err();
    let [sent, printed] = flow.nodes().0.each_ref().map(dfc_tests::Log::take);
    assert!(sent.starts_with("0, 0, 1, 2") && printed == "0, 1, 2", "{sent}; {printed}");
}

#[tokio::test]
async fn a_loop_that_is_always_busy_does_not_starve_its_source() {
    let mut flow = busy::Flow::new((), busy::State { clients: 0..300, latest: 0, rounds: 0 });
    flow.run_async().await.unwrap();
    assert!(flow.state().rounds < 200_000, "{}", flow.state().rounds);
}

#[tokio::test(start_paused = true)]
async fn a_stop_drops_the_worklist() {
    let mut flow = tree::Flow::new((), tree::State { end: 1 << 60, seen: 0, batches: Vec::new() });
    flow.set_stop(stop_after(2000));
    let (report, millis) = timed(flow.run_async()).await;
    assert!(report.unwrap().is_stopped() && millis < 2200, "{millis}");
    assert_eq!(flow.state().batches.iter().sum::<usize>() as u64, flow.state().seen);
}

#[tokio::test(start_paused = true)]
async fn a_loop_admits_up_to_its_limit_and_a_stop_ends_it_and_its_source() {
    for clients in [2, 10] {
        let mut flow = sessions::Flow::new((), sessions::State { clients: 0..clients, heard: Vec::new() });
        flow.set_stop(stop_after(25));
        assert!(timed(flow.run_async()).await.0.unwrap().is_stopped());
        assert_eq!(flow.state().heard, (0..clients.min(3)).collect::<Vec<_>>().repeat(3));
    }
}
