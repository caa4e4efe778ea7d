//! Refuses names that would clash in the generated code.

use crate::ir::{Conditions, Function, NodeKind, Program, State, names};
use crate::prelude::*;
use crate::syntax::ast::{EntryKind, Name, Owner};

/// The public items that every flow generates.
pub const GENERATED: [&str; 3] = ["Flow", "Nodes", "State"];

pub fn check(program: &Program, problems: &mut Problems) {
    check_methods(program, &program.conditions, problems);
    check_constants(program, |name| LOCALS.split_whitespace().any(|local| local == name), problems);
    let is_door = |kind: &NodeKind| matches!(kind, &NodeKind::Function(id) if program.functions[id].entry() == Some(EntryKind::Door));
    let doors = program.nodes.iter().filter(|node| is_door(&node.kind));
    check_distinct(doors.map(|node| &node.name), names::door, problems);
    check_instances(program, problems);
    check_states(program, problems);
    check_unique(program.named_types(), "type", problems);
    let constants = program.scope.constants.iter().map(|constant| &constant.written.name);
    program.records.iter().map(|record| &record.name).chain(constants).for_each(|name| check_type_name(name, problems));
    GENERATED.into_iter().for_each(|name| check_free(program, name, None, problems));
    program.named_types().for_each(|(name, node)| check_free(program, &name, Some(node), problems));
}

/// The states of an array's instances share a field of `State`, or a method of `Flow` if they have a first value.
fn check_states(program: &Program, problems: &mut Problems) {
    let without_indexes = |name: &Name| name.text.split(['[', ']']).step_by(2).collect::<String>();
    let states = program.used_states().map(|(_, state)| state).filter(|it| !it.is_table() || it.has_first_value());
    let arrays =
        states.into_group_map_by(|state| (state.is_table(), state.value.is_some(), without_indexes(&state.name)));
    let arrays =
        arrays.into_iter().sorted_by_key(|(key, all)| (all[0].name.span, key.clone())).map(|it| it.1).collect_vec();
    for all in &arrays {
        if let Some(other) = all.iter().find(|it| it.partitions() != all[0].partitions()) {
            let diagnostic = error!(
                other.name.span,
                "`{}` and `{}` are in one array, but are not partitioned alike", all[0].name, other.name
            );
            problems.push(diagnostic.help("shuffle the whole array"));
        }
    }
    let (read, fields): (Vec<&State>, Vec<&State>) = arrays.iter().map(|all| all[0]).partition(|it| it.is_table());
    let field = |state: &State| program.parts.state_place(&state.name.text).field;
    check_unique(fields.into_iter().map(|it| (field(it), &it.name)), "field", problems);
    check_unique(read.iter().map(|it| (format!("state_{}", field(it)), &it.name)), "method", problems);
    for state in read.into_iter().filter(|it| field(it) == "mut") {
        problems.push(error!(state.name.span, "`Flow` has a method `state_mut` already").help("choose another name"));
    }
}

pub fn check_type_name(name: &Name, problems: &mut Problems) {
    check_usable(name, problems);
    if rust::is_primitive(&name.text) || &*name.text == "str" {
        problems.push(error!(name.span, "`{name}` is a type of Rust's own").help("choose another name"));
    }
}

/// What the methods of `Flow` bind. Rust would read a constant's name there as a pattern.
const LOCALS: &str = "ending events goes_on has_ended is_home job lent limit nodes out partition saved state stop";

/// What the code for threads or for a cluster binds as well, with or without a number.
const LOCALS_FOR_WORKERS: &str = "batch cluster count doorway entries event feeder gate guard item layout link outcome \
    periods pipeline run session shape stage task threads ticket";

fn check_constants(program: &Program, is_local: impl Fn(&str) -> bool, problems: &mut Problems) {
    for name in program.scope.constants.iter().map(|it| &it.written.name).filter(|name| is_local(&name.text)) {
        let diagnostic = error!(name.span, "dfc generates a variable named `{name}`");
        problems.push(diagnostic.help(format!("call the constant `{}`", name.text.to_uppercase())));
    }
}

