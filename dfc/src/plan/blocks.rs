//! Splits the routine of a lone source into loops over a block of events, where no node could see that.

use std::ops::Range;

use super::{Fire, Plan, Step, Survey};
use crate::analysis::Schedule;
use crate::ir::{Graph, Shape, Shared};
use crate::prelude::*;

/// Larger blocks were hardly faster.
const EVENTS: u64 = 64;
/// How many values the arrays of a block hold in all. They are on the stack.
const MOST_VALUES: u64 = 8192;

/// A routine as loops that each take every event of a block through some of its steps.
pub struct Blocks {
    pub routine: RoutineId,
    /// The source's events, then the items of each V array that the last level ends with.
    pub levels: Vec<Level>,
}

pub struct Level {
    pub capacity: u64,
    pub loops: Vec<BlockLoop>,
}

pub struct BlockLoop {
    pub steps: Range<usize>,
    /// The vertices in them.
    pub vertices: Vec<VertexId>,
    /// What it reads from the block, and what it writes there for later loops.
    pub loads: Vec<VariableId>,
    pub keeps: Vec<VariableId>,
    /// The source, if this loop fires it until the block is full.
    pub reads: Option<VertexId>,
    /// Whether it is one node that marks the events that fail. Their handlers then run in a loop of their own.
    pub sifts: bool,
}

impl Blocks {
    /// The vertices of each loop.
    pub fn loops(&self) -> Vec<Vec<VertexId>> {
        let mut later = HashSet::new();
        // The steps that end a level include those of the next.
        let own = |it: &BlockLoop| it.vertices.iter().copied().filter(|&vertex| later.insert(vertex)).collect();
        let mut loops: Vec<_> = self.levels.iter().flat_map(|level| &level.loops).rev().map(own).collect();
        loops.reverse();
        loops
    }
}

/// `None` if there would be only one loop, or if the source takes a `StopFlag`, which shows that it can wait.
pub fn split(graph: &Graph, schedule: &Schedule, plan: &Plan) -> Option<Blocks> {
    let source = schedule.lone_source().filter(|source| !plan.in_blocks.contains(source))?;
    if graph.function(source)?.takes_stop_flag() {
        return None;
    }
    let routine = plan.entries[&source];
    let is_reached = graph.reached_from([source], None);
    let reached = graph.vertices().filter(|vertex| is_reached[vertex.index()]).collect();
    let mut splitter = Splitter { graph, plan, source, reached, earlier: Survey::default(), room: MOST_VALUES };
    let mut levels = Vec::new();
    let mut next = Some((plan.routines[routine].body.as_slice(), EVENTS, None));
    while let Some((steps, capacity, item)) = next {
        levels.push(Level { capacity, loops: splitter.loops(steps, capacity, item) });
        next = splitter.items(steps, capacity);
    }
    (levels.len() > 1 || levels[0].loops.len() > 1).then_some(Blocks { routine, levels })
}

struct Splitter<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    source: VertexId,
    /// Every vertex that its events can come to.
    reached: Vec<VertexId>,
    /// The steps before the place that is being looked at.
    earlier: Survey,
    /// How many more values fit.
    room: u64,
}

