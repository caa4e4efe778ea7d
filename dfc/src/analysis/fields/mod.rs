//! [`Graph`] to [`Checked`]: which fields reach each vertex, and whether they are what it asks for.

mod checked;
mod choices;
mod event;
mod holds;
mod infer;
mod inlets;
mod matching;
mod merges;
mod mismatch;
mod queues;
mod shape;
mod table;
mod warnings;

pub use checked::Checked;
pub use event::{Carried, Origin};
pub use holds::{Holder, Holds, lifetime_of};
pub use queues::{Queue, Stamp, StampKind, Supply, too_large};

use self::queues::Queues;
use self::table::{Fields, Inlet, Renames};
use crate::ir::Graph;
use crate::prelude::*;

/// `None` if this pass or an earlier one found an error.
pub fn check_fields(graph: Graph, damaged: &HashSet<String>, problems: &mut Problems) -> Option<Checked> {
    // After an error in the wiring, most warnings would be about what the error cut off.
    let is_whole = !problems.has_errors();
    shape::check(&graph, problems);
    let fields = Fields::infer(&graph, problems)?;
    let queues = Queues::new(&graph, &fields, problems);
    // The check needs every queue, and an error can leave one out.
    if !problems.has_errors() {
        merges::check(&graph, &queues, problems);
    }
    let conditions = graph.program.conditions.clone();
    let mut checked = Checked { graph, fields, queues, tests: HashMap::new(), conditions, holds: Holds::default() };
    choices::check(&mut checked, damaged, problems);
    if is_whole {
        warnings::check(&checked.graph, problems);
    }
    (!problems.has_errors()).then_some(checked)
}
