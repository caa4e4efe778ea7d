//! Where each store lives, and how a routine gets at it.
//!
//! Routines reach the flow's parts through one struct of references. A store that is borrowed during a call cannot be
//! in that struct, so it is lent separately and travels as a parameter.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::names::Names;
use super::{Emitter, queue};
use crate::ir::Holds;
use crate::plan::Store;
use crate::resolve::names;
use crate::rust::identifier;

impl<'a> Emitter<'a> {
    /// A store, as a routine passes it or calls its methods.
    pub fn store(self, store: Store) -> TokenStream {
        let name = &self.names.stores[&store];
        match store {
            _ if store.is_local() || self.plan.lent.contains(&store) => quote!(#name),
            Store::State(_) if self.is_borrowed_alone(store) || self.place.is_some() => quote!(self.#name),
            Store::State(_) => {
                let place = self.place_in_flow(store);
                quote!(&mut #place)
            }
            _ => quote!(self.memory.#name),
        }
    }

    /// One partition of a state, as a node gets it.
    pub fn partition_of_state(self, store: Store, index: &TokenStream) -> TokenStream {
        let is_in_state = !self.plan.lent.contains(&store) && !self.is_borrowed_alone(store) && self.place.is_none();
        let all = if is_in_state { self.place_in_flow(store) } else { self.store(store) };
        quote!(&mut #all[#index])
    }

    /// A state or a queue, as a method of `Flow` sees it.
    pub fn place_in_flow(self, store: Store) -> TokenStream {
        let name = &self.names.stores[&store];
        match store {
            _ if self.is_table(store) => quote!(self.tables.#name),
            Store::State(state) => {
                let field = identifier(&names::state_field(&self.graph.program.states[state].name.text));
                quote!(self.state.#field)
            }
            _ if self.plan.lent.contains(&store) => quote!(self.windows.#name),
            _ => quote!(self.memory.#name),
        }
    }

    pub fn store_type(self, store: Store) -> TokenStream {
        let is_keyed = self.on_thread().is_some_and(|(place, stages)| stages.keyed(place).is_some());
        match store {
            Store::State(state) => match &self.graph.program.states[state].holds {
                Holds::Value(ty) => {
                    match (&ty.syntax, self.graph.program.states[state].partitions.map(queue::number)) {
                        (ty, None) => ty.to_token_stream(),
                        (ty, Some(_)) if is_keyed => quote!([#ty]),
                        (ty, Some(count)) => quote!([#ty; #count]),
                    }
                }
                &Holds::Guard(id) => self.guard_type(id),
                &Holds::Queues(id) if is_keyed => {
                    let [partition, parts] = ["dfc_runtime::internal::Partition", "dfc_runtime::internal::PARTITIONS"]
                        .map(|path| self.names.item(path));
                    let queue = self.queue_name(id);
                    quote!(#partition<#queue, #parts>)
                }
                _ => self.table(state).0,
            },
            Store::Queue(queue) => self.queue_type(queue),
            Store::Slot(..) => self.slot_type(store),
            Store::Work(id) => self.work_type(id),
        }
    }

    pub fn store_parameters(self, stores: &BTreeSet<Store>) -> Vec<TokenStream> {
        let parameter = |&store| {
            let (name, ty) = (&self.names.stores[&store], self.store_type(store));
            quote!(#name: &mut #ty)
        };
        stores.iter().map(parameter).collect()
    }

    /// The struct that holds the queues that are lent, if any is.
    pub fn windows_type(self) -> Option<&'a Ident> {
        self.plan.lent.iter().any(|store| matches!(store, Store::Queue(_))).then_some(&self.names.windows)
    }

    /// The fields by which routines reach the states, and the struct of what is lent.
    pub fn borrowed_parts(self) -> (Vec<TokenStream>, Option<TokenStream>) {
        let field = |&store: &Store| {
            let (name, ty) = (&self.names.stores[&store], self.store_type(store));
            quote!(#name: &'flow mut #ty)
        };
        let (lent, fields) = (&self.names.lent, self.plan.lent.iter().map(field));
        let apart = (!self.plan.lent.is_empty()).then(|| {
            quote! {
                /// What stays borrowed while other routines run.
                struct #lent<'flow> { #(#fields),* }
            }
        });
        let whole = (!self.lends_a_state()).then(|| quote!(state: &'flow mut State));
        (whole.into_iter().chain(self.borrowed_alone().map(field)).collect(), apart)
    }

    pub fn split(self) -> TokenStream {
        let Names { app, events, lent, .. } = self.names;
        let flag = self.names.item("dfc_runtime::internal::StopFlag");
        let borrow = |&store: &Store| {
            let (name, place) = (&self.names.stores[&store], self.place_in_flow(store));
            quote!(#name: &mut #place)
        };
        let whole = (!self.lends_a_state()).then(|| quote!(state: &mut self.state));
        let states = whole.into_iter().chain(self.borrowed_alone().map(borrow));
        let meter = self.measured(quote!(meter: self.instruments.get(),));
        let value = quote! {
            #events {
                nodes: &self.nodes,
                #meter
                stop: #flag::of(self.stop.as_ref()),
                progress: &mut self.progress,
                memory: &mut self.memory,
                #(#states),*
            }
        };
        if self.plan.lent.is_empty() {
            return quote!(#[inline] fn split(&mut self) -> #events<'_, #app> { #value });
        }
        let apart = self.plan.lent.iter().map(borrow);
        quote! {
            #[inline]
            fn split(&mut self) -> (#events<'_, #app>, #lent<'_>) {
                let events = #value;
                (events, #lent { #(#apart),* })
            }
        }
    }

    fn is_table(self, store: Store) -> bool {
        matches!(store, Store::State(state) if self.graph.program.states[state].is_table())
    }

    /// Whether routines reach each state by itself, because some are lent or are kept in local variables.
    fn lends_a_state(self) -> bool {
        self.vectors.local_states.as_ref().is_some_and(|states| !states.is_empty())
            || self
                .plan
                .lent
                .iter()
                .take_while(|store| matches!(store, Store::State(_)))
                .any(|&store| !self.is_table(store))
    }

    /// Whether the struct of the flow's parts has a reference to this state, rather than to all of `State`.
    fn is_borrowed_alone(self, store: Store) -> bool {
        matches!(store, Store::State(_))
            && !self.plan.lent.contains(&store)
            && (self.is_table(store) || self.lends_a_state())
    }

    /// The names under which the struct of the flow's parts refers to single states.
    pub fn states_by_name(self) -> impl Iterator<Item = &'a Ident> {
        self.borrowed_alone().map(move |store| &self.names.stores[store])
    }

    fn borrowed_alone(self) -> impl Iterator<Item = &'a Store> {
        let program = &self.graph.program;
        let is_used = |store: &&Store| matches!(store, &&Store::State(id) if !program.parts.is_unused(&program.states[id].name.text));
        self.names.stores.keys().filter(is_used).filter(move |&&store| self.is_borrowed_alone(store))
    }
}
