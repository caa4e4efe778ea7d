//! Jobs with checkpoints: killed, stopped, upgraded and damaged.

mod changes;
mod entries;
mod files;
mod joins;
mod kills;
mod network;
mod stored;
mod worklists;

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// A folder with the input of `endless`. Some of its lines are bad.
fn books(lines: u64) -> TempDir {
    let (folder, mut text) = (tempfile::tempdir().unwrap(), String::new());
    (0..lines).for_each(|ts| writeln!(text, "{ts:9}{}\r", if ts % 997 == 5 { "?" } else { "" }).unwrap());
    fs::write(folder.path().join("input"), text).unwrap();
    folder
}

/// `way` has the words after the folder.
fn start(folder: &Path, way: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_endless"));
    command.arg(folder).args(way.split(' ')).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// What a process that ends well prints, and then what its job has written.
fn outcome(folder: &Path, child: Child) -> Vec<String> {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    [String::from_utf8(output.stdout).unwrap()].into_iter().chain(written(folder)).collect()
}

fn written(folder: &Path) -> [String; 3] {
    ["sums", "windows", "totals"].map(|name| fs::read_to_string(folder.join(name)).unwrap())
}
