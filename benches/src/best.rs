//! Times contenders in turn, and checks that they agree.

use std::hint::black_box;
use std::time::{Duration, Instant};

const ROUNDS: usize = 21;
/// A contender that takes longer than `SLOW` stops after this many.
const FEWEST_ROUNDS: usize = 7;
const SLOW: Duration = Duration::from_secs(1);

/// A name, and a function that gives the checksum of its work.
pub type Contender<'a, T = u64> = (&'static str, &'a dyn Fn() -> T);

/// What `run` gives, and how long it took.
pub fn timed(run: &dyn Fn() -> u64) -> (u64, Duration) {
    let start = Instant::now();
    (black_box(run)(), start.elapsed())
}

/// Each contender's best time.
pub fn best_times(title: &str, contenders: &[Contender<'_, (u64, Duration)>]) -> Vec<Duration> {
    let expected = contenders[0].1().0;
    let mut best = vec![Duration::MAX; contenders.len()];
    for round in 0..ROUNDS {
        for ((name, run), best) in contenders.iter().zip(&mut best) {
            if round < FEWEST_ROUNDS || *best < SLOW {
                let (checksum, time) = run();
                *best = time.min(*best);
                assert_eq!(checksum, expected, "{title}: {name} disagrees with {}", contenders[0].0);
            }
        }
    }
    best
}
