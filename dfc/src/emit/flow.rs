//! `Flow`: the sequential executor's public methods, and how it lends its parts to the routines.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::names::{NONE, OK, OPTION, RESULT, SOME};
use super::{Emitter, docs};
use crate::graph::VertexId;
use crate::parse::ast::EntryKind;
use crate::plan::{Routine, Store};
use crate::resolve::{Field, lifetimes, names};
use crate::rust::identifier;

impl<'a> Emitter<'a> {
    pub(super) fn flow(self) -> TokenStream {
        let (app, memory) = (&self.names.app, &self.names.memory);
        let [option, some, none, stop, progress, count] =
            [OPTION, SOME, NONE, "dfc_runtime::Stop", "dfc_runtime::internal::Progress", "dfc_runtime::Count"]
                .map(|path| self.names.item(path));
        let (running, split, counts) = (self.running(), self.split(), self.count_of_counts());
        let doors = self.graph.entries_of(EntryKind::Door).filter_map(|door| self.door(door));
        quote! {
            /// The flow, with its nodes and its state.
            pub struct Flow<#app> {
                nodes: #app,
                state: State,
                memory: #memory,
                progress: #progress,
                stop: #option<#stop>,
            }

            impl<#app: Nodes> Flow<#app> {
                /// A flow in which nothing has fired yet.
                pub const fn new(nodes: #app, state: State) -> Self {
                    Self { nodes, state, memory: #memory::new(), progress: #progress::new(), stop: #none }
                }

                #running
                #(#doors)*

                /// Lets `stop` end the run.
                pub fn set_stop(&mut self, stop: #stop) {
                    self.stop = #some(stop);
                }

                /// Every count of the `Report` so far, zeros included.
                pub fn counts(&self) -> [#count; #counts] {
                    self.memory.counts()
                }

                /// The value that implements the nodes.
                pub fn nodes(&self) -> &#app {
                    &self.nodes
                }

                /// The state, between steps or after the run.
                pub fn state(&self) -> &State {
                    &self.state
                }

                /// The state, to change between steps.
                pub fn state_mut(&mut self) -> &mut State {
                    &mut self.state
                }

                /// Drops the flow and keeps its state.
                pub fn into_state(self) -> State {
                    self.state
                }

                #split
            }
        }
    }

    fn running(self) -> TokenStream {
        let [result, ok, report, error] =
            [RESULT, OK, "dfc_runtime::Report", "dfc_runtime::RunError"].map(|path| self.names.item(path));
        let (initials, finals) = (self.fire_all(EntryKind::Initial), self.fire_all(EntryKind::Final));
        let start = self.start();
        let starter = initials.map(|initials| quote!(fn start(&mut self) { if self.progress.start() { #initials } }));
        let finish = match finals {
            Some(finals) => quote!(if self.progress.finish() && !self.progress.is_incomplete() { #finals }),
            None => quote!(self.progress.finish();),
        };
        let sources = self.entry_routines(EntryKind::Source).flat_map(|(_, routine)| &routine.stores);
        let stores: Vec<Store> = sources.copied().collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        let (split, lent) = (self.bind_split(!stores.is_empty()), self.lent_arguments(&stores));
        let at_end = if self.graph.entries_of(EntryKind::Door).next().is_some() {
            quote! {
                if self.progress.is_finished() || self.progress.is_incomplete() {
                    self.finish()?;
                }
            }
        } else {
            quote!(self.finish()?;)
        };
        quote! {
            /// Runs until every source has ended, then [finishes](Self::finish).
            ///
            /// # Errors
            ///
            /// If a failure had no handler, or a source stopped because it failed.
            pub fn run(&mut self) -> #result<#report, #error> {
                #start
                #split
                if !events.progress.is_finished() {
                    while events.period(#(#lent),*) {}
                }
                self.finish()
            }

            /// Runs one period, or gives `false` once every source has ended. A flow with no doors has then finished.
            ///
            /// # Errors
            ///
            /// At the end, as [`run`](Self::run).
            pub fn step(&mut self) -> #result<bool, #error> {
                #start
                #split
                if !events.progress.is_finished() && events.period(#(#lent),*) {
                    return #ok(true);
                }
                #at_end
                #ok(false)
            }

            /// Ends the input and fires the `final` nodes, unless that has been done.
            ///
            /// # Errors
            ///
            /// As [`run`](Self::run).
            pub fn finish(&mut self) -> #result<#report, #error> {
                #start
                #finish
                self.progress.outcome(&self.memory.counts())
            }

            #starter
        }
    }

    fn door(self, door: VertexId) -> Option<TokenStream> {
        let function = self.graph.function(door)?;
        let (id, routine) = self.entry_routines(EntryKind::Door).find(|(_, routine)| routine.vertex == door)?;
        let given: Vec<&Field> =
            if function.has_method() { function.fields().collect() } else { function.outputs.iter().collect() };
        let locals = self.names.door_parameters(&given);
        let parameters = given.iter().zip(&locals).map(|(field, local)| {
            let ty = lifetimes::erase(&field.ty.syntax);
            quote!(#local: #ty)
        });
        let local_of = |&id: &usize| given.iter().position(|field| field.name == self.plan.variables[id].field);
        let used: Vec<&Ident> = routine.parameters.iter().filter_map(local_of).map(|index| &locals[index]).collect();
        let unused = locals.iter().filter(|local| !used.contains(local));
        let name = &*self.graph[door].name.text;
        let written = if function.has_method() { &[] } else { function.docs.as_slice() };
        let docs = docs::attributes(
            written,
            &format!("Sends one event through `{name}`, and returns when nothing more can fire."),
        );
        let split = self.bind_split(!routine.stores.is_empty());
        let arguments = used.iter().map(|local| quote!(#local)).chain(self.lent_arguments(&routine.stores));
        let (method, callee, start) = (identifier(&names::door(name)), &self.names.routines[id], self.start());
        Some(quote! {
            #docs
            ///
            /// # Panics
            ///
            /// If the flow has finished.
            #[track_caller]
            pub fn #method(&mut self #(, #parameters)*) {
                self.progress.admit(#name);
                #start
                #(let _ = #unused;)*
                #split
                events.#callee(#(#arguments),*);
            }
        })
    }

    fn start(self) -> Option<TokenStream> {
        self.graph.entries_of(EntryKind::Initial).next().map(|_| quote!(self.start();))
    }

    /// Fires each entry of one kind once, if there are any.
    fn fire_all(self, kind: EntryKind) -> Option<TokenStream> {
        self.entry_routines(kind).next()?;
        let split = self.bind_split(self.entry_routines(kind).any(|(_, routine)| !routine.stores.is_empty()));
        let calls = self.entry_routines(kind).map(|(id, routine)| {
            let (callee, lent) = (&self.names.routines[id], self.lent_arguments(&routine.stores));
            quote!(events.#callee(#(#lent),*);)
        });
        Some(quote!(#split #(#calls)*))
    }

    /// The entries' routines come first, in the order of the entries.
    pub(super) fn entry_routines(self, kind: EntryKind) -> impl Iterator<Item = (usize, &'a Routine)> {
        let entries = self.graph.entries.iter().zip(&self.plan.routines).enumerate();
        entries.filter(move |(_, (entry, _))| entry.0 == kind).map(|(id, (_, routine))| (id, routine))
    }

    fn lent_arguments<'s>(self, stores: impl IntoIterator<Item = &'s Store>) -> Vec<TokenStream> {
        stores.into_iter().map(|store| &self.names.stores[store]).map(|name| quote!(lent.#name)).collect()
    }

    fn bind_split(self, uses_lent: bool) -> TokenStream {
        match uses_lent {
            _ if self.plan.lent.is_empty() => quote!(let mut events = self.split();),
            true => quote!(let (mut events, lent) = self.split();),
            false => quote!(let (mut events, _) = self.split();),
        }
    }

    /// Borrows the flow's parts separately, so that a field can borrow from one while a routine uses the others.
    fn split(self) -> TokenStream {
        let super::Names { app, events, lent, .. } = self.names;
        let flag = self.names.item("dfc_runtime::internal::StopFlag");
        let borrow = |(&store, name): (&Store, _)| {
            let Store::State(state) = store;
            let field = identifier(&self.graph.program.states[state].name.text);
            quote!(#name: &mut self.state.#field)
        };
        let (apart, together): (Vec<_>, Vec<_>) =
            self.names.stores.iter().partition(|(store, _)| self.plan.lent.contains(store));
        let states = if apart.is_empty() {
            vec![quote!(state: &mut self.state)]
        } else {
            together.into_iter().map(borrow).collect()
        };
        let value = quote! {
            #events {
                nodes: &self.nodes,
                stop: #flag::of(self.stop.as_ref()),
                progress: &mut self.progress,
                memory: &mut self.memory,
                #(#states),*
            }
        };
        if apart.is_empty() {
            return quote!(#[inline] fn split(&mut self) -> #events<'_, #app> { #value });
        }
        let apart = apart.into_iter().map(borrow);
        quote! {
            #[inline]
            fn split(&mut self) -> (#events<'_, #app>, #lent<'_>) {
                let events = #value;
                (events, #lent { #(#apart),* })
            }
        }
    }
}
