//! Real processes, killed at seeded moments.

use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};
use std::{fs, thread};

use dfc_tests::free_ports;
use fastrand::Rng;

use crate::{books, outcome, start};

const KILLS: u32 = 100;

/// Waits for a moment in the restart, in a commit, or some time after one.
fn wait_for_moment(folder: &Path, processes: &mut [Child], kind: u32, rng: &mut Rng) {
    let job = folder.join("books.0.dfc-job");
    let stamp = || fs::metadata(job.join("checkpoint")).and_then(|it| it.modified()).ok();
    let (before, started) = (stamp(), Instant::now());
    let has_come = || kind == 0 || stamp() != before || kind == 1 && job.join("checkpoint.draft").exists();
    while !has_come() && processes[0].try_wait().unwrap().is_none() {
        assert!(started.elapsed() < Duration::from_mins(1), "no checkpoint comes");
        thread::sleep(Duration::from_micros(50));
    }
    thread::sleep(Duration::from_micros(if kind == 1 { 0 } else { rng.u64(..6000) }));
}

/// `ways` gives the words for each process of one attempt.
fn survives_kills(seed: u64, undisturbed: &str, ways: impl Fn(&mut Rng) -> Vec<String>) {
    let (folder, mut rng) = (books(20_000), Rng::with_seed(seed));
    let (folder, mut kills) = (folder.path(), 0);
    let expected = outcome(folder, start(folder, undisturbed));
    assert!(expected.iter().all(|text| text.len() > 10));
    loop {
        let mut processes: Vec<Child> = ways(&mut rng).iter().map(|way| start(folder, way)).collect();
        if kills < KILLS {
            wait_for_moment(folder, &mut processes, rng.u32(..3), &mut rng);
            let first = rng.usize(..processes.len());
            for index in (first..processes.len()).chain(0..first) {
                processes[index].kill().unwrap();
                thread::sleep(Duration::from_micros(rng.u64(..500)));
            }
        }
        let statuses: Vec<_> = processes.iter_mut().map(|it| it.wait().unwrap()).collect();
        if kills < KILLS && statuses.iter().any(|status| status.code().is_none()) {
            kills += 1;
            continue;
        }
        // A job that is done starts over, until it has been killed often enough.
        assert!(outcome(folder, processes.remove(0)) == expected, "after {kills} kills");
        assert!(!folder.join("books.0.dfc-job").exists());
        if kills == KILLS {
            return;
        }
    }
}

fn on_a_cluster(rng: &mut Rng) -> Vec<String> {
    let ports: Vec<String> = free_ports(rng.usize(1..4)).iter().map(u16::to_string).collect();
    (0..ports.len()).map(|index| format!("cluster {} {index} {}", ports.join(","), rng.u8(1..4))).collect()
}

#[test]
fn on_one_thread() {
    survives_kills(1, "run", |_| vec!["run".into()]);
}

#[test]
fn on_any_number_of_threads() {
    survives_kills(2, "run", |rng| vec![format!("threads {}", rng.u8(1..5))]);
}

#[test]
fn in_an_async_flow() {
    survives_kills(3, "async", |_| vec!["async".into()]);
}

#[test]
fn on_any_number_of_processes() {
    survives_kills(4, "run", on_a_cluster);
}

#[test]
fn from_one_executor_to_another() {
    survives_kills(5, "run", |rng| match rng.u8(..3) {
        0 => vec!["run".into()],
        1 => vec!["threads 2".into()],
        _ => on_a_cluster(rng),
    });
}
