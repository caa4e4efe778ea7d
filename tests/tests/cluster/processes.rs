//! Faults that only real processes can have. A Unix shell sets their limits and sends their signals.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::persisted::undisturbed;

const SIZE: u64 = 6000;

struct Job {
    folder: tempfile::TempDir,
    /// It has the default secret.
    home: tempfile::TempDir,
    ports: Vec<u16>,
}

/// Whether a process succeeded, its standard output and its standard error.
type Outcome = (bool, String, String);

impl Job {
    fn new(processes: usize) -> Self {
        let [folder, home] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        Self { folder, home, ports: dfc_tests::free_ports(processes) }
    }

    /// `prelude` is run by the shell that then becomes the process.
    fn start(&self, index: usize, prelude: &str) -> Child {
        let ports: Vec<String> = self.ports.iter().map(u16::to_string).collect();
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("ulimit -c 0; {prelude} exec \"$@\""), "sh", env!("CARGO_BIN_EXE_job")])
            .arg(self.folder.path());
        shell
            .args([SIZE.to_string(), index.to_string(), ports.join(",")])
            .env("HOME", self.home.path())
            .env("VERSION", "1");
        shell.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn start_all(&self, prelude: impl Fn(usize) -> String) -> Vec<Child> {
        (0..self.ports.len()).map(|index| self.start(index, &prelude(index))).collect()
    }

    fn run(&self) -> Vec<Outcome> {
        let outcomes: Vec<Outcome> = self.start_all(|_| String::new()).into_iter().map(wait).collect();
        assert!(outcomes.iter().all(|outcome| outcome.0), "{outcomes:?}");
        assert_eq!(fs::read_dir(&self.folder).unwrap().count(), 0);
        outcomes
    }
}

