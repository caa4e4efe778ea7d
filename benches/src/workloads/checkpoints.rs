//! A count and a sum for each of a million scattered keys: what checkpoints cost, and how long a restart takes.

use std::cell::Cell;
use std::time::{Duration, Instant};

use dfc_runtime::{Job, Stop};

use crate::race::race;

mod plain {
    dfc_runtime::include_flow!("endless_plain");
}

mod flow {
    dfc_runtime::include_flow!("endless");
}

const KEYS: u64 = 1_000_000;
const PAIRS: u64 = 200_000_000;

/// Makes the pairs, and notes the longest time between two looks at the clock once the table has stopped growing.
pub struct Gaps {
    keys: u64,
    end: u64,
    /// It fires at the end, in place of the source ending.
    stop: Option<Stop>,
    looked_at: Option<Instant>,
    longest: Duration,
}

impl Gaps {
    fn new(keys: u64, end: u64) -> Self {
        Self { keys, end, stop: None, looked_at: None, longest: Duration::ZERO }
    }

    #[inline]
    pub fn pair(&mut self, number: u64) -> Option<(u64, u64)> {
        if number.is_multiple_of(4096) || number >= self.end {
            self.look(number)?;
        }
        let x = fastrand::Rng::with_seed(number).u64(..);
        Some(((((x >> 32) * self.keys) >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15), x & 0xffff))
    }

    #[cold]
    fn look(&mut self, number: u64) -> Option<()> {
        let gap = self.looked_at.replace(Instant::now()).map(|before| before.elapsed());
        self.longest = self.longest.max(gap.filter(|_| number > 10 * self.keys).unwrap_or_default());
        if number >= self.end { self.stop.as_ref().map(Stop::stop) } else { Some(()) }
    }
}

macro_rules! totals {
    ($flow:ident, $threads:expr, $longest:expr) => {{
        if $threads == 0 { $flow.run() } else { $flow.run_threads($threads) }.expect("the job ends well");
        $longest.set($longest.get().max($flow.state().gaps.longest));
        $flow.read_totals().len() as u64
    }};
}

pub fn run() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let job = Job::new(folder.path(), "totals").checkpoint(Duration::from_secs(1));
    for (title, threads) in [("checkpoints, run()", 0), ("checkpoints, two threads", 2)] {
        let longest: [Cell<Duration>; 2] = Default::default();
        let without = || {
            let mut flow = plain::Flow::new((), plain::State { gaps: Gaps::new(KEYS, PAIRS) });
            totals!(flow, threads, longest[0])
        };
        let with = || {
            let mut flow = flow::Flow::new((), flow::State { gaps: Gaps::new(KEYS, PAIRS) });
            flow.set_job(job.clone());
            totals!(flow, threads, longest[1])
        };
        race(title, PAIRS.try_into().expect("it fits"), &[("built without", &without), ("one each second", &with)]);
        println!("  longest pause of the source: {:.1?} without, {:.1?} with", longest[0].get(), longest[1].get());
    }
    [KEYS, 10 * KEYS].into_iter().for_each(resume);
}

/// Times a restart up to its first firing.
fn resume(keys: u64) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let run = || {
        let (stop, started) = (Stop::new(), Instant::now());
        let mut flow =
            flow::Flow::new((), flow::State { gaps: Gaps { stop: Some(stop.clone()), ..Gaps::new(keys, 8 * keys) } });
        flow.set_stop(stop);
        flow.set_job(Job::new(folder.path(), "totals").checkpoint(Duration::from_secs(1000)));
        flow.run().expect("the job stops well");
        let fired_at = flow.state().gaps.looked_at.expect("the source has fired");
        (fired_at - started, fired_at.elapsed())
    };
    run();
    let (resuming, stopping): (Vec<_>, Vec<_>) = (0..5).map(|_| run()).unzip();
    let [resuming, stopping] = [resuming, stopping].map(|times| times.into_iter().min().unwrap_or_default());
    let bytes = folder.path().join("totals.0.dfc-job/checkpoint").metadata().expect("it has a checkpoint").len();
    println!("\n{keys} keys, {} MB: resuming takes {resuming:.1?}, and stopping {stopping:.1?}", bytes / 1_000_000);
}
