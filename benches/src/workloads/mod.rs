//! Each workload has its stages as plain functions, which every contender calls.

pub mod bounded;
pub mod chain;
pub mod cheap;
pub mod checkpoints;
pub mod cluster;
pub mod crawl;
pub mod heavy;
pub mod keyed;
pub mod nexmark;
pub mod orders;
pub mod overlap;
#[cfg(feature = "peers")]
mod peers;
pub mod resample;
pub mod server;
pub mod signals;
pub mod splay;
pub mod stations;
pub mod waits;
pub mod weblog;
pub mod window;
pub mod wordcount;
pub mod yields;

pub type Numbers = std::iter::Copied<std::slice::Iter<'static, u64>>;

/// The same pseudo-random numbers every time. They are leaked because several peers need `'static` data.
fn numbers(count: usize) -> &'static [u64] {
    let mut rng = fastrand::Rng::with_seed(1);
    std::iter::repeat_with(|| rng.u64(..)).take(count).collect::<Vec<_>>().leak()
}

/// Without blank lines and comments.
fn lines(source: &str) -> usize {
    source.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//")).count()
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().expect("tokio starts").block_on(work)
}

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads start")
}

/// One part of `text` for each of rayon's threads, in whole lines.
fn parts(text: &[u8]) -> impl rayon::iter::ParallelIterator<Item = &[u8]> {
    use rayon::prelude::*;
    let count = rayon::current_num_threads();
    let start = move |part: usize| memchr::memrchr(b'\n', &text[..text.len() * part / count]).map_or(0, |end| end + 1);
    (0..count)
        .into_par_iter()
        .map(move |part| &text[start(part)..if part + 1 == count { text.len() } else { start(part + 1) }])
}

/// Two threads take turns at batches of `input`, and this one folds their results in order.
fn batched_channels<O: Send, S>(
    input: &[u64],
    work: impl Fn(u64) -> O + Sync,
    start: S,
    fold: impl Fn(S, O) -> S,
) -> S {
    std::thread::scope(|scope| {
        let receivers = [0, 1].map(|first| {
            let ((sender, receiver), work) = (std::sync::mpsc::sync_channel::<Vec<O>>(4), &work);
            let mut batches = input.chunks(4096).skip(first).step_by(2);
            scope.spawn(move || batches.try_for_each(|batch| sender.send(batch.iter().map(|&x| work(x)).collect())));
            receiver
        });
        receivers.iter().cycle().map_while(|receiver| receiver.recv().ok()).flatten().fold(start, fold)
    })
}
