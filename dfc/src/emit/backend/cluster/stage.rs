//! One stage on a cluster: its structs, and what the runtime calls.

use super::host::{Cluster, combiner, receiver, tag};
use super::lanes::inline;
use crate::emit::backend::station::{MoreFields, Station};
use crate::emit::emitter::Emitter;
use crate::ir::{Arrivals, EntryKind, Function, State};
use crate::place::{Place, stage_after};
use crate::plan::SlotId;
use crate::prelude::*;
use crate::types::wire;

/// Puts code into a method of a stage, as [`Station::with_worker`] does.
type WithWorker<'w> = &'w dyn Fn(&TokenStream) -> TokenStream;

impl Cluster {
    pub fn stage(&self, station: &Station<'_>, all: &[Station<'_>]) -> TokenStream {
        let (emitter, place, [more, for_worker]) = (station.emitter, station.place, self.more_fields(station, all));
        let tail = self.tail(station, all);
        let with_worker = |work: &TokenStream| {
            let counts = tail.map(|tail| tail.add_counts(&quote!(@worker.@tail)));
            station.with_worker(&for_worker, &quote!(#work #counts))
        };
        let structs =
            station.structs(&self.sites.kind(place).to_string(), &quote!(@Sender<'stage>), &more, &for_worker);
        let main = match place {
            Place::Stage(_) => Some(self.receive(station, &with_worker)),
            _ => (emitter.periods().next().is_some() || emitter.ring().is_some())
                .then(|| Self::feed(station, &with_worker)),
        };
        let releases: Vec<TokenStream> = (self.combiners(station))
            .map(|(id, _)| (combiner(id), receiver(&emitter.plan.crossings[id]), tag(emitter.plan, id, true)))
            .map(|(combiner, stage, tag)| quote!(if @stage == #stage { self.#combiner.release(@out, #stage, #tag); }))
            .chain(tail.map(|_| quote!(self.@tail.release(@stage, @out);)))
            .collect();
        let release = (!releases.is_empty())
            .then(|| quote!(fn release(&mut self, @stage: usize, @out: @Sender<'_>) { #(#releases)* }));
        let joins = station.vertices.iter().filter_map(|&it| emitter.graph.function(it));
        let joins =
            joins.filter(|it| it.descriptor.arrivals == Arrivals::Operand(0) || !it.descriptor.leads.is_empty());
        let tables: Vec<&Ident> =
            joins.flat_map(Function::all_states).map(|state| &emitter.slots[SlotId::State(state)].name).collect();
        let loads = (!tables.is_empty())
            .then(|| quote!(fn join_loads(&self) -> @Vec<@JoinLoad> { [#(@JoinLoad::of(self.#tables.held(), self.#tables.lead(0))),*].into() }));
        let (first, last) = (emitter.first_routines().into_iter(), emitter.entry_routines(EntryKind::Final));
        let entries: BTreeSet<RoutineId> =
            first.chain(last).filter(|&id| emitter.plan.routines[id].place == Some(place)).collect();
        let (app, name) = (emitter.app(), station.name());
        let entries = entries.into_iter().map(|id| self.entry(station, id, &with_worker));
        let lend = (self.sites.stages.is_tail(place)).then(|| {
            let (events, worker) = (station.events(), station.worker(&for_worker));
            quote!(fn events<'stage>(&'stage mut self, @out: @Sender<'stage>) -> #events<'stage, 'stage, #app> { #worker })
        });
        let entries: TokenStream = entries.chain(lend).collect();
        let entries =
            (!entries.is_empty()).then(|| quote!(#[allow(unused)] impl<#app: Nodes> #name<'_, #app> { #entries }));
        quote!(#structs #[allow(unused)] impl<#app: Nodes> @ClusterStage for #name<'_, #app> { #main #release #loads } #entries)
    }

    /// The methods of a feeder. Its turn ends early once all its sources have given way.
    fn feed(station: &Station<'_>, with_worker: WithWorker<'_>) -> TokenStream {
        let (emitter, period) = (station.emitter, station.call_period());
        let sources = emitter.periods().map(|period| period.sources[0].0).collect_vec();
        let gives_way = sources.iter().any(|&source| emitter.gives_way(source));
        let sources = sources.iter().map(|&source| &emitter.slots[SlotId::Source(source)].name).collect_vec();
        let turn = if gives_way {
            quote!(let mut @goes_on = true; for _ in 0..@periods { @goes_on = #period; if !(@goes_on && (#(@worker.#sources.is_busy())||*)) { break; } })
        } else {
            quote!(let @goes_on = (0..@periods).all(|_| #period);)
        };
        let work = with_worker(&turn);
        let is_idle = gives_way.then(|| quote!(fn is_idle(&self) -> bool { !(#(self.#sources.is_busy())||*) }));
        let attend = emitter.alarm().zip(station.check_alarm()).map(|(alarm, check)| {
            let work = with_worker(&quote!(#check;));
            quote!(fn attend(&mut self, @most: ::core::time::Duration, @out: @Sender<'_>) -> @Option<::core::time::Duration> { #work @Some(self.@shared.#alarm.patience(@most)) })
        });
        quote!(fn feed(&mut self, @periods: u64, @out: @Sender<'_>) -> bool { #work @goes_on } #is_idle #attend)
    }

    /// Each crossing whose events this stage combines, with the table that they are for.
    fn combiners<'s>(&'s self, station: &'s Station<'_>) -> impl Iterator<Item = (CrossingId, &'s State)> {
        let graph = station.emitter.graph;
        let own = self.target.plan.crossings.iter_enumerated().filter(|(_, it)| it.from == station.place);
        own.filter_map(|(id, crossing)| Some((id, &graph.program.states[self.combined(graph, crossing)?])))
    }

    /// What the stage and its workers have besides slots. The stage owns its combiners, and its workers borrow them.
    fn more_fields(&self, station: &Station<'_>, all: &[Station<'_>]) -> [MoreFields; 2] {
        let [mut own, mut for_worker]: [MoreFields; 2] = Default::default();
        let (app, lanes) = (station.emitter.app(), if self.has_lanes(station) { quote!(@lanes) } else { quote!(1) });
        if let Some(tail) = self.tail(station, all) {
            let (name, events) = (tail.name(), tail.events());
            own.add(&quote!(@tail), &quote!(#name<'flow, #app>), &inline(tail));
            for_worker.add(&quote!(@tail), &quote!(#events<'stage, 'stage, #app>), &quote!(self.@tail.events(@out)));
        }
        if let (Place::Stage(stage), Some(_)) = (station.place, self.divided(station.emitter.graph, station.place)) {
            let stage = number(stage);
            own.add(&quote!(@first_partition), &quote!(usize), &quote!(@lane * link.lanes(#stage).1));
            for_worker.add(&quote!(@first_partition), &quote!(usize), &quote!(self.@first_partition));
        }
        for (id, State { initial, merge, .. }) in self.combiners(station) {
            let (name, value) = (combiner(id), merge.as_ref().map(|merge| &merge.value));
            own.add(&name, &quote!(@Combiner<#value>), &quote!(@Combiner::new(#initial, link, #lanes)));
            for_worker.add(&name, &quote!(&'stage mut @Combiner<#value>), &quote!(&mut self.#name));
        }
        [own, for_worker]
    }

    /// Fires the stage for each event of a block.
    fn receive(&self, station: &Station<'_>, with_worker: WithWorker<'_>) -> TokenStream {
        let (emitter, plan) = (station.emitter, station.emitter.plan);
        let arms = plan.crossings.iter_enumerated().filter(|(_, crossing)| crossing.to == station.place).map(
            |(id, crossing)| {
                let names = emitter.passenger_names(crossing);
                let gets = crossing.fields.iter().map(|it| {
                    if self.is_pointer(crossing, &it.ty) {
                        quote!(@out.pointer(@block.get()?))
                    } else if it.ty.is_word() {
                        let ty = it.ty.referent();
                        quote!(@block.get_word::<#ty>())
                    } else {
                        wire::get_field(&quote!(@block), &it.ty)
                    }
                });
                let arguments = crossing.fields.iter().zip(names.clone());
                let arguments = arguments.map(|(it, name)| {
                    if it.ty.is_reference() && !it.ty.is_text_or_bytes() { quote!(&#name) } else { quote!(#name) }
                });
                let call = station.call(crossing.routine, arguments);
                let [tag, combined_tag] = [false, true].map(|it| tag(plan, id, it));
                let merge = self.combined(emitter.graph, crossing).map(|state| {
                    let table = station.slot(SlotId::State(state));
                    let name = &*emitter.graph.program.states[state].name.text;
                    quote!(#combined_tag => #table.merge(#name, @block.get()?)?,)
                });
                quote!(#tag => { #(let #names = #gets?;)* #call; } #merge)
            },
        );
        let streaks = station.borrowed.iter().filter(|_| self.sites.stages.is_tail(station.place));
        let streaks = streaks.map(|&id| station.slot(id));
        let work = quote! {
            #(#streaks.skip_ahead();)*
            while @out.goes_on()? && !@block.is_empty() {
                match @block.get::<u32>()? { #(#arms)* @tag => ::dfc_runtime::internal::unknown_tag(@tag)?, }
            }
        };
        let work = with_worker(&work);
        quote!(fn receive(&mut self, @block: &mut @Decoder<'_>, @out: @Sender<'_>) -> @Result<(), @Trouble> { #work @Ok(()) })
    }

    /// The slot that the caller of a routine of the start or the end fills: with a partition, or with all entries.
    fn given_slot(&self, emitter: Emitter<'_>, vertex: VertexId) -> Option<SlotId> {
        let partition = emitter.partitions_of_entry(vertex).map(|_| SlotId::Partition(vertex));
        partition.or(self.collected(emitter.graph, vertex).map(|_| SlotId::Entries(vertex)))
    }

    /// The method that runs a routine of the start or the end.
    fn entry(&self, station: &Station<'_>, routine: RoutineId, with_worker: WithWorker<'_>) -> TokenStream {
        let emitter = station.emitter;
        let given = self.given_slot(emitter, emitter.plan.routines[routine].vertex).map(|id| &emitter.slots[id]);
        let slot = given.iter().map(|it| &it.name);
        let (ty, call) = (given.iter().map(|it| &it.ty), station.call(routine, []));
        let name = &emitter.names.routines[routine];
        let work = with_worker(&quote!(#(@worker.#slot = @given;)* #call;));
        quote!(fn #name(&mut self, @out: @Sender<'_> #(, @given: #ty)*) { #work })
    }

    /// The body of `perform`, once `@shared` is bound.
    pub fn perform(&self, emitter: Emitter<'_>, stations: &[Station<'_>]) -> TokenStream {
        // A feeder takes a copy of its tail, which comes after it.
        let bindings = stations.iter().rev().map(|it| self.bind(it, &self.more_fields(it, stations)[0]));
        let at = |place| stations.iter().find(|station| station.place == place);
        let feeders = [0, 1]
            .map(|it| at(Place::Feeder(it)).map(Station::local).map_or(quote!(@None), |local| quote!(@Some(&#local))));
        let stages = stations.iter().filter(|it| matches!(it.place, Place::Stage(_))).map(Station::local);
        let fire = |routine: RoutineId| Some(self.fire(at(emitter.plan.routines[routine].place?)?, routine));
        let start = emitter.first_routines().into_iter().filter_map(|routine| {
            let (fire, name) = (fire(routine)?, emitter.once_in_a_job(routine));
            Some(name.map_or(fire.clone(), |name| quote!(if self.checkpoints.fires(#name) { #fire })))
        });
        let checkpoint = emitter.checkpoint_routines().into_iter().filter_map(fire);
        let finish = emitter.entry_routines(EntryKind::Final).filter_map(fire);
        quote! {
            #(#bindings)*
            let session = @Session::new(link, [#(#feeders),*], &[#(&#stages),*]);
            match task {
                @Task::Start => { #(#start)* }
                @Task::Sources => session.feed(),
                @Task::Checkpoint => { #(#checkpoint)* }
                @Task::Finish => { #(#finish)* }
            }
        }
    }

    /// Fires a routine of the start or the end in each process where it belongs.
    fn fire(&self, station: &Station<'_>, routine: RoutineId) -> TokenStream {
        let (emitter, local, later) = (station.emitter, station.local(), number(stage_after(station.place)));
        let (vertex, method) = (emitter.plan.routines[routine].vertex, &emitter.names.routines[routine]);
        let local = match station.place {
            Place::Stage(stage) if self.has_lanes(station) => {
                let stage = number(stage);
                if emitter.partitions_of_entry(vertex).is_some() {
                    quote!(#local[partition / link.lanes(#stage).1])
                } else {
                    quote!(#local[0])
                }
            }
            _ => quote!(#local),
        };
        let fire = |process: TokenStream, given: TokenStream| quote!(session.fire(#process, #later, |out| #local.get().#method(out, #given)););
        if let Some(count) = emitter.partitions_of_entry(vertex) {
            let fire = fire(quote!(@Some(partition)), quote!(partition));
            return quote!(for partition in 0..#count { #fire });
        }
        let Some(table) = self.collected(emitter.graph, vertex).map(|state| &emitter.slots[SlotId::State(state)].name)
        else {
            return fire(if station.place == Place::Feeder(1) { quote!(@None) } else { quote!(@Some(0)) }, quote!());
        };
        let fire = fire(quote!(@Some(0)), quote!(::core::mem::take(&mut entries)));
        quote!(let mut entries = link.collect(&#local.get().#table.read().to_vec()); #fire)
    }
}
