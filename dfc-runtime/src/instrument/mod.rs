//! What an instrumented build measures: a profile, a trace of each firing, and taps on edges.

mod files;
mod taps;
mod timing;

use crate::ops::time::{Keeper, Reading, Timed};
use alloc::collections::BTreeMap;
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::boxed::Box;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;
use std::vec::Vec;

pub use taps::NoSuchEdge;

use crate::core::poison::lock;
use core::time::Duration;

pub mod internal {
    pub use super::taps::{Shown, ShownByDebug, ShownByName};
    pub use super::{InstrumentSlot, Outline};
}

/// What the compiler says of a flow.
#[derive(Clone, Copy)]
pub struct Outline {
    /// The name of its file.
    pub flow: &'static str,
    /// Their names.
    pub nodes: &'static [&'static str],
    /// The names at both ends.
    pub edges: &'static [(&'static str, &'static str)],
    /// The node, the field and the capacity.
    pub queues: &'static [(&'static str, &'static str, usize)],
}

/// A handle to the profile, trace and taps of an instrumented flow, returned by `Flow::instruments`.
///
/// Any thread can use the handle while the flow runs.
///
/// ```
/// use dfc_runtime::{Error, Instruments};
///
/// // Call as `profile(&flow.instruments(), || flow.run())`.
/// fn profile<T>(instruments: &Instruments, run: impl FnOnce() -> T) -> Result<T, Error> {
///     instruments.tap("Parse -> Check")?;
///     let outcome = run();
///     instruments.write_profile(std::fs::File::create("profile.json")?)?;
///     Ok(outcome)
/// }
/// ```
#[derive(Clone)]
pub struct Instruments(Arc<Shared>);

struct Shared {
    outline: Outline,
    started: Instant,
    nodes: Vec<NodeCounts>,
    edges: Vec<EdgeCounts>,
    /// For each queue, the least room that it has had.
    rooms: Vec<AtomicUsize>,
    /// The watermarks of each node that has some, by its name.
    watermarks: Mutex<BTreeMap<&'static str, Vec<Reading>>>,
    is_tracing: AtomicBool,
    trace: Mutex<Trace>,
    tap_output: Mutex<Box<dyn Write + Send>>,
}

/// It has a cache line to itself, since workers count different nodes at once.
#[derive(Default)]
#[repr(align(64))]
struct NodeCounts {
    firings: AtomicU64,
    failures: AtomicU64,
    nanoseconds: AtomicU64,
    /// The time for which its async firings have been under way and not working.
    waiting: AtomicU64,
}

#[derive(Default)]
#[repr(align(64))]
struct EdgeCounts {
    events: AtomicU64,
    is_tapped: AtomicBool,
}

#[derive(Default)]
struct Trace {
    firings: Vec<Firing>,
    left_out: u64,
}

/// Where a flow keeps its instruments. They are made when they are first used, since `Flow::new` is `const`.
pub struct InstrumentSlot {
    outline: Outline,
    instruments: OnceLock<Instruments>,
    is_concluded: bool,
}

impl InstrumentSlot {
    /// One that has measured nothing.
    #[must_use]
    pub const fn new(outline: Outline) -> Self {
        Self { outline, instruments: OnceLock::new(), is_concluded: false }
    }

    /// The instruments, set up as the environment says.
    #[inline]
    pub fn get(&self) -> &Instruments {
        self.instruments.get_or_init(|| {
            let instruments = Instruments::new(self.outline);
            instruments.obey_environment();
            instruments
        })
    }

    /// Writes the files that the environment names, once. `process` is the number of this one in a cluster.
    pub fn conclude(&mut self, process: usize) {
        if !core::mem::replace(&mut self.is_concluded, true) {
            self.instruments.get().into_iter().for_each(|instruments| instruments.write_files(process));
        }
    }
}

/// A flow that never finishes still leaves its files.
impl Drop for InstrumentSlot {
    fn drop(&mut self) {
        self.conclude(0);
    }
}

impl Instruments {
    fn new(outline: Outline) -> Self {
        Self(Arc::new(Shared {
            outline,
            started: Instant::now(),
            nodes: outline.nodes.iter().map(|_| NodeCounts::default()).collect(),
            edges: outline.edges.iter().map(|_| EdgeCounts::default()).collect(),
            rooms: outline.queues.iter().map(|&(.., capacity)| capacity.into()).collect(),
            watermarks: Mutex::default(),
            is_tracing: false.into(),
            trace: Mutex::default(),
            tap_output: Mutex::new(Box::new(io::stderr())),
        }))
    }

    /// Starts recording node firings, up to a million, for [`write_trace`](Self::write_trace).
    pub fn start_trace(&self) {
        self.0.is_tracing.store(true, Relaxed);
    }

    #[doc(hidden)]
    #[inline]
    pub fn failed(&self, node: usize) {
        self.0.nodes[node].failures.fetch_add(1, Relaxed);
    }

    #[doc(hidden)]
    pub fn note_watermarks<K: Keeper>(&self, table: &mut Timed<K>) {
        let mut all = crate::core::poison::lock(&self.0.watermarks);
        let own = all.entry(Timed::<K>::LINKS.name).or_default();
        own.clear();
        own.extend(table.readings());
    }

    #[doc(hidden)]
    #[inline]
    pub fn queued(&self, queue: usize, room: usize) {
        self.0.rooms[queue].fetch_min(room, Relaxed);
    }
}

struct Firing {
    pub node: usize,
    /// With none, this is the whole of an async firing, with its waits.
    pub thread: Option<u32>,
    pub start: Duration,
    pub length: Duration,
}
