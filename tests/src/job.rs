//! The nodes of `flows/persisted.df`, for tests that run it in threads and as processes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use dfc_runtime::{Error, Shard, Splay};

mod flow {
    dfc_runtime::include_flow!("persisted_threads");
}

pub use flow::Flow;

/// Counts the firings of each phase, and calls `on_firing` with the phase and that count.
pub struct App {
    /// Of `Draw`, `Count` and `Keep`.
    pub firings: [AtomicU64; 3],
    on_firing: Box<dyn Fn(usize, u64) + Send + Sync>,
}

/// A flow over the numbers up to `size`.
pub fn new(size: u64, on_firing: impl Fn(usize, u64) + Send + Sync + 'static) -> Flow<App> {
    let (counts, kept, lines) = Default::default();
    let state = flow::State { numbers: 0..size, rejected: 0, counts, kept, lines };
    Flow::new(App { firings: Default::default(), on_firing: Box::new(on_firing) }, state)
}

/// All that a run has found. On a cluster, process 0 has it.
#[must_use]
pub fn result(flow: &Flow<App>, report: &dfc_runtime::Report) -> String {
    let flow::State { rejected, lines, .. } = flow.state();
    format!("{}\n{rejected} rejected, {} failures\n", lines.join("\n"), report.failures("Draw"))
}

impl App {
    fn fire(&self, phase: usize) {
        (self.on_firing)(phase, self.firings[phase].fetch_add(1, Relaxed));
    }
}

impl flow::Nodes for App {
    fn next(&self, numbers: &mut Range<u64>, shard: Shard) -> Option<u64> {
        numbers.find(|&number| usize::try_from(number).is_ok_and(|number| shard.owns(number)))
    }

    fn draw(&self, number: u64) -> Result<flow::DrawOut, Error> {
        self.fire(0);
        if number % 13 == 5 {
            return Err("unlucky".into());
        }
        let mixed = number.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes();
        let mut sample = flow::Sample { id: number * 30, block: [mixed[1].into(); 40], peaks: <_>::default() };
        mixed[..usize::from(mixed[2] % 5)].iter().try_for_each(|&peak| sample.peaks.push(peak))?;
        Ok(flow::DrawOut {
            word: format!("wörd {}", mixed[0] % 23),
            sample,
            bytes: mixed[..usize::from(mixed[3] % 9)].into(),
        })
    }

    fn reject(&self, rejected: &mut u64) {
        *rejected += 1;
    }

    fn count(
        &self,
        word: &str,
        sample: &flow::Sample,
        bytes: &[u8],
        counts: &mut BTreeMap<String, u64>,
    ) -> flow::CountOut {
        self.fire(1);
        *counts.entry(word.to_owned()).or_default() += 1;
        let weight = bytes.iter().chain(&sample.peaks[..]).map(|&byte| u64::from(byte)).sum::<u64>()
            + u64::from(sample.block[39]);
        flow::CountOut { id: sample.id, weight }
    }

    fn keep(&self, id: u64, weight: u64, kept: &mut Vec<(u64, u64)>) {
        self.fire(2);
        kept.push((id, weight));
    }

    fn dump(&self, counts: &mut BTreeMap<String, u64>, out: &mut impl Splay<String>) {
        out.extend(counts.iter().map(|(word, count)| format!("{word}: {count}")));
    }

    fn weigh(&self, kept: &mut Vec<(u64, u64)>) -> String {
        format!("{} weigh {}", kept.len(), kept.iter().map(|(id, weight)| id * weight).sum::<u64>())
    }

    fn show(&self, word: String, n: u64, longest: usize) -> String {
        format!("{word}: {n} of up to {longest}")
    }

    fn print(&self, line: String, lines: &mut Vec<String>) {
        lines.push(line);
    }
}
