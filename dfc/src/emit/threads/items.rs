//! The enums of what goes into each stage, and the code that makes their items and takes them apart.
//!
//! Enum number `n` is what stage `n` gets. The one after the last stage holds the jobs of detached nodes.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::emit::Emitter;
use crate::plan::{Argument, Crossing, Passage, Passenger, VariableId};
use crate::resolve::{Ty, lifetimes};
use crate::stage::Place;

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
        let name =
            if number == self.stage_count() { "ForDetached".to_owned() } else { format!("ForStage{}", number + 1) };
        self.names.free_type(name)
    }

    pub(in crate::emit) fn item_type(self, number: usize) -> TokenStream {
        let has_lifetime = self.crossings_in(number).any(|(_, crossing)| {
            crossing.fields.iter().any(|field| match field.passage {
                Passage::Value => field.ty.borrows,
                Passage::Lent => true,
                Passage::Text | Passage::Bytes => number > sent_by(crossing.from),
                Passage::Boxed | Passage::Written => false,
            })
        });
        let (name, lifetime) = (self.item_name(number), has_lifetime.then(|| quote!(<'batch>)));
        quote!(#name #lifetime)
    }

    pub(super) fn crossings_in(self, number: usize) -> impl Iterator<Item = (usize, &'a Crossing)> {
        let is_before = move |to| !matches!(to, Place::Stage(stage) if stage < number);
        self.plan.crossings.iter().enumerate().filter(move |(_, it)| sent_by(it.from) <= number && is_before(it.to))
    }

    pub(super) fn item_enums(self) -> TokenStream {
        let enums = (0..=self.stage_count()).map(|number| {
            let variants = self.crossings_in(number).map(|(id, crossing)| {
                let types =
                    crossing.fields.iter().map(|field| self.field_type(field, number == sent_by(crossing.from)));
                let (variant, types) = (&self.names.crossings[id], self.lead_type(crossing).into_iter().chain(types));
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
            Passage::Value | Passage::Text | Passage::Bytes | Passage::Written => quote!(#ty),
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
                Passage::Value | Passage::Lent | Passage::Written => value,
                Passage::Text => quote!(#copies.add_text(#value)),
                Passage::Bytes => quote!(#copies.add_bytes(#value)),
                Passage::Boxed => quote!(#copies.boxed(#value)),
            }
        });
        let (lead, value) = (self.names.own("lead"), self.lead(crossing, values).into_iter().collect::<Vec<_>>());
        let fields = value.iter().map(|_| quote!(#lead)).chain(fields);
        let (name, variant) = (self.item_name(sent_by(crossing.from)), &self.names.crossings[id]);
        quote!(#(let #lead = #value;)* self.out.send(|#copies| #name::#variant(#(#fields),*));)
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
            let lead: Vec<_> = self.led_to(crossing).map(|_| quote!(lead)).into_iter().collect();
            let action = if is_here {
                self.take_lead(crossing, call(crossing, values))
            } else {
                let next = self.item_name(number + 1);
                quote!(worker.out.send(|_| #next::#variant(#(#lead,)* #(#values),*)))
            };
            let name = self.item_name(number);
            arms.extend(quote!(#name::#variant(#(#lead,)* #(#names),*) => #action,));
        }
        (anchors, arms)
    }
}

pub fn anchor_name(anchor: usize) -> Ident {
    format_ident!("anchor_{}", anchor + 1)
}
