//! The symbols that statements declare and name.

use dfc_grammar::Rule;

use super::{Index, Kind, segments, written};
use crate::prelude::*;
use crate::syntax::ast::{self, External, File, Name, Wiring};
use crate::syntax::{Expanded, Parts, each_name, statements};

/// By the block that declares it and its own name: the place of each instance. A plugin counts as one of the flow.
pub type Instances = HashMap<(Option<String>, String), Span>;

impl Index {
    /// Adds the symbols that all instances of a module share: constants, types, conditions and instances.
    pub(super) fn declare(&mut self, source: &Source, file: &File) -> Instances {
        self.find_blocks(source);
        self.declare_originals(source, file);
        let modules: HashMap<&str, Span> =
            file.modules.iter().map(|module| (&*module.name.text, module.name.span)).collect();
        let mut instances = Instances::new();
        let bodies = file.modules.iter().chain(&file.plugins).map(|block| &block.body);
        self.damaged.extend(bodies.chain([file]).flat_map(|body| &body.damaged).cloned());
        file.modules.iter().for_each(|module| _ = self.add(Kind::Module, module.name.span));
        for plugin in &file.plugins {
            self.add(Kind::Plugin, plugin.name.span);
            instances.insert((None, plugin.name.to_string()), plugin.name.span);
        }
        let blocks = file.modules.iter().chain(&file.plugins).map(|block| (Some(&block.name), &block.body));
        for (owner, body) in blocks.chain([(None, file)]) {
            let declared = (body.constants.iter().map(|it| (Kind::Constant, &it.name)))
                .chain(body.records.iter().map(|it| (Kind::Record, &it.name)))
                .chain(body.type_aliases.iter().map(|it| (Kind::Record, &it.name)))
                .chain(body.conditions.iter().map(|it| (Kind::Condition, &it.name)))
                .chain(
                    body.instances.iter().map(|it| (if it.is_node { Kind::Node } else { Kind::Instance }, &it.name)),
                );
            declared.for_each(|(kind, name)| self.add(kind, name.span).block = owner.map(|owner| owner.span));
            let declared = body.instances.iter().map(|it| &it.name).chain(body.aliases.iter().map(|it| &it.name));
            instances.extend(declared.map(|name| ((owner.map(ToString::to_string), name.to_string()), name.span)));
            let externals =
                body.externals.iter().filter_map(|it| if let External::Instance(it) = it { Some(&**it) } else { None });
            let of_modules = body.instances.iter().chain(externals);
            self.uses.extend(of_modules.filter_map(|it| Some((it.original.span, *modules.get(&*it.original.text)?))));
            let plugins = body.depends.iter();
            self.uses.extend(plugins.filter_map(|name| Some((name.span, *instances.get(&(None, name.to_string()))?))));
            let fields = body.nodes.iter().flat_map(|node| node.inputs.iter().chain(&node.outputs));
            let fields = fields.filter(|field| !field.is_store());
            let values = body.aggregates.iter().flat_map(|it| it.keys.iter().chain(&it.values)).map(|it| &it.name);
            self.fields.extend(fields.filter_map(|field| field.name.as_ref()).chain(values).map(ToString::to_string));
        }
        instances
    }

    fn find_blocks(&mut self, source: &Source) {
        for file in 0..source.file_count() {
            let mut open = Vec::new();
            for statement in statements(source, file, &mut Problems::default()) {
                match statement.rule() {
                    Rule::module | Rule::plugin => {
                        open.push(self.blocks.len());
                        let text = Span { end: source.span(file).end + 1, ..statement.span() };
                        self.blocks.push((text, statement.get(Rule::name).span()));
                    }
                    Rule::block_end => {
                        open.pop().into_iter().for_each(|block| self.blocks[block].0.end = statement.span().end);
                    }
                    _ => {}
                }
            }
        }
    }

