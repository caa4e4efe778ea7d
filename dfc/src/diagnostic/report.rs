//! One error or warning, before it is rendered.

use super::span::Span;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub(super) severity: Severity,
    pub(super) message: String,
    /// The first is the place at fault.
    pub(super) labels: Vec<(Span, String)>,
    pub(super) footers: Vec<(Footer, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Footer {
    Note,
    Help,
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

    pub fn help_if(self, applies: bool, text: &str) -> Self {
        if applies { self.help(text) } else { self }
    }

    pub fn did_you_mean(self, suggestion: Option<&str>) -> Self {
        match suggestion {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// About what it takes to keep, to copy when duplicates are removed, and to render.
    pub(super) fn bytes(&self) -> usize {
        let texts = self.labels.iter().map(|label| &label.1).chain(self.footers.iter().map(|footer| &footer.1));
        texts.chain([&self.message]).map(|text| 400 + 8 * text.len()).sum()
    }
}

/// An error whose message is a format string. A span before that is the place at fault.
macro_rules! error {
    ($format:literal $($rest:tt)*) => { $crate::diagnostic::Diagnostic::error(format!($format $($rest)*)) };
    ($span:expr, $($message:tt)+) => { $crate::diagnostic::error!($($message)+).at($span) };
}

/// Returns such an error.
macro_rules! bail {
    ($($error:tt)+) => { return Err($crate::diagnostic::error!($($error)+)) };
}

pub(crate) use {bail, error};

/// The result of a step that stops at its first error.
pub type Fallible<T> = Result<T, Diagnostic>;
