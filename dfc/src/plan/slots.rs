//! The table of everything that a flow keeps besides the fields of an event. The generated structs, the merging of
//! workers' counts and the snapshots of a persisted job all follow from it.

use syn::ext::IdentExt;

use super::{Plan, SlotId};
use crate::analysis::{Checked, Holder, Queue, Schedule, Stamp, StampKind};
use crate::ir::{Claims, Field, Graph, IsRequired, Shape, Split, State};
use crate::place::Unit;
use crate::prelude::*;
use crate::rust::{Namer, camel_case, local_name};
use crate::types::Ty;
use crate::types::ty::room_for;

pub struct Slot {
    pub name: Ident,
    /// Its type and its constant first value. Those of a [`Home::Routine`] depend on the plan, and are empty.
    pub ty: TokenStream,
    pub initial: TokenStream,
    /// The unit that uses the slot. A state can have many users, and so has no owner.
    pub owner: Option<Unit>,
    pub home: Home,
    pub span: Lifespan,
    /// Whether a commit of a persisted job has to save the slot, if it saves it at all.
    pub snapshot: Option<IsRequired>,
}

/// Where a slot is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// A field of `Flow` of this name. `Windows` has the queues that a node borrows from while other routines run.
    State,
    Tables,
    Memory,
    Windows,
    /// Only the structs of workers have the slot.
    Worker,
    /// A local variable of the routine that needs it first.
    Routine,
}

/// For how long a slot's contents matter, and so how the copies that workers have of it are merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifespan {
    /// There is one, which its stage borrows.
    Run,
    /// From one output of a splay to the next. An ordered stage borrows it, since those can come in several batches.
    Splay,
    /// Each worker has its own copy, and throws it away.
    Event,
    /// Each worker has its own counter, and the counters are added up.
    Count,
    /// A worker that does not see every event in order has its own, and the runtime puts them in order.
    Streak,
}

/// The fields that the structs of routines have besides slots.
const FIXED_FIELDS: [&str; 10] =
    ["locks", "memory", "meter", "nodes", "out", "progress", "shared", "state", "stop", "waits"];

pub struct Slots {
    pub rows: BTreeMap<SlotId, Slot>,
    /// For each queue, the most that any executor's schedule needs, since they all share it.
    pub capacities: IndexVec<QueueId, u64>,
    /// The capacity that each queue falls back to if rustc finds its elements large.
    least_capacities: IndexVec<QueueId, u64>,
    pub has_param_in_state: bool,
    /// For each vertex, how the names of its slots and routines begin.
    stems: Vec<String>,
}

impl Slots {
    pub fn stem(&self, vertex: VertexId) -> &str {
        &self.stems[vertex.index()]
    }

    /// The capacity of a queue in generated code.
    pub fn capacity(&self, id: QueueId, queue: &Queue) -> TokenStream {
        room_for(queue.holds.iter().map(|(_, element)| element), self.least_capacities[id], self.capacities[id])
    }

    pub fn has(&self, id: SlotId) -> bool {
        self.rows.contains_key(&id)
    }

    pub fn at(&self, home: Home) -> impl Iterator<Item = (SlotId, &Slot)> {
        self.rows.iter().filter(move |(_, slot)| slot.home == home).map(|(&id, slot)| (id, slot))
    }

    /// `plans` are those that run on the calling thread, and so use the flow's own structs.
    pub fn new(checked: &Checked, schedules: &[&Schedule], plans: &[&Plan]) -> Self {
        let (graph, mut stems) = (&checked.graph, Namer::default());
        let wanted = graph.net.node_weights().map(|vertex| local_name(&vertex.name.text, "node"));
        let stems = wanted.map(|name| stems.fresh(&name).unraw().to_string());
        let capacity = |id| schedules.iter().map(|schedule| schedule.capacities[id]).max().unwrap_or(0);
        let mut least_capacities = index_vec![0; checked.queues.all.len()];
        for channel in schedules.iter().flat_map(|it| &it.domains).flat_map(|domain| &domain.channels) {
            least_capacities[channel.queue] = (channel.capacity - channel.spare).max(least_capacities[channel.queue]);
        }
        let capacities = checked.queues.all.indices().map(capacity).collect();
        let has_param_in_state = graph.program.used_states().any(|(_, it)| it.is_param && !it.is_table());
        let slots =
            Self { has_param_in_state, least_capacities, rows: BTreeMap::new(), capacities, stems: stems.collect() };
        let mut table = Builder { graph, slots, namer: Namer::default() };
        table.states();
        for (id, queue) in checked.queues.all.iter_enumerated() {
            table.queue(id, queue, plans.iter().any(|plan| plan.lent.contains(&SlotId::Queue(id))));
        }
        table.structures(checked);
        for path in &plans[0].signals.paths {
            let ty = made(&lanes_type(graph, &table.slots, path.root).into_token_stream(), None);
            table.add(SlotId::Lanes(path.root), Unit::Vertex(path.root), "lanes", ty, Home::Memory, Lifespan::Event);
            // No stage has a use for them.
            table.slots.rows.entry(SlotId::Lanes(path.root)).and_modify(|slot| slot.owner = None);
        }
        let buffers: HashSet<VertexId> = plans.iter().flat_map(|plan| &plan.buffers).copied().collect();
        graph.live().iter().for_each(|&vertex| table.vertex(vertex, buffers.contains(&vertex)));
        table.slots
    }
}

