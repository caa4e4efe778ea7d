//! Rewrites the wiring that names an array, or a module that is used as one node, into wiring between plain names.

use super::generics::Sizes;
use super::rename::in_chain;
use super::spread::join_array;
use crate::prelude::*;
use crate::syntax::ast::{Chain, EntryKind, File, Name, Stage, Term, Wiring};

/// The names that stand for something else in the wiring.
#[derive(Default)]
pub struct Ports {
    pub arrays: HashMap<Rc<str>, Array>,
    pub modules: HashMap<Rc<str>, Module>,
}

pub struct Array {
    pub length: usize,
    /// The names of the fields that each instance gives.
    pub outputs: HashSet<Rc<str>>,
}

/// A module that is used as one node.
pub struct Module {
    /// Where its events go first: to `In` or, if that only hands them to one name, to that name.
    pub entry: Option<Rc<str>>,
    pub has_out: bool,
    /// Its nodes that can fail and that it has no handler for.
    pub failing: Vec<Rc<str>>,
}

struct Rewriter<'a> {
    ports: &'a Ports,
    /// Its wiring is that which has been rewritten so far.
    file: &'a mut File,
    sizes: &'a Sizes,
    problems: &'a mut Problems,
    /// The `In` of each module that is an entry, with the kind of entry and the place of its statement in the wiring.
    entries: Vec<(Name, EntryKind, usize)>,
}

impl Ports {
    pub fn rewrite(&self, file: &mut File, sizes: &Sizes, problems: &mut Problems) -> Fallible<()> {
        if self.arrays.is_empty() && self.modules.is_empty() {
            return Ok(());
        }
        let statements = std::mem::take(&mut file.wiring);
        let mut rewriter = Rewriter { ports: self, file, sizes, problems, entries: Vec::new() };
        statements.into_iter().try_for_each(|statement| rewriter.statement(statement))?;
        rewriter.start_modules()?;
        let shuffles = std::mem::take(&mut file.shuffles).into_iter().flat_map(|shuffle| {
            self.elements(&shuffle.node)
                .into_iter()
                .map(move |node| crate::syntax::ast::Shuffle { node, ..shuffle.clone() })
        });
        file.shuffles = shuffles.collect();
        Ok(())
    }

    /// Takes out each `In` that all events go past, unless the flow names it itself.
    pub fn remove_idle_entries(&self, file: &mut File) {
        let mut idle: HashSet<Rc<str>> = self.modules.keys().map(|module| format!("{module}.In").into()).collect();
        for chain in
            file.wiring.iter_mut().filter_map(|statement| statement.parts().1).filter(|_| !self.modules.is_empty())
        {
            in_chain(chain, &mut |name, _| _ = idle.remove(&name.text));
        }
        for statement in &mut file.wiring {
            if let Wiring::Rule(name, None, chain) = statement
                && idle.contains(&name.text)
                && self.is_passed_by(name)
            {
                *statement = Wiring::Chain(None, chain.clone());
            }
        }
    }

    fn is_passed_by(&self, entry: &Name) -> bool {
        self.modules.get(entry.text.trim_end_matches(".In")).is_some_and(|it| it.entry.as_ref() != Some(&entry.text))
    }

    fn has(&self, name: &Name) -> bool {
        self.arrays.contains_key(&name.text) || self.modules.contains_key(&name.text)
    }

    fn is_in(&self, Chain(stages): &Chain) -> bool {
        stages.iter().flat_map(|stage| &stage.terms).any(|term| match term {
            Term::Name(name) => self.has(name),
            Term::Group(inner) => self.is_in(inner),
            Term::Ports(_) => false,
        })
    }

    /// Each instance of an array, or else the name itself.
    fn elements(&self, name: &Name) -> Vec<Name> {
        let each = |it: &Array| (0..it.length).map(|index| Name::new(format!("{name}[{index}]"), name.span)).collect();
        self.arrays.get(&name.text).map_or_else(|| vec![name.clone()], each)
    }

