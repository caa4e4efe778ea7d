//! The two structs of a stage. One borrows the stage's slots for the run. A worker makes the other from it, whose methods
//! are the stage's routines.

use crate::diagnostic::list;
use crate::emit::emitter::Emitter;
use crate::emit::names::numbered_local;
use crate::place::{Hop, Place, Stages};
use crate::plan::{Argument, Crossing, Home, Lifespan, Slot, SlotId};
use crate::prelude::*;
use crate::rust::field_value;

pub struct Station<'a> {
    /// It writes the routines of this stage.
    pub emitter: Emitter<'a>,
    pub place: Place,
    /// The number that `dfc explain` gives it.
    pub number: usize,
    /// The slots that the stage borrows from the flow, and those that each worker has its own of.
    pub borrowed: Vec<SlotId>,
    pub own: Vec<SlotId>,
    /// The tables that each worker has its own of. They are variables beside it.
    pub local: Vec<SlotId>,
    /// The borrowed slots that a worker keeps on its own stack, if rustc finds them small. In the flow they lie side by side,
    /// so other threads would keep taking their cache line away.
    held: Vec<SlotId>,
    pub params: BTreeSet<SlotId>,
    pub vertices: Vec<VertexId>,
}

/// Fields that an executor adds to a struct: their declarations, and their values. Each ends in a comma.
#[derive(Default)]
pub struct MoreFields {
    pub declared: TokenStream,
    pub values: TokenStream,
}

impl MoreFields {
    pub fn add(&mut self, name: &impl ToTokens, ty: &TokenStream, value: &TokenStream) {
        self.declared.extend(quote!(#name: #ty,));
        self.values.extend([field_value(name, value), quote!(,)]);
    }
}

/// One for each stage, in order. With `is_alone`, one thread runs each stage, which then has the claimed states to itself.
pub fn stations<'a>(emitter: Emitter<'a>, stages: &Stages, is_alone: bool) -> Vec<Station<'a>> {
    let station = |(place, number)| {
        let emitter = Emitter { place: Some(place), ..emitter };
        (
            Some(place),
            Station {
                emitter,
                place,
                number,
                borrowed: Vec::new(),
                own: Vec::new(),
                local: Vec::new(),
                held: Vec::new(),
                params: BTreeSet::new(),
                vertices: Vec::new(),
            },
        )
    };
    let mut stations: BTreeMap<Option<Place>, Station<'_>> = stages.all().into_iter().zip(1..).map(station).collect();
    for (vertex, function) in emitter.graph.live_functions() {
        let Some(station) = stations.get_mut(&stages.of(vertex)) else { continue };
        let claimed = function.claimed().map(|(state, _)| state).filter(|_| is_alone);
        station.borrowed.extend(function.state_ids().chain(claimed).map(SlotId::State));
        station.params.extend(emitter.graph.params(vertex).map(SlotId::State));
        station.vertices.push(vertex);
    }
    for (&id, slot) in emitter.slots.rows.iter().filter(|(_, slot)| slot.home != Home::Routine) {
        let Some(station) = stations.get_mut(&slot.owner.and_then(|owner| stages.place(owner))) else { continue };
        let is_borrowed = match slot.span {
            Lifespan::Run => true,
            Lifespan::Splay => stages.is_exclusive(station.place),
            Lifespan::Streak => is_alone || stages.is_exclusive(station.place) && stages.keyed(station.place).is_none(),
            Lifespan::Event | Lifespan::Count => false,
        };
        if is_borrowed { station.borrowed.push(id) } else { station.own.push(id) }
    }
    // The feeder has the whole input, and each item of the first stage is a piece of it.
    let whole = stages.pieces.iter().flat_map(|it| [SlotId::State(it.state), SlotId::Source(it.source)]).collect_vec();
    let tables: HashSet<SlotId> = stages.local_tables.values().map(|&id| SlotId::State(id)).collect();
    for station in stations.values_mut() {
        station.borrowed.sort();
        station.borrowed.dedup();
        station.local.extend(station.borrowed.extract_if(.., |id| tables.contains(id)));
        station.own.extend(
            station.borrowed.extract_if(.., |id| whole.contains(id)).filter(|it| matches!(it, SlotId::Source(_))),
        );
        station.borrowed.extend(whole.iter().filter(|_| station.place == Place::Feeder(0)));
        let is_held =
            |id: &SlotId| may_be_small(emitter, *id) && !whole.contains(id) && !emitter.plan.lent.contains(id);
        station.held = station.borrowed.iter().copied().filter(is_held).collect();
    }
    stations.into_values().collect()
}

/// Whether the slot is a state of the user's that could be a number, an iterator or the head of a vector.
fn may_be_small(emitter: Emitter<'_>, id: SlotId) -> bool {
    let SlotId::State(state) = id else { return false };
    let state = &emitter.graph.program.states[state];
    state.value.is_some() && !state.is_param && state.partitions().is_none()
}

