//! Wires each gather to its splay: events end in a collector, and the node follows the splay's own event.

use std::ops::Range;

use crate::ir::{AFTER, Field, Gather, Graph, Kind, NEXT, Shape, order, shortest_path};
use crate::prelude::*;
use crate::resolve::Op;

/// Each pass follows one more edge that goes back.
const MOST_PASSES: usize = 16;

/// The splays that are open on every path to a vertex, as the innermost of them.
type Open = Option<VertexId>;

/// For each vertex, the most items that one event there brings to a collector, if that has a bound.
type Counts = HashMap<VertexId, Option<u64>>;

pub struct Gathers;

impl Op for Gathers {
    fn lower_late(&mut self, graph: &mut Graph, problems: &mut Problems) {
        rewire(graph, problems);
    }

    fn finish(&mut self, graph: &mut Graph, problems: &mut Problems) {
        find_bounds(graph, problems);
    }
}

fn rewire(graph: &mut Graph, problems: &mut Problems) {
    let nodes: Vec<VertexId> = graph.vertices().filter(|&vertex| is_gather(graph, vertex)).collect();
    if nodes.is_empty() {
        return;
    }
    let (open, after_damage) = (open_splays(graph), graph.after_damage());
    let nodes: Vec<_> = nodes.into_iter().map(|node| (node, graph.incoming(node))).collect();
    for (node, edges) in nodes {
        let Some(function) = graph.function(node) else { continue };
        let items = function.gathers().map(|(input, item)| Field { ty: item.clone(), ..input.clone() }).collect_vec();
        let span = items[0].span;
        if after_damage[node.index()] {
            graph.net[node].kind = Kind::Unknown;
            continue;
        }
        let Some(splay) = open[&node] else {
            let name = &graph[node].name;
            let note = "a splay is open from its outputs until a gather, a `stream` input or a persisted shuffle";
            problems.push(error!(span, "`{name}` gathers, but no splay is open on every path to it").note(note));
            graph.net[node].kind = Kind::Unknown;
            continue;
        };
        if let Some(table) = graph.timing.table_giving(splay) {
            let (name, holder) = (&graph[node].name, &graph[table.node].name);
            let diagnostic = error!(span, "`{name}` cannot gather across `{holder}`, which holds its events back");
            problems.push(
                diagnostic
                    .label(holder.span, "its results do not belong to one firing of a splay")
                    .help("use a `batch` input"),
            );
            graph.net[node].kind = Kind::Unknown;
            continue;
        }
        let id = graph.gathers.next_idx();
        let collect = graph.add_helper(node, Kind::Collect(id));
        let gathered = graph.add_helper(node, Kind::Gathered(id));
        graph.net[collect].declared = Some(items);
        edges.iter().for_each(|&edge| graph.redirect(edge, collect));
        graph.add_edge(splay, AFTER, gathered, span);
        graph.add_edge(gathered, NEXT, node, graph[splay].name.span);
        graph.gathers.push(Gather { node, splay, collect, gathered, bound: None });
    }
    order::sort(graph);
}

fn is_gather(graph: &Graph, vertex: VertexId) -> bool {
    graph.function(vertex).is_some_and(|function| function.entry().is_none() && function.gathers().next().is_some())
}

fn open_splays(graph: &Graph) -> HashMap<VertexId, Open> {
    let mut open: HashMap<VertexId, Open> = HashMap::new();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &vertex in graph.live() {
            let inside = |vertex| open_inside(graph, &open, vertex);
            let enclosing = |innermost: Open| std::iter::successors(innermost, |&splay| inside(splay));
            let on_edge = |edge: EdgeId| {
                let source = graph.source(edge);
                let is_output = graph.is_splay(source) && graph[edge].exit == NEXT;
                open.contains_key(&source).then(|| if is_output { Some(source) } else { inside(source) })
            };
            let common = graph.incoming(vertex).into_iter().filter_map(on_edge).reduce(|one, other| {
                let others: Vec<VertexId> = enclosing(other).collect();
                enclosing(one).find(|splay| others.contains(splay))
            });
            let common = common.flatten().filter(|_| !graph[vertex].is_queued);
            has_changed |= open.insert(vertex, common) != Some(common);
        }
    }
    open
}

/// A gather has closed the innermost of the splays that are open on the way to it.
fn open_inside(graph: &Graph, open: &HashMap<VertexId, Open>, vertex: VertexId) -> Open {
    if is_gather(graph, vertex) { open_inside(graph, open, open[&vertex]?) } else { open[&vertex] }
}

