//! `handle error N retry`. The vertex gets a table with the policy and the count, and its call becomes a loop.

use crate::ir::{Code, Field, Function, Graph, Name, NodeKind, Program, Retry, State, Uses, Yield};
use crate::ops::parameters::Parameters;
use crate::prelude::*;
use crate::resolve::{GuardExpressions, Op, Resolver, Roles};
use crate::syntax::ast;
use crate::types::{Formula, durations};

/// The first wait, in nanoseconds, of a source that is retried for ever and has no `after`. With none it would spin.
const WAIT_OF_ENDLESS: u64 = 10_000_000;

#[derive(Default)]
pub struct Retries(Vec<Policy>);

struct Policy {
    node: Name,
    vertex: VertexId,
    most: u64,
    /// In nanoseconds.
    wait: u64,
    test: Option<Formula>,
}

struct RetryCode {
    node: Name,
    waits: bool,
    /// The type that has the function for its `if`, the fields that this takes, and the test.
    test: Option<(Ident, Vec<Field>, Formula)>,
}

impl Op for Retries {
    fn after_nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File, _: &Roles<'_>) {
        for (earlier, written) in file.retries.iter().enumerate() {
            let name = &written.node;
            if let Some(first) = file.retries[..earlier].iter().find(|it| it.node.text == name.text) {
                resolver.problems.push(error!(written.span, "`{name}` has two `retry` clauses").at(first.span));
            } else if !ast::is_damaged(&name.text, &resolver.damaged) && !resolver.program.parts.is_unused(&name.text) {
                self.0.extend(Policy::new(resolver, written));
            }
        }
    }

    fn lower(&mut self, graph: &mut Graph, _: &mut Problems) {
        for Policy { node, vertex, most, wait, test } in self.0.drain(..) {
            let Some(function) = graph.function(vertex).filter(|_| graph.is_reached(vertex)).cloned() else { continue };
            let (name, waits, [most, wait]) =
                (Name::new(format!("{node} retries"), node.span), wait > 0, [most, wait].map(number));
            let table = State::table(name, quote!(@Retries<#most, #wait>), quote!(@Retries::new()), "");
            let state = graph.program.states.push(State { is_param: true, ..table });
            let is_named = |field: &&Field| test.as_ref().is_some_and(|test| test.names(&field.name));
            let is_seen = |field: &&Field| is_named(field) && &*field.name != "error";
            let positions = function.fields().positions(|field| is_seen(&field)).collect_vec();
            let fields = function.fields().filter(is_seen).chain(&function.error).cloned().collect();
            let test = test.map(|test| (graph.program.words.fresh_type(&node, "Retry"), fields, test));
            let call = test.as_ref().map(|(holder, ..)| (quote!(#holder::test), positions));
            graph.net[vertex].retry = Some(Retry { state, test: call, waits });
            graph.code.push(Box::new(RetryCode { node, waits, test }));
        }
    }
}

impl Policy {
    fn new(resolver: &mut Resolver<'_>, written: &ast::Retry) -> Option<Self> {
        let found = find(resolver, written);
        let (vertex, function) = resolver.problems.ok(found)?;
        let most = written.count.as_ref().map(|count| resolver.count(count, "a node has", "retries"));
        let most = resolver.problems.ok(most.transpose())?;
        let wait = written.wait.as_ref().map(|it| durations::evaluate(it, &resolver.program.scope, resolver.problems));
        let wait = resolver.problems.ok(wait.transpose())?.unwrap_or(0);
        let fields = function.error.iter().chain(function.fields()).cloned().collect_vec();
        let mut expressions = GuardExpressions::new(resolver, &written.node, &fields, &[]);
        expressions.what = format!("the `retry` of `{}`", written.node);
        let test = match &written.test {
            Some(test) => Some(expressions.condition(test)?),
            None => None,
        };
        let wait = if most.is_none() && wait == 0 { WAIT_OF_ENDLESS } else { wait };
        Some(Self { node: written.node.clone(), vertex, most: most.unwrap_or(u64::MAX), wait, test })
    }
}

/// The node that `written` is about, if that can be fired again.
fn find(resolver: &Resolver<'_>, written: &ast::Retry) -> Fallible<(VertexId, Function)> {
    let (program, name, span) = (&resolver.program, &written.node, written.span);
    let function = |&index: &usize| match program.nodes[index].kind {
        NodeKind::Function(id) if program.functions[id].is_written() => Some((index, &program.functions[id])),
        _ => None,
    };
    let Some((index, function)) = program.node_by_name.get(&name.text).and_then(function) else {
        let diagnostic = error!(name.span, "`{name}` is not one node with a function, so it cannot be fired again");
        let known = program.nodes.iter().map(|node| &*node.name.text).filter(|known| **known != *name.text);
        return Err(diagnostic.did_you_mean(resolver.problems.closest(&name.text, known)));
    };
    if written.count.is_none() && !function.is_source() {
        return Err(error!(span, "only a source can be retried for ever").help("give a count, as in `retry 3`"));
    }
    if function.yields == Yield::Slices {
        bail!(span, "`{name}` fires for a whole block, so one of its firings cannot be repeated");
    }
    if let Some(splay) = function.splay.filter(|splay| splay.is_eager) {
        let diagnostic = error!(span, "`{name}` would push its first outputs twice");
        return Err(diagnostic.label(splay.span, "what an eager splay pushes before a failure stands"));
    }
    if let Some(output) = function.outputs.iter().find(|output| function.splay.is_some() && output.ty.borrows) {
        let diagnostic =
            error!(output.span, "`{}` is borrowed, so it cannot wait for the end of the attempt", output.name);
        return Err(diagnostic
            .label(span, "a failure takes back what was pushed")
            .help("give the field an owned type"));
    }
    Ok((VertexId::new(index), function.clone()))
}

impl Code for RetryCode {
    fn cost(&self) -> (&Name, usize) {
        (&self.node, 16 << 10)
    }

    fn items(&self, program: &Program, _: &Uses) -> TokenStream {
        let needs_sleep = self.waits.then(|| quote!(::dfc_runtime::require_sleep!();));
        let test = self.test.as_ref().map(|(holder, fields, test)| {
            let parameters = Parameters::new(program, fields);
            let (declared, test) = (parameters.declared(), parameters.fill(test));
            quote! {
                struct #holder;

                #[allow(unused_variables)]
                impl #holder { fn test(@nodes: &impl Nodes, #declared) -> bool { #test } }
            }
        });
        quote!(#needs_sleep #test)
    }
}
