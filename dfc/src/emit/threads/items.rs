//! The enums of what goes into each stage, and the code that makes their items and takes them apart.
//!
//! Enum number `n` is what stage `n` gets. The one after the last stage holds the jobs of detached nodes.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::emit::Emitter;
use crate::graph::VertexId;
use crate::plan::{Argument, Crossing, Passage, Passenger, VariableId};
use crate::resolve::{Ty, lifetimes};
use crate::stage::{Link, Place};

/// The lifetime of what lasts as long as a batch.
pub const BATCH: &str = "batch";

/// The number of the enum that `place` sends.
pub fn sent_by(place: Place) -> usize {
    if let Place::Stage(stage) = place { stage + 1 } else { 0 }
}

fn lasting(ty: &Ty) -> syn::Type {
    lifetimes::rewrite(&ty.syntax, |place| (place.name != Some("static")).then(|| BATCH.to_owned()))
}

pub fn field_names(count: usize) -> impl Iterator<Item = Ident> {
    (1..=count).map(|number| format_ident!("field_{number}"))
}

impl<'a> Emitter<'a> {
    pub(super) fn stage_count(self) -> usize {
        self.stages.map_or(0, |stages| stages.orders.len())
    }

    pub(super) fn item_name(self, number: usize) -> Ident {
        let name = if number == self.stage_count() { "Job".to_owned() } else { format!("ForStage{}", number + 1) };
        self.names.free_type(name)
    }

