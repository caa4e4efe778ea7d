//! What the journal of a persisted job asks of the flow: its spools, a description of its input, and its saved slots.

use proc_macro2::Literal;
use xxhash_rust::xxh3::xxh3_128;

use crate::emit::emitter::Emitter;
use crate::ir::{EntryKind, IsRequired, Snapshot, Spool, Ty};
use crate::plan::SlotId;
use crate::prelude::*;
use crate::syntax;
use crate::types::{Adapter, wire};

impl Emitter<'_> {
    pub fn set_job(self) -> Option<TokenStream> {
        let hold = self.tell_outputs(&quote!(hold));
        let keep = self.with_checkpoints(quote!(#hold self.checkpoints.set_job(job)));
        let keep = keep.or_else(|| self.graph.persists().then(|| quote!(self.journal.job = @Some(job))))?;
        Some(quote! {
            /// Makes the flow save its progress as `job`, so that a later run can resume from it.
            ///
            /// Call this before any node fires.
            ///
            /// # Panics
            ///
            /// Panics if the flow has already started.
            #[track_caller]
            pub fn set_job(&mut self, job: @Job) {
                self.progress.refuse_late("set_job");
                #keep;
            }
        })
    }

    /// For a method of `Flow` that runs on one machine: a call of one of the journal's functions.
    pub fn with_journal(self, function: &str) -> Option<TokenStream> {
        let function = rust::identifier(function);
        self.graph.persists().then(|| quote!(::dfc_runtime::internal::#function(self, &::dfc_runtime::internal::Alone)))
    }

    pub fn persisted(self) -> Option<TokenStream> {
        let app = self.app();
        let fingerprint = Literal::u128_unsuffixed(self.graph.persists().then(|| self.fingerprint())?);
        let spools = self.graph.persistence.spools.iter().map(|&Spool { replay, writer, reader, phase, partitions, .. }| {
    let [writer, reader, source] = [SlotId::State(writer), SlotId::State(reader), SlotId::Source(replay)].map(|id| self.place_in_flow(id));
    let (phase, partitions) = (number(phase), number(partitions));
    quote!(@Spool { writer: &mut #writer, reader: &mut #reader, source: &mut #source, phase: #phase, partitions: #partitions })
});
        let (saves, restores): (Vec<_>, Vec<_>) =
            self.saved().into_iter().map(|(state, is_required)| self.save(state, is_required)).unzip();
        let (end_input, describe_input) = (self.end_input(), self.describe_input());
        Some(quote! {
            #[allow(unused_variables, unused_imports)]
            impl<#app: Nodes> @Persisted for Flow<#app> {
                const FINGERPRINT: u128 = #fingerprint;

                fn journal(&mut self) -> &mut @Journal { &mut self.journal }

                fn spools(&mut self) -> ::std::vec::Vec<@Spool<'_>> { [#(#spools),*].into() }

                fn end_input(&mut self, is_home: bool) -> bool { #end_input }

                fn is_stopped(&self) -> bool { self.stop.as_ref().is_some_and(::dfc_runtime::Stop::is_stopped) }

                fn describe_input(&self, out: &mut ::dfc_runtime::internal::Description) {
                    use ::dfc_runtime::internal::{AsFiles as _, AsItems as _, AsUnknown as _, AsValue as _, Saved as _, Unsaved as _};
                    #describe_input
                }

                fn save(&self, out: &mut @Encoder) {
                    use ::dfc_runtime::internal::{Saved as _, Unsaved as _};
                    #(#saves)*
                }

                fn restore(&mut self, saved: &mut @Decoder<'_>) -> @Result<(), @Trouble> {
                    use ::dfc_runtime::internal::{Replaced as _, Saved as _, Unsaved as _, WrittenThrough as _};
                    #(#restores)*
                    @Ok(())
                }
            }
        })
    }

    /// Stored blocks are known by it, so how it is made must not change.
    pub fn fingerprint(self) -> u128 {
        let numbers = self.graph.program.scope.constants.iter();
        let numbers = numbers.filter_map(|it| Some((&it.written.name, it.number.or(it.given)?)));
        let constants = numbers.map(|(name, value)| format!("{name}={value}")).sorted().collect_vec();
        let mut words = syntax::tokens(self.source).chain(constants.iter().map(String::as_str));
        xxh3_128(words.join(" ").as_bytes())
    }

    /// The slots that a commit saves, in the order of their names.
    fn saved(self) -> Vec<(StateId, IsRequired)> {
        let states = self.graph.program.used_states();
        let saved = states.filter_map(|(id, _)| Some((id, self.slots[SlotId::State(id)].snapshot?)));
        saved.sorted_by_key(|&(id, _)| &self.graph.program.states[id].name.text).collect()
    }

    /// Describes the states of each source, each param, and then the other states that a commit would replace.
    fn describe_input(self) -> TokenStream {
        let (program, mut sources) = (&self.graph.program, BTreeMap::new());
        let functions = self.graph.entries_of(EntryKind::Source).filter_map(|source| self.graph.function(source));
        for source in functions.filter(|source| !source.is_builtin()) {
            sources.insert(&source.name.text, source.state_ids().collect_vec());
        }
        let describe_state = |&id: &StateId| {
            let (place, ty) = (self.place_in_flow(SlotId::State(id)), program.states[id].value.as_ref());
            match ty.filter(|ty| ty.needs_adapter() && program.is_known_to_have_serde(ty)) {
                Some(ty) => {
                    let put = wire::put(&quote!(out), &quote!(&#place), ty.adapter());
                    quote!({ #put true })
                }
                None => quote!((&&&&::dfc_runtime::internal::Input(&#place)).describe(out)),
            }
        };
        // A param that can be described says nothing of a source's input, so each stands alone.
        let params = self.graph.live_functions().flat_map(|(_, function)| function.params()).unique();
        let params = params.sorted_by_key(|&id| &program.states[id].name.text).map(|id| vec![id]).collect_vec();
        let of_sources = sources.values().chain(&params).map(|states| {
            let states = states.iter().map(describe_state);
            quote!(out.source(|out| [#(#states),*].contains(&true));)
        });
        let described: BTreeSet<_> = sources.values().flatten().collect();
        let others = self.saved().into_iter().filter(|(id, _)| !described.contains(id));
        let others = others.map(|(id, is_required)| self.write_state("describe", id, is_required));
        of_sources.chain(others).collect()
    }

    fn end_input(self) -> TokenStream {
        let is_users = |source: VertexId| !self.graph.is_builtin(source);
        let live = self.periods().filter(|period| is_users(period.sources[0].0)).map(|period| {
            let is_sharded = self.graph.is_sharded(period.sources[0].0);
            let (is_here, is_live) = ((!is_sharded).then(|| quote!(is_home &&)), self.is_live(period));
            quote!(!(#is_here #is_live))
        });
        let sources = self.graph.entries_of(EntryKind::Source).filter(|&source| is_users(source));
        let sources = sources.map(|source| self.slot(SlotId::Source(source)));
        quote! {
            let has_ended = [#(#live),*].into_iter().all(|has_ended: bool| has_ended);
            #(#sources.end();)*
            has_ended
        }
    }

    /// The adapter of a saved state, unless only rustc can tell whether its type has serde.
    fn saved_adapter(self, id: StateId, is_required: bool) -> Option<Adapter> {
        let (program, state) = (&self.graph.program, &self.graph.program.states[id]);
        let has_serde = is_required
            || program.without_serde_in(id).is_none() && state.types().all(|ty| program.is_known_to_have_serde(ty));
        let one = state.value.as_ref().map_or(Adapter::Same, Ty::adapter);
        has_serde.then(|| if state.partitions().is_some() { Adapter::Array(one.into(), quote!(_)) } else { one })
    }

    /// The statement that gives a saved state to `out`. The runtime's `method` is `save` or `describe`.
    fn write_state(self, method: &str, id: StateId, is_required: bool) -> TokenStream {
        let (method, place) = (rust::identifier(method), self.place_in_flow(SlotId::State(id)));
        match (self.graph.program.states[id].snapshot, self.saved_adapter(id, is_required)) {
            (Snapshot::Methods, _) => quote!(#place.#method(out);),
            (_, Some(adapter)) => wire::put(&quote!(out), &quote!(&#place), adapter),
            (_, None) => quote!(::dfc_runtime::internal::Optional::of(&#place).#method(&#place, out);),
        }
    }

    /// The statements that save a state, and that restore it.
    fn save(self, id: StateId, is_required: bool) -> (TokenStream, TokenStream) {
        let (program, place) = (&self.graph.program, self.place_in_flow(SlotId::State(id)));
        let save = self.write_state("save", id, is_required);
        if program.states[id].snapshot == Snapshot::Methods {
            return (save, quote!(#place.restore(saved)?;));
        }
        let optional = quote!(::dfc_runtime::internal::Optional::of(&#place));

        let assign = quote!(#optional.assign(&mut #place, @value););
        let restore = if let Some(adapter) = self.saved_adapter(id, is_required) {
            let get = wire::get(&quote!(saved), adapter, &quote!(_));
            quote!(let @value = #get?; #assign)
        } else {
            quote!(if let @Some(@value) = #optional.restore(saved)? { #assign })
        };
        if is_required {
            return (save, restore);
        }
        let restore = program.shared_part(id).is_none().then_some(restore);
        (quote!(out.optional(|out| { #save });), quote!(saved.optional(|saved| { #restore @Ok(()) })?;))
    }
}
