//! `limit`, `rate` and `timeout`: their values, their table, and the methods that set them.

use syn::parse_quote;

use crate::ir::{Code, Field, Function, Graph, Name, Program, State, Throttle, Uses};
use crate::ops::guard::can_convert;
use crate::ops::time::optional;
use crate::prelude::*;
use crate::resolve::Resolver;
use crate::syntax::ast::{self, Role};
use crate::types::durations;

/// Lengths of time are in nanoseconds.
#[derive(Clone, Default)]
pub struct Pace {
    limit: Option<u64>,
    /// From the start of one attempt to that of the next.
    period: Option<u64>,
    timeout: Option<u64>,
    /// What follows the node's name in that of the method for its limit. It is `None` if the program cannot set that.
    setter: Option<&'static str>,
    is_written: bool,
}

struct PaceCode {
    node: Name,
    state: StateId,
    pace: Pace,
}

impl Pace {
    pub fn new(resolver: &mut Resolver<'_>, node: &ast::Node, function: &mut Function) -> Option<Self> {
        resolver.problems.ok(check(node, function))?;
        let (ast::Pace { limit, rate, timeout }, details) = (&node.pace, &mut function.descriptor.details);
        let limit =
            resolver.problems.ok(limit.as_ref().map(|it| resolver.count(it, "a limit is", "firings")).transpose())?;
        details.extend(limit.map(|limit| format!("limit {limit}")));
        let period = rate.as_ref().map(|(count, unit)| {
            let count = resolver.count(count, "a rate is", "firings")?;
            details.push(format!("rate {count}/{unit}"));
            Ok(durations::unit(unit)?.div_ceil(count))
        });
        let period = resolver.problems.ok(period.transpose())?;
        let timeout = timeout.as_ref().map(|written| {
            match durations::evaluate(written, &resolver.program.scope, resolver.problems)? {
                0 => bail!(written.span, "`timeout` needs a duration above zero"),
                length => Ok((length, written.span)),
            }
        });
        let timeout = resolver.problems.ok(timeout.transpose())?;
        if let Some((length, span)) = timeout {
            details.push(format!("timeout {}", durations::describe(length)));
            let error = error_with_timeout(resolver, function, span);
            function.error = Some(resolver.problems.ok(error)?);
        }
        // A join and a batch have a limit on their tables too.
        let has_table = !node.keys.is_empty() || node.inputs.iter().any(|it| matches!(it.role, Role::Batch(_)));
        let setter = (!function.is_source()).then_some(if has_table { "concurrency" } else { "limit" });
        Some(Self { limit, period, timeout: timeout.map(|it| it.0), setter, is_written: true })
    }

    pub fn add_table(&self, graph: &mut Graph, vertex: VertexId) {
        let node = graph[vertex].name.clone();
        let (limit, [period, timeout]) =
            (optional(self.limit.map(number)), [self.period, self.timeout].map(|it| number(it.unwrap_or(0))));
        let name = Name::new(format!("{node} throttle"), node.span);
        let table = State::table(name, quote!(@Throttle), quote!(@Throttle::new(#limit, #period, #timeout)), "");
        let state = graph.program.states.push(State { is_param: true, heap: Some("waits for its turn"), ..table });
        graph.net[vertex].throttle = Some(Throttle { state, has_timeout: self.timeout.is_some() });
        graph.code.push(Box::new(PaceCode { node, state, pace: self.clone() }));
    }
}

fn check(node: &ast::Node, function: &Function) -> Fallible<()> {
    let (name, ast::Pace { limit, timeout, .. }) = (&node.name, &node.pace);
    match (function.asynchronous, timeout, node.pace.span()) {
        (None, Some(timeout), _) => {
            let diagnostic = error!(timeout.span, "`{name}` is not async, so nothing can end its firing early");
            return Err(diagnostic.help("write `node async ...`"));
        }
        (None, _, Some(span)) if function.detached.is_none() || function.entry().is_some() => {
            let diagnostic = error!(span, "`{name}` fires for one event at a time, so it has no use for this");
            return Err(diagnostic.help("`limit` and `rate` are for a node that is `async` or `detached`"));
        }
        (Some(span), ..) if function.is_bare_door() => {
            bail!(span, "door `{name}` has no inputs, so it has no function")
        }
        _ => {}
    }
    match limit {
        Some(limit) if function.is_source() => bail!(limit.span, "a source has one firing under way at a time"),
        Some(limit) if function.has_state() => {
            let diagnostic = error!(limit.span, "`{name}` has a state, so it has one firing under way at a time");
            Err(diagnostic.help("for more, take an item of a `pool` or a key of a guard"))
        }
        _ => Ok(()),
    }
}

/// The error of a node that can time out, given the one that it has already.
fn error_with_timeout(resolver: &Resolver<'_>, function: &Function, span: Span) -> Fallible<Field> {
    let error = |ty| Field::new(&Name::new("error", span), resolver.own_type(&ty));
    match &function.error {
        None => Ok(error(parse_quote!(::dfc_runtime::TimedOut))),
        // Only its guards could fail it so far.
        Some(_) if function.signature.error.is_none() => Ok(error(parse_quote!(::dfc_runtime::Error))),
        Some(declared) if can_convert(&resolver.program, &declared.ty) => Ok(declared.clone()),
        Some(Field { ty, span, .. }) => {
            let diagnostic = error!(*span, "`{}` can time out, but `{ty}` cannot hold that error", function.name);
            Err(diagnostic.help("write `!` alone, or use a type that converts from `dfc_runtime::TimedOut`"))
        }
    }
}

impl Code for PaceCode {
    fn cost(&self) -> (&Name, usize) {
        (&self.node, 64 << 10)
    }

    fn items(&self, _: &Program, _: &Uses) -> TokenStream {
        quote!(::dfc_runtime::require_sleep!();)
    }

    fn methods(&self, table: &dyn Fn(StateId) -> Ident) -> TokenStream {
        let (Self { node, pace, .. }, table) = (self, table(self.state));
        let setter = |name: &str, summary: String, method: &str, ty: TokenStream| {
            let (docs, name) = (docs::line(&summary), format_ident!("set_{}_{name}", rust::snake_case(&node.text)));
            let method = identifier(method);
            quote!(#docs #[track_caller] pub fn #name(&mut self, @value: #ty) { self.tables.#table.#method(@value); })
        };
        let limit = pace.setter.map(|name| {
            setter(
                name,
                format!("Sets how many firings of `{node}` can be in progress at once. Panics if given 0."),
                "set_limit",
                quote!(usize),
            )
        });
        let rate = pace.is_written.then(|| {
            setter(
                "rate",
                format!("Sets how many times per second `{node}` may start. Panics unless the rate is positive."),
                "set_rate",
                quote!(f64),
            )
        });
        let timeout = pace.timeout.map(|_| {
            setter(
                "timeout",
                format!("Sets the timeout for each attempt of `{node}`."),
                "set_timeout",
                quote!(::core::time::Duration),
            )
        });
        quote!(#limit #rate #timeout)
    }
}
