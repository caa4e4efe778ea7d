//! The weblog example on a million lines in memory. `WEBLOG=FILE` repeats a real log instead of making one up.

mod totals;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::Write;

use dfc_runtime::{Shard, StopFlag};
use dfc_std::io::Input;
use rayon::prelude::*;
use weblog::{Hit, ParseError, flow};

use self::totals::{Counter, Totals};
use super::{parts, pool};
use crate::race::race;

const LINES: usize = 1_000_000;

#[derive(Default)]
struct Counts {
    totals: Totals,
    segments: Counter,
    rejected: u64,
}

impl Counts {
    fn add(&mut self, parsed: Result<Hit<'_>, ParseError>) {
        match parsed {
            Ok(hit) => {
                self.totals.add(&hit);
                hit.segments().for_each(|segment| self.segments.add(segment));
            }
            Err(_) => self.rejected += 1,
        }
    }

    fn checksum(&self) -> u64 {
        let Totals { statuses, bytes, clients } = &self.totals;
        let statuses = weigh(statuses.iter().map(|(&status, &count)| (status, count)));
        checksum([statuses, weigh(clients.iter()), weigh(self.segments.iter())], *bytes, self.rejected)
    }
}

/// Linear in every count, so that the checksums of parts add up to that of the whole.
fn weigh<K: Hash>(counts: impl IntoIterator<Item = (K, u64)>) -> u64 {
    let hash = |key| BuildHasherDefault::<DefaultHasher>::default().hash_one(key);
    counts.into_iter().map(|(key, count)| hash(key).wrapping_mul(count)).fold(0, u64::wrapping_add)
}

fn checksum(tables: [u64; 3], bytes: u128, rejected: u64) -> u64 {
    let others = weigh([("bytes", u64::try_from(bytes).expect("under 16 EB")), ("rejected", rejected)]);
    tables.into_iter().fold(others, u64::wrapping_add)
}

pub fn run() {
    let log = log();
    let (one, two) = (pool(1), pool(2));
    race(
        "weblog",
        LINES,
        &[
            ("hand loop", &|| by_hand(log)),
            ("dfc", &|| with_dfc(log, None)),
            ("dfc, 2 threads", &|| with_dfc(log, Some(2))),
            ("rayon, 1 thread", &|| one.install(|| with_rayon(log))),
            ("rayon, 2 threads", &|| two.install(|| with_rayon(log))),
            #[cfg(feature = "peers")]
            ("dfir_rs", &|| peers::dfir(log)),
            #[cfg(feature = "peers")]
            ("timely, stages fused", &|| peers::timely(log)),
            #[cfg(feature = "peers")]
            ("tokio, a task for each stage", &|| peers::tokio(log)),
        ],
    );
}

fn log() -> &'static [u8] {
    if let Some(path) = std::env::var_os("WEBLOG") {
        let file = std::fs::read(path).expect("WEBLOG names a file");
        return lines(&file)
            .collect::<Vec<_>>()
            .iter()
            .cycle()
            .take(LINES)
            .copied()
            .collect::<Vec<_>>()
            .join(&b'\n')
            .leak();
    }
    let (mut rng, mut log) = (fastrand::Rng::with_seed(1), Vec::new());
    for number in 0..LINES {
        let (client, status, bytes) = (rng.u32(..2000), [200, 200, 200, 304, 404][rng.usize(..5)], rng.u32(..500_000));
        let segments: Vec<String> =
            (0..rng.u32(1..5)).map(|_| format!("/folder-{}", rng.u32(..32) * rng.u32(..48))).collect();
        let (path, quote) = (segments.concat(), if number % 10_000 == 0 { "" } else { "\"" });
        writeln!(
            log,
            "2001:db8::{client:x} - - [03/Mar/2026:09:15:02 +0000] \"GET {path} HTTP/1.1\" {status} {bytes} \
             \"https://example.org{path}\" \"Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0{quote}"
        )
        .expect("a Vec takes any write");
    }
    log.leak()
}

/// The peers borrow their lines straight from memory, which spares them the `read` of the hand loop and dfc.
fn lines(mut log: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (line, rest) = log.split_at(memchr::memchr(b'\n', log).map_or(log.len(), |end| end + 1));
        log = rest;
        Some(line.trim_ascii()).filter(|_| !line.is_empty())
    })
    .filter(|line| !line.is_empty())
}

#[inline(never)]
fn by_hand(log: &'static [u8]) -> u64 {
    let (mut lines, mut counts) = (Input::new(log), Counts::default());
    let mut add =
        |line: std::io::Result<(&[u8], u64)>| counts.add(Hit::parse(line.expect("memory can be read").0.trim_ascii()));
    while let Some(block) = lines.lines(Shard::WHOLE, StopFlag::NONE) {
        block.for_each(&mut add);
    }
    counts.checksum()
}

#[inline(never)]
fn with_dfc(log: &'static [u8], threads: Option<usize>) -> u64 {
    let mut flow = flow::Flow::reading(Input::new(log));
    match threads {
        Some(threads) => flow.run_threads(threads),
        None => flow.run(),
    }
    .expect("memory can be read");
    let tables = [
        weigh(flow.read_statuses().to_vec().into_iter().map(|(status, it)| (status, it.n))),
        weigh(flow.read_clients().to_vec().into_iter().map(|(client, it)| (client, it.n))),
        weigh(flow.read_segments().to_vec().into_iter().map(|(segment, it)| (segment, it.n))),
    ];
    checksum(tables, flow.bytes(), flow.state().bad.count)
}

/// One part of the log for each thread, with counts of its own.
fn with_rayon(log: &[u8]) -> u64 {
    let checksums = parts(log).map(|part| {
        let mut counts = Counts::default();
        lines(part).for_each(|line| counts.add(Hit::parse(line)));
        counts.checksum()
    });
    checksums.reduce(|| 0, u64::wrapping_add)
}

#[cfg(feature = "peers")]
#[expect(clippy::inline_always, reason = "it is in the code that DFIR generates")]
mod peers {
    use super::{Counts, Hit, lines};
    use crate::workloads::peers::{self, task};

    pub fn dfir(log: &'static [u8]) -> u64 {
        let mut counts = Counts::default();
        let sink = &mut counts;
        dfir_rs::dfir_syntax! { source_iter(lines(log)) -> map(Hit::parse) -> for_each(|parsed| sink.add(parsed)); }
            .run_available_sync();
        counts.checksum()
    }

    pub fn timely(log: &'static [u8]) -> u64 {
        peers::timely(lines(log), |lines| lines, |counts: &mut Counts, line| counts.add(Hit::parse(line))).checksum()
    }

    pub fn tokio(log: &'static [u8]) -> u64 {
        peers::tokio(lines(log), |lines| task(lines, |line| [Hit::parse(line)]), Counts::add).checksum()
    }
}
