//! Shuffles, persisted jobs and clusters: in threads of this process, and as real processes on 127.0.0.1.

mod lanes;
mod live;
mod paced;
mod partitions;
mod persisted;
#[cfg(unix)]
mod processes;
mod rebuilt;
mod resumed;
mod spread;
mod wire;

use dfc_runtime::Cluster;

/// Runs `process` on `count` threads, each as one process of a cluster.
fn on_cluster<T: Send>(count: usize, process: impl Fn(Cluster) -> T + Sync) -> Vec<T> {
    let (ports, process) = (&dfc_tests::free_ports(count), &process);
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count)
            .map(|index| {
                scope.spawn(move || process(Cluster::new(ports, index).secret("test").threads(threads(count, index))))
            })
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// The processes of a job differ, so that each test has some with workers and some without.
fn threads(count: usize, index: usize) -> usize {
    1 + (count + index) % 3
}
