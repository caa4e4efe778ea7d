//! What `--threads` adds: the items that batches hold, a struct of routines for each place, and `run_threads`.

mod bounds;
mod doors;
mod items;
mod leads;
mod run;
mod worker;

pub use items::BATCH;
use proc_macro2::TokenStream;
use quote::quote;

use self::worker::Parts;
use super::Emitter;
use crate::plan::Cloned;
use crate::stage::{Place, Stages};

#[derive(Clone, Copy)]
pub struct Threads<'a> {
    /// For the sequential plan, which decides where the flow keeps its parts.
    pub main: Emitter<'a>,
    /// For the plan with cuts.
    pub cut: Emitter<'a>,
    pub stages: &'a Stages,
}

impl<'a> Threads<'a> {
    pub fn code(self, added_clones: impl Iterator<Item = &'a Cloned>) -> TokenStream {
        let all: Vec<Parts> = self.stages.all().map(|place| self.parts(place)).collect();
        let (bounds, doors, items, run) =
            (self.bounds(added_clones), self.main.door_handle(), self.cut.item_enums(), self.run(&all));
        let workers = all.iter().map(|parts| self.worker(parts));
        quote! {
            ::dfc_runtime::require_threads!();
            #bounds
            #doors
            #run
            #items
            #(#workers)*
        }
    }

    fn at(self, place: Place) -> Emitter<'a> {
        Emitter { place: Some(place), ..self.cut }
    }
}
