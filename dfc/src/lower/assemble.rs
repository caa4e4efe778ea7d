//! Builds vertices and edges from what the wiring says.

use petgraph::stable_graph::StableDiGraph;

use super::wiring::{Line, Targets, Wired, Wires};
use crate::ir::{Edge, Exit, FAILURE, Kind, NEXT, Name, NodeKind, Program, Vertex};
use crate::prelude::*;

/// A wider fan-out goes through helper vertices, where its code can be split into functions.
const WIDEST_EXIT: usize = 32;

pub fn assemble(program: &Program, wired: Wired, problems: &mut Problems) -> Option<StableDiGraph<Vertex, Edge>> {
    let mut net = Net(StableDiGraph::new());
    for node in &program.nodes {
        match &node.kind {
            NodeKind::Function(id) => net.add(&node.name, Kind::Node(*id), false),
            NodeKind::Router(declared) => {
                let vertex = net.add(&node.name, Kind::Route, false);
                net.0[vertex].declared.clone_from(declared);
                vertex
            }
        };
    }
    for name in &wired.unknown {
        net.add(name, Kind::Unknown, false);
    }
    for (index, wires) in wired.names.into_iter().enumerate() {
        let vertex = VertexId::new(index);
        if let Kind::Route = net.0[vertex].kind {
            problems.ok(net.router(vertex, wires));
        } else {
            net.connect(vertex, NEXT, wires.next.as_deref());
            net.connect(vertex, FAILURE, wires.handler.as_deref());
        }
        if net.0.edge_count() > limits::EDGES {
            let diagnostic = error!("this flow has more than the limit of {} edges", limits::EDGES);
            return problems.refuse(diagnostic.label(net.0[vertex].name.span, "the limit is reached here"));
        }
    }
    Some(net.0)
}

struct Net(StableDiGraph<Vertex, Edge>);

impl Net {
    fn add(&mut self, name: &Name, kind: Kind, is_helper: bool) -> VertexId {
        self.0.add_node(Vertex::new(name, kind, is_helper))
    }

    fn helper(&mut self, of: VertexId) -> VertexId {
        self.add(&self.0[of].name.clone(), Kind::Route, true)
    }

    fn router(&mut self, vertex: VertexId, wires: Wires) -> Fallible<()> {
        let Some(first) = wires.besides.first() else { return self.rule(vertex, wires.lines) };
        let mut all = Targets { names: Vec::new(), span: first.span };
        if !wires.lines.is_empty() {
            let rule = self.helper(vertex);
            self.0[rule].declared = self.0[vertex].declared.clone();
            all.names.push((rule.index(), wires.lines[0].span));
            self.rule(rule, wires.lines)?;
        }
        all.names.extend(wires.besides.iter().flat_map(|beside| &beside.names));
        self.connect(vertex, NEXT, Some(&all));
        Ok(())
    }

    fn rule(&mut self, vertex: VertexId, mut lines: Vec<Line>) -> Fallible<()> {
        let too_long = lines.get(limits::CHOICE_LINES).map(|line| line.span);
        let otherwise = lines.pop_if(|last| last.tests.is_none());
        for (exit, line) in lines.iter().enumerate() {
            self.connect(vertex, exit, Some(&line.targets));
        }
        self.connect(vertex, lines.len(), otherwise.as_ref().map(|line| &*line.targets));
        if !lines.is_empty() {
            self.0[vertex].kind = Kind::Choice(lines.into_iter().filter_map(|line| line.tests).collect());
        }
        let message = || format!("this choice is longer than the limit of {} lines", limits::CHOICE_LINES);
        too_long.map_or(Ok(()), |span| Err(Diagnostic::error(message()).at(span)))
    }

    /// Adds the next exit of `vertex`.
    fn connect(&mut self, vertex: VertexId, exit: usize, targets: Option<&Targets>) {
        let mut names: Vec<(usize, Span)> = targets.map(|targets| targets.names.clone()).unwrap_or_default();
        while names.len() > WIDEST_EXIT {
            let groups = names.chunks(WIDEST_EXIT).map(|group| {
                let helper = self.helper(vertex);
                self.connect(helper, NEXT, Some(&Targets { names: group.to_vec(), span: group[0].1 }));
                (helper.index(), group[0].1)
            });
            names = groups.collect();
        }
        let edges =
            names.iter().map(|&(target, span)| self.0.add_edge(vertex, VertexId::new(target), Edge { exit, span }));
        let edges = edges.collect();
        self.0[vertex].exits.push(Exit { edges, written: targets.map(|targets| targets.span) });
    }
}
