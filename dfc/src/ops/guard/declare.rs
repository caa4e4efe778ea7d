//! Resolves the declarations of guards, and puts them in the one order in which they are taken.

use petgraph::graph::{DiGraph, NodeIndex};

use crate::diagnostic::list;
use crate::ir::{Division, Field, State};
use crate::ops::parameters::key_type;
use crate::prelude::*;
use crate::resolve::{KeyPart, Resolver, clashes};
use crate::syntax::ast::{self, Docs, GuardKind, Name};
use crate::types::Ty;

pub struct Guard {
    pub docs: Docs,
    pub kind: GuardKind,
    pub name: Name,
    pub key: Vec<KeyPart>,
    pub value: Ty,
    pub state: StateId,
    /// The guard's position in the order in which guards are taken.
    pub rank: usize,
    /// Whether some node knows its key only once it holds other guards, and so has to claim all of it.
    pub is_claimed_whole: bool,
}

/// One guard is taken before another, and where that is said.
pub type Precedence = (GuardId, GuardId, Span);

impl Guard {
    pub fn read(resolver: &mut Resolver<'_>, written: &ast::Guard) -> Option<Guard> {
        let name = &written.name;
        clashes::check_usable(name, resolver.problems);
        let (fields, value) = (resolver.fields(&written.key), resolver.ty(&written.value));
        let (fields, value) = (fields?, value?);
        resolver.must_own(&Field { span: written.value.span, ..Field::new(name, value.clone()) }, "a guard");
        // Any item of a pool will do, whatever key OFlux asks for.
        let fields = fields.into_iter().filter(|_| written.kind != GuardKind::Pool);
        let (names, fields): (Vec<Name>, Vec<Field>) =
            fields.map(|field| (Name { text: field.name.clone(), span: field.span }, field)).unzip();
        let key = resolver.key(names.iter().zip(fields))?;
        resolver.require_of_key(&written.name, &key, &["PartialEq", "Eq", "Hash"]);
        let (docs, kind, state) = (written.docs.clone(), written.kind, resolver.program.states.next_idx());
        Some(Guard { docs, kind, name: name.clone(), key, value, state, rank: 0, is_claimed_whole: false })
    }

    /// A generic type of the runtime, with the guard's key and value as its arguments.
    pub fn generic(&self, base: &TokenStream) -> TokenStream {
        let key = (self.kind != GuardKind::Pool).then(|| key_type(&self.key)).into_iter();
        let value = &self.value.syntax;
        quote!(#base<#(#key,)* #value>)
    }

    fn state(&self, is_transient: bool) -> State {
        let (own, shared) = match self.kind {
            GuardKind::Exclusive => (quote!(@GuardMap), quote!(@SharedMap)),
            GuardKind::ReadWrite => (quote!(@GuardMap), quote!(@SharedEntries)),
            GuardKind::Pool => (quote!(@Vec), quote!(@SharedPool)),
            GuardKind::Free => (quote!(@GuardMap), quote!(@GuardMap)),
        };
        let contents = self.key.iter().map(KeyPart::owned_field).chain([Field::new(&self.name, self.value.clone())]);
        State {
            docs: self.docs.clone(),
            scope: Division::Claimed(self.generic(&shared), self.kind),
            heap: Some("is a guard"),
            part: (!is_transient).then(|| if self.kind == GuardKind::Pool { "a pool" } else { "a guard" }.to_owned()),
            declaration: Some(self.describe()),
            ..State::of_user(self.name.clone(), self.generic(&own), contents.collect())
        }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let keys = |guard: &Self| guard.key.iter().map(|part| part.owned.key.clone()).collect_vec();
        self.kind == other.kind && self.value.is_same(&other.value) && keys(self) == keys(other)
    }

    pub fn describe(&self) -> String {
        let key: Vec<String> = self.key.iter().map(|part| part.field.describe()).collect();
        format!("{} ({}) => {}", self.kind.keyword(), key.join(", "), self.value)
    }
}

/// The guards of a flow.
#[derive(Default)]
pub struct Declared {
    pub all: IndexVec<GuardId, Guard>,
    pub by_name: HashMap<Rc<str>, GuardId>,
    /// What the nodes' expressions say about the order of guards.
    pub precedences: Vec<Precedence>,
}

impl Declared {
    /// `shares` has each guard that is only another name for one.
    pub fn declare(&mut self, resolver: &mut Resolver<'_>, guards: &[ast::Guard], shares: &[(Name, Name)]) {
        let mut outer_of: HashMap<&str, &(Name, Name)> = HashMap::new();
        for share in shares {
            let first = outer_of.insert(&share.0.text, share);
            first.into_iter().for_each(|first| {
                resolver.problems.push(error!(share.0.span, "`{}` is shared twice", share.0).at(first.0.span));
            });
        }
        let (mut shared, mut seen): (HashMap<Rc<str>, Guard>, _) = (HashMap::new(), HashMap::new());
        for written in guards {
            let name = &written.name;
            match (Guard::read(resolver, written), seen.insert(&name.text, name.span)) {
                (_, Some(first)) => resolver.problems.push(name.declared_twice(first)),
                (None, _) => drop(resolver.damaged.insert(name.to_string())),
                (Some(guard), _) if outer_of.contains_key(&*name.text) => drop(shared.insert(name.text.clone(), guard)),
                (Some(guard), _) => {
                    resolver.program.states.push(guard.state(written.is_transient));
                    self.by_name.insert(name.text.clone(), self.all.push(guard));
                }
            }
        }
        for (inner, outer) in shares {
            match self.share(resolver, inner, outer, &shared, &outer_of) {
                Some(id) => drop(self.by_name.insert(inner.text.clone(), id)),
                None => drop(resolver.damaged.insert(inner.to_string())),
            }
        }
    }