    /// Where events enter each of the `names`, or with `is_out` where they leave.
    fn ends<'n>(&self, names: impl IntoIterator<Item = &'n Name>, is_out: bool) -> Fallible<Vec<Name>> {
        let end = |name: Name| match self.modules.get(&name.text) {
            None => Ok(name),
            Some(it) if is_out && it.has_out => Ok(Name::new(format!("{name}.Out"), name.span)),
            Some(Module { entry: Some(entry), .. }) if !is_out => Ok(Name::new(entry.clone(), name.span)),
            Some(_) if is_out => Err(error!(name.span, "nothing can follow `{name}`, since its module has no `Out`")),
            Some(_) => Err(error!(name.span, "no event can enter `{name}`, since its module has no `In`")),
        };
        names.into_iter().flat_map(|name| self.elements(name)).map(end).collect()
    }

    /// The same for the ends that there are. A sink has no `Out`, and a module with a source of its own needs no `In`.
    fn any_ends(&self, names: &[&Name], is_out: bool) -> Vec<Name> {
        names.iter().flat_map(|name| self.ends([*name], is_out).unwrap_or_default()).collect()
    }
}

impl Module {
    /// Each predecessor of a node may give a field in a type of its own, which a router between them would not allow.
    pub fn entry_of(name: &Name, body: &File) -> Rc<str> {
        let entry: Rc<str> = format!("{name}.In").into();
        let lines = body
            .wiring
            .iter()
            .filter(|it| matches!(it, Wiring::Rule(name, ..) | Wiring::Beside(name, _) if name.text == entry));
        match lines.exactly_one() {
            Ok(Wiring::Rule(_, None, chain)) if body.nodes.iter().all(|node| node.name.text != entry) => {
                chain.heads().into_iter().exactly_one().map_or(entry, |head| head.text.clone())
            }
            _ => entry,
        }
    }
}

fn stage(names: Vec<Name>, span: Span) -> Stage {
    Stage { terms: names.into_iter().map(Term::Name).collect(), span }
}

