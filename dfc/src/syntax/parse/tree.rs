use dfc_grammar::{FlowParser, Rule};
use pest::Parser;
use pest::iterators::Pair;

use crate::prelude::*;
use crate::syntax::ast::{Docs, Name};

/// A node of pest's tree that knows where its statement begins in the file.
#[derive(Clone)]
pub struct Tree<'t> {
    pair: Pair<'t, Rule>,
    base: usize,
}

impl<'t> Tree<'t> {
    pub fn new(pair: Pair<'t, Rule>, base: usize) -> Self {
        Self { pair, base }
    }

    pub fn rule(&self) -> Rule {
        self.pair.as_rule()
    }

    pub fn text(&self) -> &'t str {
        self.pair.as_str()
    }

    /// Ends at the last token: pest's own span includes the space before an optional part that is absent.
    pub fn span(&self) -> Span {
        let own = Span::from(self.base + self.pair.as_span().start()..self.base + self.pair.as_span().end());
        self.children().next_back().map_or(own, |last| own.to(last.span()))
    }

    pub fn children(&self) -> impl DoubleEndedIterator<Item = Tree<'t>> + use<'t> {
        let base = self.base;
        self.pair.clone().into_inner().map(move |pair| Tree { pair, base })
    }

    /// The rule and the text of everything in it, at any depth.
    pub fn descendants(&self) -> impl Iterator<Item = (Rule, &'t str)> + use<'t> {
        self.pair.clone().into_inner().flatten().map(|pair| (pair.as_rule(), pair.as_str()))
    }

    /// The tokens, each with the part of the statement that it is directly in.
    pub fn leaves(&self) -> Vec<(Rule, Self)> {
        let of =
            |child: Self| if child.children().next().is_some() { child.leaves() } else { vec![(self.rule(), child)] };
        self.children().flat_map(of).collect()
    }

    pub fn all(&self, rule: Rule) -> impl Iterator<Item = Tree<'t>> + use<'t> {
        self.children().filter(move |child| child.rule() == rule)
    }

    pub fn find(&self, rule: Rule) -> Option<Tree<'t>> {
        self.all(rule).next()
    }

    /// A child that the grammar always gives.
    pub fn get(&self, rule: Rule) -> Tree<'t> {
        self.find(rule).unwrap_or_else(|| unreachable!("every {:?} has a {rule:?}", self.rule()))
    }

    pub fn to_name(&self) -> Name {
        Name { text: self.text().replace("r#", "").into(), span: self.span() }
    }
}

/// Applies a rule that matches any text, if only emptily.
pub fn scan(rule: Rule, text: &str, offset: usize) -> Tree<'_> {
    let pair = FlowParser::parse(rule, &text[offset..]).ok().and_then(|mut pairs| pairs.next());
    Tree::new(pair.unwrap_or_else(|| unreachable!("{rule:?} cannot fail")), offset)
}

/// The doc comments from `offset` on, and where the next token starts.
pub fn leading(text: &str, offset: usize) -> (Docs, usize) {
    let leading = scan(Rule::leading, text, offset);
    let mut docs = Docs::new();
    for comment in leading.children() {
        let body = &comment.text()[3..];
        if comment.rule() == Rule::doc_line {
            docs.push(body.to_owned());
        } else {
            let lines = body[..body.len() - 2].trim().lines().map(str::trim_start);
            docs.extend(lines.map(|line| line.strip_prefix('*').map_or_else(|| format!(" {line}"), str::to_owned)));
        }
    }
    (docs, offset + leading.text().len())
}
