//! Gives each arrow into the built-in `stop` a vertex of its own, which ends the run with the `error` that arrives.

use crate::diagnostic::{Diagnostic, Problems};
use crate::ir::{
    Builtin, EdgeId, Exit, FAILURE, Field, Function, Graph, Input, Kind, Vertex, VertexId, declaration_on, makers,
    order,
};
use crate::syntax::ast::Name;

/// `named` is the vertex that the wiring has made for the name.
pub fn insert(graph: &mut Graph, named: VertexId, problems: &mut Problems) {
    let edges = graph.incoming(named).into_iter().filter(|&edge| graph.is_reached(graph.source(edge)));
    // All are studied first, because a change makes the graph's order out of date.
    let studied: Vec<_> = edges.map(|edge| (edge, function(graph, edge))).collect();
    // The field may be missing only because of an earlier error.
    let is_whole = !problems.has_errors();
    for (edge, function) in studied {
        let Some(function) = (if is_whole { problems.ok(function) } else { function.ok() }) else {
            continue;
        };
        let mut vertex = Vertex::new(&function.name, Kind::Node(graph.program.functions.len()), false);
        vertex.exits.resize_with(2, Exit::default);
        graph.program.functions.push(function);
        let vertex = graph.net.add_node(vertex);
        graph.redirect(edge, vertex);
    }
    graph.net[named].is_helper = true;
    order::sort(graph);
}

fn function(graph: &Graph, edge: EdgeId) -> Result<Function, Diagnostic> {
    let (name, before) = (Name { text: "stop".into(), span: graph[edge].span }, graph.source(edge));
    let Some(error) = declaration_on(graph, edge, "error") else {
        let help = if graph.is_handler(before) {
            format!("to run `{0}` first, write `-> {0} & stop`", graph[before].name)
        } else {
            "use it as a handler, as in `handle error A -> stop;`. To end a run with no error, use a `Stop`".to_owned()
        };
        return Err(Diagnostic::error("`stop` ends the run with an `error`, but none reaches it")
            .at(name.span)
            .help(help));
    };
    // An error that is moved can be downcast later. One that other nodes need too is kept as text.
    let taken =
        if is_only_path(graph, edge) { Field { ty: error.ty.erased(), ..error.clone() } } else { error.shared() };
    let makers: Vec<VertexId> = makers(graph, edge, "error").into_iter().collect();
    let culprit = if let [only] = makers[..] { only } else { before };
    let inputs = vec![Input::Field(Field { span: name.span, ..taken })];
    Ok(Function::builtin(Builtin::Stop(culprit.index()), &name, inputs, Vec::new(), None))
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
