//! Lays the members of a signal path out as passes, and gives a lane to each value that goes from one pass to another.

use super::members::{Members, is_ordered};
use super::{Firing, Intake, Lane, Load, Operand, Pass, Signal, Value, Work, is_sample};
use crate::analysis::{Checked, Needs, StampKind};
use crate::ir::{Body, EntryKind, Field, Function, Graph, Kind, NEXT, Shape, Ty, Yield};
use crate::plan::SlotId;
use crate::prelude::*;

/// The value of each field of an event.
type Event = BTreeMap<Rc<str>, ValueId>;

/// The error says why there is no path after all.
pub fn lay_out(checked: &Checked, needs: &Needs<'_>, members: &Members, intake: Intake) -> Result<Signal, String> {
    let (graph, root) = (&checked.graph, members.root);
    let (outputs, needed) = (graph.function(root).into_iter().flat_map(|it| &it.outputs), needs.leaving(root, NEXT));
    let outputs = outputs.map(|output| needed.contains_key(&output.name).then_some(output)).collect_vec();
    let intake = match outputs.iter().flatten().next() {
        Some(chunk) if intake == Intake::Pieces => cut_or_whole(checked, members, &chunk.ty)?,
        _ => intake,
    };
    let (given, values, lanes, passes, ending) = Default::default();
    let is_of_lone_source = graph.entries_of(EntryKind::Source).eq([root]);
    let signal = Signal {
        root,
        intake,
        is_of_lone_source,
        members: members.all.clone(),
        given,
        values,
        lanes,
        paces: 1,
        passes,
        ending,
    };
    let (origins, events) = Default::default();
    let mut layout = Layout { checked, graph, members, signal, origins, events, paces: [(root, 0)].into(), unit: 1 };
    let mut event = Event::new();
    for output in outputs {
        let value = output.map(|output| {
            let chunk = output.ty.contents().filter(|_| !is_sample(&graph.program, &output.ty)).unwrap_or(&output.ty);
            let value = layout.value(
                &output.name,
                if let Shape::Slice(item) = &chunk.shape { item } else { chunk },
                root,
                None,
            );
            layout.unit = if intake == Intake::Pieces { layout.signal.values[value].width() } else { 1 };
            layout.lane(value);
            event.insert(output.name.clone(), value);
            value
        });
        layout.signal.given.push(value);
    }
    layout.events.insert(root, event);
    members.all.iter().for_each(|&vertex| layout.member(vertex));
    for &head in [&root].into_iter().chain(&members.all).filter(|&it| members.heads[it] == *it) {
        layout.leave(head, needs);
    }
    Ok(layout.signal)
}

/// A chunk can be cut if only streams take it. A join's queues are sized for whole events, so an array before one stays whole.
fn cut_or_whole(checked: &Checked, members: &Members, chunk: &Ty) -> Result<Intake, String> {
    let (Checked { graph, queues, .. }, root) = (checked, members.root);
    let at_root = |vertex: VertexId| members.heads.get(&vertex) == Some(&root);
    let is_left_whole = members.exits(graph).any(|edge| at_root(graph.source(edge)));
    let is_taken_whole = members.all.iter().any(|&vertex| {
        let supplied = members.edges[&vertex].iter().filter(|&&edge| at_root(graph.source(edge)));
        let mut supplied = supplied.flat_map(|&edge| queues.supplied_by(graph, edge));
        at_root(vertex) && !matches!(graph[vertex].kind, Kind::Route)
            || supplied
                .any(|(id, it)| it.depth == 0 && !it.is_per_item || queues[id].supplied_stamps().next().is_some())
    });
    let has_join = members.all.iter().any(|&vertex| queues.of(vertex).count() > 1);
    match chunk.contents().unwrap_or(chunk).shape {
        Shape::Slice(_) if !is_left_whole && !is_taken_whole => Ok(Intake::Pieces),
        Shape::Array(..) if !is_left_whole && !is_taken_whole && !has_join => Ok(Intake::Pieces),
        Shape::Array(..) if chunk.contents().is_none() || chunk.is_reference() && !is_left_whole => Ok(Intake::Event),
        _ => Err(format!("a node after `{}` takes its chunk whole, or takes no blocks", graph[root].name)),
    }
}

