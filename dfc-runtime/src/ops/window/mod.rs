//! Aggregates that close with time: windows that are cut into panes, and keys that each have deadlines of their own.

mod keys;
mod panes;
mod recent;
mod stacks;
mod summary;

pub use keys::LiveKeys;
pub use panes::Panes;
pub use recent::{Recent, RecentCount};
pub use summary::{OverTime, owned_input};
