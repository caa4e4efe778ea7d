//! Works out the fields at every point of the graph.

use super::event::{Carried, Event, Origin, common};
use super::{Fields, Renames, inlets, matching, mismatch};
use crate::ir::{AFTER, Access, Field, Function, Graph, Kind, Matching, Passes, Shape};
use crate::prelude::*;

/// The event that one edge brings to a vertex, and the name of the field that feeds each input.
struct Arrival {
    edge: EdgeId,
    event: Rc<Event>,
    bound: Vec<Option<Rc<str>>>,
}

impl Fields {
    /// `None` if they would take too much memory.
    pub fn infer(graph: &Graph, problems: &mut Problems) -> Option<Self> {
        let mut fields = Self {
            arriving: graph.per_vertex(Rc::default()),
            leaving: graph.per_vertex(Vec::new()),
            taken: graph.per_vertex(Vec::new()),
            renamed: HashMap::new(),
            inlets: HashMap::new(),
            after_damage: graph.after_damage(),
        };
        // Round a cycle, what arrives depends on what leaves. Fields only get lost on the way, so this comes to rest.
        let has_cycle = graph.live().iter().any(|&vertex| graph.outgoing(vertex).any(|edge| graph.goes_back(edge)));
        for _ in (0..graph.reached).take_while(|_| has_cycle) {
            let before = fields.arriving.clone();
            let is_too_large = fields.visit_all(graph, graph.live(), &mut problems.scratch()).is_none();
            if is_too_large || before.iter().zip(&fields.arriving).all(|(before, after)| before.is_same(after)) {
                break;
            }
        }
        fields.visit_all(graph, &graph.order, problems)?;
        Some(fields)
    }

    fn visit_all(&mut self, graph: &Graph, vertices: &[VertexId], problems: &mut Problems) -> Option<()> {
        vertices.iter().try_for_each(|&vertex| {
            self.visit(graph, vertex, problems);
            let events = self.leaving[vertex.index()].iter().chain([&self.arriving[vertex.index()]]);
            let bytes = events.map(|event| size_of::<Carried>() * event.fields.capacity()).sum();
            problems.budget.spend(bytes, graph[vertex].name.span)
        })
    }

    fn visit(&mut self, graph: &Graph, vertex: VertexId, problems: &mut Problems) {
        let function = graph.function(vertex);
        let inputs: Vec<&Field> = match function {
            Some(function) => function.fields().collect(),
            None => graph[vertex].declared.iter().flatten().collect(),
        };
        let mut edges = graph.incoming(vertex);
        edges.retain(|&edge| self.is_known(graph.source(edge)));
        let regroups = function.is_some_and(Function::regroups);
        let declared = || Event::new(inputs.iter().copied(), Origin::Arrived(vertex));
        let own_names = || inputs.iter().map(|input| input.name.clone()).collect();
        let (mut event, taken) = if graph[vertex].is_queued && function.is_some() || graph.joins.contains_key(&vertex) {
            let (event, inlets) = inlets::infer(graph, self, vertex, problems);
            self.inlets.insert(vertex, inlets);
            (event, own_names())
        } else if edges.is_empty() || regroups && !graph.is_reached(vertex) {
            (Event { is_open: !graph.is_reached(vertex), ..declared() }, own_names())
        } else {
            let mut arrivals = edges.iter().map(|&edge| self.arrival(graph, edge, &inputs, problems)).collect_vec();
            let taken = self.agree_on_names(&inputs, &mut arrivals);
            let asked = |name: &str| taken.iter().position(|taken| &**taken == name).map(|index| inputs[index]);
            (common(vertex, &arrivals.iter().map(|arrival| &*arrival.event).collect_vec(), asked), taken)
        };
        let positional = inputs.iter().zip(&taken).filter(|(input, _)| input.matching == Matching::ByNameOrPosition);
        for (input, name) in positional.filter(|(input, name)| input.name != **name) {
            for carried in event.fields.iter_mut().filter(|carried| carried.field.name == *name) {
                carried.alias = Some(input.name.clone());
            }
        }
        if function.is_some() || graph[vertex].declared.is_some() {
            event.listed = Some(taken.clone());
        }

        (self.arriving[vertex.index()], self.taken[vertex.index()]) = (event.into(), taken);
        self.leaving[vertex.index()] = self.exits(graph, vertex, problems);
    }

