//! An event on its way to another process: the number of its crossing as a tag, and then its fields.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::{Cluster, Station};
use crate::emit::names::SOME;
use crate::emit::steps::or_unit;
use crate::emit::threads::field_names;
use crate::emit::{Emitter, wire};
use crate::ir::{Builtin, VertexId};
use crate::place::{Place, Site, Sites};
use crate::plan::{Argument, Crossing};
use crate::resolve::KeyPart;

pub fn tag(number: usize) -> Literal {
    Literal::u32_suffixed(u32::try_from(number).unwrap_or(u32::MAX))
}

pub fn stage(crossing: &Crossing) -> Literal {
    let Place::Stage(stage) = crossing.to else { unreachable!("nothing comes before a feeder") };
    Literal::usize_unsuffixed(stage)
}

impl Emitter<'_> {
    pub fn send_to_process(self, sites: &Sites, id: usize, values: &[Argument]) -> TokenStream {
        let (crossing, out) = (&self.plan.crossings[id], self.names.own("copies"));
        let (taker, arguments) = (crossing.hop.ends(self.graph)[1].vertex(), self.arguments_of_taker(crossing, values));
        let partition = match sites.of(crossing.to) {
            Site::Home => quote!(0),
            Site::Each => quote!(self.out.shard().index),
            Site::Partition if self.graph.shuffle(taker).is_some() => self.call_partition(taker, &arguments),
            Site::Partition => self.owner_of_key(taker, &arguments),
        };
        let puts = crossing.fields.iter().zip(values).map(|(field, &value)| {
            wire::put(&quote!(#out), &self.argument(value, &field.ty), field.ty.referent().adapter())
        });
        let (stage, tag) = (stage(crossing), tag(id));
        let event = quote!(#stage, #partition, |#out| { #out.put(&#tag); #(#puts)* });
        self.combine(sites, id, &arguments, &quote!(self.out.send_uncombined(#event);))
            .unwrap_or_else(|| quote!(self.out.send(#event);))
    }

    /// An aggregate or a keyed join has one partition in each process.
    fn owner_of_key(self, vertex: VertexId, arguments: &[Argument]) -> TokenStream {
        let key: &[KeyPart] = match self.graph.builtin(vertex) {
            Some(Builtin::Update(id)) => &self.graph.program.aggregates[id].key,
            Some(Builtin::Offer(id, _)) => self.join_key(id),
            _ => unreachable!("nothing else has a key of its own"),
        };
        let parts = key.iter().filter_map(|part| {
            let (input, &argument) = self
                .graph
                .function(vertex)?
                .fields()
                .zip(arguments)
                .find(|(input, _)| input.name == part.field.name)?;
            // What feeds the input may hash in another way than the input's own type does.
            let (ty, argument) = (input.shared().ty.syntax.clone(), self.shared_argument(argument, input));
            Some(quote!(::core::convert::identity::<#ty>(#argument)))
        });
        let key = or_unit(parts);
        quote!(::dfc_runtime::partition_of(&#key, self.out.shard().count))
    }
}

impl Cluster<'_> {
    /// Fires a stage for each event of `block`.
    pub fn receive(self, station @ Station { parts, make, add }: &Station) -> Option<TokenStream> {
        let (cut, Place::Stage(stage)) = (self.workers.cut, parts.place) else { return None };
        let arms = cut.plan.crossings.iter().enumerate().filter(|(_, crossing)| crossing.to == parts.place).map(
            |(id, crossing)| {
                let (tag, locals): (_, Vec<_>) = (tag(id), field_names(crossing.fields.len()).collect());
                let gets = crossing.fields.iter().map(|field| wire::get_field(&quote!(block), &field.ty));
                let arguments = crossing.fields.iter().zip(&locals).map(|(field, local)| {
                    if field.ty.is_reference() && !field.ty.is_text_or_bytes() {
                        quote!(&#local)
                    } else {
                        quote!(#local)
                    }
                });
                let (call, merge) = (
                    self.workers.call(parts, crossing.routine, arguments.collect()),
                    self.receive_combined(station, id),
                );
                quote!(#tag => { #(let #locals = #gets?;)* #call; } #merge)
            },
        );
        let (stage, some) = (Literal::usize_unsuffixed(stage), cut.names.item(SOME));
        Some(quote! {
            if stage == #stage {
                #make
                while let #some(tag) = out.next_tag(block)? {
                    match tag { #(#arms)* _ => ::dfc_runtime::internal::unknown_tag(tag)?, }
                }
                #add
            }
        })
    }
}
