//! Works out durations, in nanoseconds.

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Expr, Lit};

use super::{Scope, constants};
use crate::prelude::*;
use crate::syntax::ast::{Expression, Name};

const SECOND: u64 = 1_000_000_000;

/// Each unit as a flow writes it, the function of `Duration` that takes it, and its length.
const UNITS: [(&str, &str, u64); 7] = [
    ("ns", "from_nanos", 1),
    ("us", "from_micros", 1000),
    ("ms", "from_millis", 1_000_000),
    ("s", "from_secs", SECOND),
    ("min", "from_mins", 60 * SECOND),
    ("h", "from_hours", 3600 * SECOND),
    ("d", "from_days", 86_400 * SECOND),
];

const HOW_TO_WRITE: &str =
    "a duration is a whole number with `ns`, `us`, `ms`, `s`, `min`, `h` or `d`, or a `const` of type `Duration`";

/// Whether what follows `last` is meant as a duration, and not as a number of entries.
pub fn is_duration(written: &Expression, scope: &Scope) -> bool {
    match &*written.syntax {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => is_unit(number.suffix()),
        Expr::Lit(syn::ExprLit { lit: Lit::Float(number), .. }) => !["", "f32", "f64"].contains(&number.suffix()),
        other => constant_in(other, scope).is_some(),
    }
}

fn is_unit(suffix: &str) -> bool {
    !suffix.is_empty() && !rust::is_number(suffix)
}

/// The value of the `const` of type `Duration` that `expression` names.
fn constant_in<'s>(expression: &Expr, scope: &'s Scope) -> Option<&'s Expression> {
    let constant = scope.constant(&super::bare_name(expression)?.unraw().to_string())?;
    (constant.type_name.rsplit(' ').next() == Some("Duration")).then_some(&constant.written.value)
}

/// The length of a unit.
pub fn unit(name: &Name) -> Fallible<u64> {
    let found = UNITS.iter().find(|unit| *unit.0 == *name.text).map(|unit| unit.2);
    found.ok_or_else(|| {
        error!(name.span, "`{name}` is not a unit").help("write `ns`, `us`, `ms`, `s`, `min`, `h` or `d`")
    })
}

pub fn evaluate(written: &Expression, scope: &Scope, problems: &Problems) -> Fallible<u64> {
    let is_lost = super::bare_name(&written.syntax).is_some_and(|name| scope.lost_items.contains(&name.to_string()));
    let chain = std::iter::successors(Some(written), |it| constant_in(&it.syntax, scope));
    let (depth, value) = chain.take(limits::NESTING).enumerate().last().unwrap_or((0, written));
    // A constant with no written type is a `usize`, which has to be cast for `Duration`'s functions.
    let count = |number: &Expr| {
        let number = match number {
            Expr::Cast(cast) if cast.ty.to_token_stream().to_string() == "u64" => &cast.expr,
            other => other,
        };
        constants::evaluate(number, value.span, scope, problems).map(u128::from)
    };
    let known_unit = |suffix: &str| match UNITS.iter().find(|unit| unit.0 == suffix) {
        None if !suffix.is_empty() => Err(error!(written.span, "unknown suffix `{suffix}`").note(HOW_TO_WRITE)),
        unit => Ok(unit),
    };
    let length = match &*value.syntax {
        _ if is_lost => return Err(Diagnostic::already_reported()),
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) if depth == 0 => {
            let unit = known_unit(number.suffix())?;
            unit.map(|unit| number.base10_parse::<u64>().map_or(u128::MAX, |it| u128::from(it) * u128::from(unit.2)))
        }
        Expr::Lit(syn::ExprLit { lit: Lit::Float(number), .. }) if depth == 0 => known_unit(number.suffix())?.and(None),
        Expr::Path(path) if depth > 0 => path.path.segments.last().filter(|last| last.ident == "ZERO").map(|_| 0),
        Expr::Call(call) if depth > 0 => {
            let Expr::Path(callee) = &*call.func else { return Err(unknown(written, value)) };
            let name = callee.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
            match (UNITS.iter().find(|unit| unit.1 == name), &call.args.iter().collect_vec()[..]) {
                (Some(unit), [number]) => Some(count(number)? * u128::from(unit.2)),
                (None, [seconds, rest]) if name == "new" => Some(count(seconds)? * u128::from(SECOND) + count(rest)?),
                _ => None,
            }
        }
        _ => None,
    };
    match length.map(u64::try_from) {
        Some(Ok(length)) if length <= limits::DURATION_DAYS * 86_400 * SECOND => Ok(length),
        Some(_) => Err(error!(written.span, "this is longer than the limit of {} days", limits::DURATION_DAYS)),
        None if depth > 0 => Err(unknown(written, value)),
        None => Err(error!(written.span, "this is not a duration").note(HOW_TO_WRITE)),
    }
}

fn unknown(written: &Expression, value: &Expression) -> Diagnostic {
    let diagnostic = error!(written.span, "dfc has to know this duration").label(value.span, "it cannot work this out");
    diagnostic.help("write it as `Duration::from_millis(250)` or the like")
}

/// A length in its largest whole unit, as in `90s`.
pub fn describe(length: u64) -> String {
    let (name, _, unit) =
        UNITS.into_iter().rfind(|unit| length.is_multiple_of(unit.2) && length > 0).unwrap_or(UNITS[3]);
    format!("{}{name}", length / unit)
}
