//! Gives each vertex a *rank*: the number of lines that an event has been through when it gets there.
//!
//! The vertices that can see one another's order get one rank, so all their events come in the sequential order.

use petgraph::graph::{DiGraph, NodeIndex};

use super::checks::with_cause;
use crate::ir::{EntryKind, Graph, Shared, Waiting};
use crate::prelude::*;

const SHARING: &str = "share state";

/// For each vertex, the rank at which an event reaches it, and the rank at which that leaves.
pub type Ranks = Vec<[usize; 2]>;

/// Each vertex has two places in it, and an edge says that the rank of its target is no less than that of its source.
struct Constraints {
    net: DiGraph<(), ()>,
    /// Places that have one rank, and why.
    ties: Vec<(Vec<NodeIndex>, String)>,
}

fn before(vertex: VertexId) -> NodeIndex {
    NodeIndex::new(2 * vertex.index())
}

fn after(vertex: VertexId) -> NodeIndex {
    NodeIndex::new(2 * vertex.index() + 1)
}

/// A source is in no line, since nothing comes before it.
pub fn is_in_line(graph: &Graph, vertex: VertexId) -> bool {
    graph[vertex].waiting == Some(Waiting::InLine) && !graph.is_source(vertex)
}

/// The least ranks that are enough.
pub fn find(graph: &Graph) -> Fallible<Ranks> {
    let Constraints { net, ties } = Constraints::new(graph);
    let mut ranks = vec![0; net.node_count()];
    // petgraph gives each part after those that it leads to.
    for part in petgraph::algo::kosaraju_scc(&net).into_iter().rev() {
        let (rank, inside): (_, HashSet<_>) =
            (part.iter().map(|it| ranks[it.index()]).max().unwrap_or(0), part.iter().collect());
        for &place in &part {
            let vertex = VertexId::new(place.index() / 2);
            let enters_line = place == before(vertex) && is_in_line(graph, vertex);
            if enters_line && inside.contains(&after(vertex)) {
                let tie = ties.iter().find(|(places, _)| places.len() > 1 && inside.contains(&places[0]));
                return Err(refusal(graph, vertex, tie.map_or("feed one another", |(_, why)| why)));
            }
            ranks[place.index()] = rank;
            for next in net.neighbors(place) {
                ranks[next.index()] = ranks[next.index()].max(rank + usize::from(enters_line && next == after(vertex)));
            }
        }
    }
    Ok(ranks.as_chunks().0.to_vec())
}

fn refusal(graph: &Graph, vertex: VertexId, why: &str) -> Diagnostic {
    let name = &graph[vertex].name;
    let diagnostic =
        error!(name.span, "`{name}` cannot have several events under way, because nodes before and after it {why}");
    let diagnostic = diagnostic.note("each event would have to wait until the one before it is through");
    let help = if why.starts_with(SHARING) {
        format!("if the order does not matter, make `{name}` `async detached`")
    } else {
        format!("move `{name}` before or after those nodes")
    };
    with_cause(diagnostic, graph, vertex).help(help)
}

impl Constraints {
    fn new(graph: &Graph) -> Self {
        let mut all = Self { net: DiGraph::new(), ties: Vec::new() };
        (0..2 * graph.net.node_count()).for_each(|_| _ = all.net.add_node(()));
        let mut users: BTreeMap<Shared, Vec<NodeIndex>> = BTreeMap::new();
        for vertex in graph.vertices() {
            all.net.add_edge(before(vertex), after(vertex), ());
            all.net.extend_with_edges((!is_in_line(graph, vertex)).then(|| (after(vertex), before(vertex))));
            all.net.extend_with_edges(graph.successors(vertex).map(|next| (after(vertex), before(next))));
            // An `initial` or a `final` node fires while nothing else is under way.
            let entry = graph.function(vertex).and_then(crate::ir::Function::entry);
            if !graph.awaits(vertex) && !matches!(entry, Some(EntryKind::Initial | EntryKind::Final)) {
                graph.shared(vertex).for_each(|shared| users.entry(shared).or_default().push(before(vertex)));
            }
        }
        // Nothing is printed for the events after one that ends the run.
        let mut printers = users.remove(&Shared::World).unwrap_or_default();
        printers.extend(graph.vertices().filter(|&vertex| graph.ends_run(vertex)).map(before));
        for (shared, places) in users {
            if let Shared::State(state) = shared {
                all.tie(places, format!("{SHARING} `{}`", graph.program.states[state].name));
            }
        }
        all.tie_structures(graph);
        // A handler that leads to a line only gives it events, so it need not wait for what is printed after that line.
        let mut leading = petgraph::visit::Dfs::empty(&all.net);
        leading.stack.extend(graph.vertices().filter(|&it| is_in_line(graph, it)).map(before));
        while leading.next(petgraph::visit::Reversed(&all.net)).is_some() {}
        printers.retain(|it| !leading.discovered.contains(it.index()));
        // They also come after the sinks that wait, so that an event is not acknowledged before it is written.
        let sinks = graph.vertices().filter(|&it| is_in_line(graph, it) && graph.is_sink(it));
        all.net.extend_with_edges(
            sinks.cartesian_product(printers.first()).map(|(sink, &printer)| (after(sink), printer)),
        );
        all.tie(printers, String::new());
        all
    }

    fn tie_structures(&mut self, graph: &Graph) {
        for gather in &graph.gathers {
            let splay = graph.function(gather.splay);
            let can_leave_items =
                splay.is_some_and(|it| it.is_source() || it.error.is_some() && it.splay.is_some_and(|it| it.is_eager));
            let borrows = graph[gather.collect].declared.iter().flatten().any(|item| item.ty.borrows);
            let (name, ends) = (&graph[gather.node].name, [gather.collect, gather.gathered].map(before));
            let why =
                if borrows { "whose items are borrowed" } else { "whose splay is a source, or is eager and can fail" };
            let stays = (borrows || can_leave_items).then_some(after(gather.splay));
            self.tie(ends.into_iter().chain(stays).collect(), format!("are part of the gather at `{name}`, {why}"));
        }
        for found in &graph.loops {
            let places = found.members.iter().chain(&found.enters).copied().map(before).collect();
            self.tie(places, format!("are part of the loop at `{}`", graph[found.members[0]].name));
        }
    }

    fn tie(&mut self, places: Vec<NodeIndex>, why: String) {
        self.net.extend_with_edges(places.iter().copied().circular_tuple_windows::<(_, _)>());
        self.ties.push((places, why));
    }
}
