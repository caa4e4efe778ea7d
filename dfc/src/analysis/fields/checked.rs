//! A graph together with the fields on its edges.

use super::queues::Queues;
use super::{Carried, Fields, Holds, Inlet, Origin};
use crate::ir::{Conditions, Fork, Graph};
use crate::prelude::*;
use crate::types::Formula;

pub struct Checked {
    pub graph: Graph,
    pub fields: Fields,
    pub queues: Queues,
    /// The declared conditions, and those that only a test names.
    pub conditions: Conditions,
    /// For each choice, the tests of each line, all of which must hold.
    pub tests: HashMap<VertexId, Vec<Vec<Formula>>>,
    pub holds: Holds,
}

impl Checked {
    /// Whether the operands of `inlet` can have to wait for another operand of the forked join at `vertex`.
    pub fn may_wait(&self, vertex: VertexId, inlet: &Inlet) -> bool {
        let (graph, join) = (&self.graph, &self.graph.joins[&vertex]);
        let fires_elsewhere = join.edges.iter().any(|edge| !inlet.edges.contains(edge) && graph.may_fire(*edge));
        fires_elsewhere || !inlet.edges.iter().all(|&edge| join.is_always_last(edge))
    }

    /// Whether the field `name` of the join at `vertex` has had its value since before `fork`.
    pub fn is_older(&self, vertex: VertexId, fork: &Fork, name: &str) -> bool {
        self.fields.arriving(vertex).get(name).is_some_and(|&Carried { origin, .. }| {
            let (Origin::Made(by) | Origin::Changed(by) | Origin::Arrived(by)) = origin;
            let is_from_outside = by != vertex && !fork.between.contains(&by);
            is_from_outside && (by != fork.vertex || fork.exit.is_some() || origin == Origin::Arrived(by))
        })
    }

    /// The edges by which the field `name` comes to `vertex`, each with the field as it leaves there.
    pub fn suppliers<'c>(&'c self, vertex: VertexId, name: &'c Rc<str>) -> impl Iterator<Item = (EdgeId, &'c Carried)> {
        let Self { graph, fields, .. } = self;
        let provides =
            move |&edge: &EdgeId| fields.inlet_of(graph, edge).is_none_or(|(_, it)| it.provides.contains(name));
        let edges = graph.incoming(vertex).into_iter().filter(provides);
        edges.filter_map(|edge| Some((edge, fields.on(graph, edge).get(fields.name_before(edge, name))?)))
    }
}
