//! Async nodes under tokio's paused clock, and retries on every executor.

/// The module for one of the flows in `flows/`.
macro_rules! flow {
    ($name:ident) => {
        mod $name {
            include!(concat!(env!("OUT_DIR"), "/waiting_", stringify!($name), ".rs"));
        }
    };
}

mod blocking;
mod endings;
mod own_pushes;
mod pacing;

use std::time::Duration;

async fn sleep(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}

/// What `run` gives, and how many milliseconds of tokio's clock it took.
async fn timed<T>(run: impl Future<Output = T>) -> (T, u128) {
    let start = tokio::time::Instant::now();
    (tokio::time::timeout(Duration::from_secs(100_000), run).await.expect("it hangs"), start.elapsed().as_millis())
}

/// A `Stop` that comes after `millis`.
fn stop_after(millis: u64) -> dfc_runtime::Stop {
    let stop = dfc_runtime::Stop::new();
    let own = stop.clone();
    tokio::spawn(async move {
        sleep(millis).await;
        own.stop();
    });
    stop
}
