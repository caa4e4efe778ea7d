//! Support for the node `events::Dedupe`, which drops events whose key has been seen before.

#[doc(hidden)]
pub use foldhash::fast::RandomState;