impl<'a> Splitter<'a> {
    /// Each run of pure nodes gets a loop of its own, so that it can vectorise even if its neighbours cannot.
    /// Once events can be missing from the block, more loops cost more than they gain.
    fn loops(&mut self, steps: &[Step], capacity: u64, item: Option<VariableId>) -> Vec<BlockLoop> {
        let (mut loops, mut start, mut stored) = (Vec::new(), 0, BTreeSet::from_iter(item));
        let mut has_gaps = false;
        for end in 1..=steps.len() {
            let (is_last, latest) = (end == steps.len(), &steps[end - 1]);
            let reads = (start == 0 && item.is_none()).then_some(self.source);
            let sifts = !is_last && end == start + 1 && self.sifts(latest);
            if !is_last {
                self.earlier.add(self.graph, &steps[end - 1..end]);
                has_gaps |= reads.is_none() && !sifts && !goes_on_once(latest);
                let is_border =
                    sifts || self.sifts(&steps[end]) || is_pure(self.graph, latest) != is_pure(self.graph, &steps[end]);
                if has_gaps || !is_border {
                    continue;
                }
                has_gaps = sifts;
            }
            let (own, later) = (Survey::of(self.graph, &steps[start..end]), Survey::of(self.graph, &steps[end..]));
            let is_changed = |id: &VariableId| own.used.contains(id) && self.plan.variables[*id].is_mutated;
            let keeps: Vec<VariableId> = later.inputs().filter(|id| own.made.contains(id) || is_changed(id)).collect();
            if is_last || self.can_cut(&keeps, capacity * keeps.iter().filter(|id| !stored.contains(id)).count() as u64)
            {
                stored.extend(&keeps);
                let (loads, vertices) = (own.inputs().collect(), own.vertices);
                loops.push(BlockLoop { steps: start..end, loads, keeps, vertices, reads, sifts });
                start = end;
            }
        }
        loops
    }

    /// Whether a step fires a node that shares and changes nothing, and has a handler that does not read the error.
    fn sifts(&self, step: &Step) -> bool {
        let Step::Fire(fire @ Fire { failure: Some(failure), .. }) = step else { return false };
        stands_alone(self.graph, fire)
            && self.graph.has_handler(fire.vertex)
            && failure.error.is_none()
            && !Survey::of(self.graph, std::slice::from_ref(step)).inputs().any(|id| self.plan.variables[id].is_mutated)
    }

    /// The steps for each item of the V array that `steps` end with, if those need nothing else.
    fn items(&mut self, steps: &'a [Step], capacity: u64) -> Option<(&'a [Step], u64, Option<VariableId>)> {
        let Some(Step::Unpack { array, item, body }) = steps.last() else { return None };
        let Shape::VArray(_, Some(bound)) = self.plan.variables[array.variable].ty.referent().shape else {
            return None;
        };
        let capacity = capacity.checked_mul(bound)?;
        let needs_only_item = Survey::of(self.graph, body).inputs().eq([*item]);
        (needs_only_item && self.can_cut(&[*item], capacity)).then_some((body, capacity, Some(*item)))
    }

    /// Whether all that is `earlier` can run ahead of the rest. If so, takes room for `values`.
    fn can_cut(&mut self, keeps: &[VariableId], values: u64) -> bool {
        let Self { graph, plan, reached, earlier, room, .. } = self;
        let is_simple = |&id: &VariableId| !plan.variables[id].is_indirect && plan.variables[id].ty.is_simple();
        if earlier.reaches_outside || values > *room || !keeps.iter().all(is_simple) {
            return false;
        }
        let ahead: HashSet<VertexId> = earlier.vertices.iter().copied().collect();
        let theirs: HashSet<Shared> = ahead.iter().flat_map(|&vertex| graph.shared(vertex)).collect();
        let mut behind = reached.iter().copied().filter(|vertex| !ahead.contains(vertex));
        let is_seen = behind.any(|vertex| graph.shared(vertex).any(|shared| theirs.contains(&shared)));
        *room -= if is_seen { 0 } else { values };
        !is_seen
    }
}

fn goes_on_once(step: &Step) -> bool {
    matches!(step, Step::Fire(Fire { failure: None, splay: None, .. }) | Step::Copy { .. } | Step::Release(_))
}

/// Whether a step fires a node that always gives its outputs once, and shares nothing.
pub fn is_pure(graph: &Graph, step: &Step) -> bool {
    matches!(step, Step::Fire(fire) if fire.failure.is_none() && stands_alone(graph, fire))
}

fn stands_alone(graph: &Graph, fire: &Fire) -> bool {
    let is_own = graph.function(fire.vertex).is_some_and(|it| !it.is_builtin() && !it.is_source());
    is_own && fire.splay.is_none() && graph.shared(fire.vertex).next().is_none()
}
