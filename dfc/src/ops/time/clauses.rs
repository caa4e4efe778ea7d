//! Resolves `at`, and the durations that are measured in its unit.

use crate::ir::{Basis, Ty};
use crate::prelude::*;
use crate::resolve::Resolver;
use crate::syntax::ast::{EventTime, Expression};
use crate::types::durations;

/// The time that a construct goes by.
pub struct Scale {
    pub basis: Basis,
    /// Its clauses so far, for pictures and `dfc explain`.
    pub clauses: Vec<String>,
    /// The length of the unit, and where `at` names it.
    unit: (u64, Span),
}

impl Scale {
    /// With no `at`, that is the clock.
    pub fn new(resolver: &mut Resolver<'_>, at: Option<&EventTime>) -> Option<Self> {
        let mut scale = Self { basis: Basis::Clock, clauses: Vec::new(), unit: (1, Span::default()) };
        let Some(EventTime { time, unit: name, late, ahead, quiet }) = at else { return Some(scale) };
        let unit = resolver.problems.ok(durations::unit(name))?;
        scale.unit = (unit, name.span);
        scale.clauses.push(format!("at {} in {name}", rust::expression_text(&time.syntax).unwrap_or_default()));
        let lateness = scale.read(resolver, "late", late.as_ref(), unit).ok()?.unwrap_or(0);
        let lead = scale.length(resolver, "ahead", ahead.as_ref()).ok()?;
        let quiet = scale.read(resolver, "quiet", quiet.as_ref(), 1).ok()?;
        if let Some((ahead, _)) = ahead.as_ref().zip(lead).filter(|&(_, lead)| lead <= lateness) {
            let diagnostic = error!(ahead.span, "`ahead` has to be longer than `late`");
            return resolver.problems.refuse(diagnostic.note("the newest event is `late` past the watermark already"));
        }
        Some(Self { basis: Basis::Event { unit, late: lateness, ahead: lead, quiet }, ..scale })
    }

    /// The duration of the clause `word` in the unit of the time, if that is `written`.
    pub fn length(
        &mut self,
        resolver: &mut Resolver<'_>,
        word: &str,
        written: Option<&Expression>,
    ) -> Result<Option<u64>, ()> {
        self.read(resolver, word, written, self.unit.0)
    }

    fn read(
        &mut self,
        resolver: &mut Resolver<'_>,
        word: &str,
        written: Option<&Expression>,
        unit: u64,
    ) -> Result<Option<u64>, ()> {
        let Some(written) = written else { return Ok(None) };
        let length = durations::evaluate(written, &resolver.program.scope, resolver.problems);
        let length = resolver.problems.ok(length).ok_or(())?;
        let text = durations::describe(length);
        let diagnostic = if length == 0 && word != "late" {
            error!(written.span, "`{word}` needs a duration above zero")
        } else if !length.is_multiple_of(unit) {
            let label = format!("the events' times are in steps of {}", durations::describe(unit));
            error!(written.span, "{text} is not a whole number of the unit of `at`").label(self.unit.1, label)
        } else {
            self.clauses.push(format!("{word} {text}"));
            return Ok(Some(length / unit));
        };
        resolver.problems.refuse(diagnostic).ok_or(())
    }
}

/// `ty`, if it can be the type of a time.
pub fn time_type(ty: &Ty, span: Span) -> Fallible<Ty> {
    if ty.is_integer() && !ty.key.ends_with("128") {
        return Ok(ty.clone());
    }
    Err(error!(span, "a time is an integer of up to 64 bits, but this is `{ty}`").help("convert it, as in `x as i64`"))
}