fn wait(child: Child) -> Outcome {
    let output = child.wait_with_output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// Half of the moments are times, which can fall inside a commit. The others are firings, so that each phase is sure to be hit.
#[test]
#[ignore = "slow"]
fn a_rerun_after_a_kill_gives_the_undisturbed_result() {
    let (job, expected, started) = (Job::new(3), undisturbed(SIZE), Instant::now());
    assert_eq!(job.run()[0].1, expected);
    let (duration, mut rng) = (started.elapsed(), fastrand::Rng::with_seed(20));
    for moment in 0..20 {
        let (phase, is_timed) = (moment % 3, moment % 2 == 0);
        // Nearly all of the last phase is in process 2.
        let (victim, firing) = (if phase == 2 { 2 } else { rng.usize(..3) }, rng.u64(..500));
        let mut children = job.start_all(|index| match index {
            _ if is_timed => "TIMEOUT=2000".to_owned(),
            _ if index == victim => format!("DIE_AT={phase},{firing}"),
            _ => String::new(),
        });
        if is_timed {
            std::thread::sleep(duration.mul_f64(rng.f64()));
            children[victim].kill().unwrap();
        }
        let first: Vec<Outcome> = children.into_iter().map(wait).collect();
        assert!(first[0].1.is_empty() || is_timed && first[0].1 == expected, "{first:?}");
        let rerun = job.run();
        assert_eq!(rerun[0].1, expected, "moment {moment}");
        assert!(
            is_timed || rerun.iter().all(|outcome| outcome.2.starts_with(&format!("[{}", "0, ".repeat(phase)))),
            "{rerun:?}"
        );
    }
}

/// Takes a process out of `children`, and waits until it has printed its first firing.
fn take_once_firing(children: &mut Vec<Child>, index: usize) -> Child {
    let mut child = children.remove(index);
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

#[test]
fn a_killed_peer_ends_the_others() {
    let job = Job::new(3);
    // At this pace the job would take minutes.
    let mut children = job.start_all(|_| "SLOW=1".to_owned());
    let mut victim = take_once_firing(&mut children, 1);
    victim.kill().unwrap();
    victim.wait().unwrap();
    for (succeeded, stdout, stderr) in children.into_iter().map(wait) {
        assert!(!succeeded && stdout.is_empty() && stderr.matches("firing").count() < 500);
        assert!(
            stderr.contains(&format!("lost process 1 ({})", job.ports[1])) && !stderr.contains("panicked"),
            "{stderr}"
        );
    }
}

#[test]
fn a_suspended_peer_gives_a_time_out_that_names_it() {
    let job = Job::new(3);
    let mut children = job.start_all(|_| "SLOW=1 TIMEOUT=3000".to_owned());
    let mut victim = take_once_firing(&mut children, 1);
    assert!(Command::new("sh").args(["-c", &format!("kill -STOP {}", victim.id())]).status().unwrap().success());
    let outcomes: Vec<Outcome> = children.into_iter().map(wait).collect();
    victim.kill().unwrap();
    victim.wait().unwrap();
    for (succeeded, _, stderr) in outcomes {
        assert!(!succeeded && stderr.contains(&format!("lost process 1 ({}): timed out", job.ports[1])), "{stderr}");
    }
}

/// Process 1 has nothing to do while process 0 is slow.
#[cfg(target_os = "linux")]
#[test]
fn a_process_with_nothing_to_do_sleeps() {
    let job = Job::new(2);
    let mut children = job.start_all(|index| if index == 0 { "SLOW=1" } else { "" }.to_owned());
    let path = format!("/proc/{}/stat", children[1].id());
    let hundredths_of_a_second = || -> u64 {
        fs::read_to_string(&path).unwrap().split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    };
    // Each try lasts two seconds, and process 1 may spend the first ones on its own share.
    let has_slept = (0..10).any(|_| {
        let before = hundredths_of_a_second();
        std::thread::sleep(Duration::from_secs(2));
        hundredths_of_a_second() - before <= 2
    });
    children[0].kill().unwrap();
    children.into_iter().for_each(|child| drop(wait(child)));
    assert!(has_slept);
}

#[cfg(target_os = "linux")]
#[test]
fn many_runs_in_one_process_leave_no_thread_and_no_open_file() {
    let job = Job::new(2);
    let left = |runs| {
        let outcomes: Vec<Outcome> =
            job.start_all(|_| format!("MALLOC_ARENA_MAX=1 RUNS={runs}")).into_iter().map(wait).collect();
        assert!(outcomes.iter().all(|outcome| outcome.0), "{outcomes:?}");
        let mut numbers = outcomes[0].2.split_whitespace().map(|number| number.parse::<u64>().unwrap());
        [(); 3].map(|()| numbers.next().unwrap())
    };
    // A thread that has ended but is never joined keeps two mappings, for its stack.
    let [few, many] = [2, 12].map(left);
    assert!(many[0] <= few[0] + 1 && many[1] == few[1] && many[2] < few[2] + 20, "{few:?} {many:?}");
}

#[test]
fn a_kill_without_a_job_leaves_no_file() {
    let job = Job::new(1);
    let prelude = format!("export TMPDIR='{}'; NO_JOB=1 DIE_AT=2,5", job.folder.path().display());
    let (succeeded, _, stderr) = wait(job.start(0, &prelude));
    assert!(!succeeded && stderr.is_empty(), "{stderr}");
    assert_eq!(fs::read_dir(&job.folder).unwrap().count(), 0);
}

#[test]
fn the_default_secret_keeps_another_user_out() {
    let (job, other_home) = (Job::new(2), tempfile::tempdir().unwrap());
    let home = job.start(0, "");
    let (succeeded, _, stderr) = wait(job.start(1, &format!("HOME='{}'", other_home.path().display())));
    assert!(!succeeded && stderr.contains("it has another secret"), "{stderr}");
    assert!(wait(job.start(1, "")).0);
    assert_eq!(wait(home).1, undisturbed(SIZE));

    let secret = job.home.path().join(".dfc-cluster-secret");
    assert_eq!(fs::metadata(&secret).unwrap().permissions().mode() & 0o777, 0o600);
    fs::set_permissions(&secret, fs::Permissions::from_mode(0o644)).unwrap();
    assert!(wait(job.start(0, "")).2.contains("other users have access to it"));
}

#[test]
fn each_process_can_describe_its_own_input() {
    let job = Job::new(2);
    let outcomes: Vec<_> = job.start_all(|index| format!("INPUT=part{index}")).into_iter().map(wait).collect();
    assert!(outcomes.iter().all(|outcome| outcome.0), "{outcomes:?}");
    assert_eq!(outcomes[0].1, undisturbed(SIZE));
}

#[test]
fn a_peer_that_never_starts_gives_a_time_out() {
    let job = Job::new(3);
    for (succeeded, stdout, stderr) in [0, 2].map(|index| job.start(index, "TIMEOUT=700")).map(wait) {
        assert!(!succeeded && stdout.is_empty());
        assert!(stderr.contains("timed out") && stderr.contains(&format!("process 1 ({})", job.ports[1])), "{stderr}");
    }
}

/// A limit on the size of files stands in for the full disk.
#[test]
fn a_full_disk_is_reported_by_all() {
    let job = Job::new(2);
    let children = job.start_all(|index| if index == 1 { "trap '' XFSZ; ulimit -f 8;" } else { "" }.to_owned());
    for (succeeded, stdout, stderr) in children.into_iter().map(wait) {
        assert!(
            !succeeded && stdout.is_empty() && stderr.contains("cannot write") && stderr.contains("0.blocks"),
            "{stderr}"
        );
    }
    assert_eq!(job.run()[0].1, undisturbed(SIZE));
}

#[test]
fn a_commit_that_only_some_made_falls_back_to_the_one_before() {
    let job = Job::new(2);
    for prelude in ["DIE_AT=1,5", "trap '' XFSZ; ulimit -f 0;"] {
        let children = job.start_all(|index| if index == 0 { prelude } else { "" }.to_owned());
        assert!(children.into_iter().map(wait).all(|outcome| !outcome.0));
    }
    let rerun = job.run();
    assert!(rerun[0].1 == undisturbed(SIZE) && rerun[0].2.starts_with("[0, "), "{rerun:?}");
}

#[test]
fn strangers_are_turned_away_and_the_job_goes_on() {
    let job = Job::new(2);
    let home = job.start(0, "SECRET=right");
    let call = || loop {
        match TcpStream::connect(("127.0.0.1", job.ports[0])) {
            Ok(stream) => break stream,
            Err(_) => std::thread::sleep(Duration::from_millis(10)),
        }
    };
    let (_silent, mut talker) = (call(), call());
    talker.write_all(&b"GET / HTTP/1.1\r\n".repeat(4)).unwrap();
    assert_eq!(talker.read(&mut [0]).unwrap_or(0), 0);
    for secret in ["SECRET=wrong", ""] {
        let (succeeded, _, stderr) = wait(job.start(1, secret));
        assert!(!succeeded && stderr.contains("turned this one away: it has another secret"), "{stderr}");
    }
    assert!(wait(job.start(1, "SECRET=right")).0);
    assert_eq!(wait(home).1, undisturbed(SIZE));
}
