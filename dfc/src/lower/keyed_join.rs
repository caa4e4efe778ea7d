//! Puts a built-in splay before each operand of a keyed join. They share its table, and the node is then a plain merge.

use std::rc::Rc;

use super::join;
use crate::diagnostic::{Diagnostic, Problems};
use crate::ir::{
    Builtin, EdgeId, Exit, FAILURE, Field, Function, FunctionId, Graph, Holds, Input, Kind, Matcher, NEXT, State,
    StateId, VertexId, declaration_on, makers, order,
};
use crate::limits;
use crate::resolve::{KeyPart, KeyedJoin};

/// Predecessors that exclude one another and bring the same fields.
struct Operand {
    edges: Vec<usize>,
    /// With the types that they wait in.
    fields: Vec<Field>,
}

pub fn insert(graph: &mut Graph, problems: &mut Problems) {
    let keyed = |&vertex: &VertexId| match graph[vertex].kind {
        Kind::Node(id) if graph.program.functions[id].entry.is_none() => {
            Some((vertex, id, graph.program.functions[id].keyed.clone()?))
        }
        _ => None,
    };
    let (joins, is_whole): (Vec<_>, _) = (graph.live().iter().filter_map(keyed).collect(), !problems.has_errors());
    if joins.is_empty() {
        return;
    }
    // All are studied first, because a change makes the graph's order out of date.
    let studied: Vec<_> = joins
        .iter()
        .map(|(vertex, id, keyed)| operands(graph, *vertex, &graph.program.functions[*id], keyed))
        .collect();
    for ((vertex, id, keyed), operands) in joins.into_iter().zip(studied) {
        match operands {
            Ok((edges, operands)) => add_offers(graph, (vertex, id), &keyed, &edges, operands),
            Err(diagnostic) => {
                // A field may be missing only because of an earlier error.
                is_whole.then(|| problems.push(diagnostic));
                graph.net[vertex].kind = Kind::Unknown;
            }
        }
    }
    order::sort(graph);
}

fn operands(
    graph: &Graph,
    vertex: VertexId,
    function: &Function,
    keyed: &KeyedJoin,
) -> Result<(Vec<EdgeId>, Vec<Operand>), Diagnostic> {
    let (name, edges) = (&graph[vertex].name, graph.incoming(vertex));
    if let Some(&edge) = edges.get(limits::JOIN_EDGES) {
        return Err(join::too_wide(graph, edge));
    }
    let relation = join::relate(graph, vertex, edges.clone(), None);
    let mut offers: Vec<Vec<Field>> = vec![Vec::new(); edges.len()];
    let mut names: Vec<Vec<Rc<str>>> = vec![Vec::new(); edges.len()];
    for input in function.fields().filter(|input| keyed.key.iter().all(|part| part.field.name != input.name)) {
        for (number, &edge) in edges.iter().enumerate() {
            let Some(given) = declaration_on(graph, edge, &input.name) else { continue };
            let waiting = if input.ty.is_reference() { given } else { input };
            if waiting.ty.borrows {
                return Err(Diagnostic::error(format!(
                    "`{}` is borrowed, so it cannot wait in a keyed join",
                    input.name
                ))
                .at(given.span)
                .label(input.span, "it waits here for the other operands of its key")
                .help("give the field an owned type"));
            }
            offers[number].push(Field { ty: waiting.ty.clone(), span: given.span, ..input.shared() });
            names[number].push(input.name.clone());
        }
        if names.iter().all(|names| names.last() != Some(&input.name)) {
            return Err(Diagnostic::error(format!("no field `{}` reaches `{name}`", input.name)).at(input.span));
        }
    }
    let mut operands: Vec<Operand> = Vec::new();
    for (edge, fields) in offers.into_iter().enumerate() {
        let fits = |operand: &&mut Operand| {
            names[operand.edges[0]] == names[edge] && operand.edges.iter().all(|&other| relation.excludes(other, edge))
        };
        match operands.iter_mut().find(fits) {
            Some(operand) => operand.edges.push(edge),
            None => operands.push(Operand { edges: vec![edge], fields }),
        }
    }
    if operands.len() < 2 {
        return Err(Diagnostic::error(format!("`{name}` has only one operand, so there is nothing to match"))
            .at(keyed.span)
            .note("predecessors that exclude one another and supply the same fields count as one"));
    }
    // The last operand provides a field that several pass on from one event.
    for later in 1..operands.len() {
        let (earlier, [last, ..]) = operands.split_at_mut(later) else { continue };
        for operand in earlier {
            let both = [operand.edges[0], last.edges[0]];
            for own in &last.fields {
                let Some(index) = operand.fields.iter().position(|other| other.name == own.name) else { continue };
                operand.fields.remove(index);
                let [one, other] = both.map(|number| makers(graph, edges[number], &own.name));
                if one != other || one.len() > 1 || relation.excludes(both[0], both[1]) {
                    return Err(offered_twice(graph, &own.name, both.map(|number| edges[number])));
                }
            }
        }
    }
    Ok((edges, operands))
}

