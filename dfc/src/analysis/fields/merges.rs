//! Refuses a window over a merge, where the grouping of a stream into arrays would decide what is in each window.
//!
//! Branches that bring one item each for an event take turns in the window. If a branch brings a whole array, or fires
//! once for each item of one, its items arrive in a run instead, and the window silently holds other items.

use super::queues::{Queue, Queues, Supply};
use crate::ir::{Arrivals, Function, Graph, Kind, Stream};
use crate::prelude::*;

/// The way from an edge or a vertex to the merge.
#[derive(Clone, Copy)]
struct Branch {
    /// Tells branches apart: the one edge by which it enters the merge, or else the last vertex that all its paths share.
    id: (VertexId, Option<EdgeId>),
    /// Where one event can become a run of items on the way.
    run: Option<Span>,
}

/// The window of a `stream` input, or the last entries of an aggregate.
#[derive(Clone, Copy)]
struct Window {
    vertex: VertexId,
    span: Span,
}

impl Window {
    fn of(queue: &Queue) -> Self {
        Self { vertex: queue.vertex, span: queue.span }
    }
}

pub fn check(graph: &Graph, queues: &Queues, problems: &mut Problems) {
    let aggregates = aggregate_windows(graph);
    if aggregates.is_empty() && !queues.all.iter().any(|queue| items(queue) > 1) {
        return;
    }
    let steady = graph.steady_entries();
    let checker = Checker { graph, queues, is_steady: graph.reached_from(steady, None) };
    let later_windows = later_windows(graph, queues);
    let later_aggregates = spread_back(graph, aggregates, |vertex| passes_every_event(graph, vertex));
    for &merge in graph.live().iter().filter(|vertex| !graph.joins.contains_key(vertex)) {
        let own_window = queues.of(merge).map(|id| &queues[id]).find(|queue| regroups(queue)).map(Window::of);
        let later_window = later_windows[merge.index()].or(later_aggregates[merge.index()]);
        let Some(window) = own_window.or(later_window) else { continue };
        if let Some(run) = checker.run_in_parallel_branch(merge) {
            return problems.push(refusal(graph, window, merge, run));
        }
    }
}

/// How many items of its outermost array a window has.
fn items(queue: &Queue) -> u64 {
    queue.stream.lengths.first().copied().unwrap_or(1)
}

/// Whether a queue's windows have several items, and are anything other than the arrays that arrive, each one whole.
fn regroups(queue: &Queue) -> bool {
    let is_whole = |supply: &Supply| !supply.is_per_item && supply.count == queue.stream.window;
    items(queue) > 1 && !(is_aligned(&queue.stream) && queue.supplies.iter().all(is_whole))
}

/// Whether the windows do not overlap, and one of them starts at the first element that arrives.
fn is_aligned(stream: &Stream) -> bool {
    stream.step == stream.window && stream.delay.is_multiple_of(stream.window)
}

/// For each vertex, a window at or after it that can hold items of more than one event.
fn later_windows(graph: &Graph, queues: &Queues) -> Vec<Option<Window>> {
    let spans_events = |queue: &&Queue| {
        let fills_windows = |supply: &Supply| supply.count.is_multiple_of(queue.stream.window);
        items(queue) > 1 && !(is_aligned(&queue.stream) && queue.supplies.iter().all(fills_windows))
    };
    spread_back(graph, queues.all.iter().filter(spans_events).map(Window::of).collect(), |_| true)
}

/// The functions whose results depend on which events are the last.
fn aggregate_windows(graph: &Graph) -> Vec<Window> {
    let windowed = graph.live_functions().filter(|(_, function)| function.descriptor.arrivals == Arrivals::Windowed);
    windowed.map(|(vertex, function)| Window { vertex, span: function.name.span }).collect()
}

/// False if `vertex` could keep the events of one branch only, or put them in another order.
fn passes_every_event(graph: &Graph, vertex: VertexId) -> bool {
    let is_plain = |function: &Function| function.error.is_none() && function.splay.is_none() && !function.has_state();
    matches!(graph[vertex].kind, Kind::Route | Kind::Unpack { .. }) || graph.function(vertex).is_some_and(is_plain)
}

/// For each vertex, one of `found` that is there, or that it leads to by way of vertices that `can_cross` accepts.
fn spread_back(graph: &Graph, found: Vec<Window>, can_cross: impl Fn(VertexId) -> bool) -> Vec<Option<Window>> {
    let mut pending: Vec<_> = found.into_iter().map(|window| (window.vertex, window)).collect();
    let mut windows = graph.per_vertex(None);
    while let Some((vertex, window)) = pending.pop() {
        if windows[vertex.index()].is_none() {
            windows[vertex.index()] = Some(window);
            let sources = graph.predecessors(vertex);
            pending.extend(sources.filter(|&source| can_cross(source)).map(|source| (source, window)));
        }
    }
    windows
}

struct Checker<'a> {
    graph: &'a Graph,
    queues: &'a Queues,
    /// For each vertex, whether more than `initial` and `final` nodes lead to it.
    is_steady: Vec<bool>,
}

