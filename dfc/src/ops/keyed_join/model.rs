//! A keyed join, with its names and types understood.

use super::operands::Side;
use crate::ir::{Basis, Exit, FAILURE, Field, Function, Graph, NEXT};
use crate::ops::time::{Scale, time_type};
use crate::prelude::*;
use crate::resolve::{KeyPart, Resolver};
use crate::syntax::ast::{self, Role};
use crate::types::bare_name;

pub struct KeyedJoin {
    pub span: Span,
    pub key: Vec<KeyPart>,
    /// The error of a full table: as it is, and as a handler gets it.
    pub errors: [Field; 2],
    pub times: Times,
    /// The inputs whose operands stay.
    pub kept: Vec<Field>,
    /// The inputs besides the key and the time, in the types in which they take the final exit.
    pub others: Vec<Field>,
}

/// Its `at` and its `within`.
#[derive(Clone)]
pub struct Times {
    pub basis: Basis,
    pub field: Option<Field>,
    /// In the unit of the basis.
    pub within: Option<u64>,
    pub clauses: Vec<String>,
}

impl Times {
    pub fn new(resolver: &mut Resolver<'_>, node: &ast::Node, function: &Function) -> Option<Self> {
        let mut scale = Scale::new(resolver, node.at.as_ref())?;
        let within = scale.length(resolver, "within", node.within.as_ref()).ok()?;
        let field = node.at.as_ref().map(|at| {
            let is_key = |input: &Field| node.keys.iter().any(|key| key.text == input.name);
            let is_named = |input: &&Field| bare_name(&at.time.syntax).is_some_and(|it| *it == identifier(&input.name));
            let input = function.fields().find(is_named).filter(|input| !is_key(input)).ok_or_else(|| {
                let diagnostic = error!(at.time.span, "the `at` of a join is one of its inputs, other than its key");
                diagnostic.note("every operand supplies that field")
            })?;
            Ok(Field { ty: time_type(input.ty.referent(), input.span)?, ..input.clone() })
        });
        let basis = if node.at.is_some() || within.is_some() { scale.basis } else { Basis::Arrival };
        Some(Self { basis, field: resolver.problems.ok(field.transpose())?, within, clauses: scale.clauses })
    }
}

/// The first of the words in `node` that only a keyed join can have.
pub fn first_clause(node: &ast::Node) -> Option<(Span, &'static str)> {
    let keep = node.inputs.iter().find(|input| matches!(input.role, Role::Keep)).map(|input| (input.span, "keep"));
    keep.or(node.at.as_ref().map(|at| (at.time.span, "at"))).or(node.within.as_ref().map(|it| (it.span, "within")))
}

impl KeyedJoin {
    /// The fields that every operand supplies.
    pub fn shared(&self) -> Vec<&Field> {
        self.key.iter().map(|part| &part.field).chain(&self.times.field).collect()
    }

    /// What a checkpoint calls its table.
    pub fn describe_part(&self, sides: &[Side]) -> String {
        let operands = sides.iter().map(|side| format!("[{}]", side.fields.iter().map(|it| &it.name).join(", ")));
        format!("a join of {} by {}", operands.format(" and "), self.key.iter().map(|it| &it.field.name).join(", "))
    }

    /// The same as a table keeps them.
    pub fn owned_shared(&self) -> Vec<Field> {
        self.key.iter().map(KeyPart::owned_field).chain(self.times.field.clone()).collect()
    }

    /// Whether the node has a handler that needs only the shared fields and the error, which are all that the table can give.
    pub fn handler_fits(&self, graph: &Graph, vertex: VertexId) -> bool {
        let exit = &graph[vertex].exits[FAILURE];
        let given = || self.shared().into_iter().chain([&self.errors[1]]);
        let is_given = |input: &Field| given().any(|field| field.name == input.name && field.ty.feeds(&input.ty));
        let fits = |function: &Function| function.rest().is_none() && function.fields().all(is_given);
        let mut targets = exit.edges.iter().map(|&edge| graph.target(edge));
        exit.written.is_some() && targets.all(|target| graph.function(target).map_or(graph.stop == Some(target), fits))
    }
}

pub fn key_field(KeyPart { field, .. }: &KeyPart) -> Field {
    if field.ty.is_reference() { Field { ty: field.shared().ty.erased(), ..field.shared() } } else { field.clone() }
}

/// Leads the failures of `failing` through `function` to the handler of `join`. Gives the function, unless they are dropped.
pub fn add_handler(graph: &mut Graph, [join, failing]: [VertexId; 2], function: Function) -> Option<FunctionId> {
    let Exit { edges, written } = &graph[join].exits[FAILURE];
    let (edges, written) = (edges.clone(), *written);
    graph.net[failing].exits[FAILURE].written = written;
    let span = graph[*edges.first()?].span;
    let between = graph.add_call(join, function);
    graph.add_edge(failing, FAILURE, between, span);
    edges.into_iter().for_each(|edge| graph.add_edge(between, NEXT, graph.target(edge), graph[edge].span));
    graph.net[between].exits[NEXT].written = written;
    graph.function_id(between)
}
