//! What dfc knows of the Rust in a flow: its types, its constants and its expressions.

pub mod constants;
pub mod formula;
pub mod lifetimes;
mod reader;
mod scope;
pub mod ty;
mod wire;

pub use formula::{Formula, Meaning, Operand, Usage, bare_name, cannot_capture, dotted_name, to_owned, whole};
pub use lifetimes::LifetimeUse;
pub use reader::TypeReader;
pub use scope::{Import, Item, Leaf, Scope};
pub use ty::{Access, ERROR, Shape, Ty, VEC};
pub use wire::Adapter;
