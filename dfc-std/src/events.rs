//! What the nodes of `events.df` use.

#[doc(hidden)]
pub use foldhash::fast::RandomState;
