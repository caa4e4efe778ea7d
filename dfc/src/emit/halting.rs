//! How a fault ends a run, and how a `Stop` cuts off a loop or a splay.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Emitter;
use super::names::SOME;
use super::steps::Context;
use crate::ir::{AFTER, Builtin, Graph, VertexId};
use crate::plan::{Step, Store};

/// Where the run can end in the middle of an event. Each table is indexed by vertex.
pub struct Halts {
    /// Whether it ends the run itself.
    at: Vec<bool>,
    /// Whether it does, or leads to a vertex that does.
    after: Vec<bool>,
    /// Whether it leads to a join by rate, whose inputs fall out of step if an event is lost on the way.
    before_rate_join: Vec<bool>,
    anywhere: bool,
}

impl Halts {
    pub fn new(graph: &Graph) -> Self {
        let before_rate_join = graph.leading_to(graph.joins.keys().copied().filter(|&join| graph[join].is_queued));
        let mut at = graph.per_vertex(false);
        for &vertex in graph.live() {
            let is_fatal = matches!(graph.builtin(vertex), Some(Builtin::Stop(_) | Builtin::Spill(_)));
            at[vertex.index()] = is_fatal
                || graph.is_unhandled(vertex)
                || is_loop_head(graph, vertex) && before_rate_join[vertex.index()];
        }
        let after = graph.leading_to(graph.live().iter().copied().filter(|vertex| at[vertex.index()]));
        Self { anywhere: at.contains(&true), at, after, before_rate_join }
    }

    pub fn anywhere(&self) -> bool {
        self.anywhere
    }

    pub fn after(&self, vertex: VertexId) -> bool {
        self.after[vertex.index()]
    }
}

/// A loop is named after its first member.
fn is_loop_head(graph: &Graph, vertex: VertexId) -> bool {
    graph[vertex].in_loop.is_some_and(|id| graph.loops[id].members[0] == vertex)
}

impl Emitter<'_> {
    /// What a routine reports its faults to.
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
        let halted = (self.halts.anywhere() && self.place.is_none()).then(|| self.is_halted()).into_iter();
        quote!(self.stop.is_set() #(|| #halted)*)
    }

    /// What follows a fault that may have ended the run. The loop of a lone source tests only whether that source is live,
    /// which spares every event a test for a fault.
    pub fn end_lone_source(self) -> Option<TokenStream> {
        let source = self.names.of(self.schedule.lone_source().filter(|_| self.place.is_none())?, "source");
        Some(quote!(if self.progress.is_halted() { self.memory.#source.end(); }))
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
            _ => (self.place.is_some() || self.vectors.blocks.is_none()) && self.can_halt(std::slice::from_ref(step)),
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
        self.halts.after(vertex) || feeds_join() && self.halts.anywhere()
    }

    fn can_halt(self, steps: &[Step]) -> bool {
        let calls = |routine: usize| self.halts.after(self.plan.routines[routine].vertex);
        steps.iter().any(|step| {
            let is_own = match step {
                Step::Fire(fire) => self.halts.at[fire.vertex.index()],
                Step::Loop { id, .. } => self.halts.after(self.graph.loops[*id].members[0]),
                Step::Call { routine, .. } => calls(*routine),
                Step::Enqueue(enqueue) => enqueue.wake.is_some_and(calls),
                _ => false,
            };
            is_own || step.bodies().into_iter().any(|body| self.can_halt(body))
        })
    }

    /// What follows the firing of `vertex` if that writes a persisted shuffle: a failed write ends the run at once.
    pub fn check_write(self, vertex: VertexId) -> Option<TokenStream> {
        let Builtin::Spill(id) = self.graph.builtin(vertex)? else { return None };
        let (writer, faults) = (self.store(Store::State(self.graph.persistence.spools[id].writer)), self.faults());
        let (some, fault) = (self.names.item(SOME), self.names.own("failure"));
        let end = self.end_lone_source();
        Some(quote!(if let #some(#fault) = #writer.fault() { #faults.fail(#fault); #end }))
    }

    /// Whether a `Stop` can cut the splay at `vertex` short. A gather would take the part that it had for the whole.
    pub fn can_cut_splay(self, vertex: VertexId) -> bool {
        let is_gathered = self.graph[vertex].exits.get(AFTER).is_some_and(|exit| !exit.edges.is_empty());
        !is_gathered && self.graph.function(vertex).is_some_and(|it| it.splay.is_some() && it.builtin.is_none())
    }

    /// The field that counts the events that a `Stop` has cut off at `vertex`.
    pub fn cut_counter(self, vertex: VertexId) -> Option<Ident> {
        (self.can_cut_splay(vertex) || is_loop_head(self.graph, vertex)).then(|| self.names.of(vertex, "cut_off"))
    }

    /// What a loop does when a `Stop` cuts it off.
    pub fn cut_loop(self, head: VertexId) -> TokenStream {
        let (counter, faults) = (self.cut_counter(head), self.faults());
        let fault = self.halts.before_rate_join[head.index()].then(|| self.names.item("dfc_runtime::internal::Fault"));
        let end = self.end_lone_source();
        let halt = fault.map(|fault| quote!(#faults.fail(#fault::interrupted()); #end));
        quote!(self.memory.#counter += 1; #halt)
    }
}
