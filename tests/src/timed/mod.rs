//! Random flows with time, and a plain interpreter that says what each must give.
//!
//! Nothing here shares code with the compiler or the runtime. The interpreter has no panes, no heaps and no interleaving of
//! sources: it lists each window's events, or goes through time one millisecond after another.

mod interpret;
mod model;
mod write;

pub use model::Model;
