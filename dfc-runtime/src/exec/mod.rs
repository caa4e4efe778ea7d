//! What the executors need: vector loops for `run`, threads, and clusters.

#[cfg(feature = "cluster")]
pub mod cluster;
#[cfg(feature = "threads")]
pub mod threads;
pub mod vectors;
