//! How a routine gets at a slot.
//!
//! Routines are methods of one struct of references. A slot that a field borrows from while another routine runs cannot
//! be in that struct, so it is *lent*: it travels as a parameter.

use crate::emit::emitter::Emitter;
use crate::ir::{Combining, Split};
use crate::plan::{Home, Slot, SlotId};
use crate::prelude::*;
use crate::syntax::StatePlace;

impl<'a> Emitter<'a> {
    /// A slot, as a routine passes it or calls its methods.
    pub fn slot(self, id: SlotId) -> TokenStream {
        let Slot { name, home, .. } = &self.slots[id];
        match home {
            _ if id.is_spread(self.graph) => whole(quote!(&mut self.waits.#name)),
            _ if id.is_held(self.graph) => quote!(#name),
            _ if id.is_local(self.graph) || self.plan.lent.contains(&id) || id.is_param(self.graph) => quote!(#name),
            _ if self.place.is_some() || self.has_own_reference(id) => quote!(self.#name),
            Home::State => {
                let place = self.place_in_flow(id);
                quote!(&mut #place)
            }
            _ => quote!(self.memory.#name),
        }
    }

    /// A slot, as a method of `Flow` sees it.
    pub fn place_in_flow(self, id: SlotId) -> TokenStream {
        let name = &self.slots[id].name;
        match (id, self.slots[id].home) {
            (SlotId::State(state), Home::State) => {
                let (field, indexes) = self.place_in_state(state);
                let indexes = indexes.into_iter().map(|(index, _)| number(index));
                quote!(self.state.#field #([#indexes])*)
            }
            (SlotId::State(state), _) if self.graph.program.states[state].has_first_value() => {
                whole(quote!(*self.tables.#name))
            }
            (SlotId::State(state), _) if self.host.splits(self, state) => whole(quote!(*self.tables.#name.parts())),
            (_, Home::Tables) => quote!(self.tables.#name),
            (_, Home::Windows) => quote!(self.windows.#name),
            _ => quote!(self.memory.#name),
        }
    }

    fn place_in_state(self, state: StateId) -> (Ident, Vec<(usize, usize)>) {
        let program = &self.graph.program;
        let StatePlace { field, indexes } = program.parts.state_place(&program.states[state].name.text);
        (identifier(&field), indexes)
    }

    /// A slot, for a method of `Flow` that changes it while it borrows other slots too.
    pub fn place_apart(self, id: SlotId) -> TokenStream {
        let in_state = if let (SlotId::State(state), Home::State) = (id, self.slots[id].home) {
            Some(self.place_in_state(state))
        } else {
            None
        };
        let Some((field, indexes)) = in_state.filter(|(_, indexes)| !indexes.is_empty()) else {
            return self.place_in_flow(id);
        };
        // rustc can tell two items of an array apart only in a pattern.
        let pattern = indexes.into_iter().rev().fold(quote!(ref mut @own), |inner, (index, _)| {
            let earlier = std::iter::repeat_n(quote!(_), index);
            quote!([#(#earlier,)* #inner, ..])
        });
        whole(quote!(*{ let #pattern = self.state.#field; @own }))
    }

    /// A reference to such a slot.
    pub fn borrow(self, id: SlotId) -> TokenStream {
        let (shared, apart) = (self.place_in_flow(id), self.place_apart(id));
        if id.is_param(self.graph) { quote!(&#shared) } else { quote!(&mut #apart) }
    }

    pub fn split(self, id: SlotId) -> Option<&'a Split> {
        if let SlotId::State(state) = id { self.graph.program.states[state].split() } else { None }
    }

    /// The type of a slot, as this emitter's routines see it.
    pub fn slot_type(self, id: SlotId) -> TokenStream {
        match (id, self.split(id)) {
            (SlotId::Operand(..), _) => self.operand_type(id, true),
            (SlotId::Work(id), _) => self.work_list_type(id),
            (SlotId::State(state), _) if self.host.combines(self, state) => {
                let combined = self.graph.program.states[state].combined.iter();
                combined.map(|Combining { local, value, .. }| quote!(#local<'batch, #value>)).collect()
            }
            (SlotId::State(_), Some(split)) if self.host.is_keyed(self) => split.part.clone(),
            (SlotId::State(state), Some(split)) if self.host.splits(self, state) => split.parts.clone(),
            (SlotId::State(state), _) if self.host.is_keyed(self) && !id.is_param(self.graph) => {
                let one = &self.graph.program.states[state].ty;
                quote!([#one])
            }
            _ => self.slots[id].ty.clone(),
        }
    }

    /// `name: &'lifetime mut Type` for each of `ids`.
    pub fn references(self, ids: impl IntoIterator<Item = SlotId>, lifetime: &TokenStream) -> Vec<TokenStream> {
        let reference = |id: SlotId| {
            let (name, ty, mutable) =
                (&self.slots[id].name, self.slot_type(id), (!id.is_param(self.graph)).then(|| quote!(mut)));
            quote!(#name: &#lifetime #mutable #ty)
        };
        ids.into_iter().map(reference).collect()
    }

    /// `name: &mut place` for each of `ids`, in a method of `Flow`.
    pub fn borrows(self, ids: impl IntoIterator<Item = SlotId>) -> Vec<TokenStream> {
        let borrow = |id| {
            let (name, reference) = (&self.slots[id].name, self.borrow(id));
            quote!(#name: #reference)
        };
        ids.into_iter().map(borrow).collect()
    }

    /// Whether the calling thread's routines reach each field of `State` by itself, because some are params, are lent, or are kept in locals.
    pub fn takes_state_apart(self) -> bool {
        let mut lent_states = self.plan.lent.iter().take_while(|id| matches!(id, SlotId::State(_)));
        self.slots.has_param_in_state
            || self.graph.waits.is_async
            || self.vectors.local_states.as_ref().is_some_and(|states| !states.is_empty())
            || lent_states.any(|&id| self.slots[id].home == Home::State)
    }

    /// Whether the calling thread's routines have a reference to this one slot, rather than to the struct that holds it.
    fn has_own_reference(self, id: SlotId) -> bool {
        let home = self.slots[id].home;
        !self.plan.lent.contains(&id)
            && !id.is_held(self.graph)
            && (matches!(home, Home::Tables | Home::Windows) || home == Home::State && self.takes_state_apart())
    }

    pub fn with_own_reference(self) -> impl Iterator<Item = SlotId> {
        self.slots.rows.keys().copied().filter(move |&id| self.has_own_reference(id))
    }
}
