//! What dfc knows of the Rust in a flow: its types, its constants and its expressions.

pub mod constants;
mod formula;
pub mod lifetimes;
mod reader;
mod scope;
pub mod ty;
pub mod wire;

pub use formula::{Formula, Meaning, Operand, Usage, bare_name, cannot_capture, dotted_name, to_owned};
pub use lifetimes::LifetimeUse;
pub use reader::TypeReader;
pub use scope::{Import, Item, Leaf, Scope};
pub use ty::{Access, ERROR, REGION, Shape, Ty, VEC};
pub use wire::Adapter;
