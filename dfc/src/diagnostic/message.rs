//! Diagnostics as plain data, for editors and other tools.

use super::{Diagnostic, Diagnostics, Footer, Location, Severity, render};
use crate::limits;

/// One compiler error or warning as structured data, for editors and other tools.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Message {
    /// `true` for an error, and `false` for a warning.
    pub is_error: bool,
    /// The first line of the message, which states the problem.
    pub text: String,
    /// The places that the message points to, starting with the cause. Empty if the problem concerns the whole flow.
    pub labels: Vec<Label>,
    /// Additional facts about the problem.
    pub notes: Vec<String>,
    /// Suggestions for fixing the problem.
    pub helps: Vec<String>,
    /// The complete message, as the `Display` of [`Diagnostics`] renders it.
    pub rendered: String,
}

/// A span of source text that a [`Message`] points to, with a caption.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Label {
    /// The location of the span.
    pub location: Location,
    /// The caption shown next to the span, which may be empty.
    pub text: String,
}

impl Diagnostics {
    /// Returns an iterator over the errors and warnings that `Display` shows, as structured data.
    pub fn messages(&self) -> impl Iterator<Item = Message> {
        self.shown().map(|diagnostic| {
            let footers = |kind| {
                diagnostic.footers.iter().filter(|(own, _)| *own == kind).map(|(_, text)| text.clone()).collect()
            };
            let labels = diagnostic.labels.iter();
            let labels = labels.map(|(span, text)| Label { location: self.source.locate(*span), text: text.clone() });
            Message {
                is_error: diagnostic.severity == Severity::Error,
                text: diagnostic.message.clone(),
                labels: labels.collect(),
                notes: footers(Footer::Note),
                helps: footers(Footer::Help),
                rendered: annotate_snippets::Renderer::plain().render(&[render::group(diagnostic, &self.source)]),
            }
        })
    }

    /// Past the limit, errors matter more than the order of the file.
    pub fn shown(&self) -> impl Iterator<Item = &Diagnostic> {
        let is_error = |diagnostic: &Diagnostic| diagnostic.severity == Severity::Error;
        let shows_all = self.list.len() <= limits::DIAGNOSTICS || !self.list.iter().any(is_error);
        let mut quoted = 0;
        let has_room = move |diagnostic: &&Diagnostic| {
            let lines = diagnostic.labels.iter().map(|(span, _)| self.source.whole_lines(*span).len());
            let before = quoted;
            quoted += lines.sum::<usize>();
            before < limits::QUOTED_BYTES
        };
        let chosen = self.list.iter().filter(move |diagnostic| shows_all || is_error(diagnostic));
        chosen.take(limits::DIAGNOSTICS).take_while(has_room)
    }
}
