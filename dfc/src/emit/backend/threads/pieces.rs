//! A source in pieces: the feeder that takes them, the stage that fires on them, and the table that each worker keeps.

use super::Line;
use crate::emit::backend::station::{MoreFields, Station};
use crate::emit::names::numbered_local;
use crate::ir::Combining;
use crate::place::Pieces;
use crate::plan::SlotId;
use crate::prelude::*;

impl Line<'_> {
    /// The variant of the items that go into the first stage.
    pub fn piece_variant(&self, index: usize) -> Option<TokenStream> {
        let ty = &self.emitter.slots[SlotId::State(self.threads.stages.pieces.filter(|_| index == 0)?.state)].ty;
        Some(quote!(Piece(#ty),))
    }

    /// The whole feeder, which fires no node.
    pub fn divider(&self, station: &Station<'_>, Pieces { source, state }: Pieces) -> TokenStream {
        let (emitter, name, items) = (station.emitter, station.name(), self.threads.item_name(station.emitter, 0));
        let [whole, life] = [SlotId::State(state), SlotId::Source(source)].map(|id| &emitter.slots[id].name);
        let (app, shared, fields) =
            (emitter.app(), emitter.own_type("Shared"), emitter.references(station.borrowed.clone(), &quote!('flow)));
        let end = emitter.end_of_input(&quote!(self.@shared.stop));
        let giving_way = emitter.with_checkpoints(quote!(.giving_way(@None, @Rivals::Checkpoint)));
        let take = emitter.blamed(
            &emitter.graph[source].name.text,
            quote!(@Divisible::take_piece(self.#whole, @periods, self.@shared.stop #giving_way)),
        );
        let docs = docs::line(&format!("Stage 1, feeder: the pieces of `{}`.", emitter.graph[source].name));
        quote! {
            #docs
            struct #name<'flow, #app> { @shared: &'flow #shared<'flow, #app>, #(#fields,)* }

            impl<#app: Nodes> #name<'_, #app> {
                fn feed(&mut self, @periods: u64, mut @out: @Inlet<'_, #items>) -> @Option<u64> {
                    if self.@shared.stop.is_set() || !self.#life.is_live() { return @None; }
                    let @Some((@piece, @done)) = #take else { self.#life.#end; return @None };
                    @out.send(|_| #items::Piece(@piece));
                    @Some(@done.clamp(1, @periods))
                }
            }
        }
    }

    /// The arm of the first stage that fires on a piece, which is kept for later stages to borrow from.
    pub fn fire_piece(&self, station: &Station<'_>, Pieces { source, state }: Pieces) -> TokenStream {
        let (emitter, routine) = (station.emitter, station.emitter.plan.entries[&source]);
        let lent = emitter.plan.routines[routine].stores.iter().map(|&id| {
            if id == SlotId::State(state) { quote!(@worker.@pieces.keep_mut(@piece)) } else { station.slot(id) }
        });
        let (items, callee) = (self.threads.item_name(emitter, 0), &emitter.names.routines[routine]);
        quote!(#items::Piece(@piece) => _ = @worker.#callee(u64::MAX #(, #lent)*),)
    }

    /// Adds to `shared` the tables that each worker has its own of. Gives the statements that take them out of the flow, and
    /// those that put them back.
    pub fn combine_tables(&self, shared: &mut MoreFields) -> [TokenStream; 2] {
        let (emitter, mut code) = (self.emitter, [TokenStream::new(), TokenStream::new()]);
        for (&vertex, &state) in &self.threads.stages.local_tables {
            let (id, local) = (SlotId::State(state), numbered_local("combined", state.index()));
            let Some(Combining { shared: holder, value, .. }) = &emitter.graph.program.states[state].combined else {
                continue;
            };
            let table = emitter.borrow(id);
            shared.add(&emitter.slots[id].name, &quote!(&'flow #holder<#value>), &quote!(&#local));
            let (finish, node, failures) =
                (quote!(#local.finish(#table)), &*emitter.graph[vertex].name.text, SlotId::Failures(vertex));
            let count = emitter.slots.has(failures).then(|| emitter.place_in_flow(failures));
            code[0].extend(quote!(let #local = #holder::new(#table);));
            code[1]
                .extend(count.map_or(quote!(#finish;), |count| quote!(#count += run.note_overflows(#node, #finish);)));
        }
        code
    }
}
