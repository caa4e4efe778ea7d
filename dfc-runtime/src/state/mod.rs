//! Values as bytes, and the jobs that are stored on a disk.

#[cfg(feature = "persist")]
pub mod checkpoint;
#[cfg(feature = "persist")]
pub mod job;
#[cfg(feature = "persist")]
pub mod persist;
#[cfg(feature = "serde")]
pub mod wire;
