//! What the passes ask about a vertex and its function.

use super::{AFTER, AsyncLoop, Body, Descriptor, FAILURE, Field, Function, Graph, Kind, NEXT, Outcome, Point, Taking};
use crate::prelude::*;
use crate::types::Ty;

/// The methods of the standard library that take an item out of plain data, or copy it.
const TAKING_METHODS: [&str; 7] = ["cloned", "copied", "next", "next_back", "pop", "pop_front", "take"];

/// Something through which the order of two nodes can be seen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shared {
    State(StateId),
    /// A state that firings take turns at by claiming its keys.
    Claimed(StateId),
    /// The outside world, where sinks and handlers with no state presumably act.
    World,
    /// The run's first error.
    FirstError,
}

impl Graph {
    pub fn shared(&self, vertex: VertexId) -> impl Iterator<Item = Shared> {
        self.function(vertex).into_iter().flat_map(move |function| {
            let acts = !function.has_state() && !function.locks() && !function.is_builtin();
            let acts = acts && (self.is_sink(vertex) || self.is_handler(vertex));
            let is_unhandled = self.is_unhandled(vertex) || self.ends_run(vertex);
            let states = function.states().map(|(state, _)| Shared::State(state));
            let claimed = function.claimed().filter(|it| it.1 != Taking::Look).map(|it| Shared::Claimed(it.0));
            states.chain(claimed).chain(acts.then_some(Shared::World)).chain(is_unhandled.then_some(Shared::FirstError))
        })
    }

    /// Whether the run ends with the first event that reaches `vertex`.
    pub fn ends_run(&self, vertex: VertexId) -> bool {
        self.descriptor(vertex).is_some_and(|it| it.outcome == Outcome::EndsRun)
    }

    /// Whether any event can reach the built-in `stop`.
    pub fn has_stop(&self) -> bool {
        self.live().iter().any(|&vertex| self.ends_run(vertex))
    }

    /// Whether it is a node that the flow declares, rather than a part of one or the built-in `stop`.
    pub fn is_declared_node(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some() && !self.ends_run(vertex) && !self[vertex].is_helper
    }

    /// Whether it is a node of the user's that gives nothing. An entry that gives nothing but has successors only starts them.
    pub fn is_sink(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some_and(|function| {
            let only_starts = function.entry().is_some() && !self[vertex].exits[NEXT].edges.is_empty();
            let gives = !function.outputs.is_empty() || function.rest().is_some() || function.splay.is_some();
            function.is_written() && !gives && !only_starts
        })
    }

    /// Whether it can fail and has no handler, and the flow goes on after that.
    pub fn is_unhandled(&self, vertex: VertexId) -> bool {
        let can_fail = self.function(vertex).is_some_and(|function| function.error.is_some() && !function.is_source());
        can_fail && self[vertex].exits[FAILURE].written.is_none()
    }

    /// Whether `edge` takes a node's failures on their way to a handler.
    pub fn is_failure(&self, edge: EdgeId) -> bool {
        self.function(self.source(edge))
            .is_some_and(|function| self[edge].exit == FAILURE || function.descriptor.outcome == Outcome::Failures)
    }

    /// Whether failures come to `vertex` with no node in between.
    pub fn is_handler(&self, vertex: VertexId) -> bool {
        let (mut pending, mut seen) = (self.incoming(vertex), HashSet::new());
        while let Some(edge) = pending.pop() {
            let source = self.source(edge);
            if self.is_failure(edge) {
                return true;
            } else if self.function(source).is_none() && seen.insert(source) {
                pending.extend(self.incoming(source));
            }
        }
        false
    }

    /// Whether any number of events leave by [`NEXT`] for each that arrives.
    pub fn is_splay(&self, vertex: VertexId) -> bool {
        matches!(self[vertex].kind, Kind::Unpack { .. })
            || self.function(vertex).is_some_and(|function| function.splay.is_some())
    }

    pub fn descriptor(&self, vertex: VertexId) -> Option<&Descriptor> {
        Some(&self.function(vertex)?.descriptor)
    }

    pub fn is_builtin(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some_and(Function::is_builtin)
    }

    /// Whether a `Stop` can cut the splay at `vertex` short. A gather would mistake the part that it had for the whole.
    pub fn can_cut_splay(&self, vertex: VertexId) -> bool {
        let is_gathered = self[vertex].exits.get(AFTER).is_some_and(|exit| !exit.edges.is_empty());
        !is_gathered && self.function(vertex).is_some_and(|it| it.splay.is_some() && !it.is_builtin())
    }

    /// How many partitions the flow itself sorts the events for `vertex` into, and where it says so.
    pub fn fixed_partitions(&self, vertex: VertexId) -> Option<(u64, Span)> {
        self.descriptor(vertex)?.key.as_ref()?.fixed
    }

    /// How many partitions its partitioned states have, if it uses one. An entry then fires once for each.
    pub fn partitions(&self, vertex: VertexId) -> Option<u64> {
        self.function(vertex)?.states().find_map(|(state, _)| self.program.states[state].partitions())
    }

