//! Modules, plugins, and the statements that go with them.

use dfc_grammar::Rule;

use super::cost;
use super::reader::{Open, Reader};
use super::tree::Tree;
use crate::diagnostic::{Diagnostic, Span};
use crate::limits;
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
            let message = format!("blocks are nested deeper than the limit of {}", limits::NESTING);
            self.problems.push(Diagnostic::error(message).at(tree.span()));
            return None;
        }
        let (name, is_plugin) = (tree.get(Rule::name).to_name(), tree.rule() == Rule::plugin);
        let (outer, spent_before) = (std::mem::take(&mut self.file), self.problems.budget.spent());
        self.open.push(Open { docs, name, is_plugin, outer, included: 0, spent_before });
        Some(())
    }

    pub fn end(&mut self, end: Span, depth: usize) -> Option<()> {
        let Some(Open { docs, name, is_plugin, outer, included, spent_before }) =
            (self.open.len() > depth).then(|| self.open.pop()).flatten()
        else {
            self.problems.push(Diagnostic::error("this `end` has no `begin`").at(end));
            return None;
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
            self.problems.push(Diagnostic::error(format!("`{name}` has no `end`")).at(name.span));
            self.end((end..end).into(), depth);
        }
    }

    pub fn external(&mut self, tree: &Tree<'_>) -> Option<()> {
        let inner = tree.children().next_back()?;
        let external = match inner.rule() {
            Rule::node => External::Node(self.node(&inner, Docs::new())?.into()),
            Rule::condition => External::Condition(self.condition(&inner, Docs::new())?),
            Rule::guard => External::Guard(self.guard(&inner, Docs::new())?),
            _ => External::Instance(Self::instance(&inner)),
        };
        self.file.externals.push(external);
        Some(())
    }
}
