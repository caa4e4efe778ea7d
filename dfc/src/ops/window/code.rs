//! An aggregate that closes with time, as Rust: what it keeps for one key, and the function that admits an event.

use super::model::Window;
use crate::ir::{Basis, Code, Name, Program, Uses};
use crate::ops::aggregate::{Part, PartKind, Summary};
use crate::ops::parameters::{Parameters, key_form, key_type};
use crate::ops::time::{admitted, optional_alarm, set_limit, stamp};
use crate::prelude::*;
use crate::resolve::lend;
use crate::types::{Formula, wire};

pub struct WindowCode {
    pub window: Window,
    /// The type that has the functions of one key.
    pub holder: Ident,
    pub state: StateId,
    pub gives_running: bool,
}

impl Code for WindowCode {
    fn cost(&self) -> (&Name, usize) {
        let Summary { name, parts, values, key, inputs, .. } = &self.window.summary;
        (name, (96 << 10) + (16 << 10) * (parts.len() + values.len() + key.len()) + (2 << 10) * inputs.len())
    }

    fn items(&self, program: &Program, uses: &Uses) -> TokenStream {
        let (Self { holder, window, .. }, summary) = (self, &self.window.summary);
        let values = summary.values_struct(&program.functions[window.node].docs, false);
        let (names, types) = (summary.parts.iter().map(member), summary.parts.iter().map(|part| self.part_type(part)));
        let (implementation, over_time, add) =
            (summary.implementation(holder), self.over_time(program), self.add(program));
        let docs = docs::line(&format!("The state that the aggregate `{}` keeps for one key.", summary.name));
        let (queue, key, results) = (summary.queue_type(), key_type(&summary.key), summary.values_type());
        let shown = window.every.is_none().then(|| {
            quote! {
                #docs
                #[derive(Default)]
                pub struct #queue(#holder);

                impl @Summary for #queue {
                    type Key = #key;
                    type Values = #results;

                    fn values(&self) -> #results { self.0.values() }
                }
            }
        });
        let (checks, serde) =
            uses.saved.contains(&self.state).then(|| (summary.serde_checks(), wire::derive(&[]))).unzip();
        let needs_std = (window.basis == Basis::Clock && window.exit.is_some())
            .then(|| quote!(::dfc_runtime::require_system_time!();));
        quote! {
            #needs_std
            #checks
            #values
            #shown

            #docs
            #[derive(Default)]
            #serde
            struct #holder { #(#names: #types),* }

            #implementation
            #over_time

            #[allow(unused_variables)]
            impl #holder { #add }
        }
    }

    fn methods(&self, table: &dyn Fn(StateId) -> Ident) -> TokenStream {
        let (summary, table) = (&self.window.summary, table(self.state));
        let limit = set_limit(
            &summary.name,
            &table,
            "set_limit",
            "open keys, entries and waiting events can be in",
            "16,000,000",
        );
        let read =
            self.window.every.is_none().then(|| summary.readers(&table, &quote!(read().get(())), Some(&self.holder)));
        quote!(#limit #read)
    }
}

fn member(part: &Part) -> Ident {
    identifier(&part.name)
}

