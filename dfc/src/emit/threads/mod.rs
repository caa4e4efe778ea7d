//! What `--threads` adds: the items that batches hold, a struct of routines for each place, and `run_threads`.

mod bounds;
mod doors;
mod items;
mod leads;
mod run;
mod shape;

pub use items::{BATCH, anchor_name, field_names, sent_by};

use proc_macro2::TokenStream;
use quote::quote;

use super::worker::{PlaceParts, Workers};
use crate::plan::Cloned;

impl<'a> Workers<'a> {
    pub fn threads(self, added_clones: impl Iterator<Item = &'a Cloned>) -> TokenStream {
        let all: Vec<PlaceParts> = self.stages.all().map(|place| self.parts(place)).collect();
        let (bounds, doors, items, run) =
            (self.bounds(added_clones), self.main.door_handle(), self.cut.item_enums(), self.run(&all));
        let sizes = self.main.heap_sizes();
        let workers = all.iter().map(|parts| self.worker(parts));
        quote! {
            ::dfc_runtime::require_threads!();
            #bounds
            #doors
            #run
            #items
            #sizes
            #(#workers)*
        }
    }
}
