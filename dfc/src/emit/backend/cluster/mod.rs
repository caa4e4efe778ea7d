//! `run_cluster`: a struct for each stage, and the tasks that a process performs with them.

mod host;
mod lanes;
mod stage;

pub use host::Cluster;

use proc_macro2::Literal;
use xxhash_rust::xxh3::xxh3_128;

use super::executor::{Backend, Target};
use super::station::{MoreFields, shared_struct, stations};
use crate::emit::emitter::Emitter;
use crate::emit::names::Names;
use crate::emit::state::Portable;
use crate::ir::{Graph, Requirement, Uses};
use crate::place::{Place, Site, stage_after};
use crate::plan::{Passenger, SlotId, Vectors};
use crate::prelude::*;

impl Backend for Cluster {
    fn targets(&self) -> (Option<&Target>, Option<&Target>) {
        (None, Some(&self.target))
    }

    fn prepare(&self, graph: &Graph, uses: &mut Uses, portable: &mut Portable<'_>) {
        for crossing in &self.target.plan.crossings {
            let [giver, taker] = crossing.hop.ends(graph).map(|unit| &graph[unit.vertex()].name);
            for Passenger { field, ty, .. } in crossing.fields.iter().filter(|it| !self.is_pointer(crossing, &it.ty)) {
                let why = format!("field `{field}` goes from `{giver}` to `{taker}` in another process");
                portable.add([ty], &why, taker.span);
            }
            uses.merged.extend(self.combined(graph, crossing));
        }
        for (vertex, function) in graph.live_functions() {
            if let Some(stage) = self.sites.stages.of(vertex).map(stage_after) {
                uses.vertex_stages.insert(vertex, stage);
                uses.state_stages.extend(function.all_states().map(|state| (state, stage)));
            }
            let is_spread = self.sites.stages.of(vertex).is_some_and(|place| self.sites.of(place) != Site::Home);
            uses.spread.extend(function.state_ids().filter(|_| is_spread));
            let Some(table) = self.collected(graph, vertex) else { continue };
            let why = format!("`{}` gives its values to process 0", function.name);
            portable.add(function.outputs.iter().map(|it| &it.ty), &why, function.name.span);
            uses.collected.insert(table);
        }
    }

    /// Other threads run the stages.
    fn requirements(&self, main: Emitter<'_>) -> Vec<Requirement> {
        let in_stages = main.graph.live_functions();
        let in_stages = in_stages.filter(|&(vertex, _)| matches!(self.sites.stages.of(vertex), Some(Place::Stage(_))));
        let states = in_stages
            .flat_map(|(_, node)| node.all_states().map(move |id| (&node.name, &main.graph.program.states[id])));
        let contents = states
            .flat_map(|(node, state)| state.contents.iter().map(move |field| (state.describe_use(node, field), field)));
        let bounds = contents
            .map(|(what, field)| Requirement::of(&field.ty, "Send", field.span, format!("{what} on another thread")));
        let readers = main.graph.live_functions().filter(|_| !self.sites.stages.orders.is_empty());
        let params =
            readers.flat_map(|(_, node)| node.params().map(move |id| (&node.name, &main.graph.program.states[id])));
        let shared = params.flat_map(|(node, param)| {
            param.contents.iter().map(|it| {
                Requirement::of(&it.ty, "Sync", it.span, format!("{} on any thread", param.describe_use(node, it)))
            })
        });
        main.clones(&self.target.plan).chain(bounds).chain(shared).collect()
    }

    fn exchanges_counts(&self) -> bool {
        true
    }

    fn code(&self, main: Emitter<'_>) -> TokenStream {
        let (Target { schedule, plan }, stages) = (&self.target, self.sites.stages.orders.len());
        let names = &Names::new(main.graph, main.slots, plan);
        let emitter = Emitter { schedule, plan, names, vectors: &Vectors::default(), host: self, ..main };
        let stations = stations(emitter, &self.sites.stages, true);
        let [shared, bind_shared] =
            shared_struct(emitter, &stations, &quote!(self.stop.as_ref()), MoreFields::default());
        let build = format!("{} {}", main.fingerprint(), env!("CARGO_PKG_VERSION"));
        let fingerprint = Literal::u128_unsuffixed(xxh3_128(build.as_bytes()));
        let divisions = stations.iter().filter(|it| matches!(it.place, Place::Stage(_))).map(|it| self.division(it));
        let (app, pools) = (main.app(), main.check_pools());
        let (delays, perform) = (main.fill_delays(), self.perform(emitter, &stations));
        let at_home = (!pools.is_empty() || !delays.is_empty()).then(|| quote!(if link.is_home() { #pools #delays }));
        let open = main.graph.persists().then(|| quote!(::dfc_runtime::internal::open(self, link);));
        let phases = open.as_ref().map(|_| quote! { ::dfc_runtime::phases_on_a_cluster!(); });
        let outputs =
            Some(main.begin_outputs()).filter(|it| !it.is_empty()).map(|it| quote!(if link.is_home() { #it }));
        let resume =
            main.with_checkpoints(quote!(if ::dfc_runtime::internal::resume_job(self, link) { #outputs })).or(outputs);
        let checkpoints = main.with_checkpoints(quote! { ::dfc_runtime::checkpoints_on_a_cluster!(); });
        let run = quote!(::dfc_runtime::internal::run_cluster(self, layout, &stop, cluster));
        let run = main
            .measured(quote!(let outcome = #run; self.instruments.conclude(cluster.shard().index); outcome))
            .unwrap_or(run);
        let merged = main.uses.merged.iter().map(|&state| main.place_in_flow(SlotId::State(state)));
        // A flow with no stages shares nothing between threads.
        let sync = (stages > 0).then(|| quote!(+ ::core::marker::Sync));
        let stages = stations.iter().map(|station| self.stage(station, &stations));
        quote! {
            ::dfc_runtime::require_cluster!();

            impl<#app: Nodes #sync> Flow<#app> {
                /// Runs the flow as [`run`](Self::run) does, as one process of `cluster`.
                ///
                /// Every process gets the report for the whole job.
                ///
                /// # Errors
                ///
                /// Fails in the same cases as [`run`](Self::run), whichever process they occur in. Also fails if a node
                /// panics, or if a process cannot be reached or is lost.
                pub fn run_cluster(&mut self, cluster: &@Cluster) -> @Result<@Report, @RunError> {
                    let layout = @Layout { fingerprint: #fingerprint, stages: &[#(#divisions),*], can_unwind: ::core::cfg!(panic = "unwind") };
                    let stop = self.stop.get_or_insert_default().clone();
                    #run
                }
            }

            #[allow(unused)]
            impl<#app: Nodes #sync> @Clustered for Flow<#app> {
                fn prepare(&mut self, link: &@Link) { #open #at_home #resume }

                fn perform(&mut self, task: @Task, link: &@Link) { #bind_shared #perform }

                fn progress_and_stop(&mut self) -> (&mut @Progress, &mut @Option<@Stop>) { (&mut self.progress, &mut self.stop) }

                fn is_watched(&self) -> bool { [#(#merged.is_watched()),*].contains(&true) }

                #phases
                #checkpoints
            }

            #shared
            #(#stages)*
        }
    }
}
