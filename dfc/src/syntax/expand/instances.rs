//! Copies a module's body for each of its instances.

use super::{Expanded, append, own_names, put_under};
use crate::prelude::*;
use crate::syntax::ast::{Block, Instance, Name};

struct Copier<'a> {
    expanded: &'a mut Expanded,
    problems: &'a Problems,
    modules: &'a BTreeMap<&'a str, &'a Block>,
    /// The guards of the flow itself, which a module can name as they are.
    outer_guards: HashSet<Rc<str>>,
    copied: HashSet<&'a str>,
    /// The modules around the current instance, outermost first.
    open: Vec<&'a str>,
    count: usize,
    bytes: usize,
}

pub fn add(expanded: &mut Expanded, modules: &BTreeMap<&str, &Block>, problems: &Problems) -> Fallible<()> {
    let instances = std::mem::take(&mut expanded.file.instances);
    let outer_guards = expanded.file.guards.iter().map(|guard| guard.name.text.clone()).collect();
    let (copied, open) = Default::default();
    let mut copier = Copier { expanded, problems, modules, outer_guards, copied, open, count: 0, bytes: 0 };
    instances.iter().try_for_each(|instance| copier.copy(instance))?;
    for part in copier.expanded.parts.traits.iter_mut().filter(|part| !part.is_plugin) {
        part.is_used = copier.copied.contains(&*part.name.text);
    }
    for Block { name, .. } in modules.values() {
        if !copier.copied.contains(&*name.text) {
            let mut prefix = name.to_string();
            while copier.expanded.parts.owners.contains_key(&prefix) {
                prefix.push('_');
            }
            let own_name = Name { text: prefix.as_str().into(), span: name.span };
            copier.copy(&Instance { module: name.clone(), name: own_name, shares: Vec::new() })?;
            copier.expanded.parts.unused.insert(prefix);
        }
    }
    Ok(())
}

impl Copier<'_> {
    fn copy(&mut self, Instance { module: wanted, name, shares }: &Instance) -> Fallible<()> {
        let Some((&key, &module)) = self.modules.get_key_value(&*wanted.text) else {
            let suggestion = Problems::default().closest(&wanted.text, self.modules.keys().copied());
            return Err(error!(wanted.span, "no module is named `{wanted}`").did_you_mean(suggestion));
        };
        self.check_room(module, name, wanted)?;
        // Each name in the copy grows by the name of the instance.
        let cost = module.cost + module.cost / 256 * name.text.len();
        self.problems.budget.spend(cost, name.span).ok_or_else(Diagnostic::already_reported)?;
        let mut body = module.body.clone();
        // Conditions have no state, so all instances share them.
        if !self.copied.insert(key) {
            (body.conditions, body.externals) = Default::default();
        }
        let (own, externals): (_, HashSet<&str>) =
            (own_names(&body), module.body.externals.iter().map(|it| &*it.name().text).collect());
        put_under(&mut body, &name.text, &module.name.text, |first, is_guard| {
            own.contains(first) || !(externals.contains(first) || is_guard && self.outer_guards.contains(first))
        });
        let inner = |inner: &Name| Name { text: format!("{name}.{inner}").into(), span: inner.span };
        self.expanded.file.shares.extend(shares.iter().map(|(own, outer)| (inner(own), outer.clone())));
        self.expanded.parts.owners.insert(name.to_string(), module.name.text.clone());
        self.expanded.parts.first_copies.entry(module.name.text.clone()).or_insert(name.text.clone());
        let nested = std::mem::take(&mut body.instances);
        append(&mut self.expanded.file, body);
        self.open.push(key);
        nested.iter().try_for_each(|instance| self.copy(instance))?;
        self.open.pop();
        Ok(())
    }

    fn check_room(&mut self, module: &Block, name: &Name, wanted: &Name) -> Fallible<()> {
        (self.count, self.bytes) = (self.count + 1, self.bytes + module.bytes);
        let message = if let Some(first) = self.open.iter().position(|open| **open == *wanted.text) {
            format!("module `{wanted}` has an instance of itself: {} -> {wanted}", self.open[first..].join(" -> "))
        } else if self.open.len() == limits::NESTING {
            format!("instances are nested deeper than the limit of {}", limits::NESTING)
        } else if name.text.len() > limits::NAME_BYTES {
            format!("the whole name of this instance is longer than the limit of {} bytes", limits::NAME_BYTES)
        } else if self.count > limits::INSTANCES {
            format!("this flow has more than the limit of {} instances", limits::INSTANCES)
        } else if self.bytes > limits::FILE_BYTES {
            let limit = limits::FILE_BYTES >> 20;
            format!("with its instances written out, this flow is larger than the limit of {limit} MiB")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(message).at(wanted.span.to(name.span)))
    }
}
