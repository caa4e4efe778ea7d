//! A compiler that turns a dataflow program (a *flow*, in a `.df` file) into Rust as fast as a hand-written loop.
//!
//! | To compile | Use |
//! |---|---|
//! | a file, from a build script | [`Build`] |
//! | a string, as in a snapshot test | [`to_rust`] |
//! | a string, with options and warnings | [`Compiler`] |
//!
//! The generated code depends on the `dfc-runtime` crate. Disable the default feature `cli` to leave out the
//! dependencies of the command-line tool.

#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, reason = "the tools use more of the passes"))]

mod analysis;
mod diagnostic;
mod driver;
mod emit;
mod ids;
mod ir;
mod limits;
mod lower;
mod ops;
mod place;
mod plan;
mod prelude;
mod resolve;
mod rust;
mod syntax;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod tools;
mod types;

pub use analysis::Strategy as Schedule;
pub use diagnostic::{Diagnostics, Error, Label, Location, Message, Position, Source};
pub use driver::{Build, CloneInfo, Compiler, Explanation, Latency, Output, QueueInfo, StageInfo, write_generated};
pub use place::StageKind;
pub use syntax::Loader;

/// Compiles the text of a flow to Rust with the default options.
///
/// Warnings are discarded. Use a [`Compiler`] to get them.
///
/// ```
/// let rust = dfc::to_rust("node Hello () => (); initial Hello;")?;
/// assert!(rust.contains("fn hello(&self);"));
/// # Ok::<(), dfc::Error>(())
/// ```
///
/// # Errors
///
/// Fails if the flow has errors.
pub fn to_rust(flow: &str) -> Result<String, Error> {
    Ok(Compiler::new().to_rust(&Source::new("flow.df", flow))?.value)
}