pub fn check_for_workers(program: &Program, problems: &mut Problems) {
    let is_number = |last: char| last == '_' || last.is_ascii_digit();
    let is_local = |name: &str| LOCALS_FOR_WORKERS.split_whitespace().any(|it| it == name.trim_end_matches(is_number));
    check_constants(program, is_local, problems);
    check_for_handles(program, problems);
}

/// The same for a flow that has handles to its doors.
pub fn check_for_handles(program: &Program, problems: &mut Problems) {
    if program.functions.iter().any(|function| function.entry() == Some(EntryKind::Door)) {
        check_free(program, names::DOORS, None, problems);
    }
}

/// `node` is what the generated item is named after.
fn check_free(program: &Program, name: &str, node: Option<&Name>, problems: &mut Problems) {
    let scope = &program.scope;
    let place = scope.defined.get(name).map(|definition| definition.span).or(scope.mentioned.get(name).copied());
    let Some(span) = place else { return };
    let diagnostic = error!("dfc generates an item named `{name}`")
        .label(span, format!("so this cannot be another `{name}`"))
        .help(format!("write a path such as `crate::{name}`, or use another name"));
    problems.push(node.into_iter().fold(diagnostic, |it, node| it.label(node.span, "it is named after this")));
}

pub fn check_methods(program: &Program, conditions: &Conditions, problems: &mut Problems) {
    let mut by_trait: BTreeMap<&Owner, Vec<(String, &Name)>> = BTreeMap::new();
    for function in program.methods() {
        by_trait
            .entry(function.owner())
            .or_default()
            .push((names::method(function.in_trait()), function.declared_name()));
    }
    for condition in conditions.iter() {
        by_trait.entry(&condition.owner).or_default().push((names::method(&condition.name.text), &condition.name));
    }
    by_trait.into_values().for_each(|methods| check_unique(methods.into_iter(), "method", problems));
}

/// A source and a door each have a signature of their own, which all instances of a module have to agree on.
fn check_instances(program: &Program, problems: &mut Problems) {
    let mut first_copy = HashMap::new();
    for function in program.functions.iter().filter(|function| !function.is_builtin()) {
        let first: &Function =
            first_copy.entry((function.declared_name().span, function.declared_name().local())).or_insert(function);
        if (first.is_source(), first.is_bare_door()) != (function.is_source(), function.is_bare_door()) {
            let (one, other) = (&first.name, &function.name);
            let diagnostic =
                error!(other.span, "`{one}` and `{other}` share a method, but only one is a source or a door");
            problems.push(diagnostic.help("say what it is inside the module"));
        }
    }
}

pub fn check_usable(name: &Name, problems: &mut Problems) {
    if !rust::is_usable(name.local()) {
        problems.push(error!(name.span, "`{name}` cannot be a name in Rust").help("choose another name"));
    }
}

/// Checks that `names` become usable and different methods.
pub fn check_distinct<'n>(names: impl Iterator<Item = &'n Name>, convert: fn(&str) -> String, problems: &mut Problems) {
    check_unique(names.map(|name| (convert(&name.text), name)), "method", problems);
}

/// Each of `names` comes after the Rust name that it becomes, which is that of a `what`.
fn check_unique<'n>(names: impl Iterator<Item = (String, &'n Name)>, what: &str, problems: &mut Problems) {
    let mut seen: HashMap<String, &Name> = HashMap::new();
    for (item, name) in names {
        if !rust::is_usable(&item) {
            if item != *name.text || what == "method" {
                let diagnostic =
                    error!(name.span, "`{name}` becomes the {what} `{item}`, which cannot be a name in Rust");
                problems.push(diagnostic.help("choose another name"));
            }
        } else if let Some(first) = seen.get(&item) {
            problems.push(if first.text == name.text {
                name.declared_twice(first.span)
            } else {
                let diagnostic = error!(name.span, "`{first}` and `{name}` both become the {what} `{item}`");
                diagnostic.at(first.span).help("rename one of them")
            });
        } else {
            seen.insert(item, name);
        }
    }
}
