//! A compiler for a dataflow language: a `.df` file becomes Rust as fast as a hand-written loop.
//!
//! | From | Use |
//! |---|---|
//! | a build script | [`Build`] |
//! | text, for a snapshot test | [`to_rust`] |
//! | text, with options and warnings | [`Compiler`] |
//!
//! Generated code needs the `dfc-runtime` crate. Turn off the default feature `cli` to leave out the command line's
//! dependencies.

mod build_script;
mod check;
mod compiler;
mod cost;
mod diagnostic;
mod emit;
mod error;
mod expand;
mod explain;
mod graph;
mod limits;
mod load;
mod output;
mod parse;
mod plan;
mod rerun;
mod resolve;
mod rust;
mod schedule;
mod stage;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod tools;

pub use build_script::Build;
pub use compiler::{Compiler, Output};
pub use diagnostic::{Diagnostics, Label, Message};
pub use error::Error;
pub use explain::{CloneInfo, Explanation, Latency, QueueInfo, StageInfo, StageKind};
pub use load::{Loader, Location, Position, Source};
pub use output::write_generated;
pub use schedule::Strategy as Schedule;

/// The Rust for the text of a flow, with the default options. Warnings are left out; [`Compiler`] gives them.
///
/// ```
/// let rust = dfc::to_rust("node Hello () => (); initial Hello;")?;
/// assert!(rust.contains("fn hello(&self);"));
/// # Ok::<(), dfc::Error>(())
/// ```
///
/// # Errors
///
/// If the flow is faulty.
pub fn to_rust(flow: &str) -> Result<String, Error> {
    Ok(Compiler::new().to_rust(&Source::new("flow.df", flow))?.value)
}
