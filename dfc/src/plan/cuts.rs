//! Plans a flow for threads or for a cluster: cuts it, plans it with the cuts, and takes back those that some field cannot cross.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use super::build;
use super::ir::{AnchorPoint, Plan};
use crate::analysis::{Checked, Schedule};
use crate::diagnostic::Problems;
use crate::ir::Graph;
use crate::place;
use crate::place::{Bond, Colocation, Sites, Stages, Unit};
use crate::types::Ty;

/// Each attempt plans the whole flow, so their number is bounded.
const MOST_ATTEMPTS: usize = 24;

/// The code for the workers.
pub struct Threaded {
    pub stages: Stages,
    pub plan: Plan,
}

/// The code for the processes of a cluster.
pub struct Clustered {
    pub sites: Sites,
    pub plan: Plan,
}

/// What one attempt works with.
#[derive(Clone, Copy)]
pub struct Cuts<'a> {
    pub stages: &'a Stages,
    /// Whether fields cross as bytes.
    pub is_for_cluster: bool,
    pub anchors: &'a BTreeSet<AnchorPoint>,
    /// The fields for which an anchor may be what makes a clone necessary.
    pub unanchored: &'a BTreeSet<Rc<str>>,
    /// The keys of types that are `Clone`, though their spelling does not say so.
    cloned: &'a HashSet<String>,
}

/// What an attempt finds to be missing.
#[derive(Default)]
pub struct Findings {
    pub anchors: BTreeSet<AnchorPoint>,
    pub ties: Vec<Colocation>,
    /// The keys of types that have to be `Clone` for the sake of a detached node.
    pub cloned: HashSet<String>,
}

impl Cuts<'_> {
    pub fn can_clone(self, ty: &Ty) -> bool {
        ty.always_clones(&|key| self.cloned.contains(key))
    }
}

/// `None` if the flow cannot run on threads.
pub fn plan_threads(
    checked: &Checked,
    schedule: &Schedule,
    sequential: &Plan,
    problems: &mut Problems,
) -> Option<Threaded> {
    let cut = |ties: &[Colocation], problems: &mut Problems| place::cut(&checked.graph, schedule, ties, problems);
    let (stages, plan) = settle(checked, schedule, sequential, cut, problems)?;
    Some(Threaded { stages, plan })
}

/// `None` if the flow cannot run on a cluster.
pub fn plan_cluster(
    checked: &Checked,
    schedule: &Schedule,
    sequential: &Plan,
    problems: &mut Problems,
) -> Option<Clustered> {
    let cut = |ties: &[Colocation], problems: &mut Problems| place::spread(&checked.graph, ties, problems);
    let (sites, plan) = settle(checked, schedule, sequential, cut, problems)?;
    Some(Clustered { sites, plan })
}

/// Where each node runs.
trait Placement {
    const IS_CLUSTER: bool;

    fn stages(&self) -> &Stages;
}

impl Placement for Stages {
    const IS_CLUSTER: bool = false;

    fn stages(&self) -> &Stages {
        self
    }
}

impl Placement for Sites {
    const IS_CLUSTER: bool = true;

    fn stages(&self) -> &Stages {
        &self.stages
    }
}

/// Cuts and plans in turn, until every field can cross its cuts. If that takes too long, all nodes are tied together.
fn settle<C: Placement>(
    checked: &Checked,
    schedule: &Schedule,
    sequential: &Plan,
    cut: impl Fn(&[Colocation], &mut Problems) -> Option<C>,
    problems: &mut Problems,
) -> Option<(C, Plan)> {
    let records = checked.graph.program.records.iter().map(|record| record.name.to_string());
    let cloned: HashSet<String> = sequential.clones.iter().map(|clone| clone.ty.key.clone()).chain(records).collect();
    let (mut ties, mut anchors, mut unanchored) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let mut attempts_left = MOST_ATTEMPTS;
    loop {
        let made = cut(&ties, problems)?;
        let stages = made.stages();
        let cuts =
            Cuts { stages, is_for_cluster: C::IS_CLUSTER, anchors: &anchors, unanchored: &unanchored, cloned: &cloned };
        let mut found = Problems::default();
        let (plan, wanted) = build(checked, schedule, Some(cuts), &mut found);
        // Adding `--threads` must not ask for a `Clone` that the flow did not need before.
        let doubtful =
            plan.clones.iter().filter(|clone| !cuts.can_clone(&clone.ty) && !wanted.cloned.contains(&clone.ty.key));
        let doubtful: BTreeSet<Rc<str>> = doubtful.map(|clone| clone.field.clone()).collect();
        if !wanted.ties.is_empty() {
            ties.extend(wanted.ties);
            anchors.clear();
        } else if !wanted.anchors.is_empty() {
            anchors.extend(wanted.anchors);
        } else if !doubtful.is_subset(&unanchored) {
            unanchored.extend(doubtful);
        } else if doubtful.is_empty() && !found.has_errors() || attempts_left == 0 {
            problems.append(found);
            return (!problems.has_errors()).then_some((made, plan));
        } else {
            // Nothing is left to try but to tie them all.
            attempts_left = 0;
        }
        attempts_left = attempts_left.saturating_sub(1);
        if attempts_left == 0 {
            ties.extend(tie_all(&checked.graph, stages));
        }
    }
}

fn tie_all(graph: &Graph, stages: &Stages) -> Vec<Colocation> {
    let hops = place::hops(graph, graph.live().iter().copied().filter(|&vertex| stages.of(vertex).is_some()));
    let why = "shares borrowed fields with too many nodes to be cut from them";
    let tie = |units: [Unit; 2]| Colocation { units: units.into(), kind: Bond::Together, why: why.to_owned() };
    hops.into_iter().map(|hop| tie(hop.ends(graph))).collect()
}
