//! Bodies, params, generics, instances and the nodes of dfc-std, compiled and run on every executor that takes them.

/// A module with the code for one of the flows in `flows/`.
macro_rules! flow {
    ($module:ident, $name:literal) => {
        mod $module {
            dfc_runtime::include_flow!($name);
        }
    };
}

/// The flow that `new` makes after a run on each executor, each with its outcome. The cluster has one process.
macro_rules! on_each_executor {
    ($new:expr) => {
        (0..4).map(|executor| {
            let mut flow = $new;
            let outcome = match executor {
                0 => flow.run(),
                1 => flow.run_threads(2),
                2 => flow.run_threads(dfc_runtime::Threads::new(3).batch(1)),
                _ => flow.run_cluster(&dfc_runtime::Cluster::new(dfc_tests::free_ports(1), 0)),
            };
            (flow, outcome)
        })
    };
}

mod blocks;
mod language;
mod live;
mod pieces;
mod rows;
mod text;
