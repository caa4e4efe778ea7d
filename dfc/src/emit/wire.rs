//! Writes values as bytes and reads them back, and finds the types that need serde for that.

use std::collections::{BTreeSet, HashSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::names::absolute;
use super::{Emitter, cluster};
use crate::ir::{Builtin, Holds, Program};
use crate::plan::Analysis;
use crate::resolve::PartKind;
use crate::rust::identifier;
use crate::types::{Adapter, Shape, Ty, lifetimes};

/// All that is written as bytes.
pub struct Portable<'a> {
    program: &'a Program,
    /// Each part of each type, and why it is written.
    types: Vec<(&'a Ty, String)>,
    keys: HashSet<&'a str>,
    /// The aggregates whose queues are written, and those whose values are.
    pub queues: BTreeSet<usize>,
    pub values: BTreeSet<usize>,
}

impl<'a> Portable<'a> {
    pub fn new(Analysis { checked, clustered, .. }: &'a Analysis) -> Self {
        let (graph, program) = (&checked.graph, &checked.graph.program);
        let (types, keys, queues, values) = Default::default();
        let mut portable = Self { program, types, keys, queues, values };
        for node in graph.persistence.spools.iter().map(|spool| spool.node) {
            for field in graph.shuffle(node).iter().flat_map(|shuffle| &shuffle.stored) {
                portable.add(
                    [&field.ty],
                    &format!("field `{}` is written to a disk for `{}`", field.name, graph[node].name),
                );
            }
        }
        for &(id, is_required) in &graph.persistence.saved {
            let (state, types) = (&program.states[id], program.types_in(id));
            if is_required {
                portable.add(types, &format!("`{}` is saved for a rerun", state.name));
            } else if types.iter().all(|ty| program.is_known_to_have_serde(ty)) {
                portable.add(types, "");
            }
            portable.queues.extend(if let Holds::Queues(id) = state.holds { Some(id) } else { None });
        }
        let Some(clustered) = clustered else { return portable };
        for crossing in &clustered.plan.crossings {
            let [giver, taker] = crossing.hop.ends(graph).map(|unit| &graph[unit.vertex()].name);
            for field in &crossing.fields {
                portable.add(
                    [&field.ty],
                    &format!("field `{}` goes from `{giver}` to `{taker}` in another process", field.field),
                );
            }
            portable.queues.extend(cluster::combined(graph, &clustered.sites, crossing));
        }
        for &vertex in graph.live().iter().filter(|&&vertex| clustered.sites.partitions(graph, vertex)) {
            if let Some((Builtin::Drain(id), function)) = graph.builtin(vertex).zip(graph.function(vertex)) {
                portable.add(
                    function.outputs.iter().map(|output| &output.ty),
                    &format!("`{}` gives its values to process 0", function.name),
                );
                portable.values.insert(id);
            }
        }
        portable
    }

    fn add(&mut self, types: impl IntoIterator<Item = &'a Ty>, why: &str) {
        let new = self.program.parts_of(types).into_iter().filter(|ty| self.keys.insert(&ty.key));
        self.types.extend(new.map(|ty| (ty, why.to_owned())));
    }

    pub fn has(&self, record: &str) -> bool {
        self.keys.contains(record)
    }

    /// Makes rustc name the node and the field when a type of the user's has no serde.
    pub fn checks(&self) -> TokenStream {
        let foreign = self.types.iter().filter(|(ty, _)| self.program.is_foreign(ty)).map(|(ty, why)| {
            let ty = lifetimes::erase(&ty.syntax);
            (quote!(#ty), why.clone())
        });
        let functions = self.queues.iter().map(|&id| &self.program.aggregates[id]).flat_map(|aggregate| {
            aggregate.parts.iter().filter_map(|part| {
                let PartKind::Own(path) = &part.kind else { return None };
                Some((quote!(#path), format!("`{}` is saved for a rerun", aggregate.name)))
            })
        });
        let checks = foreign.chain(functions).map(|(ty, why)| {
            let message = format!("{why}, but `{{Self}}` lacks serde's traits");
            quote!(::dfc_runtime::require_serde!(#ty, #message);)
        });
        checks.collect()
    }
}

/// The attributes that give a struct those of serde's traits that are not among `derived`.
pub fn derive(derived: &[String]) -> TokenStream {
    let missing =
        ["Deserialize", "Serialize"].into_iter().filter(|name| derived.iter().all(|own| own != name)).map(identifier);
    quote!(#[derive(#(::dfc_runtime::internal::serde::#missing),*)] #[serde(crate = "::dfc_runtime::internal::serde")])
}

/// The attribute for a field of such a struct, if it needs one.
pub fn attribute(ty: &Ty) -> Option<TokenStream> {
    let adapter = spell(&special(ty.adapter())?).to_string().replace(":: ", "::").replace(" ::", "::");
    let with = format!("::dfc_runtime::internal::As::<{adapter}>");
    Some(quote!(#[serde(with = #with)]))
}

fn special(adapter: Adapter) -> Option<Adapter> {
    Some(adapter).filter(|adapter| !matches!(adapter, Adapter::Same))
}

fn spell(adapter: &Adapter) -> TokenStream {
    let all = |adapters: &[Adapter]| adapters.iter().map(spell).collect::<Vec<_>>();
    match adapter {
        Adapter::Hasher => quote!(_),
        Adapter::Same => quote!(::dfc_runtime::internal::Same),
        Adapter::Text => quote!(::dfc_runtime::internal::AsText),
        Adapter::Bytes => quote!(::dfc_runtime::internal::AsBytes),
        Adapter::Array(item, length) => {
            let item = spell(item);
            quote!([#item; #length])
        }
        Adapter::Slice(item) => {
            let item = spell(item);
            quote!([#item])
        }
        Adapter::Tuple(items) => {
            let items = all(items);
            quote!((#(#items,)*))
        }
        Adapter::Container(path, items) => {
            let (path, items) = (absolute(path), all(items));
            quote!(#path<#(#items),*>)
        }
    }
}

/// A statement that adds `value`, which is a reference, to the encoder `out`.
pub fn put(out: &TokenStream, value: &TokenStream, adapter: Adapter) -> TokenStream {
    match special(adapter).as_ref().map(spell) {
        Some(adapter) => quote!(#out.put_as::<#adapter, _>(#value);),
        None => quote!(#out.put(#value);),
    }
}

/// The next value of the decoder `block`, in a `Result`.
pub fn get(block: &TokenStream, adapter: Adapter, ty: &TokenStream) -> TokenStream {
    match special(adapter).as_ref().map(spell) {
        Some(adapter) => quote!(#block.get_as::<#adapter, #ty>()),
        None => quote!(#block.get::<#ty>()),
    }
}

/// The same for a field that was written from a `ty`. It is owned, unless it can point into the bytes.
pub fn get_field(block: &TokenStream, ty: &Ty) -> TokenStream {
    let referent = lifetimes::erase(&ty.referent().syntax);
    match (&ty.referent().shape, ty.referent().adapter()) {
        _ if ty.is_text_or_bytes() => get(block, Adapter::Same, &quote!(&#referent)),
        (Shape::Slice(item), adapter) => {
            let adapter = if let Adapter::Slice(item) = adapter {
                Adapter::Container("std::vec::Vec".into(), vec![*item])
            } else {
                adapter
            };
            let item = lifetimes::erase(&item.syntax);
            get(block, adapter, &quote!(::std::vec::Vec<#item>))
        }
        _ if ["str", "std::path::Path", "std::ffi::CStr"].contains(&&*ty.referent().key) => {
            get(block, Adapter::Same, &quote!(::std::boxed::Box<#referent>))
        }
        (_, adapter) => get(block, adapter, &quote!(#referent)),
    }
}

impl Emitter<'_> {
    /// What the runtime needs to store a flow's counts, or to add up those of a cluster.
    pub fn counted(self) -> TokenStream {
        let [counted, progress, count] =
            ["dfc_runtime::internal::Counted", "dfc_runtime::internal::Progress", "dfc_runtime::Count"]
                .map(|path| self.names.item(path));
        let app = &self.names.app;
        quote! {
            impl<#app: Nodes> #counted for Flow<#app> {
                fn progress(&mut self) -> &mut #progress { &mut self.progress }

                fn own_counts(&self) -> ::std::vec::Vec<#count> { self.counts().into() }
            }
        }
    }
}
