use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Snippet};
use itertools::Itertools;

use super::{Diagnostic, Footer, Severity, Source};

pub fn group<'d>(diagnostic: &'d Diagnostic, source: &'d Source) -> Group<'d> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let group = Group::with_title(level.primary_title(&diagnostic.message));
    let files = diagnostic.labels.iter().map(|(span, _)| source.file_at(span.start)).unique().collect_vec();
    let group = if files.is_empty() {
        group.element(Origin::path(source.name(0)))
    } else {
        group.elements(files.into_iter().filter_map(|file| snippet(diagnostic, source, file)))
    };
    group.elements(diagnostic.footers.iter().map(|(footer, text)| match footer {
        Footer::Note => Level::NOTE.message(text),
        Footer::Help => Level::HELP.message(text),
    }))
}

/// Only the lines between the labels are handed over, because rendering reads all that it is given.
fn snippet<'d>(diagnostic: &'d Diagnostic, source: &'d Source, file: usize) -> Option<Snippet<'d, Annotation<'d>>> {
    let labels = || diagnostic.labels.iter().enumerate().filter(|(_, (span, _))| source.file_at(span.start) == file);
    let start = labels().map(|(_, (span, _))| span.start).min()?;
    let end = labels().map(|(_, (span, _))| span.end).max()?;
    let lines = source.whole_lines((start..end).into());
    let annotations = labels().map(|(index, (span, text))| {
        let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let annotation = kind.span(span.start - lines.start..span.end - lines.start);
        annotation.label((!text.is_empty()).then_some(text.as_str()))
    });
    let snippet = Snippet::source(&source.text()[lines.clone()]).path(source.name(file)).line_start(source.line(start));
    Some(snippet.annotations(annotations))
}
