//! `join(key)`. A splay before each operand offers it to a shared table, and the node itself becomes a plain merge.

mod code;
mod model;
mod operands;
mod timed;

use syn::parse_quote;

use self::code::Matcher;
use self::model::{KeyedJoin, Times, key_field};
use self::operands::Side;
use super::parameters::{detail, key_positions, key_type, plain_inputs};
use crate::ir::{
    Arrivals, Basis, Caption, Descriptor, Division, Field, Function, Graph, Input, Kind, Node, NodeKind, Outcome,
    Passes, RoutingKey, Snapshot, State, Trigger, order,
};
use crate::ops::finals::{final_exit, with_aliases};
use crate::ops::parameters::key_form;
use crate::prelude::*;
use crate::resolve::{Op, Resolver, Roles};
use crate::syntax::ast::{self, Name};

#[derive(Default)]
pub struct KeyedJoins(HashMap<Rc<str>, KeyedJoin>);

impl Op for KeyedJoins {
    fn extend_node(&mut self, resolver: &mut Resolver<'_>, node: &ast::Node, function: &mut Function) -> Option<()> {
        let Some(span) = node.modifiers.join.filter(|_| !node.keys.is_empty()) else {
            let Some((span, word)) = model::first_clause(node) else { return Some(()) };
            let diagnostic = error!(span, "`{}` is not a keyed join, so it has no use for `{word}`", node.name);
            return resolver.problems.refuse(diagnostic.help("write `node join(key) ...`"));
        };
        if let Some((input, _)) = function.streams().next() {
            let diagnostic = error!(input.span, "a keyed join cannot take a stream").at(span);
            return resolver.problems.refuse(diagnostic.help("regroup in a node before it"));
        }
        let key = resolver.key_among(&node.keys, &function.fields().collect_vec(), &node.name)?;
        resolver.require_of_key(&node.name, &key, &["PartialEq", "Eq", "Hash"]);
        let error = |ty| Field::new(&Name::new("error", span), resolver.own_type(&ty));
        let errors = [parse_quote!(::dfc_runtime::TableFull), parse_quote!(::dfc_runtime::Error)].map(error);
        function.descriptor.details.extend(detail("join by", key.iter().map(|part| &*part.field.name)));
        function.trigger = function.entry().map_or(Trigger::Event, Trigger::Entry);
        let times = Times::new(resolver, node, function)?;
        let is_kept = |field: &&Field| {
            node.inputs.iter().any(|it| it.is_named(&field.name) && matches!(it.role, ast::Role::Keep))
        };
        let kept: Vec<Field> = function.fields().filter(is_kept).cloned().collect();
        function
            .descriptor
            .details
            .extend(detail("keep", kept.iter().map(|it| &*it.name)).into_iter().chain(times.clauses.clone()));
        let mut join = KeyedJoin { span, key, errors, times, kept, others: Vec::new() };
        let is_shared = |field: &Field| join.shared().iter().any(|shared| shared.name == field.name);
        if let Some(field) = join.kept.iter().find(|field| is_shared(field)) {
            let diagnostic =
                error!(field.span, "every operand supplies `{}`, so it cannot say which one stays", field.name);
            return resolver.problems.refuse(diagnostic.help("put `keep` before a field of that operand alone"));
        }
        let others = function.fields().filter(|field| !is_shared(field));
        join.others = others.map(|field| Field { ty: resolver.owned(&field.ty), ..field.shared() }).collect();
        self.0.insert(node.name.text.clone(), join);
        Some(())
    }

    fn nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File, roles: &Roles<'_>) -> Vec<Node> {
        let mut exits = Vec::new();
        for node in file.nodes.iter().filter(|node| !node.keys.is_empty()) {
            for exit in with_aliases(file, &node.name).into_iter().map(final_exit) {
                let Some((&(_, span), join)) = roles.entries.get(&*exit).zip(self.0.get(&node.name.text)) else {
                    resolver.damaged.extend((!self.0.contains_key(&node.name.text)).then_some(exit));
                    continue;
                };
                let (name, outputs) = (Name::new(exit, span), timed::unmatched_fields(&resolver.program, join));
                let function = Function::builtin(TokenStream::new(), &name, Vec::new(), outputs);
                let id = resolver
                    .program
                    .functions
                    .push(Function { trigger: Trigger::Entry(ast::EntryKind::Final), ..function });
                exits.push(Node { name, kind: NodeKind::Function(id) });
            }
        }
        exits
    }

    fn lower(&mut self, graph: &mut Graph, problems: &mut Problems) {
        let is_whole = !problems.has_errors();
        let nodes = graph.live_functions().filter(|(_, function)| function.entry().is_none() && function.is_written());
        // All are studied first, because a change makes the graph's order out of date.
        let studied = nodes.filter_map(|(vertex, function)| {
            let join = self.0.get(&function.name.text)?;
            Some((vertex, join, operands::find(graph, vertex, &join.shared(), join.span)))
        });
        for (vertex, join, found) in studied.collect_vec() {
            let exit = graph.program.node_by_name.get(&*final_exit(&graph[vertex].name)).copied().map(VertexId::new);
            let is_plain = join.times.basis == Basis::Arrival && join.kept.is_empty() && exit.is_none();
            match found.and_then(|found| timed::check(graph, vertex, join, &found.1).map(|()| found)) {
                Ok((edges, sides)) if is_plain => join.add_offers(graph, vertex, &edges, sides),
                Ok((edges, sides)) => timed::add_table(graph, join, (vertex, exit), &edges, sides),
                Err(diagnostic) => {
                    // A field may be missing only because of an earlier error.
                    is_whole.then(|| problems.push(diagnostic));
                    graph.net[vertex].kind = Kind::Unknown;
                }
            }
        }
        if !self.0.is_empty() {
            order::sort(graph);
        }
    }
}

