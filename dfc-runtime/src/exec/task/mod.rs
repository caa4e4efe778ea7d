//! `run_async`: a flow on the caller's tokio task.
//!
//! Plain nodes run as they do under `run`. An event that reaches an async node waits in a list, becomes one of the node's
//! [`Firings`](internal::Firings), and goes on in another routine when that has finished.

mod doors;
mod exit;
mod firings;
mod locks;
mod pacing;
mod turns;

pub use exit::ExitStream;
pub use pacing::{Ticks, TimedOut};

pub mod internal {
    pub use tokio::sync::Mutex as TaskMutex;

    pub use super::doors::{TaskDoorway, TaskGate};
    pub use super::exit::ExitOutlet;
    pub use super::firings::{Cut, Firings, WaitingEvents, least_limit};
    pub use super::locks::TaskLocks;
    pub use super::turns::TaskTurns;
}
