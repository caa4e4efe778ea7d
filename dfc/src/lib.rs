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
