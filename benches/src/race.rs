//! Prints the times of contenders, and their ratios.

use std::time::Duration;

use crate::best::best_times;
pub use crate::best::{Contender, timed};

/// Prints each contender's best time for one of `inputs`, and its ratio to the first contender's.
pub fn race(title: &str, inputs: usize, contenders: &[Contender<'_>]) {
    let timed: Vec<_> = contenders.iter().map(|&(name, run)| (name, move || timed(run))).collect();
    race_self_timed(title, inputs, &timed.iter().map(|(name, run)| (*name, run as _)).collect::<Vec<_>>());
}

/// The same as [`race`] for contenders that also say how long their work took.
pub fn race_self_timed(title: &str, inputs: usize, contenders: &[Contender<'_, (u64, Duration)>]) {
    let best = best_times(title, contenders);
    println!("\n{title:<36} {:>10} {:>8}", "ns/input", "ratio");
    let inputs = f64::from(u32::try_from(inputs).expect("at most 4 billion inputs"));
    for ((name, _), time) in contenders.iter().zip(&best) {
        println!("  {name:<34} {:>10.2} {:>8.3}", time.as_secs_f64() * 1e9 / inputs, time.div_duration_f64(best[0]));
    }
}