    fn share(
        &mut self,
        resolver: &mut Resolver<'_>,
        inner: &Name,
        outer: &Name,
        shared: &HashMap<Rc<str>, Guard>,
        outer_of: &HashMap<&str, &(Name, Name)>,
    ) -> Option<GuardId> {
        let Some(own) = shared.get(&inner.text) else { return self.find(resolver, inner) };
        let is_known = |name: &Name| self.by_name.contains_key(&name.text);
        let chain = std::iter::successors(Some(outer), |name| {
            outer_of.get(&*name.text).filter(|_| !is_known(name)).map(|share| &share.1)
        });
        let end = chain.take(limits::NESTING + 1).last();
        let Some(real) = end.filter(|last| is_known(last) || !outer_of.contains_key(&*last.text)) else {
            let diagnostic =
                error!(outer.span, "`{inner}` is shared round a circle, and never with a guard of its own");
            return resolver.problems.refuse(diagnostic);
        };
        let id = self.find(resolver, real)?;
        let real = &self.all[id];
        if !real.is_like(own) {
            let label = |it: Diagnostic, guard: &Guard| it.label(guard.name.span, format!("`{}`", guard.describe()));
            let diagnostic = error!(inner.span.to(outer.span), "`{inner}` cannot be `{outer}`, because they differ");
            return resolver.problems.refuse([own, real].into_iter().fold(diagnostic, label));
        }
        Some(id)
    }

    pub fn find(&self, resolver: &mut Resolver<'_>, name: &Name) -> Option<GuardId> {
        let found = self.by_name.get(&name.text).copied();
        if found.is_none() && !ast::is_damaged(&name.text, &resolver.damaged) {
            let suggestion = resolver.problems.closest(&name.text, self.by_name.keys().map(|name| &**name));
            resolver.problems.push(error!(name.span, "no guard is named `{name}`").did_you_mean(suggestion));
        }
        found
    }

    /// Puts the guards in order. The nodes must have been resolved, since their keys add precedences.
    pub fn rank(&mut self, resolver: &mut Resolver<'_>, precedences: &[Vec<Name>]) {
        let mut pairs = std::mem::take(&mut self.precedences);
        for pair in precedences.iter().flat_map(|chain| chain.windows(2)) {
            let (earlier, later) = (self.find(resolver, &pair[0]), self.find(resolver, &pair[1]));
            pairs.extend(earlier.zip(later).map(|(earlier, later)| (earlier, later, pair[0].span.to(pair[1].span))));
        }
        let (guards, mut order) = (&mut self.all, DiGraph::<(), Span>::new());
        guards.iter().for_each(|_| _ = order.add_node(()));
        let node = |guard: GuardId| NodeIndex::new(guard.index());
        order.extend_with_edges(pairs.iter().map(|&(earlier, later, span)| (node(earlier), node(later), span)));
        for (rank, mut part) in petgraph::algo::kosaraju_scc(&order).into_iter().rev().enumerate() {
            part.sort();
            part.iter().for_each(|guard| guards[guard.index()].rank = rank);
            if part.len() > 1 || order.contains_edge(part[0], part[0]) {
                let names = list(part.iter().take(8).map(|guard| format!("`{}`", guards[guard.index()].name)), "and");
                let is_inside = |guard: GuardId| part.binary_search(&NodeIndex::new(guard.index())).is_ok();
                let inside = pairs.iter().filter(|pair| is_inside(pair.0) && is_inside(pair.1)).take(8);
                let label = |it: Diagnostic, &(earlier, later, span): &Precedence| {
                    it.label(span, format!("`{}` comes before `{}` here", guards[earlier].name, guards[later].name))
                };
                let diagnostic = inside.fold(error!("the order of {names} has a cycle"), label);
                resolver.problems.push(diagnostic.note("a guard comes after those that its key or its `if` names"));
            }
        }
    }
}
