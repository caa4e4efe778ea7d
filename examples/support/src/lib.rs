//! What the examples share: a reader of lines, and how a program ends.

mod exit;
mod lines;

pub use exit::exit_code;
pub use lines::{LONGEST_LINE, Lines};
