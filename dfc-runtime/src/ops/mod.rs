//! The tables and functions of the built-in constructs.

pub mod aggregate;
#[cfg(feature = "alloc")]
pub mod exit;
#[cfg(feature = "alloc")]
pub mod guard;
#[cfg(feature = "alloc")]
pub mod keyed;
pub mod shuffle;
