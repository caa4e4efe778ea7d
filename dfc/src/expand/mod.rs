//! [`File`] to [`Expanded`]: copies each instance and each plugin into the flow, under its own name.

mod instances;
mod items;
mod plugins;
mod rename;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

#[cfg(feature = "cli")]
pub use self::rename::{each_name, external_name};
use crate::diagnostic::{Diagnostic, Problems};
use crate::parse::ast::{Block, Docs, File, Name, Owner};

pub struct Expanded {
    /// It has no blocks and no instances. Its externals are still to be checked.
    pub file: File,
    pub parts: Parts,
    /// Each guard that `where` has made another name for a guard.
    pub shares: Vec<(Name, Name)>,
}

/// What the flow was put together from.
#[derive(Default)]
pub struct Parts {
    /// Each module and plugin, all of which get a trait.
    pub traits: Vec<Part>,
    /// For each instance its module, and for each plugin itself.
    pub owners: HashMap<String, Rc<str>>,
    /// For each module one of its instances, and for each plugin itself.
    first_copies: HashMap<Rc<str>, Rc<str>>,
    /// A module that has no instance is copied once under its own name, to be checked and to get its trait.
    unused: HashSet<String>,
    /// Whether there are plugins, but no flow for them to extend.
    pub lacks_host: bool,
}

pub struct Part {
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

/// `None` if the instances cannot be made.
pub fn expand(mut file: File, problems: &mut Problems) -> Option<Expanded> {
    let (mut modules, mut plugins) = (std::mem::take(&mut file.modules), std::mem::take(&mut file.plugins));
    problems.ok(check_names(&file, &modules, &plugins))?;
    modules.iter_mut().for_each(|module| items::hoist(&mut module.body, &mut file));
    let lacks_host =
        !plugins.is_empty() && file.nodes.is_empty() && file.wiring.is_empty() && file.instances.is_empty();
    let mut parts = Parts { lacks_host, ..Parts::default() };
    for plugin in &mut plugins {
        items::keep_apart(plugin);
        items::hoist(&mut plugin.body, &mut file);
        parts.owners.insert(plugin.name.to_string(), plugin.name.text.clone());
        parts.first_copies.insert(plugin.name.text.clone(), plugin.name.text.clone());
    }
    let part = |block: &Block, is_plugin| Part {
        docs: block.docs.clone(),
        name: block.name.clone(),
        is_plugin,
        is_used: true,
    };
    parts.traits = modules
        .iter()
        .map(|module| part(module, false))
        .chain(plugins.iter().map(|plugin| part(plugin, true)))
        .collect();
    if let Some(name) = file.depends.iter().chain(modules.iter().flat_map(|module| &module.body.depends)).next() {
        problems.push(Diagnostic::error("only a plugin can depend on another").at(name.span));
    }
    let foreign = plugins::add(&mut file, plugins, lacks_host, problems);
    let mut expanded = Expanded { file, parts, shares: Vec::new() };
    let modules: BTreeMap<&str, &Block> = modules.iter().map(|module| (&*module.name.text, module)).collect();
    let added = instances::add(&mut expanded, &modules, problems);
    problems.ok(added)?;
    if !lacks_host {
        plugins::check_lines(&expanded.file, &foreign, problems);
    }
    Some(expanded)
}

/// A dotted name must have one meaning.
fn check_names(file: &File, modules: &[Block], plugins: &[Block]) -> Result<(), Diagnostic> {
    let blocks = || modules.iter().chain(plugins);
    distinct(blocks().map(|block| &block.name))?;
    distinct(file.instances.iter().map(|instance| &instance.name).chain(plugins.iter().map(|plugin| &plugin.name)))?;
    blocks().try_for_each(|block| distinct(block.body.instances.iter().map(|instance| &instance.name)))
}

fn distinct<'n>(names: impl Iterator<Item = &'n Name>) -> Result<(), Diagnostic> {
    let mut seen = HashMap::new();
    names
        .into_iter()
        .try_for_each(|name| seen.insert(&name.text, name.span).map_or(Ok(()), |first| Err(name.declared_twice(first))))
}

/// Adds the statements of a block's body, whose names have been made whole.
fn append(file: &mut File, body: File) {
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
