//! The diagnostics of one compilation, with the text that they point into.

use std::fmt;

use itertools::Itertools;

use super::{Diagnostic, Source, render};

/// The errors and warnings of one flow, in source order. `Display` renders them in the style of rustc.
#[derive(Clone)]
pub struct Diagnostics {
    pub(super) source: Box<Source>,
    pub(super) list: Vec<Diagnostic>,
}

impl Diagnostics {
    fn render(&self, renderer: &annotate_snippets::Renderer) -> String {
        let Self { source, list } = self;
        let mut texts: Vec<String> =
            self.shown().map(|diagnostic| renderer.render(&[render::group(diagnostic, source)])).collect();
        if list.len() > texts.len() {
            texts.push(format!("... and {} more", list.len() - texts.len()));
        }
        texts.join("\n\n")
    }

    pub(crate) fn new(source: Source, mut list: Vec<Diagnostic>) -> Self {
        list.sort_by_key(|diagnostic| diagnostic.labels.first().map(|(span, _)| span.start));
        let list = list.into_iter().unique().collect_vec();
        Self { source: Box::new(source), list }
    }

    /// Returns the number of errors and warnings.
    #[must_use]
    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// Returns `true` if there are no errors or warnings.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Renders the diagnostics as `Display` does, but with ANSI colours for a terminal.
    #[must_use]
    pub fn coloured(&self) -> String {
        self.render(&annotate_snippets::Renderer::styled())
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&annotate_snippets::Renderer::plain()))
    }
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
