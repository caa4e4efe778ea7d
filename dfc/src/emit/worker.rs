//! The struct that events pass through at one place, and how a worker makes it from the flow's parts.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::Emitter;
use super::memory::{Keeping, Member};
use super::threads::{anchor_name, sent_by};
use crate::ir::Function;
use crate::place::{Place, Stages, Unit};
use crate::plan::{RoutineId, Store};
use crate::resolve::GuardId;
use crate::syntax::ast::GuardKind;

/// Writes the code for the places of a plan with cuts.
#[derive(Clone, Copy)]
pub struct Workers<'a> {
    /// For the sequential plan, which decides where the flow keeps its parts.
    pub main: Emitter<'a>,
    pub cut: Emitter<'a>,
    pub stages: &'a Stages,
}

/// The counts that workers add up and the flow then takes over, each with whether it is a join's.
pub type Counts = Vec<(Ident, bool)>;

/// What a place works with.
pub struct PlaceParts {
    pub place: Place,
    /// Whether it gets one partition of its state at a time.
    pub is_keyed: bool,
    /// Members of the flow's memory that it borrows, and those that each worker has its own of.
    pub borrowed: Vec<Member>,
    pub own: Vec<Member>,
    /// Its states, and those of its queues that are lent.
    stores: Vec<Store>,
    pub anchors: Vec<usize>,
    guards: BTreeSet<GuardId>,
    /// Whether one of its nodes waits for guards on its own thread.
    waits_for_guards: bool,
}

