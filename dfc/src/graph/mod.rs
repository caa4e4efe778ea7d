//! [`Program`] to [`Graph`]: follows the wiring, and writes out named pieces.

mod assemble;
mod ir;
mod order;
mod wiring;

use std::collections::HashSet;

pub use ir::*;

use crate::diagnostic::Problems;
use crate::resolve::Program;

/// `None` if the flow has too many edges. Nothing is reported about the names in `damaged`.
pub fn build(mut program: Program, damaged: &HashSet<String>, problems: &mut Problems) -> Option<Graph> {
    let statements = std::mem::take(&mut program.wiring);
    let wired = wiring::follow(&program, statements, damaged, problems);
    let entries = wired.entries.clone();
    let net = assemble::assemble(&program, wired, problems)?;
    let mut graph = Graph { program, net, entries, order: Vec::new(), position: Vec::new(), reached: 0 };
    order::sort(&mut graph);
    Some(graph)
}
