//! An aggregate: the struct of its values, the queue of one key, and the functions that events pass through.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::builtin::{Parameters, key_type};
use super::names::{ERR, OK, OPTION, RESULT};
use super::queue::number;
use super::steps::or_unit;
use super::{Emitter, docs, wire};
use crate::ir::{Builtin, Field, Function, VertexId};
use crate::place::Order;
use crate::plan::has_windows_in_place;
use crate::resolve::{Aggregate, KeyPart, Part, PartKind, names};
use crate::rust::identifier;
use crate::types::Shape;

impl<'a> Emitter<'a> {
    pub fn queue_name(self, id: usize) -> Ident {
        identifier(&names::queue(&self.graph.program.aggregates[id].name.text))
    }

    /// Whether the aggregate has a stage of its own on threads.
    pub fn is_partitioned(self, id: usize) -> bool {
        let is_it = |order: &Order| matches!(order, &Order::Keyed(vertex) if self.aggregate_at(vertex) == Some(id));
        self.stages.is_some_and(|stages| stages.orders.iter().any(is_it))
    }

    pub fn aggregate_at(self, vertex: VertexId) -> Option<usize> {
        if let Builtin::Update(id) = self.graph.builtin(vertex)? { Some(id) } else { None }
    }

    pub fn aggregate(self, id: usize) -> TokenStream {
        let aggregate = &self.graph.program.aggregates[id];
        let (queue, values) = (self.queue_name(id), identifier(&names::values(&aggregate.name.text)));
        let parts = aggregate.parts.iter().map(|part| {
            let (name, ty) = (identifier(&part.name), self.part_type(aggregate, part));
            quote!(#name: #ty)
        });
        let fields = aggregate.values.iter().map(|(field, formula)| {
            let (name, value) = (identifier(&field.name), formula.fill(&[]));
            quote!(#name: #value)
        });
        let (summary, key) = (self.names.item("dfc_runtime::Summary"), key_type(&aggregate.key));
        let docs = docs::line(&format!("What `{}` keeps for one key.", aggregate.name));
        let (definition, seen) =
            (values_struct(aggregate, &values, self.portable.values.contains(&id)), self.parameters(&aggregate.fields));
        let (add, closes, partition) =
            (self.add(aggregate, &seen), closes(aggregate, &seen), self.partition(id, &seen));
        let (functions, serde) =
            (&self.graph.program.functions, self.portable.queues.contains(&id).then(|| wire::derive(&[])));
        let keys = aggregate.keys.map(|keys| self.keys(aggregate, &functions[keys]));
        let update = self.update(id, &functions[aggregate.update], &seen);
        let exits = [aggregate.close, aggregate.drain]
            .into_iter()
            .flatten()
            .map(|exit| self.final_exit(aggregate, &functions[exit]));
        quote! {
            #definition

            #docs
            #[derive(Default)]
            #serde
            pub struct #queue { #(#parts),* }

            impl #summary for #queue {
                type Key = #key;
                type Values = #values;

                #[inline]
                fn values(&self) -> #values { #values { #(#fields),* } }
            }

            #[allow(unused_variables)]
            impl #queue { #keys #partition #update #add #closes #(#exits)* }
        }
    }

    pub fn aggregate_methods(self, id: usize, table: &Ident) -> TokenStream {
        let (Aggregate { name, key, .. }, queue) = (&self.graph.program.aggregates[id], self.queue_name(id));
        let [read, watch, values] = [names::read, names::watch, names::values].map(|of| identifier(&of(&name.text)));
        let method = if key.is_empty() {
            let (docs, option) =
                (docs::line(&format!("The values of `{name}`, once it has an entry.")), self.names.item(OPTION));
            quote!(#docs pub fn #read(&self) -> #option<#values> { self.tables.#table.get() })
        } else {
            let (docs, view) =
                (docs::line(&format!("The values of `{name}` for each key.")), self.names.item("dfc_runtime::Values"));
            quote!(#docs pub fn #read(&self) -> #view<'_, #queue> { self.tables.#table.read() })
        };
        quote!(#method ::dfc_runtime::watch_method!(#watch, #table, #queue);)
    }

    fn part_type(self, aggregate: &Aggregate, part: &Part) -> TokenStream {
        let (item, size) = (|path| self.names.item(path), aggregate.last.map(number));
        let sized = |path| {
            let (base, size) = (item(path), size.iter());
            quote!(#base #(<#size>)*)
        };
        let function = match &part.kind {
            PartKind::Count => return sized("dfc_runtime::internal::Tally"),
            PartKind::Quantile => return sized("dfc_runtime::internal::Quantile"),
            PartKind::Converged if aggregate.key.is_empty() => return item("dfc_runtime::internal::Converged"),
            PartKind::Converged => return item("dfc_runtime::internal::KeyedConverged"),
            PartKind::Sum(ty) => {
                let is_wide = size.is_some() && ty.is_integer();
                let (sum, ty) = (
                    item(if is_wide { "dfc_runtime::internal::WideSum" } else { "dfc_runtime::internal::Sum" }),
                    &ty.syntax,
                );
                quote!(#sum<#ty>)
            }
            PartKind::Extreme { ty, is_max } => {
                let (extreme, ty) = (
                    item(if *is_max { "dfc_runtime::internal::Max" } else { "dfc_runtime::internal::Min" }),
                    &ty.syntax,
                );
                quote!(#extreme<#ty>)
            }
            PartKind::Mean => item("dfc_runtime::internal::Mean"),
            PartKind::Variance => item("dfc_runtime::internal::Variance"),
            PartKind::Ewma => item("dfc_runtime::internal::Ewma"),
            PartKind::Own(path) => quote!(#path),
        };
        let Some(size) = size else { return function };
        let last = item(if has_windows_in_place(aggregate) {
            "dfc_runtime::internal::LastInPlace"
        } else {
            "dfc_runtime::internal::Last"
        });
        quote!(#last<#function, #size>)
    }

    /// Every sum is checked before anything changes, so that a failed event leaves no trace.
    fn add(self, aggregate: &Aggregate, seen: &Parameters<'_>) -> TokenStream {
        let (sums, others): (Vec<&Part>, Vec<&Part>) = aggregate.parts.iter().partition(|part| part.can_overflow());
        let taken = aggregate.fields.iter().map(|field| &*field.name).chain(sums.iter().map(|_| "addend"));
        let addends = self.names.locals(taken).split_off(aggregate.fields.len());
        let input = |part: &Part| or_unit(part.arguments.iter().map(|argument| seen.fill(argument)));
        let (names, inputs): (Vec<_>, Vec<_>) = sums.iter().map(|part| (identifier(&part.name), input(part))).unzip();
        let others = others.into_iter().map(|part| {
            let (name, input) = (identifier(&part.name), input(part));
            match part.kind {
                PartKind::Count => quote!(self.#name.add();),
                _ => quote!(self.#name.add(&#input);),
            }
        });
        let (returned, ok) = (!sums.is_empty())
            .then(|| [RESULT, OK, "dfc_runtime::Overflow"].map(|path| self.names.item(path)))
            .map(|[result, ok, overflow]| (quote!(-> #result<(), #overflow>), quote!(#ok(()))))
            .unzip();
        let parameters = declare(seen.0.iter());
        quote! {
            #[inline]
            fn add(&mut self #(, #parameters)*) #returned {
                #(let #addends = #inputs; self.#names.check(#addends)?;)*
                #(self.#names.add(&#addends);)*
                #(#others)*
                #ok
            }
        }
    }

    fn keys(self, aggregate: &'a Aggregate, function: &'a Function) -> TokenStream {
        let declared = self.parameters(&aggregate.inputs);
        let key = or_unit(aggregate.key_formulas.iter().map(|formula| declared.fill(formula)));
        self.builtin(function, &declared, None, &key)
    }

    fn partition(self, id: usize, seen: &Parameters<'_>) -> Option<TokenStream> {
        let key = &Some(&self.graph.program.aggregates[id]).filter(|_| self.is_partitioned(id))?.key;
        let (parameters, probe) = (declare(key_parameters(key, seen)), seen.probe(key, true));
        Some(quote! {
            #[inline]
            fn partition(#(#parameters),*) -> usize {
                ::dfc_runtime::internal::partition::<<Self as ::dfc_runtime::Summary>::Key>(#probe)
            }
        })
    }

    fn update(self, id: usize, function: &Function, seen: &Parameters<'_>) -> TokenStream {
        let aggregate = &self.graph.program.aggregates[id];
        let [table, queue, values, closes] = ["table", "queue", "values", "closes"].map(|local| self.names.own(local));
        let (all, probe) = (seen.0.iter().map(|(_, local)| local), seen.probe(&aggregate.key, true));
        let mut add = quote!(#queue.add(#(#all),*));
        if aggregate.parts.iter().any(Part::can_overflow) {
            let (err, failure) = (self.names.item(ERR), self.names.own("failure"));
            add = quote!(if let #err(#failure) = #add { return (#err(#failure.into()), false); });
        } else {
            add.extend(quote!(;));
        }
        let key = key_parameters(&aggregate.key, seen).map(|(_, local)| local);
        let (test, closes) = match aggregate.until {
            Some(_) => (Some(quote!(let #closes = #queue.closes(#(#key),*);)), quote!(#closes)),
            None => (None, quote!(false)),
        };
        let (read, outputs) = match aggregate.close {
            _ if function.outputs.is_empty() => (quote!(), quote!(())),
            None => (quote!(let #values = #queue.values();), or_unit(members(aggregate, &values))),
            Some(_) => {
                let closed = self.names.own("outcome");
                let read = quote! {
                    let #values = #queue.values();
                    let #closed = #closes.then(|| (::dfc_runtime::Key::to_key(#probe), #values.clone()));
                };
                (read, or_unit(members(aggregate, &values).chain([quote!(#closed)])))
            }
        };
        let outputs =
            function.error.as_ref().map(|_| self.names.item(OK)).map_or(outputs.clone(), |ok| quote!(#ok(#outputs)));
        let ty = if aggregate.key.is_empty() {
            self.table(aggregate.state).0
        } else {
            let queues = self.names.item("dfc_runtime::internal::Queues");
            quote!(impl #queues<Self>)
        };
        let body = quote!(#table.update(#probe, move |#queue| { #add #test #read (#outputs, #closes) }));
        self.builtin(function, seen, Some(ty), &body)
    }

    fn final_exit(self, aggregate: &Aggregate, function: &'a Function) -> TokenStream {
        let [table, out, key, values] = ["table", "out", "element", "values"].map(|local| self.names.own(local));
        let parts = (0..aggregate.key.len()).map(Literal::usize_unsuffixed);
        let parts = parts.map(|index| if aggregate.key.len() == 1 { quote!(#key) } else { quote!(#key.#index) });
        let (outputs, closed) = (or_unit(parts.chain(members(aggregate, &values))), self.parameters(function.fields()));
        let entries = match closed.0.first() {
            Some((_, local)) => quote!(#local.into_iter()),
            None if aggregate.key.is_empty() => quote!(#table.get().map(|#values| ((), #values)).into_iter()),
            None => quote!(#table.entries()),
        };
        let ty = closed.0.is_empty().then(|| {
            let entries = || self.names.item("dfc_runtime::internal::Entries");
            if aggregate.key.is_empty() {
                self.table(aggregate.state).0
            } else {
                [quote!(impl), entries(), quote!(<Self>)].into_iter().collect()
            }
        });
        self.builtin(function, &closed, ty, &quote!(for (#key, #values) in #entries { #out.push(#outputs); }))
    }
}

fn values_struct(aggregate: &Aggregate, name: &Ident, is_portable: bool) -> TokenStream {
    let docs = docs::attributes(&aggregate.docs, &format!("The values of `{}` for one key.", aggregate.name));
    let is_plain = aggregate.values.iter().all(|(field, _)| matches!(field.ty.shape, Shape::Primitive));
    let more = is_plain.then(|| quote!(, Copy, PartialEq));
    let fields = aggregate.values.iter().map(|(field, _)| {
        let (docs, name, ty) =
            (docs::line(&format!("The value `{}`.", field.name)), identifier(&field.name), &field.ty.syntax);
        let with = is_portable.then(|| wire::attribute(&field.ty));
        quote!(#docs #with pub #name: #ty)
    });
    let serde = is_portable.then(|| wire::derive(&[]));
    quote!(#docs #[derive(Clone, Debug #more)] #serde pub struct #name { #(#fields),* })
}

fn closes(aggregate: &Aggregate, seen: &Parameters<'_>) -> Option<TokenStream> {
    let (test, parameters) = (seen.fill(aggregate.until.as_ref()?), declare(key_parameters(&aggregate.key, seen)));
    Some(quote!(#[inline] fn closes(&self #(, #parameters)*) -> bool { #test }))
}

fn members(aggregate: &Aggregate, values: &Ident) -> impl Iterator<Item = TokenStream> {
    aggregate.values.iter().map(|(field, _)| identifier(&field.name)).map(move |name| quote!(#values.#name))
}

fn key_parameters<'p, 'f>(
    key: &'p [KeyPart],
    seen: &'p Parameters<'f>,
) -> impl Iterator<Item = &'p (&'f Field, Ident)> {
    key.iter().filter_map(|part| seen.0.iter().find(|(field, _)| field.name == part.field.name))
}

fn declare<'p>(parameters: impl Iterator<Item = &'p (&'p Field, Ident)>) -> Vec<TokenStream> {
    parameters
        .map(|(field, local)| (local, field.shared().ty.syntax.clone()))
        .map(|(local, ty)| quote!(#local: #ty))
        .collect()
}
