//! Plans a flow for threads: cuts it, plans it with the cuts, and takes back those that some field cannot cross.

use std::collections::{BTreeSet, HashSet};

use super::{AnchorPoint, Plan};
use crate::check::Checked;
use crate::diagnostic::Problems;
use crate::graph::Graph;
use crate::resolve::Ty;
use crate::schedule::Schedule;
use crate::stage::{self, Stages, Tie, Unit};

/// Each attempt plans the whole flow, so their number is bounded.
const MOST_ATTEMPTS: usize = 24;

/// The code for the workers.
pub struct Threaded {
    pub stages: Stages,
    pub plan: Plan,
}

/// What one attempt works with, and what it finds to be missing.
#[derive(Clone)]
pub struct Cuts<'a> {
    pub stages: &'a Stages,
    /// `None` once anchors have turned out to need a clone.
    pub anchors: Option<&'a BTreeSet<AnchorPoint>>,
    /// The keys of types that are `Clone`, though their spelling does not say so.
    pub cloned: HashSet<String>,
    pub wanted_anchors: BTreeSet<AnchorPoint>,
    pub wanted_ties: Vec<Tie>,
}

impl Cuts<'_> {
    pub fn can_clone(&self, ty: &Ty) -> bool {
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
    let records = checked.graph.program.records.iter().map(|record| record.name.to_string());
    let cloned: HashSet<String> = sequential.clones.iter().map(|clone| clone.ty.key.clone()).chain(records).collect();
    let (mut ties, mut anchors, mut attempts_left) = (Vec::new(), Some(BTreeSet::new()), MOST_ATTEMPTS);
    loop {
        let stages = stage::cut(checked, schedule, &ties, problems)?;
        let (wanted_anchors, wanted_ties) = Default::default();
        let mut cuts =
            Cuts { stages: &stages, anchors: anchors.as_ref(), cloned: cloned.clone(), wanted_anchors, wanted_ties };
        let mut found = Problems::default();
        let plan = super::build(checked, schedule, Some(&mut cuts), &mut found);
        // Adding `--threads` must not ask for a `Clone` that the flow did not need before.
        let is_sound = !found.has_errors() && plan.clones.iter().all(|clone| cuts.can_clone(&clone.ty));
        let Cuts { wanted_anchors, wanted_ties, .. } = cuts;
        if !wanted_ties.is_empty() {
            ties.extend(wanted_ties);
            anchors.iter_mut().for_each(BTreeSet::clear);
        } else if !wanted_anchors.is_empty() {
            anchors.get_or_insert_default().extend(wanted_anchors);
        } else if is_sound || attempts_left == 0 {
            problems.append(found);
            return (!problems.has_errors()).then_some(Threaded { stages, plan });
        } else if anchors.take().is_none() {
            attempts_left = 1;
        }
        attempts_left = attempts_left.saturating_sub(1);
        if attempts_left == 0 {
            anchors = None;
            ties.extend(tie_all(&checked.graph, &stages));
        }
    }
}

fn tie_all(graph: &Graph, stages: &Stages) -> Vec<Tie> {
    let links = stage::links(graph, graph.live().iter().copied().filter(|&vertex| stages.of(vertex).is_some()));
    let why = "shares borrowed fields with too many nodes to be cut from them";
    let tie = |units: [Unit; 2]| Tie { units: units.into(), is_ordered: false, why: why.to_owned() };
    links.into_iter().map(|link| tie(link.ends(graph))).collect()
}
