//! The `shuffle` statement.

use dfc_grammar::Rule;

use super::{Reader, Tree, embedded};
use crate::syntax::ast::Shuffle;

impl Reader<'_> {
    pub fn shuffle(&mut self, tree: &Tree<'_>) -> Option<()> {
        let way = tree.get(Rule::name);
        if !["hash", "range"].contains(&way.text()) {
            self.unknown_word(&way, "`hash` or `range`", &["hash", "range"]);
            return None;
        }
        let arguments = tree.get(Rule::arguments).all(Rule::expression).map(|it| embedded::expression(&it)).collect();
        let partitions = tree.find(Rule::partitions).as_ref().map(embedded::expression).transpose();
        self.file.shuffles.push(Shuffle {
            node: tree.get(Rule::path).to_name(),
            is_by_range: way.text() == "range",
            arguments: self.problems.ok(arguments)?,
            partitions: self.problems.ok(partitions)?,
            persist: tree.find(Rule::persist_keyword).map(|word| word.span()),
            span: tree.span(),
        });
        Some(())
    }
}
