//! Times contenders in turn, and checks that they agree.

use std::hint::black_box;
use std::time::{Duration, Instant};

const ROUNDS: usize = 21;
/// A contender that takes longer than `SLOW` stops after this many.
const FEWEST_ROUNDS: usize = 7;
const SLOW: Duration = Duration::from_secs(1);

/// A name, and a function that gives the checksum of its work.
pub type Contender<'a, T = u64> = (&'static str, &'a dyn Fn() -> T);

/// Prints each contender's best time for one of `inputs`, and its ratio to the first contender's.
pub fn race(title: &str, inputs: usize, contenders: &[Contender<'_>]) {
    let timed: Vec<_> = contenders.iter().map(|&(name, run)| (name, move || timed(run))).collect();
    race_self_timed(title, inputs, &timed.iter().map(|(name, run)| (*name, run as _)).collect::<Vec<_>>());
}

/// What `run` gives, and how long it took.
pub fn timed(run: &dyn Fn() -> u64) -> (u64, Duration) {
    let start = Instant::now();
    (black_box(run)(), start.elapsed())
}

/// The same as [`race`] for contenders that also say how long their work took.
pub fn race_self_timed(title: &str, inputs: usize, contenders: &[Contender<'_, (u64, Duration)>]) {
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
    println!("\n{title:<36} {:>10} {:>8}", "ns/input", "ratio");
    let inputs = f64::from(u32::try_from(inputs).expect("at most 4 billion inputs"));
    for ((name, _), time) in contenders.iter().zip(&best) {
        println!("  {name:<34} {:>10.2} {:>8.3}", time.as_secs_f64() * 1e9 / inputs, time.div_duration_f64(best[0]));
    }
}
