//! An aggregate as Rust: the struct of its values, the queue of one key, and the functions that events pass through.

use proc_macro2::Literal;

use super::{Aggregate, Part, PartKind};
use crate::ir::{Code, Function, Name, Program, Uses};
use crate::ops::parameters::{Parameters, key_form};
use crate::prelude::*;
use crate::types::wire;

impl Code for Aggregate {
    fn cost(&self) -> (&Name, usize) {
        (&self.name, (64 << 10) + (16 << 10) * (self.parts.len() + self.values.len() + self.key.len()))
    }

    fn items(&self, program: &Program, uses: &Uses) -> TokenStream {
        let (queue, summary) = (self.queue_type(), self.implementation(&self.queue_type()));
        let parts = self.parts.iter().map(|part| identifier(&part.name));
        let types = self.parts.iter().map(|part| self.part_type(part));

        let definition = self.values_struct(&program.functions[self.update].docs, uses.collected.contains(&self.state));
        let docs = docs::line(&format!("The state that the aggregate `{}` keeps for one key.", self.name));
        let (is_saved, is_merged) = (uses.saved.contains(&self.state), uses.merged.contains(&self.state));
        let checks = is_saved.then(|| self.serde_checks());
        let by_key = (!self.key.is_empty()).then(|| self.by_key());
        let serde = (is_saved || is_merged).then(|| wire::derive(&[]));
        let (functions, combine) =
            (self.functions(program, uses), (is_merged || uses.local.contains(&self.state)).then(|| self.combine()));
        quote! {
            #checks
            #definition

            #docs
            #[derive(Default)]
            #serde
            pub struct #queue { #(#parts: #types),* }

            #summary

            #[allow(unused_variables)]
            impl #queue { #functions }

            #by_key
            #combine
        }
    }

    fn methods(&self, table: &dyn Fn(StateId) -> Ident) -> TokenStream {
        self.readers(&table(self.state), &quote!(get()), None)
    }
}

