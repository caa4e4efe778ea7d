//! A signal path on threads: each worker carries a block through all the passes, and takes its turn at the ordered ones.

use super::Path;
use crate::emit::names::numbered_local;
use crate::plan::SlotId;
use crate::plan::signal::Pass;
use crate::prelude::*;

/// A chunk of up to this many blocks goes to one worker whole. That worker keeps its turns through a longer one.
const BLOCKS_IN_A_CHUNK: usize = 32;

impl Path<'_> {
    /// The call of the method that runs one stretch on the workers, with `lent` bound. It ends once `has_rung` says so.
    pub fn call_relay(self, has_rung: &TokenStream) -> TokenStream {
        let (relay, lent) = (self.name("relay"), self.emitter.lent_arguments(self.stores()));
        quote!(events.#relay(@relay, &#has_rung #(, #lent)*);)
    }

    pub(super) fn relay(self) -> TokenStream {
        let (emitter, root, lanes) = (self.emitter, self.signal.root, self.lanes_type());
        let names = |stores: &BTreeSet<SlotId>| stores.iter().map(|&id| self.store_name(id)).collect_vec();
        let (mut turns, mut calls) = (TokenStream::new(), TokenStream::new());
        for (index, pass) in self.signal.passes.iter().enumerate() {
            let (turn, stores, call) =
                (numbered_local("turn", index), names(&pass.stores), self.call_pass(index, pass));
            turns.extend(pass.is_ordered.then(|| quote!(let #turn = @InTurn::new((#(&mut *#stores,)*));)));
            calls.extend(if pass.is_ordered {
                quote!({ let (#(#stores,)*) = &mut *#turn.wait(@baton); #call })
            } else {
                call
            });
        }
        if !self.signal.ending.is_empty() {
            let (stores, finish) = (names(&self.ending_stores()), self.call_finish(&quote!(@events)));
            turns.extend(quote!(let @ending = @InTurn::new((&mut *self, #(&mut *#stores,)*));));
            calls.extend(quote! {
                let (@events, #(#stores,)*) = &mut *@ending.wait(@baton);
                #finish
                if @events.progress.is_halted() { @relay.halt(); }
            });
        }
        let fired = self.signal.passes.iter().flat_map(Pass::vertices).chain([root]).collect_vec();
        let tuned = names(&self.params(&fired).into_iter().filter(|id| !id.is_param(emitter.graph)).collect());
        let (home, blocks) = (emitter.slot(SlotId::Lanes(root)), number(BLOCKS_IN_A_CHUNK));
        let (most, overflow) = if self.takes_firings() {
            (quote!(stride(#home.stride.events())), quote!())
        } else {
            (quote!(block_length(#blocks * #lanes::MOST)), quote!(&|@lanes| @carry(@lanes, @baton.keeping()),))
        };
        let gives_way = emitter.graph.has_checkpoints && emitter.gives_way(root);
        let giving_way = gives_way.then(|| quote!(.giving_way(@None, @Rivals::Checkpoint)));
        let (own, fill) = (names(&self.root_stores()), self.call_fill(&quote!(@relay.stop() #giving_way), &overflow));
        let (name, app, shared) = (self.name("relay"), emitter.app(), self.bind_shared());
        let (stores, settle) = (
            emitter.references(self.stores().clone(), &quote!()),
            self.call_with_stores("settle", &quote!(@supply, @has_fired)),
        );
        quote! {
            #[allow(unused_variables)]
            fn #name(&mut self, @relay: &@Relay<'_>, @has_rung: &(dyn Fn() -> bool + ::core::marker::Sync) #(, #stores)*)
            where #app: ::core::marker::Sync {
                let (@supply, @has_fired, ..) = {
                    #shared
                    #(let #tuned = &*#tuned;)*
                    let @most = @relay.#most;
                    let @source = @InTurn::new((@Supply::GoesOn, false, #(&mut *#own,)*));
                    #turns
                    let @carry = |@lanes: &mut #lanes, @baton: @Baton<'_>| { #calls };
                    @relay.work(#lanes::new, &|@lanes, @baton| {
                        {
                            let (@supply, @has_fired, #(#own,)*) = &mut *@source.wait(@baton);
                            if !@relay.is_open() || @has_rung() { @relay.close(); return @None; }
                            *@supply = #fill;
                            *@has_fired |= @lanes.counts[0] > 0;
                            if !::core::matches!(@supply, @Supply::GoesOn) {
                                @relay.close();
                                if @lanes.counts[0] == 0 { return @None; }
                            }
                        }
                        @carry(@lanes, @baton);
                        @Some(@lanes.counts[0])
                    });
                    @source.into_inner()
                };
                if !@relay.has_panicked() { #settle; }
            }
        }
    }
}
