//! Finds the types that are written as bytes, and so need serde.

use crate::analysis::Checked;
use crate::ir::{Field, Graph, Program, Ty};
use crate::plan::{Plan, Saved};
use crate::prelude::*;

pub struct Portable<'a> {
    program: &'a Program,
    /// Each part of each type, with why it is written and where the flow says so.
    types: Vec<(Ty, String, Span)>,
    keys: HashSet<String>,
}

impl<'a> Portable<'a> {
    /// Starts with the types that a persisted job writes.
    pub fn new(graph: &'a Graph) -> Self {
        let program = &graph.program;
        let mut portable = Self { program, types: Vec::new(), keys: HashSet::new() };
        for (spool, replay) in graph.persistence.spools.iter().filter_map(|it| Some((it, graph.function(it.replay)?))) {
            for Field { name, ty, .. } in &replay.outputs {
                let node = &graph[spool.node].name;
                portable.add([ty], &format!("field `{name}` is written to a disk for `{node}`"), node.span);
            }
        }
        for &(id, is_required) in &graph.persistence.saved {
            let state = &program.states[id];
            if is_required || state.types().all(|ty| program.is_known_to_have_serde(ty)) {
                portable.add(state.types(), &format!("`{}` is saved for a rerun", state.name), state.name.span);
            }
        }
        portable
    }

    /// Adds the types that a checkpoint writes.
    pub fn add_checkpointed(&mut self, Checked { graph, queues, .. }: &Checked, plan: &Plan, saved: &Saved) {
        for state in saved.states.iter().map(|&id| &graph.program.states[id]).filter(|it| it.file_type().is_none()) {
            let unless = if state.is_table() && !state.has_first_value() { "" } else { " unless it is `transient`" };
            self.add(state.types(), &format!("a checkpoint saves `{}`{unless}", state.name), state.name.span);
        }
        for queue in queues.all.iter().filter(|_| graph.has_checkpoints) {
            let types = queue.holds.iter().map(|it| &it.1).chain(queue.stamps.iter().map(|it| &it.field.ty));
            let node = &graph[queue.vertex].name;
            self.add(types, &format!("a checkpoint saves the queue of `{node}`"), node.span);
        }
        for wait in &saved.waits {
            let node = &graph[graph.goal(graph.waits.all[*wait].point)].name;
            let types = plan.waiters[wait].fields.iter().map(|(_, ty)| ty.referent());
            self.add(types, &format!("a checkpoint saves the events that wait for `{node}`"), node.span);
        }
    }

    pub fn add<'t>(&mut self, types: impl IntoIterator<Item = &'t Ty>, why: &str, span: Span) {
        let types: Vec<&Ty> = types.into_iter().collect();
        let new = self.program.parts_of(types).into_iter().filter(|ty| self.keys.insert(ty.key.clone()));
        self.types.extend(new.map(|ty| (ty.clone(), why.to_owned(), span)));
    }

    pub fn has(&self, record: &str) -> bool {
        self.keys.contains(record)
    }

    /// Makes rustc name the node and the field when a type of the user's has no serde.
    pub fn checks(&self, source: &Source) -> TokenStream {
        let checks =
            self.types.iter().filter(|(ty, ..)| self.program.is_foreign(ty) && !self.program.names_generics(ty)).map(
                |(ty, why, span)| {
                    let line = source.file_and_line(span.start).replace('{', "{{").replace('}', "}}");
                    let (ty, message) = (ty.erased(), format!("{line}: {why}, but `{{Self}}` lacks serde's traits"));
                    quote!(::dfc_runtime::require_serde!(#ty, #message);)
                },
            );
        checks.collect()
    }
}
