//! What the executors need: vector loops for `run`, doors, threads, clusters, and async tasks.

#[cfg(feature = "cluster")]
pub mod cluster;
#[cfg(feature = "std")]
pub mod doors;
#[cfg(feature = "std")]
mod own_pushes;
#[cfg(feature = "tokio")]
pub mod task;
#[cfg(feature = "threads")]
pub mod threads;
pub mod vectors;
