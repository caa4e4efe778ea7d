//! A flow with its modules and plugins copied in, and what is remembered of them.

use crate::prelude::*;
use crate::syntax::ast::{Docs, File, Name, Owner};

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
    /// Whether there are plugins, but no flow for them to extend.
    pub lacks_host: bool,
}

pub struct BlockTrait {
    pub docs: Docs,
    pub name: Name,
    pub is_plugin: bool,
    pub is_used: bool,
}

impl Parts {
    /// The module or the plugin that `prefix` stands for where `owner` writes it.
    pub fn owner_at(&self, owner: &Owner, prefix: &str) -> Owner {
        let inner =
            owner.as_ref().and_then(|owner| self.owners.get(&format!("{}.{prefix}", self.first_copies.get(owner)?)));
        inner.or_else(|| self.owners.get(prefix)).cloned()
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
    file.aliases.extend(body.aliases);
    file.guards.extend(body.guards);
    file.precedences.extend(body.precedences);
    file.wiring.extend(body.wiring);
    file.instances.extend(body.instances);
    file.conditions.extend(body.conditions);
    file.externals.extend(body.externals);
}