/// What the passes need to know of a value, and generated code does not.
struct Origin {
    field: Rc<str>,
    head: VertexId,
    /// The pass whose loop makes it, if it is made in a loop.
    pass: Option<usize>,
}

struct Layout<'a> {
    checked: &'a Checked,
    graph: &'a Graph,
    members: &'a Members,
    signal: Signal,
    origins: IndexVec<ValueId, Origin>,
    /// What leaves each vertex.
    events: HashMap<VertexId, Event>,
    paces: HashMap<VertexId, usize>,
    /// How many units of a block one event of the root has.
    unit: u64,
}

impl Layout<'_> {
    fn value(&mut self, field: &Rc<str>, ty: &Ty, vertex: VertexId, pass: Option<usize>) -> ValueId {
        let (element, lengths) = ty.flattened();
        self.origins.push(Origin { field: field.clone(), head: self.members.heads[&vertex], pass });
        self.signal.values.push(Value {
            element: element.clone(),
            lengths: lengths.into_iter().flatten().collect(),
            lane: None,
        })
    }

    /// The lane of `value`. The loop that makes the value writes it there.
    #[expect(
        clippy::cast_precision_loss,
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "a weight only sizes the blocks"
    )]
    fn lane(&mut self, value: ValueId) -> LaneId {
        let (Signal { values, lanes, passes, .. }, Origin { field, head, pass }) =
            (&mut self.signal, &self.origins[value]);
        let weight = (self.members.rates[head] * values[value].width() as f64 / self.unit as f64).ceil() as u64;
        let element = values[value].element.clone();
        *values[value].lane.get_or_insert_with(|| {
            if let Some(Work::Loop { keeps, .. }) = pass.and_then(|pass| passes[pass].work.last_mut()) {
                keeps.push(value);
            }
            lanes.push(Lane { field: field.clone(), element, weight })
        })
    }

    fn item(&mut self, value: ValueId) -> Load {
        self.lane(value);
        Load { value, from: Operand::Item }
    }

    /// A lane whose elements are whole values, even if those are arrays. The queue of a plain input of a join holds such.
    fn lane_of_wholes(&mut self, value: ValueId, ty: &Ty) -> LaneId {
        if self.signal.values[value].lengths.is_empty() {
            return self.lane(value);
        }
        self.lane(value);
        let Origin { field, head, .. } = &self.origins[value];
        let (field, head, pass) = (field.clone(), *head, self.signal.passes.len());
        let copy = self.value(&field, ty, head, Some(pass));
        self.signal.values[copy] = Value { element: ty.clone(), lengths: Vec::new(), lane: None };
        let loads = vec![Load { value: copy, from: Operand::Whole(value) }];
        self.add_pass(Work::Loop { pace: self.paces[&head], loads, firings: Vec::new(), keeps: Vec::new() }, false);
        self.lane(copy)
    }

    fn add_pass(&mut self, work: Work, is_ordered: bool) {
        self.signal.passes.push(Pass { work: vec![work], stores: BTreeSet::new(), is_ordered });
    }

    /// The values that `edge` brings, under the names that they have at its target.
    fn brought(&self, edge: EdgeId) -> Event {
        let (fields, event) = (&self.checked.fields, &self.events[&self.graph.source(edge)]);
        let provided = fields.inlet_of(self.graph, edge).map(|(_, inlet)| inlet.provides.clone());
        let names = provided.unwrap_or_else(|| {
            fields.arriving(self.graph.target(edge)).fields.iter().map(|it| it.field.name.clone()).collect()
        });
        names
            .into_iter()
            .filter_map(|name| Some((name.clone(), *event.get(fields.name_before(edge, &name))?)))
            .collect()
    }

    fn member(&mut self, vertex: VertexId) {
        let mut event: Event = self.members.edges[&vertex].iter().flat_map(|&edge| self.brought(edge)).collect();
        let Some(function) = self.graph.function(vertex) else { return drop(self.events.insert(vertex, event)) };
        let head = self.members.heads[&vertex];
        if head == vertex {
            self.paces.insert(vertex, self.signal.paces);
            self.signal.paces += 1;
        }
        let (take, operands) = if head == vertex { self.operands(vertex, &mut event) } else { (None, Vec::new()) };
        let inputs = self.checked.fields.taken(vertex).iter().map(|name| event[name]).collect_vec();
        let outputs = match (function.yields, &inputs[..]) {
            (Yield::Slices, _) => self.slices(vertex, function, take, operands, &inputs),
            (_, &[input]) if operands.is_empty() && is_identity(function) => {
                take.into_iter().for_each(|count| self.add_pass(count, false));
                vec![input]
            }
            _ => self.in_loop(vertex, function, take, operands, inputs),
        };
        event.extend(function.outputs.iter().map(|output| output.name.clone()).zip(outputs));
        self.events.insert(vertex, event);
    }

    /// Replaces the fields of `event` that wait in queues by what comes out of those. It gives the work that counts the
    /// firings, and the loads of the new values that have no lane.
    fn operands(&mut self, vertex: VertexId, event: &mut Event) -> (Option<Work>, Vec<Load>) {
        let queues = &self.checked.queues;
        let is_transparent = queues.of(vertex).exactly_one().is_ok_and(|id| queues[id].is_transparent());
        let (pace, mut taken, mut loads) = (self.paces[&vertex], Vec::new(), Vec::new());
        for id in queues.of(vertex) {
            let Some((input, element)) = &queues[id].holds else { continue };
            let lane = if matches!(element.shape, Shape::Array(..)) {
                self.lane_of_wholes(event[&input.name], element)
            } else {
                self.lane(event[&input.name])
            };
            let value = self.value(&input.name, element, vertex, None);
            let lengths = queues[id].stream.lengths.clone();
            self.signal.values[value] =
                Value { element: element.clone(), lengths, lane: is_transparent.then_some(lane) };
            event.insert(input.name.clone(), value);
            taken.push((id, lane));
            loads.extend((!is_transparent).then_some(Load { value, from: Operand::Window(id, lane) }));
            for (index, stamp) in queues[id].stamps.iter().enumerate() {
                let supplied = event.get(&stamp.field.name).copied().filter(|_| stamp.kind != StampKind::Index);
                supplied.into_iter().for_each(|value| _ = self.lane(value));
                let value = self.value(&stamp.field.name, &stamp.field.ty, vertex, None);
                event.insert(stamp.field.name.clone(), value);
                loads.push(Load { value, from: Operand::Stamp(id, index, supplied) });
            }
        }
        let take = match taken[..] {
            [(_, lane)] if is_transparent => Some(Work::Count { pace, lane }),
            _ => Some(Work::Take { pace, queues: taken }),
        };
        (take, loads)
    }

    fn slices(
        &mut self,
        vertex: VertexId,
        function: &Function,
        take: Option<Work>,
        operands: Vec<Load>,
        inputs: &[ValueId],
    ) -> Vec<ValueId> {
        let mut operands: HashMap<ValueId, Load> = operands.into_iter().map(|load| (load.value, load)).collect();
        let mut load = |&value: &ValueId| operands.remove(&value).unwrap_or_else(|| self.item(value));
        let inputs = inputs.iter().map(&mut load).collect();
        let output = function.outputs.first().map(|output| self.value(&output.name, &output.ty, vertex, None));
        output.into_iter().for_each(|value| _ = self.lane(value));
        let work = Work::Slices { pace: self.paces[&self.members.heads[&vertex]], vertex, inputs, output };
        if function.error.is_some() {
            self.signal.ending.extend(take.into_iter().chain([work]));
        } else {
            take.into_iter().for_each(|take| self.add_take(take));
            self.add_pass(work, is_ordered(self.graph, vertex));
            self.note_states(function);
        }
        Vec::from_iter(output)
    }

    fn add_take(&mut self, take: Work) {
        let stores: BTreeSet<SlotId> =
            take.queues().flat_map(|id| SlotId::of_queue(id, &self.checked.queues[id])).collect();
        self.signal.passes.push(Pass { work: vec![take], is_ordered: !stores.is_empty(), stores });
    }

    fn note_states(&mut self, function: &Function) {
        let states = function.state_ids().filter(|id| !function.tuned_params().contains(id)).map(SlotId::State);
        if let Some(pass) = self.signal.passes.last_mut() {
            pass.stores.extend(states);
        }
    }

    /// Nodes with no state share a loop, and so do those with one. The first kind then vectorise, and run in parallel.
    fn in_loop(
        &mut self,
        vertex: VertexId,
        function: &Function,
        take: Option<Work>,
        operands: Vec<Load>,
        inputs: Vec<ValueId>,
    ) -> Vec<ValueId> {
        let (pace, is_ordered) = (self.paces[&self.members.heads[&vertex]], is_ordered(self.graph, vertex));
        let has_stamps = operands.iter().any(|load| matches!(load.from, Operand::Stamp(..)));
        take.into_iter().for_each(|take| self.add_take(take));
        let empty = Work::Loop { pace, loads: Vec::new(), firings: Vec::new(), keeps: Vec::new() };
        match self.signal.passes.last_mut() {
            // Stamps are taken one by one, in the turn of their queue.
            Some(last) if has_stamps => last.work.push(empty),
            Some(last)
                if last.is_ordered == is_ordered
                    && matches!(last.work[..], [Work::Loop { pace: own, .. }] if own == pace) => {}
            _ => self.add_pass(empty, is_ordered),
        }
        self.note_states(function);
        let (pass, mut added) = (self.signal.passes.len() - 1, operands);
        added.iter().for_each(|load| self.origins[load.value].pass = Some(pass));
        for &value in &inputs {
            if self.origins[value].pass != Some(pass) {
                added.push(self.item(value));
            }
        }
        let outputs = function.outputs.iter().map(|it| self.value(&it.name, &it.ty, vertex, Some(pass))).collect_vec();
        if let Some(Work::Loop { loads, firings, .. }) = self.signal.passes[pass].work.last_mut() {
            *loads = std::mem::take(loads).into_iter().chain(added).unique_by(|load| load.value).collect();
            firings.push(Firing { vertex, inputs, outputs: outputs.clone() });
        }
        outputs
    }

    /// Adds the loop for the events that leave the path at the pace of `head`.
    fn leave(&mut self, head: VertexId, needs: &Needs<'_>) {
        let (mut exits, mut arrivals) = (Vec::new(), HashMap::new());
        self.exits_in_order(head, &mut arrivals, &mut exits);
        let values = |edge: EdgeId| {
            needs.along(&[edge]).keys().map(|name| self.events[&self.graph.source(edge)][name]).collect()
        };
        let edges: Vec<(EdgeId, Vec<ValueId>)> = exits.into_iter().map(|edge| (edge, values(edge))).collect();
        let loads = edges.iter().flat_map(|it| &it.1).unique().map(|&value| self.item(value)).collect();
        self.signal.ending.extend((!edges.is_empty()).then_some(Work::Leave { pace: self.paces[&head], loads, edges }));
    }

    /// Depth first, as an event goes. It goes on from a join when it arrives there for the last time.
    fn exits_in_order(&self, vertex: VertexId, arrivals: &mut HashMap<VertexId, usize>, exits: &mut Vec<EdgeId>) {
        for &edge in self.graph[vertex].exits.get(NEXT).into_iter().flat_map(|exit| &exit.edges) {
            let target = self.graph.target(edge);
            match self.members.heads.get(&target) {
                None => exits.push(edge),
                Some(&head) if head == target => {}
                Some(_) => {
                    let count = arrivals.entry(target).and_modify(|count| *count += 1).or_insert(1);
                    if *count == self.members.edges[&target].len() {
                        self.exits_in_order(target, arrivals, exits);
                    }
                }
            }
        }
    }
}

/// Whether its body only gives back its one input, as that of a node which takes an array apart or renames a field does.
fn is_identity(function: &Function) -> bool {
    let (declared, Body::Inline(body, _)) = (function.as_declared(), &function.body) else { return false };
    let text = body.block.value.stmts.iter().map(|it| it.to_token_stream().to_string()).join(" ");
    let is_same = |output: &Field| function.fields().all(|input| input.ty.is_same(&output.ty));
    function.inputs.len() == 1
        && declared.fields().all(|input| *input.name == text)
        && matches!(&function.outputs[..], [only] if is_same(only))
}
