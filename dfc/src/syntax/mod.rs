//! Files to a syntax tree: loads them, parses them, and copies modules and plugins in.

pub mod ast;
mod crates;
pub mod expand;
mod load;
mod oflux;
pub mod parse;

pub use expand::{BlockTrait, Expanded, Parts, Sizes, StatePlace, bounds_of, each_name};
pub use load::{Loader, read_text, real_path};
pub use parse::{Tree, statements, tokens, words};
