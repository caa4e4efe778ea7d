//! Copies a node or the body of a module for each of its instances.

use super::bindings::Copy;
use super::generics::{self, Sizes};
use super::libraries::Imported;
use super::ports::{Array, Module, Ports};
use super::rename::{each_name, is_declared, move_to};
use super::substitute::Substitution;
use super::{BlockTrait, Expanded, Parts, append, own_names, put_under};
use crate::prelude::*;
use crate::syntax::ast::{Block, File, Instance, Modifiers, Name, Node, Origin, Wiring, is_damaged};

/// About how much memory the copy of a node takes for each of its fields.
const FIELD_BYTES: usize = 2048;

/// What an instance can be a copy of.
#[derive(Clone)]
enum Original<'a> {
    Module(&'a Block),
    Node(Rc<Origin>),
    Instance(Rc<Instance>),
}

struct Copier<'a> {
    parts: &'a mut Parts,
    problems: &'a mut Problems,
    sizes: &'a Sizes,
    modules: &'a BTreeMap<&'a str, &'a Block>,
    /// By their whole names, the nodes and the instances that some instance may be a copy of.
    originals: HashMap<Rc<str>, Original<'a>>,
    /// The names that any instance or alias has for its original.
    wanted: HashSet<Rc<str>>,
    /// The nodes that have been copied. Each is left out of the flow unless the flow names it too.
    templates: HashSet<Rc<str>>,
    ports: Ports,
    constants: HashSet<Rc<str>>,
    damaged: HashSet<String>,
    /// The instances with a faulty `where`. No later message is about them.
    unbound: Vec<String>,
    /// The guards of the flow itself, which a module can name as they are.
    outer_guards: HashSet<Rc<str>>,
    copied: HashSet<&'a str>,
    /// The originals of the instances around the current one, outermost first.
    open: Vec<Rc<str>>,
    count: usize,
    bytes: usize,
}

pub fn add(
    Expanded { file, parts }: &mut Expanded,
    modules: &BTreeMap<&str, &Block>,
    imported: Imported,
    sizes: &Sizes,
    problems: &mut Problems,
) -> Fallible<()> {
    let bodies = || modules.values().map(|module| &module.body).chain([&*file]);
    let wanted = (bodies().flat_map(|it| &it.instances).map(|it| &it.original))
        .chain(bodies().flat_map(|it| &it.aliases).map(|it| &it.original))
        .map(|name| name.local().into())
        .collect();
    let (outer_guards, constants) =
        (file.guards.iter().map(|it| it.name.text.clone()), file.constants.iter().map(|it| it.name.text.clone()));
    let (outer_guards, constants, damaged) = (outer_guards.collect(), constants.collect(), file.damaged.clone());
    let (originals, unbound, templates, ports, copied, open, count, bytes) = Default::default();
    let mut copier = Copier {
        parts,
        problems,
        sizes,
        modules,
        originals,
        wanted,
        templates,
        ports,
        constants,
        damaged,
        unbound,
        outer_guards,
        copied,
        open,
        count,
        bytes,
    };
    for mut node in imported.nodes {
        copier.originals.insert(node.name.text.clone(), Original::Node(node.keep_origin().clone()));
    }
    copier
        .originals
        .extend(imported.instances.into_iter().map(|it| (it.name.text.clone(), Original::Instance(it.into()))));
    copier.find_instances(file, |_| false);
    copier.copy_all(file)?;
    for part in copier.parts.traits.iter_mut().filter(|part| !part.is_plugin) {
        part.is_used = copier.copied.contains(&*part.name.text);
    }
    for Block { name, .. } in modules.values().filter(|it| !it.is_imported && it.generics.is_empty()) {
        if !copier.copied.contains(&*name.text) {
            let mut prefix = name.to_string();
            while copier.parts.owners.contains_key(&prefix) {
                prefix.push('_');
            }
            copier.parts.unused.insert(prefix.clone());
            let alias = crate::syntax::ast::Alias { name: Name::new(prefix, name.span), original: name.clone() };
            copier.copy(&Instance { is_node: false, ..Instance::of_alias(alias) }, file)?;
        }
    }
    copier.ports.rewrite(file, sizes, copier.problems)?;
    copier.ports.remove_idle_entries(file);
    copier.remove_templates(file);
    file.damaged.extend(copier.unbound);
    copier.parts.arrays = copier.ports.arrays.into_iter().map(|(name, array)| (name, array.length)).collect();
    Ok(())
}

