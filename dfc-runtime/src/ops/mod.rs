//! The tables and functions of the built-in constructs.

pub mod aggregate;
#[cfg(feature = "alloc")]
pub mod batch;
#[cfg(feature = "alloc")]
pub mod exit;
#[cfg(feature = "alloc")]
pub mod guard;
#[cfg(feature = "alloc")]
pub mod keyed;
pub mod retry;
pub mod shuffle;
#[cfg(feature = "std")]
pub mod throttle;
#[cfg(feature = "alloc")]
pub mod time;
#[cfg(feature = "alloc")]
pub mod timed_join;
pub mod timer;
#[cfg(feature = "alloc")]
pub mod window;
