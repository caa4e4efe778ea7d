//! The Rust that is the same for every timed table, and the methods of `Flow` for the clock.

use super::origins::Origin;
use super::table::optional_alarm;
use crate::ir::{Basis, Code, Graph, Name, Program, Promise, TimedTable, Uses};
use crate::ops::parameters::Parameters;
use crate::prelude::*;

pub struct TableCode {
    name: Name,
    holder: Ident,
    state: StateId,
    /// The runtime's `Links`.
    links: TokenStream,
    release: Option<FunctionId>,
    hear: Option<FunctionId>,
}

pub struct AlarmCode {
    pub name: Name,
    pub alarm: StateId,
}

impl TableCode {
    /// For table number `table`. `passes_watermark` says whether a later table follows it.
    pub fn new(
        graph: &Graph,
        table: usize,
        origins: &[Origin],
        hear: Option<FunctionId>,
        passes_watermark: bool,
    ) -> Self {
        let TimedTable { state, ref holder, node, basis, release, .. } = graph.timing.tables[table];
        let numbered = |vertex: VertexId| number(vertex.index());
        let origins = origins.iter().map(|Origin { vertex, holds, follows, ends_with }| {
            let follows = match follows.map(|(earlier, promise)| (numbered(earlier), promise)) {
                Some((earlier, Promise::Start)) => quote!(Starts(#earlier)),
                Some((earlier, _)) => quote!(Ends(#earlier)),
                None => quote!(Events),
            };
            let ends_with = optional(ends_with.as_ref().map(|all| {
                let all = all.iter().copied().map(numbered);
                quote!(&[#(#all),*])
            }));
            let (name, number) = (&*graph[*vertex].name.text, numbered(*vertex));
            quote!(@Origin { name: #name, number: #number, holds: #holds, follows: @Follows::#follows, ends_with: #ends_with })
        });
        let basis = match basis {
            Basis::Arrival => quote!(Arrival),
            Basis::Clock => quote!(Clock),
            Basis::Event { unit, late, ahead, quiet } => {
                let ([unit, late], [ahead, quiet]) =
                    ([unit, late].map(number), [ahead, quiet].map(|it| optional(it.map(number))));
                quote!(Event { unit: #unit, late: #late, ahead: #ahead, quiet: #quiet })
            }
        };
        let (name, own) = (graph[node].name.clone(), numbered(release));
        let text = &*name.text;
        let links = quote!(@Links { name: #text, number: #own, basis: @Basis::#basis, origins: &[#(#origins),*], passes_watermark: #passes_watermark });
        Self { name, holder: holder.clone(), state, links, release: graph.function_id(release), hear }
    }
}

/// `value` as an `Option` in generated code.
pub fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(quote!(@None), |value| quote!(@Some(#value)))
}

impl Code for TableCode {
    fn cost(&self) -> (&Name, usize) {
        (&self.name, 64 << 10)
    }

    fn items(&self, program: &Program, _: &Uses) -> TokenStream {
        let (Self { holder, links, .. }, table) = (self, Some(&program.states[self.state].ty));
        let functions = self.release.iter().chain(&self.hear).map(|&id| {
            let function = &program.functions[id];
            let (parameters, alarm) = (Parameters::new(program, function.fields()), optional_alarm(function));
            let body = match parameters.locals()[..] {
                [signal] => quote!(@table.hear(#signal, #alarm);),
                _ => quote!(@table.release(#alarm, @out);),
            };
            parameters.define(function, table, &body)
        });
        quote! {
            impl @Linked for #holder { const LINKS: &'static @Links = &#links; }

            impl #holder { #(#functions)* }
        }
    }
}

impl Code for AlarmCode {
    fn cost(&self) -> (&Name, usize) {
        (&self.name, 16 << 10)
    }

    fn items(&self, _: &Program, _: &Uses) -> TokenStream {
        TokenStream::new()
    }

    fn methods(&self, table: &dyn Fn(StateId) -> Ident) -> TokenStream {
        let alarm = table(self.alarm);
        quote! {
            /// Sets the clock that the flow uses. Call this before any node fires.
            ///
            /// # Panics
            ///
            /// Panics if the flow has already started.
            #[track_caller]
            pub fn set_clock(&mut self, @clock: @Clock) { self.tables.#alarm.set_clock(@clock); }

            /// Returns the clock that the flow uses.
            pub fn clock(&self) -> &@Clock { self.tables.#alarm.clock() }

            /// Returns the time until the next deadline, when [`step`](Self::step) will have timed work to do.
            ///
            /// Returns `None` if nothing is waiting for the clock.
            pub fn time_to_deadline(&self) -> @Option<::core::time::Duration> { self.tables.#alarm.time_left() }
        }
    }
}
