//! Keyed joins of sources that run at different speeds.

use std::process::Command;

/// Checks that every pair was matched, as under `run()`, and gives the peak of the heap.
fn join(size: u64, slow: u64, limit: Option<u64>) -> u64 {
    let arguments = [size, slow].into_iter().chain(limit).map(|number| number.to_string());
    let output = Command::new(env!("CARGO_BIN_EXE_paced")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (stdout, prices) = (String::from_utf8(output.stdout).unwrap(), size * (size - 1) / 2);
    let (result, peak) = stdout.trim().rsplit_once('\n').unwrap();
    assert_eq!(
        result,
        format!("{} {}: nothing failed, was dropped or was left over", prices + size, prices + 2 * size)
    );
    peak.parse().unwrap()
}

#[test]
fn the_source_that_is_ahead_waits_for_a_small_join() {
    join(5000, 0, Some(1000));
    join(40, 1, Some(16));
}

#[test]
fn a_shard_with_all_the_input_keeps_in_step_with_a_source_in_process_0() {
    join(6000, 2, Some(1000));
}

/// The limit is above what one process would have to hold of the smaller input, even if no source waited.
#[test]
fn the_memory_of_a_join_does_not_grow_with_the_input() {
    let [small, large] = [15_000, 150_000].map(|size| join(size, 1, Some(16_000)));
    assert!(large < 3 * small, "{small} and {large} bytes");
}
