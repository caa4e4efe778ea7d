//! The public Rust names that a flow's names become, and the clashes among them.

use std::collections::{BTreeMap, HashMap};

use crate::diagnostic::{Diagnostic, Problems};
use crate::ir::{Function, NodeKind, Program};
use crate::rust;
use crate::syntax::ast::{EntryKind, Name, Owner};

/// The public items that every flow generates.
pub const GENERATED: [&str; 3] = ["Flow", "Nodes", "State"];

/// The method of `Nodes` for a node or a condition.
pub fn method(name: &str) -> String {
    rust::snake_case(name)
}

/// The trait for the nodes of a module or a plugin, or of the flow itself.
pub fn nodes_trait(owner: &Owner) -> String {
    format!("{}Nodes", owner.as_deref().map(rust::capitalised).unwrap_or_default())
}

/// What a function is called in its trait.
pub fn in_trait(function: &Function) -> &str {
    if function.owner.is_some() { function.name.local() } else { &function.name.text }
}

/// The struct for the outputs of a function.
pub fn outputs(function: &Function) -> String {
    format!(
        "{}{}Out",
        function.owner.as_deref().map(rust::capitalised).unwrap_or_default(),
        type_start(in_trait(function))
    )
}

/// The field of `State` for a state or a guard.
pub fn state_field(name: &str) -> String {
    name.replace('.', "_")
}

fn type_start(name: &str) -> String {
    if name.contains('.') { rust::capitalised(name) } else { name.to_owned() }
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
    format!("{}Values", type_start(name))
}

/// The struct that an aggregate keeps for each key.
pub fn queue(name: &str) -> String {
    format!("{}Queue", type_start(name))
}

/// Each public type that is named after something in the flow, with that.
pub fn types(program: &Program) -> impl Iterator<Item = (String, &Name)> {
    let outputs = program.methods().filter_map(|function| Some((function.output_struct()?, &function.name)));
    let aggregates = program.aggregates.iter().map(|aggregate| &aggregate.name);
    let traits = program.parts.traits.iter().map(|part| (nodes_trait(&Some(part.name.text.clone())), &part.name));
    traits.chain(outputs).chain(aggregates.flat_map(|name| [(values(&name.text), name), (queue(&name.text), name)]))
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
    check_instances(program, problems);
    check_unique(
        program
            .used_states()
            .filter(|(_, state)| !state.is_table())
            .map(|(_, state)| (state_field(&state.name.text), &state.name)),
        "field",
        problems,
    );
    check_unique(types(program), "type", problems);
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
const LOCALS: [&str; 14] = [
    "ending",
    "events",
    "goes_on",
    "has_ended",
    "is_home",
    "job",
    "lent",
    "limit",
    "nodes",
    "out",
    "partition",
    "saved",
    "state",
    "stop",
];

/// What the code for threads or for a cluster binds as well, with or without a number.
const LOCALS_FOR_WORKERS: [&str; 40] = [
    "block", "cluster", "combiner", "entries", "layout", "link", "receive", "release", "session", "tag", "task",
    "anchor", "batch", "boxes", "copies", "count", "counts", "doorway", "event", "feeder", "field", "gate", "goes_on",
    "guard", "home", "item", "items", "lead", "memory", "meter", "outcome", "parts", "periods", "pipeline", "run",
    "shape", "stage", "threads", "ticket", "worker",
];

fn check_constants(program: &Program, is_local: impl Fn(&str) -> bool, problems: &mut Problems) {
    for name in program.scope.constants.iter().map(|constant| &constant.name).filter(|name| is_local(&name.text)) {
        let diagnostic = Diagnostic::error(format!("dfc generates a variable named `{name}`")).at(name.span);
        problems.push(diagnostic.help(format!("call the constant `{}`", name.text.to_uppercase())));
    }
}

pub fn check_for_workers(program: &Program, problems: &mut Problems) {
    let is_number = |last: char| last == '_' || last.is_ascii_digit();
    check_constants(program, |name| LOCALS_FOR_WORKERS.contains(&name.trim_end_matches(is_number)), problems);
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
    let mut by_trait: BTreeMap<&Owner, Vec<(String, &Name)>> = BTreeMap::new();
    for function in program.methods() {
        by_trait.entry(&function.owner).or_default().push((method(in_trait(function)), &function.name));
    }
    for condition in program.conditions.iter() {
        by_trait.entry(&condition.owner).or_default().push((method(&condition.name.text), &condition.name));
    }
    by_trait.into_values().for_each(|methods| check_unique(methods.into_iter(), "method", problems));
}

/// A source and a door each have a signature of their own, which all instances of a module have to agree on.
fn check_instances(program: &Program, problems: &mut Problems) {
    let mut first_copy = HashMap::new();
    for function in program.functions.iter().filter(|function| function.builtin.is_none()) {
        let first: &Function = first_copy.entry(function.name.span).or_insert(function);
        if (first.is_source(), first.is_bare_door()) != (function.is_source(), function.is_bare_door()) {
            let message =
                format!("`{}` and `{}` share a method, but only one is a source or a door", first.name, function.name);
            problems.push(Diagnostic::error(message).at(function.name.span).help("say what it is inside the module"));
        }
    }
}

pub fn check_usable(name: &Name, problems: &mut Problems) {
    if !rust::is_usable(name.local()) {
        problems.push(
            Diagnostic::error(format!("`{name}` cannot be a name in Rust")).at(name.span).help("choose another name"),
        );
    }
}

/// Checks that `names` become usable and different methods.
fn check_distinct<'n>(names: impl Iterator<Item = &'n Name>, convert: fn(&str) -> String, problems: &mut Problems) {
    check_unique(names.map(|name| (convert(&name.text), name)), "method", problems);
}

/// Each of `names` comes after the Rust name that it becomes, which is that of a `what`.
fn check_unique<'n>(names: impl Iterator<Item = (String, &'n Name)>, what: &str, problems: &mut Problems) {
    let mut seen: HashMap<String, &Name> = HashMap::new();
    for (item, name) in names {
        if !rust::is_usable(&item) {
            if item != *name.text || what == "method" {
                let message = format!("`{name}` becomes the {what} `{item}`, which cannot be a name in Rust");
                problems.push(Diagnostic::error(message).at(name.span).help("choose another name"));
            }
        } else if let Some(first) = seen.get(&item) {
            problems.push(if first.text == name.text {
                name.declared_twice(first.span)
            } else {
                let message = format!("`{first}` and `{name}` both become the {what} `{item}`");
                Diagnostic::error(message).at(name.span).at(first.span).help("rename one of them")
            });
        } else {
            seen.insert(item, name);
        }
    }
}