impl<'a> Copier<'a> {
    /// Makes an instance of each alias of `body` whose original is a module, is generic, or `is_outside` the module.
    fn find_instances(&self, body: &mut File, is_outside: impl Fn(&str) -> bool) {
        if body.aliases.is_empty() {
            return;
        }
        let generic: HashSet<_> =
            body.nodes.iter().filter(|it| !it.generics.is_empty()).map(|it| &it.name.text).collect();
        let own = own_names(body);
        let is_instance = |name: &Rc<str>| {
            let is_known = self.modules.contains_key(&**name) || is_outside(name) && self.originals.contains_key(name);
            generic.contains(name) || !own.contains(name) && is_known
        };
        let instances = body.aliases.extract_if(.., |alias| is_instance(&alias.original.text)).map(Instance::of_alias);
        body.instances.extend(instances.collect_vec());
    }

    /// Adds the copies for the instances of `body` to it, and takes its generic nodes out.
    fn copy_all(&mut self, body: &mut File) -> Fallible<()> {
        let instances = std::mem::take(&mut body.instances);
        let names = instances.iter().filter(|it| it.is_node).map(|it| &it.name);
        if names.clone().next().is_some() {
            let nodes = body.nodes.iter().map(|it| &it.name).chain(body.aggregates.iter().map(|it| &it.name));
            let others: HashMap<_, _> =
                nodes.chain(body.aliases.iter().map(|it| &it.name)).map(|it| (&it.text, it.span)).collect();
            names
                .clone()
                .try_for_each(|it| others.get(&it.text).map_or(Ok(()), |&other| Err(it.declared_twice(other))))?;
        }
        for node in body.nodes.iter().filter(|node| self.wanted.contains(node.name.local())) {
            self.originals.insert(node.name.text.clone(), Original::Node(node.clone().keep_origin().clone()));
        }
        for instance in instances.iter().filter(|it| it.is_node && self.wanted.contains(it.name.local())) {
            self.originals.insert(instance.name.text.clone(), Original::Instance(instance.clone().into()));
        }
        self.parts
            .generic_nodes
            .extend(body.nodes.extract_if(.., |node| !node.generics.is_empty()).map(|node| node.name.text));
        instances.iter().try_for_each(|instance| self.copy(instance, body))
    }

    fn copy(&mut self, instance @ Instance { name, length, .. }: &Instance, into: &mut File) -> Fallible<()> {
        let Some(written) = length else { return self.copy_as(instance, name).map(|copy| append(into, copy)) };
        let length = usize::try_from((self.sizes)(written, self.problems)?).unwrap_or(usize::MAX);
        if !(1..=limits::ARRAY_INSTANCES).contains(&length) {
            bail!(written.span, "an array has from 1 to the limit of {} instances", limits::ARRAY_INSTANCES);
        }
        let mut outputs = HashSet::new();
        for index in 0..length {
            let copy = self.copy_as(instance, &Name::new(format!("{name}[{index}]"), name.span))?;
            let of_nodes = copy.nodes.iter().flat_map(|node| &node.outputs).flat_map(|output| &output.name);
            let values = copy.aggregates.iter().flat_map(|it| &it.values).map(|it| &it.name);
            outputs.extend(of_nodes.chain(values).map(|name| name.text.clone()));
            append(into, copy);
        }
        self.ports.arrays.insert(name.text.clone(), Array { length, outputs });
        Ok(())
    }

    /// One copy, under the whole name `name`.
    fn copy_as(&mut self, instance: &Instance, name: &Name) -> Fallible<File> {
        let (key, original) = self.find(instance)?;
        self.check_room(&key, &original, instance, name)?;
        self.parts.node_instances.extend(instance.is_node.then(|| name.text.clone()));
        self.open.push(key.clone());
        let mut copy = match original {
            Original::Module(module) => self.copy_module(module, instance, name)?,
            Original::Node(origin) => self.copy_node(&origin, instance, name)?,
            Original::Instance(inner) if inner.length.is_some() => {
                bail!(instance.original.span, "`{key}` is an array, so it cannot have an instance")
            }
            Original::Instance(inner) => {
                generics::arguments(instance, &[], self.sizes, self.problems)?;
                self.copy_as(&inner, name)?
            }
        };
        self.open.pop();
        self.templates.insert(key);
        apply_modifiers(instance, name, &mut copy)?;
        if let Err(fault) = (Copy { instance, name, file: &mut copy, constants: &self.constants }).bind() {
            let follows = instance.bindings.iter().any(|it| is_damaged(&it.name.text, &self.damaged));
            self.problems.push(if follows && self.problems.has_errors() {
                Diagnostic::already_reported()
            } else {
                fault
            });
            self.unbound.push(instance.name.local().to_owned());
        }
        Ok(copy)
    }

