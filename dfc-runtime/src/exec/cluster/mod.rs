//! The cluster executor, on timely dataflow.
//!
//! The compiler cuts a flow wherever events change process. Each stage after a cut has one timely exchange and one
//! operator, which receives its blocks. Stages only send to later ones, and a sender that is too far ahead of a receiver
//! runs its own later stages until that has caught up. So memory is bounded, and waiting cannot go round in a circle.
//!
//! The calling thread fires the sources, and a worker for each other core runs the stages. A stand-in takes the calling
//! thread's place while a source blocks, and a network thread owns timely, so that neither a source nor a slow node keeps the process from answering its peers.

mod channels;
mod cipher;
mod combine;
mod connect;
mod faults;
mod flushing;
mod handshake;
mod hosts;
mod hub;
mod inbox;
mod lanes;
mod link;
mod network;
mod options;
mod outbox;
mod pace;
mod run;
mod secret;
mod sender;
mod session;
mod socket;
mod stage;
mod stages;
mod workers;

pub use options::Cluster;

use crate::core::poison::lock;

pub mod internal {
    pub use super::combine::Combiner;
    pub use super::lanes::{Division, Streaks};
    pub use super::link::{Layout, Link};
    pub use super::pace::JoinLoad;
    pub use super::run::{Clustered, Task, fire_checkpoint_nodes, run_cluster};
    pub use super::sender::unknown_tag;
    pub use super::session::Session;
    pub use super::stage::{CacheLine, ClusterStage, Sender};
}
