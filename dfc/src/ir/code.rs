//! How a built-in hands its Rust to the emitter.

use super::program::Program;
use crate::prelude::*;
use crate::syntax::ast::Name;

/// The types and functions of one use of a built-in.
pub trait Code {
    /// What it is named after, and about how many bytes the compiler needs to print it.
    fn cost(&self) -> (&Name, usize);

    fn items(&self, program: &Program, uses: &Uses) -> TokenStream;

    /// Its public methods of `Flow`. `table` gives the field of `self.tables` for a state.
    fn methods(&self, _table: &dyn Fn(StateId) -> Ident) -> TokenStream {
        TokenStream::new()
    }

    /// Set if the caller drives the flow through those methods, so that it has no `run`.
    fn replaces_run(&self) -> Option<&Name> {
        None
    }
}

/// What the executors of a build do with the states, so that a built-in writes only the code that is used.
#[derive(Default)]
pub struct Uses {
    /// Whether firings claim their keys.
    pub claims: bool,
    /// Whether values are weighed, to bound what waits in bytes.
    pub sizes: bool,
    /// Whether other threads can send events through the doors.
    pub handles: bool,
    /// The tables that threads split.
    pub split: BTreeSet<StateId>,
    /// The tables of which each worker has its own copy.
    pub local: BTreeSet<StateId>,
    /// The tables that are combined before they are sent.
    pub merged: BTreeSet<StateId>,
    /// The tables whose entries are collected from all processes.
    pub collected: BTreeSet<StateId>,
    /// The states that a commit or a checkpoint saves, and the waits whose events a checkpoint does.
    pub saved: BTreeSet<StateId>,
    pub saved_waits: BTreeSet<WaitId>,
    /// The states that every process of a cluster has its own of, or some of the keys of.
    pub spread: BTreeSet<StateId>,
    /// On a cluster, the number of the stage that each vertex and each state is in.
    pub vertex_stages: HashMap<VertexId, usize>,
    pub state_stages: HashMap<StateId, usize>,
    /// The pools that some node takes an item of.
    pub pools: BTreeSet<StateId>,
}
