//! Resolves the declarations of guards, and puts them in the one order in which they are taken.

mod expressions;
mod pointers;
mod uses;

pub use uses::{GuardUse, Taking};

use std::collections::HashMap;
use std::rc::Rc;

use petgraph::graph::{DiGraph, NodeIndex};

use super::keys::KeyPart;
use super::{Resolver, names};
use crate::diagnostic::{Diagnostic, Span, list};
use crate::ir::{Field, Holds, State, StateId};
use crate::limits;
use crate::syntax::ast::{self, Docs, GuardKind, Name};
use crate::types::Ty;

pub type GuardId = usize;

pub struct Guard {
    pub docs: Docs,
    pub kind: GuardKind,
    pub name: Name,
    pub key: Vec<KeyPart>,
    pub value: Ty,
    pub state: StateId,
    /// Its place in the order.
    pub rank: usize,
    /// Whether some node knows its key only once it holds other guards, and so has to claim all of it.
    pub is_claimed_whole: bool,
}

/// One guard is taken before another, and where that is said.
pub type Precedence = (GuardId, GuardId, Span);

impl Guard {
    pub fn is_like(&self, other: &Self) -> bool {
        let keys = |guard: &Self| guard.key.iter().map(|part| part.owned.key.clone()).collect::<Vec<_>>();
        self.kind == other.kind && self.value.is_same(&other.value) && keys(self) == keys(other)
    }

    pub fn describe(&self) -> String {
        let key: Vec<String> = self.key.iter().map(|part| part.field.describe()).collect();
        format!("{} ({}) => {}", self.kind.keyword(), key.join(", "), self.value)
    }
}

