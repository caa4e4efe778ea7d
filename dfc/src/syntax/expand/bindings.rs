//! Applies the `where` of an instance to its copy: shares guards and states, gives values to params, and renames fields.

use super::paths::Paths;
use super::substitute::{Kind, Substitution};
use crate::prelude::*;
use crate::syntax::ast::{Aggregate, Binding, Field, File, Instance, Name, Node, Side};

/// One copy that an instance has made.
pub struct Copy<'a> {
    pub instance: &'a Instance,
    /// Its whole name. That of an element of an array has the index.
    pub name: &'a Name,
    pub file: &'a mut File,
    /// The names of the flow's constants.
    pub constants: &'a HashSet<Rc<str>>,
}

/// For each name in the copy: each field that gets another name among its inputs, and among its outputs.
type Renames = HashMap<Rc<str>, [Vec<(Rc<str>, Name)>; 2]>;

impl Copy<'_> {
    pub fn bind(&mut self) -> Fallible<()> {
        let (mut renames, mut seen) = (Renames::new(), Vec::<&Binding>::new());
        for binding @ Binding { name, side, .. } in &self.instance.bindings {
            let overlaps =
                |it: &&&Binding| it.name.text == name.text && (it.side == *side || it.side.and(*side).is_none());
            if let Some(first) = seen.iter().find(overlaps) {
                return Err(error!(name.span, "`{name}` is bound twice").at(first.name.span));
            }
            seen.push(binding);
            if side.is_some() || !(self.share_guard(binding)? || self.bind_store(binding)?) {
                self.plan_rename(binding, &mut renames)?;
            }
        }
        if renames.is_empty() { Ok(()) } else { self.rename(&renames) }
    }

    fn target<'b>(binding: &'b Binding, what: &str) -> Fallible<&'b (Name, Name)> {
        binding.target.as_ref().ok_or_else(|| error!(binding.span, "`{}` is {what}, so it takes a name", binding.name))
    }

    /// Says whether `binding` is about a guard: one that a module declares, or one that a node takes.
    fn share_guard(&mut self, binding: &Binding) -> Fallible<bool> {
        let own = Name::new(format!("{}.{}", self.name, binding.name), binding.name.span);
        if self.file.guards.iter().any(|guard| guard.name.text == own.text) {
            self.file.shares.push((own, Self::target(binding, "a guard")?.1.clone()));
            return Ok(true);
        }
        let uses =
            self.file.nodes.iter_mut().filter(|node| node.name.text == self.name.text).flat_map(|it| &mut it.guards);
        let mut is_guard = false;
        for it in uses.filter(|it| *it.guard.local() == *binding.name.text) {
            it.name.get_or_insert(Name::new(it.guard.local(), it.guard.span));
            (it.guard, is_guard) = (Self::target(binding, "a guard")?.1.clone(), true);
        }
        Ok(is_guard)
    }

    /// Says whether `binding` is about a state or a param. One that is shared loses its first value.
    fn bind_store(&mut self, binding: &Binding) -> Fallible<bool> {
        let own = format!("{}.{}", self.name, binding.name);
        let is_value = |name: &str| match name.split_once('.') {
            Some((first, _)) => self.constants.contains(first),
            None => {
                self.constants.contains(name)
                    || name.starts_with(char::is_uppercase)
                    || ["true", "false"].contains(&name)
            }
        };
        let outer = self.instance.name.text.rsplit_once('.').map(|(outer, _)| format!("{outer}.")).unwrap_or_default();
        let shared = binding.target.as_ref().map(|(name, _)| name).filter(|name| !is_value(&name.text));
        let mut is_store = false;
        for node in self.file.nodes.iter_mut().filter(|node| node.inputs.iter().any(|it| it.is_named(&own))) {
            node.keep_origin();
            for store in node.stores().filter(|store| store.is_named(&own)) {
                (store.first, store.span, is_store) =
                    (binding.value.clone().filter(|_| shared.is_none()), binding.span, true);
                match shared {
                    Some(name) => store.name = Some(Name::new(format!("{outer}{name}"), name.span)),
                    None if store.first.is_none() => bail!(binding.span, "this is neither a name nor a value"),
                    None => {}
                }
            }
        }
        Ok(is_store)
    }

    fn plan_rename(&self, binding: &Binding, renames: &mut Renames) -> Fallible<()> {
        let (old, paths) = (&binding.name.text, Paths::of(self.file));
        let is_module = !self.file.nodes.iter().any(|node| node.name.text == self.name.text);
        let [entry, exit] = ["In", "Out"]
            .map(|it| if is_module { format!("{}.{it}", self.name).into() } else { self.name.text.clone() });
        let makers = paths.vertices.iter().filter(|(_, it)| it.outputs.contains(old)).map(|(name, _)| name.clone());
        let (takers, makers): (HashSet<Rc<str>>, HashSet<Rc<str>>) = match binding.side {
            None => (paths.vertices.keys().cloned().collect(), makers.collect()),
            Some(Side::In) => (paths.spread(vec![entry], old), HashSet::new()),
            Some(Side::Out) => {
                let reached = makers.map(|maker| (paths.spread(paths.after(&maker), old), maker));
                let (takers, makers): (Vec<_>, _) =
                    reached.filter(|(reached, maker)| *maker == exit || reached.contains(&exit)).unzip();
                (takers.into_iter().flatten().collect(), makers)
            }
        };
        let window = self.file.aggregates.iter().find(|it| it.at.is_some() || it.every.is_some() || it.idle.is_some());
        if let Some(window) =
            window.filter(|_| ["start", "end"].contains(&&**old) && binding.side != Some(Side::In) && makers.is_empty())
        {
            let diagnostic = error!(binding.name.span, "`where` cannot rename the `{old}` of `{}`", window.name);
            return Err(diagnostic.help("give it another name in a node after the instance"));
        }
        if makers.is_empty()
            && !takers.iter().any(|name| paths.vertices.get(name).is_some_and(|it| it.inputs.contains(old)))
        {
            return Err(self.unknown(binding, &paths));
        }
        let (new, _) = Self::target(binding, "a field")?;
        if !rust::is_usable(&new.text) {
            bail!(new.span, "`{new}` cannot be the name of a field");
        }
        for (side, names) in [takers, makers].into_iter().enumerate() {
            names.into_iter().for_each(|name| renames.entry(name).or_default()[side].push((old.clone(), new.clone())));
        }
        Ok(())
    }

    fn unknown(&self, Binding { name, side, .. }: &Binding, paths: &Paths) -> Diagnostic {
        let prefix = format!("{}.", self.name);
        let stores = self.file.nodes.iter().flat_map(|node| &node.inputs).flat_map(|input| &input.name);
        let stores =
            stores.chain(self.file.guards.iter().map(|it| &it.name)).filter_map(|it| it.text.strip_prefix(&prefix));
        let fields = paths.vertices.values().flat_map(|it| it.inputs.iter().chain(&it.outputs)).map(|name| &**name);
        let known: BTreeSet<&str> = stores.chain(fields).filter(|known| **known != *name.text).collect();
        let what =
            side.map_or("field, state, param or guard", |side| if side == Side::In { "input" } else { "output" });
        error!(name.span, "`{}` has no {what} named `{name}`", self.instance.original)
            .did_you_mean(Problems::default().closest(&name.text, known))
    }

    fn rename(&mut self, renames: &Renames) -> Fallible<()> {
        let paths = Paths::of(self.file);
        for (name, [inputs, outputs]) in renames.iter().sorted_by_key(|it| it.0) {
            let Some(vertex) = paths.vertices.get(name) else { continue };
            let keeps = |side: &[(Rc<str>, Name)], own: &BTreeSet<Rc<str>>, new: &Name| {
                own.contains(&new.text) && side.iter().all(|it| it.0 != new.text)
            };
            let is_inner = *name != self.name.text;
            let taken = inputs.iter().find(|(old, new)| {
                let is_passed = is_inner && vertex.passes && !vertex.outputs.contains(old);
                keeps(inputs, &vertex.inputs, new) || is_passed && keeps(outputs, &vertex.outputs, new)
            });
            if let Some((_, new)) = taken.or(outputs.iter().find(|(_, new)| keeps(outputs, &vertex.outputs, new))) {
                let diagnostic = error!(new.span, "`{}` has a field named `{new}` already", self.instance.original);
                return Err(diagnostic.help(format!("rename that one too, as in `{new} = other_{new}`")));
            }
        }
        let File { nodes, aggregates, wiring, shuffles, retries, .. } = &mut *self.file;
        nodes.iter_mut().for_each(|node| renames.get(&node.name.text).into_iter().for_each(|it| rename_node(node, it)));
        for aggregate in aggregates {
            renames.get(&aggregate.name.text).into_iter().for_each(|both| rename_aggregate(aggregate, both));
        }
        let of_inputs = |name: &Name| renames.get(&name.text).map(|it| substitution(&it[0])).unwrap_or_default();
        for shuffle in shuffles {
            shuffle.arguments.iter_mut().for_each(|it| of_inputs(&shuffle.node).expression(it));
        }
        for retry in retries {
            retry.test.iter_mut().for_each(|test| of_inputs(&retry.node).expression(test));
        }
        for line in wiring {
            let fields = line.parts().0.first().map(of_inputs).unwrap_or_default();
            line.tests().for_each(|test| fields.expression(test));
        }
        Ok(())
    }
}

