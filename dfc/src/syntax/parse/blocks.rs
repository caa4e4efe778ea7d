//! Modules, plugins, and the statements that go with them.

use dfc_grammar::Rule;

use super::{Open, Reader, Tree, cost};
use crate::prelude::*;
use crate::syntax::ast::{Block, Docs, External, Instance};

impl Reader<'_> {
    pub fn instance(tree: &Tree<'_>) -> Instance {
        let share = |share: Tree<'_>| {
            let mut names = share.all(Rule::path).map(|name| name.to_name());
            names.next().zip(names.next())
        };
        let shares = tree.all(Rule::share).filter_map(share).collect();
        Instance { module: tree.get(Rule::name).to_name(), name: tree.get(Rule::path).to_name(), shares }
    }

    pub fn begin(&mut self, tree: &Tree<'_>, docs: Docs) -> Option<()> {
        if self.open.len() == limits::NESTING {
            self.problems.push(error!(tree.span(), "blocks are nested deeper than the limit of {}", limits::NESTING));
            return None;
        }
        let (name, is_plugin) = (tree.get(Rule::name).to_name(), tree.rule() == Rule::plugin);
        let (outer, spent_before) = (std::mem::take(&mut self.file), self.problems.budget.spent());
        self.open.push(Open { docs, name, is_plugin, outer, included: 0, spent_before });
        Some(())
    }

    pub fn end(&mut self, end: Span, depth: usize) -> Option<()> {
        let innermost = (self.open.len() > depth).then(|| self.open.pop()).flatten();
        let Some(Open { docs, name, is_plugin, outer, included, spent_before }) = innermost else {
            return self.problems.refuse(error!(end, "this `end` has no `begin`"));
        };
        let mut body = std::mem::replace(&mut self.file, outer);
        self.file.modules.append(&mut body.modules);
        self.file.plugins.append(&mut body.plugins);
        self.file.damaged.extend(body.damaged.drain());
        self.file.lost_items.extend(body.lost_items.drain());
        let blocks = if is_plugin { &mut self.file.plugins } else { &mut self.file.modules };
        let own_text = &self.text[name.span.start..end.end];
        let cost = self.problems.budget.spent() - spent_before + cost::of_text(own_text);
        blocks.push(Block { docs, bytes: own_text.len() + included, cost, name, body });
        Some(())
    }

    /// A block ends in the file that it begins in.
    pub fn end_open_blocks(&mut self, depth: usize, end: usize) {
        while let Some(Open { name, .. }) = self.open.get(depth..).and_then(<[Open]>::last) {
            self.problems.push(error!(name.span, "`{name}` has no `end`"));
            self.end((end..end).into(), depth);
        }
    }

    pub fn declaration(&mut self, tree: &Tree<'_>, docs: Docs) -> Option<External> {
        Some(match tree.rule() {
            Rule::node => External::Node(self.node(tree, docs)?.into()),
            Rule::condition => External::Condition(self.condition(tree, docs)?),
            Rule::guard => External::Guard(self.guard(tree, docs)?),
            _ => External::Instance(Self::instance(tree)),
        })
    }
}
