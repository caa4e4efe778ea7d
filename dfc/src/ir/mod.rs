//! The flow as every later pass sees it: functions, states, and the graph that connects them.

mod code;
mod conditions;
mod damage;
mod declared;
mod descriptor;
mod edit;
mod field;
mod function;
mod graph;
pub mod names;
pub mod order;
mod paths;
mod portable;
mod program;
mod signature;
mod spelling;
mod state;
mod structure;
mod words;

pub use code::{Code, Uses};
pub use conditions::{Condition, Conditions};
pub use declared::{declaration_on, makers};
pub use descriptor::{Arrivals, Caption, Claims, Descriptor, Outcome, RoutingKey, Taking};
pub use field::{Feed, Field, Input, Matching, Stream, known_lengths};
pub use function::{Body, Function, Passes, Trigger};
pub use graph::{AFTER, Edge, Exit, FAILURE, Graph, Kind, NEXT, Shared, Vertex, postorder};
pub use names::nodes_trait;
pub use paths::{describe_names, describe_path, shortest_path};
pub use program::{Node, NodeKind, Program, Record, Requirement, standard_module};
pub use signature::{Lending, Signature};
pub use state::{Division, Merge, Snapshot, Split, State};
pub use structure::{Fork, Gather, IsRequired, Join, Loop, Spool};
pub use words::Words;
