//! Reads the wiring statements into one list of successors for each name.

use crate::ir::{EntryKind, Name, NodeKind, Program};
use crate::prelude::*;
use crate::syntax::ast::{Chain, Stage, Term, Tests, Wiring, is_damaged};

/// All that the statements say. Names are indexed as in [`Program::nodes`], with unknown ones after them.
#[derive(Default)]
pub struct Wired {
    pub names: Vec<Wires>,
    pub unknown: Vec<Name>,
    /// The nodes that unknown names probably mean.
    pub misspelt: Vec<VertexId>,
    pub entries: Vec<(EntryKind, VertexId)>,
    /// The built-in `stop`, among the unknown names, if the flow uses it.
    pub stop: Option<usize>,
}

/// All that the statements say about one name.
#[derive(Default)]
pub struct Wires {
    /// The successors of the name. For a named piece, they follow each of its ends.
    pub next: Option<Rc<Targets>>,
    pub handler: Option<Rc<Targets>>,
    pub lines: Vec<Line>,
    pub besides: Vec<Rc<Targets>>,
    pub is_entry: bool,
}

pub struct Line {
    /// `None` if it always matches.
    pub tests: Option<Tests>,
    pub targets: Rc<Targets>,
    pub span: Span,
    ends: Vec<usize>,
}

/// The names that one stage of a chain starts with, less `drop`.
pub struct Targets {
    pub names: Vec<(usize, Span)>,
    pub span: Span,
}

pub fn follow(program: &Program, statements: Vec<Wiring>, damaged: &HashSet<String>, problems: &mut Problems) -> Wired {
    let wired = Wired { names: program.nodes.iter().map(|_| Wires::default()).collect(), ..Wired::default() };
    let mut reader = Reader { program, damaged, problems, wired, unknown: HashMap::new() };
    let mut terminated: Vec<Name> = Vec::new();
    let mut besides = Vec::new();
    for statement in statements {
        match statement {
            Wiring::Chain(kind, chain) => {
                reader.chain(&chain);
                kind.into_iter().for_each(|kind| reader.entry(kind, &chain));
            }
            Wiring::Rule(name, tests, chain) => reader.line(&name, tests, &chain),
            Wiring::Beside(name, chain) => besides.push((name, reader.body(&chain))),
            Wiring::Handle(names, chain) => reader.handle(&names, &chain),
            Wiring::Terminate(names) => terminated.extend(names),
        }
    }
    for name in &terminated {
        reader.terminate(name);
    }
    let terminated: HashSet<&str> = terminated.iter().map(|name| &*name.text).collect();
    for (name, targets) in besides {
        reader.beside(&name, targets, terminated.contains(&*name.text));
    }
    reader.continue_pieces();
    reader.open_outlets();
    reader.wired
}

struct Reader<'a> {
    program: &'a Program,
    damaged: &'a HashSet<String>,
    problems: &'a mut Problems,
    wired: Wired,
    unknown: HashMap<Rc<str>, usize>,
}

