//! A source in pieces: the feeder that takes them, the stage that fires on them, and the table that each worker keeps.

use super::Line;
use crate::emit::backend::station::{MoreFields, Station};
use crate::emit::names::numbered_local;
use crate::place::{Pieces, Place};
use crate::plan::SlotId;
use crate::prelude::*;

impl Line<'_> {
    /// The variant of the items that go into the first stage.
    pub fn piece_variant(&self, index: usize) -> Option<TokenStream> {
        let ty =
            &self.emitter.slots[SlotId::State(self.threads.stages.pieces.as_ref().filter(|_| index == 0)?.state)].ty;
        Some(quote!(Piece(#ty),))
    }

    /// The whole feeder, which fires no node.
    pub fn divider(&self, station: &Station<'_>, &Pieces { source, state, .. }: &Pieces) -> TokenStream {
        let (emitter, name, items) = (station.emitter, station.name(), self.threads.item_name(station.emitter, 0));
        let [whole, life] = [SlotId::State(state), SlotId::Source(source)].map(|id| &emitter.slots[id].name);
        let (app, shared, fields) =
            (emitter.app(), emitter.own_type("Shared"), emitter.references(station.borrowed.clone(), &quote!('flow)));
        let take = emitter.blamed(
            &emitter.graph[source].name.text,
            quote!(@Divisible::take_piece(self.#whole, @periods, self.@shared.stop)),
        );
        let docs = docs::line(&format!("Stage 1, feeder: the pieces of `{}`.", emitter.graph[source].name));
        quote! {
            #docs
            struct #name<'flow, #app> { @shared: &'flow #shared<'flow, #app>, #(#fields,)* }

            impl<#app: Nodes> #name<'_, #app> {
                fn feed(&mut self, @periods: u64, mut @out: @Inlet<'_, #items>) -> @Option<u64> {
                    if self.@shared.stop.is_set() || !self.#life.is_live() { return @None; }
                    let @Some((@piece, @done)) = #take else { self.#life.end(); return @None };
                    @out.send(|_| #items::Piece(@piece));
                    @Some(@done.clamp(1, @periods))
                }
            }
        }
    }

    /// The statements that bind `@made`, before the worker.
    pub fn made(&self, station: &Station<'_>) -> Option<TokenStream> {
        let (emitter, pieces) =
            (station.emitter, self.threads.stages.pieces.as_ref().filter(|_| !station.made.is_empty())?);
        let names = station.made.iter().map(|&id| &emitter.slots[id].name).collect_vec();
        let values = station.made.iter().zip(&names).map(|(&id, name)| match id {
            SlotId::State(state) if state == pieces.state => quote!(@piece),
            SlotId::State(_) => quote!(self.@shared.#name.local()),
            _ => emitter.slots[id].initial.clone(),
        });
        let (items, holder) = (self.threads.item_name(emitter, 0), emitter.own_type("Made"));
        let first = (station.place == Place::Stage(0)).then(|| {
            quote! {
                let mut @items = @items.into_iter();
                let @Some(#items::Piece(@piece)) = @items.next() else { return };
            }
        });
        let types = (0..names.len()).map(|index| emitter.own_type(&format!("Slot{index}"))).collect_vec();
        Some(quote! {
            struct #holder<#(#types),*> { #(#names: #types),* }
            #first
            let mut @made = #holder { #(#names: #values),* };
        })
    }

    /// What the first stage does with its items.
    pub fn fire_pieces(&self, station: &Station<'_>, &Pieces { source, state, .. }: &Pieces) -> TokenStream {
        let [input, life] = [SlotId::State(state), SlotId::Source(source)].map(|id| station.slot(id));
        let (items, call) =
            (self.threads.item_name(station.emitter, 0), station.call(station.emitter.plan.entries[&source], []));
        quote! {
            loop {
                while #life.is_live() && !@worker.out.is_halted() { #call; }
                let @Some(#items::Piece(@piece)) = @items.next() else { break };
                (*#input, *#life) = (@piece, @Source::new());
            }
        }
    }

    /// Adds to `shared` the tables that each worker has its own of. Gives the statements that take them out of the flow, and
    /// those that put them back.
    pub fn combine_tables(&self, shared: &mut MoreFields) -> [TokenStream; 2] {
        let (emitter, mut code) = (self.emitter, [TokenStream::new(), TokenStream::new()]);
        for (&vertex, &state) in self.threads.stages.pieces.iter().flat_map(|it| &it.tables) {
            let (id, local) = (SlotId::State(state), numbered_local("combined", state.index()));
            let (table, value) = (emitter.borrow(id), emitter.split(id).map(|it| &it.combined));
            shared.add(&emitter.slots[id].name, &quote!(&'flow @Combined<#value>), &quote!(&#local));
            let (finish, node, failures) =
                (quote!(#local.finish(#table)), &*emitter.graph[vertex].name.text, SlotId::Failures(vertex));
            let count = emitter.slots.has(failures).then(|| emitter.place_in_flow(failures));
            code[0].extend(quote!(let #local = @Combined::new(#table);));
            code[1]
                .extend(count.map_or(quote!(#finish;), |count| quote!(#count += run.note_overflows(#node, #finish);)));
        }
        code
    }
}
