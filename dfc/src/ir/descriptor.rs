//! What a built-in tells the later passes about a function. They know nothing else of it.

use crate::prelude::*;

#[derive(Clone, Default)]
pub struct Descriptor {
    pub key: Option<RoutingKey>,
    pub claims: Option<Claims>,
    pub arrivals: Arrivals,
    pub outcome: Outcome,
    /// Whether it does too little to be worth a stage, and so runs where its predecessor does.
    pub stays: bool,
    /// Whether the `Report` has what is left in its table.
    pub counts_left: bool,
    /// The origins of its table's events, by their numbers there, if one can run ahead of another.
    pub leads: Vec<VertexId>,
    pub label: Caption,
    /// Short lines for the node's box in a picture.
    pub details: Vec<String>,
    /// What an editor shows in place of the signature of a method.
    pub declaration: Option<String>,
}

/// What decides the partition of an event. Events of different partitions can go to different threads or processes.
#[derive(Clone)]
pub struct RoutingKey {
    /// The input fields that make up the key, by their positions.
    pub inputs: Vec<usize>,
    /// The function that takes those fields and gives the number of the partition. With none, threads keep one order.
    pub function: Option<TokenStream>,
    /// How many partitions the flow asks for, and where. Otherwise each executor chooses.
    pub fixed: Option<(u64, Span)>,
}

/// The states that a firing holds some keys of. The node's method is then called through a wrapper.
#[derive(Clone)]
pub struct Claims {
    /// The type that has the wrapper's functions: `keys`, on threads `claims`, and `fire`.
    pub wrapper: Ident,
    /// The input fields that `keys` takes, by their positions, and the type that it gives.
    pub inputs: Vec<usize>,
    pub keys_type: TokenStream,
    /// The states that `fire` takes, each with the strongest way in which it is held.
    pub states: Vec<(StateId, Taking)>,
}

/// A way to hold a key of a state, strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Taking {
    Write,
    Read,
    /// One item of a pool.
    Item,
    /// Nothing writes the state, so nothing has to wait.
    Look,
}

/// How the order in which events arrive affects a function.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Arrivals {
    #[default]
    InOrder,
    /// Its results come from the last few events, so they depend on how merging branches interleave.
    Windowed,
    /// Each waits in the function's table as the operand with this number, until the other operands arrive.
    Operand(usize),
    /// Each is judged against the earlier ones of its source, so those must keep their order.
    ByTime,
}

/// What comes of a firing.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Outputs,
    /// Its outputs are failures on their way to a handler.
    Failures,
    /// Its outputs tell timers and tables of the time, or of the end of a source. They are no events of the flow.
    Signals,
    /// It returns an `Option<Fault>`, and a fault ends the run.
    MayEndRun,
    /// It always returns a fault, which ends the run.
    EndsRun,
}

/// How `dfc explain` and a profile name a function's vertex.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Caption {
    #[default]
    Node,
    /// As this part of its node, as in "Totals's key".
    Part(&'static str),
    Hidden,
}
