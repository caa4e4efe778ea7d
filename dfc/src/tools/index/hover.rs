//! What is shown for a symbol under the pointer.

use super::{Index, segments};
use crate::analysis::{Checked, Schedule};
use crate::emit;
use crate::ir::{Field, Graph, names};
use crate::prelude::*;
use crate::rust::type_text;
use crate::types::Constant;

/// A module can have thousands of instances.
const MOST_RATES: usize = 8;

impl Index {
    pub(super) fn describe(&mut self, source: &Source, graph: &Graph, proof: Option<(&Checked, &Schedule)>) {
        let (program, mut copies) = (&graph.program, BTreeMap::<Span, Vec<VertexId>>::new());
        for (index, node) in program.nodes.iter().enumerate().filter(|(_, node)| !node.name.text.starts_with("final "))
        {
            let symbol = segments(source, node.name.span).next().unwrap_or_default();
            copies.entry(symbol).or_default().push(VertexId::new(index));
        }
        for (symbol, vertices) in copies {
            let (vertex, name) = (vertices[0], &graph[vertices[0]].name);
            let (code, docs) = match graph.function(vertex).map(|function| (function, &function.descriptor.declaration))
            {
                Some((function, Some(declaration))) => (declaration.clone(), &function.docs[..]),
                Some((door, _)) if door.is_bare_door() => {
                    let fields = door.outputs.iter().map(Field::describe).join(", ");
                    (format!("fn {}(&mut self, {fields})", names::door(&name.text)), &door.docs[..])
                }
                Some((built_in, _)) if built_in.is_builtin() => {
                    (built_in.descriptor.details.join(" "), &built_in.docs[..])
                }
                Some((function, _)) => (emit::signature(program, function), &function.docs[..]),
                None => (format!("// `{}` only routes, so it has no function.", name.local()), &[][..]),
            };
            let describe =
                |&vertex: &VertexId| Some(format!("`{}` {}", graph[vertex].name, rate(graph, vertex, proof?)));
            let rates = vertices.iter().take(MOST_RATES).filter_map(describe);
            let fields =
                program.used_states().map(|(_, it)| it).filter(|it| !it.is_table() && it.name.span == name.span);
            let fields = fields.filter_map(|it| {
                Some(format!(
                    "`State` has `{}: {}`.",
                    program.parts.state_place(&it.name.text).field,
                    it.value.as_ref()?
                ))
            });
            let table = graph.timing.tables.iter().find(|table| table.node == vertex);
            let time = table.and_then(|table| Some(format!("Time: {}.", table.describe()?)));
            self.hovers.insert(symbol, markdown(&code, docs, rates.chain(time).chain(fields.unique())));
        }
        let constants = program.scope.constants.iter().map(|it @ Constant { written, number, .. }| {
            let value =
                number.map_or_else(|| source.text()[written.value.span.range()].to_owned(), |it| it.to_string());
            (&written.name, format!("const {}: {} = {value};", written.name, type_text(&it.ty())), &written.docs[..])
        });
        let aliases = program.scope.aliases.values().map(|it| {
            (&it.name, format!("type {};", &source.text()[it.name.span.to(it.ty.span).range()]), &it.docs[..])
        });
        let records = program.records.iter().map(|it| {
            let fields = it.fields.iter().map(|(_, field)| field.describe()).join(", ");
            (&it.name, format!("struct {} {{ {fields} }}", it.name), &it.docs[..])
        });
        let conditions = proof.map_or(&program.conditions, |(checked, _)| &checked.conditions).iter().map(|it| {
            let inputs = it.inputs.iter().map(|input| format!(", {}: {}", input.name, input.ty)).join("");
            (&it.name, format!("fn {}(&self{inputs}) -> bool", names::method(&it.name.text)), &it.docs[..])
        });
        let guards = program.states.iter().filter_map(|it| Some((&it.name, it.declaration.clone()?, &it.docs[..])));
        let states = program.states.iter().filter_map(|it| {
            let one = it.value.as_ref()?;
            let ty = it.partitions().map_or(one.to_string(), |count| format!("[{one}; {count}]"));
            let field = program.parts.state_place(&it.name.text).field;
            let code =
                if it.is_table() { format!("fn state_{field}(&self) -> &{ty}") } else { format!("pub {field}: {ty}") };
            source.text()[it.name.span.range()].contains(it.name.local()).then_some((&it.name, code, &[][..]))
        });
        for (name, code, docs) in constants.chain(aliases).chain(records).chain(conditions).chain(guards).chain(states)
        {
            let symbol = self.uses.range(name.span..).next();
            let symbol = symbol.filter(|(place, _)| place.end <= name.span.end).map(|(_, &symbol)| symbol);
            self.hovers.extend(symbol.map(|symbol| (symbol, markdown(&code, docs, std::iter::empty()))));
        }
    }
}

fn rate(graph: &Graph, vertex: VertexId, (checked, schedule): (&Checked, &Schedule)) -> String {
    let firings = match schedule.repetitions[vertex.index()] {
        _ if !graph.is_reached(vertex) => "never fires".to_owned(),
        _ if graph.timing.timers.contains(&vertex) => "fires by the clock".to_owned(),
        Some(0) => "fires only at the start or the end".to_owned(),
        Some(1) => "fires once in a period".to_owned(),
        Some(count) => format!("fires {count} times in a period"),
        None => "fires as often as the data says".to_owned(),
    };
    let mut queues = checked.queues.of(vertex).map(|id| {
        format!(" The queue of `{}` holds {} elements.", checked.queues[id].field(), schedule.capacities[id])
    });
    format!("{firings}.{}", queues.join(""))
}

/// The fence is longer than any in `code`, so that stays text.
pub fn markdown(code: &str, docs: &[String], rates: impl Iterator<Item = String>) -> String {
    let fence = "`".repeat(3 + code.matches('`').count());
    let docs = docs.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).join("\n");
    let parts = [format!("{fence}rust\n{code}\n{fence}")].into_iter().chain(rates);
    parts.chain(Some(docs).filter(|docs| !docs.is_empty())).join("\n\n")
}
