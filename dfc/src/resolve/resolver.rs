//! What is known while the declarations are being read, and the hooks by which a built-in takes part.

use super::roles::Roles;
use crate::ir::{Function, Graph, Node, Program, Reading};
use crate::prelude::*;
use crate::syntax::ast;
use crate::types::Ty;

pub struct Resolver<'a> {
    pub program: Program,
    pub problems: &'a mut Problems,
    pub damaged: HashSet<String>,
    /// By address: the parser shares one syntax tree among equal spellings, and the file outlives this.
    pub types: HashMap<*const syn::Type, Ty>,
    pub state_by_name: HashMap<Rc<str>, StateId>,
    pub first_values: HashMap<StateId, ast::Expression>,
    /// For each name that some node takes as a `state`, how a param of that name is read.
    pub written: HashMap<Rc<str>, Reading>,
}

pub type Ops = Vec<Box<dyn Op>>;

/// A built-in construct. It turns its own syntax into functions, states and vertices, which later passes treat as they do
/// the user's. The hooks are called in the order in which they are listed, and each does nothing by default.
#[expect(unused_variables, reason = "the defaults ignore their arguments")]
pub trait Op {
    /// Changes names in the file before any is looked up.
    fn rename(&mut self, file: &mut ast::File) {}

    /// Declares what nodes can refer to.
    fn before_nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File) {}

    /// Adds to the function of one of the user's nodes, which will get the next id. `None` if it has reported an error.
    fn extend_node(&mut self, resolver: &mut Resolver<'_>, node: &ast::Node, function: &mut Function) -> Option<()> {
        Some(())
    }

    /// Declares nodes of the built-in's own, which the wiring can name.
    fn nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File, roles: &Roles<'_>) -> Vec<Node> {
        Vec::new()
    }

    fn after_nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File, roles: &Roles<'_>) {}

    /// Adds its vertices and its code, once the wiring has been followed. It must leave the graph sorted.
    fn lower(&mut self, graph: &mut Graph, problems: &mut Problems) {}

    /// As `lower`, but called once each `stream` input has its vertices.
    fn lower_late(&mut self, graph: &mut Graph, problems: &mut Problems) {}

    /// Has a last look at the graph, once its joins and loops are known.
    fn finish(&mut self, graph: &mut Graph, problems: &mut Problems) {}
}