    /// Whether it is marked `detached`, or is part of a loop that has such a node.
    pub fn is_detached(&self, vertex: VertexId) -> bool {
        self.is_marked_detached(vertex) || self.detached_loop(vertex).is_some()
    }

    /// The loop that `vertex` is part of, if that runs whole on the thread of a detached node.
    pub fn detached_loop(&self, vertex: VertexId) -> Option<LoopId> {
        let id = if let Kind::Enter(id) = self[vertex].kind { id } else { self[vertex].in_loop? };
        self.loops[id].detached.map(|_| id)
    }

    /// An entry may block anyway, so on one the word changes nothing.
    pub fn is_marked_detached(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some_and(|function| function.detached.is_some() && function.entry().is_none())
    }

    /// The first async node that events can reach.
    pub fn async_node(&self) -> Option<(VertexId, &Function)> {
        self.live_functions().find(|(_, function)| function.asynchronous.is_some())
    }

    /// Whether its firings are futures.
    pub fn awaits(&self, vertex: VertexId) -> bool {
        self[vertex].waiting.is_some()
    }

    /// The async loop that `vertex` is part of, and its kind.
    pub fn async_loop(&self, vertex: VertexId) -> Option<(LoopId, AsyncLoop)> {
        let id = self[vertex].in_loop?;
        Some((id, self.loops[id].asynchronous?))
    }

    /// The vertex that the events which wait at `point` are on their way to.
    pub fn goal(&self, point: Point) -> VertexId {
        match point {
            Point::Node(vertex) | Point::Fork(vertex) => vertex,
            Point::Edge(edge) => self.target(edge),
        }
    }

    /// All that a firing of `vertex` reads through a shared reference.
    pub fn params(&self, vertex: VertexId) -> impl Iterator<Item = StateId> {
        let own = self.function(vertex).into_iter().flat_map(|function| {
            let guards = function.claimed().map(|claimed| claimed.0);
            function.params().chain(guards.filter(|&guard| self.program.states[guard].is_param))
        });
        own.chain(self[vertex].retry.as_ref().map(|it| it.state)).chain(self[vertex].throttle.map(|it| it.state))
    }

    /// Whether it is a source whose states are all plain data, so that it has nothing to wait for.
    pub fn has_input_at_hand(&self, vertex: VertexId) -> bool {
        let states = self.function(vertex).into_iter().flat_map(Function::state_ids).map(|id| &self.program.states[id]);
        let mut types = states.map(|state| state.value.as_ref()).peekable();
        types.peek().is_some() && types.all(|ty| ty.is_some_and(Ty::is_plain_data))
    }

    /// Whether it is such a source, and has a body that only takes the next item of a state.
    pub fn never_waits(&self, vertex: VertexId) -> bool {
        let Some(Function { body: Body::Inline(body, _), .. }) = self.function(vertex) else { return false };
        let [syn::Stmt::Expr(expression, None)] = &body.block.value.stmts[..] else { return false };
        let mut receiver = expression;
        while let syn::Expr::MethodCall(call) = receiver
            && call.args.is_empty()
            && TAKING_METHODS.iter().any(|name| call.method == name)
        {
            receiver = &call.receiver;
        }
        let states = self.function(vertex).into_iter().flat_map(Function::state_ids);
        let mut names = states.filter_map(|id| self.program.states[id].name.text.rsplit('.').next());
        self.has_input_at_hand(vertex)
            && matches!(receiver, syn::Expr::Path(it) if names.any(|name| it.path.is_ident(name)))
    }

    /// Whether `vertex` leads to a gather or a join, at which other events may be waiting for its own.
    pub fn completes_other_events(&self, vertex: VertexId) -> bool {
        self.leading_to(self.gathers.iter().map(|it| it.collect).chain(self.joins.keys().copied()))[vertex.index()]
    }

    pub fn is_source(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some_and(Function::is_source)
    }

    pub fn locks(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some_and(Function::locks)
    }

    pub fn has_state(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some_and(Function::has_state)
    }

    pub fn can_fail(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some_and(|function| function.error.is_some())
    }

    pub fn is_sharded(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some_and(|function| function.sharded().is_some())
    }

    pub fn is_join(&self, vertex: VertexId) -> bool {
        self.function(vertex).is_some_and(|function| function.join().is_some())
    }

    /// Whether the flow says what becomes of its failures, even if that is `drop`.
    pub fn has_handler(&self, vertex: VertexId) -> bool {
        self[vertex].exits.get(FAILURE).is_some_and(|exit| exit.written.is_some())
    }

    /// The fields that its function takes from an event.
    pub fn inputs(&self, vertex: VertexId) -> impl Iterator<Item = &Field> {
        self.function(vertex).into_iter().flat_map(Function::fields)
    }

    pub fn gathered_inputs(&self, vertex: VertexId) -> impl Iterator<Item = (&Field, &Ty)> {
        self.function(vertex).into_iter().flat_map(Function::gathers)
    }
}
