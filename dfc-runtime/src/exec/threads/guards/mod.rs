//! Guards on threads.
//!
//! A firing asks for all its keys in one step, and each key is granted in the order of asking. The oldest request is
//! therefore never behind another, so nothing deadlocks and nobody starves. A firing that waits is a line in a table,
//! and where it can be, no thread waits with it.

mod granting;
mod locks;
mod stage;

pub use crate::ops::guard::claims::{Claim, RequestId};
pub use locks::{Hold, Lock, Locks};
