//! The handle by which other threads send events through the doors.

use crate::emit::emitter::Emitter;
use crate::ir::{Access, EntryKind, Requirement, Ty, names};
use crate::prelude::*;

/// Whether a field waits in the doorway as a box of what it points to.
fn is_boxed(ty: &Ty) -> bool {
    ty.is_reference() && ty.borrows
}

/// The type in which a door's field waits in the queue, without the box around it.
pub fn waiting_type(ty: &Ty) -> Ty {
    if is_boxed(ty) { ty.referent() } else { ty }.with_lifetime("static")
}

impl Emitter<'_> {
    /// The enum of the events that wait in the doorway, if the flow has handles to its doors.
    pub fn door_enum(self) -> Option<Ident> {
        self.uses.handles.then(|| self.graph.program.words.own_type("DoorEvent"))
    }

    /// The pattern for an event of `door`, and what is passed for each of its fields.
    pub fn door_event(self, door: VertexId) -> (TokenStream, Vec<TokenStream>) {
        let fields = self.door_fields(door).into_iter().map(|(field, local)| {
            let mutable = (field.ty.access() == Access::Mutable && field.ty.borrows).then(|| quote!(mut));
            (quote!(#mutable #local), if is_boxed(&field.ty) { quote!(&#mutable *#local) } else { quote!(#local) })
        });
        let ((bindings, values), event, variant): ((Vec<_>, _), _, _) =
            (fields.unzip(), self.door_enum(), &self.names.variants[&door]);
        (quote!(#event::#variant(#(#bindings),*)), values)
    }

    /// For a method of `Flow`: fires the events that `method` of the doorway gives, on this thread.
    pub fn fire_waiting(self, method: &TokenStream) -> Option<TokenStream> {
        self.fire_events(&quote!(self.doorway.#method()))
    }

    /// The same for all that are left at the end, and for those that their nodes push.
    pub fn fire_last_events(self) -> Option<TokenStream> {
        let fire = self.fire_events(&quote!(@waiting))?;
        Some(quote! {
            while let @Some(@waiting) = self.doorway.drain(self.has_ended(), self.stop.as_ref()) { #fire }
        })
    }

    /// The same for any `events` from the doorway.
    pub fn fire_events(self, events: &TokenStream) -> Option<TokenStream> {
        let arms = self.graph.entries_of(EntryKind::Door).map(|door| {
            let (pattern, values) = self.door_event(door);
            let method = self.method(&names::door(&self.graph[door].name.text));
            quote!(#pattern => self.#method(#(#values),*))
        });
        self.door_enum().map(|_| {
            quote! {
                if let @Some(@fault) = self.doorway.overflow() { self.progress.fail(@fault); }
                for event in #events { if self.has_ended() { break; } match event { #(#arms),* } }
            }
        })
    }

    /// For a method of `Flow` that fires nodes: keeps their pushes to the flow's own doors from waiting.
    pub fn serve_doors(self) -> Option<TokenStream> {
        self.door_enum().map(|_| quote!(let @_serving = self.doorway.serve();))
    }

    /// The method that `run` calls in place of the loop of the sources, once there is a handle.
    pub fn run_with_doors(self) -> Option<TokenStream> {
        let (waiting, (split, turn)) = (self.fire_waiting(&quote!(take))?, self.call_short_turn());
        Some(quote! {
            fn run_with_doors(&mut self) {
                let (@bell, mut @goes_on) = (self.doorway.bell(), true);
                while @goes_on {
                    #waiting
                    if !self.progress.enter() { return; }
                    #split
                    loop {
                        @goes_on = #turn;
                        if !@goes_on || @bell.has_rung() { break; }
                    }
                    self.progress.leave();
                }
            }
        })
    }

    /// The requirements for sending events from other threads.
    pub fn door_bounds(self) -> impl Iterator<Item = Requirement> {
        self.graph.entries_of(EntryKind::Door).flat_map(move |door| {
            self.door_fields(door).into_iter().map(move |(field, _)| {
                let why = format!("field `{}` comes through `{}` from any thread", field.name, self.graph[door].name);
                Requirement::of(&waiting_type(&field.ty), "Send", field.span, why)
            })
        })
    }

    pub fn door_handle(self) -> Option<TokenStream> {
        let (handle, event, app) = (identifier(names::DOORS), self.door_enum()?, self.app());
        let (variants, methods): (Vec<_>, Vec<_>) =
            self.graph.entries_of(EntryKind::Door).map(|door| self.push_method(door, &event)).unzip();
        let (gate, run) =
            if self.graph.waits.is_async { (quote!(@TaskGate), "The run") } else { (quote!(@Gate), "`run_threads`") };
        let docs = docs::line(&format!(
            "A handle for pushing events through the flow's doors from any thread. \
             {run} does not end until every clone is dropped, or the run is stopped."
        ));
        Some(quote! {
            ::dfc_runtime::require_handles!();

            #docs
            pub struct #handle(#gate<#event>);

            impl ::core::clone::Clone for #handle { fn clone(&self) -> Self { Self(self.0.clone()) } }

            enum #event { #(#variants),* }

            impl #handle {
                #(#methods)*

                /// Returns a weak handle, which can push events but does not keep the run alive.
                ///
                /// The run ends once its sources have ended and all other handles are dropped.
                #[must_use]
                pub fn weak(&self) -> Self { Self(self.0.weak()) }
            }

            impl<#app> Flow<#app> {
                /// Returns a handle for pushing events through the flow's doors while the flow runs.
                pub fn doors(&mut self) -> #handle {
                    let gate = self.doorway.gate();
                    if self.progress.is_finished() { self.doorway.discard(); }
                    #handle(gate)
                }
            }
        })
    }

    /// The variant of `event` for a door, and the handle's method.
    fn push_method(self, door: VertexId, event: &Ident) -> (TokenStream, TokenStream) {
        let (fields, variant) = (self.door_fields(door), &self.names.variants[&door]);
        let name = &self.graph[door].name.text;
        let (mut types, mut parameters, mut boxes) = (Vec::new(), Vec::new(), Vec::new());
        for (field, local) in &fields {
            let (ty, is_boxed) = (waiting_type(&field.ty), is_boxed(&field.ty));
            types.push(if is_boxed { quote!(@Box<#ty>) } else { quote!(#ty) });
            let given = if is_boxed { quote!(impl ::core::convert::Into<@Box<#ty>>) } else { quote!(#ty) };
            parameters.push(quote!(#local: #given));
            boxes.extend(is_boxed.then(|| quote!(let #local: @Box<#ty> = #local.into();)));
        }
        let owning = fields.iter().filter(|(field, _)| !field.ty.is_copy || field.ty.borrows).map(|(_, local)| local);
        let (locals, method) = (fields.iter().map(|(_, local)| local), identifier(&names::door(name)));
        let docs = docs::line(&format!("Sends one event through the door `{name}`, waiting if its queue is full."));
        let event = quote!(#event::#variant(#(#locals),*));
        let (keyword, wait) = self.graph.waits.is_async.then(|| (quote!(async), quote!(.await))).unzip();
        let name = &**name;
        let method = quote! {
            #docs
            ///
            /// # Errors
            ///
            /// Fails if the flow has finished, or if the run has seen a `Stop`.
            pub #keyword fn #method(&self #(, #parameters)*) -> @Result<(), @Closed> {
                #(#boxes)*
                let @bytes = 0 #(+ ::dfc_runtime::heap_size!(&#owning))*;
                self.0.push(#name, @bytes, #event) #wait
            }
        };
        (quote!(#variant(#(#types),*)), method)
    }
}
