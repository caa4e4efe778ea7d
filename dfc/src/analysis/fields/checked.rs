//! A graph together with the fields on its edges.

use std::collections::HashMap;

use super::infer::Fields;
use super::queues::Queues;
use crate::ir::{Graph, VertexId};
use crate::types::Formula;

pub struct Checked {
    pub graph: Graph,
    pub fields: Fields,
    pub queues: Queues,
    /// For each choice, the tests of each line, all of which must hold.
    pub tests: HashMap<VertexId, Vec<Vec<Formula>>>,
}
