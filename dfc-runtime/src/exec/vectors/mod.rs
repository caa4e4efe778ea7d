//! The loops that are compiled for each width of vector.

pub mod ahead;
pub mod lanes;
pub mod local;
pub mod passes;
pub mod stride;
pub mod wide;
