//! What every part of the emitter works with, and how an executor changes the code of routines.

use super::names::Names;
use super::routines::{Gauges, Halts};
use crate::analysis::{Checked, Schedule};
use crate::ir::{Graph, Uses};
use crate::place::Place;
use crate::plan::{Argument, Plan, Slots, Vectors};
use crate::prelude::*;

#[derive(Clone, Copy)]
pub struct Emitter<'a> {
    pub source: &'a Source,
    pub checked: &'a Checked,
    pub graph: &'a Graph,
    pub slots: &'a Slots,
    pub uses: &'a Uses,
    pub halts: &'a Halts,
    /// The numbers of the measured nodes and edges, in an instrumented build.
    pub gauges: &'a Option<Gauges<'a>>,
    /// The fields from here on differ from one target to the next.
    pub schedule: &'a Schedule,
    pub plan: &'a Plan,
    pub names: &'a Names,
    pub vectors: &'a Vectors,
    pub host: &'a dyn Host,
    /// The stage whose code is being written. With none, it is code for the calling thread.
    pub place: Option<Place>,
}

/// The parts of routines that differ between executors. The defaults are those of `run()`.
#[expect(unused_variables, reason = "the defaults ignore their arguments")]
pub trait Host {
    /// What the names of its private types, and of its private methods of `Flow`, begin with.
    fn prefix(&self) -> &'static str {
        ""
    }

    /// Whether it can leave a source ahead of the others.
    fn has_head_starts(&self) -> bool {
        false
    }

    /// Whether a source that gives way must not wait at all, because the executor waits when all have.
    fn polls_sources(&self) -> bool {
        false
    }

    /// Whether a panic has to be traced to its node.
    fn blames(&self) -> bool {
        false
    }

    /// Whether the workers of `run_threads` carry blocks through these routines.
    fn relays(&self) -> bool {
        false
    }

    /// The expression for the `Shard` that a sharded source gets.
    fn shard(&self) -> TokenStream {
        quote!(@Shard::WHOLE)
    }

    /// Sends an event with these fields to another stage.
    fn send(&self, emitter: Emitter<'_>, crossing: CrossingId, values: &[Argument]) -> TokenStream {
        unreachable!("only a plan with stages has crossings")
    }

    /// Whether it uses a table in parts.
    fn splits(&self, emitter: Emitter<'_>, state: StateId) -> bool {
        false
    }

    /// Whether a worker has a table of its own in place of this one.
    fn combines(&self, emitter: Emitter<'_>, state: StateId) -> bool {
        false
    }

    /// Whether the stage gets one partition of its states at a time.
    fn is_keyed(&self, emitter: Emitter<'_>) -> bool {
        false
    }

    /// The number of the first partition that the stage has, if it has only some.
    fn first_partition(&self, emitter: Emitter<'_>) -> Option<TokenStream> {
        None
    }

    /// The index of the partition that `vertex` fires for, or what it gets in place of its table, if the executor decides.
    fn choose_state(&self, emitter: Emitter<'_>, vertex: VertexId) -> Option<TokenStream> {
        None
    }

    fn claiming(&self, emitter: Emitter<'_>, vertex: VertexId) -> Claiming {
        Claiming::Alone
    }

    /// The statements before a loop, and at the start of each of its rounds.
    fn around_rounds(&self, emitter: Emitter<'_>) -> [TokenStream; 2] {
        Default::default()
    }
}

/// How a firing gets the keys that it claims.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Claiming {
    /// No other thread has the state.
    Alone,
    /// Others have it, but none writes it.
    Freely,
    /// The runtime has claimed them before it started the firing.
    Ahead,
    /// The future of the firing has waited for them.
    Granted,
    /// The firing's thread blocks until the keys are free.
    Waiting,
}

impl Emitter<'_> {
    /// The type parameter for the user's `impl Nodes`.
    pub fn app(self) -> Ident {
        self.graph.program.words.own_type("N")
    }

    /// A private type that each executor has its own of.
    pub fn own_type(self, name: &str) -> Ident {
        self.graph.program.words.own_type(&format!("{}{name}", rust::capitalised(self.host.prefix())))
    }

    /// A method of `Flow` that each executor has its own of.
    pub fn method(self, name: &str) -> Ident {
        let prefix = self.host.prefix();
        identifier(&format!("{prefix}{}{name}", if prefix.is_empty() { "" } else { "_" }))
    }
}
