//! Gives each arrow into the built-in `stop` a vertex of its own, which ends the run with the `error` that arrives.

use super::parameters::{Parameters, plain_inputs};
use crate::ir::{Code, FAILURE, Field, Function, Graph, Name, Outcome, Program, Uses, declaration_on, makers, order};
use crate::prelude::*;
use crate::resolve::Op;

pub struct Stops;

/// The function for one arrow into `stop`.
struct Handler {
    name: Ident,
    function: FunctionId,
    /// The node that the run's error names.
    culprit: Name,
}

impl Op for Stops {
    fn lower(&mut self, graph: &mut Graph, problems: &mut Problems) {
        let Some(named) = graph.stop else { return };
        let edges = graph.incoming(named).into_iter().filter(|&edge| graph.is_reached(graph.source(edge)));
        // All are studied first, because a change makes the graph's order out of date.
        let studied: Vec<_> = edges.map(|edge| (edge, error_on(graph, edge))).collect();
        // The field may be missing only because of an earlier error.
        let is_whole = !problems.has_errors();
        for (edge, found) in studied {
            let Some((error, culprit)) = (if is_whole { problems.ok(found) } else { found.ok() }) else { continue };
            let name = graph.program.words.fresh_type(&culprit, "Stopper");
            let stop = Name { text: "stop".into(), span: error.span };
            let mut function = Function::builtin(quote!(#name::stop), &stop, plain_inputs([error]), Vec::new());
            function.descriptor.outcome = Outcome::EndsRun;
            graph.code.push(Box::new(Handler { name, function: graph.program.functions.next_idx(), culprit }));
            let vertex = graph.add_call(named, function);
            (graph.net[vertex].name, graph.net[vertex].is_helper) = (stop, false);
            graph.redirect(edge, vertex);
        }
        graph.net[named].is_helper = true;
        order::sort(graph);
    }
}

impl Code for Handler {
    fn cost(&self) -> (&Name, usize) {
        (&self.culprit, 16 << 10)
    }

    fn items(&self, program: &Program, _: &Uses) -> TokenStream {
        let (name, node, function) = (&self.name, &*self.culprit.text, &program.functions[self.function]);
        let parameters = Parameters::new(program, function.fields());
        let (error, local) = &parameters.0[0];
        let cause = error.ty.cause(local);
        let stop = parameters.define(function, None, &quote!(@Some(@Fault::fatal(#node, #cause))));
        quote!(struct #name; impl #name { #stop })
    }
}

/// The error that `edge` brings, as the handler takes it, and the node that it is from.
fn error_on(graph: &Graph, edge: EdgeId) -> Fallible<(Field, Name)> {
    let (span, before) = (graph[edge].span, graph.source(edge));
    let Some(error) = declaration_on(graph, edge, "error") else {
        let help = if graph.is_handler(before) {
            format!("to run `{0}` first, write `-> {0} & stop`", graph[before].name)
        } else {
            "use it as a handler, as in `handle error A -> stop;`. To end a run with no error, use a `Stop`".to_owned()
        };
        return Err(error!(span, "`stop` ends the run with an `error`, but none reaches it").help(help));
    };
    // An error that is moved can be downcast later. One that other nodes need too is kept as text.
    let taken =
        if is_only_path(graph, edge) { Field { ty: error.ty.erased(), ..error.clone() } } else { error.shared() };
    let makers: Vec<VertexId> = makers(graph, edge, "error").into_iter().collect();
    let culprit = if let [only] = makers[..] { only } else { before };
    Ok((Field { span, ..taken }, graph[culprit].name.clone()))
}

/// Whether nothing but choices lies between a failure and `edge`, and no other branch gets the event.
fn is_only_path(graph: &Graph, mut edge: EdgeId) -> bool {
    loop {
        let (source, exit) = (graph.source(edge), graph[edge].exit);
        match (graph[source].exits[exit].edges.len(), graph.function(source), &graph.incoming(source)[..]) {
            (1, Some(_), _) => return exit == FAILURE,
            (1, None, &[only]) => edge = only,
            _ => return false,
        }
    }
}
