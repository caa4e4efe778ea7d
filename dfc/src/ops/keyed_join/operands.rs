//! Sorts the predecessors of a keyed join into its operands.

use crate::ir::{Field, Graph, declaration_on, makers};
use crate::lower::join;
use crate::prelude::*;

/// Predecessors that exclude one another and bring the same fields.
pub struct Side {
    pub edges: Vec<usize>,
    /// The fields of the operand, with the types in which they wait.
    pub fields: Vec<Field>,
}

/// The edges into the join at `vertex`, and its operands. All supply the `shared` fields. `span` is that of the word `join`.
pub fn find(graph: &Graph, vertex: VertexId, shared: &[&Field], span: Span) -> Fallible<(Vec<EdgeId>, Vec<Side>)> {
    let (name, edges) = (&graph[vertex].name, graph.incoming(vertex));
    if let Some(&edge) = edges.get(limits::JOIN_EDGES) {
        return Err(join::too_wide(graph, edge));
    }
    let relation = join::relate(graph, vertex, edges.clone(), None);
    let mut offers: Vec<Vec<Field>> = vec![Vec::new(); edges.len()];
    let mut names: Vec<Vec<Rc<str>>> = vec![Vec::new(); edges.len()];
    for input in graph.inputs(vertex).filter(|input| shared.iter().all(|field| field.name != input.name)) {
        for (number, &edge) in edges.iter().enumerate() {
            let Some(given) = declaration_on(graph, edge, &input.name) else { continue };
            let waiting = if input.ty.is_reference() { given } else { input };
            if waiting.ty.borrows {
                return Err(error!(given.span, "`{}` is borrowed, so it cannot wait in a keyed join", input.name)
                    .label(input.span, "it waits here for the other operands of its key")
                    .help("give the field an owned type"));
            }
            offers[number].push(Field { ty: waiting.ty.clone(), span: given.span, ..input.shared() });
            names[number].push(input.name.clone());
        }
        if names.iter().all(|names| names.last() != Some(&input.name)) {
            bail!(input.span, "no field `{}` reaches `{name}`", input.name);
        }
    }
    let mut operands: Vec<Side> = Vec::new();
    for (edge, fields) in offers.into_iter().enumerate() {
        let fits = |operand: &&mut Side| {
            names[operand.edges[0]] == names[edge] && operand.edges.iter().all(|&other| relation.excludes(other, edge))
        };
        match operands.iter_mut().find(fits) {
            Some(operand) => operand.edges.push(edge),
            None => operands.push(Side { edges: vec![edge], fields }),
        }
    }
    if operands.len() < 2 {
        return Err(error!(span, "`{name}` has only one operand, so there is nothing to match")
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
    let diagnostic = error!("two operands of `{name}` offer `{field}`");
    let label = |it: Diagnostic, edge: EdgeId| {
        it.label(graph[edge].span, format!("it comes from `{}` here", graph[graph.source(edge)].name))
    };
    let help =
        format!("give the two different names or, if either will do, merge them in a plain node before `{name}`");
    edges.into_iter().fold(diagnostic, label).help(help)
}
