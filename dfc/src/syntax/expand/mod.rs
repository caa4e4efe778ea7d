//! [`File`] to [`Expanded`]: copies each instance and each plugin into the flow, under its own name.

mod instances;
mod items;
mod parts;
mod plugins;
mod rename;

pub use parts::{BlockTrait, Expanded, Parts};
pub use rename::each_name;

use self::parts::append;
use self::rename::{own_names, put_under};
use super::ast::{Block, File};
use crate::prelude::*;
use crate::syntax::ast::distinct;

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
    let part =
        |it: &Block, is_plugin| BlockTrait { docs: it.docs.clone(), name: it.name.clone(), is_plugin, is_used: true };
    let of_modules = modules.iter().map(|module| part(module, false));
    parts.traits = of_modules.chain(plugins.iter().map(|plugin| part(plugin, true))).collect();
    if let Some(name) = file.depends.iter().chain(modules.iter().flat_map(|module| &module.body.depends)).next() {
        problems.push(error!(name.span, "only a plugin can depend on another"));
    }
    let foreign = plugins::add(&mut file, plugins, lacks_host, problems);
    let mut expanded = Expanded { file, parts };
    let modules: BTreeMap<&str, &Block> = modules.iter().map(|module| (&*module.name.text, module)).collect();
    let added = instances::add(&mut expanded, &modules, problems);
    problems.ok(added)?;
    if !lacks_host {
        plugins::check_lines(&expanded.file, &foreign, problems);
    }
    Some(expanded)
}

/// A dotted name must have one meaning.
fn check_names(file: &File, modules: &[Block], plugins: &[Block]) -> Fallible<()> {
    let blocks = || modules.iter().chain(plugins);
    distinct(blocks().map(|block| &block.name))?;
    distinct(file.instances.iter().map(|instance| &instance.name).chain(plugins.iter().map(|plugin| &plugin.name)))?;
    blocks().try_for_each(|block| distinct(block.body.instances.iter().map(|instance| &instance.name)))
}
