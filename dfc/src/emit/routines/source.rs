//! The routine of a source that goes through a block: a loop over the iterator that its body gives.

use super::context::Context;
use crate::emit::emitter::Emitter;
use crate::place::Place;
use crate::plan::{Role, Routine, SlotId, firing_of};
use crate::prelude::*;

impl Emitter<'_> {
    /// Whether `routine` loops over a block. Its first parameter then limits the firings, and it returns their number.
    pub fn takes_block(self, routine: &Routine) -> bool {
        matches!(routine.role, Role::Fires) && self.plan.in_blocks.contains(&routine.vertex)
    }

    /// The source that has the thread of this stage to itself and fires in blocks, if there is one.
    pub fn block_source(self) -> Option<VertexId> {
        self.periods().map(|period| period.sources[0].0).find(|source| self.plan.in_blocks.contains(source))
    }

    /// The body of that routine. An empty block counts as one firing, so that the executor sees work being done.
    pub fn block_loop_of_source(self, Routine { vertex, body, .. }: &Routine) -> TokenStream {
        let fire = firing_of(body, *vertex);
        let (Some(fire), Some(function)) = (fire, self.graph.function(*vertex)) else { unreachable!("a source fires") };
        let (name, source, label) =
            (&*function.name.text, self.slot(SlotId::Source(*vertex)), Context::TOP.label("event", false));
        let watched = |call| self.timed_as(*vertex, false, self.blamed(name, call));
        let (before, call) = (self.before_call(fire), watched(self.call_body(fire, function, None)));
        let next = watched(quote!(::core::iter::Iterator::next(&mut @block)));
        let (event, label) = (self.block(body, Context::TOP.under(&label)), label.declaration());
        // The events of a block may be held until its end, so it ends before the source waits.
        let goes_on = if self.graph.has_handler(*vertex) { quote!(is_at_speed) } else { quote!(is_live) };
        let end = self.end_of_input(&quote!(self.stop));
        let (must_leave, end) = match self.place {
            // All that has been read still goes through the flow after a `Stop`.
            Some(Place::Stage(_)) => (self.is_halted(), None),
            _ => (quote!(@fired == @most || !#source.#goes_on() || self.stop.is_set()), Some(quote!(#source.#end;))),
        };
        quote! {
            #before
            let @Some(mut @block) = #call else { #end return 0 };
            let mut @fired: u64 = 0;
            while let @Some(@firing) = #next {
                #label { #event }
                @fired += 1;
                if #must_leave { break; }
            }
            @fired.max(1)
        }
    }

    /// A call of the routine of `source` for one firing.
    pub fn fire_once(self, source: VertexId) -> TokenStream {
        self.call(self.plan.entries[&source], Vec::from_iter(self.plan.in_blocks.contains(&source).then(|| quote!(1))))
    }

    /// The method that gives `source` a turn of one block, beside `period`.
    pub fn block_turn(self, source: VertexId, parameters: &[TokenStream]) -> TokenStream {
        let (must_end, life) = (self.sources_must_end(), self.slot(SlotId::Source(source)));
        let most = self.alarm().map_or(quote!(@most), |alarm| quote!(@most.min(self.#alarm.stride())));
        let (call, check_alarm) = (self.call(self.plan.entries[&source], vec![most]), self.check_alarm().into_iter());
        let signal = self.periods().filter_map(|period| self.signal_end(period));
        quote! {
            /// Runs the periods whose input is at hand, and says how many they were. `None` if no more can follow.
            #[inline]
            fn periods(&mut self, @most: u64 #(, #parameters)*) -> @Option<u64> {
                #(#check_alarm;)*
                if #must_end || !#life.is_live() { return @None; }
                let @fired = #call;
                #(#signal)*
                #life.is_live().then_some(@fired)
            }
        }
    }
}