/// The variable for a worker's own table, or for a state that it holds.
pub fn local_table(id: SlotId) -> TokenStream {
    let SlotId::State(state) = id else { unreachable!("a table is a state") };
    numbered_local("local", state.index())
}

/// The struct of what all stages share, and the statement that binds it as `@shared` in a method of `Flow`.
pub fn shared_struct(
    emitter: Emitter<'_>,
    stations: &[Station<'_>],
    stop: &TokenStream,
    mut more: MoreFields,
) -> [TokenStream; 2] {
    for id in stations.iter().flat_map(|station| station.own_of(Lifespan::Count)) {
        let (Slot { name, ty, .. }, place) = (&emitter.slots[id], emitter.place_in_flow(id));
        more.add(name, &quote!(@Total<'flow, #ty>), &quote!(@Total::new(&mut #place)));
    }
    for &id in stations.iter().flat_map(|station| &station.params).sorted().dedup() {
        let Slot { name, ty, .. } = &emitter.slots[id];
        more.add(name, &quote!(&'flow #ty), &emitter.borrow(id));
    }
    if emitter.gauges.is_some() {
        more.add(&quote!(meter), &quote!(&'flow @Instruments), &quote!(self.instruments.get()));
    }
    let (app, name, MoreFields { declared, values }) = (emitter.app(), emitter.own_type("Shared"), more);
    let definition = quote! {
        /// What all stages share.
        struct #name<'flow, #app> { nodes: &'flow #app, stop: @StopFlag<'flow>, #declared }
    };
    [definition, quote!(let @shared = &#name { nodes: &self.nodes, stop: @StopFlag::of(#stop), #values };)]
}

impl Station<'_> {
    pub fn name(&self) -> Ident {
        self.emitter.own_type(&format!("Stage{}", self.number))
    }

    /// The variable that holds it in a method of `Flow`.
    pub fn local(&self) -> Ident {
        format_ident!("stage_{}", self.number)
    }

    pub fn own_of(&self, span: Lifespan) -> impl Iterator<Item = SlotId> {
        self.own.iter().copied().filter(move |&id| self.emitter.slots[id].span == span)
    }

    fn unlent(&self) -> impl Iterator<Item = SlotId> {
        self.borrowed.iter().chain(&self.local).copied().filter(|id| !self.emitter.plan.lent.contains(id))
    }

    /// Both structs. `kind` says how the stage runs, and `out` is the type that its routines send to.
    pub fn structs(&self, kind: &str, out: &TokenStream, more: &MoreFields, for_worker: &MoreFields) -> TokenStream {
        let (emitter, name, number) = (self.emitter, self.name(), self.number);
        let (app, shared) = (emitter.app(), emitter.own_type("Shared"));
        let events = self.events();
        let nodes = self.vertices.iter().map(|&it| &emitter.graph[it].name).unique_by(|it| &it.text);
        let nodes = list(nodes.take(8).map(|name| format!("`{name}`")), "and");
        let docs = docs::line(&format!("Stage {number}, {kind}{}{nodes}.", if nodes.is_empty() { "" } else { ": " }));
        let borrowed = emitter.references(self.borrowed.clone(), &quote!('flow));
        let unlent = [
            emitter.references(self.params.clone(), &quote!('batch)),
            emitter.references(self.unlent(), &quote!('stage)),
        ]
        .concat();
        let (own, types): (Vec<_>, Vec<_>) =
            self.own.iter().map(|&id| &emitter.slots[id]).map(|slot| (&slot.name, &slot.ty)).unzip();
        let meter = emitter.measured(quote!(meter: &'batch @Instruments,));
        let (more, for_worker) = (&more.declared, &for_worker.declared);
        let (period, routines) = (matches!(self.place, Place::Feeder(_)).then(|| emitter.period()), emitter.routines());
        quote! {
            #docs
            struct #name<'flow, #app> { @shared: &'flow #shared<'flow, #app>, #(#borrowed,)* #more }

            struct #events<'batch, 'stage, #app> {
                nodes: &'batch #app,
                #meter
                out: #out,
                stop: @StopFlag<'stage>,
                #(#unlent,)*
                #(#own: #types,)*
                #for_worker
            }

            #[allow(unused)]
            impl<'batch, #app: Nodes> #events<'batch, '_, #app> { #period #routines }
        }
    }

    /// The stage's own struct, in a method of `Flow`.
    pub fn value(&self, more: &MoreFields) -> TokenStream {
        let (name, borrows, more) = (self.name(), self.emitter.borrows(self.borrowed.clone()), &more.values);
        quote!(#name { @shared, #(#borrows,)* #more })
    }

    /// For a method of the stage: binds `@worker`, which sends to `@out`, runs `work`, and adds up what it has counted.
    pub fn with_worker(&self, more: &MoreFields, work: &TokenStream) -> TokenStream {
        let (tables, shared): (Vec<_>, Vec<_>) =
            self.local.iter().map(|&id| (local_table(id), &self.emitter.slots[id].name)).unzip();
        let (worker, counts) = (self.worker(more), self.add_counts(&quote!(@worker)));
        let (held, homes): (Vec<_>, Vec<_>) =
            self.held.iter().map(|&id| (local_table(id), &self.emitter.slots[id].name)).unzip();
        quote! {
            #(let mut #tables = self.@shared.#shared.local();)*
            #(let mut #held = ::dfc_runtime::local!(self.#homes);)*
            let mut @worker = #worker;
            #work
            #counts
        }
    }

    /// The statements that add what `worker` has counted to the flow's counts.
    pub fn add_counts(&self, worker: &TokenStream) -> TokenStream {
        let counts = self.own_of(Lifespan::Count).map(|id| &self.emitter.slots[id].name);
        quote!(#(self.@shared.#counts.add(&#worker.#counts);)*)
    }

    /// The name of the struct that a worker makes.
    pub fn events(&self) -> Ident {
        self.emitter.own_type(&format!("Stage{}Events", self.number))
    }

    /// That struct, in a method of the stage that has `@out`.
    pub fn worker(&self, more: &MoreFields) -> TokenStream {
        let (emitter, more, events) = (self.emitter, &more.values, self.events());
        let meter = emitter.measured(quote!(meter: self.@shared.meter,));
        let (own, initial): (Vec<_>, Vec<_>) =
            self.own.iter().map(|&id| &emitter.slots[id]).map(|slot| (&slot.name, &slot.initial)).unzip();
        let name = |id| &emitter.slots[id].name;
        let out = field_value(&identifier("out"), emitter.graph.program.words.own_local("out".to_owned()));
        let params = self.params.iter().copied().map(name);
        let unlent = self.unlent().map(|id| field_value(name(id), self.reference(id)));
        quote! {
            #events {
                nodes: self.@shared.nodes, #meter #out, stop: self.@shared.stop, #(#params: self.@shared.#params,)*
                #(#unlent,)* #(#own: #initial,)* #more
            }
        }
    }

    /// A slot that the stage borrows, once `@worker` has been made.
    pub fn slot(&self, id: SlotId) -> TokenStream {
        let name = &self.emitter.slots[id].name;
        if self.emitter.plan.lent.contains(&id) { self.reference(id) } else { quote!(@worker.#name) }
    }

    fn reference(&self, id: SlotId) -> TokenStream {
        let name = &self.emitter.slots[id].name;
        if self.local.contains(&id) {
            let table = local_table(id);
            quote!((&mut #table))
        } else if self.held.contains(&id) {
            let state = local_table(id);
            quote!((&mut *#state))
        } else {
            quote!(self.#name)
        }
    }

    pub fn call(&self, routine: RoutineId, fields: impl IntoIterator<Item = TokenStream>) -> TokenStream {
        let lent = self.emitter.plan.routines[routine].stores.iter().map(|&id| self.slot(id));
        let (callee, arguments) = (&self.emitter.names.routines[routine], fields.into_iter().chain(lent));
        quote!(@worker.#callee(#(#arguments),*))
    }

    /// The call that fires what is due by the clock, if this stage has the alarm.
    pub fn check_alarm(&self) -> Option<TokenStream> {
        let lent = self.emitter.lent_to_alarm().into_iter().map(|id| self.slot(id));
        self.emitter.ring().map(|_| quote!(@worker.check_alarm(#(#lent),*)))
    }

    /// The call that gives each source of a feeder a turn. That is a block of at most `@periods`, if the source gives blocks.
    pub fn call_period(&self) -> TokenStream {
        let lent = self.emitter.lent_to_periods().into_iter().map(|id| self.slot(id));
        match self.emitter.block_source() {
            Some(_) => quote!(@worker.periods(@periods #(, #lent)*)),
            None => quote!(@worker.period(#(#lent),*)),
        }
    }
}

impl<'a> Emitter<'a> {
    /// The names of the fields of an event on `crossing`. They are those of the parameters that receive them.
    pub fn passenger_names(self, crossing: &'a Crossing) -> impl Iterator<Item = &'a Ident> + Clone {
        self.plan.routines[crossing.routine].parameters.iter().map(move |&id| &self.names.variables[id])
    }

    /// Of `values`, which are the fields of an event on `crossing`, those that feed the node that it goes to.
    pub fn arguments_of_taker(self, crossing: &Crossing, values: &[Argument]) -> Vec<Argument> {
        let (fields, [_, taker]) = (&self.checked.fields, crossing.hop.ends(self.graph));
        let value_of = |name| {
            let name = if let Hop::Edge(edge) = crossing.hop { fields.name_before(edge, name) } else { name };
            crossing.fields.iter().position(|field| field.field == *name).map(|index| values[index])
        };
        fields.taken(taker.vertex()).iter().filter_map(value_of).collect()
    }
}
