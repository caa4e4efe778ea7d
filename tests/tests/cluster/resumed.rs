//! When a job resumes, when it starts over, and what it has afterwards.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque, btree_map, btree_set};
use std::fs::File;
use std::io::BufReader;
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
    /// What the `initial` node sends.
    first: u64,
    settings: Vec<(u64, u64)>,
    paths: VecDeque<(u8, PathBuf)>,
    sorted: BTreeSet<PathBuf>,
    names: Vec<String>,
    is_unopened: bool,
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
        self.0.first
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

    fn named(
        &self,
        _: &mut VecDeque<(u8, PathBuf)>,
        _: &mut btree_set::IntoIter<PathBuf>,
        _: &mut HashSet<String>,
        _: &mut Option<BufReader<File>>,
    ) -> Option<u64> {
        None
    }

    fn lazy(&self, _: &mut Option<BufReader<File>>) -> Option<u64> {
        None
    }

    fn log(&self, number: u64, log: &mut Arc<Mutex<Vec<u64>>>) {
        log.lock().unwrap().push(number);
    }

    fn scale(&self, number: u64, _: &mut HashMap<u64, u64>) -> u64 {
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
        Self { size: 10, first: 1_000_000, items: [(1, 20)].into(), ..Self::default() }
    }

    fn flow(&self, job: Job, log: Arc<Mutex<Vec<u64>>>) -> Flow {
        let (items, files) = (self.items.clone().into_iter(), self.files.clone());
        let reader = BufReader::new(File::open(dfc_tests::workspace().join("Cargo.toml")).unwrap());
        let state = flow::State {
            numbers: 0..0,
            items,
            files,
            log,
            sum: [0],
            settings: [(); 2].map(|()| self.settings.iter().copied().collect()),
            paths: self.paths.clone(),
            sorted: self.sorted.clone().into_iter(),
            names: self.names.iter().cloned().collect(),
            current: None,
            reader: (!self.is_unopened).then_some(reader),
        };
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
        assert_eq!(flow.nodes().1.load(Relaxed), self.first + 101 * total);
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
        Setup { first: 7, ..setup.clone() },
        Setup { settings: vec![(1, 2)], ..setup.clone() },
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

#[test]
fn a_hash_table_is_compared_whatever_its_order() {
    let (folder, names) = (tempfile::tempdir().unwrap(), (0..50).map(|number| format!("word {number}")).collect());
    let setup = Setup { settings: (0..50).map(|key| (key, key)).collect(), names, ..Setup::new() };
    let (mut other_setting, mut other_name) = (setup.clone(), setup.clone());
    other_setting.settings[20].1 = 0;
    other_name.names[20].push('s');
    for (rerun, resumes) in [(&setup, true), (&other_setting, false), (&other_name, false)] {
        setup.fail(job(&folder), Mishap::PanicInAdd, Flow::run);
        assert_eq!(rerun.complete(job(&folder), Flow::run), resumes);
    }
}

#[test]
fn a_changed_file_is_noticed_wherever_a_source_names_it() {
    let (folder, inputs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let file = inputs.path().join(if cfg!(unix) { "a \"quoted\"\te\u{301}" } else { "input" });
    for setup in [
        Setup { paths: [(1, file.clone())].into(), ..Setup::new() },
        Setup { paths: [(1, inputs.path().into())].into(), ..Setup::new() },
        Setup { sorted: [file.clone()].into(), ..Setup::new() },
        Setup { names: vec![file.to_str().unwrap().into()], ..Setup::new() },
    ] {
        for is_changed in [false, true] {
            fs::write(&file, "old").unwrap();
            setup.fail(job(&folder), Mishap::PanicInAdd, Flow::run);
            is_changed.then(|| fs::write(&file, "newer").unwrap());
            assert_eq!(setup.complete(job(&folder), Flow::run), !is_changed);
        }
    }
}

#[test]
fn a_source_with_only_an_unopened_file_resumes_only_if_the_job_describes_its_input() {
    let (folder, setup) = (tempfile::tempdir().unwrap(), Setup { is_unopened: true, ..Setup::new() });
    for (job, resumes) in [(job(&folder), false), (job(&folder).input("monday"), true)] {
        setup.fail(job.clone(), Mishap::PanicInAdd, Flow::run);
        assert_eq!(setup.complete(job, Flow::run), resumes);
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