    /// The original of `instance`, with its whole name. One beside the instance goes before one of the flow.
    fn find(&self, Instance { original: wanted, name, is_node, .. }: &Instance) -> Fallible<(Rc<str>, Original<'a>)> {
        let beside = name.text.rsplit_once('.').map(|(outer, _)| format!("{outer}.{wanted}").into());
        let candidates = beside.into_iter().chain([wanted.text.clone()]).filter(|key| *is_node && *key != name.text);
        let node =
            candidates.into_iter().find_map(|key: Rc<str>| Some((key.clone(), self.originals.get(&key)?.clone())));
        let module = || Some((wanted.text.clone(), Original::Module(*self.modules.get(&*wanted.text)?)));
        match node.or_else(module) {
            Some((_, Original::Module(Block { is_faulty: true, .. }))) => Err(Diagnostic::already_reported()),
            Some(found) => Ok(found),
            None if is_damaged(&wanted.text, &self.damaged) && self.problems.has_errors() => {
                Err(Diagnostic::already_reported())
            }
            None => {
                let nodes = self.originals.keys().map(|it| &**it).filter(|_| *is_node);
                let known =
                    nodes.chain(self.parts.generic_nodes.iter().map(|it| &**it)).chain(self.modules.keys().copied());
                let suggestion = self.problems.closest(&wanted.text, known.filter(|it| **it != *wanted.text).sorted());
                let what = if *is_node { "node or module" } else { "module" };
                Err(error!(wanted.span, "no {what} is named `{wanted}`").did_you_mean(suggestion))
            }
        }
    }

    fn copy_node(&mut self, origin: &Origin, instance: &Instance, name: &Name) -> Fallible<File> {
        if origin.node.is_abstract {
            bail!(instance.original.span, "`{}` only routes, so it cannot have an instance", instance.original);
        }
        let own = generics::arguments(instance, &origin.node.generics, self.sizes, self.problems)?;
        let origin = Origin { node: origin.node.clone(), arguments: [&origin.arguments[..], &own].concat() };
        let substitution = Substitution::of_arguments(&origin.arguments);
        let mut node = Node { name: name.clone(), generics: Vec::new(), ..origin.node.clone() };
        substitution.node(&mut node);
        node.stores().flat_map(|it| &mut it.name).for_each(|it| it.text = format!("{name}.{}", it.local()).into());
        let is_imported =
            origin.node.name.text.contains("::") || origin.node.owner.as_ref().is_some_and(|it| it.contains("::"));
        node.origin = Some(origin.into());
        let type_bounds = generics::demands(instance, &own, &substitution);
        let mut copy = File { nodes: vec![node], type_bounds, ..File::default() };
        if is_imported {
            move_to(&mut copy, name.span);
        }
        Ok(copy)
    }

    fn copy_module(&mut self, module: &'a Block, instance: &Instance, name: &Name) -> Fallible<File> {
        let arguments = generics::arguments(instance, &module.generics, self.sizes, self.problems)?;
        let mut body = module.body.clone();
        // Conditions have no state, so all instances share them.
        if !self.copied.insert(&module.name.text) {
            (body.conditions, body.externals) = Default::default();
        } else if module.is_imported {
            self.parts.traits.push(BlockTrait::of(module, false));
        }
        let externals: HashSet<&str> = module.body.externals.iter().map(|it| &*it.name().text).collect();
        self.find_instances(&mut body, |name| !externals.contains(name));
        let is_unused = self.parts.unused.contains(&*name.text);
        if (instance.is_node || is_unused) && !is_declared(&body, "Out") {
            let mut place = None;
            each_name(&mut body, &mut |it, _| place = place.or((*it.text == *"Out").then_some(it.span)));
            body.nodes.extend(place.map(|span| Node { is_abstract: true, ..Node::new(Name::new("Out", span)) }));
        }
        let own = own_names(&body);
        put_under(&mut body, &name.text, &module.name.text, |first, is_guard| {
            own.contains(first) || !(externals.contains(first) || is_guard && self.outer_guards.contains(first))
        });
        for node in body.nodes.iter_mut().filter(|_| module.is_imported || !arguments.is_empty()) {
            for it in &mut node.guards {
                it.generic_value =
                    body.guards.iter().find(|guard| guard.name.text == it.guard.text).map(|it| it.value.clone());
            }
            Rc::make_mut(node.keep_origin()).arguments = arguments.clone();
        }
        let substitution = Substitution::of_arguments(&arguments);
        substitution.file(&mut body);
        body.type_bounds = generics::demands(instance, &arguments, &substitution);
        if module.is_imported {
            move_to(&mut body, name.span);
        }
        self.parts.owners.insert(name.to_string(), module.name.text.clone());
        self.parts.first_copies.entry(module.name.text.clone()).or_insert(name.text.clone());
        self.copy_all(&mut body)?;
        if instance.is_node || !instance.bindings.is_empty() {
            self.ports.rewrite(&mut body, self.sizes, self.problems)?;
        }
        if instance.is_node {
            let entry = own.contains("In").then(|| Module::entry_of(name, &body));
            let ports = Module { entry, has_out: own.contains("Out"), failing: unhandled(&body, &self.templates) };
            self.ports.modules.insert(name.text.clone(), ports);
        }
        Ok(body)
    }

