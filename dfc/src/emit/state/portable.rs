//! Finds the types that are written as bytes, and so need serde.

use crate::ir::{Field, Graph, Program, Ty};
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
