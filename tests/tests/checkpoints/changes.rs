//! Restarts with another build, a damaged checkpoint or a full disk.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dfc_runtime::{Job, Stop};

use crate::{books, outcome, start};

macro_rules! builds {
    ($($name:ident $file:literal,)*) => {$(
        mod $name {
            dfc_runtime::include_flow!($file);

            /// It stops after the number `halt`, and takes no other checkpoint but the first.
            pub fn new(folder: &super::Path, halt: u64) -> Flow<()> {
                let stop = super::Stop::new();
                let mut flow = Flow::new((), State { halt: (halt, stop.clone()), can_flush: true });
                flow.set_stop(stop);
                flow.set_job(super::Job::new(folder, "count").checkpoint(super::Duration::from_secs(1000)));
                flow
            }
        }
    )*};
}

builds!(first "job_first", added "job_added", retyped "job_retyped",);

/// A job that has been stopped after 10 numbers and after 20, and the path of its checkpoint.
fn stopped() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    for halt in [10, 20] {
        assert!(first::new(folder.path(), halt).run().unwrap().is_stopped());
    }
    let path = folder.path().join("count.0.dfc-job/checkpoint");
    (folder, path)
}

#[test]
fn a_new_build_goes_on_with_its_own_code_and_starts_a_new_aggregate_empty() {
    let (folder, path) = stopped();
    let mut flow = added::new(folder.path(), 0);
    flow.run().unwrap();
    assert_eq!(*flow.state_sum(), 210 + 1000 * (5050 - 210));
    assert_eq!(flow.read_later().unwrap().least, 21);
    assert_eq!(flow.read_classes().to_vec().iter().map(|it| it.1.n).collect::<Vec<_>>(), [50, 50]);
    assert!(!path.exists());
}

#[test]
fn a_state_of_another_type_is_an_error_that_names_it_and_changes_nothing() {
    let (folder, path) = stopped();
    let (before, error) = (fs::read(&path).unwrap(), retyped::new(folder.path(), 0).run().unwrap_err().to_string());
    assert!(error.contains("`sum` no longer fits the checkpoint"), "{error}");
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn a_part_that_a_build_has_dropped_is_kept_aside() {
    let (folder, path) = stopped();
    added::new(folder.path(), 30).run().unwrap();
    let before = fs::read(&path).unwrap();
    first::new(folder.path(), 0).run().unwrap();
    assert_eq!(fs::read(path.with_extension("kept-1")).unwrap(), before);
}

#[test]
fn a_checkpoint_node_that_fails_keeps_the_cut_from_being_saved() {
    let (folder, path) = stopped();
    let (before, mut flow) = (fs::read(&path).unwrap(), first::new(folder.path(), 30));
    flow.state_mut().can_flush = false;
    assert!(flow.run().unwrap_err().is_incomplete());
    assert_eq!((*flow.state_flushes(), fs::read(&path).unwrap()), (1, before));
}

#[test]
fn each_cut_and_each_altered_byte_falls_back_to_the_checkpoint_before() {
    let (folder, path) = stopped();
    let [latest, earlier] = [&path, &path.with_extension("earlier")].map(|it| fs::read(it).unwrap());
    let altered =
        (0..latest.len()).map(|at| [&latest[..at], &[latest[at] ^ 1 << (at % 8)], &latest[at + 1..]].concat());
    for damaged in altered.chain((0..latest.len()).step_by(7).map(|length| latest[..length].to_vec())) {
        fs::write(&path, &damaged).unwrap();
        fs::write(path.with_extension("earlier"), &earlier).unwrap();
        let mut flow = added::new(folder.path(), 0);
        flow.run().unwrap();
        assert_eq!(*flow.state_sum(), 55 + 1000 * (5050 - 55));
        assert_eq!(fs::read(path.with_extension("damaged-1")).unwrap(), damaged);
        fs::remove_file(path.with_extension("damaged-1")).unwrap();
    }
}

#[test]
fn with_no_whole_checkpoint_it_does_not_start_over() {
    let (folder, path) = stopped();
    for path in [&path, &path.with_extension("earlier")] {
        fs::write(path, "torn").unwrap();
    }
    let error = first::new(folder.path(), 0).run().unwrap_err().to_string();
    assert!(error.contains("is damaged, and no earlier checkpoint is whole"), "{error}");
    assert_eq!(fs::read(&path).unwrap(), b"torn");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_that_keeps_the_last_checkpoint() {
    let (folder, path) = stopped();
    let before = fs::read(&path).unwrap();
    std::os::unix::fs::symlink("/dev/full", path.with_extension("draft")).unwrap();
    let error = first::new(folder.path(), 30).run().unwrap_err().to_string();
    assert!(error.contains("cannot write") && error.contains("No space left"), "{error}");
    assert_eq!(fs::read(&path).unwrap(), before);
    let mut flow = first::new(folder.path(), 0);
    flow.run().unwrap();
    assert_eq!(*flow.state_sum(), 5050);
}

#[test]
fn a_process_says_that_it_falls_back_and_cuts_its_outputs_back_further() {
    let folder = books(30_000);
    let (folder, job) = (folder.path(), folder.path().join("books.0.dfc-job"));
    let (expected, mut child) = (outcome(folder, start(folder, "run")), start(folder, "run"));
    while !job.join("checkpoint.earlier").exists() {
        assert!(child.try_wait().unwrap().is_none());
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    fs::write(job.join("checkpoint"), "torn").unwrap();
    let said = String::from_utf8(start(folder, "run").wait_with_output().unwrap().stderr).unwrap();
    assert!(
        said.starts_with("dfc: job `books` goes on from the checkpoint before its last, which is damaged"),
        "{said}"
    );
    assert!(crate::written(folder) == expected[1..]);
}