    fn check_room(&mut self, key: &Rc<str>, original: &Original<'_>, instance: &Instance, name: &Name) -> Fallible<()> {
        let (wanted, what) = (&instance.original, if let Original::Module(_) = original { "module " } else { "" });
        let (bytes, cost) = match original {
            Original::Module(module) => (module.bytes, module.cost),
            Original::Node(origin) => (0, FIELD_BYTES * (2 + origin.node.inputs.len() + origin.node.outputs.len())),
            Original::Instance(_) => (0, 0),
        };
        (self.count, self.bytes) = (self.count + 1, self.bytes + bytes);
        let message = if let Some(first) = self.open.iter().position(|open| open == key) {
            format!("{what}`{wanted}` has an instance of itself: {} -> {wanted}", self.open[first..].join(" -> "))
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
            // Each name in the copy grows by the name of the instance, and each type by the arguments.
            let tokens: usize = instance.arguments.iter().map(|it| rust::count_tokens(it.value.clone())).sum();
            let cost = cost + cost / 256 * name.text.len() + cost / 8 * tokens;
            return self.problems.budget.spend(cost, name.span).ok_or_else(Diagnostic::already_reported);
        };
        Err(Diagnostic::error(message).at(if instance.is_node {
            wanted.span
        } else {
            wanted.span.to(instance.name.span)
        }))
    }

    fn remove_templates(&mut self, file: &mut File) {
        if file.nodes.iter().any(|node| self.templates.contains(&node.name.text)) {
            let mut nodes = std::mem::take(&mut file.nodes);
            each_name(file, &mut |name, _| _ = self.templates.remove(&name.text));
            file.externals.iter().for_each(|external| _ = self.templates.remove(&external.name().text));
            nodes.retain(|node| {
                !self.templates.contains(&node.name.text) || self.parts.node_instances.contains(&node.name.text)
            });
            file.nodes = nodes;
        }
    }
}

/// The words before the name of an instance go to its node. Of a module, `sharded` goes to the sources.
fn apply_modifiers(Instance { modifiers, .. }: &Instance, name: &Name, copy: &mut File) -> Fallible<()> {
    let Modifiers { join, asynchronous, detached, sharded, block, divisible, source } = *modifiers;
    if let Some(span) = block.or(divisible).or(asynchronous) {
        bail!(span, "this word says what a body gives, so it belongs on the node that has the body");
    }
    if let Some(Node { modifiers: own, .. }) = copy.nodes.iter_mut().find(|node| node.name.text == name.text) {
        *own = Modifiers {
            join: join.or(own.join),
            detached: detached.or(own.detached),
            sharded: sharded.or(own.sharded),
            source: source.or(own.source),
            ..*own
        };
        return Ok(());
    }
    let mut sources = copy.nodes.iter_mut().filter(|node| node.modifiers.source.is_some()).peekable();
    let has_source = sources.peek().is_some();
    if let Some(span) = join.or(detached).or(source).or(sharded.filter(|_| !has_source)) {
        let diagnostic = error!(span, "`{name}` is a module, and this word is about one node");
        return Err(diagnostic.help("write it inside the module, or on a node before or after it"));
    }
    sources.for_each(|node| node.modifiers.sharded = sharded.or(node.modifiers.sharded));
    Ok(())
}

/// The names in `body` that are declared with `!`, or are aggregates with `at`, and have no handler there. A template that is not wired does not count.
fn unhandled(body: &File, templates: &HashSet<Rc<str>>) -> Vec<Rc<str>> {
    let mut wired = HashSet::new();
    each_name(&mut File { wiring: body.wiring.clone(), ..File::default() }, &mut |name, _| {
        _ = wired.insert(name.text.clone());
    });
    let handled = body.wiring.iter().flat_map(|it| if let Wiring::Handle(names, _) = it { &names[..] } else { &[] });
    let handled: HashSet<&Rc<str>> = handled.map(|name| &name.text).collect();
    let nodes =
        body.nodes.iter().filter(|it| it.failure.is_some() || it.pace.timeout.is_some()).map(|it| &it.name.text);
    let mut failing = nodes
        .chain(body.aggregates.iter().filter(|it| it.failure.is_some() || it.at.is_some()).map(|it| &it.name.text))
        .collect_vec();
    for alias in &body.aliases {
        failing.extend(failing.contains(&&alias.original.text).then_some(&alias.name.text));
    }
    failing
        .into_iter()
        .filter(|name| !handled.contains(name) && (wired.contains(*name) || !templates.contains(*name)))
        .cloned()
        .collect()
}
