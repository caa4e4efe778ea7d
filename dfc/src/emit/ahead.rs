//! The loop of a filter that fires for many windows before the rest of its routine does.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Emitter;
use super::queue::number;
use super::steps::Context;
use crate::plan::{Ahead, RoutineId, Store};

impl Emitter<'_> {
    /// If there is one, the routine starts after its two steps, and is given their output.
    pub fn ahead(self, routine: RoutineId) -> Option<Ahead> {
        self.vectors.ahead.get(&routine).copied().filter(|_| self.place.is_none())
    }

    pub fn fire_ahead(self, routine: RoutineId, count: &Ident) -> Option<TokenStream> {
        let Ahead { queue, window, output, firings } = self.ahead(routine)?;
        let [ahead, elements, outputs] = ["ahead", "elements", "outputs"].map(|name| self.names.numbered(name, 1));
        let (nodes, place, firings) = (self.names.own("nodes"), self.store(Store::Queue(queue)), number(firings));
        let window = self.bind_window(queue, window, quote!(#elements));
        let fire = self.leading_steps(&self.plan.routines[routine].body[1..2], Context::TOP);
        let output = &self.names.variables[output];
        let rest = self.call(routine, vec![quote!(#output)]);
        Some(quote! {
            let (#nodes, mut #ahead) = (self.nodes, ::dfc_runtime::internal::Ahead::<_, #firings>::new(#count));
            #[allow(unused_mut)]
            while let Some(#outputs) = #ahead.fire(&mut #place, #[inline(always)] |#elements| { #window #fire #output }) {
                for &#output in #outputs { #rest; }
            }
        })
    }
}
