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
        let (waits, waits_field) = self.waits_struct().unzip();
        let period = if self.graph.waits.is_async { self.turns_of_sources() } else { self.period() };
        let blocks = self.vectors.blocks.as_ref().map(|it| self.run_blocks(it));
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
                #waits_field
                #(#own),*
            }

            #waits
            #apart

            impl<#app: Nodes> #events<'_, #app> { #period #blocks #(#paths)* #routines }
        }
    }

    pub fn split_method(self) -> TokenStream {
        let (app, events) = (self.app(), self.own_type("Events"));
        let (lent, split) = (self.own_type("Lent"), self.method("split"));
        match self.split_values() {
            (value, None) => quote!(#[inline] fn #split(&mut self) -> #events<'_, #app> { #value }),
            (value, Some(apart)) => {
                quote!(#[inline] fn #split(&mut self) -> (#events<'_, #app>, #lent<'_>) { let events = #value; (events, #apart) })
            }
        }
    }

    /// In a method of `Flow`: the struct of the routines, and that of what is lent to them if anything is.
    pub fn split_values(self) -> (TokenStream, Option<TokenStream>) {
        let (events, lent) = (self.own_type("Events"), self.own_type("Lent"));
        let meter = self.measured(quote!(meter: self.instruments.get(),));
        let state = (!self.takes_state_apart()).then(|| quote!(state: &mut self.state,));
        let waits = self
            .graph
            .waits
            .is_async
            .then(|| self.own_type("Waits"))
            .map(|ty| self.with_checkpoints(quote!(waits: &mut self.waits,)).unwrap_or(quote!(waits: #ty::new(),)));
        let (own, apart) = (self.borrows(self.with_own_reference()), self.borrows(self.plan.lent.clone()));
        let value = quote! {
            #events { nodes: &self.nodes, #meter stop: @StopFlag::of(self.stop.as_ref()), progress: &mut self.progress, memory: &mut self.memory, #state #waits #(#own),* }
        };
        (value, (!apart.is_empty()).then(|| quote!(#lent { #(#apart),* })))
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
