//! The executors, one in each folder.

mod cluster;
mod executor;
mod relay;
mod sequential;
mod station;
mod task;
mod threads;

pub use cluster::Cluster;
pub use executor::{Backend, Target};
pub use relay::Relay;
pub use sequential::Sequential;
pub use threads::Threads;
