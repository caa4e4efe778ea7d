//! An async node pushes to the door that feeds it.

use std::pin::Pin;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use dfc_runtime::{Report, RunError};

use crate::{sleep, timed};

flow!(echoes);

#[derive(Default)]
struct App {
    doors: OnceLock<echoes::Doors>,
    echoed: AtomicU64,
    /// Whether `Echo` leaves its pushes to a flow that it runs, which has doors too.
    nests: bool,
}

impl echoes::Nodes for App {
    async fn echo(&self, depth: u64, load: Vec<u8>) {
        self.echoed.fetch_add(1, Relaxed);
        sleep(1).await;
        if self.nests && depth > 0 {
            let inner = App { doors: self.doors.clone(), ..App::default() };
            let mut inner = echoes::Flow::new(inner, echoes::State {});
            inner.doors().push_send(depth, load).await.unwrap();
            return drop(run_boxed(&mut inner).await.unwrap());
        }
        for _ in (0..100).filter(|_| depth > 0) {
            _ = self.doors.get().unwrap().push_send(depth - 1, vec![0; load.len()]).await;
        }
    }
}

/// The type of a node's future cannot hold itself.
fn run_boxed(flow: &mut echoes::Flow<App>) -> Pin<Box<dyn Future<Output = Result<Report, RunError>> + Send + '_>> {
    Box::pin(flow.run_async())
}

/// The outcome, and how many events were fired.
async fn run(app: App, depth: u64, load: usize) -> (Result<Report, RunError>, u64) {
    let mut flow = echoes::Flow::new(app, echoes::State {});
    let doors = flow.doors();
    flow.nodes().doors.get_or_init(|| doors.weak());
    doors.push_send(depth, vec![0; load]).await.unwrap();
    drop(doors);
    (timed(flow.run_async()).await.0, flow.nodes().echoed.load(Relaxed))
}

#[tokio::test(start_paused = true)]
async fn it_does_not_wait_for_room() {
    let (outcome, echoed) = run(App::default(), 2, 0).await;
    assert_eq!((outcome.is_ok(), echoed), (true, 1 + 100 + 100 * 100));
}

#[tokio::test(start_paused = true)]
async fn nor_does_a_flow_that_it_runs() {
    let (outcome, echoed) = run(App { nests: true, ..App::default() }, 1, 0).await;
    assert_eq!((outcome.is_ok(), echoed), (true, 1 + 100));
}

/// The zeros are never written, so they take no memory.
#[tokio::test(start_paused = true)]
async fn pushes_that_multiply_end_the_run() {
    let error = run(App::default(), u64::MAX, 33 << 20).await.0.unwrap_err();
    assert!(error.is_incomplete() && error.to_string().contains("1 GiB"), "{error}");
}
