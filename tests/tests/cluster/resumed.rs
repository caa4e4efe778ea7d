//! When a job resumes, when it starts over, and what it has afterwards.

use std::collections::{BTreeMap, btree_map};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use dfc_runtime::{Cluster, Job, Report, RunError, Threads};

mod flow {
    dfc_runtime::include_flow!("resumed_threads");
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Mishap {
    #[default]
    None,
    PanicInScale,
    PanicInAdd,
    FullDisk,
}

/// The input of one run, and what goes wrong in it.
#[derive(Clone, Default)]
struct Setup {
    size: u64,
    items: BTreeMap<u64, u64>,
    files: Vec<PathBuf>,
    mishap: Mishap,
}

struct App(Setup, AtomicU64);

type Flow = flow::Flow<App>;
type Runner = fn(&mut Flow) -> Result<Report, RunError>;

const RUNNERS: [Runner; 3] = [
    Flow::run,
    |flow| flow.run_threads(Threads::new(2).batch(4)),
    |flow| flow.run_cluster(&Cluster::new(dfc_tests::free_ports(1), 0)),
];

impl flow::Nodes for App {
    fn open(&self, numbers: &mut Range<u64>) -> u64 {
        *numbers = 0..self.0.size;
        1_000_000
    }

    fn numbers(&self, numbers: &mut Range<u64>) -> Option<u64> {
        numbers.next()
    }

    fn items(&self, items: &mut btree_map::IntoIter<u64, u64>) -> Option<u64> {
        items.next().map(|(_, number)| number)
    }

    fn files(&self, files: &mut Vec<PathBuf>) -> Option<u64> {
        files.pop().map(|path| fs::read(path).unwrap().len() as u64)
    }

    fn log(&self, number: u64, log: &mut Arc<Mutex<Vec<u64>>>) {
        log.lock().unwrap().push(number);
    }

    fn scale(&self, number: u64) -> u64 {
        assert!(self.0.mishap != Mishap::PanicInScale);
        number * 100
    }

    fn add(&self, number: u64, sum: &mut u64) {
        assert!(self.0.mishap != Mishap::PanicInAdd);
        *sum += number;
    }

    fn write(&self, sum: &mut u64) -> io::Result<()> {
        self.1.store(*sum, Relaxed);
        if self.0.mishap == Mishap::FullDisk { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl Setup {
    fn new() -> Self {
        Self { size: 10, items: [(1, 20)].into(), ..Self::default() }
    }

    fn flow(&self, job: Job, log: Arc<Mutex<Vec<u64>>>) -> Flow {
        let (items, files) = (self.items.clone().into_iter(), self.files.clone());
        let state = flow::State { numbers: 0..0, items, files, log, sum: [0] };
        let mut flow = Flow::new(App(self.clone(), 0.into()), state);
        flow.set_job(job);
        flow
    }

    fn fail(&self, job: Job, mishap: Mishap, run: Runner) {
        let mut flow = Self { mishap, ..self.clone() }.flow(job, Arc::default());
        assert!(!catch_unwind(AssertUnwindSafe(|| run(&mut flow).is_ok())).unwrap_or(false));
    }

    /// Checks the sum and the caller's clone of the log against this input, and says whether the run resumed.
    fn complete(&self, job: Job, run: Runner) -> bool {
        let log = Arc::<Mutex<Vec<u64>>>::default();
        let mut flow = self.flow(job, log.clone());
        let report = run(&mut flow).unwrap();
        let lengths = self.files.iter().map(|path| fs::read(path).unwrap().len() as u64);
        let total: u64 = (0..self.size).chain(self.items.values().copied()).chain(lengths).sum();
        assert_eq!(flow.nodes().1.load(Relaxed), 1_000_000 + 101 * total);
        assert_eq!(log.lock().unwrap().iter().sum::<u64>(), total);
        report.is_resumed()
    }
}

fn job(folder: impl AsRef<Path>) -> Job {
    Job::new(folder, "test").version("1")
}

#[test]
fn a_rerun_has_every_event_and_restores_a_shared_state_through_its_pointer() {
    let (folder, setup) = (tempfile::tempdir().unwrap(), Setup::new());
    for run in RUNNERS {
        assert!(!setup.complete(job(&folder), run));
        for mishap in [Mishap::PanicInScale, Mishap::PanicInAdd] {
            setup.fail(job(&folder), mishap, run);
            assert!(setup.complete(job(&folder), run));
        }
    }
}

#[test]
fn the_commits_outlast_a_final_node_that_fails() {
    let (folder, setup) = (tempfile::tempdir().unwrap(), Setup::new());
    for run in RUNNERS {
        (0..2).for_each(|_| setup.fail(job(&folder), Mishap::FullDisk, run));
        assert!(setup.complete(job(&folder), run));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}

#[test]
fn a_rerun_on_other_input_starts_over() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("input");
    let setup = Setup { files: vec![file.clone()], ..Setup::new() };
    let others = [
        Setup { size: 11, ..setup.clone() },
        Setup { items: [(1, 21)].into(), ..setup.clone() },
        Setup { files: Vec::new(), ..setup.clone() },
    ];
    for run in RUNNERS {
        fs::write(&file, "old").unwrap();
        let resumes = |rerun: &dyn Fn() -> bool| {
            setup.fail(job(&folder).input("a"), Mishap::PanicInAdd, run);
            rerun()
        };
        assert!(resumes(&|| setup.complete(job(&folder).input("a"), run)));
        for other in &others {
            assert!(!resumes(&|| other.complete(job(&folder).input("a"), run)));
        }
        for other in [job(&folder), job(&folder).input("b"), job(&folder).input("a").version("2")] {
            assert!(!resumes(&|| setup.complete(other.clone(), run)));
        }
        assert!(!resumes(&|| {
            fs::write(&file, "newer").unwrap();
            setup.complete(job(&folder).input("a"), run)
        }));
    }
}

/// A device can give other data each time.
#[cfg(unix)]
#[test]
fn input_that_cannot_be_recognised_resumes_only_if_the_job_describes_it() {
    let (folder, setup) = (tempfile::tempdir().unwrap(), Setup { files: vec!["/dev/null".into()], ..Setup::new() });
    for (job, resumes) in [(job(&folder), false), (job(&folder).input("nothing"), true)] {
        setup.fail(job.clone(), Mishap::PanicInAdd, Flow::run);
        assert_eq!(setup.complete(job, Flow::run), resumes);
    }
}

#[test]
fn long_names_resume_and_stay_apart() {
    let (folder, setup) = (tempfile::tempdir().unwrap(), Setup::new());
    for name in ["語".repeat(28), "n".repeat(5000)] {
        let job = |end| Job::new(folder.path().join("new/jobs"), &format!("{name}{end}")).version("1");
        setup.fail(job(1), Mishap::PanicInAdd, Flow::run);
        assert!(!setup.complete(job(2), Flow::run));
        assert!(setup.complete(job(1), Flow::run));
    }
}