impl KeyedJoin {
    fn add_offers(&self, graph: &mut Graph, vertex: VertexId, edges: &[EdgeId], sides: Vec<Side>) {
        let (node, state) = (graph[vertex].name.clone(), graph.program.states.next_idx());
        let name = graph.program.words.fresh_type(&node, "Operand");
        let key = self.key.iter().map(key_field);
        let (lent, owned): (Vec<Field>, Vec<Field>) = key.clone().partition(|field| field.ty.is_reference());
        let waiting: Vec<Field> = sides.iter().flat_map(|side| side.fields.clone()).collect();
        let (is_handled, mut offers, mut dropped) = (self.handler_fits(graph, vertex), Vec::new(), None);
        for (operand, side) in sides.iter().enumerate() {
            let mut inputs = plain_inputs(key.clone().chain(side.fields.clone()));
            inputs.push(Input::State(state, self.span));
            let method = format_ident!("offer_{}", operand + 1);
            let error = self.errors[usize::from(is_handled)].clone();
            let mut offer = Function::builtin(quote!(#name::#method), &node, inputs, [&owned[..], &waiting].concat())
                .failing(Some(error));
            offer.passes = Passes::Only(lent.iter().map(|field| field.name.clone()).collect());
            offer.descriptor = Descriptor {
                key: Some(RoutingKey { inputs: key_positions(&offer, &self.key), function: None, fixed: None }),
                arrivals: Arrivals::Operand(operand),
                counts_left: operand == 0,
                label: if operand == 0 { Caption::Part("table") } else { Caption::Hidden },
                ..Descriptor::default()
            };
            offers.push(graph.program.functions.push(offer.splaying()));
            let edges: Vec<EdgeId> = side.edges.iter().map(|&edge| edges[edge]).collect();
            let offer = graph.insert_before(&edges, Kind::Node(offers[operand]));
            if is_handled {
                dropped = self.add_handler(graph, [vertex, offer], &name);
            }
        }
        let (key, count) = (key_type(&self.key), number(sides.len()));
        let form = key_form(&self.key);
        let ty = quote!(@Matcher<#key, #form, #name, #count>);
        let empty = quote!(@Matcher::new());
        let table = State::table(node.clone(), ty, empty, "matches its operands in order");
        graph.program.states.push(State {
            contents: self.key.iter().map(crate::resolve::KeyPart::owned_field).chain(waiting).collect(),
            scope: Division::ByKey { is_portable: true, split: None },
            snapshot: Snapshot::Impossible,
            part: Some(self.describe_part(&sides)),
            heap: Some("keeps a table of operands"),
            ..table
        });
        let operands = sides.into_iter().map(|side| side.fields).collect();
        graph.code.push(Box::new(Matcher { node, name, state, key: self.key.clone(), operands, offers, dropped }));
    }

    /// A full table drops its oldest operand rather than the one that is offered, so the handler has to get that key.
    fn add_handler(&self, graph: &mut Graph, [join, offer]: [VertexId; 2], name: &Ident) -> Option<FunctionId> {
        let outputs = self.key.iter().map(key_field).chain([self.errors[1].clone()]).collect();
        // The table is added after all its functions.
        let inputs = vec![Input::State(graph.program.states.next_idx(), self.span)];
        let mut function = Function::builtin(quote!(#name::dropped), &graph[join].name, inputs, outputs).splaying();
        (function.descriptor.outcome, function.descriptor.label) = (Outcome::Failures, Caption::Hidden);
        model::add_handler(graph, [join, offer], function)
    }
}