impl Reader<'_> {
    fn chain(&mut self, chain: &Chain) {
        for term in chain.0.iter().flat_map(|stage| &stage.terms) {
            match term {
                Term::Name(name) => drop(self.lookup(name)),
                Term::Group(inner) => self.chain(inner),
                Term::Ports(ends) => ends.iter().flatten().for_each(|name| _ = self.lookup(name)),
            }
        }
        for pair in chain.0.windows(2) {
            let targets = self.targets(&pair[1]);
            for end in pair[0].terms.iter().flat_map(Term::ends) {
                match self.lookup_with_successors(end) {
                    Some(index) => drop(self.set_next(index, &targets)),
                    // In `(A -> drop) & B -> C` the `drop` says that C does not follow A.
                    None if pair[0].span != end.span => {}
                    None => {
                        self.problems.push(error!(targets.span, "nothing can follow `{end}`").at(end.span));
                    }
                }
            }
        }
    }

    fn entry(&mut self, kind: EntryKind, chain: &Chain) {
        for name in chain.heads() {
            let Some(index) = self.node(name, &format!("be `{}`", kind.keyword())) else { continue };
            if !std::mem::replace(&mut self.wired.names[index].is_entry, true) {
                self.wired.entries.push((kind, VertexId::new(index)));
            }
        }
    }

    fn line(&mut self, name: &Name, tests: Option<Tests>, chain: &Chain) {
        let targets = self.body(chain);
        let ends = chain.ends().into_iter().filter_map(|end| self.lookup_with_successors(end)).collect();
        let span = name.span.to(tests.as_ref().map_or(name.span, |tests| tests.span));
        let tests = tests.filter(|tests| tests.value.iter().any(Option::is_some));
        let Some(index) = self.lookup(name) else { return };
        let lines = &mut self.wired.names[index].lines;
        match lines.last().filter(|last| last.tests.is_none()) {
            Some(last) => self.problems.push(
                Diagnostic::warning(format!("this line of `{name}` is never tried"))
                    .at(span)
                    .label(last.span, "this one takes every event")
                    .help(format!("to run both, write `{name} &= ...;`")),
            ),
            None => lines.push(Line { tests, targets, span, ends }),
        }
    }

    fn beside(&mut self, name: &Name, targets: Rc<Targets>, is_terminated: bool) {
        match self.lookup_with_successors(name) {
            Some(index) if !self.has_function(index) => self.wired.names[index].besides.push(targets),
            Some(index) if is_terminated => {
                let earlier = self.wired.names[index].next.iter().flat_map(|next| &next.names);
                let names = earlier.chain(&targets.names).copied().collect();
                self.wired.names[index].next = Some(Rc::new(Targets { names, span: targets.span }));
            }
            _ if is_damaged(&name.text, self.damaged) => {}
            _ => self.problems.push(
                error!(name.span, "`{name}` has no rule for `&=` to add to")
                    .help("to give a node several successors, write `A -> B & C;`"),
            ),
        }
    }

    fn handle(&mut self, names: &[Name], chain: &Chain) {
        let targets = self.body(chain);
        for name in names {
            let Some(index) = self.node(name, "fail") else { continue };
            let first = self.wired.names[index].handler.get_or_insert_with(|| targets.clone());
            if !first.is_same(&targets) {
                let help =
                    format!("to run both, write `handle error {name} -> {};`", first.and(&targets, self.program));
                let diagnostic = error!("`{name}` has two different handlers").label(targets.span, "a second one here");
                self.problems.push(diagnostic.label(first.span, "the first here").help(help));
            }
        }
    }

    fn terminate(&mut self, name: &Name) {
        let Some(index) = self.lookup_with_successors(name) else { return };
        let targets = Rc::new(Targets { names: Vec::new(), span: name.span });
        if !self.has_function(index) && self.wired.names[index].lines.is_empty() {
            self.wired.names[index].lines.push(Line { tests: None, targets, span: name.span, ends: Vec::new() });
        } else {
            self.set_next(index, &targets);
        }
    }

    /// Hands what follows each named piece to its ends, which may be pieces too.
    fn continue_pieces(&mut self) {
        let mut pending: Vec<usize> = (0..self.wired.names.len()).rev().collect();
        while let Some(piece) = pending.pop() {
            let Wires { next: Some(targets), lines, .. } = &self.wired.names[piece] else { continue };
            let targets = targets.clone();
            let ends: Vec<usize> = lines.iter().flat_map(|line| line.ends.iter().copied()).collect();
            pending.extend(ends.into_iter().filter(|&end| self.set_next(end, &targets)));
        }
    }

    /// The `Out` of a module that is used as one node leads to what follows the instance.
    fn open_outlets(&mut self) {
        for (node, wires) in self.program.nodes.iter().zip(&mut self.wired.names) {
            let is_outlet = matches!(node.kind, NodeKind::Router(_)) && self.program.parts.is_outlet(&node.name.text);
            if let Some(targets) = wires.next.clone().filter(|_| is_outlet && wires.lines.is_empty()) {
                wires.lines.push(Line { tests: None, span: targets.span, targets, ends: Vec::new() });
            }
        }
    }

    /// Whether `index` had no successors before.
    fn set_next(&mut self, index: usize, targets: &Rc<Targets>) -> bool {
        let Some(first) = &self.wired.names[index].next else {
            self.wired.names[index].next = Some(targets.clone());
            return true;
        };
        let node = self.program.nodes.get(index).filter(|node| !is_damaged(&node.name.text, self.damaged));
        if let Some(node) = node.filter(|_| !first.is_same(targets)) {
            let name = &node.name;
            let (earlier, later) = (first.span.min(targets.span), first.span.max(targets.span));
            let diagnostic = if name.text.starts_with("final ") {
                error!("`{name}` has two different lists of successors")
                    .help(format!("write `{name} -> {};`", first.and(targets, self.program)))
            } else if self.has_function(index) {
                let both = first.and(targets, self.program);
                error!("`{name}` has two different lists of successors")
                    .help(format!("to send every event both ways, write `{name} -> {both};`"))
                    .help(format!("to keep two paths apart, declare an alias for one: `node {name}2 = {name};`"))
            } else {
                error!("`{name}` is used with two different continuations")
                    .note("a named piece is one part of the graph, so all its events go on the same way")
                    .help("join the continuations with `&`, or write a second piece from aliases of its nodes")
            };
            self.problems
                .push(diagnostic.label(later, format!("this follows `{name}`")).label(earlier, "and so does this"));
        }
        false
    }

    fn body(&mut self, chain: &Chain) -> Rc<Targets> {
        self.chain(chain);
        self.targets(&chain.0[0])
    }

    fn targets(&mut self, stage: &Stage) -> Rc<Targets> {
        let heads = stage.terms.iter().flat_map(Term::heads);
        let names = heads.filter_map(|name| Some((self.lookup(name)?, name.span)));
        Rc::new(Targets { names: names.collect(), span: stage.span })
    }

    /// Looks up a name that must have a function in order to do `what`.
    fn node(&mut self, name: &Name, what: &str) -> Option<usize> {
        let index = self.lookup_with_successors(name);
        let index = index.filter(|&index| self.has_function(index) || index >= self.program.nodes.len());
        if index.is_none() {
            let diagnostic = error!(name.span, "`{name}` has no function, so it cannot {what}");
            self.problems.push(diagnostic.help("name a node here"));
        }
        index
    }

    fn has_function(&self, index: usize) -> bool {
        self.program.nodes.get(index).is_some_and(|node| matches!(node.kind, NodeKind::Function(_)))
    }

    /// `None` is one of the built-in sinks.
    fn lookup_with_successors(&mut self, name: &Name) -> Option<usize> {
        self.lookup(name).filter(|&index| Some(index) != self.wired.stop)
    }

    /// `None` is `drop`.
    fn lookup(&mut self, name: &Name) -> Option<usize> {
        if &*name.text == "drop" {
            return None;
        }
        if let Some(&index) = self.program.node_by_name.get(&name.text).or(self.unknown.get(&name.text)) {
            return Some(index);
        }
        let is_damaged = is_damaged(&name.text, self.damaged);
        if &*name.text == "stop" && !is_damaged {
            self.wired.stop = Some(self.wired.names.len());
        } else if self.program.parts.generic_nodes.contains(&name.text) {
            let diagnostic = error!(name.span, "`{name}` is generic, so only its instances can be wired");
            self.problems.push(diagnostic.help(format!("declare one, as in `node My{0} = {0}<...>;`", name.local())));
        } else if !is_damaged {
            let known = self.program.nodes.iter().map(|node| &*node.name.text).chain(["drop", "stop"]);
            let diagnostic = error!(name.span, "no node is named `{name}`");
            let meant = self.problems.closest(&name.text, known);
            let vertex = meant.and_then(|meant| self.program.node_by_name.get(meant)).copied().map(VertexId::new);
            self.wired.misspelt.extend(vertex);
            self.problems.push(diagnostic.did_you_mean(meant));
        }
        self.unknown.insert(name.text.clone(), self.wired.names.len());
        self.wired.unknown.push(name.clone());
        self.wired.names.push(Wires::default());
        Some(self.wired.names.len() - 1)
    }
}

impl Targets {
    /// `A & B`, for a message that offers both lists as one.
    fn and(&self, other: &Self, program: &Program) -> String {
        let nodes = self.names.iter().chain(&other.names).filter_map(|&(index, _)| program.nodes.get(index));
        nodes.map(|node| &*node.name.text).join(" & ")
    }

    fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.names.iter().map(|name| name.0).eq(other.names.iter().map(|name| name.0))
    }
}
