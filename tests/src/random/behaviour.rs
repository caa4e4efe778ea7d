//! What a random node does with what it sees. The interpreter and the compiled nodes both use this file.
#![allow(dead_code, reason = "each of the two uses a part")]

use std::io::{Cursor, Read};
use std::path::PathBuf;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, mpsc};

use dfc_runtime::{CountKind, Job, Report, RunError, Stop};

/// The value of a field that borrows from nothing but the nodes themselves.
pub const CONSTANT: u64 = 7;

/// If it is set, inputs are files in it, which a job can go back in.
pub static FOLDER: OnceLock<PathBuf> = OnceLock::new();

static LIVE: AtomicI64 = AtomicI64::new(0);

pub fn mix(one: u64, other: u64) -> u64 {
    let mixed = (one.rotate_left(23) ^ other).wrapping_add(0x9e37_79b9_7f4a_7c15).wrapping_mul(0xd1b5_4a32_d192_ed03);
    mixed ^ mixed >> 29
}

pub fn hash(node: usize, seen: &[u64]) -> u64 {
    seen.iter().fold(node as u64, |hash, &value| mix(hash, value))
}

pub fn fails(hash: u64) -> bool {
    mix(hash, 1).is_multiple_of(4)
}

pub fn pushes(hash: u64) -> u64 {
    mix(hash, 2) % 4
}

/// How full a V array is.
pub fn items(hash: u64) -> usize {
    (mix(hash, 3) % 4) as usize
}

/// One item of output number `field`, in a firing's push number `push`.
pub fn output(hash: u64, push: u64, field: usize, item: usize) -> u64 {
    mix(mix(mix(hash, push), field as u64), item as u64)
}

pub fn digest(values: impl Iterator<Item = u64>) -> u64 {
    values.fold(0, mix)
}

/// An owned value that is not `Copy`.
#[derive(Debug, serde::Deserialize, serde::Serialize)]
#[serde(from = "u64")]
pub struct Token(pub Box<u64>);

impl Token {
    pub fn new(value: u64) -> Self {
        LIVE.fetch_add(1, Ordering::Relaxed);
        Self(Box::new(value))
    }

    /// How many have been made and not dropped.
    pub fn live() -> i64 {
        LIVE.load(Ordering::Relaxed)
    }
}

impl From<u64> for Token {
    fn from(value: u64) -> Self {
        Self::new(value)
    }
}

impl Default for Token {
    fn default() -> Self {
        Self::new(0)
    }
}

impl Clone for Token {
    fn clone(&self) -> Self {
        Self::new(*self.0)
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        LIVE.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A borrowed value that is not a reference.
#[derive(Clone)]
pub struct View<'a>(pub &'a Token);

/// The kinds of file that dfc-std reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rows {
    Lines,
    Json,
    Csv,
}

/// Rows with the numbers from 1 to `count`. From call to call, one read gives all of them, 1 or 7.
pub fn input(rows: Rows, count: u64) -> dfc_std::io::Input {
    static WRITING: Mutex<()> = Mutex::new(());
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let row = |number: u64| match rows {
        Rows::Lines => format!("{number}\n"),
        Rows::Json => format!("{number}\r\n{}", " \r\n".repeat(items(number))),
        Rows::Csv => format!("{number},\"{}\"\n", "\n0,\"\"".repeat(items(number))),
    };
    let rows: Vec<String> = (1..=count).map(row).collect();
    if let Some(folder) = FOLDER.get() {
        let (text, path) = (rows.concat(), |text: &str| folder.join(digest(text.bytes().map(u64::from)).to_string()));
        // Another process of a cluster may be reading it.
        let _turn = WRITING.lock().unwrap();
        (!path(&text).exists()).then(|| std::fs::write(path(&text), &text).unwrap());
        return dfc_std::io::Input::open(path(&text)).unwrap();
    }
    let reads = rows.chunks([usize::MAX, 1, 7, usize::MAX][CALLS.fetch_add(1, Ordering::Relaxed) % 4]).rev();
    let empty: Box<dyn Read + Send> = Box::new(std::io::empty());
    dfc_std::io::Input::new(reads.fold(empty, |later, read| Box::new(Cursor::new(read.concat()).chain(later))))
}