impl Checker<'_> {
    /// Walks back from `merge` to where its branches part, and looks for two that one event takes, one with a run.
    fn run_in_parallel_branch(&self, merge: VertexId) -> Option<Span> {
        let graph = self.graph;
        let mut branches: HashMap<EdgeId, Branch> = HashMap::new();
        let mut frontier: BTreeMap<usize, VertexId> = BTreeMap::new();
        let edges: Vec<EdgeId> = self.edges_into(merge).collect();
        if edges.len() < 2 {
            return None;
        }
        let is_concatenation = self.takes_whole_frames(merge);
        for edge in edges {
            let run = self.array_into_merge(edge).filter(|_| !is_concatenation);
            branches.insert(edge, Branch { id: (merge, Some(edge)), run });
            frontier.insert(graph.position(graph.source(edge)), graph.source(edge));
        }
        // Sources take turns, as the branches of a fan-out do.
        let mut sources = Vec::new();
        while let Some((_, vertex)) = frontier.pop_last() {
            let by_exit: Vec<Vec<Branch>> = (graph[vertex].exits.iter())
                .map(|exit| exit.edges.iter().filter_map(|edge| branches.get(edge).copied()).collect())
                .collect();
            if let Some(run) = by_exit.iter().find_map(|parallel| run_among(parallel)) {
                return Some(run);
            }
            let all = by_exit.concat();
            let id = if all.iter().all(|branch| branch.id == all[0].id) { all[0].id } else { (vertex, None) };
            let run = all.iter().find_map(|branch| branch.run);
            if graph.is_source(vertex) {
                sources.push(Branch { id, run });
            } else if !frontier.is_empty() || !sources.is_empty() {
                for edge in self.edges_into(vertex) {
                    branches.insert(edge, Branch { id, run: run.or_else(|| self.fires_in_a_run(edge)) });
                    frontier.insert(graph.position(graph.source(edge)), graph.source(edge));
                }
            }
        }
        run_among(&sources)
    }

    /// Without feedback, and without the operands of a keyed join, which are matched whatever their order.
    fn edges_into(&self, vertex: VertexId) -> impl Iterator<Item = EdgeId> {
        let graph = self.graph;
        graph.incoming(vertex).into_iter().filter(move |&edge| {
            let source = graph.source(edge);
            let is_forward = self.is_steady[source.index()] && !graph.goes_back(edge);
            is_forward && !graph.descriptor(source).is_some_and(|it| matches!(it.arrivals, Arrivals::Operand(_)))
        })
    }

    /// Whether each window is exactly what the predecessors bring between them, as a header and a body make a frame.
    ///
    /// A window can also hold several frames, if no part of them can be a grouping of the flow's input.
    fn takes_whole_frames(&self, merge: VertexId) -> bool {
        self.queues.of(merge).map(|id| &self.queues[id]).all(|Queue { stream, supplies, .. }| {
            let round: u64 = supplies.iter().map(|supply| supply.count).sum();
            let holds_several = is_aligned(stream)
                && stream.window.is_multiple_of(round)
                && supplies.iter().all(|supply| self.takes_only_primitives(self.graph.source(supply.edge)));
            ((stream.window, stream.step) == (round, round) || holds_several)
                && supplies.iter().all(|supply| !supply.is_per_item)
        })
    }

    /// Whether `vertex` makes its outputs from single values, so that an array among them stands for one item of input.
    fn takes_only_primitives(&self, vertex: VertexId) -> bool {
        self.graph.function(vertex).is_some_and(|function| {
            let has_inputs = function.entry().is_none() && function.fields().next().is_some();
            has_inputs && function.fields().all(|field| field.ty.is_primitive())
        })
    }

    /// Set if one event on `edge` brings several items to the stream of its target.
    fn array_into_merge(&self, edge: EdgeId) -> Option<Span> {
        let is_array = self.queues.supplied_by(self.graph, edge).any(|(id, supply)| {
            let queue = &self.queues[id];
            let is_one_window = supply.count == queue.stream.window && !regroups(queue);
            supply.is_per_item || (supply.count > queue.stream.window / items(queue) && !is_one_window)
        });
        is_array.then(|| self.graph[self.graph.source(edge)].name.span).or_else(|| self.unpacks(edge))
    }

    /// Set if one event on `edge` can fire its target several times, by regrouping an array.
    fn fires_in_a_run(&self, edge: EdgeId) -> Option<Span> {
        let mut supplied = self.queues.supplied_by(self.graph, edge).map(|(id, supply)| (&self.queues[id], supply));
        let found = supplied.find(|(queue, supply)| supply.is_per_item || supply.count > queue.stream.step);
        found.map(|(queue, _)| queue.span).or_else(|| self.unpacks(edge))
    }

    fn unpacks(&self, edge: EdgeId) -> Option<Span> {
        let target = &self.graph[self.graph.target(edge)];
        matches!(target.kind, Kind::Unpack { .. }).then_some(target.name.span)
    }
}

/// A run in one of `parallel`, if those are different branches.
fn run_among(parallel: &[Branch]) -> Option<Span> {
    let differ = parallel.iter().any(|branch| branch.id != parallel[0].id);
    parallel.iter().filter(|_| differ).find_map(|branch| branch.run)
}

fn refusal(graph: &Graph, window: Window, merge: VertexId, run: Span) -> Diagnostic {
    let is_aggregate = graph.is_builtin(merge);
    let (taker, merge) = (&graph[window.vertex].name, &graph[merge].name);
    let cure = if is_aggregate {
        format!("give `{merge}` a key that tells the branches apart, or lead them through a `join` first")
    } else {
        format!("make `{merge}` a `join` with one input for each branch, which keeps their items in step")
    };
    error!("what is in each window of `{taker}` would depend on how its input is grouped")
        .label(window.span, format!("this takes the items of the branches that merge at `{merge}`"))
        .label(run, "here one branch brings several items in a row, before the next branch brings any")
        .help(cure)
        .help("if you do want each array whole and in turn, merge the arrays in a node with no `stream` input first")
}
