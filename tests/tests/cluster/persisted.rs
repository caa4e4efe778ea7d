use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use dfc_runtime::{Job, Stop, Threads};
use dfc_tests::{job, workspace};

const SIZE: u64 = 2000;
const FILES: [&str; 3] = ["manifest", "0.blocks", "1.blocks"];

type Flow = job::Flow<job::App>;
type Runner = fn(&mut Flow) -> Result<dfc_runtime::Report, dfc_runtime::RunError>;

const RUNNERS: [Runner; 4] = [
    Flow::run,
    |flow| flow.run_threads(Threads::new(3).batch(16)),
    |flow| flow.run_cluster(&dfc_runtime::Cluster::new(dfc_tests::free_ports(1), 0)),
    |flow| {
        while flow.step()? {}
        flow.finish()
    },
];

/// The result, and whether each phase fired.
fn complete(folder: &Path, name: &str, size: u64, run: Runner) -> (String, [bool; 3]) {
    let mut flow = job::new(size, |_, _| ());
    flow.set_job(Job::new(folder, name).version("1"));
    let report = run(&mut flow).unwrap();
    assert_eq!(report.is_resumed(), flow.nodes().firings[0].load(Relaxed) == 0);
    (job::result(&flow, &report), flow.nodes().firings.each_ref().map(|count| count.load(Relaxed) > 0))
}

fn break_in(folder: &Path, size: u64, phase: usize, run: Runner) {
    let mut flow = job::new(size, move |now, firing| assert!((now, firing) != (phase, 20)));
    flow.set_job(Job::new(folder, "test").version("1"));
    assert!(!catch_unwind(AssertUnwindSafe(|| run(&mut flow).is_ok())).unwrap_or(false));
}

pub fn undisturbed(size: u64) -> String {
    let mut flow = job::new(size, |_, _| ());
    let report = flow.run().unwrap();
    let rejected = (0..size).filter(|number| number % 13 == 5).count() as u64;
    let (state, result) = (flow.state(), job::result(&flow, &report));
    assert!(result.ends_with(&format!("{rejected} rejected, {rejected} failures\n")));
    assert_eq!(state.counts.iter().flat_map(|counts| counts.values()).sum::<u64>(), size - rejected);
    assert_eq!(state.kept.iter().map(|kept| kept.len() as u64).sum::<u64>(), size - rejected);
    result
}

#[test]
fn a_rerun_on_any_executor_skips_the_committed_phases_and_leaves_nothing() {
    let (folder, expected) = (tempfile::tempdir().unwrap(), undisturbed(SIZE));
    for (number, first) in RUNNERS.into_iter().enumerate() {
        for phase in 0..3 {
            break_in(folder.path(), SIZE, phase, first);
            let rerun = complete(folder.path(), "test", SIZE, RUNNERS[(number + phase) % 4]);
            assert_eq!(rerun, (expected.clone(), [phase == 0, phase <= 1, true]));
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
        }
    }
    assert_eq!(complete(folder.path(), "test", 100, Flow::run), (undisturbed(100), [true; 3]));
}

#[test]
fn blocks_of_another_job_are_neither_used_nor_removed() {
    let folder = tempfile::tempdir().unwrap();
    break_in(folder.path(), SIZE, 1, Flow::run);
    for name in ["other", "../test", "test.0.dfc-job/..", ""] {
        assert_eq!(complete(folder.path(), name, 100, Flow::run), (undisturbed(100), [true; 3]));
    }
    assert_eq!(complete(folder.path(), "test", SIZE, Flow::run), (undisturbed(SIZE), [false, true, true]));
}

#[test]
fn a_damaged_file_is_recomputed() {
    let (folder, expected, mut rng) = (tempfile::tempdir().unwrap(), undisturbed(300), fastrand::Rng::with_seed(7));
    for round in 0..30 {
        break_in(folder.path(), 300, 2, Flow::run);
        let path = folder.path().join("test.0.dfc-job").join(FILES[round % 3]);
        let mut bytes = fs::read(&path).unwrap();
        let at = rng.usize(..bytes.len());
        if round % 2 == 0 {
            bytes.truncate(at);
        } else {
            bytes[at] ^= 1 << rng.u8(..8);
        }
        fs::write(&path, bytes).unwrap();
        // The first commit does not depend on the other two files.
        assert_eq!(complete(folder.path(), "test", 300, Flow::run), (expected.clone(), [round % 3 == 1, true, true]));
    }
}

#[test]
fn a_block_that_is_altered_during_the_run_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let blocks = folder.path().join("test.0.dfc-job/0.blocks");
    let mut flow = job::new(SIZE, move |phase, firing| {
        if (phase, firing) == (1, 0) {
            fs::write(&blocks, fs::read(&blocks).unwrap().iter().map(|byte| byte ^ 1).collect::<Vec<u8>>()).unwrap();
        }
    });
    flow.set_job(Job::new(&folder, "test").version("1"));
    let error = flow.run().unwrap_err();
    assert!(error.to_string().ends_with("a block has been altered") && error.is_incomplete(), "{error}");
    assert!(flow.state().lines.is_empty());
    assert_eq!(complete(folder.path(), "test", SIZE, Flow::run).0, undisturbed(SIZE));
}

