//! What an editor asks about a flow: where each name is declared and used, and what it is. It does no I/O.

mod embedded;
mod hover;
mod names;
mod originals;

use crate::diagnostic::{Diagnostics, Error};
use crate::driver::{Compiler, Milestone, on_large_stack};
use crate::prelude::*;

/// Something that has a name. It is known by the place of that name in its declaration.
pub struct Symbol {
    pub kind: Kind,
    /// The module or the plugin that it is declared in.
    pub block: Option<Span>,
    /// Its name as the flow as a whole knows it, once for each instance.
    pub whole_names: Vec<String>,
    /// Whether a library declares it.
    pub is_imported: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Node,
    Guard,
    State,
    Condition,
    Constant,
    Record,
    Module,
    Plugin,
    Instance,
}

#[derive(Default)]
pub struct Index {
    pub symbols: BTreeMap<Span, Symbol>,
    /// Each place that names a symbol, the declaration included.
    pub uses: BTreeMap<Span, Span>,
    /// The Markdown that is shown for each symbol.
    pub hovers: HashMap<Span, String>,
    pub fields: Vec<String>,
    /// What the libraries declare, each as the flow writes it.
    pub exported: Vec<(String, Kind)>,
    /// The words of the statements that do not parse, which may or may not be uses.
    pub damaged: HashSet<String>,
    /// The text of each module and plugin in the file where it begins, with the place of its name.
    blocks: Vec<(Span, Span)>,
    /// For each module and plugin, by the place of its name: what the whole names of one copy begin with.
    prefixes: HashMap<Span, String>,
}

impl Index {
    /// As much as can be known of a flow that may be half written.
    pub fn new(compiler: &Compiler, source: &Source) -> Result<(Self, Diagnostics), Error> {
        on_large_stack(|| {
            let (mut index, mut problems) = (Self::default(), Problems::default());
            let mut instances = names::Instances::new();
            compiler.analyse(source, &mut problems, &mut |milestone| match milestone {
                Milestone::Parsed(file) => instances = index.declare(source, file),
                Milestone::Expanded(expanded) => {
                    index.connect(source, expanded, &instances);
                    index.scan_embedded(source, &expanded.parts);
                }
                Milestone::Resolved(_) => {}
                Milestone::Wired(graph) => index.describe(source, graph, None),
                Milestone::Scheduled(checked, rates) => index.describe(source, &checked.graph, Some((checked, rates))),
            })?;
            Ok((index, problems.finish(source)))
        })
    }

    /// The name that touches `offset`, and its symbol.
    pub fn at(&self, offset: usize) -> Option<(Span, Span)> {
        let (&place, &symbol) = self.uses.range(..=Span { start: offset, end: usize::MAX }).next_back()?;
        (offset <= place.end).then_some((place, symbol))
    }

    pub fn places_of(&self, symbol: Span) -> impl Iterator<Item = Span> {
        self.uses.iter().filter(move |&(_, &own)| own == symbol).map(|(&place, _)| place)
    }

    /// The innermost module or plugin around `offset`, by the place of its name.
    fn block_at(&self, offset: usize) -> Option<Span> {
        self.blocks.iter().rev().find(|(text, _)| text.range().contains(&offset)).map(|&(_, name)| name)
    }

    /// How each symbol that can be named at `offset` is written there.
    pub fn visible(&self, source: &Source, offset: usize) -> impl Iterator<Item = (String, Kind)> {
        let block = self.block_at(offset);
        let prefix = block.and_then(|block| self.prefixes.get(&block)).map(|prefix| format!("{prefix}."));
        let is_in_module =
            block.and_then(|block| self.symbols.get(&block)).is_some_and(|block| block.kind == Kind::Module);
        let own = self.symbols.iter().filter(|(_, symbol)| !symbol.is_imported);
        own.flat_map(move |(&span, symbol)| {
            let names: Vec<&str> = match symbol.kind {
                Kind::Node | Kind::Guard | Kind::State => {
                    let sees_flow = !is_in_module || symbol.kind == Kind::Guard && symbol.block.is_none();
                    let relative = |name: &'_ String| {
                        let inside = prefix.as_ref().and_then(|prefix| name.strip_prefix(prefix));
                        inside.map(str::len).or(sees_flow.then_some(name.len()))
                    };
                    symbol.whole_names.iter().filter_map(|name| Some(&name[name.len() - relative(name)?..])).collect()
                }
                _ => (symbol.kind != Kind::Condition || [None, block].contains(&symbol.block))
                    .then(|| written(source, span))
                    .into_iter()
                    .collect(),
            };
            names.into_iter().map(|name| (name.to_owned(), symbol.kind)).collect_vec()
        })
    }

    fn add(&mut self, kind: Kind, name: Span) -> &mut Symbol {
        let block = self.block_at(name.start).filter(|&block| block != name);
        self.uses.insert(name, name);
        self.symbols.entry(name).or_insert(Symbol { kind, block, whole_names: Vec::new(), is_imported: false })
    }
}

pub fn written(source: &Source, span: Span) -> &str {
    source.text()[span.range()].trim_start_matches("r#")
}

/// The places of the parts of a dotted name, last first.
fn segments(source: &Source, name: Span) -> impl Iterator<Item = Span> {
    source.text()[name.range()].rsplit('.').scan(name.end + 1, |next, part| {
        *next -= 1 + part.len();
        Some(Span::from(*next..*next + part.find('[').unwrap_or(part.len())))
    })
}
