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
pub use holds::{Holder, Holds};
pub use queues::{Queue, Supply, too_large};

use std::collections::HashSet;

use self::queues::Queues;
use self::table::Fields;
use crate::diagnostic::Problems;
use crate::ir::Graph;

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
    let (tests, conditions) = choices::check(&graph, &fields, damaged, problems);
    if is_whole {
        warnings::check(&graph, problems);
    }
    (!problems.has_errors()).then_some(Checked { graph, fields, queues, tests, conditions, holds: Holds::default() })
}
