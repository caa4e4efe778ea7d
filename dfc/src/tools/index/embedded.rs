//! The symbols that types and expressions name: constants, structs, conditions and guards.

use dfc_grammar::Rule;

use super::{Index, Kind, segments, written};
use crate::prelude::*;
use crate::syntax::{Parts, Tree, statements, words};

/// The constants, structs and conditions of each name.
type Items<'s> = HashMap<&'s str, Vec<Span>>;

impl Index {
    pub(super) fn scan_embedded(&mut self, source: &Source, parts: &Parts) {
        let mut items = Items::new();
        let symbols = self.symbols.iter();
        for (&span, _) in symbols
            .filter(|(_, it)| !it.is_imported && matches!(it.kind, Kind::Constant | Kind::Record | Kind::Condition))
        {
            items.entry(written(source, span)).or_default().push(span);
        }
        let files = (0..source.file_count()).filter(|&file| source.files[file].library.is_none());
        for statement in files.flat_map(|file| statements(source, file, &mut Problems::default())) {
            let (leaves, guards) = (statement.leaves(), self.guards_by_own_name(source, &statement));
            let parents = [Rule::named_field, Rule::c_field, Rule::guard_use, Rule::key, Rule::value];
            let is_field = |(parent, leaf): &&(Rule, Tree<'_>)| leaf.rule() == Rule::name && parents.contains(parent);
            let fields = leaves.iter().filter(is_field).map(|(_, leaf)| written(source, leaf.span())).collect_vec();
            for (parent, leaf) in &leaves {
                let is_value = match leaf.rule() {
                    Rule::expression | Rule::clause | Rule::body => true,
                    Rule::path if *parent == Rule::binding => false,
                    Rule::argument
                    | Rule::generics
                    | Rule::rust_type
                    | Rule::c_type
                    | Rule::length
                    | Rule::size
                    | Rule::count
                    | Rule::duration
                    | Rule::initial
                    | Rule::partitions => false,
                    Rule::path if *parent == Rule::condition && statement.rule() == Rule::external => false,
                    _ => continue,
                };
                for path in words(source, leaf.span()) {
                    let mut places: Vec<Span> = segments(source, path).collect();
                    places.reverse();
                    let first = written(source, places[0]);
                    match guards.get(first) {
                        Some(&guard) if is_value => _ = self.uses.insert(places[0], guard),
                        _ if is_value && fields.contains(&first) => {}
                        _ => self.note_item(source, parts, &items, &places),
                    }
                }
            }
        }
    }

    /// A guard that is taken without `as` goes by its own name in its node's expressions.
    fn guards_by_own_name<'s>(&self, source: &'s Source, statement: &Tree<'_>) -> HashMap<&'s str, Span> {
        let uses = statement.find(Rule::inputs).into_iter().flat_map(|inputs| inputs.all(Rule::guard_use));
        let names = uses.filter(|it| it.find(Rule::as_keyword).is_none());
        let names = names.filter_map(|it| segments(source, it.get(Rule::path).span()).next());
        names.filter_map(|name| Some((written(source, name), *self.uses.get(&name)?))).collect()
    }

    /// `places` are the parts of `name`, `name.member` or `instance.Condition`.
    fn note_item(&mut self, source: &Source, parts: &Parts, items: &Items<'_>, places: &[Span]) {
        let block = self.block_at(places[0].start);
        let named = |place: Span| {
            items.get(written(source, place)).into_iter().flatten().map(|span| (*span, &self.symbols[span]))
        };
        let is_module = |block| self.symbols.get(&block).is_some_and(|it| it.kind == Kind::Module);
        let is_shared =
            |it: &super::Symbol| it.block.is_none_or(|block| it.kind != Kind::Condition && is_module(block));
        let own = named(places[0]).find(|(_, symbol)| symbol.block == block);
        let own = own.or_else(|| named(places[0]).find(|(_, symbol)| is_shared(symbol)));
        if let Some((symbol, _)) = own {
            self.uses.insert(places[0], symbol);
            return;
        }
        let ([.., before, last], here) = (places, block.map(|block| Rc::from(written(source, block)))) else { return };
        let Some(owner) = parts.owner_at(&here, &source.text()[places[0].to(*before).range()]) else { return };
        let condition = named(*last)
            .find(|(_, symbol)| symbol.block.is_some_and(|block| written(source, block) == &*owner))
            .map(|found| found.0);
        self.uses.extend(condition.map(|condition| (*last, condition)));
        let mut inside = block;
        for &place in &places[..places.len() - 1] {
            let fits = |(span, it): &(&Span, &super::Symbol)| {
                written(source, **span) == written(source, place) && matches!(it.kind, Kind::Instance | Kind::Plugin)
            };
            let mut candidates = self.symbols.iter().filter(fits);
            let found = candidates.clone().find(|(_, it)| it.block == inside);
            let found = found.or_else(|| candidates.find(|(_, it)| it.block.is_none())).map(|found| *found.0);
            self.uses.extend(found.map(|symbol| (place, symbol)));
            let module = parts.owner_at(&here, &source.text()[places[0].to(place).range()]);
            inside =
                parts.traits.iter().find(|part| Some(&part.name.text) == module.as_ref()).map(|part| part.name.span);
        }
    }
}
