//! The part of the generated code that users read: their types, the trait `Nodes`, and `State`.

mod confirmations;
mod items;
mod stubs;

pub use stubs::{signature, stubs};