    pub(super) fn item_type(self, number: usize) -> TokenStream {
        let has_lifetime = self.crossings_in(number).any(|(_, crossing)| {
            crossing.fields.iter().any(|field| match field.passage {
                Passage::Value => field.ty.borrows,
                Passage::Lent => true,
                Passage::Text | Passage::Bytes => number > sent_by(crossing.from),
                Passage::Boxed => false,
            })
        });
        let (name, lifetime) = (self.item_name(number), has_lifetime.then(|| quote!(<'batch>)));
        quote!(#name #lifetime)
    }

    fn crossings_in(self, number: usize) -> impl Iterator<Item = (usize, &'a Crossing)> {
        let is_before = move |to| !matches!(to, Place::Stage(stage) if stage < number);
        self.plan.crossings.iter().enumerate().filter(move |(_, it)| sent_by(it.from) <= number && is_before(it.to))
    }

    pub(super) fn item_enums(self) -> TokenStream {
        let enums = (0..=self.stage_count()).map(|number| {
            let variants = self.crossings_in(number).map(|(id, crossing)| {
                let types =
                    crossing.fields.iter().map(|field| self.field_type(field, number == sent_by(crossing.from)));
                let (variant, types) = (
                    &self.names.crossings[id],
                    self.keyed_by(crossing).map(|_| quote!(usize)).into_iter().chain(types),
                );
                quote!(#variant(#(#types),*))
            });
            let head = self.item_type(number);
            quote!(enum #head { #(#variants),* })
        });
        enums.collect()
    }

    fn field_type(self, field: &Passenger, is_first: bool) -> TokenStream {
        let (ty, referent) = (lasting(&field.ty), &field.ty.referent().syntax);
        match field.passage {
            Passage::Text | Passage::Bytes if is_first => self.names.item("dfc_runtime::internal::Copied"),
            Passage::Value | Passage::Text | Passage::Bytes => quote!(#ty),
            Passage::Lent => quote!(&'batch #ty),
            Passage::Boxed => quote!(::std::boxed::Box<#referent>),
        }
    }

    /// The type of a parameter. What lasts as long as the batch says so, in case it goes on to a later stage.
    pub(in crate::emit) fn parameter_type(self, id: VariableId) -> TokenStream {
        let (variable, lasts) = (&self.plan.variables[id], self.plan.lasts(id));
        let ty = if lasts { lasting(&variable.ty) } else { lifetimes::erase(&variable.ty.syntax) };
        let lifetime = lasts.then(|| quote!('batch));
        if variable.is_indirect { quote!(&#lifetime #ty) } else { quote!(#ty) }
    }

    pub(in crate::emit) fn send(self, id: usize, values: &[Argument]) -> TokenStream {
        let (crossing, copies) = (&self.plan.crossings[id], self.names.own("copies"));
        let fields = crossing.fields.iter().zip(values).map(|(field, &value)| {
            let value = self.argument(value, &field.ty);
            match field.passage {
                Passage::Value | Passage::Lent => value,
                Passage::Text => quote!(#copies.add_text(#value)),
                Passage::Bytes => quote!(#copies.add_bytes(#value)),
                Passage::Boxed => quote!(#copies.boxed(#value)),
            }
        });
        let fields = self.partition_of(crossing, values).into_iter().chain(fields);
        let (name, variant) = (self.item_name(sent_by(crossing.from)), &self.names.crossings[id]);
        quote!(self.out.send(|#copies| #name::#variant(#(#fields),*));)
    }

    /// The node by whose key the items of `crossing` find their partition, which is then their first field.
    fn keyed_by(self, crossing: &Crossing) -> Option<VertexId> {
        self.stages?.keyed(crossing.to).filter(|&vertex| crossing.link.ends(self.graph)[1].vertex() == vertex)
    }

    fn partition_of(self, crossing: &Crossing, values: &[Argument]) -> Option<TokenStream> {
        let (vertex, Link::Edge(edge)) = (self.keyed_by(crossing)?, crossing.link) else { return None };
        let (id, fields) = (self.aggregate_at(vertex)?, &self.checked.fields);
        let key = self.graph.program.aggregates[id].key.iter().filter_map(|part| {
            let (input, taken) = self
                .graph
                .function(vertex)?
                .fields()
                .zip(fields.taken(vertex))
                .find(|(input, _)| input.name == part.field.name)?;
            let index = crossing.fields.iter().position(|field| field.field == *fields.name_before(edge, taken))?;
            Some(self.argument(Argument { access: input.ty.access(), is_kept: true, ..values[index] }, &input.ty))
        });
        let queue = self.queue_name(id);
        Some(quote!(#queue::partition(#(#key),*)))
    }

    /// A closure that gives the partition of each item of a keyed stage. Those that only pass through may go anywhere.
    pub(super) fn partitioner(self, number: usize) -> TokenStream {
        let keyed = self
            .crossings_in(number)
            .filter(|(_, crossing)| crossing.to == Place::Stage(number) && self.keyed_by(crossing).is_some());
        let (name, variants) = (self.item_name(number), keyed.map(|(id, _)| &self.names.crossings[id]));
        quote!(|item| match item { #(#name::#variants(partition, ..) => *partition,)* _ => 0 })
    }

    pub(in crate::emit) fn anchor(self, anchor: usize, from: VariableId, to: VariableId) -> TokenStream {
        let (member, from, to) = (anchor_name(anchor), &self.names.variables[from], self.binding(to));
        quote!(let #to = self.memory.#member.keep(#from);)
    }

    /// The anchors that keep the boxes which arrive at this place, and the arms that take up or pass on each item.
    /// `call` is given a crossing and its arguments.
    pub(super) fn arms(
        self,
        number: usize,
        call: impl Fn(&Crossing, Vec<TokenStream>) -> TokenStream,
    ) -> (Vec<Ident>, TokenStream) {
        let (mut anchors, mut arms) = (Vec::new(), TokenStream::new());
        for (id, crossing) in self.crossings_in(number) {
            let (is_first, is_here) = (number == sent_by(crossing.from), Some(crossing.to) == self.place);
            let names: Vec<Ident> = field_names(crossing.fields.len()).collect();
            let values = crossing.fields.iter().zip(&names).map(|(field, name)| match field.passage {
                Passage::Text if is_first => quote!(copies.text(#name)),
                Passage::Bytes if is_first => quote!(copies.bytes(#name)),
                Passage::Boxed if is_here && field.lasts => {
                    let anchor = format_ident!("boxes_{}", anchors.len() + 1);
                    anchors.push(anchor.clone());
                    quote!(&**#anchor.keep(#name))
                }
                Passage::Boxed if is_here => quote!(&*#name),
                _ => quote!(#name),
            });
            let (values, variant): (Vec<TokenStream>, _) = (values.collect(), &self.names.crossings[id]);
            let partition: Vec<_> = self.keyed_by(crossing).map(|_| quote!(partition)).into_iter().collect();
            let action = if is_here {
                call(crossing, values)
            } else {
                let next = self.item_name(number + 1);
                quote!(worker.out.send(|_| #next::#variant(#(#partition,)* #(#values),*)))
            };
            let name = self.item_name(number);
            arms.extend(quote!(#name::#variant(#(#partition,)* #(#names),*) => #action,));
        }
        (anchors, arms)
    }
}

pub fn anchor_name(anchor: usize) -> Ident {
    format_ident!("anchor_{}", anchor + 1)
}
