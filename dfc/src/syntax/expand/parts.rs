//! A flow with its modules and plugins copied in, and what is remembered of them.

use crate::prelude::*;
use crate::syntax::ast::{Block, Docs, File, Name, Owner, Parameter};

pub struct Expanded {
    /// The flow has no modules, plugins or instances left. Its externals have yet to be checked.
    pub file: File,
    pub parts: Parts,
}

/// What the flow was put together from.
#[derive(Default)]
pub struct Parts {
    /// Each module and plugin, all of which get a trait.
    pub traits: Vec<BlockTrait>,
    /// For each instance its module, and for each plugin itself.
    pub owners: HashMap<String, Rc<str>>,
    /// For each module one of its instances, and for each plugin itself.
    pub first_copies: HashMap<Rc<str>, Rc<str>>,
    /// A module that has no instance is copied once under its own name, to be checked and to get its trait.
    pub unused: HashSet<String>,
    /// Whether there are plugins or a library's nodes, but no flow that uses them.
    pub lacks_host: bool,
    /// The instances that the wiring uses as one node. That of an array has its index.
    pub node_instances: HashSet<Rc<str>>,
    /// The length of each array of instances.
    pub arrays: HashMap<Rc<str>, usize>,
    /// The nodes that only their instances can be wired for.
    pub generic_nodes: BTreeSet<Rc<str>>,
    /// The constants and the types that libraries declare, by their names in the flow.
    pub imported_items: Vec<Rc<str>>,
    /// The parameters of `flow<...>`, lifetimes first.
    pub generics: Vec<Parameter>,
}

pub struct BlockTrait {
    pub docs: Docs,
    pub name: Name,
    pub is_plugin: bool,
    pub is_used: bool,
    /// Whether it is left out if it has no methods.
    pub is_optional: bool,
}

impl BlockTrait {
    pub fn of(block: &Block, is_plugin: bool) -> Self {
        let is_optional = block.is_imported || !block.generics.is_empty();
        Self { docs: block.docs.clone(), name: block.name.clone(), is_plugin, is_used: true, is_optional }
    }
}

/// Where a state or a guard is in the struct `State`.
pub struct StatePlace {
    pub field: String,
    /// The index and the length of each array of instances that it is in, outermost first.
    pub indexes: Vec<(usize, usize)>,
}

impl Parts {
    /// The module or the plugin that `prefix` stands for where `owner` writes it.
    pub fn owner_at(&self, owner: &Owner, prefix: &str) -> Owner {
        let inner =
            owner.as_ref().and_then(|owner| self.owners.get(&format!("{}.{prefix}", self.first_copies.get(owner)?)));
        inner.or_else(|| self.owners.get(prefix)).cloned()
    }

    /// The name of an instance that is used as a node is in snake case there, as that of a node's method is.
    pub fn state_place(&self, name: &str) -> StatePlace {
        let (mut words, mut indexes, mut end) = (Vec::new(), Vec::new(), 0);
        for part in name.split('.') {
            let (word, index) = part.split_once('[').unwrap_or((part, ""));
            let length = self.arrays.get(&name[..end + word.len()]).copied();
            indexes.extend(index.trim_end_matches(']').parse().ok().zip(length));
            let is_node = self.node_instances.contains(&name[..end + part.len()]) && end + part.len() < name.len();
            words.push(if is_node { rust::snake_case(word) } else { part.to_owned() });
            end += part.len() + 1;
        }
        StatePlace { field: words.join("_"), indexes }
    }

    /// Whether `name` is the `Out` of a module that is used as one node.
    pub fn is_outlet(&self, name: &str) -> bool {
        name.strip_suffix(".Out").is_some_and(|instance| self.node_instances.contains(instance))
    }

    /// The outermost instance that the wiring uses as one node and that `name` is inside, or else `name`.
    pub fn instance_around<'n>(&self, name: &'n str) -> &'n str {
        let mut prefixes = name.match_indices('.').map(|(end, _)| &name[..end]);
        prefixes.find(|prefix| self.node_instances.contains(*prefix)).unwrap_or(name)
    }

    /// Whether `name` is only in the copy of a module that has no instance.
    pub fn is_unused(&self, name: &str) -> bool {
        name.trim_start_matches("final ").split_once('.').is_some_and(|(first, _)| self.unused.contains(first))
    }
}

/// Adds the statements of a block's body, whose names have been made whole.
pub fn append(file: &mut File, body: File) {
    file.nodes.extend(body.nodes);
    file.aggregates.extend(body.aggregates);
    file.shuffles.extend(body.shuffles);
    file.timers.extend(body.timers);
    file.retries.extend(body.retries);
    file.aliases.extend(body.aliases);
    file.guards.extend(body.guards);
    file.precedences.extend(body.precedences);
    file.wiring.extend(body.wiring);
    file.instances.extend(body.instances);
    file.conditions.extend(body.conditions);
    file.externals.extend(body.externals);
    file.shares.extend(body.shares);
    file.type_bounds.extend(body.type_bounds);
}
