//! The diagnostics that the passes collect.

use super::budget::Budget;
use super::{Diagnostic, Diagnostics, Severity, Source, Span, wording};

/// Collects diagnostics while the passes run.
#[derive(Default)]
pub struct Problems {
    list: Vec<Diagnostic>,
    has_errors: bool,
    pub budget: Budget,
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

    /// How many there are so far.
    pub fn count(&self) -> usize {
        self.list.len()
    }

    /// Makes `span` the place at fault of all but the first `count`, unless they already point there.
    pub fn blame_after(&mut self, count: usize, span: Span, text: &str) {
        for diagnostic in self.list[count..].iter_mut().filter(|it| it.labels.iter().all(|label| label.0 != span)) {
            diagnostic.labels.insert(0, (span, text.to_owned()));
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

    /// Records the error of a step that then has no result.
    pub fn refuse<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.ok(Err(diagnostic))
    }

    pub fn has_errors(&self) -> bool {
        self.has_errors || self.budget.is_exceeded()
    }

    /// The message and the places of each error.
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
