//! Adds each plugin to the flow, with its lines ahead of those of the flow and of the plugins that it depends on.

use petgraph::graph::{DiGraph, NodeIndex};

use super::{append, each_name, own_names, put_under};
use crate::prelude::*;
use crate::syntax::ast::{Block, Chain, External, File, Name, Stage, Term, Wiring};

/// Gives the name at the start of each line that a plugin has added to a name that is not its own.
pub fn add(file: &mut File, mut plugins: Vec<Block>, lacks_host: bool, problems: &mut Problems) -> Vec<Name> {
    let order = order(&mut plugins, lacks_host, problems);
    let (mut lines, mut foreign) = (vec![Vec::new(); plugins.len()], Vec::new());
    for (Block { name, mut body, .. }, lines) in plugins.into_iter().zip(&mut lines) {
        let own = own_names(&body);
        put_under(&mut body, &name.text, &name.text, |first, _| own.contains(first));
        *lines = body.wiring.extract_if(.., |wiring| matches!(wiring, Wiring::Rule(..))).collect();
        let is_foreign =
            |ruled: &&Name| !ruled.text.strip_prefix(&format!("{name}.")).is_some_and(|local| own.contains(local));
        foreign.extend(ruled_names(lines).filter(is_foreign).cloned());
        append(file, body);
    }
    let lines: Vec<Wiring> = order.into_iter().flat_map(|plugin| std::mem::take(&mut lines[plugin])).collect();
    let defaults = reopen(file, &lines);
    foreign.extend(ruled_names(&defaults).cloned());
    file.wiring = lines.into_iter().chain(std::mem::take(&mut file.wiring)).chain(defaults).collect();
    if lacks_host {
        declare_externals(file);
    }
    foreign
}

fn ruled_names(wiring: &[Wiring]) -> impl Iterator<Item = &Name> {
    wiring.iter().filter_map(|line| if let Wiring::Rule(name, ..) = line { Some(name) } else { None })
}

/// A line makes a name a router, so one from a plugin would take a node's function away from the flow.
pub fn check_lines(file: &File, foreign: &[Name], problems: &mut Problems) {
    let added: HashSet<_> = foreign.iter().map(|name| name.span).collect();
    let mut seen: HashSet<_> =
        ruled_names(&file.wiring).filter(|name| !added.contains(&name.span)).map(|name| &name.text).collect();
    let concrete: HashMap<_, _> =
        file.nodes.iter().filter(|node| !node.is_abstract).map(|node| (&node.name.text, node.name.span)).collect();
    let unseen = foreign.iter().filter(|name| seen.insert(&name.text));
    for (name, &declared) in unseen.filter_map(|name| Some((name, concrete.get(&name.text)?))) {
        let diagnostic = error!(name.span, "`{name}` has a function, so a plugin cannot give it a line").at(declared);
        problems.push(diagnostic.help("put an abstract node before it in the flow, for plugins to extend"));
    }
}

/// Each plugin comes before those that it depends on, and otherwise in the order of the files.
fn order(plugins: &mut [Block], lacks_host: bool, problems: &mut Problems) -> Vec<usize> {
    let index_of: HashMap<String, usize> =
        plugins.iter().enumerate().map(|(index, plugin)| (plugin.name.to_string(), index)).collect();
    let mut before = DiGraph::<(), ()>::new();
    plugins.iter().for_each(|_| _ = before.add_node(()));
    for (index, Block { body, .. }) in plugins.iter_mut().enumerate() {
        for unknown in body.depends.iter().filter(|name| !lacks_host && !index_of.contains_key(&*name.text)) {
            let diagnostic = error!(unknown.span, "the plugin `{unknown}` is not in the build");
            problems.push(diagnostic.help("include its file, or name that with `--plugin`"));
        }
        let own = own_names(body);
        let mut named: Vec<String> = body.depends.iter().map(ToString::to_string).collect();
        let mut note = |name: &Name| {
            let prefix = name.text.split_once('.').map(|(first, _)| first.to_owned());
            named.extend(prefix.filter(|first| !own.contains(&**first)));
        };
        body.externals.iter().map(External::name).for_each(&mut note);
        each_name(body, &mut |name, _| note(name));
        let others = named.iter().filter_map(|name| index_of.get(name)).filter(|&&other| other != index);
        before.extend_with_edges(others.map(|&other| (NodeIndex::new(index), NodeIndex::new(other))));
    }
    let mut parts = petgraph::algo::kosaraju_scc(&before);
    for cycle in parts.iter_mut().filter(|part| part.len() > 1) {
        cycle.sort();
        let [one, other] = [0, 1].map(|at| &plugins[cycle[at].index()].name);
        problems.push(error!(one.span, "the plugins `{one}` and `{other}` depend on one another").at(other.span));
    }
    let (mut order, mut seen) = (Vec::new(), vec![false; plugins.len()]);
    for plugin in before.node_indices() {
        dependents_first(&before, plugin, &mut seen, &mut order);
    }
    order
}

fn dependents_first(before: &DiGraph<(), ()>, plugin: NodeIndex, seen: &mut [bool], order: &mut Vec<usize>) {
    if !std::mem::replace(&mut seen[plugin.index()], true) {
        let dependents = before.neighbors_directed(plugin, petgraph::Direction::Incoming).sorted();
        dependents.for_each(|dependent| dependents_first(before, dependent, seen, order));
        order.push(plugin.index());
    }
}

/// Where plugins give lines to a terminated name that has none of its own, `terminate` becomes its last line.
fn reopen(file: &mut File, lines: &[Wiring]) -> Vec<Wiring> {
    let ruled = |lines: &[Wiring]| -> HashSet<_> { ruled_names(lines).map(|name| name.text.clone()).collect() };
    let (reopened, mut defaults) = (&ruled(lines) - &ruled(&file.wiring), Vec::new());
    for wiring in &mut file.wiring {
        let Wiring::Terminate(names) = wiring else { continue };
        for name in names.extract_if(.., |name| reopened.contains(&name.text)) {
            let terms = vec![Term::Name(Name { text: "drop".into(), span: name.span })];
            let chain = Chain(vec![Stage { terms, span: name.span }]);
            defaults.push(Wiring::Rule(name, None, chain));
        }
    }
    defaults
}

/// With no flow to extend, what the plugins say they use has to stand in for it.
fn declare_externals(file: &mut File) {
    let mut declared = own_names(&File { wiring: Vec::new(), ..file.clone() });
    let conditions = file.conditions.iter().filter(|condition| condition.owner.is_none());
    declared.extend(conditions.map(|condition| condition.name.text.clone()));
    let is_in_instance =
        |name: &str, declared: &HashSet<_>| name.match_indices('.').any(|(at, _)| declared.contains(&name[..at]));
    for external in file.externals.iter().cloned().sorted_by_key(|it| !matches!(it, External::Instance(_))) {
        let name = &external.name().text;
        if !is_in_instance(name, &declared) && declared.insert(name.clone()) {
            file.declare(external);
        }
    }
}
