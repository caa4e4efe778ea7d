//! Turns OFlux's C into Rust.

pub mod c_type;
mod expressions;

pub use c_type::Position;
pub use expressions::without_arrows;
