//! `run_threads`: a struct for each stage, the items that go between them, and routines for the calling thread.

mod bounds;

mod host;
mod items;
mod line;
mod pieces;
mod run;
mod shape;
mod stage;

pub use host::Threads;

use self::host::partition_groups;
use self::line::{JoinInput, Line};
use super::executor::{Backend, Target};
use crate::emit::emitter::Emitter;
use crate::emit::names::Names;
use crate::emit::state::Portable;
use crate::ir::{Function, Graph, Requirement, Uses};
use crate::plan::Vectors;
use crate::prelude::*;

impl Backend for Threads {
    fn targets(&self) -> (Option<&Target>, Option<&Target>) {
        (Some(&self.alone), Some(&self.staged))
    }

    fn prepare(&self, graph: &Graph, uses: &mut Uses, _: &mut Portable<'_>) {
        let keyed = self.stages.all().into_iter().filter_map(|place| graph.function(self.stages.keyed(place)?));
        let states = keyed.flat_map(Function::all_states);
        uses.local.extend(self.stages.local_tables.values());
        let states = states.chain(uses.local.iter().copied());
        uses.split.extend(states.filter(|&state| graph.program.states[state].split().is_some()));
        (uses.claims, uses.sizes) = (true, true);
    }

    fn requirements(&self, main: Emitter<'_>) -> Vec<Requirement> {
        main.clones(&self.alone.plan).chain(main.clones(&self.staged.plan)).chain(self.bounds(main)).collect()
    }

    fn code(&self, main: Emitter<'_>) -> TokenStream {
        let vectors = &Vectors::default();
        let names = [&self.alone, &self.staged].map(|it| Names::new(main.graph, main.slots, &it.plan));
        let [alone, staged] = [(&self.alone, &names[0]), (&self.staged, &names[1])]
            .map(|(Target { schedule, plan }, names)| Emitter { schedule, plan, names, vectors, host: self, ..main });
        let line = Line::new(self, staged);
        let (app, lifecycle) = (main.app(), alone.lifecycle());
        let (run, items) = (line.run(alone), line.item_enums());
        let events = alone.events();
        let stages = line.stations.iter().map(|station| line.stage(station));
        quote! {
            ::dfc_runtime::require_threads!();

            #run
            #items

            #(#stages)*

            /// The start and the end of `run_threads`, and the stretches for which workers are not worth their cost.
            impl<#app: Nodes> Flow<#app> { #lifecycle }

            #events
        }
    }
}
