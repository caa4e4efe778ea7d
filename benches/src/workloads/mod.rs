//! Each workload has its stages as plain functions, which every contender calls.

pub mod chain;
#[cfg(feature = "peers")]
mod peers;
pub mod resample;
pub mod splay;
pub mod weblog;

pub type Numbers = std::iter::Copied<std::slice::Iter<'static, u64>>;

/// The same pseudo-random numbers every time. They are leaked because several peers need `'static` data.
fn numbers(count: usize) -> &'static [u64] {
    let mut rng = fastrand::Rng::with_seed(1);
    std::iter::repeat_with(|| rng.u64(..)).take(count).collect::<Vec<_>>().leak()
}

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads start")
}
