//! Follows a field through the wiring of one copy, to find the nodes at which it has to be renamed.

use crate::prelude::*;
use crate::syntax::ast::{Chain, Field, File, Name, Term, Wiring};

/// The fields that a name takes and gives.
#[derive(Clone, Default)]
pub struct Vertex {
    pub inputs: BTreeSet<Rc<str>>,
    pub outputs: BTreeSet<Rc<str>>,
    /// Whether the fields that reach it go on.
    pub passes: bool,
}

/// The ways that a field can take through a copy.
#[derive(Default)]
pub struct Paths {
    pub vertices: HashMap<Rc<str>, Vertex>,
    /// The names that an event reaches next, and those that it reaches with the fields that came, through a rule or a failure.
    next: HashMap<Rc<str>, Vec<Rc<str>>>,
    unchanged: HashMap<Rc<str>, Vec<Rc<str>>>,
}

impl Paths {
    pub fn of(file: &File) -> Self {
        let mut paths = Self::default();
        let names = |fields: &[Field]| -> BTreeSet<_> {
            fields.iter().filter(|it| !it.is_store()).flat_map(|it| &it.name).map(|it| it.text.clone()).collect()
        };
        for node in &file.nodes {
            let passes = node.rest.is_some() || node.is_abstract;
            let outputs = if node.is_abstract { BTreeSet::new() } else { names(&node.outputs) };
            paths.vertices.insert(node.name.text.clone(), Vertex { inputs: names(&node.inputs), outputs, passes });
        }
        for it in &file.aggregates {
            let made = it.keys.iter().chain(&it.values).filter(|it| it.value.is_some()).map(|it| it.name.text.clone());
            paths.vertices.insert(
                it.name.text.clone(),
                Vertex { inputs: names(&it.inputs), outputs: made.collect(), passes: true },
            );
        }
        // An alias has the function of its original, so a field that either takes is renamed for both.
        let original: HashMap<_, _> = file.aliases.iter().map(|it| (&it.name.text, &it.original.text)).collect();
        let text = |name: &Name| Rc::clone(original.get(&name.text).unwrap_or(&&name.text));
        let (mut arrows, mut ends) = (Vec::new(), HashMap::<Rc<str>, Vec<Rc<str>>>::new());
        for wiring in &file.wiring {
            let (names, chain) = match wiring {
                Wiring::Chain(_, chain) => (&[][..], chain),
                Wiring::Rule(name, _, chain) | Wiring::Beside(name, chain) => (std::slice::from_ref(name), chain),
                Wiring::Handle(names, chain) => (&names[..], chain),
                Wiring::Terminate(_) => continue,
            };
            names.iter().for_each(|name| {
                paths.unchanged.entry(text(name)).or_default().extend(chain.heads().into_iter().map(text));
            });
            if let Wiring::Rule(name, tests, _) = wiring {
                ends.entry(text(name)).or_default().extend(chain.ends().into_iter().map(text));
                let tested = tests
                    .iter()
                    .flat_map(|it| &it.value)
                    .flatten()
                    .flat_map(|it| rust::free_names(it.syntax.to_token_stream()));
                let router = paths.vertices.entry(text(name)).or_default();
                router.outputs.clear();
                router.inputs.extend(tested.map(Rc::from));
            }
            each_arrow(chain, &mut |from, to| arrows.push((text(from), text(to))));
        }
        // What follows a named piece follows its ends.
        let mut seen = HashSet::new();
        while let Some((from, to)) = arrows.pop() {
            match ends.get(&from) {
                _ if !seen.insert((from.clone(), to.clone())) => {}
                Some(ends) => arrows.extend(ends.iter().map(|end| (end.clone(), to.clone()))),
                None => paths.next.entry(from).or_default().push(to),
            }
        }
        paths
    }

    pub fn after(&self, name: &str) -> Vec<Rc<str>> {
        self.next.get(name).cloned().unwrap_or_default()
    }

    /// The names that a `field` comes to unchanged, if it comes to those that are `pending`.
    pub fn spread(&self, mut pending: Vec<Rc<str>>, field: &str) -> HashSet<Rc<str>> {
        let mut reached = HashSet::new();
        while let Some(name) = pending.pop() {
            if reached.insert(name.clone()) {
                let passes = self.vertices.get(&name).is_none_or(|it| it.passes && !it.outputs.contains(field));
                pending.extend(self.after(&name).into_iter().filter(|_| passes));
                pending.extend(self.unchanged.get(&name).into_iter().flatten().cloned());
            }
        }
        reached
    }
}

fn each_arrow(Chain(stages): &Chain, visit: &mut impl FnMut(&Name, &Name)) {
    for (from, to) in stages.iter().tuple_windows() {
        let heads = to.terms.iter().flat_map(Term::heads).collect_vec();
        from.terms.iter().flat_map(Term::ends).cartesian_product(heads).for_each(|(end, head)| visit(end, head));
    }
    for term in stages.iter().flat_map(|stage| &stage.terms) {
        if let Term::Group(inner) = term {
            each_arrow(inner, visit);
        }
    }
}
