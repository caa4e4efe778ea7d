//! A graph together with the fields on its edges.

use std::collections::HashMap;
use std::rc::Rc;

use super::infer::Fields;
use super::queues::Queues;
use crate::ids::VertexId;
use crate::ir::{Conditions, Graph};
use crate::types::Formula;

pub struct Checked {
    pub graph: Rc<Graph>,
    pub fields: Fields,
    pub queues: Queues,
    /// The declared conditions, and those that only a test names.
    pub conditions: Conditions,
    /// For each choice, the tests of each line, all of which must hold.
    pub tests: HashMap<VertexId, Vec<Vec<Formula>>>,
}
