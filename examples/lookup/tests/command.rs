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
