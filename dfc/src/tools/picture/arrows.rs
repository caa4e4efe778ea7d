//! An arrow for each way from one box to another. The vertices that the compiler has added only label it.

use super::boxes::{BoxNumbers, Proof, is_stop};
use super::{Arrow, ArrowKind, Node, Picture, Shape, short};
use crate::ir::{AFTER, FAILURE, Graph, Kind, NEXT, Outcome};
use crate::prelude::*;

struct Tracer<'a> {
    source: &'a Source,
    graph: &'a Graph,
    proof: Option<Proof<'a>>,
    numbers: &'a BoxNumbers,
}

pub fn add(picture: &mut Picture, source: &Source, graph: &Graph, proof: Option<Proof<'_>>, numbers: &BoxNumbers) {
    let tracer = Tracer { source, graph, proof, numbers };
    for (&vertex, &number) in graph.order.iter().filter_map(|vertex| numbers.get_key_value(vertex)) {
        let blank = Arrow { ends: [number; 2], ..Arrow::default() };
        let (mut pending, mut seen) = (vec![(vertex, blank)], HashSet::new());
        while let Some((at, arrow)) = pending.pop() {
            for exit in (0..graph[at].exits.len()).filter(|&exit| tracer.is_drawn(at, exit)) {
                let (arrow, edges) = (tracer.leave(at, exit, arrow.clone()), &graph[at].exits[exit].edges);
                let is_choice = matches!(graph[at].kind, Kind::Choice(_));
                if is_choice && picture.boxes[number].shape == Shape::Route {
                    picture.boxes[number].shape = Shape::Choice;
                }
                let is_dropped = edges.is_empty() && (is_choice || arrow.kind == ArrowKind::Failure);
                if let Some(span) = graph[at].exits[exit].written.filter(|_| is_dropped) {
                    end_in_stub(picture, number, "drop", Arrow { span, ..arrow.clone() });
                }
                for &edge in edges {
                    let (target, arrow) = tracer.follow(edge, arrow.clone());
                    match numbers.get(&target) {
                        _ if !seen.insert((target, arrow.kind, arrow.label.clone())) => {}
                        Some(&end) => {
                            let fields = tracer.fields(vertex, target).filter(|_| arrow.kind != ArrowKind::Failure);
                            let label = fields.into_iter().chain(arrow.label).collect();
                            picture.arrows.push(Arrow { ends: [number, end], label, ..arrow });
                        }
                        None if is_stop(graph, target) => end_in_stub(picture, number, "stop", arrow),
                        None if graph.descriptor(target).is_some_and(|it| it.outcome == Outcome::Signals) => {}
                        None if graph[target].is_helper => pending.push((target, arrow)),
                        None => {}
                    }
                }
            }
        }
    }
}

/// Draws `arrow` from the box `from` to a new box for one of the built-in sinks.
fn end_in_stub(picture: &mut Picture, from: usize, name: &str, arrow: Arrow) {
    let frame = picture.boxes[from].frame;
    picture.arrows.push(Arrow { ends: [from, picture.boxes.len()], ..arrow });
    picture.boxes.push(Node { name: name.to_owned(), shape: Shape::Stub, frame, ..Node::default() });
}

impl Tracer<'_> {
    /// A gather's way back from its splay is no arrow of the flow, and a keyed join's table has its node's handler.
    fn is_drawn(&self, vertex: VertexId, exit: usize) -> bool {
        let is_choice = matches!(self.graph[vertex].kind, Kind::Choice(_));
        is_choice || exit == NEXT || exit != AFTER && self.numbers.contains_key(&vertex)
    }

    fn leave(&self, vertex: VertexId, exit: usize, mut arrow: Arrow) -> Arrow {
        let graph = self.graph;
        match (&graph[vertex].kind, graph.function(vertex)) {
            (Kind::Choice(lines), _) => arrow
                .label
                .push(lines.get(exit).map_or("[*]".to_owned(), |line| short(&self.source.text()[line.span.range()]))),
            (Kind::Unpack { .. }, _) => arrow.kind = ArrowKind::Splay,
            (_, Some(function)) if graph[vertex].is_helper => arrow.label.extend(function.descriptor.details.clone()),
            (_, Some(_)) if exit == FAILURE => (arrow.kind, arrow.label) = (ArrowKind::Failure, vec!["error".into()]),
            (_, Some(_)) if graph.timing.timers.contains(&vertex) => {}
            (_, Some(_)) => arrow.kind = if graph.is_splay(vertex) { ArrowKind::Splay } else { ArrowKind::Plain },
            _ => {}
        }
        arrow
    }

    /// The label of an arrow: the fields of `from` that `to` takes, or else all the outputs of `from`.
    fn fields(&self, from: VertexId, to: VertexId) -> Option<String> {
        let giver = self.graph.function(from)?;
        let given = giver.outputs.iter().map(|output| &*output.name).filter(|name| !name.contains(' ')).collect_vec();
        let taken = self.graph.inputs(to).map(|input| &*input.name);
        let taken: Vec<&str> =
            taken.filter(|name| !name.contains(' ') && (given.contains(name) || giver.passes_on(name))).collect();
        let shown = Some(if taken.is_empty() { given } else { taken });
        shown.filter(|names| !names.is_empty()).map(|names| short(&names.join(", ")))
    }

    /// The vertex that an event on `edge` gets to next.
    fn follow(&self, edge: EdgeId, mut arrow: Arrow) -> (VertexId, Arrow) {
        let (graph, target) = (self.graph, self.graph.target(edge));
        arrow.goes_back |= graph.goes_back(edge) && graph.is_reached(target);
        if arrow.span == Span::default() || graph.arrow(edge).is_some() {
            arrow.span = graph[edge].span;
        }
        if let Some((checked, schedule)) = self.proof {
            let queues = checked.queues.of(target);
            for id in queues.filter(|&id| checked.queues[id].supplies.iter().any(|supply| supply.edge == edge)) {
                let delay = Some(checked.queues[id].stream.delay).filter(|&delay| delay > 0);
                let delay = delay.map(|delay| format!(", delay {delay}"));
                arrow.label.push(format!("queue of {}{}", schedule.capacities[id], delay.unwrap_or_default()));
            }
        }
        let (word, node) =
            match (&graph[target].kind, graph.persistence.spools.iter().find(|spool| spool.spill == target)) {
                (&Kind::Collect(id), _) => ("gathered", graph.gathers[id].node),
                (_, Some(spool)) => ("persisted", spool.node),
                _ => return (target, arrow),
            };
        arrow.label.push(word.to_owned());
        (node, arrow)
    }
}
