//! `join(key)`. A splay before each operand offers it to a shared table, and the node itself becomes a plain merge.

mod code;
mod operands;

use syn::parse_quote;

use self::code::Matcher;
use self::operands::Side;
use super::parameters::{detail, key_positions, key_type, plain_inputs};
use crate::ir::{
    Arrivals, Caption, Descriptor, Division, Exit, FAILURE, Field, Function, Graph, Input, Kind, NEXT, Node, NodeKind,
    Outcome, Passes, RoutingKey, Snapshot, State, Trigger, order,
};
use crate::ops::parameters::key_form;
use crate::prelude::*;
use crate::resolve::{KeyPart, Op, Resolver, Roles, clashes};
use crate::syntax::ast::{self, Name};

#[derive(Default)]
pub struct KeyedJoins(HashMap<Rc<str>, KeyedJoin>);

struct KeyedJoin {
    span: Span,
    key: Vec<KeyPart>,
    /// The error of a full table: as it is, and as a handler gets it.
    errors: [Field; 2],
}

impl Op for KeyedJoins {
    fn extend_node(&mut self, resolver: &mut Resolver<'_>, node: &ast::Node, function: &mut Function) -> Option<()> {
        let Some(span) = node.modifiers.join.filter(|_| !node.keys.is_empty()) else { return Some(()) };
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
        self.0.insert(node.name.text.clone(), KeyedJoin { span, key, errors });
        Some(())
    }

    fn after_nodes(&mut self, resolver: &mut Resolver<'_>, _: &ast::File, _: &Roles<'_>) {
        let program = &resolver.program;
        let is_keyed = |node: &&Node| matches!(node.kind, NodeKind::Function(id) if self.0.contains_key(&program.functions[id].name.text));
        let names = program.nodes.iter().filter(is_keyed).map(|node| &node.name);
        clashes::check_distinct(names, code::limit_method, resolver.problems);
    }

    fn lower(&mut self, graph: &mut Graph, problems: &mut Problems) {
        let is_whole = !problems.has_errors();
        let nodes = graph.live_functions().filter(|(_, function)| function.entry().is_none() && function.is_written());
        // All are studied first, because a change makes the graph's order out of date.
        let studied = nodes.filter_map(|(vertex, function)| {
            let join = self.0.get(&function.name.text)?;
            Some((vertex, join, operands::find(graph, vertex, &join.key, join.span)))
        });
        for (vertex, join, found) in studied.collect_vec() {
            match found {
                Ok((edges, sides)) => join.add_offers(graph, vertex, &edges, sides),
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
        let table = State::table(node.clone(), ty, quote!(@Matcher::new()), "matches its operands in order");
        graph.program.states.push(State {
            contents: waiting,
            scope: Division::ByKey { is_portable: true, split: None },
            snapshot: Snapshot::Impossible,
            heap: Some("keeps a table of operands"),
            ..table
        });
        let operands = sides.into_iter().map(|side| side.fields).collect();
        graph.code.push(Box::new(Matcher { node, name, state, key: self.key.clone(), operands, offers, dropped }));
    }

    /// A full table drops its oldest operand rather than the one that is offered, so the handler has to get that key.
    fn add_handler(&self, graph: &mut Graph, [join, offer]: [VertexId; 2], name: &Ident) -> Option<FunctionId> {
        let Exit { edges, written } = &graph[join].exits[FAILURE];
        let (edges, written) = (edges.clone(), *written);
        graph.net[offer].exits[FAILURE].written = written;
        let span = graph[*edges.first()?].span;
        let outputs = self.key.iter().map(key_field).chain([self.errors[1].clone()]).collect();
        // The table is added after all its functions.
        let inputs = vec![Input::State(graph.program.states.next_idx(), self.span)];
        let mut function = Function::builtin(quote!(#name::dropped), &graph[join].name, inputs, outputs).splaying();
        (function.descriptor.outcome, function.descriptor.label) = (Outcome::Failures, Caption::Hidden);
        let dropped = graph.add_call(join, function);
        graph.add_edge(offer, FAILURE, dropped, span);
        edges.into_iter().for_each(|edge| graph.add_edge(dropped, NEXT, graph.target(edge), graph[edge].span));
        graph.net[dropped].exits[NEXT].written = written;
        graph.function_id(dropped)
    }

    /// Whether the node has a handler that needs only the key and the error, which are all that a full table can give.
    fn handler_fits(&self, graph: &Graph, vertex: VertexId) -> bool {
        let exit = &graph[vertex].exits[FAILURE];
        let given = || self.key.iter().map(|part| &part.field).chain([&self.errors[1]]);
        let is_given = |input: &Field| given().any(|field| field.name == input.name && field.ty.feeds(&input.ty));
        let fits = |function: &Function| function.rest().is_none() && function.fields().all(is_given);
        let mut targets = exit.edges.iter().map(|&edge| graph.target(edge));
        exit.written.is_some() && targets.all(|target| graph.function(target).map_or(graph.stop == Some(target), fits))
    }
}

fn key_field(KeyPart { field, .. }: &KeyPart) -> Field {
    if field.ty.is_reference() { Field { ty: field.shared().ty.erased(), ..field.shared() } } else { field.clone() }
}
