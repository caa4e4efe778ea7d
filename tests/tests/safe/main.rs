//! Default settings lose no data, give no stale result and never hang in silence. The flows are in `flows/`.
//!
//! No test here measures time. Work that would go on for ever blows a fuse instead.

/// Runs `flow` to its end on `executor`. A flow with doors has no cluster.
macro_rules! execute {
    ($flow:expr, $executor:expr) => {
        match $executor {
            crate::Executor::Run => $flow.run(),
            crate::Executor::Step => {
                while $flow.step().unwrap_or(false) {}
                $flow.finish()
            }
            crate::Executor::Threads(threads) => $flow.run_threads(threads),
            crate::Executor::Cluster => $flow.run_cluster(
                &dfc_runtime::Cluster::new(dfc_tests::free_ports(1).iter().map(u16::to_string), 0).threads(1),
            ),
        }
    };
}

mod doors;
mod fatal;
mod joins;
mod only_doors;
mod orders;
mod outage;
mod own_pushes;
mod placement;
mod slow_nodes;
mod stopping;
mod unhandled;

use dfc_runtime::Threads;

#[derive(Clone, Copy, Debug)]
enum Executor {
    Run,
    Step,
    Threads(Threads),
    Cluster,
}

fn thread_settings() -> [Threads; 4] {
    [Threads::new(1).batch(1), Threads::new(2), Threads::new(3).batch(64), Threads::new(8)]
}

fn executors() -> impl Iterator<Item = Executor> {
    [Executor::Run, Executor::Step, Executor::Cluster].into_iter().chain(thread_settings().map(Executor::Threads))
}

/// Runs `check` for every executor at once, since it spends its time waiting.
fn side_by_side(check: impl Fn(Executor) + Sync) {
    std::thread::scope(|scope| {
        for executor in executors() {
            let check = &check;
            std::thread::Builder::new()
                .name(format!("{executor:?}"))
                .spawn_scoped(scope, move || check(executor))
                .unwrap();
        }
    });
}
