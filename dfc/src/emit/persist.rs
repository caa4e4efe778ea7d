//! A persisted shuffle: the functions that write and read its events, and what the runtime's journal asks of the flow.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::names::{OK, RESULT, SOME};
use super::queue::number;
use super::steps::or_unit;
use super::{Emitter, wire};
use crate::ir::{Holds, StateId, VertexId};
use crate::lower::Spool;
use crate::plan::Store;
use crate::rust;
use crate::syntax::ast::EntryKind;
use crate::types::{Adapter, Ty};

impl Emitter<'_> {
    pub fn spool_functions(self, node: VertexId) -> Option<TokenStream> {
        let spool = self.graph.persistence.spools.iter().find(|spool| spool.node == node)?;
        let (spill, replay) = (self.graph.function(spool.spill)?, self.graph.function(spool.replay)?);
        let ([table, out], parameters) =
            (["table", "out"].map(|local| self.names.own(local)), self.parameters(spill.fields()));
        let key = self.key_fields(self.graph.shuffle(node)?).map(|(index, _)| &parameters.0[index].1);
        let puts = parameters.0.iter().map(|(field, local)| {
            let value = if field.ty.is_reference() { quote!(#local) } else { quote!(&#local) };
            wire::put(&quote!(#out), &value, field.ty.referent().adapter())
        });
        let write = quote!(#table.add(Self::partition(#(#key),*), |#out| { #(#puts)* }););
        let gets =
            replay.outputs.iter().map(|field| wire::get_field(&quote!(#out), &field.ty)).map(|get| quote!(#get?));
        let (event, ok) = (or_unit(gets), self.names.item(OK));
        let write = self.builtin(spill, &parameters, Some(self.table(spool.writer).0), &write);
        let read = quote!(#table.next(|#out| #ok(#event)));
        let read = self.builtin(replay, &self.parameters([]), Some(self.table(spool.reader).0), &read);
        Some(quote!(#write #read))
    }

    pub fn journal(self) -> Option<TokenStream> {
        self.graph.persists().then(|| self.names.item("dfc_runtime::internal::Journal"))
    }

    pub fn set_job(self) -> Option<TokenStream> {
        let [job, some] =
            self.graph.persists().then(|| ["dfc_runtime::Job", SOME].map(|path| self.names.item(path)))?;
        Some(quote! {
            /// Keeps the blocks under this job's name, so that a rerun can resume from them. Call it before anything fires.
            ///
            /// # Panics
            ///
            /// If the flow has started.
            #[track_caller]
            pub fn set_job(&mut self, job: #job) {
                self.progress.refuse_late("set_job");
                self.journal.job = #some(job);
            }
        })
    }

    /// For a method of `Flow` that runs on one machine: a call of one of the journal's functions.
    pub fn with_journal(self, function: &str) -> Option<TokenStream> {
        let function = rust::identifier(function);
        self.graph.persists().then(|| quote!(::dfc_runtime::internal::#function(self, &::dfc_runtime::internal::Alone)))
    }

    pub fn next_phase(self) -> Option<TokenStream> {
        self.with_journal("next_phase")
    }

    pub fn persisted(self, fingerprint: u128) -> Option<TokenStream> {
        let (journal, app, fingerprint) = (self.journal()?, &self.names.app, Literal::u128_unsuffixed(fingerprint));
        let [persisted, spool, encoder, decoder, trouble, result, ok] = [
            "dfc_runtime::internal::Persisted",
            "dfc_runtime::internal::Spool",
            "dfc_runtime::internal::Encoder",
            "dfc_runtime::internal::Decoder",
            "dfc_runtime::internal::Trouble",
            RESULT,
            OK,
        ]
        .map(|path| self.names.item(path));
        let spools = self.graph.persistence.spools.iter().filter_map(|&Spool { node, replay, writer, reader, phase, .. }| {
            let [writer, reader] = [writer, reader].map(|state| self.place_in_flow(Store::State(state)));
            let (source, phase, partitions) = (self.names.of(replay, "source"), Literal::usize_unsuffixed(phase), number(self.graph.shuffle(node)?.partitions));
            Some(quote!(#spool { writer: &mut #writer, reader: &mut #reader, source: &mut self.memory.#source, phase: #phase, partitions: #partitions }))
        });
        let (saves, restores): (Vec<_>, Vec<_>) =
            self.graph.persistence.saved.iter().map(|&(state, is_required)| self.save(state, is_required)).unzip();
        let (end_input, describe_input) = (self.end_input(), self.describe_input());
        Some(quote! {
            #[allow(unused_variables, unused_imports)]
            impl<#app: Nodes> #persisted for Flow<#app> {
                const FINGERPRINT: u128 = #fingerprint;

                fn journal(&mut self) -> &mut #journal { &mut self.journal }

                fn spools(&mut self) -> ::std::vec::Vec<#spool<'_>> { [#(#spools),*].into() }

                fn end_input(&mut self, is_home: bool) -> bool { #end_input }

                fn is_stopped(&self) -> bool { self.stop.as_ref().is_some_and(::dfc_runtime::Stop::is_stopped) }

                fn describe_input(&self, out: &mut ::dfc_runtime::internal::Description) {
                    use ::dfc_runtime::internal::{AsFiles as _, AsItems as _, AsUnknown as _, AsValue as _, Saved as _, Unsaved as _};
                    #describe_input
                }

                fn save(&self, out: &mut #encoder) {
                    use ::dfc_runtime::internal::{Saved as _, Unsaved as _};
                    #(#saves)*
                }

                fn restore(&mut self, saved: &mut #decoder<'_>) -> #result<(), #trouble> {
                    use ::dfc_runtime::internal::{Replaced as _, Saved as _, Unsaved as _, WrittenThrough as _};
                    #(#restores)*
                    #ok(())
                }
            }
        })
    }

    /// Describes the states of each source, and then the other states that a commit would replace.
    fn describe_input(self) -> TokenStream {
        let (program, mut sources) = (&self.graph.program, BTreeMap::new());
        let functions = self.graph.entries_of(EntryKind::Source).filter_map(|source| self.graph.function(source));
        for source in functions.filter(|source| source.builtin.is_none()) {
            sources.insert(&source.name.text, source.states().map(|(id, _)| id).collect::<Vec<_>>());
        }
        let describe_state = |&id: &StateId| {
            let (place, ty) = (self.place_in_flow(Store::State(id)), program.states[id].ty());
            match ty.filter(|ty| ty.needs_adapter() && program.is_known_to_have_serde(ty)) {
                Some(ty) => {
                    let put = wire::put(&quote!(out), &quote!(&#place), ty.adapter());
                    quote!({ #put true })
                }
                None => quote!((&&&&::dfc_runtime::internal::Input(&#place)).describe(out)),
            }
        };
        let of_sources = sources.values().map(|states| {
            let states = states.iter().map(describe_state);
            quote!(out.source(|out| [#(#states),*].contains(&true));)
        });
        let described: BTreeSet<_> = sources.values().flatten().collect();
        let others = self.graph.persistence.saved.iter().filter(|(id, _)| !described.contains(id));
        let others = others.map(|&(id, is_required)| self.write_state("describe", id, is_required));
        of_sources.chain(others).collect()
    }

    fn end_input(self) -> TokenStream {
        let is_users = |source: VertexId| self.graph.builtin(source).is_none();
        let live = self.periods().filter(|period| is_users(period.sources[0].0)).map(|period| {
            let is_sharded =
                self.graph.function(period.sources[0].0).is_some_and(|function| function.sharded.is_some());
            let (is_here, is_live) = ((!is_sharded).then(|| quote!(is_home &&)), self.is_live(period));
            quote!(!(#is_here #is_live))
        });
        let sources = self
            .graph
            .entries_of(EntryKind::Source)
            .filter(|&source| is_users(source))
            .map(|source| self.names.of(source, "source"));
        quote! {
            let has_ended = [#(#live),*].into_iter().all(|has_ended: bool| has_ended);
            #(self.memory.#sources.end();)*
            has_ended
        }
    }

    /// The adapter of a saved state, unless only rustc can tell whether its type has serde.
    fn saved_adapter(self, id: StateId, is_required: bool) -> Option<Adapter> {
        let (program, state) = (&self.graph.program, &self.graph.program.states[id]);
        let has_serde = is_required
            || program.without_serde_in(id).is_none()
                && program.types_in(id).into_iter().all(|ty| program.is_known_to_have_serde(ty));
        let one = state.ty().map_or(Adapter::Same, Ty::adapter);
        has_serde.then(|| if state.partitions.is_some() { Adapter::Array(one.into(), quote!(_)) } else { one })
    }

    /// The statement that gives a saved state to `out`. The runtime's `method` is `save` or `describe`.
    fn write_state(self, method: &str, id: StateId, is_required: bool) -> TokenStream {
        let (method, place) = (rust::identifier(method), self.place_in_flow(Store::State(id)));
        match (&self.graph.program.states[id].holds, self.saved_adapter(id, is_required)) {
            (Holds::Queues(_), _) => quote!(#place.#method(out);),
            (_, Some(adapter)) => wire::put(&quote!(out), &quote!(&#place), adapter),
            (_, None) => quote!(::dfc_runtime::internal::Optional::of(&#place).#method(&#place, out);),
        }
    }

    /// The statements that save a state, and that restore it.
    fn save(self, id: StateId, is_required: bool) -> (TokenStream, TokenStream) {
        let (program, place) = (&self.graph.program, self.place_in_flow(Store::State(id)));
        let save = self.write_state("save", id, is_required);
        if let Holds::Queues(_) = program.states[id].holds {
            return (save, quote!(#place.restore(saved)?;));
        }
        let optional = quote!(::dfc_runtime::internal::Optional::of(&#place));
        let value = self.names.own("values");
        let assign = quote!(#optional.assign(&mut #place, #value););
        let restore = if let Some(adapter) = self.saved_adapter(id, is_required) {
            let get = wire::get(&quote!(saved), adapter, &quote!(_));
            quote!(let #value = #get?; #assign)
        } else {
            let some = self.names.item(SOME);
            quote!(if let #some(#value) = #optional.restore(saved)? { #assign })
        };
        if is_required {
            return (save, restore);
        }
        let (ok, restore) = (self.names.item(OK), program.shared_part(id).is_none().then_some(restore));
        (quote!(out.optional(|out| { #save });), quote!(saved.optional(|saved| { #restore #ok(()) })?;))
    }
}
