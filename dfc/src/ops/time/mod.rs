//! What windows, batches and joins with a time have in common.
//!
//! Each is a table with a few vertices around it. Once all of them are in the graph, they are linked to the sources and the
//! earlier tables that their watermarks follow, and to the flow's alarm.

mod clauses;
mod code;
mod link;
mod origins;
mod table;

pub use self::clauses::{Scale, time_type};
pub use self::code::optional;
pub use self::link::add_ring;
pub use self::table::{Builder, Layout, add_alarm, admitted, hidden, optional_alarm, set_limit, stamp};
use crate::ir::{Graph, Node, NodeKind};
use crate::ops::aggregate::is_timed;
use crate::prelude::*;
use crate::resolve::{Op, Resolver, Roles, clashes};
use crate::syntax::ast::{self, Role};

pub struct Links;

impl Op for Links {
    fn after_nodes(&mut self, resolver: &mut Resolver<'_>, file: &ast::File, _: &Roles<'_>) {
        let has_limit = |node: &&ast::Node| {
            let waits = node.modifiers.asynchronous.or(node.pace.span()).is_some();
            waits || !node.keys.is_empty() || node.inputs.iter().any(|it| matches!(it.role, Role::Batch(_)))
        };
        let originals: HashSet<&Rc<str>> = file.nodes.iter().filter(has_limit).map(|node| &node.name.text).collect();
        let program = &resolver.program;
        let is_limited = |node: &&Node| matches!(node.kind, NodeKind::Function(id) if originals.contains(&program.functions[id].name.text));
        let windows = file.aggregates.iter().filter(|it| is_timed(it, &program.scope)).map(|it| &it.name);
        // Two aggregates that clash have been reported for their other methods.
        let windows = windows.unique_by(|name| table::limit_method(&name.text));
        let names = windows.chain(program.nodes.iter().filter(is_limited).map(|node| &node.name));
        clashes::check_distinct(names, table::limit_method, resolver.problems);
    }

    fn lower_late(&mut self, graph: &mut Graph, problems: &mut Problems) {
        link::link(graph, problems);
    }
}
