//! The parts of OFlux's C++ whose meaning depends on types, so that the parser could not turn them into Rust.

mod expressions;
mod pointers;

pub use expressions::GuardExpressions;
