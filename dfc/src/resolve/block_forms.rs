//! Checks the nodes whose bodies do the work of many firings.

use super::Resolver;
use crate::diagnostic::list;
use crate::ir::{Access, Body, Feed, Function, Requirement, Yield};
use crate::prelude::*;
use crate::types::{Shape, Ty};

impl Resolver<'_> {
    /// `span` is that of the word `block` or `divisible`.
    pub fn check_blocks(&mut self, function: &Function, span: Span) {
        if function.yields == Yield::Slices {
            return self.check_slices(function, span);
        }
        let state = function.state_ids().exactly_one().ok().and_then(|id| self.program.states[id].value.clone());
        let is_plain = function.splay.is_none() && function.descriptor.claims.is_none();
        let Some(ty) = state.filter(|_| function.is_source() && matches!(function.body, Body::Inline(..)) && is_plain)
        else {
            let mut diagnostic = error!(span, "`{}` cannot give blocks", function.name)
                .note("only a source with a body, one state, no guard and no splay can");
            if function.state_ids().count() > 1 {
                let names = list(function.state_ids().map(|id| format!("`{}`", self.program.states[id].name)), "and");
                diagnostic =
                    diagnostic.note(format!("its states are {names}; a param is one too if any node writes it"));
            }
            return self.problems.push(diagnostic);
        };
        if function.yields != Yield::Pieces {
            return;
        }
        let (bound, bound_name) = (quote!(::dfc_runtime::Divisible), "Divisible".to_owned());
        let (why, cure) = (format!("`{}` is divisible", function.name), "implement the trait for its state".to_owned());
        self.program.requirements.push(Requirement { ty, bound, bound_name, span, why, cure });
    }

    fn check_slices(&mut self, function: &Function, span: Span) {
        let (name, is_plain) = (&function.name, |(_, feed): (_, &Feed)| matches!(feed, Feed::Plain));
        let is_odd = |ty: &Ty| {
            ty.access() == Access::Mutable
                || ty.referent().borrows
                || matches!(ty.referent().shape, Shape::Slice(_) | Shape::Dynamic(_))
                || ty.referent().key == "str"
        };
        let all_stream = function.streams().count() == function.feeds().count();
        let has_out = function.as_declared().parameters(&self.program).any(|(name, _)| name == "out");
        let odd = function
            .fields()
            .find(|it| is_odd(&it.ty))
            .map(|it| format!("`{}` cannot be an item of a slice", it.describe()));
        let owned =
            function.outputs.iter().find(|it| it.ty.uses_heap()).map(|it| format!("`{}` is not `Copy`", it.describe()));
        let asks = function.streams().next().is_some() && !all_stream;
        let faults = [
            (!matches!(function.body, Body::Inline(..)), "it has no body"),
            (function.splay.is_some() || function.descriptor.claims.is_some(), "it splays or takes a guard"),
            (function.fields().next().is_none(), "it takes no field"),
            (asks, "it has a field, an `index` or a `gather` beside a stream"),
            (!all_stream && !function.feeds().all(is_plain), "it gathers"),
            (odd.is_some(), odd.as_deref().unwrap_or_default()),
            (owned.is_some(), owned.as_deref().unwrap_or_default()),
            (function.outputs.len() > 1, "it has several outputs"),
            (function.outputs.iter().any(|it| it.ty.is_reference() || it.ty.borrows), "its output is borrowed"),
            (
                function.outputs.iter().any(|it| it.ty.flattened().1.contains(&None)),
                "dfc does not know the length of its output",
            ),
            (
                function.error.is_some() && (!function.outputs.is_empty() || function.rest().is_some()),
                "it has outputs and can fail",
            ),
            (function.rest().is_some() && function.regroups(), "it passes fields on from a queue or a join"),
            (has_out && !function.outputs.is_empty(), "one of its inputs would hide `out`"),
        ];
        if let Some((_, why)) = faults.into_iter().find(|it| it.0) {
            return self.problems.push(error!(span, "`{name}` cannot take blocks, because {why}"));
        }
        for output in &function.outputs {
            let why = format!("`{name}` is given a slice of `{}` to write to", output.name);
            let needs = ["Copy", "Default"]
                .map(|bound| Requirement::of(output.ty.flattened().0, bound, output.span, why.clone()));
            self.program.requirements.extend(needs.into_iter().filter(|it| !it.is_certain()));
        }
    }
}