/// Ends the program, and names `flow`, unless the result is dropped within 100 seconds.
pub fn watchdog(flow: &'static str) -> mpsc::Sender<()> {
    let (alive, ended) = mpsc::channel();
    std::thread::spawn(move || {
        if ended.recv_timeout(std::time::Duration::from_secs(100)) == Err(mpsc::RecvTimeoutError::Timeout) {
            eprintln!("{flow} hangs");
            std::process::exit(1);
        }
    });
    alive
}

fn counts(outcome: &Result<Report, RunError>) -> [u64; 4] {
    let report = outcome.as_ref().unwrap_or_else(|error| error.report());
    [outcome.is_err().into(), report.total_failures(), report.total(CountKind::Dropped), report.total(CountKind::Left)]
}

/// What a run has done, in all its processes.
pub struct Run {
    outcome: Result<Report, RunError>,
    log: Vec<(usize, u64)>,
}

impl Run {
    pub fn new(outcome: Result<Report, RunError>, app: &App) -> Self {
        Self { outcome, log: app.log.lock().unwrap().clone() }
    }

    /// Runs `process` for each index, on a thread.
    pub fn together(count: usize, process: impl Fn(usize) -> Self + Sync) -> Self {
        let process = &process;
        let runs: Vec<Self> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || process(index))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        let merge = |mut all: Self, one: Self| {
            assert_eq!(counts(&all.outcome), counts(&one.outcome));
            all.log.extend(one.log);
            all
        };
        runs.into_iter().reduce(merge).unwrap()
    }

    /// Calls `attempt` until the job that it is given has ended, and puts the logs together. A `Stop` that cuts work off
    /// makes the job repeat some, so that gives `None`.
    pub fn resumed(attempt: impl Fn(&Job) -> Self) -> Option<Self> {
        static JOBS: AtomicUsize = AtomicUsize::new(0);
        let name = JOBS.fetch_add(1, Ordering::Relaxed).to_string();
        let (job, mut log) = (Job::new(FOLDER.get()?, &name).checkpoint(std::time::Duration::ZERO), Vec::new());
        loop {
            let mut run = attempt(&job);
            log.append(&mut run.log);
            let report = run.outcome.as_ref().unwrap_or_else(|error| error.report());
            match &run.outcome {
                Err(error) if error.is_incomplete() && error.to_string().contains("was stopped before") => return None,
                _ if report.is_stopped() => run.assert_complete(),
                _ => return Some(Self { log, ..run }),
            }
        }
    }

    /// The outcome, the order of the nodes that print, and what each other node saw.
    /// The order in which nodes use a state shows in their hashes.
    pub fn in_order(&self, printers: &[usize]) -> (String, Vec<(usize, u64)>) {
        let (outcome, mut log) = (&self.outcome, self.log.clone());
        log.sort_by_key(|&entry| Some(entry).filter(|(node, _)| !printers.contains(node)));
        (format!("{outcome:?} {:?}", outcome.as_ref().map_err(RunError::report)), log)
    }

    /// The counts, and what each node saw.
    pub fn in_any_order(&self) -> ([u64; 4], Vec<(usize, u64)>) {
        (counts(&self.outcome), self.in_order(&[]).1)
    }

    /// Fails if the run did not get through its input.
    pub fn assert_complete(&self) {
        assert!(!self.outcome.as_ref().is_err_and(RunError::is_incomplete), "{:?}", self.outcome);
    }

    /// Prints the counts and the log on one line.
    pub fn print(&self) {
        let log = self.log.iter().flat_map(|&(node, hash)| [node as u64, hash]);
        println!(
            "{}",
            counts(&self.outcome).into_iter().chain(log).map(|it| it.to_string()).collect::<Vec<_>>().join(" ")
        );
    }
}

/// Methods have it as `self`, and bodies as a param.
#[derive(Clone)]
pub struct App {
    pub constant: Token,
    pub log: Arc<Mutex<Vec<(usize, u64)>>>,
    /// It fires once the log has a few entries.
    pub stop: Stop,
}

impl App {
    pub fn new() -> Self {
        Self { constant: Token::new(CONSTANT), log: Arc::default(), stop: Stop::new() }
    }

    pub fn see(&self, node: usize, seen: &[u64]) -> u64 {
        let hash = hash(node, seen);
        let mut log = self.log.lock().unwrap();
        log.push((node, hash));
        (log.len() > 20 && hash.is_multiple_of(16)).then(|| self.stop.stop());
        hash
    }
}
