//! Puts the names of a block's body under a prefix.

use crate::prelude::*;
use crate::syntax::ast::{Chain, File, Modifiers, Name, Term, Wiring};

/// The names that `body` declares or gives a rule, less those that it calls external.
pub fn own_names(body: &File) -> HashSet<Rc<str>> {
    let ruled =
        body.wiring.iter().filter_map(|wiring| if let Wiring::Rule(name, ..) = wiring { Some(name) } else { None });
    let mut ruled: HashSet<Rc<str>> =
        ruled.filter(|name| !name.text.contains('.')).map(|name| name.text.clone()).collect();
    body.externals.iter().for_each(|external| _ = ruled.remove(&external.name().text));
    let declared = (body.nodes.iter().map(|node| &node.name))
        .chain(body.aggregates.iter().map(|aggregate| &aggregate.name))
        .chain(body.timers.iter().map(|timer| &timer.name))
        .chain(body.aliases.iter().map(|alias| &alias.name))
        .chain(body.guards.iter().map(|guard| &guard.name))
        .chain(body.instances.iter().map(|instance| &instance.name));
    declared.map(|name| name.text.clone()).chain(ruled).collect()
}

pub fn is_declared(body: &File, name: &str) -> bool {
    own_names(body).contains(name) || body.externals.iter().any(|it| *it.name().text == *name)
}

/// Moves the names and the fields of a library's copy to `span`, so that a message about them points at the instance.
pub fn move_to(body: &mut File, span: Span) {
    each_name(body, &mut |name, _| name.span = span);
    for node in &mut body.nodes {
        for field in node.inputs.iter_mut().chain(&mut node.outputs) {
            field.span = span;
            field.name.iter_mut().for_each(|name| name.span = span);
        }
        let Modifiers { join, asynchronous, detached, sharded, block, divisible, source } = &mut node.modifiers;
        let words =
            [join, asynchronous, detached, sharded, block, divisible, source, &mut node.rest].into_iter().flatten();
        let marks = node.splay.iter_mut().map(|it| &mut it.span).chain(node.failure.iter_mut().map(|it| &mut it.span));
        words.chain(marks).for_each(|place| *place = span);
    }
    body.aggregates.iter_mut().flat_map(|it| &mut it.inputs).for_each(|field| field.span = span);
}

/// `is_own` is asked about the first part of each name, and told whether that is a guard's. States are always its own.
pub fn put_under(body: &mut File, prefix: &str, owner: &Rc<str>, is_own: impl Fn(&str, bool) -> bool) {
    let prefixed = |name: &mut Name| name.text = format!("{prefix}.{name}").into();
    let declares_stop = own_names(body).contains("stop");
    each_name(body, &mut |name, is_guard| {
        let is_built_in = &*name.text == "drop" || &*name.text == "stop" && !declares_stop;
        if is_own(name.text.split(['.', '[']).next().unwrap_or_default(), is_guard) && !is_built_in {
            prefixed(name);
        }
    });
    for node in &mut body.nodes {
        node.owner = Some(owner.clone());
        node.stores().flat_map(|input| &mut input.name).for_each(prefixed);
        node.guard_expressions().for_each(|expression| expression.owner = Some(owner.clone()));
    }
    body.retries.iter_mut().flat_map(|retry| &mut retry.test).for_each(|test| test.owner = Some(owner.clone()));
    body.conditions.iter_mut().for_each(|condition| condition.owner = Some(owner.clone()));
    body.wiring.iter_mut().flat_map(Wiring::tests).for_each(|test| test.owner = Some(owner.clone()));
}

/// Every name of a node, a guard or an instance, with whether it is a guard's.
pub fn each_name(body: &mut File, visit: &mut impl FnMut(&mut Name, bool)) {
    for node in &mut body.nodes {
        visit(&mut node.name, false);
        node.guards.iter_mut().for_each(|guard| visit(&mut guard.guard, true));
    }
    body.aggregates.iter_mut().for_each(|aggregate| visit(&mut aggregate.name, false));
    body.timers.iter_mut().for_each(|timer| visit(&mut timer.name, false));
    body.retries.iter_mut().for_each(|retry| visit(&mut retry.node, false));
    body.shuffles.iter_mut().for_each(|shuffle| visit(&mut shuffle.node, false));
    let aliased = body.aliases.iter_mut().flat_map(|alias| [&mut alias.name, &mut alias.original]);
    aliased.for_each(|name| visit(name, false));
    let guards = body.guards.iter_mut().map(|guard| &mut guard.name);
    guards.chain(body.precedences.iter_mut().flatten()).for_each(|name| visit(name, true));
    for instance in &mut body.instances {
        visit(&mut instance.name, false);
        instance.bindings.iter_mut().flat_map(|it| &mut it.target).for_each(|(_, guard)| visit(guard, true));
    }
    for wiring in &mut body.wiring {
        let (names, chain) = wiring.parts();
        names.iter_mut().for_each(|name| visit(name, false));
        chain.into_iter().for_each(|chain| in_chain(chain, visit));
    }
}

pub fn in_chain(chain: &mut Chain, visit: &mut impl FnMut(&mut Name, bool)) {
    for term in chain.0.iter_mut().flat_map(|stage| &mut stage.terms) {
        match term {
            Term::Name(name) => visit(name, false),
            Term::Group(inner) => in_chain(inner, visit),
            Term::Ports(ends) => ends.iter_mut().flatten().for_each(|name| visit(name, false)),
        }
    }
}
