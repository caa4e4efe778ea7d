//! What dfc knows of the Rust in a flow: its types, its constants and its expressions.

mod abilities;
mod aliases;
mod coercions;
pub mod constants;
pub mod durations;
mod formula;
pub mod lifetimes;
mod reader;
mod scope;
pub mod ty;
pub mod wire;

pub use abilities::{Can, ERROR, OPTION, OWNERS, REGION, RESULT, STRING, VEC};
pub use formula::{Formula, Meaning, Operand, Usage, bare_name, dotted_name, to_owned};
pub use lifetimes::LifetimeUse;
pub use reader::TypeReader;
pub use scope::{Constant, Import, Item, Leaf, Scope};
pub use ty::{Access, Shape, Ty};
pub use wire::Adapter;

use self::abilities::{PRELUDE, VARRAY};
