//! What every flow can use: queues, splays, sources, faults, stopping and the report.

pub mod alarm;
pub mod announcer;
#[cfg(feature = "alloc")]
pub mod buffer;
pub mod cause;
pub mod clock;
pub mod cut_off;
pub mod divisible;
#[cfg(feature = "alloc")]
pub mod error;
pub mod fault;
#[cfg(feature = "std")]
pub mod heap_size;
#[cfg(not(feature = "alloc"))]
pub mod in_place;
pub mod lane;
pub mod macros;
pub mod period;
#[cfg(feature = "std")]
pub mod poison;
pub mod progress;
pub mod queue;
pub mod report;
pub mod run_error;
pub mod source;
pub mod splay;
pub mod stamps;
pub mod stop;
pub mod streak;
#[cfg(any(feature = "cluster", feature = "persist"))]
pub mod tally;
pub mod varray;
mod word;
#[cfg(feature = "alloc")]
pub mod worklist;
