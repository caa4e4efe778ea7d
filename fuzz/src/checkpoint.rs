//! A checkpoint that was altered is refused. Even with a checksum that fits, reading it causes no panic and takes little memory.
#![no_main]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use dfc_runtime::internal::list_jobs;
use dfc_runtime::{Job, Stop};
use dfc_std::io::Input;
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64;

mod flow {
    dfc_runtime::include_flow!("endless");
}

const FILE: &str = "job.0.dfc-job/checkpoint";

fn start(folder: &Path, stop: &Stop) -> flow::Flow<()> {
    let (read_input, last) = (Input::open(folder.join("input")).unwrap(), Default::default());
    let mut flow = flow::Flow::new((), flow::State { read_input, stop: stop.clone(), last });
    flow.on_failure(|_, _| ());
    flow.set_stop(stop.clone());
    flow.set_job(Job::new(folder, "job"));
    flow
}

/// A folder with an input, and the checkpoint of a job that has stopped in the middle of that.
static STOPPED: LazyLock<(TempDir, Vec<u8>)> = LazyLock::new(|| {
    let (folder, lines) = (tempfile::tempdir().unwrap(), "a\nbb\nccc\na\na\nddddd\n".repeat(3));
    fs::write(folder.path().join("input"), format!("{lines}stop\n{lines}")).unwrap();
    assert!(start(folder.path(), &Stop::new()).run().unwrap().is_stopped());
    let bytes = fs::read(folder.path().join(FILE)).unwrap();
    (folder, bytes)
});

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<(u16, u8, Vec<u8>)>)| {
    let ((forges, edits), (folder, whole)) = (input, &*STOPPED);
    let (folder, mut bytes) = (folder.path(), whole.clone());
    for (at, removed, added) in edits {
        let at = usize::from(at) % (bytes.len() + 1);
        let removed = if removed < 192 { added.len() } else { usize::from(removed % 8) };
        bytes.splice(at..bytes.len().min(at + removed), added);
    }
    if let Some((content, checksum)) = bytes.split_last_chunk_mut().filter(|_| forges) {
        *checksum = xxh3_64(content).to_le_bytes();
    }
    drop(fs::remove_dir_all(folder.join(FILE).parent().unwrap()));
    fs::create_dir(folder.join(FILE).parent().unwrap()).and_then(|()| fs::write(folder.join(FILE), &bytes)).unwrap();
    drop(list_jobs(folder));
    // A number that was forged can be any, so the flow is only restored and saved again.
    let stop = Stop::new();
    stop.stop();
    let outcome = start(folder, &stop).run();
    assert!(forges || outcome.is_ok() == (bytes == *whole));
});