impl WindowCode {
    fn part_type(&self, part: &Part) -> TokenStream {
        let (window, function) = (&self.window, self.window.summary.function_type(part, true));
        match (&part.kind, window.summary.last.map(number)) {
            (PartKind::Converged, _) => function,
            (PartKind::Count | PartKind::Quantile, Some(entries)) => quote!(#function<#entries>),
            (_, Some(entries)) => quote!(@Last<#function, #entries>),
            (PartKind::Count, _) if window.evicts() => quote!(@RecentCount),
            (PartKind::Quantile, _) if window.evicts() => quote!(@RecentQuantile),
            _ if window.evicts() => quote!(@Recent<#function>),
            (PartKind::Quantile, _) if window.overlaps() => quote!(@MergedQuantile),
            _ => function,
        }
    }

    /// The functions whose arguments come from the event.
    fn fed_parts(&self) -> impl Iterator<Item = &Part> {
        self.window.summary.parts.iter().filter(|part| !matches!(part.kind, PartKind::Count | PartKind::Converged))
    }

    fn entry_type(&self, part: &Part) -> TokenStream {
        let function = self.window.summary.function_type(part, true);
        match part.kind {
            PartKind::Quantile => quote!((f64, f64)),
            PartKind::Own(_) => quote!(<<#function as ::dfc_runtime::Aggregate>::Input as @ToOwned>::Owned),
            _ => quote!(<#function as ::dfc_runtime::Aggregate>::Input),
        }
    }

    /// Whether its values are the same in any order of its entries.
    fn commutes(&self) -> bool {
        self.window.summary.parts.iter().all(|part| match &part.kind {
            PartKind::Count | PartKind::Quantile => true,
            PartKind::Sum { ty, .. } | PartKind::Extreme { ty, .. } => ty.is_integer(),
            _ => false,
        })
    }

    fn constants(&self) -> TokenStream {
        let Window { summary, every, length, idle, .. } = &self.window;
        let lengths = [("EVERY", every), ("LAST", length), ("IDLE", idle)].into_iter().filter_map(|(name, length)| {
            let (name, length) = (identifier(name), number((*length)?));
            Some(quote!(const #name: u64 = #length;))
        });
        let flags = [
            ("GIVES_RUNNING", self.gives_running),
            ("GIVES_FINAL", self.window.exit.is_some()),
            ("COMMUTES", self.commutes()),
            ("HAS_TEST", summary.until.is_some()),
            ("HAS_DEADLINE", summary.deadline.is_some()),
        ];
        let flags = flags.into_iter().filter(|flag| flag.1).map(|flag| identifier(flag.0));
        let top = summary.top.iter().map(|top| number(top.0));
        quote!(#(#lengths)* #(const TOP: usize = #top;)* #(const #flags: bool = true;)*)
    }

    fn over_time(&self, program: &Program) -> TokenStream {
        let (Self { holder, window, .. }, summary) = (self, &self.window.summary);
        let (form, time, constants) = (key_form(&summary.key), &window.time, self.constants());
        let shown = if window.every.is_some() { holder.clone() } else { summary.queue_type() };
        let [rest, running, row] =
            [window.rest.clone(), window.running(), window.row()].map(|all| or_unit(all.iter().map(|it| &it.ty)));
        let entry = self.fed_parts().map(|part| self.entry_type(part));
        let parts_of = |whole: TokenStream, count: usize| {
            let index = move |index| (count > 1).then(|| syn::Index::from(index)).into_iter();
            (0..count).map(index).map(move |index| quote!(#whole #(.#index)*)).collect_vec()
        };
        let key = parts_of(quote!(@key), summary.key.len());
        let common = key.iter().cloned().chain(summary.value_names().map(|name| quote!(@values.#name))).collect_vec();
        let of_running = or_unit(common.iter().cloned().chain(parts_of(quote!(@rest), window.rest.len())));
        let of_row = or_unit(common.into_iter().chain(window.every.is_none().then(|| quote!(@start))));
        let (functions, tests) = (self.functions(), self.tests(program, &key));
        quote! {
            #[allow(unused_variables)]
            impl @OverTime for #holder {
                type Form = #form;
                type Shown = #shown;
                type Time = #time;
                type Entry = (#(#entry,)*);
                type Rest = #rest;
                type Running = #running;
                type Row = #row;

                #constants
                #functions

                #[inline]
                fn running(@key: Self::Key, @values: Self::Values, @rest: Self::Rest) -> Self::Running { #of_running }

                #[inline]
                fn row(@key: Self::Key, @start: Self::Time, @values: Self::Values) -> Self::Row { #of_row }

                #tests
            }
        }
    }

    /// The methods that go through the parts.
    fn functions(&self) -> TokenStream {
        let (window, parts) = (&self.window, &self.window.summary.parts);
        let additions = parts.iter().map(|part| {
            let (name, index) =
                (member(part), self.fed_parts().position(|it| it.name == part.name).map(syn::Index::from));
            match part.kind {
                PartKind::Count => quote!(self.#name.add();),
                PartKind::Own(_) => quote!(self.#name.add(::core::borrow::Borrow::borrow(&@entry.#index));),
                PartKind::Converged => {
                    let input = part.input(&Parameters(Vec::new()));
                    quote!(self.#name.add(&#input);)
                }
                _ => quote!(self.#name.add(&@entry.#index);),
            }
        });
        let sums = parts.iter().filter(|part| part.can_overflow()).map(member).collect_vec();
        let fits = (!sums.is_empty()).then(|| quote!(#[inline] fn fits(&self) -> bool { #(self.#sums.fits())&&* }));
        let names = parts.iter().filter(|part| !matches!(part.kind, PartKind::Converged)).map(member).collect_vec();
        let absorb = window
            .overlaps()
            .then(|| quote!(#[inline] fn absorb(&mut self, @later: &Self) { #(self.#names.merge(&@later.#names);)* }));
        let evict = window.evicts().then(|| quote!(#[inline] fn evict(&mut self) { #(self.#names.evict();)* }));
        quote!(#[inline] fn enter(&mut self, @entry: Self::Entry) { #(#additions)* } #fits #absorb #evict)
    }

    /// The methods for `until` and `top`. `key` has the parts of the owned key.
    fn tests(&self, program: &Program, key: &[TokenStream]) -> TokenStream {
        let summary = &self.window.summary;
        let parameters = Parameters::new(program, summary.key.iter().map(|part| &part.field));
        let with_key = |formula: &Formula| {
            let named = parameters.0.iter().zip(key).filter(|((field, _), _)| formula.names(&field.name));
            let bindings = named.map(|((field, local), part)| {
                let part = if key.len() == 1 { whole(quote!(*#part)) } else { part.clone() };
                let lent = lend(&field.shared().ty, &part);
                quote!(let #local = #lent;)
            });
            (bindings.collect::<TokenStream>(), parameters.fill(formula))
        };
        let until = summary
            .until
            .iter()
            .map(with_key)
            .map(|(key, test)| quote!(#[inline] fn is_done(&self, @key: &Self::Key) -> bool { #key #test }));
        let deadline = summary.deadline.iter().map(|it| with_key(&it.0)).map(|(key, time)| {
            quote!(#[inline] fn deadline(&self, @key: &Self::Key) -> @Time { #key ::dfc_runtime::internal::time_of(#time) })
        });
        let rank = summary.top.iter().map(|top| identifier(&top.1)).map(|value| quote! {
            #[inline]
            fn rank(@one: &Self::Values, @other: &Self::Values) -> ::core::cmp::Ordering { ::dfc_runtime::internal::rank(&@one.#value, &@other.#value) }
        });
        until.chain(deadline).chain(rank).collect()
    }

    fn add(&self, program: &Program) -> TokenStream {
        let (window, summary, function) = (&self.window, &self.window.summary, &program.functions[self.window.node]);
        let (given, seen) = (Parameters::new(program, function.fields()), Parameters::new(program, &summary.fields));
        let computed = &seen.0[seen.0.len() - summary.key_formulas.len()..];
        let keys = (!computed.is_empty()).then(|| {
            let declared = Parameters::new(program, &summary.inputs);
            let values = summary.key_formulas.iter().zip(computed).map(|(formula, (field, _))| {
                let (value, ty) = (declared.fill(formula), field.ty.erased());
                let value = quote!(::core::convert::identity::<#ty>(#value));
                if field.ty.is_scalar() || field.ty.is_reference() { value } else { quote!(&#value) }
            });
            let (locals, values) = (or_unit(computed.iter().map(|it| &it.1)), or_unit(values));
            quote!(let #locals = #values;)
        });
        let entry =
            self.fed_parts().map(|part| match (&part.kind, summary.function_type(part, true), part.input(&seen)) {
                (PartKind::Own(_), function, input) => {
                    quote!(::dfc_runtime::internal::owned_input::<#function>(&#input))
                }
                (.., input) => input,
            });
        let rest = or_unit(seen.only(&window.rest).0.into_iter().map(|(field, local)| {
            if field.shared().ty.is_reference() { quote!(@ToOwned::to_owned(#local)) } else { quote!(#local) }
        }));
        let stamp = stamp(function, &given, summary.time.as_ref().map(|time| seen.fill(&time.0)), window.basis);
        let (probe, alarm) = (seen.probe(&summary.key, true), optional_alarm(function));
        let outcome = admitted(function, &quote!(@table.add(@stamp, #probe, ((#(#entry,)*), #rest), #alarm)));
        let add = given.definition(function, Some(&program.states[self.state].ty), &quote!(#keys #stamp #outcome));
        quote!(#[inline(always)] #add)
    }
}
