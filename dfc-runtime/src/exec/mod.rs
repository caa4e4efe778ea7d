//! What the executors need: vector loops for `run`, doors, threads, and clusters.

#[cfg(feature = "cluster")]
pub mod cluster;
#[cfg(feature = "std")]
pub mod doors;
#[cfg(feature = "threads")]
pub mod threads;
pub mod vectors;
