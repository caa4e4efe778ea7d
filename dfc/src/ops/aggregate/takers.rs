//! Finds the type that an aggregate's successors give one of its outputs, for when its expression does not show it.

use std::collections::VecDeque;

use crate::prelude::*;
use crate::syntax::ast::{self, Chain, Role, Term, Wiring};

pub struct Takers<'f> {
    /// More than the wiring says, since a piece's ends lead to all that the piece does.
    next: HashMap<&'f str, Vec<Rc<[&'f str]>>>,
    /// The inputs of each declaration, and whether other fields get past it.
    declared: HashMap<&'f str, (&'f [ast::Field], bool)>,
}

impl<'f> Takers<'f> {
    pub fn new(file: &'f ast::File) -> Self {
        let nodes =
            file.nodes.iter().map(|node| (&*node.name.text, (&*node.inputs, node.rest.is_some() || node.is_abstract)));
        let aggregates = file.aggregates.iter().map(|it| (&*it.name.text, (&*it.inputs, it.rest.is_some())));
        let mut takers = Self { next: HashMap::new(), declared: nodes.chain(aggregates).collect() };
        for alias in &file.aliases {
            let original = takers.declared.get(&*alias.original.text).copied();
            takers.declared.extend(original.map(|original| (&*alias.name.text, original)));
        }
        for statement in &file.wiring {
            match statement {
                Wiring::Chain(_, chain) | Wiring::Handle(_, chain) => takers.chain(chain),
                Wiring::Rule(name, _, chain) | Wiring::Beside(name, chain) => {
                    takers.chain(chain);
                    takers.link(&[name], &chain.heads());
                    takers.link(&chain.ends(), &[name]);
                }
                Wiring::Terminate(_) => {}
            }
        }
        takers
    }

    /// The nearest input named `field` after one of `starts`.
    pub fn find(&self, starts: [&str; 2], field: &str) -> Option<&'f ast::Field> {
        let after = |name: &str| self.next.get(name).into_iter().flatten().flat_map(|names| names.iter().copied());
        let (mut pending, mut seen): (VecDeque<&str>, _) =
            (starts.into_iter().flat_map(after).collect(), HashSet::new());
        while let Some(name) = pending.pop_front() {
            let (inputs, passes) = self.declared.get(name).copied().unwrap_or((&[], true));
            let is_it = |input: &&ast::Field| {
                matches!(input.role, Role::Plain | Role::Keep)
                    && input.name.as_ref().is_some_and(|name| &*name.text == field)
            };
            if let Some(input) = inputs.iter().find(is_it).filter(|_| name != starts[0]) {
                return Some(input);
            }
            if passes && seen.insert(name) {
                pending.extend(after(name));
            }
        }
        None
    }

    fn chain(&mut self, chain: &'f Chain) {
        for term in chain.0.iter().flat_map(|stage| &stage.terms) {
            if let Term::Group(inner) = term {
                self.chain(inner);
            }
        }
        for pair in chain.0.windows(2) {
            let ends: Vec<_> = pair[0].terms.iter().flat_map(Term::ends).collect();
            self.link(&ends, &pair[1].terms.iter().flat_map(Term::heads).collect_vec());
        }
    }

    fn link(&mut self, from: &[&'f ast::Name], to: &[&'f ast::Name]) {
        // A few successors are enough to find a node that takes the field. Linking all could take quadratic time.
        let to: Rc<[&str]> = to.iter().take(64).map(|name| &*name.text).collect();
        for name in from {
            self.next.entry(&name.text).or_default().push(to.clone());
        }
    }
}
