//! One stage on threads: its structs, and what the runtime calls.

use proc_macro2::Literal;

use super::{Line, partition_groups};
use crate::emit::backend::station::{MoreFields, Station};
use crate::emit::emitter::Claiming;
use crate::emit::names::numbered_local;
use crate::ir::{Division, EntryKind, Function, Graph, GuardKind};
use crate::place::{Order, Passage, Place, stage_after};
use crate::plan::SlotId;
use crate::prelude::*;

impl Line<'_> {
    pub fn stage(&self, station: &Station<'_>) -> TokenStream {
        if let Some(pieces) = self.threads.stages.pieces.filter(|_| station.place == Place::Feeder(0)) {
            return self.divider(station, pieces);
        }
        let (emitter, place, more) = (station.emitter, station.place, self.worker_fields(station));
        let (app, name, sent) = (emitter.app(), station.name(), self.item_type(stage_after(place), &quote!('batch)));
        let out =
            if let Place::Stage(_) = place { quote!(@Outlet<'stage, #sent>) } else { quote!(@Inlet<'stage, #sent>) };
        let structs =
            station.structs(&self.threads.stages.kind(place).to_string(), &out, &MoreFields::default(), &more);
        let methods = match place {
            Place::Stage(index) => return [structs, self.in_line(station, index, &more)].into_iter().collect(),
            Place::Feeder(_) => {
                let attend = station.emitter.alarm().zip(station.check_alarm()).map(|(alarm, check)| {
                    quote!(let @done = @done.or_else(|| self.@shared.@pipeline.run().attend(self.@shared.#alarm, || _ = #check));)
                });
                let (feed, release_rivals) = (self.feed(station), self.release_rivals(station));
                let work = station.with_worker(&more, &quote!(#feed #attend #release_rivals));
                quote!(fn feed(&mut self, @periods: u64, @out: @Inlet<'_, #sent>) -> @Option<u64> { #work @done })
            }
            Place::Detached => {
                let last = self.threads.stages.orders.len();
                let job = self.threads.item_name(emitter, last);
                let (arms, claims) = (self.arms(station, last), self.routing(last, place));
                let work = station
                    .with_worker(&more, &[quote!(match @item { #arms }), self.report(station)].into_iter().collect());
                quote!(fn fire(&mut self, @item: #job, @out: @Inlet<'_, #sent>) { #work } fn claims(@item: &#job) -> @Option<@Vec<@Claim>> { #claims })
            }
        };
        quote!(#structs #[allow(unused)] impl<#app: Nodes> #name<'_, #app> { #methods })
    }

    /// The arenas of a stage, each with the type that it keeps: values that later stages borrow, and copies that arrive in a box.
    pub fn arenas(&self, place: Place) -> Vec<(TokenStream, TokenStream)> {
        let plan = self.emitter.plan;
        let values = plan.arenas.iter().enumerate().filter(|(_, arena)| arena.0 == place);
        let values =
            values.map(|(index, arena)| (numbered_local("arena", index), plan.variables[arena.1].ty.to_token_stream()));
        let arriving = plan.crossings.iter_enumerated().filter(|(_, crossing)| crossing.to == place);
        let boxes = arriving.flat_map(|(id, crossing)| {
            crossing.fields.iter().enumerate().map(move |(index, field)| (id, index, field))
        });
        let boxes =
            boxes.filter(|(.., field)| field.passage == Passage::Boxed && field.lasts).map(|(id, index, field)| {
                let referent = field.ty.referent();
                (box_arena(id, index), quote!(@Box<#referent>))
            });
        let pieces = self.threads.stages.pieces.iter().filter(|_| place == Place::Stage(0)).map(|it| {
            let ty = &self.emitter.slots[SlotId::State(it.state)].ty;
            (quote!(@pieces), quote!(@Unique<#ty>))
        });
        values.chain(boxes).chain(pieces).collect()
    }

    /// What a worker has besides slots: the arenas, and the states that it claims keys of.
    fn worker_fields(&self, station: &Station<'_>) -> MoreFields {
        let (emitter, mut more) = (station.emitter, MoreFields::default());
        for (name, ty) in self.arenas(station.place) {
            more.add(&name, &quote!(&'batch @Arena<#ty>), &quote!(&@arenas.#name));
        }
        for (state, ty, _) in claimed_states(emitter.graph, &station.vertices) {
            let name = &emitter.slots[SlotId::State(state)].name;
            more.add(name, &quote!(&'stage #ty), &quote!(self.@shared.#name));
        }
        if station.vertices.iter().any(|&vertex| emitter.host.claiming(emitter, vertex) == Claiming::Waiting) {
            more.add(&quote!(locks), &quote!(&'stage dyn @Lock), &quote!(self.@shared.@pipeline));
        }
        more
    }

    fn in_line(&self, station: &Station<'_>, index: usize, more: &MoreFields) -> TokenStream {
        let (emitter, name, app) = (station.emitter, station.name(), station.emitter.app());
        let [items, sent] = [index, index + 1].map(|index| self.item_type(index, &quote!('static)));
        let (item, out) = (self.item_type(index, &quote!('item)), self.item_type(index + 1, &quote!('batch)));
        let (names, types): (Vec<_>, Vec<_>) = self.arenas(station.place).into_iter().unzip();
        let arenas = (!names.is_empty()).then(|| emitter.own_type(&format!("Stage{}Arenas", station.number)));
        let definition =
            arenas.as_ref().map(|arenas| quote! {
                struct #arenas { #(#names: @Arena<#types>),* }

                impl ::core::default::Default for #arenas { fn default() -> Self { Self { #(#names: @Arena::default()),* } } }
            });
        let passing = self.crossings_in(index).filter(|(_, it)| it.to != station.place).map(|(id, _)| id).collect_vec();
        let variants = passing.iter().map(|&id| &emitter.names.crossings[id]);
        let passes = passing.iter().map(|&id| self.pass_on(index, id));
        let (own, any_item) = (self.threads.item_name(emitter, index), self.item_type(index, &quote!('_)));
        let (pass, otherwise) = (!passing.is_empty())
            .then(|| {
                let lets_pass = self.threads.stages.detached_depth > 0;
                let methods = quote! {
                    const LETS_PASS: bool = #lets_pass;

                    fn passes(@item: &#any_item) -> bool { ::core::matches!(@item, #(#own::#variants { .. })|*) }

                    #[inline]
                    fn pass<'item: 'batch, 'batch>(@item: #item, @copies: &'batch @Copies, @out: &mut @Outlet<'_, #out>) {
                        match @item { #(#passes)* _ => {} }
                    }
                };
                (methods, quote!(@item => Self::pass(@item, @copies, &mut @worker.out),))
            })
            .unzip();
        let routing = self.routing(index, station.place);
        let routing = match self.threads.stages.orders[index] {
            Order::Keyed(_) => Some(quote!(fn partition(@item: &#any_item) -> usize { #routing })),
            Order::Guarded(_) => Some(quote!(fn claims(@item: &#any_item) -> @Option<@Vec<@Claim>> { #routing })),
            Order::Free | Order::Total => None,
        };
        let (arms, report, arenas) = (self.arms(station, index), self.report(station), or_unit(arenas));
        let pace = self.with_join_inputs(
            station,
            |index, table, operand| quote!(#table.pace(#operand, self.@shared.@pipeline.pacing(#index));),
        );
        let piece = self.threads.stages.pieces.filter(|_| index == 0).map(|it| self.fire_piece(station, it));
        let work = quote!(for @item in @items { if @worker.out.is_halted() { break; } match @item { #piece #arms #otherwise } });
        let work = station.with_worker(more, &quote!(#pace #work #report));
        quote! {
            #definition

            #[allow(unused)]
            impl<#app: Nodes> @Stage for #name<'_, #app> {
                type In = #items;
                type Out = #sent;
                type Arenas = #arenas;

                fn fire<'item: 'batch, 'batch>(
                    &mut self,
                    @items: impl ::core::iter::IntoIterator<Item = #item>,
                    (@copies, @arenas): (&'batch @Copies, &'batch #arenas),
                    @out: @Outlet<'_, #out>,
                ) where Self: 'batch { #work }

                #routing
                #pass
            }
        }
    }

    /// The arms that take up the items of an enum that are for this stage.
    fn arms(&self, station: &Station<'_>, index: usize) -> TokenStream {
        let (emitter, graph) = (station.emitter, station.emitter.graph);
        let arms =
            self.crossings_in(index).filter(|(_, crossing)| crossing.to == station.place).map(|(id, crossing)| {
                let (pattern, values) = self.unpack(index, id);
                let values = crossing.fields.iter().zip(values).enumerate().map(|(index, (field, value))| {
                    match (field.passage, box_arena(id, index)) {
                        (Passage::Boxed, arena) if field.lasts => quote!(&**@worker.#arena.keep(#value)),
                        (Passage::Boxed, _) => quote!(&*#value),
                        _ => value,
                    }
                });
                let call = station.call(crossing.routine, values);
                let key = self.threads.routed_to(graph, crossing).and_then(|vertex| {
                    let is_claimed = self.threads.stages.claims_ahead(graph, vertex);
                    let id = if is_claimed { SlotId::Keys(vertex) } else { SlotId::Partition(vertex) };
                    let value = if is_claimed { quote!(@Some(@key)) } else { quote!(@key) };
                    let name = &emitter.slots.rows.get(&id)?.name;
                    Some(quote!(@worker.#name = #value;))
                });
                key.map_or(quote!(#pattern => #call,), |key| quote!(#pattern => { #key #call }))
            });
        arms.collect()
    }

    /// The partition of `@item` or its claims, by its routing key. An item that only passes through has neither.
    fn routing(&self, index: usize, place: Place) -> TokenStream {
        let (graph, name) = (self.emitter.graph, self.threads.item_name(self.emitter, index));
        let is_keyed = self.threads.stages.keyed(place).is_some();
        let arms =
            self.crossings_in(index).filter(|(_, crossing)| crossing.to == place).filter_map(|(id, crossing)| {
                let (vertex, variant) = (self.threads.routed_to(graph, crossing)?, &self.emitter.names.crossings[id]);
                let value = if is_keyed {
                    let width = partition_groups(graph, vertex).filter(|&(_, width)| width > 1);
                    let width = width.map(|(_, width)| number(width)).into_iter();
                    quote!(*@key #(/ #width)*)
                } else {
                    let wrapper = &graph.descriptor(vertex)?.claims.as_ref()?.wrapper;
                    quote!(@Some(#wrapper::claims(@key)))
                };
                Some(quote!(#name::#variant { @key, .. } => #value,))
            });
        let otherwise = if is_keyed { quote!(0) } else { quote!(@None) };
        quote!(match @item { #(#arms)* _ => #otherwise })
    }

    /// Binds `@done` to the number of periods that a feeder has run, or to `None` if it has ended.
    fn feed(&self, station: &Station<'_>) -> TokenStream {
        let (emitter, period) = (station.emitter, station.call_period());
        let doors = emitter.graph.entries_of(EntryKind::Door);
        let doors = doors.filter(|&door| self.threads.stages.of(door) == Some(station.place));
        let arms: Vec<TokenStream> = doors
            .map(|door| {
                let (pattern, values) = emitter.door_event(door);
                let arguments = emitter.door_arguments(door).into_iter().map(|index| values[index].clone());
                let call = station.call(emitter.plan.entries[&door], arguments);
                quote!(@Some(#pattern) => { #call; true })
            })
            .collect();
        if emitter.block_source().is_some() {
            // A block never waits, so its items can go on together unless another node here might.
            let is_alone = station.vertices.iter().filter(|&&it| !emitter.graph.is_builtin(it)).count() == 1;
            let (hold, release) =
                is_alone.then(|| (quote!(@worker.out.hold();), quote!(@worker.out.release();))).unzip();
            return quote!(#hold let @done = #period; #release);
        }
        // This counts the periods before the end too, which is then noticed in a turn of its own.
        if arms.is_empty() && (emitter.graph.has_checkpoints || !self.join_inputs.is_empty()) {
            return quote! {
                let mut @done = 0;
                while @done < @periods && @worker.out.goes_on(@done) && #period { @done += 1; }
                let @done = (@done > 0).then_some(@done);
            };
        }
        if arms.is_empty() {
            return quote!(let @done = (0..@periods).all(|_| #period).then_some(@periods););
        }
        let feed = |period| quote!(let @done = self.@shared.@doorway.feed(self.@shared.@pipeline.run(), @periods, |@event| match @event { @None => #period, #(#arms)* }););
        if self.join_inputs.is_empty() {
            return feed(period);
        }
        let feed = feed(quote!({ let @goes_on = #period; @rounds += u64::from(@goes_on); @goes_on }));
        quote!(let mut @rounds = 0; #feed @worker.out.note_rounds(@rounds);)
    }

    /// The statement that keeps other sources of a keyed join from waiting for a feeder that has only doors or timers left.
    fn release_rivals(&self, station: &Station<'_>) -> Option<TokenStream> {
        let Place::Feeder(feeder) = station.place else { return None };
        let (emitter, graph) = (station.emitter, station.emitter.graph);
        let has_doors = graph.entries_of(EntryKind::Door).any(|it| self.threads.stages.of(it) == Some(station.place));
        let is_rival = self.join_inputs.iter().any(|input| input.all_feeders.contains(&feeder));
        let sources = emitter.periods().map(|period| station.slot(SlotId::Source(period.sources[0].0))).collect_vec();
        let note = quote!(@worker.out.note_sources_ended(););
        (is_rival && (has_doors || emitter.ring().is_some()))
            .then(|| if sources.is_empty() { note } else { quote!(if #(!#sources.is_live())&&* { #note }) })
    }

    /// The statements by which a worker tells the runtime of its failures in a row, and of how full its joins are.
    fn report(&self, station: &Station<'_>) -> TokenStream {
        let streaks =
            self.streaks.iter().enumerate().filter(|(_, it)| it.0 == station.place).map(|(index, &(_, id))| {
                let (index, name) = (number(index), &self.emitter.slots[id].name);
                quote!(@worker.out.add_streak(#index, @worker.#name);)
            });
        let leads = self.with_join_inputs(
            station,
            |index, table, operand| quote!(self.@shared.@pipeline.note_lead(#index, #table.lead(#operand));),
        );
        streaks.chain([leads]).collect()
    }

    /// A `statement` for each join input of the stage, from its index, its table, and its number at that table.
    fn with_join_inputs(
        &self,
        station: &Station<'_>,
        statement: impl Fn(Literal, TokenStream, Literal) -> TokenStream,
    ) -> TokenStream {
        let own = self.join_inputs.iter().enumerate().filter(|(_, input)| input.place == station.place);
        own.map(|(index, it)| statement(number(index), station.slot(SlotId::State(it.table)), number(it.operand)))
            .collect()
    }
}

fn box_arena(crossing: CrossingId, field: usize) -> TokenStream {
    numbered_local(&format!("boxes_{}", crossing + 1), field)
}

/// The states that `vertices` claim keys of, each with the type in which threads share it.
pub fn claimed_states<'g>(graph: &'g Graph, vertices: &[VertexId]) -> Vec<(StateId, &'g TokenStream, GuardKind)> {
    let states: BTreeSet<StateId> =
        vertices.iter().filter_map(|&it| graph.function(it)).flat_map(Function::claimed).map(|it| it.0).collect();
    let shared = |state: StateId| {
        if let Division::Claimed(ty, kind) = &graph.program.states[state].scope {
            Some((state, ty, *kind))
        } else {
            None
        }
    };
    states.into_iter().filter_map(shared).collect()
}
