//! Modules, plugins, and the statements that go with them.

use dfc_grammar::Rule;

use super::{Open, Reader, Tree, cost};
use crate::prelude::*;
use crate::syntax::ast::{Block, Docs, External};

impl Reader<'_> {
    /// Reads each file that an `import` names, apart from the file that imports it. `None` if one cannot be read.
    pub fn library(&mut self, tree: &Tree<'_>) -> Option<()> {
        for imported in tree.all(Rule::imported) {
            let file = self.problems.ok(self.source.included(imported.span()))?;
            self.file.imported.push((imported.all(Rule::name).last()?.to_name(), file));
            if !self.libraries.iter().any(|library| library.0 == file) {
                let outer =
                    (std::mem::take(&mut self.file), std::mem::take(&mut self.open), std::mem::take(&mut self.seen));
                self.read(file)?;
                self.libraries.push((file, std::mem::take(&mut self.file)));
                (self.file, self.open, self.seen) = outer;
            }
        }
        Some(())
    }

    pub fn begin(&mut self, tree: &Tree<'_>, docs: Docs) -> Option<()> {
        if self.open.len() == limits::NESTING {
            self.problems.push(error!(tree.span(), "blocks are nested deeper than the limit of {}", limits::NESTING));
            return None;
        }
        let (name, is_plugin) = (tree.get(Rule::name).to_name(), tree.rule() == Rule::plugin);
        let generics = self.generics(tree);

        let (outer, spent_before) = (std::mem::take(&mut self.file), self.problems.budget.spent());
        self.open.push(Open { docs, name, generics, is_plugin, outer, included: 0, spent_before });
        Some(())
    }

    pub fn end(&mut self, end: Span, depth: usize) -> Option<()> {
        let innermost = (self.open.len() > depth).then(|| self.open.pop()).flatten();
        let Some(Open { docs, name, generics, is_plugin, outer, included, spent_before }) = innermost else {
            return self.problems.refuse(error!(end, "this `end` has no `begin`"));
        };
        let mut body = std::mem::replace(&mut self.file, outer);
        self.file.modules.append(&mut body.modules);
        self.file.plugins.append(&mut body.plugins);
        self.file.imported.append(&mut body.imported);
        self.file.damaged.extend(body.damaged.drain());
        self.file.lost_items.extend(body.lost_items.drain());
        let blocks = if is_plugin { &mut self.file.plugins } else { &mut self.file.modules };
        let own_text = &self.text[name.span.start..end.end];
        let cost = self.problems.budget.spent() - spent_before + cost::of_text(own_text);
        let (is_faulty, generics) = (generics.is_none(), generics.unwrap_or_default());
        blocks.push(Block {
            docs,
            bytes: own_text.len() + included,
            cost,
            name,
            generics,
            body,
            is_imported: false,
            is_faulty,
        });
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
            _ => External::Instance(Box::new(self.instance(tree)?)),
        })
    }
}