impl std::ops::Index<SlotId> for Slots {
    type Output = Slot;

    fn index(&self, id: SlotId) -> &Slot {
        &self.rows[&id]
    }
}

struct Builder<'a> {
    graph: &'a Graph,
    slots: Slots,
    namer: Namer,
}

/// A type, and the constant that is its first value.
type Made = (TokenStream, TokenStream);

/// The type `base<arguments>`, and its `const fn new`.
fn made(base: &TokenStream, arguments: Option<TokenStream>) -> Made {
    let arguments = arguments.into_iter();
    (quote!(#base #(<#arguments>)*), quote!(#base::new()))
}

impl Builder<'_> {
    fn name(&mut self, wanted: &str) -> Ident {
        self.namer
            .fresh_beside(wanted, |name| FIXED_FIELDS.contains(&name) || self.graph.program.words.is_reserved(name))
    }

    /// Adds a slot that is named after its owner, as in `parse_failures`.
    fn add(&mut self, id: SlotId, owner: Unit, what: &str, (ty, initial): Made, home: Home, span: Lifespan) {
        let name = self.name(&format!("{}_{what}", self.slots.stem(owner.vertex())));
        self.slots.rows.insert(id, Slot { name, ty, initial, owner: Some(owner), home, span, snapshot: None });
    }

    fn states(&mut self) {
        let saved: HashMap<StateId, IsRequired> = self.graph.persistence.saved.iter().copied().collect();
        for (id, state @ State { ty, initial, .. }) in self.graph.program.used_states() {
            let slot = Slot {
                name: self.name(&local_name(&state.name.text, "state")),
                ty: state.partitions().map(number).map_or(ty.clone(), |count| quote!([#ty; #count])),
                initial: initial.clone().unwrap_or_default(),
                owner: None,
                home: if state.is_table() { Home::Tables } else { Home::State },
                span: Lifespan::Run,
                snapshot: saved.get(&id).copied(),
            };
            self.slots.rows.insert(SlotId::State(id), slot);
        }
    }

    fn queue(&mut self, id: QueueId, queue: &Queue, is_lent: bool) {
        let (element, owner) = (or_unit(queue.holds.iter().map(|(_, element)| element)), Unit::Operands(queue.vertex));
        let capacity = self.slots.capacity(id, queue);
        let [window, step] = [queue.stream.window, queue.stream.step].map(number);
        let ty = if queue.is_window() {
            made(&quote!(@Window), Some(quote!(#element, #capacity, #window, #step)))
        } else {
            made(&quote!(@Fifo), Some(quote!(#element, #capacity, #window)))
        };
        let what = format!("{}_queue", local_name(queue.field(), "token"));
        let home = if is_lent { Home::Windows } else { Home::Memory };
        self.add(SlotId::Queue(id), owner, &what, ty, home, Lifespan::Run);
        // The oldest event may be partly consumed, and a delay has an entry of its own.
        let smallest = queue.supplies.iter().map(|supply| supply.count).min().unwrap_or(1);
        let capacity = number(self.slots.capacities[id].div_ceil(smallest) + 2);
        for (index, Stamp { field: Field { name, ty, .. }, kind }) in queue.stamps.iter().enumerate() {
            let what = format!("{}_stamps", local_name(name, "field"));
            let ty = match kind {
                StampKind::First => made(&quote!(@Stamps), Some(quote!(#ty, #capacity))),
                StampKind::Tags => made(&quote!(@Tags), Some(quote!(#ty, #capacity))),
                StampKind::Index => made(&quote!(@WindowIndex), None),
            };
            self.add(SlotId::Stamps(id, index), owner, &what, ty, home, Lifespan::Run);
        }
    }

    /// The slots of gathers, loops and joins.
    fn structures(&mut self, Checked { graph, fields, holds, .. }: &Checked) {
        for (id, gather) in graph.gathers.iter_enumerated() {
            let owner = Unit::Vertex(gather.collect);
            for (index, (input, item)) in graph.gathered_inputs(gather.node).enumerate() {
                let collection = |lifetime: &str| match (
                    item.with_lifetime(lifetime),
                    fixed_size(gather.bound, &input.ty).map(number),
                ) {
                    (item, Some(size)) => made(&quote!(@VArray), Some(quote!(#item, #size))),
                    (item, None) => made(&quote!(@Buffer), Some(quote!(#item))),
                };
                if item.borrows {
                    let ty = collection(&Holder::Gather(id).lifetime());
                    self.add(SlotId::Collection(id, index), owner, "collection", ty, Home::Routine, Lifespan::Event);
                }
                if !item.borrows || fixed_size(gather.bound, &input.ty).is_none() {
                    let slot = SlotId::Gathered(id, index);
                    self.add(slot, owner, "gathered", collection("static"), Home::Memory, Lifespan::Splay);
                }
            }
        }
        for (id, found) in graph.loops.iter_enumerated() {
            let (head, work) = (Unit::Vertex(found.members[0]), work_type(graph, id));
            self.add(SlotId::Work(id), head, "work", Default::default(), Home::Routine, Lifespan::Event);
            if found.has_worklist {
                let lifetime = holds.holders.get(&Holder::Loop(id)).map(|_| quote!(<'static>));
                let ty = made(&quote!(@Worklist), Some(quote!(#work #lifetime)));
                self.add(SlotId::Worklist(id), head, "worklist", ty, Home::Memory, Lifespan::Event);
            }
        }
        for (&vertex, fork) in graph.forks() {
            let owner = Unit::Operands(vertex);
            for inlet in 0..fields.inlets(vertex).len() {
                let slot = SlotId::Operand(vertex, inlet);
                self.add(slot, owner, "operand", Default::default(), Home::Routine, Lifespan::Event);
            }
            if fork.can_skip {
                let counter = made(&quote!(@Join), None);
                self.add(SlotId::Skipped(vertex), owner, "join", counter, Home::Memory, Lifespan::Count);
            }
        }
    }

    fn vertex(&mut self, vertex: VertexId, has_buffer: bool) {
        let (graph, function) = (self.graph, self.graph.function(vertex));
        let mut add = |id: fn(VertexId) -> SlotId, what, ty, home, span| {
            self.add(id(vertex), Unit::Vertex(vertex), what, ty, home, span);
        };
        let count = || (quote!(u64), quote!(0));
        if (0..graph[vertex].exits.len()).any(|exit| graph.drops(vertex, exit)) {
            add(SlotId::Dropped, "dropped", count(), Home::Memory, Lifespan::Count);
        }
        if graph.can_cut_splay(vertex) || graph.is_loop_head(vertex) || graph.awaits(vertex) {
            add(SlotId::CutOff, "cut_off", count(), Home::Memory, Lifespan::Count);
        }
        let Some(function) = function else { return };
        if function.is_source() {
            add(SlotId::Source, "source", made(&quote!(@Source), None), Home::Memory, Lifespan::Run);
        }
        if function.error.is_some() {
            add(SlotId::Failures, "failures", count(), Home::Memory, Lifespan::Count);
        }
        if graph.is_unhandled(vertex) {
            add(SlotId::Streak, "streak", made(&quote!(@Streak), None), Home::Memory, Lifespan::Streak);
        }
        if has_buffer {
            let ty = made(&quote!(@Buffer), Some(function.output_type(&str::to_owned)));
            add(SlotId::Buffer, "outputs", ty, Home::Memory, Lifespan::Event);
        }
        if graph.partitions(vertex).is_some() {
            let home = if function.entry().is_some() { Home::Memory } else { Home::Worker };
            add(SlotId::Partition, "partition", (quote!(usize), quote!(0)), home, Lifespan::Event);
        }
        if let Some(Claims { keys_type, .. }) = function.descriptor.claims.as_ref().filter(|_| function.locks()) {
            add(SlotId::Keys, "keys", (quote!(@Option<#keys_type>), quote!(@None)), Home::Worker, Lifespan::Event);
        }
        let split = function.states().find_map(|(state, _)| graph.program.states[state].split());
        if let Some(Split { entry, .. }) = split.filter(|_| function.entry().is_some()) {
            add(SlotId::Entries, "entries", made(&quote!(@Vec), Some(entry.clone())), Home::Worker, Lifespan::Event);
        }
    }
}

/// The enum of what a loop puts aside.
pub fn work_type(graph: &Graph, id: LoopId) -> Ident {
    let head = camel_case(&graph[graph.loops[id].members[0]].name.text);
    let name = format!("{head}Loop{}Work", if graph.loops.len() > 1 { (id + 1).to_string() } else { String::new() });
    graph.program.words.own_type(&name)
}

/// The struct of the lanes of the signal path that starts at `root`.
pub fn lanes_type(graph: &Graph, slots: &Slots, root: VertexId) -> Ident {
    graph.program.words.own_type(&format!("{}Lanes", camel_case(slots.stem(root))))
}

/// A slice with a larger bound is gathered on the heap, to keep it off the stack.
pub const LONGEST_FIXED_SLICE: u64 = 4096;

/// The size of the V array that up to `bound` items are gathered in for an `input`, unless they are gathered in a `Vec`.
pub fn fixed_size(bound: Option<u64>, input: &Ty) -> Option<u64> {
    match input.referent().shape {
        Shape::VArray(_, size) => size,
        Shape::Slice(_) => bound.filter(|&bound| bound <= LONGEST_FIXED_SLICE),
        _ => None,
    }
}
