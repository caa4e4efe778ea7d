//! How each field gets from one stage to another, and the colocations for those that cannot.

use petgraph::unionfind::UnionFind;

use super::colocations::{Bond, Colocation};
use super::{Hop, Stages, hops_of};
use crate::analysis::{Checked, Need, Needs};
use crate::ir::{Access, Graph, Ty};
use crate::prelude::*;

/// How a field gets to another place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    Value,
    /// As a `&` to it.
    Lent,
    /// The value behind the reference is copied into the batch's text, into its bytes, or into a box.
    Text,
    Bytes,
    Boxed,
    /// It is written as bytes, and read back.
    Written,
}

/// A field that cannot go from one place to another, were `hop` cut.
pub struct Obstacle {
    pub hop: Hop,
    /// As in "`line: &str` is borrowed from something that does not last".
    pub why: String,
}

/// The fields that events need on `hop`, each with its type there.
pub fn passengers<'c>(checked: &'c Checked, needs: &Needs<'_>, hop: Hop) -> Vec<(Rc<str>, Need, &'c Ty)> {
    let (needed, event) = match hop {
        Hop::Edge(edge) => (needs.along(&[edge]), &**checked.fields.on(&checked.graph, edge)),
        Hop::Operands(vertex) => (needs.arriving(vertex).clone(), checked.fields.arriving(vertex)),
    };
    needed.into_iter().filter_map(|(name, need)| event.get(&name).map(|it| (name, need, &it.field.ty))).collect()
}

/// The fields that cannot be written as bytes for another process.
pub fn unwritable(checked: &Checked, needs: &Needs<'_>) -> Vec<Obstacle> {
    let graph = &checked.graph;
    let why = |need, ty: &Ty| {
        if ty.access() == Access::Mutable && need == Need::Own {
            return Some("would be changed only in a copy".to_owned());
        }
        let part = graph.program.without_serde(ty)?;
        let advice = if part.key.ends_with("Error") { " (`dfc_runtime::Error` can, as its text)" } else { "" };
        let with = if part.key == ty.key { String::new() } else { format!(" with its `{part}`") };
        Some(format!("cannot be sent{with}{advice}"))
    };
    let obstacle = |hop| {
        passengers(checked, needs, hop)
            .into_iter()
            .find_map(|(name, need, ty)| Some(Obstacle { hop, why: format!("`{name}: {ty}` {}", why(need, ty)?) }))
    };
    graph.live().iter().flat_map(|&vertex| hops_of(graph, vertex)).filter_map(obstacle).collect()
}

/// Takes back each cut that has an obstacle. That moves the cut to the next hop, so neighbouring obstacles are tied too.
pub fn take_back_cuts(graph: &Graph, stages: &Stages, obstacles: &[Obstacle]) -> Vec<Colocation> {
    let mut runs = UnionFind::new(stages.places.len());
    for [from, to] in obstacles.iter().map(|it| it.hop.ends(graph)) {
        runs.union(from.index(), to.index());
    }
    let run = |obstacle: &Obstacle| runs.find(obstacle.hop.ends(graph)[0].index());
    let cut: HashSet<usize> = obstacles.iter().filter(|it| stages.crossing(graph, it.hop).is_some()).map(run).collect();
    let colocation = |Obstacle { hop, why }: &Obstacle| Colocation {
        units: hop.ends(graph).into(),
        kind: Bond::Together,
        why: format!("stays with its neighbour, since {why}"),
    };
    obstacles.iter().filter(|it| cut.contains(&run(it))).map(colocation).collect()
}
