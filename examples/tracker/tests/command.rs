//! Runs the program as a user would.

use std::process::Command;

/// The loud target is at 91 degrees plus 2 for each slice, and fades in every third. The faint one is at 150.
#[test]
fn the_join_stays_in_step_over_empty_slices() {
    let output = Command::new(env!("CARGO_BIN_EXE_tracker")).output().unwrap();
    let expected = "\
slice 0: [91, 150]
slice 1: [93]
slice 2: []
slice 3: [97]
track: 91 in slice 0, 93 in slice 1, 97 in slice 3
slice 4: [99, 150]
slice 5: []
slice 6: [103]
slice 7: [105]
track: 99 in slice 4, 103 in slice 6, 105 in slice 7
slice 8: [150]
slices after the last track: 1
";
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (_, closed) = std::io::pipe().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_tracker")).stdout(closed).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}
