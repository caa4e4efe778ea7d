//! What `--cluster` adds: a struct of routines for each place, and `run_cluster` with the tasks that it performs.

mod combine;
mod events;

pub use combine::combined;

use std::collections::HashSet;

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use xxhash_rust::xxh3::xxh3_128;

use super::Emitter;
use super::builtin::key_type;
use super::memory::{Keeping, Member};
use super::names::{NONE, OK, OPTION, RESULT, SOME};
use super::threads::sent_by;
use super::worker::{Counts, PlaceParts, Workers, add_counts, take_over};
use crate::ir::{Builtin, VertexId};
use crate::place::{Place, Site, Sites, Unit};
use crate::plan::{RoutineId, Store};
use crate::resolve::names;
use crate::rust::identifier;
use crate::syntax::ast::EntryKind;
use crate::types::lifetimes;

#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    pub workers: Workers<'a>,
    pub sites: &'a Sites,
}

/// A place, and the statements that bind its `worker` and that add up what that has counted.
pub struct Station {
    parts: PlaceParts,
    make: TokenStream,
    add: TokenStream,
}

impl Cluster<'_> {
    pub fn code(self, flow: u128) -> TokenStream {
        let (Workers { main, stages, .. }, mut counts) = (self.workers, Counts::new());
        let is_used =
            |&place: &Place| self.workers.cut.plan.routines.iter().any(|routine| routine.place == Some(place));
        let stations: Vec<Station> =
            stages.all().filter(is_used).map(|place| self.station(place, &mut counts)).collect();
        let [result, report, error, cluster, layout, clustered, link, task] = [
            RESULT,
            "dfc_runtime::Report",
            "dfc_runtime::RunError",
            "dfc_runtime::Cluster",
            "dfc_runtime::internal::Layout",
            "dfc_runtime::internal::Clustered",
            "dfc_runtime::internal::Link",
            "dfc_runtime::internal::Task",
        ]
        .map(|path| main.names.item(path));
        // Threads add vertices to the graph, and so can change the numbers of the crossings.
        let build = format!("{flow} {} {}", env!("CARGO_PKG_VERSION"), main.stages.is_some());
        let (fingerprint, count) =
            (Literal::u128_unsuffixed(xxh3_128(build.as_bytes())), Literal::usize_unsuffixed(stages.orders.len()));
        let (app, pools, delays, perform) =
            (&main.names.app, main.check_pools(), main.fill_delays(), self.perform(&stations, &counts));
        let at_home = (!pools.is_empty() || !delays.is_empty()).then(|| quote!(if link.is_home() { #pools #delays }));
        let open = main.graph.persists().then(|| quote!(::dfc_runtime::internal::open(self, link);));
        let phases = open.as_ref().map(|_| {
            quote! {
                fn job(&self) -> ::dfc_runtime::internal::JobIdentity { self.journal.identity() }

                fn resume(&mut self, link: &#link) { ::dfc_runtime::internal::resume(self, link); }

                fn next_phase(&mut self, link: &#link) -> bool { ::dfc_runtime::internal::next_phase(self, link) }

                fn close(&mut self) { ::dfc_runtime::internal::close(self); }
            }
        });
        let run = quote!(::dfc_runtime::internal::run_cluster(self, layout, &stop, cluster));
        let run = main
            .measured(quote!(let outcome = #run; self.instruments.conclude(cluster.shard().index); outcome))
            .unwrap_or(run);
        let [progress, option, stop] =
            ["dfc_runtime::internal::Progress", OPTION, "dfc_runtime::Stop"].map(|path| main.names.item(path));
        let (is_watched, bounds) = (self.is_watched(), self.state_bounds());
        // The stand-in thread runs the stages, so a flow that has none shares nothing between threads.
        let sync = (!stages.orders.is_empty()).then(|| quote!(+ ::core::marker::Sync));
        let (workers, merges) =
            (stations.iter().map(|station| self.workers.worker(&station.parts)), self.merge_functions());
        quote! {
            ::dfc_runtime::require_cluster!();

            impl<#app: Nodes #sync> Flow<#app> {
                /// As [`run`](Self::run), as one process of `cluster`. Every process gets the report of the whole job.
                ///
                /// # Errors
                ///
                /// As [`run`](Self::run), in any process. Also if a node panics, or a process cannot be reached or is lost.
                pub fn run_cluster(&mut self, cluster: &#cluster) -> #result<#report, #error> {
                    let layout = #layout { fingerprint: #fingerprint, stages: #count, can_unwind: ::core::cfg!(panic = "unwind") };
                    let stop = self.stop.get_or_insert_default().clone();
                    #run
                }
            }

            #[allow(unused)]
            impl<#app: Nodes #sync> #clustered for Flow<#app> {
                fn prepare(&mut self, link: &#link) { #open #at_home }

                fn perform(&mut self, task: #task, link: &#link) { #perform }

                fn progress_and_stop(&mut self) -> (&mut #progress, &mut #option<#stop>) { (&mut self.progress, &mut self.stop) }

                fn is_watched(&self) -> bool { #is_watched }

                #phases
            }

            #bounds
            #merges
            #(#workers)*
        }
    }

    /// Makes rustc name the node and the state when the stand-in thread cannot use a state of a stage.
    fn state_bounds(self) -> TokenStream {
        let (graph, mut seen) = (self.workers.cut.graph, HashSet::new());
        let in_stages = graph.live().iter().filter(|&&it| matches!(self.workers.stages.of(it), Some(Place::Stage(_))));
        let functions = in_stages.filter_map(|&vertex| graph.function(vertex));
        let uses = functions.flat_map(|node| node.states().map(move |(state, _)| (node, &graph.program.states[state])));
        let checks = uses.filter_map(|(node, state)| {
            let ty = state.ty().filter(|ty| seen.insert(&ty.key))?;
            let (node, state, ty) = (&node.name, &state.name, lifetimes::erase(&ty.syntax));
            let message = format!("`{node}` uses state `{state}` on another thread, but `{{Self}}` is not `Send`");
            Some(quote!(::dfc_runtime::require_bound!(Send, #ty, #message);))
        });
        checks.collect()
    }

    fn station(self, place: Place, counts: &mut Counts) -> Station {
        let (emitter, mut parts) = (self.workers.at(place), self.workers.parts(place));
        parts.borrowed.extend(self.combiners(place));
        let here =
            emitter.graph.entries_of(EntryKind::Final).filter(|&entry| self.workers.stages.of(entry) == Some(place));
        parts.own.extend(here.filter_map(|entry| emitter.entries_member(entry)));
        Station { make: self.workers.make_worker(&parts), add: add_counts(&parts, counts), parts }
    }

    fn perform(self, stations: &[Station], counts: &Counts) -> TokenStream {
        let cut = self.workers.cut;
        let [exclusive, session, task, decoder, sender, ok] = [
            "dfc_runtime::internal::Exclusive",
            "dfc_runtime::internal::Session",
            "dfc_runtime::internal::Task",
            "dfc_runtime::internal::Decoder",
            "dfc_runtime::internal::Sender",
            OK,
        ]
        .map(|path| cut.names.item(path));
        let locals = stations
            .iter()
            .flat_map(|station| &station.parts.borrowed)
            .filter(|member| matches!(member.keeping, Keeping::ForTask));
        let locals = locals.map(|Member { name, initial, .. }| quote!(let mut #name = #initial;));
        let set_aside = stations.iter().filter_map(|station| self.workers.set_aside(&station.parts));
        let receives = stations.iter().filter_map(|station| self.receive(station));
        let [releases, feeder_releases] = [true, false].map(|is_stage| {
            let own = stations.iter().filter(|station| matches!(station.parts.place, Place::Stage(_)) == is_stage);
            own.map(|station| self.release(station)).collect::<TokenStream>()
        });
        let joins = stations.iter().flat_map(|station| self.join_loads(&station.parts));
        let feeds = stations.iter().filter_map(|station| self.feed(station));
        let fire = |routine| self.fire(stations, routine);
        let (start, finish) =
            (cut.first_routines().into_iter().filter_map(fire), cut.entry_routines(EntryKind::Final).filter_map(fire));
        let shared = self.workers.bind_shared();
        let (length, take_over) = (Literal::usize_unsuffixed(counts.len()), take_over(counts));
        quote! {
            #shared
            #(#locals)*
            #(#set_aside)*
            let counts = #exclusive::new([0_u64; #length]);
            let receive = |stage: usize, block: &mut #decoder<'_>, out: #sender<'_>| { #(#receives)* #ok(()) };
            let release = |stage: usize, out: #sender<'_>| { #releases };
            let release_1 = |out: #sender<'_>| { #feeder_releases };
            let count_1 = || ::std::vec![#(#joins),*];
            let session = #session::new(link, &receive, &release, &release_1, &count_1);
            match task {
                #task::Start => { #(#start)* }
                #task::Sources => session.feed(|feeder, periods, out| { let mut goes_on = false; #(#feeds)* goes_on }),
                #task::Finish => { #(#finish)* }
            }
            #take_over
        }
    }

    fn feed(self, Station { parts, make, add }: &Station) -> Option<TokenStream> {
        let (emitter, Place::Feeder(number)) = (self.workers.at(parts.place), parts.place) else { return None };
        emitter.periods().next()?;
        let stores = emitter.stores_of_periods(emitter.periods()).into_iter().map(|store| parts.store(store));
        let only_at_home = (self.sites.of(parts.place) == Site::Home).then(|| quote!(&&link.is_home()));
        let number = Literal::usize_unsuffixed(number);
        Some(quote! {
            if feeder == #number #only_at_home { #make goes_on = (0..periods).all(|_| worker.period(#(#stores),*)); #add }
        })
    }

    /// For each keyed join of a stage, how full it is. One in a feeder gets its operands in the sequential order anyway.
    fn join_loads(self, parts: &PlaceParts) -> Vec<TokenStream> {
        let (graph, local) = (self.workers.cut.graph, parts.local());
        let is_here = |&&vertex: &&VertexId| {
            matches!(parts.place, Place::Stage(_)) && self.workers.stages.of(vertex) == Some(parts.place)
        };
        let tables = graph.live().iter().filter(is_here).filter_map(|&vertex| match graph.builtin(vertex)? {
            Builtin::Offer(id, 0) => Some(parts.store(Store::State(graph.program.matchers[id].state))),
            _ => None,
        });
        let load = quote!(::dfc_runtime::internal::JoinLoad);
        tables
            .map(|table| quote!({ let parts = #local.get(); #load { waiting: #table.left(), limit: #table.lead(0).limit } }))
            .collect()
    }

    /// Fires a routine of the start or the end in each process where it belongs.
    fn fire(self, stations: &[Station], routine: RoutineId) -> Option<TokenStream> {
        let (cut, place) = (self.workers.cut, self.workers.cut.plan.routines[routine].place?);
        let (vertex, Station { parts, make, add }) =
            (cut.plan.routines[routine].vertex, stations.iter().find(|it| it.parts.place == place)?);
        let (call, later) = (self.workers.call(parts, routine, Vec::new()), Literal::usize_unsuffixed(sent_by(place)));
        let fire = |process: TokenStream, prepare: TokenStream| quote!(session.fire(#process, #later, |out| { #make #prepare #call; #add }););
        let some = || cut.names.item(SOME);
        let at_home = || [some(), quote!((0))].into_iter().collect();
        if let Some(count) = cut.partitions_of_entry(vertex) {
            let (some, member) = (some(), cut.names.of(vertex, "partition"));
            let fire = fire(quote!(#some(partition)), quote!(worker.memory.#member = partition;));
            return Some(quote!(for partition in 0..#count { #fire }));
        }
        if let Some(Member { name, .. }) = cut.entries_member(vertex) {
            let (local, table) =
                (parts.local(), parts.store(Store::State(cut.graph.function(vertex)?.states().next()?.0)));
            let fire = fire(at_home(), quote!(worker.memory.#name = ::core::mem::take(&mut entries);));
            return Some(quote! {
                let mut entries = { let parts = #local.get(); link.collect(&#table.read().to_vec()) };
                #fire
            });
        }
        let is_per_shard = place == Place::Feeder(1);
        Some(fire(if is_per_shard { cut.names.item(NONE) } else { at_home() }, quote!()))
    }
}

impl Emitter<'_> {
    /// Where the final exit of a partitioned aggregate finds the entries of all processes.
    fn entries_member(self, vertex: VertexId) -> Option<Member> {
        let Builtin::Drain(id) = self
            .graph
            .builtin(vertex)
            .filter(|_| self.sites.is_some_and(|sites| sites.partitions(self.graph, vertex)))?
        else {
            return None;
        };
        let aggregate = &self.graph.program.aggregates[id];
        let (key, values) = (key_type(&aggregate.key), identifier(&names::values(&aggregate.name.text)));
        Some(Member::new(
            self.names.of(vertex, "entries"),
            &quote!(::std::vec::Vec),
            Some(quote!((#key, #values))),
            Unit::Vertex(vertex),
            Keeping::WithinEvent,
        ))
    }

    /// What such an exit gets in place of its table.
    pub fn collected(self, vertex: VertexId) -> Option<TokenStream> {
        self.entries_member(vertex).map(|Member { name, .. }| quote!(&mut ::core::mem::take(&mut self.memory.#name)))
    }
}
