//! Random flows, and a plain interpreter that says what each of their nodes must see.
//!
//! Nothing here shares code with the compiler. A [`Model`] is written out as a flow file and as an `impl Nodes`. Each
//! node logs a hash of all that it is given, and takes its decisions from that hash.

mod behaviour;
mod generate;
mod interpret;
mod model;
mod style;
mod waiting;
mod write_flow;
mod write_nodes;

pub use interpret::Outcome;
pub use model::Model;

/// The source of the module that the generated nodes call.
pub const BEHAVIOUR: &str = include_str!("behaviour.rs");
