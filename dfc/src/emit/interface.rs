//! The items that a user implements or builds: constants, structs, `Nodes` and `State`.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::block::or_unit;
use super::names::{OPTION, RESULT};
use super::{Emitter, docs};
use crate::resolve::{Condition, Field, Function, Import, Input, Leaf, Program, Record, lifetimes, names};
use crate::rust::identifier;

impl Emitter<'_> {
    pub(super) fn preamble(self) -> TokenStream {
        let own = self.names.imports();
        let imports = self.graph.program.scope.imports.iter().map(import);
        let version = env!("CARGO_PKG_VERSION");
        let alloc = self.plan.heap_uses.first().map(|(_, reason)| quote!(::dfc_runtime::require_alloc!(#reason);));
        let aggregates = self.graph.program.aggregates.first().map(|_| {
            let to_owned = alloc.as_ref().map(|_| quote!(, internal::ToOwned as _));
            quote!(use ::dfc_runtime::{Aggregate as _ #to_owned};)
        });
        let queue = self.checked.queues.all.first().map(|_| {
            quote!(
                use ::dfc_runtime::internal::Queue as _;
            )
        });
        quote! {
            #own
            #queue
            #aggregates
            #(#imports)*
            ::dfc_runtime::require_version!(#version);
            #alloc
        }
    }

    pub(super) fn interface(self) -> TokenStream {
        let program = &self.graph.program;
        let constants = program.scope.constants.iter().map(|constant| {
            let docs = docs::attributes(&constant.docs, "A size that the flow names.");
            let (name, value) = (identifier(&constant.name.text), Literal::u64_unsuffixed(constant.value));
            quote!(#docs pub const #name: usize = #value;)
        });
        let records = program.records.iter().map(record);
        let output_structs = program.functions.iter().filter_map(output_struct);
        let methods =
            methods(program, &|path| self.names.item(path)).into_iter().map(|(docs, head)| quote!(#docs #head;));
        let states = program.states.iter().filter_map(|state| {
            let docs = docs::line(&format!("What nodes get as `state {}`.", state.name));
            let (name, ty) = (identifier(&state.name.text), &state.ty()?.syntax);
            Some(quote!(#docs pub #name: #ty))
        });
        quote! {
            #(#constants)*
            #(#records)*
            #(#output_structs)*

            /// The functions of the flow's nodes and conditions.
            pub trait Nodes { #(#methods)* }

            /// Everything that the nodes change.
            pub struct State { #(#states),* }
        }
    }
}

/// Spells a library item, given its path.
pub type Items<'a> = &'a dyn Fn(&'static str) -> TokenStream;

/// The docs and the signature of each method of `Nodes`.
pub fn methods(program: &Program, item: Items<'_>) -> Vec<(TokenStream, TokenStream)> {
    let nodes = program.functions.iter().filter(|function| function.has_method()).map(|function| {
        (
            docs::attributes(&function.docs, &format!("The node `{}`.", function.name)),
            node_method(program, function, item),
        )
    });
    let conditions = program.conditions.iter().map(|condition| {
        (
            docs::attributes(&condition.docs, &format!("The condition `{}`.", condition.name)),
            condition_method(condition),
        )
    });
    nodes.chain(conditions).collect()
}

fn node_method(program: &Program, function: &Function, item: Items<'_>) -> TokenStream {
    let signature = &function.signature;
    let receiver = signature.receiver.as_deref().map(lifetimes::lifetime);
    let mut field_types = signature.fields.iter();
    let mut taken = Vec::new();
    let mut parameters: Vec<TokenStream> = (function.inputs.iter())
        .map(|input| {
            let (name, ty) = match input {
                Input::Field(field) => (&field.name, field_types.next().map(|ty| quote!(#ty))),
                Input::State(state, _) => {
                    let (state, lifetime) =
                        (&program.states[*state], receiver.as_ref().filter(|_| signature.lends_state));
                    let ty = state.ty().map(|ty| &ty.syntax);
                    (&state.name.text, Some(quote!(&#lifetime mut #ty)))
                }
            };
            taken.push(name.to_string());
            let name = identifier(name);
            quote!(#name: #ty)
        })
        .collect();

    let outputs = output_type(function, &|name| name.to_owned());
    let mut returned = Some(outputs.clone()).filter(|_| !function.outputs.is_empty() && function.splay.is_none());
    if function.splay.is_some() {
        let mut out = "out".to_owned();
        while taken.contains(&out) {
            out.push('_');
        }
        let (out, splay) = (identifier(&out), item("dfc_runtime::Splay"));
        let binder = signature.per_push.as_deref().map(lifetimes::lifetime).map(|lifetime| quote!(for<#lifetime>));
        parameters.push(quote!(#out: &mut impl #binder #splay<#outputs>));
    }
    let or_unit = |returned: Option<TokenStream>| returned.unwrap_or_else(|| quote!(()));
    if function.is_source() {
        let (option, inner) = (item(OPTION), or_unit(returned));
        returned = Some(quote!(#option<#inner>));
    }
    if let Some(error) = &signature.error {
        let (result, inner) = (item(RESULT), or_unit(returned));
        returned = Some(quote!(#result<#inner, #error>));
    }
    let (name, generics) = (identifier(&names::method(&function.name.text)), generics(&signature.lifetimes));
    let returned = returned.map(|ty| quote!(-> #ty));
    quote!(fn #name #generics(&#receiver self #(, #parameters)*) #returned)
}

fn condition_method(condition: &Condition) -> TokenStream {
    let name = identifier(&names::method(&condition.name.text));
    let parameters = condition.inputs.iter().map(parameter);
    quote!(fn #name(&self #(, #parameters)*) -> bool)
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
    let docs = docs::line(&format!("The outputs of `{}`.", function.name));
    let fields = function.outputs.iter().zip(&function.signature.outputs).map(|(output, ty)| {
        let (docs, name) = (docs::line(&format!("The output `{}`.", output.name)), identifier(&output.name));
        quote!(#docs pub #name: #ty)
    });
    Some(quote!(#docs pub struct #name #generics { #(#fields),* }))
}

fn record(record: &Record) -> TokenStream {
    let (docs, name) =
        (docs::attributes(&record.docs, "A record that the flow declares."), identifier(&record.name.text));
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
        quote!(#docs pub #name: #ty)
    });
    quote!(#docs #[derive(Clone, Debug #(, #derives)*)] pub struct #name { #(#fields),* })
}

pub fn import(import: &Import) -> TokenStream {
    let (root, path) = (import.is_global.then(|| quote!(::)), &import.path);
    match &import.leaf {
        Leaf::Name => quote!(use #root #(#path)::*;),
        Leaf::Renamed(name) => quote!(use #root #(#path)::* as #name;),
        Leaf::Glob => quote!(use #root #(#path::)* *;),
    }
}
