//! The reference interpreter. It keeps tokens in tables, with no bound on any, and fires whatever has its operands.
//!
//! Every event is a map of numbers, copied wherever it goes, and a loop is plain recursion.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use super::behaviour::{CONSTANT, digest, fails, hash, items, mix, output, pushes};
use super::model::{
    CLOSING, ERROR, FAILURE, FINAL, Failure, Field, Group, Inlet, Input, Intake, KEYS, Mode, Model, NEXT, Name, Role,
    Splay, Type,
};

type Event = HashMap<Name, Vec<u64>>;

/// Each element, with the event that brought it.
type Queue = VecDeque<(u64, Rc<Event>)>;

/// What a run has done.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Whether the run is an error, then its failures, drops and leftovers.
    pub counts: [u64; 4],
    /// Each firing, with the hash of what it saw.
    pub log: Vec<(usize, u64)>,
}

#[derive(Default)]
struct Tables {
    states: HashMap<usize, u64>,
    fired: HashMap<usize, u64>,
    /// By node and inlet.
    queues: HashMap<(usize, usize), Queue>,
    operands: HashMap<usize, HashMap<usize, Event>>,
    gathered: HashMap<usize, Vec<u64>>,
    /// By node and key: the value of a guard or a partition, an aggregate's entries, and what waits at each inlet of a join.
    held: HashMap<(usize, u64), u64>,
    entries: BTreeMap<(usize, u64), Vec<u64>>,
    unmatched: HashMap<(usize, u64), Vec<VecDeque<Event>>>,
    /// A node does not fire again while its last event is under way.
    firing: HashSet<usize>,
}

struct Run<'m> {
    model: &'m Model,
    tables: Tables,
    outcome: Outcome,
}

impl Model {
    /// What the flow must do.
    #[must_use]
    pub fn interpret(&self) -> Outcome {
        let mut run = Run { model: self, tables: Tables::default(), outcome: Outcome::default() };
        let with_role =
            |wanted: fn(Role) -> bool| (0..self.vertices.len()).filter(move |&id| wanted(self.vertices[id].role));
        for (id, inlet, input) in (0..self.vertices.len()).flat_map(|id| self.streams(id)) {
            let delay = input.stream.map_or(0, |stream| stream.delay);
            run.tables.queues.insert((id, inlet), vec![(0, Rc::default()); delay].into());
        }
        let mut seen = HashSet::new();
        with_role(|role| role == Role::Initial).for_each(|id| run.start(id, &mut seen));
        with_role(|role| role == Role::Initial).for_each(|id| run.fire(id, Event::new()));
        with_role(|role| matches!(role, Role::Source { .. } | Role::Door { .. } | Role::Final))
            .for_each(|id| run.start(id, &mut seen));
        for (id, vertex) in self.vertices.iter().enumerate() {
            let Role::Door { count } = vertex.role else { continue };
            for push in 0..count {
                let value = |field: &Field, index| {
                    if field.ty.is_borrowed() { CONSTANT } else { output(id as u64, push, index, 0) }
                };
                run.send(
                    id,
                    NEXT,
                    &vertex
                        .outputs
                        .iter()
                        .zip(0..)
                        .map(|(field, index)| (field.name, vec![value(field, index)]))
                        .collect(),
                );
            }
        }

        let mut sources: Vec<usize> = with_role(|role| matches!(role, Role::Source { .. })).collect();
        while let Some(&id) = sources.iter().min_by_key(|&&id| run.progress(id)) {
            let Role::Source { count, share } = self.vertices[id].role else { break };
            let fired = run.tables.fired.entry(id).or_default();
            if *fired == count {
                sources.retain(|&other| other != id && share.is_none());
            } else {
                *fired += 1;
                run.fire(id, Event::new());
            }
        }
        for id in with_role(|role| matches!(role, Role::Final | Role::Aggregate { .. })) {
            if self.vertices[id].role == Role::Final {
                run.fire(id, Event::new());
            }
            for key in 0..KEYS {
                run.send_value(id, key, FINAL, Event::new());
            }
        }
        let unmatched = run.tables.unmatched.values().flatten().map(VecDeque::len);
        run.outcome.counts[3] = run.tables.queues.values().map(Queue::len).chain(unmatched).sum::<usize>() as u64;
        run.outcome
    }

