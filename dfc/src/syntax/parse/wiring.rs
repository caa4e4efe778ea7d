//! Statements that wire nodes together.

use crate::syntax::ast::{Name, Timer};
use dfc_grammar::{FlowParser, Rule};
use pest::Parser;

use super::{Reader, Tree, embedded, tree};
use crate::prelude::*;
use crate::syntax::ast::{Chain, EntryKind, Spanned, Stage, Term, Tests, Wiring};

impl Reader<'_> {
    pub fn wiring(&mut self, tree: &Tree<'_>) -> Option<()> {
        let names = || tree.all(Rule::path).map(|name| name.to_name());
        let body = || chain(&tree.get(Rule::chain));
        let wiring = match tree.rule() {
            Rule::line => {
                let tests = match tree.find(Rule::tests) {
                    Some(tests) => Some(self.tests(&tests)?),
                    None => None,
                };
                Wiring::Rule(names().next()?, tests, body())
            }
            Rule::beside => Wiring::Beside(names().next()?, body()),
            Rule::handle => {
                if let Some(clause) = tree.find(Rule::retry) {
                    let retries: Fallible<Vec<_>> = names().map(|node| super::waiting::retry(&clause, node)).collect();
                    self.file.retries.extend(self.problems.ok(retries)?);
                }
                if tree.find(Rule::chain).is_none() {
                    return Some(());
                }
                self.problems.ok(single_stage(self.text, tree))?;
                Wiring::Handle(names().collect(), body())
            }
            Rule::terminate => Wiring::Terminate(names().collect()),
            Rule::timer => Wiring::Chain(None, self.timer(tree, body())?),
            _ => Wiring::Chain(tree.find(Rule::entry_keyword).as_ref().map(entry_kind), body()),
        };
        self.file.wiring.push(wiring);
        Some(())
    }

    /// Declares a timer, and puts it before the `chain` that it fires.
    fn timer(&mut self, tree: &Tree<'_>, mut chain: Chain) -> Option<Chain> {
        let period = self.problems.ok(super::time::length(&tree.get(Rule::duration)))?;
        let (first, span) = (chain.heads()[0].text.replace(['.', '['], " "), tree.get(Rule::every_keyword).span());
        let of = format!("of {}", first.replace(']', ""));
        let name = match self.file.timers.iter().filter(|it| it.name.text.ends_with(&of)).count() {
            0 => format!("timer {of}"),
            earlier => format!("timer {} {of}", earlier + 1),
        };
        let name = Name::new(name, span.to(period.span));
        chain.0.insert(0, Stage { terms: vec![Term::Name(name.clone())], span: name.span });
        self.file.timers.push(Timer { name, period });
        Some(chain)
    }

    /// Keeps the faulty statement at `start` if it lacks only its `;`. It ends where the text does.
    ///
    /// Of any other entry it keeps the first stage, since being an entry changes what a node may declare.
    pub fn unended(&mut self, text: &str, start: usize) {
        let pair = FlowParser::parse(Rule::unended, &text[start..]).ok().and_then(|mut pairs| pairs.next());
        let is_whole =
            |tree: &Tree<'_>| tree.text().contains("->") && tree::leading(text, tree.span().end).1 == text.len();
        let Some(tree) = pair.map(|pair| Tree::new(pair, start)) else { return };
        if is_whole(&tree) {
            self.wiring(&tree);
        } else if let Some(keyword) = tree.find(Rule::entry_keyword) {
            let Chain(mut stages) = chain(&tree.get(Rule::chain));
            stages.truncate(1);
            self.file.wiring.push(Wiring::Chain(Some(entry_kind(&keyword)), Chain(stages)));
        }
    }

    fn tests(&mut self, tree: &Tree<'_>) -> Option<Tests> {
        let tests: Vec<_> = (tree.children())
            .filter_map(|child| match child.rule() {
                Rule::wildcard => Some(Some(None)),
                Rule::expression => Some(self.problems.ok(embedded::expression(&child)).map(Some)),
                _ => None,
            })
            .collect();
        Some(Spanned { value: tests.into_iter().collect::<Option<_>>()?, span: tree.span() })
    }
}

fn entry_kind(keyword: &Tree<'_>) -> EntryKind {
    match keyword.text() {
        "initial" => EntryKind::Initial,
        "door" => EntryKind::Door,
        "final" => EntryKind::Final,
        "checkpoint" => EntryKind::Checkpoint,
        _ => EntryKind::Source,
    }
}

fn chain(tree: &Tree<'_>) -> Chain {
    let term = |child: Tree<'_>| match child.rule() {
        Rule::path => Some(Term::Name(child.to_name())),
        Rule::chain => Some(Term::Group(chain(&child))),
        _ => None,
    };
    let stage = |stage: Tree<'_>| Stage { terms: stage.children().filter_map(term).collect(), span: stage.span() };
    Chain(tree.all(Rule::stage).map(stage).collect())
}

/// In OFlux `handle error A -> B -> H` names a path of failing nodes, but it reads as a handler with a successor.
fn single_stage(text: &str, handle: &Tree<'_>) -> Fallible<()> {
    let chain = handle.get(Rule::chain);
    let stages: Vec<&str> = chain.all(Rule::stage).map(|stage| &text[stage.span().range()]).collect();
    let [first, .., last] = stages.as_slice() else { return Ok(()) };
    let failing = handle.all(Rule::path).map(|name| name.text()).join(", ");
    let (path, successors) = (stages[..stages.len() - 1].join(", "), stages.join(" -> "));
    Err(error!("`handle error` takes one arrow")
        .label(chain.span(), "this could mean two things")
        .help(format!("if `{last}` handles them all, write `handle error {failing}, {path} -> {last};`"))
        .help(format!("if `{first}` is the handler, write `handle error {failing} -> {first}; {successors};`")))
}
