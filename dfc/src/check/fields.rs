//! Works out the fields at every point of the graph.

use std::collections::HashMap;
use std::rc::Rc;

use super::event::{Carried, Event, Origin};
use super::{matching, mismatch};
use crate::diagnostic::{Diagnostic, Problems};
use crate::graph::{EdgeId, Graph, Kind, VertexId};
use crate::limits;
use crate::resolve::{Field, Style};

pub struct Fields {
    arriving: Vec<Rc<Event>>,
    /// For each vertex and exit. A router has one for all its exits.
    leaving: Vec<Vec<Rc<Event>>>,
    taken: Vec<Vec<Rc<str>>>,
    /// New name and old name, where predecessors that match by position call one input by different names.
    renamed: HashMap<EdgeId, Renames>,
}

type Renames = Vec<(Rc<str>, Rc<str>)>;

/// What one edge brings to a vertex, and the field of it for each input.
struct Arrival {
    edge: EdgeId,
    event: Rc<Event>,
    bound: Vec<Option<Rc<str>>>,
}

impl Fields {
    /// The fields that all of a vertex's predecessors supply.
    pub fn arriving(&self, vertex: VertexId) -> &Event {
        &self.arriving[vertex.index()]
    }

    pub fn leaving(&self, vertex: VertexId, exit: usize) -> &Rc<Event> {
        let events = &self.leaving[vertex.index()];
        &events[exit.min(events.len() - 1)]
    }

    pub fn on(&self, graph: &Graph, edge: EdgeId) -> &Rc<Event> {
        self.leaving(graph.source(edge), graph[edge].exit)
    }

    /// The arriving field that feeds each of a vertex's input fields.
    pub fn taken(&self, vertex: VertexId) -> &[Rc<str>] {
        &self.taken[vertex.index()]
    }

    /// What a field that arrives by `edge` was called when it left.
    pub fn name_before<'n>(&'n self, edge: EdgeId, name: &'n Rc<str>) -> &'n Rc<str> {
        self.renamed.get(&edge).into_iter().flatten().find(|(new, _)| new == name).map_or(name, |(_, old)| old)
    }

    pub(super) fn infer(graph: &Graph, problems: &mut Problems) -> Self {
        let mut fields = Self {
            arriving: graph.per_vertex(Rc::default()),
            leaving: graph.per_vertex(Vec::new()),
            taken: graph.per_vertex(Vec::new()),
            renamed: HashMap::new(),
        };
        for &vertex in &graph.order {
            fields.visit(graph, vertex, problems);
        }
        fields
    }

    pub(super) fn is_known(&self, vertex: VertexId) -> bool {
        !self.leaving[vertex.index()].is_empty()
    }

    fn visit(&mut self, graph: &Graph, vertex: VertexId, problems: &mut Problems) {
        let function = graph.function(vertex);
        let inputs: Vec<&Field> = match function {
            Some(function) => function.fields().collect(),
            None => graph[vertex].declared.iter().flatten().collect(),
        };
        let edges = graph.incoming(vertex).into_iter().filter(|&edge| self.is_known(graph.source(edge)));
        let mut arrivals: Vec<Arrival> = edges.map(|edge| self.arrival(graph, edge, &inputs, problems)).collect();
        let taken = self.agree_on_names(&inputs, &mut arrivals);

        let mut event = if arrivals.is_empty() {
            Event { is_open: !graph.is_reached(vertex), ..Event::new(inputs.iter().copied(), Origin::Arrived(vertex)) }
        } else {
            common(vertex, &arrivals, &inputs, &taken)
        };
        for (input, name) in
            inputs.iter().zip(&taken).filter(|(input, name)| input.style == Style::TypeFirst && input.name != **name)
        {
            for carried in event.fields.iter_mut().filter(|carried| carried.field.name == *name) {
                carried.alias = Some(input.name.clone());
            }
        }
        if function.is_some() || graph[vertex].declared.is_some() {
            event.listed = Some(taken.clone());
        }

        let event = Rc::new(event);
        self.leaving[vertex.index()] = leaving(graph, vertex, &event, problems);
        self.arriving[vertex.index()] = event;
        self.taken[vertex.index()] = taken;
    }

