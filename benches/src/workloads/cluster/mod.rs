//! The keyed workload on two processes, with and without a disk in between, and the memory that they need.

pub mod cores;
mod processes;

use std::process::{Command, Stdio};
use std::time::Duration;

pub use processes::{FLAG, process};

use crate::race::race_self_timed;

const PAIRS: u32 = 10_000_000;

/// What a process prints.
#[derive(Clone, Copy)]
struct Outcome {
    checksum: u64,
    /// From its first input to its result, so that starting and connecting are left out.
    time: Duration,
    peak_mib: f64,
}

fn on_two_processes(contender: &str, size: u32) -> [Outcome; 2] {
    let (ports, folder) = (dfc_tests::free_ports(2), tempfile::tempdir().expect("a temporary folder"));
    let start = |index: usize| {
        let mut command = Command::new(std::env::current_exe().expect("this program has a path"));
        command
            .args([FLAG, contender])
            .args([size.to_string(), index.to_string()])
            .args(ports.iter().map(u16::to_string));
        command.arg(folder.path()).stdout(Stdio::piped()).spawn().expect("a process starts")
    };
    [0, 1].map(start).map(|child| {
        let output = String::from_utf8(child.wait_with_output().expect("a process ends").stdout).expect("text");
        let last = output.lines().last().expect("a process prints its outcome");
        let [checksum, nanoseconds, peak_kib] = last.split(' ').collect::<Vec<_>>()[..] else { panic!("{output}") };
        Outcome {
            checksum: checksum.parse().expect("a number"),
            time: Duration::from_nanos(nanoseconds.parse().expect("a number")),
            peak_mib: peak_kib.parse::<f64>().expect("a number") / 1024.0,
        }
    })
}

pub fn run() {
    let run = |contender| {
        let [home, other] = on_two_processes(contender, PAIRS);
        (home.checksum, home.time.max(other.time))
    };
    race_self_timed(
        "keyed, on two processes",
        PAIRS as usize,
        &[
            #[cfg(feature = "peers")]
            ("timely", &|| run("timely")),
            #[cfg(feature = "peers")]
            ("timely, combined by hand", &|| run("timely-combined")),
            ("dfc, an aggregate", &|| run("aggregate")),
            ("dfc, a shuffled node", &|| run("pipelined")),
            ("dfc, a shuffled node, persisted", &|| run("persisted")),
        ],
    );
    println!("\n{:<36} {:>10} {:>8}", "peak MiB of either process", "1 x", "10 x");
    for (name, contender, size) in [
        ("an aggregate", "aggregate", PAIRS),
        ("a shuffled node", "pipelined", PAIRS),
        ("a shuffled node, persisted", "persisted", PAIRS),
        ("0.2 or 2 GB into a slow partition", "flood", 200_000),
    ] {
        let [small, large] = [size, 10 * size]
            .map(|size| on_two_processes(contender, size))
            .map(|[one, other]| one.peak_mib.max(other.peak_mib));
        println!("  {name:<34} {small:>10.1} {large:>8.1}");
    }
}
