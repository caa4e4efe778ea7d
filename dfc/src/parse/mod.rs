//! Text to [`ast::File`], one statement at a time, so that one run finds every syntax error.

mod aggregate;
pub mod ast;
mod c_type;
mod declaration;
mod embedded;
mod outline;
mod syntax_error;
mod tree;
mod wiring;

use dfc_grammar::{FlowParser, Rule};
use pest::Parser;

use self::tree::Tree;
use crate::diagnostic::{Diagnostic, Problems};
use crate::limits;
use crate::load::{self, Source};

/// `None` if the file as a whole is refused.
pub fn parse(source: &Source, problems: &mut Problems) -> Option<ast::File> {
    let text = source.text();
    if text.len() > limits::FILE_BYTES {
        problems.push(load::too_large());
        return None;
    }
    problems.ok(outline::check(text))?;

    let mut reader = Reader { text, file: ast::File::default(), types: embedded::TypeCache::default(), problems };
    let (mut offset, mut syntax_errors) = (0, 0);
    loop {
        let (docs, start) = tree::leading(text, offset);
        if start == text.len() {
            break;
        }
        offset = match FlowParser::parse(Rule::statement, &text[start..]) {
            Ok(mut pairs) => reader.statement(&Tree::new(pairs.next()?, start), docs),
            Err(error) => {
                let (diagnostic, end) = syntax_error::explain(text, start, &error, reader.problems);
                reader.problems.push(diagnostic);
                reader.damage(start, end);
                syntax_errors += 1;
                end
            }
        };
        if syntax_errors == limits::SYNTAX_ERRORS {
            let message = format!("gave up after {syntax_errors} syntax errors");
            problems.push(Diagnostic::error(message).label((offset..offset).into(), "nothing after this was read"));
            return None;
        }
    }
    if offset == 0 {
        let example = "a flow declares nodes and wires them: `node Hello () => (); initial Hello;`";
        problems.push(Diagnostic::error("this file has no statements").help(example));
        return None;
    }
    Some(reader.file)
}

struct Reader<'a> {
    text: &'a str,
    file: ast::File,
    types: embedded::TypeCache,
    problems: &'a mut Problems,
}

impl Reader<'_> {
    /// Adds a statement to the file, and returns where it ends.
    fn statement(&mut self, tree: &Tree<'_>, docs: ast::Docs) -> usize {
        let span = tree.span();
        let mut end = span.end;
        let added = match tree.rule() {
            Rule::import => self.import(tree),
            Rule::constant => self.constant(tree, docs),
            Rule::record => self.record(tree, docs),
            Rule::aggregate => self.aggregate(tree, docs),
            Rule::alias => self.alias(tree),
            Rule::node => self.node(tree, docs),
            Rule::condition => self.condition(tree, docs),
            Rule::unsupported => {
                self.problems.push(unsupported(tree));
                end = syntax_error::end_of_statement(self.text, end);
                None
            }
            _ => self.wiring(tree),
        };
        if added.is_none() {
            self.damage(span.start, end);
        }
        end
    }

    fn damage(&mut self, start: usize, end: usize) {
        let words = self.text[start..end].split(|c: char| c.is_whitespace() || c.is_ascii_punctuation() && c != '_');
        self.file.damaged.extend(words.map(str::to_owned));
    }
}

fn unsupported(word: &Tree<'_>) -> Diagnostic {
    Diagnostic::error(format!("`{}` is not supported by this version of dfc", word.text())).at(word.span())
}