fn offered_twice(graph: &Graph, field: &str, edges: [EdgeId; 2]) -> Diagnostic {
    let name = &graph[graph.target(edges[0])].name;
    let diagnostic = Diagnostic::error(format!("two operands of `{name}` offer `{field}`"));
    let label = |it: Diagnostic, edge: EdgeId| {
        it.label(graph[edge].span, format!("it comes from `{}` here", graph[graph.source(edge)].name))
    };
    let help =
        format!("give the two different names or, if either will do, merge them in a plain node before `{name}`");
    edges.into_iter().fold(diagnostic, label).help(help)
}

fn add_offers(
    graph: &mut Graph,
    (vertex, function): (VertexId, FunctionId),
    keyed: &KeyedJoin,
    edges: &[EdgeId],
    operands: Vec<Operand>,
) {
    let (name, id, state) = (graph[vertex].name.clone(), graph.program.matchers.len(), graph.program.states.len());
    let key = keyed.key.iter().map(key_field);
    let (lent, owned): (Vec<Field>, Vec<Field>) = key.clone().partition(|field| field.ty.is_reference());
    let outputs: Vec<Field> =
        owned.into_iter().chain(operands.iter().flat_map(|operand| operand.fields.clone())).collect();
    let is_handled = handler_fits(graph, vertex, keyed);
    for (number, operand) in operands.iter().enumerate() {
        let fields = key.clone().chain(operand.fields.clone()).map(Input::Field);
        let inputs = fields.chain([Input::State(state, keyed.span)]).collect();
        let error = keyed.errors[usize::from(is_handled)].clone();
        let offer = Function::builtin(Builtin::Offer(id, number), &name, inputs, outputs.clone(), Some(error));
        graph
            .program
            .functions
            .push(Function { keeps: lent.iter().map(|field| field.name.clone()).collect(), ..offer });
        let edges: Vec<EdgeId> = operand.edges.iter().map(|&edge| edges[edge]).collect();
        let offer = graph.insert_before(&edges, Kind::Node(graph.program.functions.len() - 1));
        if is_handled {
            add_handler(graph, (vertex, offer), keyed, (id, state));
        }
    }
    graph.program.states.push(State::new(name, Holds::Operands(id)));
    graph.program.matchers.push(Matcher {
        function,
        state,
        operands: operands.into_iter().map(|operand| operand.fields).collect(),
    });
}

/// A full table drops its oldest operand rather than the one that is offered, so the handler has to get that key.
fn add_handler(
    graph: &mut Graph,
    (join, offer): (VertexId, VertexId),
    keyed: &KeyedJoin,
    (id, state): (usize, StateId),
) {
    let Exit { edges, written } = &graph[join].exits[FAILURE];
    let (edges, written) = (edges.clone(), *written);
    graph.net[offer].exits[FAILURE].written = written;
    let Some(&first) = edges.first() else { return };
    let outputs = keyed.key.iter().map(key_field).chain([keyed.errors[1].clone()]).collect();
    let dropped = Function::builtin(
        Builtin::Dropped(id),
        &graph[join].name,
        vec![Input::State(state, keyed.span)],
        outputs,
        None,
    );
    graph.program.functions.push(dropped);
    let dropped = graph.add_helper(join, Kind::Node(graph.program.functions.len() - 1));
    graph.add_edge(offer, FAILURE, dropped, graph[first].span);
    edges.into_iter().for_each(|edge| graph.add_edge(dropped, NEXT, graph.target(edge), graph[edge].span));
    graph.net[dropped].exits[NEXT].written = written;
}

fn key_field(KeyPart { field, .. }: &KeyPart) -> Field {
    if field.ty.is_reference() { Field { ty: field.shared().ty.erased(), ..field.shared() } } else { field.clone() }
}

/// Whether the node has a handler that can do with the key and the error, which are all that a full table has to give.
fn handler_fits(graph: &Graph, vertex: VertexId, keyed: &KeyedJoin) -> bool {
    let exit = &graph[vertex].exits[FAILURE];
    let given = || keyed.key.iter().map(|part| &part.field).chain([&keyed.errors[1]]);
    let fits = |function: &Function| {
        function.rest.is_none()
            && function.fields().all(|input| given().any(|field| field.name == input.name && field.ty.feeds(&input.ty)))
    };
    let is_stop = |target: VertexId| matches!(graph[target].kind, Kind::Unknown) && &*graph[target].name.text == "stop";
    let mut targets = exit.edges.iter().map(|&edge| graph.target(edge));
    exit.written.is_some() && targets.all(|target| graph.function(target).map_or(is_stop(target), fits))
}
