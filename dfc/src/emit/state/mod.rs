//! The code that follows from the table of slots.

mod access;
mod parts;
mod portable;
mod snapshot;
mod structs;

pub use portable::Portable;
