//! An async node pushes to the door that feeds it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use dfc_runtime::{Report, RunError};

use crate::{sleep, timed};

flow!(echoes);

#[derive(Default)]
struct App {
    doors: OnceLock<echoes::Doors>,
    echoed: AtomicU64,
}

impl echoes::Nodes for App {
    async fn echo(&self, depth: u64, load: Vec<u8>) {
        self.echoed.fetch_add(1, Relaxed);
        sleep(1).await;
        for _ in (0..100).filter(|_| depth > 0) {
            _ = self.doors.get().unwrap().push_send(depth - 1, vec![0; load.len()]).await;
        }
    }
}

/// The outcome, and how many events were fired.
async fn run(depth: u64, load: usize) -> (Result<Report, RunError>, u64) {
    let mut flow = echoes::Flow::new(App::default(), echoes::State {});
    let doors = flow.doors();
    flow.nodes().doors.get_or_init(|| doors.weak());
    doors.push_send(depth, vec![0; load]).await.unwrap();
    drop(doors);
    (timed(flow.run_async()).await.0, flow.nodes().echoed.load(Relaxed))
}

#[tokio::test(start_paused = true)]
async fn it_does_not_wait_for_room() {
    let (outcome, echoed) = run(2, 0).await;
    assert_eq!((outcome.is_ok(), echoed), (true, 1 + 100 + 100 * 100));
}

/// The zeros are never written, so they take no memory.
#[tokio::test(start_paused = true)]
async fn pushes_that_multiply_end_the_run() {
    let error = run(u64::MAX, 33 << 20).await.0.unwrap_err();
    assert!(error.is_incomplete() && error.to_string().contains("1 GiB"), "{error}");
}
