//! [`File`] to [`Expanded`]: copies each instance and each plugin into the flow, under its own name.

mod bindings;
mod generics;
mod instances;
mod items;
mod libraries;
mod parts;
mod paths;
mod plugins;
mod ports;
mod rename;
mod spread;
mod substitute;

pub use generics::{Sizes, bounds_of};
pub use parts::{BlockTrait, Expanded, Parts, StatePlace};
pub use rename::each_name;

use self::parts::append;
use self::rename::{own_names, put_under};
use super::ast::{Block, File};
use crate::prelude::*;
use crate::syntax::ast::distinct;

/// `None` if the instances cannot be made. `sizes` is given the flow once that has all its constants.
pub fn expand(
    mut file: File,
    source: &Source,
    sizes: impl FnOnce(&File, &mut Problems) -> Sizes,
    problems: &mut Problems,
) -> Option<Expanded> {
    problems.ok(file
        .modules
        .iter()
        .chain(file.libraries.iter().flat_map(|it| &it.1.modules))
        .try_for_each(generics::check_items))?;
    let imported = problems.ok(libraries::add(&mut file, source))?;
    let generics = problems.ok(generics::of_flow(&mut file))?;
    let (mut modules, mut plugins) = (std::mem::take(&mut file.modules), std::mem::take(&mut file.plugins));
    problems.ok(check_names(&file, &modules, &plugins))?;
    problems
        .ok(distinct(imported.nodes.iter().map(|it| &it.name).chain(imported.instances.iter().map(|it| &it.name))))?;
    modules.iter_mut().for_each(|module| items::hoist(&mut module.body, &mut file));
    let lacks_host =
        !plugins.is_empty() && file.nodes.is_empty() && file.wiring.is_empty() && file.instances.is_empty();
    let is_library = file.wiring.is_empty() && !file.nodes.is_empty() && file.nodes.iter().all(|it| it.body.is_some());
    let mut parts = Parts {
        lacks_host: lacks_host || is_library,
        generics,
        imported_items: imported.items.clone(),
        ..Parts::default()
    };
    for plugin in &mut plugins {
        items::keep_apart(plugin);
        items::hoist(&mut plugin.body, &mut file);
        parts.owners.insert(plugin.name.to_string(), plugin.name.text.clone());
        parts.first_copies.insert(plugin.name.text.clone(), plugin.name.text.clone());
    }
    let of_modules = modules.iter().filter(|it| !it.is_imported).map(|module| BlockTrait::of(module, false));
    parts.traits = of_modules.chain(plugins.iter().map(|plugin| BlockTrait::of(plugin, true))).collect();
    if let Some(name) = file.depends.iter().chain(modules.iter().flat_map(|module| &module.body.depends)).next() {
        problems.push(error!(name.span, "only a plugin can depend on another"));
    }
    let foreign = plugins::add(&mut file, plugins, lacks_host, problems);
    let (sizes, mut expanded) = (sizes(&file, problems), Expanded { file, parts });
    let modules: BTreeMap<&str, &Block> = modules.iter().map(|module| (&*module.name.text, module)).collect();
    let added = instances::add(&mut expanded, &modules, imported, &sizes, problems);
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