impl<'a> Workers<'a> {
    pub fn at(self, place: Place) -> Emitter<'a> {
        Emitter { place: Some(place), ..self.cut }
    }

    pub fn parts(self, place: Place) -> PlaceParts {
        let (graph, plan, is_here) = (self.cut.graph, self.cut.plan, |unit| self.stages.place(unit) == Some(place));
        let (borrowed, mut own): (_, Vec<Member>) =
            self.cut.members().into_iter().filter(|member| is_here(member.unit)).partition(|member| {
                match member.keeping {
                    Keeping::Always | Keeping::Queue(_) => true,
                    Keeping::BetweenItems => self.stages.is_exclusive(place),
                    Keeping::Streak => {
                        self.cut.sites.is_some()
                            || self.stages.is_exclusive(place) && self.stages.keyed(place).is_none()
                    }
                    Keeping::WithinEvent | Keeping::ForTask | Keeping::Count { .. } => false,
                }
            });
        let here = || graph.live().iter().copied().filter(|&vertex| is_here(Unit::Vertex(vertex)));
        let locking =
            here().filter(|&vertex| graph.function(vertex).is_some_and(Function::locks) && self.cut.sites.is_none());
        let (claimed, waiting): (Vec<_>, Vec<_>) = locking.partition(|&vertex| self.stages.claims_ahead(graph, vertex));
        own.extend(claimed.into_iter().map(|vertex| self.cut.keys_member(vertex)));
        own.extend(
            self.stages
                .keyed(place)
                .filter(|&vertex| graph.shuffle(vertex).is_some())
                .map(|vertex| self.cut.partition_member(vertex)),
        );
        let nodes = graph
            .live()
            .iter()
            .filter(|&&vertex| is_here(Unit::Vertex(vertex)))
            .filter_map(|&vertex| graph.function(vertex));
        let is_own_queue = |store: &Store| matches!(store, &Store::Queue(id) if is_here(Unit::Operands(self.cut.checked.queues[id].vertex)));
        let mut stores: Vec<Store> =
            nodes.clone().flat_map(|function| function.states().map(|(state, _)| Store::State(state))).collect();
        stores.extend(plan.lent.iter().copied().filter(is_own_queue));
        let mut guards: BTreeSet<_> = nodes.flat_map(|function| function.guards.iter().map(|it| it.guard)).collect();
        // On a cluster, one place has a guard to itself.
        if self.cut.sites.is_some() {
            stores
                .extend(std::mem::take(&mut guards).into_iter().map(|id| Store::State(graph.program.guards[id].state)));
        }
        stores.sort();
        stores.dedup();
        let anchors = (0..plan.anchors.len()).filter(|&anchor| plan.anchors[anchor].0 == place).collect();
        PlaceParts {
            place,
            is_keyed: self.stages.keyed(place).is_some(),
            borrowed,
            own,
            stores,
            anchors,
            guards,
            waits_for_guards: !waiting.is_empty(),
        }
    }

    fn type_names(self, place: Place) -> [Ident; 2] {
        let name = match place {
            Place::Feeder(number) => format!("Feeder{}", number + 1),
            Place::Stage(number) => format!("Stage{}", number + 1),
            Place::Detached => "Detached".to_owned(),
        };
        let name = if self.cut.sites.is_some() { format!("Cluster{name}") } else { name };
        [name.clone(), format!("{name}Memory")].map(|name| self.cut.names.free_type(name))
    }

    pub fn worker(self, parts: &PlaceParts) -> TokenStream {
        let place = parts.place;
        let (emitter, [name, memory]) = (self.at(place), self.type_names(place));
        let (names, plan, app) = (emitter.names, emitter.plan, &emitter.names.app);
        let borrowed = parts.borrowed.iter().map(|Member { name, ty, .. }| quote!(#name: &'stage mut #ty));
        let own = parts.own.iter().map(|Member { name, ty, .. }| quote!(#name: #ty));
        let anchors = parts.anchors.iter().map(|&anchor| {
            let (name, ty) = (anchor_name(anchor), &plan.variables[plan.anchors[anchor].1].ty.syntax);
            let anchor = names.item("dfc_runtime::internal::Anchor");
            quote!(#name: &'batch #anchor<#ty>)
        });
        let lifetimes =
            [(!parts.anchors.is_empty()).then(|| quote!('batch)), (!parts.borrowed.is_empty()).then(|| quote!('stage))];
        let lifetimes: Vec<TokenStream> = lifetimes.into_iter().flatten().collect();
        let lifetimes = (!lifetimes.is_empty()).then(|| quote!(<#(#lifetimes),*>));
        let states = parts.stores.iter().filter(|store| !plan.lent.contains(store)).map(|&store| {
            let (name, ty) = (&names.stores[&store], emitter.store_type(store));
            quote!(#name: &'stage mut #ty)
        });
        let out = names.item(match place {
            _ if emitter.sites.is_some() => "dfc_runtime::internal::Sender",
            Place::Stage(_) => "dfc_runtime::internal::Outlet",
            _ => "dfc_runtime::internal::Inlet",
        });
        let item = emitter.on_thread().map(|_| emitter.item_type(sent_by(place))).into_iter();
        let flag = names.item("dfc_runtime::internal::StopFlag");
        let is_feeder = matches!(place, Place::Feeder(_));
        let period = is_feeder.then(|| emitter.period());
        let guards = parts.guards.iter().map(|&id| {
            let (name, ty) =
                (&names.stores[&Store::State(emitter.graph.program.guards[id].state)], emitter.shared_guard_type(id));
            quote!(#name: &'stage #ty)
        });
        let locks = parts
            .waits_for_guards
            .then(|| names.item("dfc_runtime::internal::Lock"))
            .map(|lock| quote!(locks: &'stage dyn #lock));
        let meter = emitter.instruments_type().into_iter();
        let (routines, states) = (emitter.routines(), states.chain(guards).chain(locks));
        quote! {
            struct #name<'batch, 'stage, #app> {
                nodes: &'batch #app,
                #(meter: &'batch #meter,)*
                out: #out<'stage #(, #item)*>,
                stop: #flag<'stage>,
                memory: #memory #lifetimes,
                #(#states),*
            }

            struct #memory #lifetimes { #(#borrowed,)* #(#own,)* #(#anchors,)* }

            #[allow(unused)]
            impl<'batch, #app: Nodes> #name<'batch, '_, #app> {
                #period
                #routines
            }
        }
    }

    /// For a method of `Flow`: sets aside what only this place uses.
    pub fn set_aside(self, parts: &PlaceParts) -> Option<TokenStream> {
        let members = parts.borrowed.iter().map(|Member { name, keeping, .. }| match keeping {
            Keeping::Queue(id) => self.main.place_in_flow(Store::Queue(*id)),
            Keeping::ForTask => quote!(#name),
            _ => quote!(self.memory.#name),
        });
        let places = members.chain(parts.stores.iter().map(|&store| self.main.place_in_flow(store)));
        let (local, exclusive) = (parts.local()?, self.cut.names.item("dfc_runtime::internal::Exclusive"));
        if let Some(lanes) = self.stages.keyed(parts.place).and_then(|vertex| self.cut.lanes(vertex)) {
            let (count, width) = (Literal::u64_unsuffixed(lanes.count), Literal::u64_unsuffixed(lanes.width));
            let indices = (0..parts.stores.len()).map(Literal::usize_unsuffixed);
            return Some(quote! {
                let mut parts = (#(#places.chunks_mut(#width),)*);
                let #local = [(); #count].map(|()| #exclusive::new((#(parts.#indices.next().unwrap_or_default(),)*)));
            });
        }
        if parts.is_keyed {
            return Some(quote!(let #local = #(#places)*.partitions().map(|parts| #exclusive::new((parts,)));));
        }
        Some(quote!(let #local = #exclusive::new((#(&mut #places,)*));))
    }

    /// For a method of `Flow`: moves the guards to where all workers reach them, and binds `items` to the pools' sizes.
    pub fn set_guards_aside(self, all: &[PlaceParts]) -> TokenStream {
        let (guards, used): (_, BTreeSet<GuardId>) =
            (&self.main.graph.program.guards, all.iter().flat_map(|parts| parts.guards.clone()).collect());
        let place = |id: GuardId| self.main.place_in_flow(Store::State(guards[id].state));
        let last_pool = used.iter().rfind(|&&id| guards[id].kind == GuardKind::Pool).map_or(0, |id| id + 1);
        let items =
            (0..last_pool).map(|id| (guards[id].kind == GuardKind::Pool && used.contains(&id)).then(|| place(id)));
        let items = items.map(|pool| pool.map_or(quote!(0), |pool| quote!(#pool.len())));
        let moves = used.iter().map(|&id| {
            let (local, place) = (guard_local(id), place(id));
            if guards[id].kind == GuardKind::Free {
                return quote!(let #local = &#place;);
            }
            let moved = self.cut.names.item("dfc_runtime::internal::Moved");
            quote!(let #local = #moved::new(&mut #place);)
        });
        quote!(let items = [#(#items),*]; #(#moves)*)
    }

    /// For a method of `Flow`: binds what every worker gets.
    pub fn bind_shared(self) -> TokenStream {
        let meter = self.cut.measured(quote!(let meter = self.instruments.get();));
        let stop = if self.cut.sites.is_some() {
            quote!(self.stop.as_ref())
        } else {
            quote!(::core::option::Option::Some(run.stop()))
        };
        quote!(let (nodes, stop) = (&self.nodes, #stop); #meter)
    }

    /// Binds `worker`, where `nodes`, `out`, `stop` and the anchors are in scope.
    pub fn make_worker(self, parts: &PlaceParts) -> TokenStream {
        let ([name, memory], names) = (self.type_names(parts.place), self.cut.names);
        let borrowed = parts.borrowed.iter().enumerate().map(|(index, Member { name, .. })| {
            let part = part(index);
            quote!(#name: #part)
        });
        let own = parts.own.iter().map(|Member { name, initial, .. }| quote!(#name: #initial));
        let anchors = parts.anchors.iter().map(|&anchor| anchor_name(anchor)).map(|name| quote!(#name: &#name));
        let states = parts.stores.iter().filter(|store| !self.cut.plan.lent.contains(store)).map(|store| {
            let (name, part) = (&names.stores[store], parts.store(*store));
            quote!(#name: #part)
        });
        let flag = names.item("dfc_runtime::internal::StopFlag");
        let guards = parts.guards.iter().map(|&id| {
            let (guard, local) = (&self.cut.graph.program.guards[id], guard_local(id));
            let name = &names.stores[&Store::State(guard.state)];
            if guard.kind == GuardKind::Free { quote!(#name: #local) } else { quote!(#name: #local.shared()) }
        });
        let states = states.chain(guards).chain(parts.waits_for_guards.then(|| quote!(locks: &pipeline)));
        let meter = self.cut.measured(quote!(meter,));
        let take = parts.local().filter(|_| !parts.is_keyed).map(|local| {
            if self.is_shared_by_lanes(parts) {
                quote!(let parts = &mut *pipeline.enter(&#local, &out);)
            } else {
                quote!(let parts = &mut *#local.get();)
            }
        });
        quote! {
            #take
            let memory = #memory { #(#borrowed,)* #(#own,)* #(#anchors,)* };
            let mut worker = #name { nodes, #meter out, stop: #flag::of(stop), memory, #(#states),* };
        }
    }

    /// Whether it is an ordered stage that the results of detached nodes go through too, out of turn with other batches.
    pub fn is_shared_by_lanes(self, parts: &PlaceParts) -> bool {
        self.stages.detached_depth > 0
            && matches!(parts.place, Place::Stage(_))
            && !parts.is_keyed
            && parts.local().is_some()
    }

    pub fn call(self, parts: &PlaceParts, routine: RoutineId, fields: Vec<TokenStream>) -> TokenStream {
        let stores = self.cut.plan.routines[routine].stores.iter().map(|&store: &Store| parts.store(store));
        let (callee, arguments) = (&self.cut.names.routines[routine], fields.into_iter().chain(stores));
        quote!(worker.#callee(#(#arguments),*))
    }
}

pub fn add_counts(parts: &PlaceParts, counts: &mut Counts) -> TokenStream {
    let additions = parts.own.iter().filter_map(|Member { name, keeping, .. }| {
        let Keeping::Count { is_join } = *keeping else { return None };
        let (index, read) = (Literal::usize_unsuffixed(counts.len()), is_join.then(|| quote!(.dropped())));
        counts.push((name.clone(), is_join));
        Some(quote!(counts.add(#index, worker.memory.#name #read);))
    });
    additions.collect()
}

/// For a method of `Flow`: adds what the workers have counted.
pub fn take_over(counts: &Counts) -> TokenStream {
    let take_over = counts.iter().enumerate().map(|(index, (name, is_join))| {
        let index = Literal::usize_unsuffixed(index);
        if *is_join {
            quote!(self.memory.#name.add_dropped(counts.get()[#index]);)
        } else {
            quote!(self.memory.#name += counts.get()[#index];)
        }
    });
    take_over.collect()
}

impl PlaceParts {
    pub fn local(&self) -> Option<Ident> {
        let name = match self.place {
            Place::Feeder(number) => format_ident!("feeder_{}", number + 1),
            Place::Stage(number) => format_ident!("stage_{}", number + 1),
            Place::Detached => return None,
        };
        (!self.borrowed.is_empty() || !self.stores.is_empty()).then_some(name)
    }

    /// A state or a lent queue, once the worker has been made.
    pub fn store(&self, store: Store) -> TokenStream {
        part(self.borrowed.len() + self.stores.partition_point(|&other| other < store))
    }
}

fn guard_local(id: GuardId) -> Ident {
    format_ident!("guard_{}", id + 1)
}

fn part(index: usize) -> TokenStream {
    let index = Literal::usize_unsuffixed(index);
    quote!(parts.#index)
}
