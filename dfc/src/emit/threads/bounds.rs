//! Makes rustc name the node and the field when a type cannot be used from another thread.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::doors::waiting_type;
use crate::emit::worker::Workers;
use crate::ir::{Field, Function, Gather, Holds, State, VertexId};
use crate::plan::{Cloned, Passage};
use crate::resolve::Guard;
use crate::rust::identifier;
use crate::syntax::ast::{EntryKind, GuardKind};
use crate::types::{Shape, Ty, lifetimes};

#[derive(Default)]
struct Checks {
    code: TokenStream,
    seen: HashSet<String>,
}

impl Checks {
    /// `what` says why `ty` needs the trait `bound`.
    fn require(&mut self, bound: &str, ty: &Ty, what: &str) {
        self.require_as(bound, ty, &lifetimes::erase(&ty.syntax).into_token_stream(), what);
    }

    fn require_as(&mut self, bound: &str, ty: &Ty, spelt: &TokenStream, what: &str) {
        if !matches!(ty.referent().shape, Shape::Primitive) && self.seen.insert(format!("{bound} {spelt}")) {
            let (message, bound) = (format!("{what}, but `{{Self}}` is not `{bound}`"), identifier(bound));
            self.code.extend(quote!(::dfc_runtime::require_bound!(#bound, #spelt, #message);));
        }
    }
}

impl<'a> Workers<'a> {
    pub fn bounds(self, added_clones: impl Iterator<Item = &'a Cloned>) -> TokenStream {
        let (graph, plan, mut checks) = (self.cut.graph, self.cut.plan, Checks::default());
        for crossing in &plan.crossings {
            let [giver, taker] = crossing.hop.ends(graph).map(|unit| &graph[unit.vertex()].name);
            for field in &crossing.fields {
                let what = format!("field `{}` goes from `{giver}` to `{taker}` on another thread", field.field);
                if field.ty.is_reference() || field.passage == Passage::Lent {
                    checks.require("Sync", field.ty.referent(), &what);
                }
                if !field.ty.is_reference() && field.passage == Passage::Value || field.passage == Passage::Boxed {
                    checks.require("Send", field.ty.referent(), &what);
                }
            }
        }
        for Cloned { field, ty, vertex, .. } in added_clones.filter(|clone| !clone.ty.always_clones(&|_| false)) {
            checks.require(
                "Clone",
                ty,
                &format!("`{}` needs its own field `{field}` on another thread", graph[*vertex].name),
            );
        }
        for variable in plan.anchors.iter().map(|&(_, anchored)| &plan.variables[anchored]) {
            let node = &graph[plan.routines[variable.routine].vertex].name;
            let what = format!("field `{}` is borrowed on another thread after `{node}`", variable.field);
            ["Send", "Sync"].into_iter().for_each(|bound| checks.require(bound, &variable.ty, &what));
        }
        for &vertex in graph.live().iter().filter(|&&vertex| self.stages.of(vertex).is_some()) {
            let Some(function) = graph.function(vertex) else { continue };
            self.check_states(vertex, function, &mut checks);
            self.check_operands(vertex, function, &mut checks);
        }
        for door in graph.entries_of(EntryKind::Door) {
            for field in self.cut.door_fields(door) {
                let what = format!("field `{}` comes through `{}` from any thread", field.name, graph[door].name);
                checks.require_as("Send", &field.ty, &waiting_type(&field.ty).0, &what);
            }
        }
        checks.code
    }

    fn check_states(self, vertex: VertexId, function: &Function, checks: &mut Checks) {
        let (program, node) = (&self.cut.graph.program, &self.cut.graph[vertex].name);
        for State { name, holds, .. } in function.states().map(|(state, _)| &program.states[state]) {
            match holds {
                Holds::Value(ty) => checks.require("Send", ty, &format!("`{node}` uses state `{name}` on any thread")),
                Holds::Guard(_) | Holds::Writer | Holds::Reader => {}
                &Holds::Queues(id) => {
                    for part in &program.aggregates[id].key {
                        checks.require("Send", &part.owned, &format!("`{name}` keeps its keys on any thread"));
                    }
                }
                &Holds::Operands(id) => {
                    for Field { name, ty, .. } in program.matchers[id].operands.iter().flatten() {
                        checks.require("Send", ty, &format!("field `{name}` waits for `{node}` on any thread"));
                    }
                }
            }
        }
        for Guard { name, kind, key, value, .. } in function.guards.iter().map(|it| &program.guards[it.guard]) {
            let what = format!("`{node}` takes guard `{name}` on any thread");
            for ty in key.iter().map(|part| &part.owned).chain([value]) {
                checks.require("Send", ty, &what);
                if matches!(kind, GuardKind::ReadWrite | GuardKind::Free) {
                    checks.require("Sync", ty, &what);
                }
            }
        }
    }

    fn check_operands(self, vertex: VertexId, function: &Function, checks: &mut Checks) {
        let (graph, queues) = (self.cut.graph, &self.cut.checked.queues);
        let queued = queues.of(vertex).map(|id| &queues[id]).flat_map(|queue| {
            queue.holds.iter().map(|(input, ty)| (input, ty)).chain(queue.stamps.iter().map(|stamp| (stamp, &stamp.ty)))
        });
        let is_shared = |gather: &Gather| {
            gather.node == vertex && self.stages.of(gather.collect).is_some_and(|place| self.stages.is_exclusive(place))
        };
        for (input, ty) in queued.chain(function.gathers().filter(|_| graph.gathers.iter().any(is_shared))) {
            checks.require(
                "Send",
                ty,
                &format!("field `{}` waits for `{}` on any thread", input.name, graph[vertex].name),
            );
        }
    }
}