fn substitution(renames: &[(Rc<str>, Name)]) -> Substitution {
    let mut substitution = Substitution::default();
    renames.iter().for_each(|(old, new)| substitution.add(old, identifier(&new.text), Kind::Item));
    substitution
}

/// Says whether `name` is among `renames`.
fn rename(name: &mut Name, renames: &[(Rc<str>, Name)]) -> bool {
    renames.iter().find(|it| it.0 == name.text).map(|it| *name = it.1.clone()).is_some()
}

fn rename_fields(fields: &mut [Field], renames: &[(Rc<str>, Name)]) {
    for Field { name, span, .. } in fields.iter_mut().filter(|field| !field.is_store()) {
        name.iter_mut().for_each(|name| *span = if rename(name, renames) { name.span } else { *span });
    }
}

fn rename_node(node: &mut Node, [inputs, outputs]: &[Vec<(Rc<str>, Name)>; 2]) {
    node.keep_origin();
    rename_fields(&mut node.inputs, inputs);
    rename_fields(&mut node.outputs, outputs);
    node.keys.iter_mut().for_each(|key| _ = rename(key, inputs));
    let fields = substitution(inputs);
    node.guard_expressions().for_each(|it| fields.expression(it));
    node.time_expressions().for_each(|it| fields.expression(it));
}

/// An aggregate's expressions name its inputs and its values alike.
fn rename_aggregate(aggregate: &mut Aggregate, [inputs, outputs]: &[Vec<(Rc<str>, Name)>; 2]) {
    let takes = |it: &&(Rc<str>, Name)| aggregate.inputs.iter().any(|input| input.is_named(&it.0));
    let all = inputs.iter().filter(takes).chain(outputs).cloned().collect_vec();
    rename_fields(&mut aggregate.inputs, inputs);
    for definition in aggregate.keys.iter_mut().chain(&mut aggregate.values) {
        rename(&mut definition.name, if definition.value.is_none() { inputs } else { outputs });
    }
    aggregate.top.iter_mut().for_each(|(_, value)| _ = rename(value, outputs));
    let fields = substitution(&all);
    aggregate.expressions().for_each(|it| fields.expression(it));
}
