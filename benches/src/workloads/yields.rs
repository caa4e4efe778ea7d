//! Async firings that yield once, 500 at a time, beside `StreamExt::buffered`.

use std::task::Poll;

use futures_util::{StreamExt, stream};

use super::block_on;
use crate::race::race;

mod flow {
    dfc_runtime::include_flow!("yields");
}

/// With `BY_TOKIO`, a firing is woken by the runtime. Otherwise it wakes itself.
struct Yield<const BY_TOKIO: bool>;

impl<const BY_TOKIO: bool> flow::Nodes for Yield<BY_TOKIO> {
    async fn work(&self, x: u64) -> u64 {
        if BY_TOKIO {
            tokio::task::yield_now().await;
        } else {
            let mut has_yielded = false;
            std::future::poll_fn(|cx| {
                if std::mem::replace(&mut has_yielded, true) {
                    return Poll::Ready(());
                }
                cx.waker().wake_by_ref();
                Poll::Pending
            })
            .await;
        }
        x * 3
    }
}

pub fn run() {
    compare::<true>("yields", 1_000_000);
    compare::<false>("yields, waking themselves", 1_000_000);
    compare::<true>("yields, 2,000 firings", 2000);
}

fn compare<const BY_TOKIO: bool>(title: &str, count: u64) {
    let buffered = || {
        let results = stream::iter(0..count).map(|x| flow::Nodes::work(&Yield::<BY_TOKIO>, x)).buffered(500);
        block_on(results.fold(0_u64, async |hash, x| hash.rotate_left(1) ^ x))
    };
    let dfc = || {
        let mut flow = flow::Flow::new(Yield::<BY_TOKIO>, flow::State { input: 0..count, hash: 0 });
        block_on(flow.run_async()).expect("no node can fail");
        flow.into_state().hash
    };
    race(title, usize::try_from(count).expect("it is small"), &[("StreamExt::buffered", &buffered), ("dfc", &dfc)]);
}
