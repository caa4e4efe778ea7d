//! What the command has beyond compiling. It is no part of the library's interface, and `build.rs` does not get it.

mod dump;
mod format;
mod index;
mod lsp;
mod picture;
mod search;
mod standard;

pub use dump::dump;
pub use format::{format, format_file};
pub use lsp::serve;
pub use picture::{Format, Picture};
pub use search::flows_in;
pub use standard::loader;

pub use crate::driver::write_own;
