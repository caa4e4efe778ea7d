//! Resolves nodes and their aliases into functions and routers.

use super::{Ops, Resolver, Roles};
use crate::ir::{Body, Descriptor, Field, Function, Input, Node, NodeKind, Passes, Signature, Trigger, Yield};
use crate::prelude::*;
use crate::syntax::ast::{self, EntryKind, Name, Role};

/// How a node starts events, if it does, and where the wiring says so.
type Entry = Option<(EntryKind, Span)>;

impl Resolver<'_> {
    pub fn nodes(&mut self, file: &ast::File, roles: &Roles<'_>, ops: &mut Ops) {
        self.note_writers(&file.nodes, roles);
        let mut aliases = self.aliases(file, roles);
        let with_aliases = |node: &'_ ast::Node| aliases.remove(&node.name.text).unwrap_or_default();
        let pairs = file.nodes.iter().map(with_aliases).zip(&file.nodes);
        let all_names: Vec<Vec<&Name>> = pairs.map(|(aliases, node)| [vec![&node.name], aliases].concat()).collect();
        // A handler in one instance of a module changes the method of all.
        let handled = file.nodes.iter().zip(&all_names);
        let handled = handled.filter_map(|(node, names)| {
            Some((node.declared_at(), *names.iter().find_map(|name| roles.handled.get(&name.text))?))
        });
        let (handled, mut nodes): (HashMap<Span, Span>, _) = (handled.collect(), Vec::new());
        for (node, names) in file.nodes.iter().zip(all_names) {
            let kinds = if node.is_abstract || roles.is_ruled.contains(&node.name.text) {
                self.router(node).map(|fields| vec![NodeKind::Router(Some(fields))])
            } else {
                let entry = self.entry(&names, roles);
                let count = self.problems.count();
                let function = self.function(node, entry, handled.get(&node.declared_at()).copied(), ops);
                if node.origin.is_some() && node.body.as_ref().is_some_and(|body| body.library.is_some()) {
                    self.problems.blame_after(count, node.name.span, "in this instance");
                }
                function.map(|id| names.iter().map(|_| NodeKind::Function(id)).collect())
            };
            match kinds {
                Some(kinds) => {
                    nodes.extend(names.into_iter().zip(kinds).map(|(name, kind)| Node { name: name.clone(), kind }));
                }
                None => self.damaged.extend(names.iter().map(ToString::to_string)),
            }
        }
        nodes.extend(ops.iter_mut().flat_map(|op| op.nodes(self, file, roles)));
        nodes.into_iter().sorted_by_key(|node| node.name.span).for_each(|node| self.add(node));
        for &name in &roles.ruled {
            if !self.program.node_by_name.contains_key(&name.text) {
                self.add(Node { name: name.clone(), kind: NodeKind::Router(None) });
            }
        }
    }

    fn add(&mut self, node: Node) {
        if &*node.name.text == "drop" {
            self.problems.push(error!(node.name.span, "`drop` is the built-in sink").help("choose another name"));
        } else if let Some(&first) = self.program.node_by_name.get(&node.name.text) {
            self.problems.push(node.name.declared_twice(self.program.nodes[first].name.span));
        } else {
            self.program.node_by_name.insert(node.name.text.clone(), self.program.nodes.len());
            self.program.nodes.push(node);
        }
    }

    /// The aliases of each node that has a function, however many aliases lie between.
    fn aliases<'f>(&mut self, file: &'f ast::File, roles: &Roles<'_>) -> HashMap<Rc<str>, Vec<&'f Name>> {
        let mut direct: HashMap<&str, Vec<&Name>> = HashMap::new();
        for alias in &file.aliases {
            if roles.is_ruled.contains(&alias.name.text) {
                self.problems.push(error!(alias.name.span, "`{}` has a rule, so it cannot be an alias", alias.name));
            } else {
                direct.entry(&alias.original.text).or_default().push(&alias.name);
            }
        }
        let mut all = HashMap::new();
        for node in file.nodes.iter().filter(|node| !node.is_abstract && !roles.is_ruled.contains(&node.name.text)) {
            let mut found = direct.remove(&*node.name.text).unwrap_or_default();
            let mut next = 0;
            while let Some(alias) = found.get(next) {
                found.extend(direct.remove(&*alias.text).unwrap_or_default());
                next += 1;
            }
            all.entry(node.name.text.clone()).or_insert(found);
        }
        for alias in file.aliases.iter().filter(|alias| direct.contains_key(&*alias.original.text)) {
            let original = &alias.original;
            if !file.damaged.contains(original.local()) {
                let suggestion = self.problems.closest(&original.text, all.keys().map(|name| &**name));
                let diagnostic = error!(original.span, "`{original}` is not a node with a function");
                let is_aggregate = file.aggregates.iter().any(|aggregate| aggregate.name.text == original.text);
                let diagnostic = if is_aggregate { diagnostic.help("declare a second aggregate") } else { diagnostic };
                self.problems.push(diagnostic.did_you_mean(suggestion));
            }
            self.damaged.insert(alias.name.to_string());
        }
        all
    }

    fn router(&mut self, node: &ast::Node) -> Option<Vec<Field>> {
        let roles = node.inputs.iter().filter(|input| !matches!(input.role, Role::Plain)).map(|input| input.span);
        let spans = roles
            .chain(node.modifiers.join)
            .chain(node.modifiers.asynchronous)
            .chain(node.pace.span())
            .chain(node.modifiers.sharded)
            .chain(node.modifiers.block)
            .chain(node.modifiers.divisible)
            .chain(node.modifiers.source)
            .chain(node.at.as_ref().map(|at| &at.time).or(node.within.as_ref()).map(|it| it.span))
            .chain(node.body.as_ref().map(|it| it.block.span))
            .chain(node.splay.map(|splay| splay.span));
        for span in spans.chain(node.failure.as_ref().map(|failure| failure.span)) {
            self.problems.push(error!(span, "`{}` only routes, so it has no function to use this", node.name));
        }
        for span in node.guards.iter().map(|guard| guard.span).chain(node.modifiers.detached) {
            self.problems
                .push(Diagnostic::warning(format!("`{}` only routes, so this has no effect", node.name)).at(span));
        }
        self.fields(&node.inputs)
    }

    fn function(&mut self, node: &ast::Node, entry: Entry, handled: Option<Span>, ops: &mut Ops) -> Option<FunctionId> {
        let ast::Modifiers { join, detached, sharded, .. } = node.modifiers;
        self.check_variables(node);
        let (entry, template) = (self.check_written_use(node, entry, handled)?, self.template(node).ok()?);
        let (fields, outputs) = (self.fields_of(&node.inputs, template.is_some()), self.fields(&node.outputs));
        let error = self.error(node.failure.as_ref(), handled);
        let (fields, outputs, error) = (fields?, outputs?, error.ok()?);
        let mut inputs = self.inputs(node, matches!(entry, Some((EntryKind::Source, _))), fields)?;
        if let Some(span) = sharded {
            self.add_shard(node, span, entry.map(|(kind, _)| kind), &mut inputs);
        }
        let is_bare_door = matches!(entry, Some((EntryKind::Door, _))) && inputs.is_empty() && node.guards.is_empty();
        let mut function = Function {
            docs: node.docs.clone(),
            name: node.name.clone(),
            body: match &node.body {
                Some(body) => self.inline(body),
                None if is_bare_door => Body::Given,
                None => Body::Method(node.owner.clone()),
            },
            trigger: entry.map_or(join.map_or(Trigger::Event, Trigger::Join), |(kind, _)| Trigger::Entry(kind)),
            asynchronous: node.modifiers.asynchronous,
            detached,
            yields: match node.modifiers {
                ast::Modifiers { divisible: Some(_), .. } => Yield::Pieces,
                ast::Modifiers { block: Some(_), .. } if entry.is_some() => Yield::Blocks,
                ast::Modifiers { block: Some(_), .. } => Yield::Slices,
                _ => Yield::Firings,
            },
            signature: self.problems.ok(Signature::new(&inputs, &outputs, error.as_ref(), node.splay.is_some()))?,
            inputs,
            outputs,
            passes: node.rest.map_or(Passes::Only(Vec::new()), Passes::All),
            splay: node.splay,
            error,
            descriptor: Descriptor::default(),
            template,
        };
        ops.iter_mut().try_for_each(|op| op.extend_node(self, node, &mut function))?;
        node.modifiers
            .divisible
            .or(node.modifiers.block)
            .into_iter()
            .for_each(|span| self.check_blocks(&function, span));
        if let Some((kind, span)) = entry {
            self.check_entry(&function, join, kind, span);
        }
        Some(self.program.functions.push(function))
    }

    /// A body gives what its use asks for, so one that is written for one use is refused in another. This gives the node's
    /// entry, which is a source if it is declared so and nothing uses it.
    fn check_written_use(&mut self, node: &ast::Node, entry: Entry, handled: Option<Span>) -> Option<Entry> {
        let (name, parts) = (&node.name, &self.program.parts);
        let is_imported = node.body.as_ref().is_some_and(|body| body.library.is_some());
        let as_source = entry.filter(|(kind, _)| *kind == EntryKind::Source);
        let diagnostic = match (node.modifiers.source, as_source, handled) {
            (Some(span), None, _) if parts.lacks_host || parts.is_unused(&name.text) => {
                return Some(Some((EntryKind::Source, span)));
            }
            (Some(_), None, _) if ast::is_damaged(&name.text, &self.damaged) => Diagnostic::already_reported(),
            (Some(_), None, _) => {
                let used = parts.instance_around(&name.text);
                error!(name.span, "`{used}` is a source, but nothing starts it")
                    .help(format!("write `source {used} -> ...;`"))
            }
            (None, Some((_, span)), _) if is_imported => {
                error!(span, "`{name}` is not written to be a source").at(name.span)
            }
            (.., Some(span)) if is_imported && node.failure.is_none() => {
                error!(span, "`{name}` cannot fail").at(name.span)
            }
            _ => return Some(entry),
        };
        self.problems.refuse(diagnostic)
    }

    /// A sharded source that does not list its `Shard` gets it after its other inputs.
    fn add_shard(&mut self, node: &ast::Node, span: Span, entry: Option<EntryKind>, inputs: &mut Vec<Input>) {
        if entry != Some(EntryKind::Source) {
            let diagnostic = error!(span, "`{}` is not a source, so it cannot be sharded", node.name);
            self.problems.push(diagnostic.help("to spread a later node over a cluster, `shuffle` it"));
        }
        if !inputs.iter().any(|input| matches!(input, Input::Shard(..))) {
            let guards = node.guards.iter().map(|guard| guard.name.as_ref().unwrap_or(&guard.guard));
            let taken = node.inputs.iter().flat_map(|input| &input.name).chain(guards).map(Name::local).collect_vec();
            let mut name = "shard".to_owned();
            while taken.contains(&&*name) {
                name.push('_');
            }
            inputs.push(Input::Shard(name.into(), span));
        }
    }

    /// A source and a door each have a signature of their own, so an alias of one must be one too.
    fn entry(&mut self, names: &[&Name], roles: &Roles<'_>) -> Entry {
        let entry_of = |name: &Name| roles.entries.get(&name.text).copied();
        let mut entries = names.iter().filter_map(|name| entry_of(name));
        let special = entries.clone().find(|(kind, _)| matches!(kind, EntryKind::Source | EntryKind::Door));
        let Some((kind, span)) = special else { return entries.next() };
        for other in names.iter().filter(|name| entry_of(name).is_none_or(|(own, _)| own != kind)) {
            self.problems.push(
                error!(other.span, "`{other}` shares its function with a {}, but is not one", kind.keyword())
                    .label(span, "this decides the function's signature")
                    .help("declare a second node"),
            );
        }
        Some((kind, span))
    }

    pub fn error(&mut self, failure: Option<&ast::Failure>, handled: Option<Span>) -> Result<Option<Field>, ()> {
        let Some(span) = failure.map(|failure| failure.span).or(handled) else { return Ok(None) };
        let ty = match failure.and_then(|failure| failure.ty.as_ref()) {
            Some(written) => self.ty(written).ok_or(())?,
            None => self.own_type(&syn::parse_quote!(::dfc_runtime::Error)),
        };
        Ok(Some(Field::new(&Name::new("error", span), ty)))
    }

    fn check_entry(&mut self, function: &Function, join: Option<Span>, kind: EntryKind, entry: Span) {
        let name = &function.name;
        if let Some(field) = function.fields().next().filter(|_| kind != EntryKind::Door) {
            let diagnostic =
                error!(field.span, "`{name}` starts events, so nothing can give it `{}`", field.describe());
            let label = format!("`{}` here", kind.keyword());
            self.problems.push(diagnostic.label(entry, label).help("make it a `state`, or make the node a `door`"));
        }
        let mut regrouped =
            function.streams().map(|(field, _)| field.span).chain(function.gathers().map(|(field, _)| field.span));
        if let Some(span) = join.or(regrouped.next().filter(|_| kind == EntryKind::Door)) {
            let diagnostic = error!(span, "`{name}` starts events, so it has no predecessors to wait for");
            self.problems.push(diagnostic.label(entry, format!("`{}` here", kind.keyword())));
        }
        let needs_function = function.splay.map(|splay| splay.span).or(function.error.as_ref().map(|error| error.span));
        if let Some(span) = needs_function.filter(|_| function.is_bare_door()) {
            let diagnostic =
                error!(span, "door `{name}` has no inputs, so it has no function that could splay or fail");
            self.problems.push(diagnostic.label(entry, "the caller gives its outputs"));
        }
    }
}
