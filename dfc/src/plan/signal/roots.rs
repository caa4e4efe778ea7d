//! Decides whether a node has a block at hand.

use super::{Intake, is_sample};
use crate::analysis::{Checked, Needed, Strategy};
use crate::ir::{Body, EntryKind, Function, Graph, Shape, Ty};
use crate::prelude::*;
use crate::types::Can;

/// A shorter array is not worth the passes. A block form makes it so much sooner, since it is slow for single firings.
const FEWEST_ELEMENTS: u64 = 64;
const FEWEST_FOR_BLOCK_FORMS: u64 = 8;

/// `needed` are the outputs of `root` that some node takes.
pub fn intake(
    checked: &Checked,
    needed: &Needed,
    root: VertexId,
    strategy: Strategy,
    has_block_node: bool,
) -> Option<Intake> {
    let (graph, function) = (&checked.graph, checked.graph.function(root)?);
    let is_plain = function.splay.is_none() && function.descriptor.claims.is_none() && graph.partitions(root).is_none();
    let types = needed.keys().map(|name| Some(&function.outputs.iter().find(|output| output.name == *name)?.ty));
    let types: Vec<&Ty> = types.collect::<Option<_>>().filter(|_| is_plain && !function.is_builtin())?;
    let is_at_hand = function.gives_blocks()
        || strategy == Strategy::Blocks && !function.takes_stop_flag()
        || only_iterates(graph, function);
    let is_lone = graph.entries_of(EntryKind::Source).eq([root]);
    let are_samples = types.iter().all(|ty| is_sample(&graph.program, ty));
    if is_lone && is_at_hand && are_samples && function.error.as_ref().is_none_or(|error| !error.ty.borrows) {
        return Some(Intake::Firings);
    }
    let fewest = if has_block_node { FEWEST_FOR_BLOCK_FORMS } else { FEWEST_ELEMENTS };
    let is_long = |ty: &Ty| ty.flattened().1.into_iter().flatten().fold(1, u64::saturating_mul) >= fewest;
    match types[..] {
        [only] => {
            let chunk = only.contents().unwrap_or(only);
            let fits = match &chunk.shape {
                Shape::Slice(item) => is_sample(&graph.program, item),
                _ => is_sample(&graph.program, chunk) && is_long(chunk),
            };
            fits.then_some(Intake::Pieces)
        }
        _ => (are_samples && types.into_iter().any(is_long)).then_some(Intake::Event),
    }
}

/// Whether its body only takes the next item of an iterator over data in memory, which cannot wait.
fn only_iterates(graph: &Graph, function: &Function) -> bool {
    let (Body::Inline(body, _), Ok(state)) = (&function.body, function.state_ids().exactly_one()) else { return false };
    let [syn::Stmt::Expr(call, None)] = &body.block.value.stmts[..] else { return false };
    let (mut receiver, mut methods) = (call, Vec::new());
    while let syn::Expr::MethodCall(call) = receiver {
        methods.push(call.method.to_string());
        receiver = &call.receiver;
    }
    let is_iterator = |ty: &Ty| {
        ty.can(Can::BE_DATA)
            && matches!(ty.shape, Shape::Named(..))
            && ty.arguments().iter().all(|it| it.is_copy || it.is_plain_data())
    };
    matches!(receiver, syn::Expr::Path(_))
        && (methods == ["next"] || methods == ["copied", "next"])
        && graph.program.states[state].value.as_ref().is_some_and(is_iterator)
}
