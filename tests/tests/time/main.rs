//! Windows, joins with a time, timers and batches. Every clock here is manual, and no test sleeps.

/// The module for one of the flows in `flows/`.
macro_rules! flow {
    ($name:ident) => {
        mod $name {
            include!(concat!(env!("OUT_DIR"), "/time_", stringify!($name), ".rs"));
        }
    };
}

mod clocks;
mod combined;
mod joins;
mod windows;

/// What `run` gives in each of `count` processes, which are threads here.
fn on_a_cluster<T: Send>(count: usize, run: impl Fn(&dfc_runtime::Cluster) -> T + Sync) -> Vec<T> {
    let (ports, run) = (&dfc_tests::free_ports(count), &run);
    std::thread::scope(|scope| {
        let start = |index| scope.spawn(move || run(&dfc_runtime::Cluster::new(ports.clone(), index)));
        (0..count).map(start).collect::<Vec<_>>().into_iter().map(|process| process.join().unwrap()).collect()
    })
}
