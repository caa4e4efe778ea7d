//! Reads the statements of each file in turn.

use dfc_grammar::{FlowParser, Rule};
use pest::Parser;

use super::{Tree, cost, embedded, outline, syntax_error, tree};
use crate::prelude::*;
use crate::syntax::ast::{self, Docs, File, Name};

pub struct Reader<'a> {
    pub source: &'a Source,
    /// The text up to the end of the current file.
    pub text: &'a str,
    /// What statements are added to: the flow, or the innermost open block.
    pub file: ast::File,
    pub open: Vec<Open>,
    pub seen: HashSet<usize>,
    pub libraries: Vec<(usize, File)>,
    /// For each included file that declares nodes: the block that got them, and the `include`.
    pub nodes_included: HashMap<usize, (Option<Span>, Span)>,
    pub syntax_errors: usize,
    pub types: embedded::TypeCache,
    pub problems: &'a mut Problems,
}

impl Reader<'_> {
    /// Reads one file of the source, unless that has been done. `None` if the flow as a whole is refused.
    pub fn read(&mut self, file: usize) -> Option<()> {
        if !self.seen.insert(file) {
            return Some(());
        }
        let Span { start: mut offset, end } = self.source.span(file);
        let (text, depth) = (&self.source.text()[..end], self.open.len());
        cost::of_file(text, self.source.span(file), self.problems)?;
        self.problems.ok(outline::check(text, offset))?;
        self.open.iter_mut().for_each(|block| block.included += end - offset);
        loop {
            self.text = text;
            let (docs, start) = tree::leading(text, offset);
            if start == end {
                break;
            }
            let statement;
            (statement, offset) = next_statement(text, start, self.problems);
            match statement {
                Some(tree) => self.statement(&tree, docs, depth)?,
                None => {
                    self.damage(start, offset);
                    self.unended(&text[..offset], start);
                    self.syntax_errors += 1;
                }
            }
            if self.syntax_errors == limits::SYNTAX_ERRORS {
                let diagnostic = error!("gave up after {} syntax errors", self.syntax_errors);
                return self.problems.refuse(diagnostic.label((offset..offset).into(), "nothing after this was read"));
            }
        }
        if offset == 0 {
            let example = "a flow declares nodes and wires them: `node Hello () => (); initial Hello;`";
            return self.problems.refuse(error!("this file has no statements").help(example));
        }
        self.end_open_blocks(depth, end);
        Some(())
    }

    pub fn include(&mut self, file: usize, span: Span) -> Option<()> {
        let (block, declared) = (self.open.last().map(|open| open.name.span), self.file.nodes.len());
        let included = self.nodes_included.get(&file);
        if let Some((_, first)) = included.filter(|(first_block, _)| *first_block != block && block.is_some()) {
            let diagnostic = Diagnostic::warning("a file is read once, so this block does not get its nodes").at(span);
            let diagnostic = diagnostic.label(*first, "they are declared here");
            self.problems.push(diagnostic.help("make them a module, and give each block an instance"));
        }
        self.read(file)?;
        self.nodes_included.extend((self.file.nodes.len() > declared).then_some((file, (block, span))));
        Some(())
    }

    /// Adds a statement. `depth` blocks were open before its file.
    pub fn statement(&mut self, tree: &Tree<'_>, docs: ast::Docs, depth: usize) -> Option<()> {
        cost::of_statement(tree, self.problems)?;
        let span = tree.span();
        let names = |rule| tree.all(rule).map(|name| name.to_name()).collect_vec();
        let added = match tree.rule() {
            Rule::import => self.import(tree),
            Rule::constant => self.constant(tree, docs),
            Rule::type_alias => self.type_alias(tree, docs),
            Rule::type_bounds => self.type_bounds(tree),
            Rule::record => self.record(tree, docs),
            Rule::aggregate => self.aggregate(tree, docs),
            Rule::node | Rule::condition | Rule::guard | Rule::instance => self.declare(tree, docs),
            Rule::external => {
                self.declaration(&tree.children().next_back()?, Docs::new()).map(|it| self.file.externals.push(it))
            }
            Rule::include => {
                // Without the file, most of what could be said about the flow would be false.
                let file = self.problems.ok(self.source.included(tree.get(Rule::include_path).span()))?;
                Some(self.include(file, span)?)
            }
            Rule::module | Rule::plugin => Some(self.begin(tree, docs)?),
            Rule::block_end => self.end(span, depth),
            Rule::shuffle => self.shuffle(tree),
            Rule::alias => self.alias(tree),
            Rule::exit => self.exit(tree, docs),
            Rule::library => Some(self.library(tree)?),
            Rule::flow => self.generics(tree).map(|value| self.file.generics.push(ast::Spanned { value, span })),
            Rule::precedence => {
                self.file.precedences.push(names(Rule::path));
                Some(())
            }
            Rule::depends => {
                self.file.depends.extend(names(Rule::name));
                Some(())
            }
            _ => self.wiring(tree),
        };
        if added.is_none() {
            self.damage(span.start, span.end);
        }
        Some(())
    }

    /// A declaration that is not `external`.
    fn declare(&mut self, tree: &Tree<'_>, docs: Docs) -> Option<()> {
        let declaration = self.declaration(tree, docs)?;
        if let Some(name) = Some(declaration.name()).filter(|name| name.text.contains('[')) {
            let diagnostic = error!(name.span, "only instances can form an array");
            return self.problems.refuse(diagnostic.help("declare one node, and then write `node Many[8] = One;`"));
        }
        if let Some(name) = Some(declaration.name()).filter(|name| name.text.contains('.')) {
            let diagnostic = error!(name.span, "a declaration's name has no dots");
            return self.problems.refuse(diagnostic.help("to use another's, write `external` first"));
        }
        self.file.declare(declaration);
        Some(())
    }

    pub fn damage(&mut self, start: usize, end: usize) {
        let words = self.text[start..end].split(|c: char| c.is_whitespace() || c.is_ascii_punctuation() && c != '_');
        let words = words.filter(|word| !word.is_empty()).map(str::to_owned);
        let (keyword, rest) = (words.clone().next(), words.clone().skip(1));
        match keyword.as_deref() {
            Some("const" | "type") => self.file.lost_items.extend(rest.take(1)),
            Some("use") => self.file.lost_items.extend(rest.filter(|word| word.starts_with(char::is_uppercase))),
            _ => {}
        }
        self.file.damaged.extend(words);
    }
}

/// The statement at `start` if it parses, and where it ends.
pub fn next_statement<'t>(text: &'t str, start: usize, problems: &mut Problems) -> (Option<Tree<'t>>, usize) {
    match FlowParser::parse(Rule::statement, &text[start..]) {
        Ok(mut pairs) => {
            let tree = pairs.next().map(|pair| Tree::new(pair, start));
            (tree.clone(), tree.map_or(text.len(), |tree| tree.span().end))
        }
        Err(error) => {
            let (diagnostic, end) = syntax_error::explain(text, start, &error, problems);
            problems.push(diagnostic);
            (None, end)
        }
    }
}

/// A block whose `end` has not come.
pub struct Open {
    pub docs: Docs,
    pub name: Name,
    /// `None` if they did not parse.
    pub generics: Option<Vec<ast::Parameter>>,
    pub is_plugin: bool,
    /// The flow or the block that this block is written in.
    pub outer: File,
    /// The bytes of the files that are included in it.
    pub included: usize,
    /// What had been spent of the memory budget before it.
    pub spent_before: usize,
}