    /// Nodes, guards and states, whose names are whole by now.
    pub(super) fn connect(
        &mut self,
        source: &Source,
        Expanded { file: file @ ast::File { shares, .. }, parts }: &Expanded,
        instances: &Instances,
    ) {
        let blocks = parts.traits.iter().map(|part| (&part.name.text, part.name.span)).collect::<HashMap<_, _>>();
        self.prefixes
            .extend(parts.owners.iter().filter_map(|(prefix, owner)| Some((*blocks.get(owner)?, prefix.clone()))));
        let states = || {
            let inputs = file.nodes.iter().flat_map(|node| &node.inputs);
            // The states of a library's instance are at the instance's name.
            inputs
                .filter(|it| it.is_store())
                .flat_map(|it| &it.name)
                .filter(|it| source.text()[it.span.range()].ends_with(it.local()))
        };
        let ruled = file.wiring.iter().filter_map(|it| if let Wiring::Rule(name, ..) = it { Some(name) } else { None });
        let nodes = (file.nodes.iter().map(|it| &it.name)).chain(file.aggregates.iter().map(|it| &it.name));
        let nodes = nodes.chain(file.aliases.iter().map(|it| &it.name));
        let declared = (nodes.chain(ruled).map(|name| (Kind::Node, name)))
            .chain(file.guards.iter().map(|it| (Kind::Guard, &it.name)))
            .chain(states().map(|name| (Kind::State, name)));
        let mut known: HashMap<(u8, &str), Span> = HashMap::new();
        for (whole, span) in parts
            .node_instances
            .iter()
            .filter_map(|it| it.split('[').next())
            .unique()
            .filter_map(|it| Some((it, instance_named(parts, instances, it)?)))
        {
            self.add(Kind::Node, span).whole_names.push(whole.to_owned());
        }
        for (kind, name) in declared {
            known.entry((kind as u8, &name.text)).or_insert_with(|| {
                let own = segments(source, name.span).next().unwrap_or(name.span);
                let is_inside = parts.instance_around(&name.text) != &*name.text || name.text.ends_with(']');
                let is_written = written(source, own) == name.local().split('[').next().unwrap_or_default();
                if is_written || !is_inside {
                    self.add(kind, own).whole_names.push(name.to_string());
                }
                own
            });
        }

        let mut used: Vec<(Kind, Name)> = states().map(|name| (Kind::State, name.clone())).collect();
        each_name(&mut file.clone(), &mut |name, is_guard| {
            used.push((if is_guard { Kind::Guard } else { Kind::Node }, name.clone()));
        });
        used.extend(shares.iter().flat_map(|(inner, outer)| [inner, outer]).map(|name| (Kind::Guard, name.clone())));
        used.extend(file.externals.iter().filter_map(|external| {
            let kind = match external {
                External::Node(_) => Kind::Node,
                External::Guard(_) => Kind::Guard,
                External::Instance(_) => Kind::Instance,
                External::Condition(_) => return None,
            };
            Some((kind, external.name().clone()))
        }));

        for (kind, name) in used {
            // The wiring of an instance has become that of the nodes in it, at the instance's name.
            let last = segments(source, name.span).next().map(|it| written(source, it)).unwrap_or_default();
            let ends = name.text.match_indices(['.', '[']).map(|it| it.0).chain([name.text.len()]);
            let named = ends.map(|end| &name.text[..end]).rfind(|it| it.rsplit('.').next() == Some(last));
            let is_instance = named.is_some_and(|it| it.len() < name.text.len());
            let (kind, name) = if is_instance {
                (Kind::Instance, Name::new(named.unwrap_or_default(), name.span))
            } else {
                (kind, name)
            };
            let outer = std::iter::successors(Some(&*name.text), |whole| Some(whole.rsplit_once('.')?.0));
            for (depth, (place, whole)) in segments(source, name.span).zip(outer).enumerate() {
                let is_own = depth == 0 && kind != Kind::Instance;
                let symbol = if is_own {
                    known.get(&(kind as u8, whole)).copied()
                } else {
                    instance_named(parts, instances, whole)
                };
                let matching = symbol.filter(|&symbol| written(source, symbol) == written(source, place));
                self.uses.extend(matching.map(|symbol| (place, symbol)));
            }
        }
    }
}

/// The place of the instance that has this whole name, with or without an index.
fn instance_named(parts: &Parts, instances: &Instances, whole: &str) -> Option<Span> {
    let (outer, local) =
        whole.rsplit_once('.').map_or((None, whole), |(outer, local)| (parts.owners.get(outer), local));
    instances.get(&(outer.map(ToString::to_string), local.split('[').next()?.to_owned())).copied()
}
