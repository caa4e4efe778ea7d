//! The loop of a filter that fires for many windows before the rest of its routine does.

use super::context::Context;
use crate::emit::emitter::Emitter;
use crate::plan::{Ahead, SlotId};
use crate::prelude::*;
use crate::types::ty::room_for;

impl Emitter<'_> {
    /// If there is one, the routine starts after its two steps, and is given their output.
    pub fn ahead(self, routine: RoutineId) -> Option<Ahead> {
        self.vectors.ahead.get(&routine).copied()
    }

    pub fn fire_ahead(self, routine: RoutineId, count: &TokenStream) -> Option<TokenStream> {
        let Ahead { queue, window, output, firings } = self.ahead(routine)?;
        let place = self.slot(SlotId::Queue(queue));
        let firings = room_for([&self.plan.variables[output].ty], 1, firings);
        let window = self.bind_window(queue, window, quote!(@elements));
        let steps = &self.plan.routines[routine].body[1..2];
        let (shared, fire) = (self.bind_shared(steps), self.leading_steps(steps, Context::TOP));
        let output = &self.names.variables[output];
        let rest = self.call(routine, vec![quote!(#output)]);
        Some(quote! {
            #shared
            let mut @ahead = @Ahead::<_, #firings>::new(#count);
            #[allow(unused_mut)]
            while let @Some(@outputs) = @ahead.fire(&mut #place, #[inline(always)] |@elements| { #window #fire #output }) {
                for &#output in @outputs { #rest; }
            }
        })
    }
}
