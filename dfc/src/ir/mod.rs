//! The flow as every later pass sees it: functions, states, and the graph that connects them.

mod conditions;
mod damage;
mod declared;
mod edit;
mod graph;
pub mod order;
mod paths;
mod program;
mod signature;
mod structure;

pub use conditions::{Condition, ConditionId, Conditions};
pub use declared::{declaration_on, makers};
pub use graph::{AFTER, Edge, EdgeId, Exit, FAILURE, Graph, Kind, NEXT, Shared, Vertex, VertexId};
pub use order::postorder;
pub use paths::{describe_names, describe_path, shortest_path};
pub use program::{
    Builtin, Feed, Field, Function, FunctionId, Holds, Input, Matcher, Node, NodeKind, Program, Record, State, StateId,
    Stream, Style,
};
pub use signature::{Lending, Signature};
pub use structure::{Fork, Gather, Join, Loop};
