//! What the examples share: how a program ends.

mod exit;

pub use exit::exit_code;
