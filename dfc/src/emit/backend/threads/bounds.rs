//! Finds the types that have to be `Send` or `Sync`, so that rustc's error names the node and the field.

use super::Threads;
use crate::emit::emitter::Emitter;
use crate::ir::{Division, Gather, GuardKind, Requirement, Ty};
use crate::place::Passage;
use crate::plan::Variable;
use crate::prelude::*;

impl Threads {
    pub fn bounds(&self, main: Emitter<'_>) -> Vec<Requirement> {
        let (graph, plan, mut all) = (main.graph, &self.staged.plan, Vec::new());
        let mut require = |bounds: &[&str], ty: &Ty, span: Span, why: String| {
            all.extend(bounds.iter().map(|bound| Requirement::of(ty, bound, span, why.clone())));
        };
        for (crossing, field) in plan.crossings.iter().flat_map(|it| it.fields.iter().map(move |field| (it, field))) {
            let [giver, taker] = crossing.hop.ends(graph).map(|unit| &graph[unit.vertex()].name);
            let bounds: &[&str] = match field.passage {
                Passage::Boxed => &["Sync", "Send"],
                Passage::Value if !field.ty.is_reference() => &["Send"],
                _ => &["Sync"],
            };
            let why = format!("field `{}` goes from `{giver}` to `{taker}` on another thread", field.field);
            require(bounds, field.ty.referent(), taker.span, why);
        }
        for Variable { field, ty, routine, .. } in plan.arenas.iter().map(|&(_, kept)| &plan.variables[kept]) {
            let node = &graph[plan.routines[*routine].vertex].name;
            let why = format!("field `{field}` is borrowed on another thread after `{node}`");
            require(&["Send", "Sync"], ty, node.span, why);
        }
        for (vertex, function) in graph.live_functions().filter(|&(vertex, _)| self.stages.of(vertex).is_some()) {
            let node = &graph[vertex].name;
            let states = function.all_states().chain(function.params()).map(|id| &graph.program.states[id]);
            for (state, field) in states.flat_map(|it| it.contents.iter().map(move |field| (it, field))) {
                let is_read_by_many =
                    matches!(state.scope, Division::Claimed(_, GuardKind::ReadWrite | GuardKind::Free));
                let why = format!("{} on any thread", state.describe_use(node, field));
                let bounds: &[&str] = if is_read_by_many { &["Send", "Sync"] } else { &["Send"] };
                require(if state.is_param { &["Sync"] } else { bounds }, &field.ty, field.span, why);
            }
            let queues = main.checked.queues.of(vertex).map(|id| &main.checked.queues[id]);
            let queued = queues.flat_map(|it| {
                it.holds
                    .iter()
                    .map(|(input, ty)| (input, ty))
                    .chain(it.stamps.iter().map(|stamp| (&stamp.field, &stamp.field.ty)))
            });
            let is_shared = |it: &Gather| {
                it.node == vertex && self.stages.of(it.collect).is_some_and(|place| self.stages.is_exclusive(place))
            };
            for (input, ty) in queued.chain(function.gathers().filter(|_| graph.gathers.iter().any(is_shared))) {
                require(&["Send"], ty, input.span, format!("field `{}` waits for `{node}` on any thread", input.name));
            }
        }
        all.extend(main.door_bounds());
        all
    }
}
