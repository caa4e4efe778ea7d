//! Files to a syntax tree: loads them, parses them, and copies modules and plugins in.

pub mod ast;
pub mod expand;
mod load;
mod oflux;
pub mod parse;

pub use expand::{BlockTrait, Expanded, Parts};
#[cfg(feature = "cli")]
pub use expand::{each_name, external_name};
pub use load::Loader;
#[cfg(feature = "cli")]
pub use load::{read_text, real_path};
#[cfg(feature = "cli")]
pub use parse::{Tree, statements, words};
