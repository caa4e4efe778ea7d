//! The cluster executor, on timely dataflow.
//!
//! The compiler cuts a flow wherever events change process. Each stage after a cut has one timely exchange and one
//! operator, which receives its blocks. Stages only send to later ones, and a sender that is too far ahead of a receiver
//! runs its own later stages until that has caught up. So memory is bounded, and waiting cannot go round in a circle.

mod channels;
mod connect;
mod handshake;
mod link;
mod options;
mod run;
mod session;
mod socket;

pub use options::Cluster;

pub mod internal {
    pub use super::link::Link;
    pub use super::run::{Clustered, Layout, Task, run_cluster};
    pub use super::session::{Sender, Session, unknown_tag};
}