    fn arrival(&self, graph: &Graph, edge: EdgeId, inputs: &[&Field], problems: &mut Problems) -> Arrival {
        let mut event = self.on(graph, edge).clone();
        let target = graph.target(edge);
        // A join that has lost all its other predecessors to an earlier error looks like a plain node.
        let is_join = graph.is_join(target);
        let is_doubtful = is_join && self.after_damage[target.index()];
        if is_doubtful {
            Rc::make_mut(&mut event).is_open = true;
        }
        let bound = matching::bind(inputs, &event);
        let target = &graph[target];
        // The vertex before this helper has been checked against the same inputs, so its errors are not repeated.
        let repeats = target.is_helper && matches!(target.kind, Kind::Route | Kind::Choice(_))
            || graph[graph.source(edge)].is_helper
                && graph.function(graph.source(edge)).is_some_and(|it| it.rest().is_some());
        if !repeats && !is_doubtful {
            mismatch::check_edge(graph, self, edge, inputs, problems);
        }
        let bound = bound.iter().map(|field| field.map(|field| field.name.clone())).collect();
        Arrival { edge, event, bound }
    }

    /// The name of each input's field. Where the arrivals differ, all their bound fields get the inputs' names.
    fn agree_on_names(&mut self, inputs: &[&Field], arrivals: &mut [Arrival]) -> Vec<Rc<str>> {
        for arrival in &*arrivals {
            self.renamed.remove(&arrival.edge);
        }
        if let [first, others @ ..] = &*arrivals
            && others.iter().all(|other| other.bound == first.bound)
        {
            let pairs = first.bound.iter().zip(inputs);
            return pairs.map(|(name, input)| name.as_ref().unwrap_or(&input.name).clone()).collect();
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

    /// The event at each exit of `vertex`, once its arriving fields are known.
    fn exits(&self, graph: &Graph, vertex: VertexId, problems: &mut Problems) -> Vec<Rc<Event>> {
        let (arriving, taken) = (&self.arriving[vertex.index()], self.taken(vertex));
        let (open, made) = (|| Event { is_open: true, ..Event::default() }, Origin::Made(vertex));
        let mut kept = Event::clone(arriving);
        let next = match (&graph[vertex].kind, graph.function(vertex)) {
            (_, Some(function)) => {
                for (_, name) in function.fields().zip(taken).filter(|(input, _)| input.ty.access() == Access::Mutable)
                {
                    let changed = kept.fields.iter_mut();
                    let changed =
                        changed.filter(|carried| carried.field.name == *name && !carried.field.ty.is_reference());
                    changed.for_each(|carried| carried.origin = Origin::Changed(vertex));
                }
                let passes =
                    |name: &str| function.passes_on(name) && function.streams().all(|(input, _)| &*input.name != name);
                let passes_any = !matches!(&function.passes, Passes::Only(names) if names.is_empty());
                let mut passed = Event { is_open: kept.is_open && passes_any, ..Event::default() };
                passed.fields.extend(kept.fields.iter().filter(|carried| passes(&carried.field.name)).cloned());
                passed.with(&function.outputs, made)
            }
            (Kind::Unpack { .. }, _) => {
                let mut next = kept.clone();
                next.fields.retain(|carried| taken.contains(&carried.field.name));
                let item = graph[vertex].declared.iter().flatten().take(1).filter_map(|array| match &array.ty.shape {
                    Shape::VArray(item, _) => Some(Field { ty: item.clone(), ..array.clone() }),
                    _ => None,
                });
                next.with(&item.collect_vec(), made)
            }
            (&Kind::Gathered(id), _) => {
                let inputs = graph.gathered_inputs(graph.gathers[id].node);
                let held = inputs.map(|(input, _)| match input.ty.referent().shape {
                    Shape::Slice(_) => input.clone(),
                    _ => Field { ty: input.ty.referent().clone(), ..input.clone() },
                });
                kept.clone().with(&held.collect_vec(), made)
            }
            (Kind::Unknown, _) => return vec![open().into()],
            _ => return vec![arriving.clone()],
        };
        let next = if next.fields.len() > limits::FIELDS {
            let (name, rest) = (&graph[vertex].name, graph.function(vertex).and_then(Function::rest));
            let span = rest.unwrap_or(name.span);
            problems.push(error!(span, "the events of `{name}` have more than the limit of {} fields", limits::FIELDS));
            open()
        } else {
            next
        };
        let error = graph.function(vertex).and_then(|function| function.error.as_ref());
        let has_other_exits = error.is_some() || graph[vertex].exits.len() > AFTER;
        let others = has_other_exits.then(|| [kept.clone().with(error, made), kept]);
        std::iter::once(next).chain(others.into_iter().flatten()).map(Rc::new).collect()
    }
}
