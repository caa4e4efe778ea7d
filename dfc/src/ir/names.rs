//! The public Rust names that a flow's names become.

use crate::prelude::*;
use crate::syntax::ast::Owner;

/// The method of `Nodes` for a node or a condition.
pub fn method(name: &str) -> String {
    rust::snake_case(name)
}

/// The trait for the nodes of a module or a plugin, or of the flow itself.
pub fn nodes_trait(owner: &Owner) -> String {
    format!("{}Nodes", owner.as_deref().map(rust::capitalised).unwrap_or_default())
}

/// The start of the name of a type that is named after a node.
pub fn type_start(name: &str) -> String {
    if name.contains(['.', '[', ':']) { rust::capitalised(name) } else { name.to_owned() }
}

/// The method of `Flow` for a door.
pub fn door(name: &str) -> String {
    format!("push_{}", rust::snake_case(name))
}

/// The handle to a flow's doors, which only a flow for threads has.
pub const DOORS: &str = "Doors";

/// The field that says which source an event comes from. Every node passes it on, and no flow can name it.
pub const TAG: &str = "source tag";
