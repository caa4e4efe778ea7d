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
pub use self::table::{Builder, Layout, add_alarm, admitted, hidden, limit_method, optional_alarm, set_limit, stamp};
use crate::ir::Graph;
use crate::prelude::*;
use crate::resolve::Op;

pub struct Links;

impl Op for Links {
    fn lower_late(&mut self, graph: &mut Graph, problems: &mut Problems) {
        link::link(graph, problems);
    }
}
