//! The executors, one in each folder.

mod cluster;
mod executor;
mod sequential;
mod station;
mod threads;

pub use cluster::Cluster;
pub use executor::{Backend, Target};
pub use sequential::Sequential;
pub use threads::Threads;
