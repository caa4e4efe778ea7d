//! The stages of a flow on threads, and what their workers report to the runtime.

use super::Threads;
use crate::emit::backend::station::{Station, stations};
use crate::emit::emitter::Emitter;
use crate::ir::{Arrivals, Function, Graph};
use crate::place::{Place, Stages};
use crate::plan::{Lifespan, SlotId};
use crate::prelude::*;

pub struct Line<'a> {
    pub threads: &'a Threads,
    pub emitter: Emitter<'a>,
    /// The feeders, then the stages of the line, and then that of the detached nodes if there are any.
    pub stations: Vec<Station<'a>>,
    /// The runtime knows each of these by its index.
    pub join_inputs: Vec<JoinInput>,
    pub streaks: Vec<(Place, SlotId)>,
}

/// An input of a keyed join, or an origin of a timed table, that one feeder could fill before another has caught up.
pub struct JoinInput {
    pub vertex: VertexId,
    pub place: Place,
    pub table: StateId,
    pub operand: usize,
    pub feeders: BTreeSet<usize>,
    /// Those of all its inputs.
    pub all_feeders: BTreeSet<usize>,
    pub follows_splay: bool,
    pub follows_job: bool,
    pub follows_table: bool,
}

impl<'a> Line<'a> {
    pub fn new(threads: &'a Threads, emitter: Emitter<'a>) -> Self {
        let stations = stations(emitter, &threads.stages, false);
        let streaks = stations.iter().flat_map(|it| it.own_of(Lifespan::Streak).map(|id| (it.place, id))).collect();
        Self { threads, emitter, stations, join_inputs: join_inputs(emitter.graph, &threads.stages), streaks }
    }
}

fn join_inputs(graph: &Graph, stages: &Stages) -> Vec<JoinInput> {
    let offers = graph.live_functions().flat_map(|(vertex, function)| {
        let of_join =
            if let Arrivals::Operand(operand) = function.descriptor.arrivals { Some((operand, vertex)) } else { None };
        let ends = of_join.into_iter().chain(function.descriptor.leads.iter().copied().enumerate());
        ends.filter_map(move |(operand, end)| {
            let (table, leads_here) = (function.states().next()?.0, graph.leading_to([end]));
            let feeder = |vertex| if let Place::Feeder(it) = stages.of(vertex)? { Some(it) } else { None };
            let feeders = graph.sources_and_doors().filter(|entry| leads_here[entry.index()]).filter_map(feeder);
            // A table that goes by event time needs only to know which feeders to hold back.
            let before = || graph.live_functions().filter(|it| of_join.is_some() && leads_here[it.0.index()]);
            // A filter is a splay too, but gives no outputs of its own.
            let splays = |it: &Function| !it.is_builtin() && it.splay.is_some() && !it.outputs.is_empty();
            let holds = |it: &Function| matches!(it.descriptor.arrivals, Arrivals::Operand(_) | Arrivals::ByTime);
            Some(JoinInput {
                vertex,
                place: stages.of(vertex)?,
                table,
                operand,
                feeders: feeders.collect(),
                all_feeders: BTreeSet::new(),
                follows_splay: before().any(|(vertex, it)| splays(it) && feeder(vertex).is_none()),
                follows_job: before().any(|(vertex, _)| graph.is_detached(vertex)),
                follows_table: before().any(|(_, it)| holds(it) && !it.state_ids().contains(&table)),
            })
        })
    });
    let mut inputs: Vec<JoinInput> = offers.collect();
    for index in 0..inputs.len() {
        let same = || inputs.iter().filter(|other| other.table == inputs[index].table);
        let has_several = same().any(|other| other.operand != inputs[index].operand);
        inputs[index].all_feeders = same().filter(|_| has_several).flat_map(|it| &it.feeders).copied().collect();
    }
    inputs.retain(|input| input.all_feeders.len() > 1 && !input.feeders.is_empty());
    inputs
}