    fn arrival(&self, graph: &Graph, edge: EdgeId, inputs: &[&Field], problems: &mut Problems) -> Arrival {
        let event = self.on(graph, edge).clone();
        let bound = matching::bind(inputs, &event);
        // A helper repeats the declaration of the piece that it is part of.
        if !graph[graph.target(edge)].is_helper {
            mismatch::check_edge(graph, self, edge, inputs, &bound, problems);
        }
        let bound = bound.iter().map(|field| field.map(|field| field.name.clone())).collect();
        Arrival { edge, event, bound }
    }

    /// The name of each input's field. Where the arrivals differ, all their bound fields get the inputs' names.
    fn agree_on_names(&mut self, inputs: &[&Field], arrivals: &mut [Arrival]) -> Vec<Rc<str>> {
        if let [first, others @ ..] = &*arrivals
            && others.iter().all(|other| other.bound == first.bound)
        {
            return first
                .bound
                .iter()
                .zip(inputs)
                .map(|(name, input)| name.as_ref().unwrap_or(&input.name).clone())
                .collect();
        }
        for arrival in arrivals {
            let pairs =
                inputs.iter().zip(&arrival.bound).filter_map(|(input, old)| Some((input.name.clone(), old.clone()?)));
            let renamed: Renames = pairs.collect();
            Rc::make_mut(&mut arrival.event).fields.retain_mut(|carried| {
                let name = &mut carried.field.name;
                let Some((new, _)) = renamed.iter().find(|(_, old)| old == name) else {
                    return renamed.iter().all(|(new, _)| new != name);
                };
                *name = new.clone();
                true
            });
            self.renamed.insert(arrival.edge, renamed);
        }
        inputs.iter().map(|input| input.name.clone()).collect()
    }
}

/// The fields that every arrival supplies, each with a type that all of them feed.
fn common(vertex: VertexId, arrivals: &[Arrival], inputs: &[&Field], taken: &[Rc<str>]) -> Event {
    let first = &arrivals.iter().find(|arrival| !arrival.event.is_open).unwrap_or(&arrivals[0]).event;
    if arrivals.len() == 1 {
        return Event::clone(first);
    }
    let merge = |carried: &Carried| {
        let name = &carried.field.name;
        let mut all = Vec::new();
        for Arrival { event, .. } in arrivals {
            match event.get(name) {
                Some(supplied) => all.push(supplied),
                None if event.is_open => {}
                None => return None,
            }
        }
        let asked = taken.iter().position(|taken| taken == name).map(|index| inputs[index]);
        let mut candidates: Vec<&Field> = all.iter().map(|supplied| &supplied.field).chain(asked).collect();
        candidates.dedup_by(|one, other| one.ty.is_same(&other.ty));
        let fitting = candidates.into_iter().find(|candidate| {
            all.iter().all(|supplied| supplied.field.ty.feeds(&candidate.ty))
                && asked.is_none_or(|asked| candidate.ty.feeds(&asked.ty))
        })?;
        let is_one_value =
            all.iter().all(|other| other.origin == carried.origin && other.field.ty.is_same(&fitting.ty));
        Some(Carried {
            field: Field { ty: fitting.ty.clone(), span: fitting.span, ..carried.field.clone() },
            alias: carried.alias.clone().filter(|_| all.iter().all(|other| other.alias == carried.alias)),
            origin: if is_one_value { carried.origin } else { Origin::Arrived(vertex) },
        })
    };
    Event { fields: first.fields.iter().filter_map(merge).collect(), listed: None, is_open: first.is_open }
}

fn leaving(graph: &Graph, vertex: VertexId, arriving: &Rc<Event>, problems: &mut Problems) -> Vec<Rc<Event>> {
    let open = || Event { is_open: true, ..Event::default() };
    let Some(function) = graph.function(vertex) else {
        return vec![if matches!(graph[vertex].kind, Kind::Unknown) { open().into() } else { arriving.clone() }];
    };
    let passed =
        if function.rest.is_some() { Event { listed: None, ..Event::clone(arriving) } } else { Event::default() };
    let mut next = passed.with(&function.outputs, Origin::Made(vertex));
    if next.fields.len() > limits::FIELDS {
        let message =
            format!("the events of `{}` have more than the limit of {} fields", graph[vertex].name, limits::FIELDS);
        problems.push(Diagnostic::error(message).at(function.rest.unwrap_or(function.name.span)));
        next = open();
    }
    let failed = function.error.iter().map(|error| Event::clone(arriving).with([error], Origin::Made(vertex)));
    std::iter::once(next).chain(failed).map(Rc::new).collect()
}
