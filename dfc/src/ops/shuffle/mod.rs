//! `shuffle`. It gives its node a routing key and partitions the node's states. With `persist` it also cuts the graph.

mod code;
mod declare;
mod persist;

use self::code::ShuffleCode;
use self::declare::{Partitioner, Shuffle};
use crate::ir::{Graph, Kind, RoutingKey};
use crate::prelude::*;
use crate::resolve::{Op, Resolver, Roles};
use crate::syntax::ast;

/// The shuffles of a flow, by the number of their node.
#[derive(Default)]
pub struct Shuffles(BTreeMap<usize, Shuffle>);

impl Op for Shuffles {
    fn after_nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File, roles: &Roles<'_>) {
        for statement in &file.shuffles {
            let Some((node, function)) = resolver.shuffled_node(&statement.node, &self.0) else { continue };
            let shuffle = resolver.shuffle(statement, function);
            self.0.extend(resolver.problems.ok(shuffle).map(|shuffle| (node, shuffle)));
        }
        if self.0.len() == file.shuffles.len() {
            resolver.partition_states(&self.0, roles);
        }
    }

    fn lower(&mut self, graph: &mut Graph, problems: &mut Problems) {
        let mut live = Vec::new();
        for (vertex, shuffle) in std::mem::take(&mut self.0).into_iter().map(|(node, it)| (VertexId::new(node), it)) {
            // An alias shares its function, but not its shuffle.
            let Some(mut function) = graph.function(vertex).cloned() else { continue };
            let name = graph.program.words.fresh_type(&graph.net[vertex].name, "Shuffle");
            let inputs =
                function.fields().enumerate().filter(|(_, field)| shuffle.reads(&field.name)).map(|(index, _)| index);
            let fixed = Some((shuffle.partitions, shuffle.span));
            function.descriptor.key =
                Some(RoutingKey { inputs: inputs.collect(), function: Some(quote!(#name::partition)), fixed });
            let way = if let Partitioner::Hash(_) = shuffle.partitioner { "hash" } else { "range" };
            function.descriptor.details.push(format!("{} partitions by {way}", shuffle.partitions));
            graph.net[vertex].kind = Kind::Node(graph.program.functions.push(function));
            live.extend(graph.is_reached(vertex).then_some((vertex, name, shuffle)));
        }
        persist::insert(graph, &live, problems);
        for (vertex, name, shuffle) in live {
            let Some(function) = graph.function_id(vertex) else { continue };
            let spool = graph.persistence.spools.iter().find(|spool| spool.node == vertex);
            let ends =
                spool.and_then(|spool| Some([graph.function_id(spool.spill)?, graph.function_id(spool.replay)?]));
            graph.code.push(Box::new(ShuffleCode { node: graph[vertex].name.clone(), name, function, shuffle, ends }));
        }
    }
}
