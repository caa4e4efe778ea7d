//! The stations example on a file in the page cache, beside rayon by hand, Renoir, `DuckDB` and Polars.
//!
//! `STATIONS="lines,names,shortest,longest,skew"` times another file. With a skew above 1, some names are far more frequent.

mod engines;
#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../../../examples/stations/src/main.rs"]
mod example;

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader, BufWriter, PipeReader, Write};
use std::os::fd::AsRawFd;
use std::path::Path;

use dfc_std::io::{Input, Output};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{parts, pool};
use crate::race::{Contender, race_self_timed, timed};

const LINES: usize = 20_000_000;

pub fn run() {
    let number = |word: &str| word.parse().expect("STATIONS has whole numbers");
    let chosen = std::env::var("STATIONS")
        .map(|it| it.split(',').map(number).collect::<Vec<_>>().try_into().expect("five of them"));
    for [lines, names, shortest, longest, skew] in
        chosen.map_or(vec![[LINES, 413, 4, 20, 1], [LINES, 1_000_000, 4, 20, 1]], |it| vec![it])
    {
        let file = tempfile::NamedTempFile::new().expect("a temporary file");
        let mut rng = fastrand::Rng::with_seed(1);
        let mut name = || (0..rng.usize(shortest..=longest)).map(|_| rng.alphabetic()).collect();
        let names: Vec<String> = std::iter::repeat_with(&mut name).take(names).collect();
        let mut writer = BufWriter::new(file.as_file());
        for _ in 0..lines {
            let name = &names[(0..skew).fold(names.len() - 1, |most, _| rng.usize(..=most))];
            writeln!(writer, "{name};{:.1}", f64::from(rng.i32(-999..=999)) / 10.0).expect("the disk has room");
        }
        writer.flush().expect("the disk has room");
        let (path, one, two) = (file.path(), pool(1), pool(2));
        let own: [Contender<'_>; _] = [
            ("rayon, 2 threads", &|| two.install(|| with_rayon(path))),
            ("rayon, 1 thread", &|| one.install(|| with_rayon(path))),
            ("dfc, 2 threads", &|| with_dfc(Input::open(path).expect("it is there"), Some(2))),
            ("dfc", &|| with_dfc(Input::open(path).expect("it is there"), None)),
            ("dfc, 2 threads, from a pipe", &|| with_dfc_from(&pipe_from(path))),
            ("a loop, from a pipe", &|| in_a_loop(pipe_from(path))),
            #[cfg(feature = "peers")]
            ("Renoir, 2 threads", &|| with_renoir(path)),
        ];
        let own = own.map(|(name, run)| (name, move || timed(run)));
        let engines: Vec<_> =
            engines::installed().map(|(name, module)| (name, move || engines::run(module, path))).collect();
        let all =
            own.iter().map(|(name, run)| (*name, run as _)).chain(engines.iter().map(|(name, run)| (*name, run as _)));
        race_self_timed(&format!("stations, {} names", names.len()), lines, &all.collect::<Vec<_>>());
    }
}

fn checksum(output: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(output)
}

/// A pipe with the file's bytes. The thread that fills it shares the two cores.
fn pipe_from(path: &Path) -> PipeReader {
    let ((reader, mut writer), mut file) = (std::io::pipe().expect("a pipe"), File::open(path).expect("it is there"));
    std::thread::spawn(move || std::io::copy(&mut file, &mut writer));
    reader
}

/// It opens the pipe by a path, so that dfc treats it as it does standard input.
fn with_dfc_from(pipe: &PipeReader) -> u64 {
    with_dfc(Input::open(format!("/dev/fd/{}", pipe.as_raw_fd())).expect("it is there"), Some(2))
}

fn in_a_loop(pipe: PipeReader) -> u64 {
    let (mut reader, mut line) = (BufReader::with_capacity(1 << 16, pipe), Vec::new());
    let mut table = FxHashMap::<Vec<u8>, Stats>::default();
    while reader.read_until(b'\n', &mut line).expect("it can be read") > 0 {
        let (name, tenths) = example::parse(&line[..line.len() - 1]).expect("each line is sound");
        let more = (tenths, tenths, tenths.into(), 1);
        match table.get_mut(name) {
            Some(stats) => merge(stats, more),
            None => _ = table.insert(name.to_vec(), more),
        }
        line.clear();
    }
    print_sorted(table.iter().map(|(name, stats)| (&**name, *stats)).collect())
}

pub fn with_dfc(read_input: Input, threads: Option<usize>) -> u64 {
    let write_output = Output::new(Vec::<u8>::new());
    let mut flow = example::Flow::new((), example::State { read_input, write_output });
    match threads {
        Some(threads) => flow.run_threads(threads),
        None => flow.run(),
    }
    .expect("each line is sound");
    checksum(&flow.into_state().write_output.into_inner::<Vec<u8>>().expect("it is a `Vec`"))
}

/// The least, the greatest, the sum and the count.
type Stats = (i32, i32, i64, u64);

const NOTHING: Stats = (i32::MAX, i32::MIN, 0, 0);

fn add<'t>(table: &mut FxHashMap<&'t [u8], Stats>, name: &'t [u8], more: Stats) {
    merge(table.entry(name).or_insert(NOTHING), more);
}

fn merge(stats: &mut Stats, more: Stats) {
    *stats = (stats.0.min(more.0), stats.1.max(more.1), stats.2 + more.2, stats.3 + more.3);
}

/// It maps the file, and gives each thread one part of it and a table of its own.
fn with_rayon(path: &Path) -> u64 {
    // SAFETY: nothing changes the file while it is mapped.
    let text = unsafe { memmap2::Mmap::map(&File::open(path).expect("it is there")) }.expect("it can be mapped");
    let tables = parts(&text).map(|text| {
        let (mut table, mut at) = (FxHashMap::default(), 0);
        for end in memchr::memchr_iter(b'\n', text) {
            let (name, tenths) = example::parse(&text[at..end]).expect("each line is sound");
            add(&mut table, name, (tenths, tenths, tenths.into(), 1));
            at = end + 1;
        }
        table
    });
    let table = tables.reduce_with(|mut all, part| {
        part.into_iter().for_each(|(name, stats)| add(&mut all, name, stats));
        all
    });
    print_sorted(table.into_iter().flatten().collect())
}

#[cfg(feature = "peers")]
fn with_renoir(path: &Path) -> u64 {
    let context = renoir::StreamContext::new(renoir::RuntimeConfig::local(2).expect("two threads are allowed"));
    let parsed = context.stream_file(path).map(|line| {
        let (name, tenths) = example::parse(line.trim_end().as_bytes()).expect("each line is sound");
        (name.len(), tenths, line)
    });
    let add = |stats: &mut Stats, (_, tenths, _)| merge(stats, (tenths, tenths, i64::from(tenths), 1));
    let rows = parsed.group_by_fold(|(length, _, line)| line[..*length].to_owned(), NOTHING, add, merge).collect_vec();
    context.execute_blocking();
    print_sorted(rows.get().expect("it has run").iter().map(|(name, stats)| (name.as_bytes(), *stats)).collect())
}

fn print_sorted(mut rows: Vec<(&[u8], Stats)>) -> u64 {
    let mut output = Vec::new();
    rows.par_sort_unstable_by_key(|row| row.0);
    for (name, (low, high, total, n)) in rows {
        writeln!(output, "{};{low};{high};{total};{n}", String::from_utf8_lossy(name)).expect("a Vec takes any write");
    }
    checksum(&output)
}
