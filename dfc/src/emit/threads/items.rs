//! The enums of what goes into each stage, and the code that makes their items and takes them apart.
//!
//! Enum number `n` is what stage `n` gets. The one after the last stage holds the jobs of detached nodes.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::emit::Emitter;
use crate::place::Place;
use crate::plan::{Argument, Crossing, Passage, Passenger, VariableId};
use crate::rust::identifier;
use crate::types::{Ty, lifetimes};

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
    pub fn stage_count(self) -> usize {
        self.stages.map_or(0, |stages| stages.orders.len())
    }

    pub fn item_name(self, number: usize) -> Ident {
        let name =
            if number == self.stage_count() { "ForDetached".to_owned() } else { format!("ForStage{}", number + 1) };
        self.names.free_type(name)
    }

    pub fn item_type(self, number: usize) -> TokenStream {
        self.item_type_with(number, &quote!('batch))
    }

    /// The same with another name for its lifetime, if it has one.
    pub fn item_type_with(self, number: usize, lifetime: &TokenStream) -> TokenStream {
        let has_lifetime = self.crossings_in(number).any(|(_, crossing)| {
            crossing.fields.iter().any(|field| match field.passage {
                Passage::Value => field.ty.borrows,
                Passage::Lent => true,
                Passage::Text | Passage::Bytes => number > sent_by(crossing.from),
                Passage::Boxed | Passage::Written => false,
            })
        });
        let (name, lifetime) = (self.item_name(number), has_lifetime.then(|| quote!(<#lifetime>)));
        quote!(#name #lifetime)
    }

    pub fn crossings_in(self, number: usize) -> impl Iterator<Item = (usize, &'a Crossing)> {
        let is_before = move |to| !matches!(to, Place::Stage(stage) if stage < number);
        self.plan.crossings.iter().enumerate().filter(move |(_, it)| sent_by(it.from) <= number && is_before(it.to))
    }

    pub fn item_enums(self) -> TokenStream {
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
    pub fn parameter_type(self, id: VariableId) -> TokenStream {
        let (variable, lasts) = (&self.plan.variables[id], self.plan.lasts(id));
        let ty = if lasts { lasting(&variable.ty) } else { lifetimes::erase(&variable.ty.syntax) };
        let lifetime = lasts.then(|| quote!('batch));
        if variable.is_indirect { quote!(&#lifetime #ty) } else { quote!(#ty) }
    }

    pub fn send(self, id: usize, values: &[Argument]) -> TokenStream {
        let (crossing, copies) = (&self.plan.crossings[id], self.names.own("copies"));
        let fields = crossing.fields.iter().zip(values).map(|(field, &value)| {
            let value = self.argument(value, &field.ty);
            match field.passage {
                Passage::Value => weighed(&copies, &field.ty, value),
                Passage::Lent | Passage::Written => value,
                Passage::Text => quote!(#copies.add_text(#value)),
                Passage::Bytes => quote!(#copies.add_bytes(#value)),
                Passage::Boxed => {
                    quote!(::dfc_runtime::weighed!(#copies, ::dfc_runtime::internal::Copies::boxed(#value)))
                }
            }
        });
        let (lead, value) = (self.names.own("lead"), self.lead(crossing, values).into_iter().collect::<Vec<_>>());
        let fields = value.iter().map(|_| quote!(#lead)).chain(fields);
        let (name, variant) = (self.item_name(sent_by(crossing.from)), &self.names.crossings[id]);
        quote!(#(let #lead = #value;)* self.out.send(|#copies| #name::#variant(#(#fields),*));)
    }

    pub fn anchor(self, anchor: usize, from: VariableId, to: VariableId) -> TokenStream {
        let (member, from, to) = (anchor_name(anchor), &self.names.variables[from], self.binding(to));
        quote! {
            self.out.lend(::core::mem::size_of_val(&#from) + ::dfc_runtime::heap_size!(&#from));
            let #to = self.memory.#member.keep(#from);
        }
    }

    /// The anchors that keep the boxes which arrive at this place, and the arms that take up or pass on each item.
    /// `call` is given a crossing and its arguments.
    pub fn arms(
        self,
        number: usize,
        call: impl Fn(&Crossing, Vec<TokenStream>) -> TokenStream,
    ) -> (Vec<Ident>, TokenStream) {
        let (mut anchors, mut arms) = (Vec::new(), TokenStream::new());
        for (id, crossing) in self.crossings_in(number).filter(|(_, crossing)| Some(crossing.to) == self.place) {
            let values =
                crossing.fields.iter().zip(received(number, crossing)).map(|(field, value)| match field.passage {
                    Passage::Boxed if field.lasts => {
                        let anchor = format_ident!("boxes_{}", anchors.len() + 1);
                        anchors.push(anchor.clone());
                        quote!(&**#anchor.keep(#value))
                    }
                    Passage::Boxed => quote!(&*#value),
                    _ => value,
                });
            let (pattern, action) =
                (self.item_pattern(number, id), self.take_lead(crossing, call(crossing, values.collect())));
            arms.extend(quote!(#pattern => #action,));
        }
        arms.extend(self.passing_arms(number, &quote!(worker.out)));
        (anchors, arms)
    }

    /// The kinds of item that only pass through this place.
    pub fn passing(self, number: usize) -> impl Iterator<Item = (usize, &'a Crossing)> {
        self.crossings_in(number).filter(move |(_, crossing)| Some(crossing.to) != self.place)
    }

    /// The arms that send those on through `out`.
    pub fn passing_arms(self, number: usize, out: &TokenStream) -> TokenStream {
        let arms = self.passing(number).map(|(id, crossing)| {
            let batch = format_ident!("batch");
            let values =
                crossing.fields.iter().zip(received(number, crossing)).map(|(field, value)| match field.passage {
                    Passage::Value => weighed(&batch, &field.ty, value),
                    Passage::Boxed => quote!(::dfc_runtime::weighed!(#batch, #value)),
                    _ => value,
                });
            let values = self.led_to(crossing).map(|_| quote!(lead)).into_iter().chain(values);
            let (pattern, next, variant) =
                (self.item_pattern(number, id), self.item_name(number + 1), &self.names.crossings[id]);
            quote!(#pattern => #out.send(|#batch| #next::#variant(#(#values),*)),)
        });
        arms.collect()
    }

    fn item_pattern(self, number: usize, id: usize) -> TokenStream {
        let (crossing, name, variant) = (&self.plan.crossings[id], self.item_name(number), &self.names.crossings[id]);
        let (lead, fields) = (self.led_to(crossing).map(|_| quote!(lead,)), field_names(crossing.fields.len()));
        quote!(#name::#variant(#lead #(#fields),*))
    }

    /// Lets the flow's structs count towards the size of a batch.
    pub fn heap_sizes(self) -> TokenStream {
        let impls = self.graph.program.records.iter().map(|record| {
            let fields =
                record.fields.iter().filter(|(_, field)| !field.ty.is_copy).map(|(_, field)| identifier(&field.name));
            let name = identifier(&record.name.text);
            quote! {
                impl ::dfc_runtime::HeapSize for #name {
                    fn heap_size(&self) -> usize { 0 #(+ ::dfc_runtime::heap_size!(&self.#fields))* }
                }
            }
        });
        impls.collect()
    }
}

/// The fields of an item of enum `number`, once its pattern has matched. What was copied is read from the batch.
fn received(number: usize, crossing: &Crossing) -> impl Iterator<Item = TokenStream> {
    let is_first = number == sent_by(crossing.from);
    crossing.fields.iter().zip(field_names(crossing.fields.len())).map(move |(field, name)| match field.passage {
        Passage::Text if is_first => quote!(copies.text(#name)),
        Passage::Bytes if is_first => quote!(copies.bytes(#name)),
        _ => quote!(#name),
    })
}

/// `value`, with the heap data that it may own counted towards the batch of `copies`.
fn weighed(copies: &Ident, ty: &Ty, value: TokenStream) -> TokenStream {
    if ty.is_copy || ty.is_reference() { value } else { quote!(::dfc_runtime::weighed!(#copies, #value)) }
}

pub fn anchor_name(anchor: usize) -> Ident {
    format_ident!("anchor_{}", anchor + 1)
}