impl Aggregate {
    pub(super) fn part_type(&self, part: &Part) -> TokenStream {
        let size: Vec<Literal> = self.last.map(number).into_iter().collect();
        let function = match &part.kind {
            PartKind::Count => return quote!(@Tally #(<#size>)*),
            PartKind::Quantile => return quote!(@Quantile #(<#size>)*),
            PartKind::Converged => return self.function_type(part, false),
            _ => self.function_type(part, self.last.is_some()),
        };
        match size.first() {
            None => function,
            Some(size) if self.has_windows_in_place() => quote!(@LastInPlace<#function, #size>),
            Some(size) => quote!(@Last<#function, #size>),
        }
    }

    fn functions(&self, program: &Program, uses: &Uses) -> TokenStream {
        let seen = Parameters::new(program, &self.fields);
        let (key, probe) = (seen.only(self.key.iter().map(|part| &part.field)).declared(), seen.probe(&self.key, true));
        let keys = self.keys.map(|id| {
            let declared = Parameters::new(program, &self.inputs);
            let parts = self.key_formulas.iter().map(|part| declared.fill(part));
            declared.define(&program.functions[id], None, &or_unit(parts))
        });
        let form = key_form(&self.key);
        let partition = uses.split.contains(&self.state).then(|| {
            quote!(#[inline] fn partition(#key) -> usize { <#form as @Form<<Self as @Summary>::Key>>::partition(#probe) })
        });
        let until = self.until.iter().map(|test| seen.fill(test));
        let (update, add) = (self.update(program, &seen), (!self.defers()).then(|| self.add(&seen)));
        let exits =
            [self.close, self.drain].into_iter().flatten().map(|id| self.final_exit(program, &program.functions[id]));
        quote!(#keys #partition #update #add #(#[inline] fn closes(&self, #key) -> bool { #until })* #(#exits)*)
    }

    fn add(&self, seen: &Parameters<'_>) -> TokenStream {
        let (declared, statements) = (seen.declared(), self.additions(&|part| part.input(seen)));
        let can_fail = self.parts.iter().any(Part::can_overflow);
        let (returned, ok) = can_fail.then(|| (quote!(-> @Result<(), @Overflow>), quote!(@Ok(())))).unzip();
        quote!(#[inline] fn add(&mut self, #declared) #returned { #statements #ok })
    }

    fn update(&self, program: &Program, seen: &Parameters<'_>) -> TokenStream {
        let (function, all, probe) = (&program.functions[self.update], seen.locals(), seen.probe(&self.key, true));
        let (entry, can_fail) = (self.entry(seen), self.parts.iter().any(Part::can_overflow));
        let call = if self.defers() { quote!(@Defer::enter(@queue, #entry)) } else { quote!(@queue.add(#(#all),*)) };
        let add = match (can_fail, self.defers()) {
            (true, _) => quote!(if let @Err(@failure) = #call { return (@Err(@failure.into()), false); }),
            (false, true) => quote!(let _ = #call;),
            (false, false) => quote!(#call;),
        };
        let key = seen.only(self.key.iter().map(|part| &part.field));
        let (key, values) = (key.locals(), self.value_names().map(|name| quote!(@values.#name)));
        let test = self.until.as_ref().map(|_| quote!(let @closes = @queue.closes(#(#key),*);));
        let closes = if test.is_some() { quote!(@closes) } else { quote!(false) };
        let (read, outputs) = match self.close {
            _ if function.outputs.is_empty() => (quote!(), quote!(())),
            None => (quote!(let @values = @queue.values();), or_unit(values)),
            Some(_) => (
                quote!(let @values = @queue.values(); let @closed = @closes.then(|| (@Key::to_key(#probe), @values.clone()));),
                or_unit(values.chain([quote!(@closed)])),
            ),
        };
        let outputs = if function.error.is_some() { quote!(@Ok(#outputs)) } else { outputs };
        let table =
            if self.key.is_empty() { program.states[self.state].ty.clone() } else { quote!(impl @Queues<Self>) };
        let enter = quote!(@table.enter(#probe, #entry));
        let body = match (self.defers() && function.outputs.is_empty(), can_fail) {
            (true, true) => quote!(#enter.map_err(::core::convert::Into::into)),
            (true, false) if function.error.is_some() => quote!(let _ = #enter; @Ok(())),
            (true, false) => quote!(let _ = #enter;),
            (false, _) => quote!(@table.update(#probe, move |@queue| { #add #test #read (#outputs, #closes) })),
        };
        seen.define(function, Some(&table), &body)
    }

    /// `function` is `close`, which gets one key, or `drain`, which gets the table.
    fn final_exit(&self, program: &Program, function: &Function) -> TokenStream {
        let parts = (0..self.key.len()).map(number);
        let parts = parts.map(|index| if self.key.len() == 1 { quote!(@key) } else { quote!(@key.#index) });
        let outputs = or_unit(parts.chain(self.value_names().map(|name| quote!(@values.#name))));
        let closed = Parameters::new(program, function.fields());
        let (entries, table) = match closed.0.first() {
            Some((_, local)) => (quote!(#local.into_iter()), None),
            None if self.key.is_empty() => (
                quote!(@table.get().map(|@values| ((), @values)).into_iter()),
                Some(program.states[self.state].ty.clone()),
            ),
            None => (quote!(@table.entries()), Some(quote!(impl @Entries<Self>))),
        };
        let entries = match &self.top {
            Some((count, value)) if table.is_some() => {
                let (count, value) = (number(*count), identifier(value));
                quote!(::dfc_runtime::internal::top(#entries, #count, |@one, @other| ::dfc_runtime::internal::rank(&@one.#value, &@other.#value)))
            }
            _ => entries,
        };
        closed.define(function, table.as_ref(), &quote!(for (@key, @values) in #entries { @out.push(#outputs); }))
    }
}
