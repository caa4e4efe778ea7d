//! Runs the program as a user would.

use std::process::Command;

#[test]
fn prints_each_id_and_each_miss_in_order() {
    let output = Command::new(env!("CARGO_BIN_EXE_lookup")).args(["apple", "fig", "pear"]).output().unwrap();
    assert!(output.status.success());
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "apple: 1\napple: 3\napple: 5\nfig: not in the catalogue\npear: 2\n"
    );
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (_, closed) = std::io::pipe().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_lookup")).args(["fig", "apple"]).stdout(closed).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_lookup")).stdout(full).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), stderr.lines().count()), (Some(1), 1), "{stderr}");
    assert!(stderr.contains("Found") && stderr.contains("os error 28"), "{stderr}");
}
