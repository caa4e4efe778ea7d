//! A job whose files were altered gives its usual result. Even with checksums that fit, nothing panics.
#![no_main]

use std::fs;
use std::ops::Range;

use dfc_runtime::Job;
use xxhash_rust::xxh3::xxh3_64;

mod flow {
    dfc_runtime::include_flow!("job");
}

struct App;

impl flow::Nodes for App {
    fn next(&self, numbers: &mut Range<u32>) -> Option<flow::NextOut> {
        numbers.next().map(|n| flow::NextOut { n, text: "ab".repeat(n as usize % 9), bytes: n.to_le_bytes().into() })
    }

    fn keep(&self, n: u32, text: &str, bytes: Vec<u8>, kept: &mut Vec<String>) {
        kept.push(format!("{n} {text} {bytes:?}"));
    }
}

/// How a manifest begins: its identity, its attempt, its phase, and each block's partition, place, events and checksum.
type Head = ((String, u128, u64, u64, u64), u64, u64, Vec<Vec<(u64, usize, usize, u64, u64)>>);

const HEADER_BYTES: usize = 6;
const CHECKSUM_BYTES: usize = 8;

/// The manifest with the checksums of `blocks`, and its own.
fn forge(manifest: &[u8], blocks: &[u8]) -> Option<Vec<u8>> {
    let (header, content) = manifest[..manifest.len() - CHECKSUM_BYTES].split_at(HEADER_BYTES);
    let (mut head, rest) = postcard::take_from_bytes::<Head>(content).ok()?;
    for (_, offset, length, _, checksum) in head.3.iter_mut().flatten() {
        *checksum = xxh3_64(blocks.get(*offset..).and_then(|rest| rest.get(..*length)).unwrap_or_default());
    }
    let mut forged = [header, &postcard::to_allocvec(&head).ok()?, rest].concat();
    forged.extend(xxh3_64(&forged).to_le_bytes());
    Some(forged)
}

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<(bool, u16, u8)>, u8)| {
    let ((forges, edits, cut), folder) = (input, tempfile::tempdir().unwrap());
    let start = || {
        let mut flow = flow::Flow::new(App, flow::State { numbers: 0..40, kept: Default::default() });
        flow.set_job(Job::new(folder.path(), "job"));
        flow
    };
    let paths = ["0.blocks", "manifest"].map(|name| folder.path().join("job.0.dfc-job").join(name));
    let mut whole = start();
    while !paths[1].exists() {
        assert!(whole.step().unwrap());
    }
    let mut files = paths.each_ref().map(|path| fs::read(path).unwrap());
    whole.run().unwrap();

    for (in_manifest, at, byte) in edits {
        let file = &mut files[usize::from(in_manifest)];
        let at = usize::from(at) % file.len();
        file[at] = byte;
    }
    files[0].truncate(files[0].len().saturating_sub(cut.into()));
    if let Some(forged) = forge(&files[1], &files[0]).filter(|_| forges) {
        files[1] = forged;
    }
    fs::create_dir_all(paths[0].parent().unwrap()).unwrap();
    for (path, bytes) in paths.iter().zip(&files) {
        fs::write(path, bytes).unwrap();
    }
    let mut rerun = start();
    let outcome = rerun.run();
    assert!(forges || outcome.is_ok() && rerun.state().kept == whole.state().kept);
});