    /// The vertex, the inlet and the input of each of a node's queues.
    fn streams(&self, id: usize) -> impl Iterator<Item = (usize, usize, &Input)> {
        let vertex = &self.vertices[id];
        let inlets = if let Intake::Queues(inlets) = &vertex.intake { inlets.as_slice() } else { &[] };
        let input = |inlet: &Inlet| vertex.inputs.iter().find(|input| input.field.name == inlet.names[0]);
        inlets.iter().enumerate().filter_map(move |(number, inlet)| Some((id, number, input(inlet)?)))
    }
}

impl Run<'_> {
    /// How far a source has come, in sixths of its share.
    fn progress(&self, id: usize) -> u64 {
        let share = if let Role::Source { share: Some(share), .. } = self.model.vertices[id].role { share } else { 1 };
        self.tables.fired.get(&id).map_or(0, |fired| fired * 6 / share)
    }

    /// Fires what the delays allow, each node after its successors.
    fn start(&mut self, id: usize, seen: &mut HashSet<usize>) {
        if seen.insert(id) {
            self.model.vertices[id].exits.iter().flatten().for_each(|&next| self.start(next, seen));
            if self.model.streams(id).next().is_some() {
                self.fire_while_ready(id);
            }
        }
    }

    fn send(&mut self, from: usize, exit: usize, event: &Event) {
        let model = self.model;
        for &id in &model.vertices[from].exits[exit] {
            let first = || model.vertices[id].inputs[0].field.name;
            let inlet_of = |inlets: &[Inlet]| inlets.iter().position(|inlet| inlet.from.contains(&from)).unwrap();
            match &model.vertices[id].intake {
                Intake::Each => self.fire(id, event.clone()),
                Intake::Items => {
                    for &item in &event[&first()] {
                        self.fire(id, event.clone().into_iter().chain([(first(), vec![item])]).collect());
                    }
                    self.finish_gathers(id, event);
                }
                Intake::Gather(_) => self.tables.gathered.entry(id).or_default().extend(&event[&first()]),
                Intake::Join { inlets, .. } => {
                    let operands = self.tables.operands.entry(id).or_default();
                    operands.insert(inlet_of(inlets), event.clone());
                    if operands.len() == inlets.len() {
                        let operands = std::mem::take(operands);
                        let own = operands
                            .iter()
                            .map(|(&inlet, event)| (inlets[inlet].names[0], event[&inlets[inlet].names[0]].clone()));
                        let all = operands.values().flat_map(Event::clone).chain(own).collect();
                        self.fire(id, all);
                    }
                }
                Intake::Matched(inlets) => {
                    let waiting = self
                        .tables
                        .unmatched
                        .entry((id, event[&first()][0]))
                        .or_insert_with(|| vec![VecDeque::new(); inlets.len()]);
                    waiting[inlet_of(inlets)].push_back(event.clone());
                    if !waiting.iter().any(VecDeque::is_empty) {
                        let all = waiting.iter_mut().filter_map(VecDeque::pop_front).flatten().collect();
                        self.fire(id, all);
                    }
                }
                Intake::Queues(inlets) => {
                    let (inlet, shared) = (inlet_of(inlets), Rc::new(event.clone()));
                    let elements = event[&inlets[inlet].names[0]].iter().map(|&element| (element, shared.clone()));
                    self.tables.queues.entry((id, inlet)).or_default().extend(elements);
                    self.fire_while_ready(id);
                }
            }
        }
        for (id, vertex) in model.vertices.iter().enumerate() {
            if matches!(vertex.intake, Intake::Join { fork, .. } if fork == from) {
                self.outcome.counts[2] +=
                    u64::from(self.tables.operands.remove(&id).is_some_and(|operands| !operands.is_empty()));
            }
        }
    }

    fn fire_while_ready(&mut self, id: usize) {
        let (model, Intake::Queues(inlets)) = (self.model, &self.model.vertices[id].intake) else { return };
        if !self.tables.firing.insert(id) {
            return;
        }
        while model.streams(id).all(|(_, inlet, input)| self.tables.queues[&(id, inlet)].len() >= input.field.size()) {
            let mut event = Event::new();
            for (_, inlet, input) in model.streams(id) {
                let queue = self.tables.queues.entry((id, inlet)).or_default();
                let beside = inlets[inlet].names[1..]
                    .iter()
                    .map(|&name| (name, queue[0].1.get(&name).cloned().unwrap_or(vec![0])));
                event.extend(beside);
                event
                    .insert(input.field.name, queue.iter().take(input.field.size()).map(|element| element.0).collect());
                queue.drain(..input.stream.map_or(1, |stream| stream.step));
            }
            self.fire(id, event);
        }
        self.tables.firing.remove(&id);
    }

    fn finish_gathers(&mut self, splay: usize, event: &Event) {
        for (id, vertex) in self.model.vertices.iter().enumerate() {
            if matches!(vertex.intake, Intake::Gather(own) if own == splay) {
                let gathered = (vertex.inputs[0].field.name, self.tables.gathered.remove(&id).unwrap_or_default());
                self.fire(id, event.clone().into_iter().chain([gathered]).collect());
            }
        }
    }

    /// Does nothing unless `id` is an aggregate that has this key.
    fn send_value(&mut self, id: usize, key: u64, exit: usize, mut event: Event) {
        let vertex = &self.model.vertices[id];
        if let (Role::Aggregate { last, closes }, Some(entries)) = (vertex.role, self.tables.entries.get(&(id, key))) {
            let most = entries.iter().rev().take(last.unwrap_or(usize::MAX)).copied().max().unwrap_or_default();
            event.extend([(vertex.outputs[0].name, vec![key]), (vertex.outputs[1].name, vec![most])]);
            let is_closed = closes && exit == NEXT && most > CLOSING;
            if is_closed {
                self.tables.entries.remove(&(id, key));
            }
            self.send(id, exit, &event);
            if is_closed {
                self.send(id, FINAL, &event);
            }
        }
    }

    fn fire(&mut self, id: usize, mut event: Event) {
        let vertex = &self.model.vertices[id];
        let see = |Input { field, .. }: &Input| {
            if field.group == Group::One { event[&field.name][0] } else { digest(event[&field.name].iter().copied()) }
        };
        let mut seen: Vec<u64> = vertex.inputs.iter().map(see).collect();
        if vertex.is_choice() {
            let line = if vertex.role == Role::Choice { seen[0] % vertex.exits.len() as u64 } else { seen[0].min(1) };
            let exit = usize::try_from(line).unwrap();
            self.outcome.counts[2] += u64::from(vertex.exits[exit].is_empty());
            return self.send(id, exit, &event);
        }
        if let Role::Aggregate { .. } = vertex.role {
            self.tables.entries.entry((id, seen[0] % KEYS)).or_default().push(seen[0] % self.model.entry_modulus());
            return self.send_value(id, seen[0] % KEYS, NEXT, event);
        }
        let held = vertex.keyed.map(|keyed| self.tables.held.entry((id, seen[keyed.by] % KEYS)).or_default());
        if !self.model.is_order_blind {
            seen.extend(vertex.state.map(|state| *self.tables.states.entry(state).or_default()));
            seen.extend(held.as_deref());
        }
        seen.extend(self.tables.fired.get(&id));
        let hash = hash(id, &seen);
        self.outcome.log.push((id, hash));
        held.into_iter().for_each(|held| *held = mix(*held, hash));
        for input in vertex.inputs.iter().filter(|input| input.mode == Mode::Mutable) {
            event.insert(input.field.name, vec![mix(event[&input.field.name][0], hash)]);
        }
        let state = vertex
            .state
            .map(|state| *self.tables.states.entry(state).and_modify(|old| *old = mix(*old, hash)).or_default());

        let has_failed = vertex.failure.is_some() && fails(hash);
        let count = match vertex.splay {
            Some(Splay::Eager) => pushes(hash),
            _ if has_failed => 0,
            Some(Splay::Whole) => pushes(hash),
            None => 1,
        };
        let of_input = vertex.lender().map(|input| event[&input.field.name][0]);
        let lent = of_input.or(state.filter(|_| !vertex.has_borrowed_input())).unwrap_or(CONSTANT);
        for push in 0..count {
            let mut next = if vertex.passes_rest { event.clone() } else { Event::new() };
            for (index, &field @ Field { name, ty, group }) in vertex.outputs.iter().enumerate() {
                let element = |item| match ty {
                    Type::Reference | Type::View => lent,
                    Type::Countdown if vertex.inputs.iter().any(|input| input.field.name == name) => {
                        event[&name][0] - 1
                    }
                    Type::Countdown => output(hash, push, index, item) % 4,
                    Type::Number | Type::Token => output(hash, push, index, item),
                };
                let size = if let Group::VArray(_) = group { items(hash) } else { field.size() };
                next.insert(name, (0..size).map(element).collect());
            }
            self.send(id, NEXT, &next);
        }
        if has_failed {
            self.outcome.counts[0] |= u64::from(vertex.failure == Some(Failure::Unhandled));
            self.outcome.counts[1] += 1;
            event.insert(ERROR, vec![hash]);
            self.send(id, FAILURE, &event);
        } else if vertex.splay.is_some() {
            self.finish_gathers(id, &event);
        }
    }
}
