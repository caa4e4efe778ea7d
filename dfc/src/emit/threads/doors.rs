//! The handle by which other threads send events through the doors.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::items::field_names;
use crate::emit::names::{Names, RESULT};
use crate::emit::{Emitter, docs};
use crate::ir::VertexId;
use crate::resolve::names;
use crate::rust::identifier;
use crate::syntax::ast::EntryKind;
use crate::types::{Access, Ty, lifetimes};

/// The type in which a field waits in the doorway, and whether that is a box of what it points to.
pub fn waiting_type(ty: &Ty) -> (TokenStream, bool) {
    let is_boxed = ty.is_reference() && ty.borrows;
    let owned = lifetimes::rewrite(&if is_boxed { ty.referent() } else { ty }.syntax, |_| Some("static".to_owned()));
    (if is_boxed { quote!(::std::boxed::Box<#owned>) } else { quote!(#owned) }, is_boxed)
}

impl<'a> Emitter<'a> {
    pub fn has_door_handle(self) -> bool {
        self.stages.is_some() && self.graph.entries_of(EntryKind::Door).next().is_some()
    }

    fn door_enum(self) -> Ident {
        self.names.free_type("DoorEvent".to_owned())
    }

    fn door_variant(self, door: VertexId) -> Ident {
        self.names.variants[&door].clone()
    }

    /// The type of the field `doorway` of `Flow`, if it has one.
    pub fn doorway(self) -> Option<TokenStream> {
        let (doorway, event) =
            (self.has_door_handle().then(|| self.names.item("dfc_runtime::internal::Doorway"))?, self.door_enum());
        Some(quote!(#doorway::<#event>))
    }

    /// The pattern for an event of `door`, and what is passed for each of its fields.
    pub fn door_event(self, door: VertexId) -> (TokenStream, Vec<(&'a str, TokenStream)>) {
        let fields = self.door_fields(door);
        let (bindings, values): (Vec<_>, Vec<_>) = (fields.iter().zip(field_names(fields.len())))
            .map(|(field, local)| {
                let mutable = (field.ty.access() == Access::Mutable && field.ty.borrows).then(|| quote!(mut));
                let value = if waiting_type(&field.ty).1 { quote!(&#mutable *#local) } else { quote!(#local) };
                (quote!(#mutable #local), (&*field.name, value))
            })
            .unzip();
        let (event, variant) = (self.door_enum(), self.door_variant(door));
        (quote!(#event::#variant(#(#bindings),*)), values)
    }

    /// For a method of `Flow`: fires the events that `method` of the doorway gives, on this thread.
    pub fn fire_waiting(self, method: &TokenStream) -> Option<TokenStream> {
        let arms = self.graph.entries_of(EntryKind::Door).map(|door| {
            let ((pattern, values), method) =
                (self.door_event(door), identifier(&names::door(&self.graph[door].name.text)));
            let values = values.into_iter().map(|(_, value)| value);
            quote!(#pattern => self.#method(#(#values),*))
        });
        self.has_door_handle().then(|| {
            quote!(for event in self.doorway.#method() {
                if self.has_ended() { break; }
                match *event { #(#arms),* }
            })
        })
    }

    pub fn door_handle(self) -> Option<TokenStream> {
        self.has_door_handle().then_some(())?;
        let (handle, event, app) = (identifier(names::DOORS), self.door_enum(), &self.names.app);
        let [gate, result, closed] =
            ["dfc_runtime::internal::Gate", RESULT, "dfc_runtime::Closed"].map(|path| self.names.item(path));
        let (variants, methods): (Vec<TokenStream>, Vec<TokenStream>) = (self.graph.entries_of(EntryKind::Door))
            .map(|door| {
                let (fields, variant, name) =
                    (self.door_fields(door), self.door_variant(door), &self.graph[door].name.text);
                let (types, locals): (Vec<_>, _) =
                    (fields.iter().map(|field| waiting_type(&field.ty)).collect(), Names::door_parameters(&fields));
                let parameters = types.iter().zip(&locals).map(|((ty, is_boxed), local)| {
                    if *is_boxed { quote!(#local: impl ::core::convert::Into<#ty>) } else { quote!(#local: #ty) }
                });
                let boxes = types.iter().zip(&locals).filter(|((_, is_boxed), _)| *is_boxed);
                let boxes = boxes.map(|((ty, _), local)| quote!(let #local: #ty = #local.into();));
                let sizes = fields.iter().zip(&locals).filter(|(field, _)| !field.ty.is_copy || field.ty.borrows);
                let sizes = sizes.map(|(_, local)| quote!(::dfc_runtime::heap_size!(&#local)));
                let (types, method) = (types.iter().map(|(ty, _)| ty), identifier(&names::door(name)));
                let docs = docs::line(&format!("Sends one event through `{name}`, once there is room for it."));
                let method = quote! {
                    #docs
                    ///
                    /// # Errors
                    ///
                    /// If the flow has finished, or the run has seen a `Stop`.
                    pub fn #method(&self #(, #parameters)*) -> #result<(), #closed> {
                        #(#boxes)*
                        self.0.push(0 #(+ #sizes)*, #event::#variant(#(#locals),*))
                    }
                };
                (quote!(#variant(#(#types),*)), method)
            })
            .unzip();
        Some(quote! {
            /// Sends events through the flow's doors from any thread. `run_threads` ends once every clone is dropped.
            #[derive(Clone)]
            pub struct #handle(#gate<#event>);

            enum #event { #(#variants),* }

            impl #handle { #(#methods)* }

            impl<#app> Flow<#app> {
                /// A handle to the doors, for use while `run_threads` is on.
                pub fn doors(&mut self) -> #handle {
                    let gate = self.doorway.gate();
                    if self.progress.is_finished() {
                        self.doorway.discard();
                    }
                    #handle(gate)
                }
            }
        })
    }
}
