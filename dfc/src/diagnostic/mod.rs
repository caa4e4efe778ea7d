//! Errors and warnings that point into a flow file.

mod budget;
mod message;
mod render;
mod wording;

use std::collections::HashSet;
use std::fmt;

pub use message::{Label, Message};
pub use wording::{count, list};

use self::budget::Budget;
use crate::load::{Source, Span};

/// The errors and warnings of one flow, in the order of the file. `Display` renders them as rustc would.
#[derive(Clone)]
pub struct Diagnostics {
    source: Box<Source>,
    list: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    severity: Severity,
    message: String,
    /// The first is the place at fault.
    labels: Vec<(Span, String)>,
    footers: Vec<(Footer, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Footer {
    Note,
    Help,
}

/// Collects diagnostics while the passes run.
#[derive(Default)]
pub struct Problems {
    list: Vec<Diagnostic>,
    has_errors: bool,
    pub budget: Budget,
}

impl Diagnostics {
    pub(crate) fn new(source: Source, mut list: Vec<Diagnostic>) -> Self {
        list.sort_by_key(|diagnostic| diagnostic.labels.first().map(|(span, _)| span.start));
        let mut seen = HashSet::new();
        list.retain(|diagnostic| seen.insert(diagnostic.clone()));
        Self { source: Box::new(source), list }
    }

    /// How many there are.
    #[must_use]
    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// Whether there are none.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The text of `Display`, with colours for a terminal.
    #[must_use]
    pub fn coloured(&self) -> String {
        render::all(self, &annotate_snippets::Renderer::styled())
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render::all(self, &annotate_snippets::Renderer::plain()))
    }
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), labels: Vec::new(), footers: Vec::new() }
    }

    /// Stands for a failure whose cause has been reported elsewhere. [`Problems`] does not record it.
    pub fn already_reported() -> Self {
        Self::error("")
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    pub fn at(self, span: Span) -> Self {
        self.label(span, "")
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        let after_notes = self.footers.partition_point(|(footer, _)| *footer == Footer::Note);
        self.footers.insert(after_notes, (Footer::Note, text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.footers.push((Footer::Help, text.into()));
        self
    }

    pub fn did_you_mean(self, suggestion: Option<&str>) -> Self {
        match suggestion {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// About what it takes to keep, to copy when duplicates are removed, and to render.
    fn bytes(&self) -> usize {
        let texts = self.labels.iter().map(|label| &label.1).chain(self.footers.iter().map(|footer| &footer.1));
        texts.chain([&self.message]).map(|text| 400 + 8 * text.len()).sum()
    }
}

impl Problems {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.has_errors |= diagnostic.severity == Severity::Error;
        // Once the budget is spent, the passes leave work undone, and what they then find may be false.
        let span = diagnostic.labels.first().map(|label| label.0).unwrap_or_default();
        if !diagnostic.message.is_empty() && self.budget.spend(diagnostic.bytes(), span).is_some() {
            self.list.push(diagnostic);
        }
    }

    /// For work whose findings are thrown away. It has what is left of the budget.
    pub fn scratch(&self) -> Self {
        Self { budget: self.budget.clone(), ..Self::default() }
    }

    /// Takes over the errors of `other`.
    pub fn append(&mut self, other: Self) {
        other.list.into_iter().filter(|it| it.severity == Severity::Error).for_each(|it| self.push(it));
    }

    /// The value, or `None` once its error is recorded.
    pub fn ok<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.push(diagnostic)).ok()
    }

    pub fn has_errors(&self) -> bool {
        self.has_errors || self.budget.is_exceeded()
    }

    /// The message and the places of each error.
    #[cfg(feature = "cli")]
    pub fn errors(&self) -> impl Iterator<Item = (&str, Vec<Span>)> {
        let errors = self.list.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
        errors.map(|error| (&*error.message, error.labels.iter().map(|label| label.0).collect()))
    }

    /// The candidate that `typed` is most likely a slip for.
    pub fn closest<'c>(&self, typed: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
        // Each search reads every name, so a file full of unknown names would take quadratic time.
        if self.list.len() < 100 { wording::closest(typed, candidates) } else { None }
    }

    pub fn deny_warnings(&mut self) {
        for mut diagnostic in std::mem::take(&mut self.list) {
            if diagnostic.severity == Severity::Warning {
                diagnostic.severity = Severity::Error;
                diagnostic = diagnostic.note("warnings are denied");
            }
            self.push(diagnostic);
        }
    }

    pub fn finish(mut self, source: &Source) -> Diagnostics {
        self.list.extend(self.budget.refusal());
        Diagnostics::new(source.clone(), self.list)
    }
}
