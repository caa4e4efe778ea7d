//! The wordcount example on a file in the page cache, beside the same count by hand with rayon.

mod flow {
    dfc_runtime::include_flow!("wordcount");
}

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use dfc_std::io::Input;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use unicode_segmentation::UnicodeSegmentation;

use super::{parts, pool};
use crate::race::race;

const WORDS: usize = 6_000_000;
const VOCABULARY: u32 = 200_000;

pub fn run() {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, text()).expect("the disk has room");
    let (path, two) = (file.path(), pool(2));
    race(
        "wordcount",
        WORDS,
        &[
            ("rayon, 2 threads", &|| two.install(|| with_rayon(path))),
            ("dfc, 2 threads", &|| with_dfc(path, Some(2))),
            ("dfc", &|| with_dfc(path, None)),
        ],
    );
}

/// Lines of about twelve words, whose frequencies follow Zipf's law.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a rank is below the vocabulary")]
fn text() -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut word = |rank: u32| (0..rng.u32(2..4 + rank.ilog2() / 2)).map(|_| rng.lowercase()).collect();
    let words: Vec<String> = (1..=VOCABULARY).map(&mut word).collect();
    let mut next = |_| {
        let rank = f64::from(VOCABULARY).powf(rng.f64()) as usize;
        [&*words[rank - 1], [".\n", ", ", " "][rng.usize(..12).min(2)]]
    };
    (0..WORDS).flat_map(&mut next).chain(["\n"]).collect()
}

/// Both sides end with the most frequent word first, as the example does.
fn checksum<W: AsRef<str>>(mut totals: Vec<(W, u64)>) -> u64 {
    totals.sort_unstable_by(|one, other| other.1.cmp(&one.1).then_with(|| one.0.as_ref().cmp(other.0.as_ref())));
    let totals: Vec<_> = totals.iter().map(|(word, count)| (word.as_ref(), count)).collect();
    BuildHasherDefault::<DefaultHasher>::default().hash_one(totals)
}

fn with_dfc(path: &Path, threads: Option<usize>) -> u64 {
    let mut flow =
        flow::Flow::new((), flow::State { read_input: Input::open(path).expect("it is there"), totals: Vec::new() });
    match threads {
        Some(threads) => flow.run_threads(threads),
        None => flow.run(),
    }
    .expect("it is text");
    checksum(flow.into_state().totals)
}

fn with_rayon(path: &Path) -> u64 {
    // SAFETY: nothing changes the file while it is mapped.
    let text = unsafe { memmap2::Mmap::map(&File::open(path).expect("it is there")) }.expect("it can be mapped");
    let tables = parts(&text).map(|part| {
        let mut table = FxHashMap::<&str, u64>::default();
        let lines = str::from_utf8(part).expect("it is text").lines();
        lines.for_each(|line| line.unicode_words().for_each(|word| *table.entry(word).or_default() += 1));
        table
    });
    let table = tables.reduce_with(|mut all, part| {
        part.into_iter().for_each(|(word, count)| *all.entry(word).or_default() += count);
        all
    });
    checksum(table.into_iter().flatten().collect())
}
