//! The struct whose methods are the calling thread's routines, and how `Flow` lends its parts to it.

use crate::emit::emitter::Emitter;
use crate::emit::routines::Path;
use crate::plan::SlotId;
use crate::prelude::*;

impl Emitter<'_> {
    pub fn events(self) -> TokenStream {
        let (app, events, lent) = (self.app(), self.own_type("Events"), self.own_type("Lent"));
        let memory = self.graph.program.words.own_type("Memory");
        let meter = self.measured(quote!(meter: &'flow @Instruments,));
        let state = (!self.takes_state_apart()).then(|| quote!(state: &'flow mut State,));
        let own = self.references(self.with_own_reference(), &quote!('flow));
        let apart = self.references(self.plan.lent.clone(), &quote!('flow));
        let apart = (!apart.is_empty()).then(|| {
            quote! {
                /// What stays borrowed while other routines run.
                struct #lent<'flow> { #(#apart),* }
            }
        });
        let (period, blocks) = (self.period(), self.vectors.blocks.as_ref().map(|it| self.run_blocks(it)));
        let (routines, paths) = (self.routines(), self.paths().map(Path::methods));
        quote! {
            /// The flow while events pass through it.
            struct #events<'flow, #app> {
                nodes: &'flow #app,
                #meter
                stop: @StopFlag<'flow>,
                progress: &'flow mut @Progress,
                memory: &'flow mut #memory,
                #state
                #(#own),*
            }

            #apart

            impl<#app: Nodes> #events<'_, #app> { #period #blocks #(#paths)* #routines }
        }
    }

    pub fn split_method(self) -> TokenStream {
        let (app, events) = (self.app(), self.own_type("Events"));
        let (lent, split) = (self.own_type("Lent"), self.method("split"));
        let meter = self.measured(quote!(meter: self.instruments.get(),));
        let state = (!self.takes_state_apart()).then(|| quote!(state: &mut self.state,));
        let (own, apart) = (self.borrows(self.with_own_reference()), self.borrows(self.plan.lent.clone()));
        let value = quote! {
            #events { nodes: &self.nodes, #meter stop: @StopFlag::of(self.stop.as_ref()), progress: &mut self.progress, memory: &mut self.memory, #state #(#own),* }
        };
        if apart.is_empty() {
            return quote!(#[inline] fn #split(&mut self) -> #events<'_, #app> { #value });
        }
        quote!(#[inline] fn #split(&mut self) -> (#events<'_, #app>, #lent<'_>) { let events = #value; (events, #lent { #(#apart),* }) })
    }

    /// Binds `events` to the parts of `flow` and, if it `uses_lent`, binds `lent` too.
    pub fn bind_events(self, flow: &TokenStream, uses_lent: bool) -> TokenStream {
        let split = self.method("split");
        match uses_lent {
            _ if self.plan.lent.is_empty() => quote!(let mut events = #flow.#split();),
            true => quote!(let (mut events, lent) = #flow.#split();),
            false => quote!(let (mut events, _) = #flow.#split();),
        }
    }

    pub fn lent_arguments(self, ids: &BTreeSet<SlotId>) -> Vec<TokenStream> {
        ids.iter().map(|&id| &self.slots[id].name).map(|name| quote!(lent.#name)).collect()
    }
}