impl Resolver<'_> {
    /// `shares` has each guard that is only another name for one.
    pub fn guards(&mut self, guards: &[ast::Guard], shares: &[(Name, Name)]) {
        let mut outer_of: HashMap<&str, &(Name, Name)> = HashMap::new();
        for share in shares {
            let first = outer_of.insert(&share.0.text, share);
            first.into_iter().for_each(|first| {
                self.problems.push(
                    Diagnostic::error(format!("`{}` is shared twice", share.0)).at(share.0.span).at(first.0.span),
                );
            });
        }
        let (mut shared, mut seen): (HashMap<Rc<str>, Guard>, _) = (HashMap::new(), HashMap::new());
        for written in guards {
            let name = &written.name;
            match (self.guard(written), seen.insert(&name.text, name.span)) {
                (_, Some(first)) => self.problems.push(name.declared_twice(first)),
                (None, _) => drop(self.damaged.insert(name.to_string())),
                (Some(guard), _) if outer_of.contains_key(&*name.text) => drop(shared.insert(name.text.clone(), guard)),
                (Some(guard), _) => {
                    self.guard_by_name.insert(name.text.clone(), self.program.guards.len());
                    self.program.states.push(State::new(name.clone(), Holds::Guard(self.program.guards.len())));
                    self.program.guards.push(guard);
                }
            }
        }
        for (inner, outer) in shares {
            match self.share(inner, outer, &shared, &outer_of) {
                Some(id) => drop(self.guard_by_name.insert(inner.text.clone(), id)),
                None => drop(self.damaged.insert(inner.to_string())),
            }
        }
    }

    fn share(
        &mut self,
        inner: &Name,
        outer: &Name,
        shared: &HashMap<Rc<str>, Guard>,
        outer_of: &HashMap<&str, &(Name, Name)>,
    ) -> Option<GuardId> {
        let Some(own) = shared.get(&inner.text) else { return self.find_guard(inner) };
        let is_known = |name: &Name| self.guard_by_name.contains_key(&name.text);
        let chain = std::iter::successors(Some(outer), |name| {
            outer_of.get(&*name.text).filter(|_| !is_known(name)).map(|share| &share.1)
        });
        let Some(real) =
            chain.take(limits::NESTING + 1).last().filter(|last| is_known(last) || !outer_of.contains_key(&*last.text))
        else {
            self.problems.push(
                Diagnostic::error(format!("`{inner}` is shared round a circle, and never with a guard of its own"))
                    .at(outer.span),
            );
            return None;
        };
        let id = self.find_guard(real)?;
        let real = &self.program.guards[id];
        if !real.is_like(own) {
            let label = |it: Diagnostic, guard: &Guard| it.label(guard.name.span, format!("`{}`", guard.describe()));
            let diagnostic = Diagnostic::error(format!("`{inner}` cannot be `{outer}`, because they differ"))
                .at(inner.span.to(outer.span));
            self.problems.push([own, real].into_iter().fold(diagnostic, label));
            return None;
        }
        Some(id)
    }

    pub fn guard(&mut self, written: &ast::Guard) -> Option<Guard> {
        let name = &written.name;
        names::check_usable(name, self.problems);
        let (fields, value) = (self.fields(&written.key), self.ty(&written.value));
        let (fields, value) = (fields?, value?);
        self.must_own(&Field { span: written.value.span, ..Field::new(name, value.clone()) }, "a guard");
        // Any item of a pool will do, whatever key OFlux asks for.
        let fields = fields.into_iter().filter(|_| written.kind != GuardKind::Pool);
        let (names, fields): (Vec<Name>, Vec<Field>) =
            fields.map(|field| (Name { text: field.name.clone(), span: field.span }, field)).unzip();
        let key = self.key(names.iter().zip(fields))?;
        key.iter()
            .for_each(|part| self.require_derives(&part.owned, &["PartialEq", "Eq", "Hash"], "a key", part.field.span));
        let (docs, kind, state) = (written.docs.clone(), written.kind, self.program.states.len());
        Some(Guard { docs, kind, name: name.clone(), key, value, state, rank: 0, is_claimed_whole: false })
    }

    fn find_guard(&mut self, name: &Name) -> Option<GuardId> {
        let found = self.guard_by_name.get(&name.text).copied();
        if found.is_none() && !ast::is_damaged(&name.text, &self.damaged) {
            let suggestion = self.problems.closest(&name.text, self.guard_by_name.keys().map(|name| &**name));
            self.problems
                .push(Diagnostic::error(format!("no guard is named `{name}`")).at(name.span).did_you_mean(suggestion));
        }
        found
    }

    /// Once the nodes have said which guards they take before which.
    pub fn rank_guards(&mut self, precedences: &[Vec<Name>]) {
        let mut pairs = std::mem::take(&mut self.precedences);
        for pair in precedences.iter().flat_map(|chain| chain.windows(2)) {
            let (earlier, later) = (self.find_guard(&pair[0]), self.find_guard(&pair[1]));
            pairs.extend(earlier.zip(later).map(|(earlier, later)| (earlier, later, pair[0].span.to(pair[1].span))));
        }
        let (guards, mut order) = (&mut self.program.guards, DiGraph::<(), Span>::new());
        guards.iter().for_each(|_| _ = order.add_node(()));
        order.extend_with_edges(
            pairs.iter().map(|&(earlier, later, span)| (NodeIndex::new(earlier), NodeIndex::new(later), span)),
        );
        for (rank, mut part) in petgraph::algo::kosaraju_scc(&order).into_iter().rev().enumerate() {
            part.sort();
            part.iter().for_each(|guard| guards[guard.index()].rank = rank);
            if part.len() > 1 || order.contains_edge(part[0], part[0]) {
                let names = list(part.iter().take(8).map(|guard| format!("`{}`", guards[guard.index()].name)), "and");
                let is_inside = |guard: GuardId| part.binary_search(&NodeIndex::new(guard)).is_ok();
                let inside = pairs.iter().filter(|pair| is_inside(pair.0) && is_inside(pair.1)).take(8);
                let label = |it: Diagnostic, &(earlier, later, span): &Precedence| {
                    it.label(span, format!("`{}` comes before `{}` here", guards[earlier].name, guards[later].name))
                };
                let diagnostic = inside.fold(Diagnostic::error(format!("the order of {names} has a cycle")), label);
                self.problems.push(diagnostic.note("a guard comes after those that its key or its `if` names"));
            }
        }
    }
}
