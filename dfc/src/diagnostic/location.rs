use super::{Source, Span};

/// A range of text in one source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Location {
    /// The path from which the file was read, or the name that was passed to [`Source::new`].
    pub file: String,
    /// The position of the first character in the range.
    pub start: Position,
    /// The position just after the last character in the range.
    pub end: Position,
}

/// A line and column in a source file, both counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Position {
    /// The line number.
    pub line: usize,
    /// The column, counted in characters.
    pub column: usize,
    /// The column, counted in UTF-16 code units as editors do.
    pub utf16_column: usize,
}

impl Source {
    pub(crate) fn locate(&self, span: Span) -> Location {
        let position = |offset: usize| {
            let before = &self.text[self.line_starts[self.line_index(offset)]..offset];
            let utf16_column = before.encode_utf16().count() + 1;
            Position { line: self.line(offset), column: before.chars().count() + 1, utf16_column }
        };
        let file = self.name(self.file_at(span.start)).to_owned();
        Location { file, start: position(span.start), end: position(span.end) }
    }

    /// The start of the file that an `include` at `offset` reads.
    pub(crate) fn included_at(&self, offset: usize) -> Option<Span> {
        let is_there = |start: usize| start <= offset && !self.text[start..offset].contains([';', '\n']);
        let (_, file) = self.includes.iter().filter(|&(&start, _)| is_there(start)).max_by_key(|it| it.0)?;
        let start = self.span(*file.as_ref().ok()?).start;
        Some(Span { start, end: start })
    }

    /// The offset of a line and a UTF-16 column that count from 0. Past the end of its line, it is that end.
    pub(crate) fn offset(&self, file: &str, line: usize, column: usize) -> Option<usize> {
        let span = self.files.iter().find(|own| own.name == file)?.span;
        let index = self.line_index(span.start).saturating_add(line);
        let start = *self.line_starts.get(index).filter(|&&start| start <= span.end)?;
        let (text, mut units) = (self.text[start..span.end].split('\n').next()?, 0);
        let found = text.char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > column
        });
        Some(start + found.map_or(text.len(), |(at, _)| at))
    }
}