impl Rewriter<'_> {
    fn statement(&mut self, mut statement: Wiring) -> Fallible<()> {
        let (ports, (names, chain)) = (self.ports, statement.parts());
        let named = names.iter().find(|name| ports.has(name)).cloned();
        let Some(chain) = chain.filter(|chain| named.is_some() || ports.is_in(chain)).cloned() else {
            if let Wiring::Terminate(names) = &mut statement {
                *names = ports.any_ends(&names.iter().collect_vec(), true);
            }
            self.file.wiring.push(statement);
            return Ok(());
        };
        let kind = if let Wiring::Chain(kind, _) = statement { kind } else { None };
        let whole = || -> Fallible<Chain> {
            let ends = [ports.ends(chain.heads(), false)?, ports.any_ends(&chain.ends(), true)];
            Ok(Chain(vec![Stage { terms: vec![Term::Ports(ends)], span: chain.0[0].span }]))
        };
        match (statement, named) {
            (Wiring::Handle(names, _), _) => names.iter().try_for_each(|name| self.handle(name, &chain.0[0]))?,
            (_, Some(name)) => bail!(name.span, "`{name}` is an instance, so it cannot have a rule"),
            (Wiring::Rule(name, tests, _), _) => self.file.wiring.push(Wiring::Rule(name, tests, whole()?)),
            (Wiring::Beside(name, _), _) => self.file.wiring.push(Wiring::Beside(name, whole()?)),
            (Wiring::Chain(Some(kind), _), _) => {
                for head in ports.any_ends(&chain.heads(), false) {
                    self.entries.push((head.clone(), kind, self.file.wiring.len()));
                    self.file.wiring.push(Wiring::Chain(Some(kind), Chain(vec![stage(vec![head.clone()], head.span)])));
                }
            }
            _ => {}
        }
        self.arrows(&chain, kind)
    }

    /// Adds a statement for each name in `chain` that has successors there. That of a head keeps the `kind` of entry, since
    /// `final` picks an exit of an aggregate.
    fn arrows(&mut self, chain @ Chain(stages): &Chain, kind: Option<EntryKind>) -> Fallible<()> {
        for (from, to) in stages.iter().tuple_windows() {
            for end in from.terms.iter().flat_map(Term::ends) {
                let kind =
                    kind.filter(|_| !self.ports.has(end) && chain.heads().iter().any(|head| std::ptr::eq(*head, end)));
                // As with `drop`, a sink in a group says that nothing follows its branch.
                let ends = self
                    .ports
                    .ends([end], true)
                    .or_else(|it| if end.span == from.span { Err(it) } else { Ok(Vec::new()) })?;
                for (end, targets) in ends.into_iter().zip(self.targets(end, to)?) {
                    self.file.wiring.push(Wiring::Chain(kind, Chain(vec![stage(vec![end], from.span), targets])));
                }
            }
        }
        for (index, term) in
            stages.iter().enumerate().flat_map(|(index, stage)| stage.terms.iter().map(move |it| (index, it)))
        {
            if let Term::Group(inner) = term {
                self.arrows(inner, kind.filter(|_| index == 0))?;
            }
        }
        Ok(())
    }

    /// The successors in `to` of each instance of `from`.
    fn targets(&mut self, from: &Name, to: &Stage) -> Fallible<Vec<Stage>> {
        let array = self.ports.arrays.get(&from.text);
        let mut targets = vec![Vec::new(); array.map_or(1, |it| it.length)];
        for head in to.terms.iter().flat_map(Term::heads) {
            let heads = self.ports.ends([head], false)?;
            let paired = match (array, self.ports.arrays.get(&head.text)) {
                (Some(one), Some(other)) if one.length != other.length => {
                    let diagnostic = error!("`{from}` and `{head}` are arrays of different lengths")
                        .label(head.span, format!("this has {} instances", other.length))
                        .label(from.span, format!("this has {}", one.length));
                    return Err(diagnostic.note("two arrays are wired index to index"));
                }
                (Some(_), Some(_)) => Some(heads.clone()),
                (Some(Array { length, outputs }), None) => {
                    join_array(self.file, [from, head], (*length, outputs), &|it| (self.sizes)(it, self.problems))?
                }
                _ => None,
            };
            match paired {
                Some(heads) => targets.iter_mut().zip(heads).for_each(|(own, head)| own.push(head)),
                None => targets.iter_mut().for_each(|own| own.extend(heads.clone())),
            }
            self.problems
                .budget
                .spend(targets.len() * heads.len() * size_of::<Term>() / 8, head.span)
                .ok_or_else(Diagnostic::already_reported)?;
        }
        Ok(targets.into_iter().map(|names| stage(names, to.span)).collect())
    }

    fn handle(&mut self, name: &Name, handlers: &Stage) -> Fallible<()> {
        for (element, handlers) in self.ports.elements(name).into_iter().zip(self.targets(name, handlers)?) {
            let failing = match self.ports.modules.get(&element.text) {
                Some(module) => module.failing.iter().map(|node| Name::new(node.clone(), name.span)).collect(),
                None => vec![element],
            };
            if failing.is_empty() {
                let diagnostic = Diagnostic::warning(format!("`{name}` has no failure that it does not handle itself"));
                self.problems.push(diagnostic.label(name.span, "so this has no effect"));
            }
            self.file.wiring.push(Wiring::Handle(failing, Chain(vec![handlers])));
        }
        Ok(())
    }

    /// Only a node with a function can start events. So where a module is an entry, the nodes that its `In` leads to are.
    fn start_modules(&mut self) -> Fallible<()> {
        let is_port = |name: &Name| name.text.strip_suffix(".In").is_some_and(|it| self.ports.modules.contains_key(it));
        let wiring = &mut self.file.wiring;
        let rules = wiring.iter().enumerate().filter_map(|(index, it)| {
            if let Wiring::Rule(name, ..) = it { Some((name.text.clone(), index)) } else { None }
        });
        let mut rules = rules.into_group_map();
        for (port, kind, index) in std::mem::take(&mut self.entries) {
            let (mut pending, mut heads, span) = (vec![port.clone()], Vec::new(), port.span);
            while let Some(name) = pending.pop() {
                let Some(lines) = rules.remove(&name.text).filter(|_| is_port(&name)) else {
                    heads.push(Name { span, ..name });
                    continue;
                };
                let (Wiring::Rule(_, None, chain), [_]) = (wiring[lines[0]].clone(), &lines[..]) else {
                    bail!(span, "`{name}` is a choice, so its module cannot be `{}`", kind.keyword());
                };
                pending.extend(chain.heads().into_iter().rev().cloned());
                wiring[lines[0]] = Wiring::Chain(None, chain);
                self.file.nodes.retain(|node| node.name.text != name.text);
            }
            wiring[index] = Wiring::Chain(Some(kind), Chain(vec![stage(heads, span)]));
        }
        Ok(())
    }
}
