//! The symbols that instances are copies of: generic nodes, and what libraries declare.

use super::hover::markdown;
use super::{Index, Kind};
use crate::prelude::*;
use crate::syntax::ast::{Docs, File, Name};

impl Index {
    pub(super) fn declare_originals(&mut self, source: &Source, file: &File) {
        let mut exported: HashMap<String, Span> = HashMap::new();
        for ((alias, _), (_, library)) in
            file.imported.iter().cartesian_product(&file.libraries).filter(|(it, own)| it.1 == own.0)
        {
            for (kind, name, docs) in declarations(library) {
                self.add(kind, name.span).is_imported = true;
                self.hovers.insert(name.span, markdown(&head(source, name), docs, std::iter::empty()));
                exported.insert(format!("{alias}::{name}"), name.span);
            }
        }
        self.exported = exported.iter().map(|(name, span)| (name.clone(), self.symbols[span].kind)).collect();
        for (name, &symbol) in &exported {
            let own = source.files.iter().filter(|it| it.library.is_none());
            let places =
                own.flat_map(|it| source.text()[it.span.range()].match_indices(name).map(|(at, _)| it.span.start + at));
            let is_word = |next: Option<char>| next.is_some_and(|it| it.is_alphanumeric() || it == '_');
            let whole = places.filter(|&at| {
                !is_word(source.text()[..at].chars().next_back())
                    && !is_word(source.text()[at + name.len()..].chars().next())
            });
            self.uses
                .extend(whole.map(|at| (Span::from(at + name.len() - symbol.range().len()..at + name.len()), symbol)));
        }
        let bodies = || file.modules.iter().chain(&file.plugins).map(|block| &block.body).chain([file]);
        for body in bodies() {
            for original in
                body.instances.iter().map(|it| &it.original).chain(body.aliases.iter().map(|it| &it.original))
            {
                let nodes =
                    [body, file].into_iter().flat_map(|it| &it.nodes).map(|it| (Kind::Node, &it.name, &it.docs));
                let mut all = nodes.chain(file.modules.iter().map(|it| (Kind::Module, &it.name, &it.docs)));
                let Some((kind, name, docs)) = all.find(|it| it.1.text == original.text) else { continue };
                self.add(kind, name.span);
                self.hovers.insert(name.span, markdown(&head(source, name), docs, std::iter::empty()));
                self.uses.insert(original.span, name.span);
            }
        }
    }
}

fn declarations(library: &File) -> impl Iterator<Item = (Kind, &Name, &Docs)> {
    static NONE: Docs = Docs::new();
    (library.nodes.iter().map(|it| (Kind::Node, &it.name, &it.docs)))
        .chain(library.modules.iter().map(|it| (Kind::Module, &it.name, &it.docs)))
        .chain(library.instances.iter().map(|it| (Kind::Node, &it.name, &NONE)))
        .chain(library.constants.iter().map(|it| (Kind::Constant, &it.name, &it.docs)))
        .chain(library.records.iter().map(|it| (Kind::Record, &it.name, &it.docs)))
        .chain(library.type_aliases.iter().map(|it| (Kind::Record, &it.name, &it.docs)))
}

/// The declaration of `name` from the start of its line, without a body.
fn head(source: &Source, name: &Name) -> String {
    let start = source.whole_lines(name.span).start;
    let text = &source.text()[start..source.span(source.file_at(start)).end];
    let end = ["{", ";\n", " begin"].iter().filter_map(|mark| text.find(mark)).min().unwrap_or(text.len());
    text[..end].split_whitespace().join(" ")
}
