//! Makes rustc name the node and the field when a type cannot be used from another thread.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::quote;

use super::Threads;
use super::doors::waiting_type;
use crate::parse::ast::EntryKind;
use crate::plan::{Cloned, Passage};
use crate::resolve::{Field, Holds, Shape, State, Ty, lifetimes};

impl<'a> Threads<'a> {
    pub(super) fn bounds(self, added_clones: impl Iterator<Item = &'a Cloned>) -> TokenStream {
        let (graph, plan) = (self.cut.graph, self.cut.plan);
        let (mut checks, mut checked) = (TokenStream::new(), HashSet::new());
        let mut require = |bound: TokenStream, ty: &Ty, spelt: TokenStream, what: String| {
            if !matches!(ty.referent().shape, Shape::Primitive) && checked.insert(format!("{bound} {spelt}")) {
                let message = format!("{what}, but `{{Self}}` is not `{bound}`");
                checks.extend(quote!(::dfc_runtime::require_bound!(#bound, #spelt, #message);));
            }
        };
        let spell = |ty: &Ty| quote::ToTokens::into_token_stream(lifetimes::erase(&ty.syntax));
        for crossing in &plan.crossings {
            let [giver, taker] = crossing.link.ends(graph).map(|unit| &graph[unit.vertex()].name);
            for field in &crossing.fields {
                let what = || format!("field `{}` goes from `{giver}` to `{taker}` on another thread", field.field);
                let value = field.ty.referent();
                if field.ty.is_reference() || field.passage == Passage::Lent {
                    require(quote!(Sync), value, spell(value), what());
                }
                if !field.ty.is_reference() && field.passage == Passage::Value || field.passage == Passage::Boxed {
                    require(quote!(Send), value, spell(value), what());
                }
            }
        }
        for Cloned { field, ty, vertex, .. } in added_clones.filter(|clone| !clone.ty.always_clones(&|_| false)) {
            require(
                quote!(Clone),
                ty,
                spell(ty),
                format!("`{}` needs its own field `{field}` on another thread", graph[*vertex].name),
            );
        }
        for &(_, anchored) in &plan.anchors {
            let variable = &plan.variables[anchored];
            let what = || {
                format!(
                    "field `{}` is borrowed on another thread after `{}`",
                    variable.field, graph[plan.routines[variable.routine].vertex].name
                )
            };
            require(quote!(Send), &variable.ty, spell(&variable.ty), what());
            require(quote!(Sync), &variable.ty, spell(&variable.ty), what());
        }
        for &vertex in graph.live().iter().filter(|&&vertex| self.stages.of(vertex).is_some()) {
            let (Some(function), node) = (graph.function(vertex), &graph[vertex].name) else { continue };
            for State { name, holds } in function.states().map(|(state, _)| &graph.program.states[state]) {
                match holds {
                    Holds::Value(ty) => {
                        require(quote!(Send), ty, spell(ty), format!("`{node}` uses state `{name}` on any thread"));
                    }
                    &Holds::Queues(id) => {
                        let aggregate = &graph.program.aggregates[id];
                        for ty in aggregate.key.iter().map(|part| &part.owned) {
                            require(quote!(Send), ty, spell(ty), format!("`{name}` keeps its keys on any thread"));
                        }
                    }
                    &Holds::Operands(id) => {
                        for Field { name, ty, .. } in graph.program.matchers[id].operands.iter().flatten() {
                            require(
                                quote!(Send),
                                ty,
                                spell(ty),
                                format!("field `{name}` waits for `{node}` on any thread"),
                            );
                        }
                    }
                }
            }
            let queues = self.cut.checked.queues.of(vertex).map(|id| &self.cut.checked.queues[id]);
            let queued = queues.flat_map(|queue| {
                queue
                    .holds
                    .iter()
                    .map(|(input, ty)| (input, ty))
                    .chain(queue.stamps.iter().map(|stamp| (stamp, &stamp.ty)))
            });
            let is_shared = |&gather: &&crate::graph::Gather| {
                gather.node == vertex
                    && self.stages.of(gather.collect).is_some_and(|place| self.stages.is_exclusive(place))
            };
            for (input, ty) in
                queued.chain(function.gathers().filter(|_| graph.gathers.iter().any(|gather| is_shared(&gather))))
            {
                require(
                    quote!(Send),
                    ty,
                    spell(ty),
                    format!("field `{}` waits for `{node}` on any thread", input.name),
                );
            }
        }
        for door in graph.entries_of(EntryKind::Door) {
            for field in self.cut.door_fields(door) {
                let what = format!("field `{}` comes through `{}` from any thread", field.name, graph[door].name);
                require(quote!(Send), &field.ty, waiting_type(&field.ty).0, what);
            }
        }
        checks
    }
}
