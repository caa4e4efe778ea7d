//! The items that a user implements or builds: constants, structs, `Nodes` and `State`.

use std::collections::BTreeMap;

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::names::{OPTION, RESULT};
use super::steps::or_unit;
use super::{Emitter, docs, wire};
use crate::ir::{Condition, Field, Function, Holds, Input, Program, Record};
use crate::plan::Store;
use crate::resolve::{GuardUse, Taking, names};
use crate::rust::identifier;
use crate::syntax::BlockTrait;
use crate::syntax::ast::Owner;
use crate::types::{Import, Leaf, lifetimes};

impl Emitter<'_> {
    pub fn preamble(self) -> TokenStream {
        let own = self.names.imports();
        let imports = self.graph.program.scope.imports.iter().map(import);
        let version = env!("CARGO_PKG_VERSION");
        let alloc = self.plan.heap_uses.first().map(|(_, reason)| quote!(::dfc_runtime::require_alloc!(#reason);));
        let program = &self.graph.program;
        let (has_aggregates, has_guards) = (!program.aggregates.is_empty(), !program.guards.is_empty());
        let traits = [
            has_aggregates.then(|| quote!(Aggregate)),
            (has_guards && alloc.is_some()).then(|| quote!(internal::Held)),
            ((has_aggregates || has_guards) && alloc.is_some()).then(|| quote!(internal::ToOwned)),
        ];
        let shown = [quote!(internal::ShownByDebug), quote!(internal::ShownByName)].map(|path| self.measured(path));
        let (traits, instrument) =
            (traits.into_iter().chain(shown).flatten(), self.measured(quote!(::dfc_runtime::require_instrument!();)));
        let (persist, serde) =
            (self.graph.persists().then(|| quote!(::dfc_runtime::require_persist!();)), self.portable.checks());
        let queue = self.checked.queues.all.first().map(|_| {
            quote!(
                use ::dfc_runtime::internal::Queue as _;
            )
        });
        quote! {
            #own
            #queue
            #(use ::dfc_runtime::#traits as _;)*
            #(#imports)*
            ::dfc_runtime::require_version!(#version);
            #alloc
            #persist
            #instrument
            #serde
        }
    }

    pub fn interface(self) -> TokenStream {
        let program = &self.graph.program;
        let constants = program.scope.constants.iter().map(|constant| {
            let docs = docs::attributes(&constant.docs, "A size that the flow names.");
            let (name, value) = (identifier(&constant.name.text), Literal::u64_unsuffixed(constant.value));
            quote!(#docs pub const #name: usize = #value;)
        });
        let records = program.records.iter().map(|it| self.record(it));
        let output_structs = program.methods().filter_map(output_struct);
        let states = program.used_states().filter(|(_, state)| !state.is_table()).map(|(id, state)| {
            let docs = match state.holds {
                Holds::Guard(guard) => {
                    docs::attributes(&program.guards[guard].docs, &format!("The guard `{}`.", state.name))
                }
                _ if state.partitions.is_some() => docs::line(&format!("Each partition of `state {}`.", state.name)),
                _ => docs::line(&format!("What nodes get as `state {}`.", state.name)),
            };
            let (name, ty) = (identifier(&names::state_field(&state.name.text)), self.store_type(Store::State(id)));
            quote!(#docs pub #name: #ty)
        });
        let mut methods = methods(program, &|path| self.names.item(path));
        let mut body = |owner: &Owner| -> TokenStream {
            methods.remove(owner).into_iter().flatten().map(|(docs, head)| quote!(#docs #head;)).collect()
        };
        let (own, mut traits, mut used) = (body(&None), TokenStream::new(), Vec::new());
        for BlockTrait { docs, name, is_plugin, is_used } in &program.parts.traits {
            let (owner, kind) = (Some(name.text.clone()), if *is_plugin { "plugin" } else { "module" });
            let docs = docs::attributes(docs, &format!("The functions of the {kind} `{name}`."));
            let (name, body) = (identifier(&names::nodes_trait(&owner)), body(&owner));
            traits.extend(quote!(#docs pub trait #name { #body }));
            used.extend(is_used.then_some(name));
        }
        let supertraits = (!used.is_empty()).then(|| quote!(: #(#used)+*));
        quote! {
            #(#constants)*
            #(#records)*
            #(#output_structs)*

            /// The functions of the flow's nodes and conditions.
            pub trait Nodes #supertraits { #own }

            #traits

            /// Everything that the nodes change.
            pub struct State { #(#states),* }
        }
    }
}

/// Spells a library item, given its path.
pub type Items<'a> = &'a dyn Fn(&'static str) -> TokenStream;

/// For each trait, the docs and the signature of each of its methods.
pub fn methods(program: &Program, item: Items<'_>) -> BTreeMap<Owner, Vec<(TokenStream, TokenStream)>> {
    let mut all: BTreeMap<Owner, Vec<_>> = BTreeMap::new();
    for function in program.methods() {
        let docs = docs::attributes(&function.docs, &format!("The node `{}`.", names::in_trait(function)));
        all.entry(function.owner.clone()).or_default().push((docs, node_method(program, function, item)));
    }
    for condition in program.conditions.iter() {
        let what = if condition.output.is_some() { "What guards get as `self->" } else { "The condition `" };
        let docs = docs::attributes(&condition.docs, &format!("{what}{}`.", condition.name));
        all.entry(condition.owner.clone()).or_default().push((docs, condition_method(condition)));
    }
    all
}

pub fn node_method(program: &Program, function: &Function, item: Items<'_>) -> TokenStream {
    let guards = function.guards.iter().map(|it| (it.view.local(), guard_type(program, it, item)));
    let parameters = with_guards(function, inputs(program, function, item), guards);
    let mut out = "out".to_owned();
    while parameters.iter().any(|(name, _)| *name == out) {
        out.push('_');
    }
    let parameters = parameters.into_iter().chain(splay_type(function, item).map(|ty| (out.as_str(), ty)));
    let (locals, types): (Vec<_>, Vec<_>) = parameters.map(|(name, ty)| (identifier(name), ty)).unzip();
    let signature = &function.signature;
    let (name, generics) = (identifier(&names::method(names::in_trait(function))), generics(&signature.lifetimes));
    let (receiver, returned) =
        (signature.receiver.as_deref().map(lifetimes::lifetime), returned(function, signature.error.as_ref(), item));
    quote!(fn #name #generics(&#receiver self #(, #locals: #types)*) #returned)
}

/// The name and the type of each field, state and shard that a node takes.
pub fn inputs<'p>(
    program: &'p Program,
    function: &'p Function,
    item: Items<'p>,
) -> impl Iterator<Item = (&'p str, TokenStream)> {
    let signature = &function.signature;
    let mut field_types = signature.fields.iter();
    function.inputs.iter().map(move |input| match input {
        Input::Field(field) => (&*field.name, field_types.next().into_token_stream()),
        Input::Shard(name) => (&**name, item("dfc_runtime::Shard")),
        Input::State(state, _) => {
            let (state, lifetime) =
                (&program.states[*state], signature.receiver.as_deref().filter(|_| signature.lends_state));
            let (ty, lifetime) = (state.ty().map(|ty| &ty.syntax), lifetime.map(lifetimes::lifetime));
            (state.name.local(), quote!(&#lifetime mut #ty))
        }
    })
}

/// Puts something for each guard among something for each other input, as they are declared.
pub fn with_guards<T>(function: &Function, inputs: impl Iterator<Item = T>, guards: impl Iterator<Item = T>) -> Vec<T> {
    let mut all: Vec<T> = inputs.collect();
    function
        .guards
        .iter()
        .zip(guards)
        .enumerate()
        .for_each(|(earlier, (it, guard))| all.insert(it.position + earlier, guard));
    all
}

fn guard_type(program: &Program, it: &GuardUse, item: Items<'_>) -> TokenStream {
    let (option, value) = (item(OPTION), &program.guards[it.guard].value.syntax);
    let ty = match it.taking {
        Taking::Write => quote!(&mut #option<#value>),
        Taking::Read | Taking::Look => quote!(#option<&#value>),
        Taking::Item => quote!(&mut #value),
    };
    if it.condition.is_some() { quote!(#option<#ty>) } else { ty }
}

/// The type of the parameter `out`.
pub fn splay_type(function: &Function, item: Items<'_>) -> Option<TokenStream> {
    let (splay, outputs) = (function.splay.map(|_| item("dfc_runtime::Splay"))?, output_type(function, &str::to_owned));
    let binder = function.signature.per_push.as_deref().map(lifetimes::lifetime).map(|lifetime| quote!(for<#lifetime>));
    Some(quote!(&mut impl #binder #splay<#outputs>))
}

/// `-> Type`, for a function that fails with `error`.
pub fn returned(function: &Function, error: Option<&syn::Type>, item: Items<'_>) -> Option<TokenStream> {
    let mut returned =
        (!function.outputs.is_empty() && function.splay.is_none()).then(|| output_type(function, &str::to_owned));
    if function.is_source() {
        let (option, inner) = (item(OPTION), or_unit(returned.into_iter()));
        returned = Some(quote!(#option<#inner>));
    }
    if let Some(error) = error {
        let (result, inner) = (item(RESULT), or_unit(returned.into_iter()));
        returned = Some(quote!(#result<#inner, #error>));
    }
    returned.map(|ty| quote!(-> #ty))
}

fn condition_method(condition: &Condition) -> TokenStream {
    let name = identifier(&names::method(&condition.name.text));
    let parameters = condition.inputs.iter().map(parameter);
    let output = condition.output.as_ref().map_or(quote!(bool), |ty| ty.syntax.to_token_stream());
    quote!(fn #name(&self #(, #parameters)*) -> #output)
}

/// `name: Type`, with the lifetimes elided.
fn parameter(field: &Field) -> TokenStream {
    let (name, ty) = (identifier(&field.name), lifetimes::erase(&field.ty.syntax));
    quote!(#name: #ty)
}

/// The type of one set of a node's outputs, with each lifetime of its signature renamed.
pub fn output_type(function: &Function, rename: &dyn Fn(&str) -> String) -> TokenStream {
    if let Some(name) = function.output_struct() {
        let lifetimes: Vec<String> = output_lifetimes(function).iter().map(|name| rename(name)).collect();
        let (name, generics) = (identifier(&name), generics(&lifetimes));
        return quote!(#name #generics);
    }
    let renamed = |ty| lifetimes::rewrite(ty, |place| place.name.filter(|&name| name != "static").map(rename));
    or_unit(function.signature.outputs.iter().map(renamed).map(|ty| quote!(#ty)))
}

fn output_lifetimes(function: &Function) -> Vec<String> {
    let mut names: Vec<String> = function.signature.outputs.iter().flat_map(lifetimes::of).flatten().collect();
    names.retain(|name| name != "static");
    names.sort();
    names.dedup();
    names
}

pub fn generics(names: &[String]) -> Option<TokenStream> {
    let lifetimes = names.iter().map(|name| lifetimes::lifetime(name));
    (!names.is_empty()).then(|| quote!(<#(#lifetimes),*>))
}

fn output_struct(function: &Function) -> Option<TokenStream> {
    let (name, generics) = (identifier(&function.output_struct()?), generics(&output_lifetimes(function)));
    let docs = docs::line(&format!("The outputs of `{}`.", names::in_trait(function)));
    let fields = function.outputs.iter().zip(&function.signature.outputs).map(|(output, ty)| {
        let (docs, name) = (docs::line(&format!("The output `{}`.", output.name)), identifier(&output.name));
        quote!(#docs pub #name: #ty)
    });
    Some(quote!(#docs pub struct #name #generics { #(#fields),* }))
}

impl Emitter<'_> {
    fn record(self, record: &Record) -> TokenStream {
        let (docs, name) =
            (docs::attributes(&record.docs, "A record that the flow declares."), identifier(&record.name.text));
        let is_portable = self.portable.has(&record.name.text);
        let mut derived = vec!["Clone".to_owned(), "Debug".to_owned()];
        let derives = record.derives.iter().filter(|path| {
            let name = path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
            !derived.contains(&name) && {
                derived.push(name);
                true
            }
        });
        let fields = record.fields.iter().map(|(written, field)| {
            let docs = docs::attributes(written, &format!("The field `{}`.", field.name));
            let (name, ty) = (identifier(&field.name), &field.ty.syntax);
            let with = is_portable.then(|| wire::attribute(&field.ty));
            quote!(#docs #with pub #name: #ty)
        });
        let (derives, serde): (Vec<_>, _) = (derives.collect(), is_portable.then(|| wire::derive(&derived)));
        quote!(#docs #[derive(Clone, Debug #(, #derives)*)] #serde pub struct #name { #(#fields),* })
    }
}

pub fn import(import: &Import) -> TokenStream {
    let (root, path) = (import.is_global.then(|| quote!(::)), &import.path);
    match &import.leaf {
        Leaf::Name => quote!(use #root #(#path)::*;),
        Leaf::Renamed(name) => quote!(use #root #(#path)::* as #name;),
        Leaf::Glob => quote!(use #root #(#path::)* *;),
    }
}
