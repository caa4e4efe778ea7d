//! The public Rust names that a flow's names become, and the clashes among them.

use std::collections::HashMap;

use super::{NodeKind, Program};
use crate::diagnostic::{Diagnostic, Problems};
use crate::parse::ast::{EntryKind, Name};
use crate::rust;

/// The public items that every flow generates.
pub const GENERATED: [&str; 3] = ["Flow", "Nodes", "State"];

/// The method of `Nodes` for a node or a condition.
pub fn method(name: &str) -> String {
    rust::snake_case(name)
}

/// The method of `Flow` for a door.
pub fn door(name: &str) -> String {
    format!("push_{}", rust::snake_case(name))
}

/// The method of `Flow` that reads an aggregate.
pub fn read(name: &str) -> String {
    format!("read_{}", rust::snake_case(name))
}

/// The method of `Flow` that gives a handle to an aggregate.
pub fn watch(name: &str) -> String {
    format!("watch_{}", rust::snake_case(name))
}

/// The method of `Flow` that sets the limit of a keyed join.
pub fn set_limit(name: &str) -> String {
    format!("set_{}_limit", rust::snake_case(name))
}

/// The struct of an aggregate's values.
pub fn values(name: &str) -> String {
    format!("{name}Values")
}

/// The struct that an aggregate keeps for each key.
pub fn queue(name: &str) -> String {
    format!("{name}Queue")
}

/// Each public type that is named after something in the flow, with that.
pub fn types(program: &Program) -> impl Iterator<Item = (String, &Name)> {
    let outputs = program.functions.iter().filter_map(|function| Some((function.output_struct()?, &function.name)));
    let aggregates = program.aggregates.iter().map(|aggregate| &aggregate.name);
    outputs.chain(aggregates.flat_map(|name| [(values(&name.text), name), (queue(&name.text), name)]))
}

pub fn check(program: &Program, problems: &mut Problems) {
    check_methods(program, problems);
    check_constants(program, |name| LOCALS.contains(&name), problems);
    let is_door = |kind: &NodeKind| matches!(kind, NodeKind::Function(id) if program.functions[*id].entry == Some(EntryKind::Door));
    check_distinct(program.nodes.iter().filter(|node| is_door(&node.kind)).map(|node| &node.name), door, problems);

    check_distinct(program.aggregates.iter().map(|aggregate| &aggregate.name), read, problems);
    let is_keyed = |kind: &NodeKind| matches!(kind, NodeKind::Function(id) if program.functions[*id].keyed.is_some());
    check_distinct(
        program.nodes.iter().filter(|node| is_keyed(&node.kind)).map(|node| &node.name),
        set_limit,
        problems,
    );
    let scope = &program.scope;
    for name in
        program.records.iter().map(|record| &record.name).chain(scope.constants.iter().map(|constant| &constant.name))
    {
        check_usable(name, problems);
        if rust::is_primitive(&name.text) || &*name.text == "str" {
            problems.push(
                Diagnostic::error(format!("`{name}` is a type of Rust's own"))
                    .at(name.span)
                    .help("choose another name"),
            );
        }
    }
    for (name, node) in GENERATED
        .map(|name| (name.to_owned(), None))
        .into_iter()
        .chain(types(program).map(|(name, of)| (name, Some(of))))
    {
        check_free(program, &name, node, problems);
    }
}

/// The handle to a flow's doors, which only a flow for threads has.
pub const DOORS: &str = "Doors";

/// What the methods of `Flow` bind. Rust would read a constant's name there as a pattern.
const LOCALS: [&str; 7] = ["ending", "events", "lent", "limit", "nodes", "state", "stop"];

/// What the code for threads binds as well, with or without a number.
const LOCALS_FOR_THREADS: [&str; 28] = [
    "anchor",
    "batch",
    "boxes",
    "copies",
    "count",
    "counts",
    "doorway",
    "event",
    "feeder",
    "field",
    "gate",
    "goes_on",
    "home",
    "item",
    "items",
    "job",
    "memory",
    "out",
    "partition",
    "parts",
    "periods",
    "pipeline",
    "run",
    "shape",
    "stage",
    "threads",
    "ticket",
    "worker",
];

fn check_constants(program: &Program, is_local: impl Fn(&str) -> bool, problems: &mut Problems) {
    for name in program.scope.constants.iter().map(|constant| &constant.name).filter(|name| is_local(&name.text)) {
        let diagnostic = Diagnostic::error(format!("dfc generates a variable named `{name}`")).at(name.span);
        problems.push(diagnostic.help(format!("call the constant `{}`", name.text.to_uppercase())));
    }
}

pub fn check_for_threads(program: &Program, problems: &mut Problems) {
    let is_number = |last: char| last == '_' || last.is_ascii_digit();
    check_constants(program, |name| LOCALS_FOR_THREADS.contains(&name.trim_end_matches(is_number)), problems);
    if program.functions.iter().any(|function| function.entry == Some(EntryKind::Door)) {
        check_free(program, DOORS, None, problems);
    }
}

/// `node` is what the generated item is named after.
fn check_free(program: &Program, name: &str, node: Option<&Name>, problems: &mut Problems) {
    let scope = &program.scope;
    let place = scope.defined.get(name).map(|definition| definition.span).or(scope.mentioned.get(name).copied());
    let Some(span) = place else { return };
    let diagnostic = Diagnostic::error(format!("dfc generates an item named `{name}`"))
        .label(span, format!("so this cannot be another `{name}`"))
        .help(format!("write a path such as `crate::{name}`, or use another name"));
    problems.push(node.into_iter().fold(diagnostic, |it, node| it.label(node.span, "it is named after this")));
}

pub fn check_methods(program: &Program, problems: &mut Problems) {
    let functions = program.functions.iter().filter(|function| function.has_method());
    let methods =
        functions.map(|function| &function.name).chain(program.conditions.iter().map(|condition| &condition.name));
    check_distinct(methods, method, problems);
}

pub fn check_usable(name: &Name, problems: &mut Problems) {
    if !rust::is_usable(&name.text) {
        problems.push(
            Diagnostic::error(format!("`{name}` cannot be a name in Rust")).at(name.span).help("choose another name"),
        );
    }
}

/// Checks that `names` become usable and different methods.
fn check_distinct<'n>(names: impl Iterator<Item = &'n Name>, convert: fn(&str) -> String, problems: &mut Problems) {
    let mut seen: HashMap<String, &Name> = HashMap::new();
    for name in names {
        let method = convert(&name.text);
        if !rust::is_usable(&method) {
            let message = format!("`{name}` becomes the method `{method}`, which cannot be a name in Rust");
            problems.push(Diagnostic::error(message).at(name.span).help("choose another name"));
        } else if let Some(first) = seen.get(&method) {
            problems.push(if first.text == name.text {
                super::scope::defined_twice(name, first.span)
            } else {
                let message = format!("`{first}` and `{name}` both become the method `{method}`");
                Diagnostic::error(message).at(name.span).at(first.span).help("rename one of them")
            });
        } else {
            seen.insert(method, name);
        }
    }
}