/// Works out each gather's bound, now that joins and loops are known.
fn find_bounds(graph: &mut Graph, problems: &mut Problems) {
    for id in graph.gathers.indices() {
        let Gather { node, splay, collect, gathered, .. } = graph.gathers[id];
        let Some(function) = graph.function(node) else { continue };
        let (name, splay_name) = (&graph[node].name, &graph[splay].name);
        let mut between = vec![collect];
        let mut most: Counts = HashMap::from([(splay, None), (collect, Some(1))]);
        let mut next = 0;
        while let Some(&vertex) = between.get(next) {
            let sources = graph.predecessors(vertex);
            between.extend(sources.filter(|&source| source != collect && most.insert(source, None).is_none()));
            next += 1;
        }
        let error = |message: String| {
            function.gathers().take(1).fold(Diagnostic::error(message), |it, (input, _)| it.at(input.span))
        };
        if let Some(&queued) = between.iter().find(|&&vertex| graph[vertex].is_queued) {
            let queued = &graph[queued].name;
            let message = format!("`{name}` cannot gather across `{queued}`, whose inputs wait in queues");
            let label = format!("its events do not belong to one firing of `{splay_name}`");
            problems.push(error(message).label(queued.span, label));
            continue;
        }
        let repeats = |edge: EdgeId| graph.source(edge) != splay || graph[edge].exit == NEXT;
        if graph[splay].in_loop.is_some() && !shortest_path(graph, splay, splay, repeats).is_empty() {
            let message = format!("`{name}` cannot gather from `{splay_name}`, whose outputs come back to it");
            problems.push(
                error(message).help("put a splay with one output before the loop, and gather after the loop's way out"),
            );
            continue;
        }

        if !graph[splay].exits[AFTER].edges.iter().any(|&edge| graph.target(edge) == gathered) {
            let message =
                format!("`{name}` cannot gather from `{splay_name}` after another gather has gone round the loop");
            problems.push(error(message).help("gather all the fields in one node"));
            continue;
        }

        between.sort_by_key(|&vertex| std::cmp::Reverse(graph.position(vertex)));
        between.retain(|&vertex| vertex != collect);
        most.extend(between.iter().map(|&vertex| (vertex, Some(0))));
        // The counts come to rest unless some round of a loop brings an item and goes on.
        let is_at_rest = (0..MOST_PASSES).any(|_| {
            between.iter().fold(true, |is_at_rest, &vertex| {
                let count = arrivals(graph, vertex, 0..graph[vertex].exits.len(), &most);
                (most.insert(vertex, count) == Some(count)) && is_at_rest
            })
        });
        most.remove(&splay);
        let bound = arrivals(graph, splay, NEXT..NEXT + 1, &most).filter(|_| is_at_rest);
        for (input, _) in function.gathers() {
            let Shape::VArray(_, room) = input.ty.referent().shape else { continue };
            let problem = match (bound, room) {
                (Some(bound), Some(room)) if bound <= room => continue,
                (Some(bound), _) => format!("`{splay_name}` can bring {bound} items"),
                (None, _) => format!("what `{splay_name}` brings has no bound"),
            };
            let diagnostic = error!("`{}` may not fit in `{}`", input.name, input.ty).label(input.span, problem);
            problems.push(diagnostic.help("gather into a `Vec`, or splay a `VArray` that fits with a `stream` input"));
        }
        graph.gathers[id].bound = bound;
    }
}

/// The most events that reach the collector for one that leaves `vertex` by `exits`, given that for later vertices.
fn arrivals(graph: &Graph, vertex: VertexId, exits: Range<usize>, most: &Counts) -> Option<u64> {
    let mut total: u64 = 0;
    for exit in exits {
        let mut sum: u64 = 0;
        for &edge in graph[vertex].exits[exit].edges.iter().filter(|&&edge| graph.may_fire(edge)) {
            sum = sum.saturating_add(most.get(&graph.target(edge)).copied().unwrap_or(Some(0))?);
        }
        total = match graph[vertex].kind {
            _ if !graph.is_splay(vertex) => total.max(sum),
            Kind::Unpack { bound } if exit == NEXT => bound?.saturating_mul(sum),
            _ if exit == NEXT && sum > 0 => return None,
            _ => total.saturating_add(sum),
        };
    }
    Some(total)
}