#[test]
fn a_stop_in_any_phase_fires_no_final_node_and_keeps_the_commits() {
    let (folder, expected) = (tempfile::tempdir().unwrap(), undisturbed(SIZE));
    for (run, phase) in RUNNERS.into_iter().flat_map(|run| [0, 1, 2].map(|phase| (run, phase))) {
        let stop = Stop::new();
        let stopper = stop.clone();
        let mut flow = job::new(SIZE, move |now, firing| _ = ((now, firing) == (phase, 20)).then(|| stopper.stop()));
        flow.set_job(Job::new(&folder, "test").version("1"));
        flow.set_stop(stop);
        let error = run(&mut flow).unwrap_err();
        assert!(error.is_incomplete() && error.report().is_stopped() && flow.state().lines.is_empty(), "{error}");
        assert!(flow.nodes().firings[phase + 1..].iter().all(|later| later.load(Relaxed) == 0));
        assert_eq!(complete(folder.path(), "test", SIZE, run), (expected.clone(), [phase == 0, phase <= 1, true]));
    }
}

#[test]
fn a_stop_in_one_process_interrupts_the_job_in_all() {
    let (folder, expected) = (tempfile::tempdir().unwrap(), undisturbed(SIZE));
    let run = |stopper: Option<usize>| {
        crate::on_cluster(2, |cluster| {
            let (stop, stops) = (Stop::new(), stopper == Some(cluster.shard().index));
            let stopper = stop.clone();
            let mut flow = job::new(SIZE, move |phase, _| _ = (stops && phase == 1).then(|| stopper.stop()));
            flow.set_job(Job::new(&folder, "test").version("1"));
            flow.set_stop(stop);
            flow.run_cluster(&cluster).map(|report| (report.is_resumed(), job::result(&flow, &report)))
        })
    };
    for error in run(Some(1)).into_iter().map(Result::unwrap_err) {
        assert!(error.is_incomplete() && error.report().is_stopped(), "{error}");
    }
    let rerun: Vec<_> = run(None).into_iter().map(Result::unwrap).collect();
    assert!(rerun[0] == (true, expected) && rerun[1].0, "{rerun:?}");
}

#[test]
fn an_input_that_was_cut_short_is_never_committed() {
    let folder = tempfile::tempdir().unwrap();
    let mut flow = job::new(SIZE, |phase, firing| assert!((phase, firing) != (2, 20)));
    flow.set_job(Job::new(&folder, "test").version("1"));
    assert!((0..100).all(|_| flow.step().unwrap()));
    catch_unwind(AssertUnwindSafe(move || flow.finish().is_ok())).unwrap_err();
    assert_eq!(complete(folder.path(), "test", SIZE, Flow::run), (undisturbed(SIZE), [true; 3]));
}

#[test]
fn finishing_early_replays_all_that_was_read() {
    for (steps, size) in [(100, 100), (350, 300), (650, 300)] {
        let mut flow = job::new(300, |_, _| ());
        assert!((0..steps).all(|_| flow.step().unwrap()));
        let report = flow.finish().unwrap();
        assert_eq!(job::result(&flow, &report), undisturbed(size));
    }
}

#[test]
fn two_runs_of_one_job_do_not_share_its_folder() {
    let (folder, [mut first, mut second]) = (tempfile::tempdir().unwrap(), [(); 2].map(|()| job::new(100, |_, _| ())));
    [&mut first, &mut second].into_iter().for_each(|flow| flow.set_job(Job::new(&folder, "test").version("1")));
    first.step().unwrap();
    assert!(second.run().unwrap_err().to_string().contains("another run is using"));
    let report = first.run().unwrap();
    assert_eq!(job::result(&first, &report), undisturbed(100));
}

/// Each folder in `stored/` is a job of 60 numbers that broke in its last phase. It is never written again.
fn resume_stored(format: &str) {
    for run in RUNNERS {
        let folder = tempfile::tempdir().unwrap();
        let job = folder.path().join("test.0.dfc-job");
        fs::create_dir(&job).unwrap();
        for file in FILES {
            fs::copy(workspace().join("tests/stored").join(format).join(file), job.join(file)).unwrap();
        }
        assert_eq!(complete(folder.path(), "test", 60, run), (undisturbed(60), [false, false, true]));
    }
}

#[test]
fn what_was_stored_in_format_1_resumes() {
    resume_stored("1");
}

#[test]
fn what_was_stored_in_format_2_resumes() {
    resume_stored("2");
}
