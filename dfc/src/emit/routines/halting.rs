//! How a fault ends a run, and how a `Stop` cuts off a loop or a splay.

use super::context::Context;
use crate::emit::emitter::Emitter;
use crate::plan::{SlotId, Step};
use crate::prelude::*;

impl Emitter<'_> {
    /// The value that a routine reports its faults to.
    pub fn faults(self) -> TokenStream {
        if self.place.is_some() { quote!(self.out) } else { quote!(self.progress) }
    }

    /// Whether a fault has ended the run.
    pub fn is_halted(self) -> TokenStream {
        let faults = self.faults();
        quote!(#faults.is_halted())
    }

    /// Whether no source may fire again.
    pub fn sources_must_end(self) -> TokenStream {
        // On threads and on a cluster, a fault triggers the `Stop`.
        let halted = (self.halts.anywhere && self.place.is_none()).then(|| self.is_halted()).into_iter();
        quote!(self.stop.is_set() #(|| #halted)*)
    }

    /// The call on a `Source` whose input has ended. `stop` is the flag of the `Stop`.
    pub fn end_of_input(self, stop: &TokenStream) -> TokenStream {
        self.with_checkpoints(quote!(end_in_job(#stop.is_set()))).unwrap_or_else(|| quote!(end()))
    }

    /// What follows a fault that may have ended the run. The loop of a lone source tests only whether that source is live,
    /// which spares every event a test for a fault.
    pub fn end_lone_source(self) -> Option<TokenStream> {
        let source = self.slot(SlotId::Source(self.schedule.lone_source().filter(|_| self.place.is_none())?));
        Some(quote!(if self.progress.is_halted() { #source.end(); }))
    }

    /// The first statement of a loop over `body`.
    pub fn break_if_halted(self, body: &[Step]) -> Option<TokenStream> {
        let is_halted = self.is_halted();
        self.can_halt(body).then(|| quote!(if #is_halted { break; }))
    }

    /// What comes between `step` and the `next` one, so that nothing fires once the run has ended.
    pub fn leave_if_halted(self, step: &Step, next: &Step, context: Context<'_>) -> Option<TokenStream> {
        let is_needed = match step {
            Step::Dequeue { queue, .. } => {
                !matches!(next, Step::Dequeue { .. }) && self.skips_firing(self.checked.queues[*queue].vertex)
            }
            // A failure leaves the block by itself.
            Step::Fire(fire) if fire.splay.is_none() => false,
            // A block of events is finished as a whole, since its later loops would miss one that has left.
            _ => self.vectors.blocks.is_none() && self.can_halt(std::slice::from_ref(step)),
        };
        is_needed.then(|| self.leave_when_halted(context))
    }

    pub fn leave_when_halted(self, context: Context<'_>) -> TokenStream {
        let (is_halted, leave) = (self.is_halted(), context.leave());
        quote!(if #is_halted { #leave })
    }

    /// Whether a queued node drops its operands once the run has ended. Any other one still fires for the earlier events
    /// that a schedule has left in its queues.
    pub fn skips_firing(self, vertex: VertexId) -> bool {
        let feeds_join =
            || self.graph.outgoing(vertex).any(|edge| self.halts.before_rate_join[self.graph.target(edge).index()]);
        self.halts.after(vertex) || feeds_join() && self.halts.anywhere
    }

    fn can_halt(self, steps: &[Step]) -> bool {
        let calls = |routine: RoutineId| self.halts.after(self.plan.routines[routine].vertex);
        steps.iter().any(|step| {
            let is_own = match step {
                Step::Fire(fire) => self.halts.at[fire.vertex.index()],
                Step::Loop { id, .. } => self.halts.after(self.graph.loops[*id].members[0]),
                Step::Await { wait, .. } => self.halts.is_capped[*wait],
                Step::Call { routine, .. } => calls(*routine),
                Step::Enqueue(enqueue) => enqueue.wake.is_some_and(calls),
                _ => false,
            };
            is_own || step.bodies().into_iter().any(|body| self.can_halt(body))
        })
    }

    /// The statements that a loop runs when a `Stop` cuts it off.
    pub fn cut_loop(self, head: VertexId) -> TokenStream {
        let (counter, faults, end) = (self.slot(SlotId::CutOff(head)), self.faults(), self.end_lone_source());
        let halt = self.halts.before_rate_join[head.index()].then(|| quote!(#faults.fail(@Fault::interrupted()); #end));
        quote!(#counter += 1; #halt)
    }
}
