//! The stages of a flow on threads, and what their workers report to the runtime.

use super::Threads;
use crate::emit::backend::station::{Station, stations};
use crate::emit::emitter::Emitter;
use crate::ir::{Arrivals, Graph};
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
    pub rivals: BTreeSet<usize>,
    pub follows_splay: bool,
}

impl<'a> Line<'a> {
    pub fn new(threads: &'a Threads, emitter: Emitter<'a>) -> Self {
        let stations = stations(emitter, &threads.stages, false);
        let streaks = stations.iter().flat_map(|it| it.own_of(Lifespan::Streak).map(|id| (it.place, id))).collect();
        Self { threads, emitter, stations, join_inputs: join_inputs(emitter.graph, &threads.stages), streaks }
    }
}

fn join_inputs(graph: &Graph, stages: &Stages) -> Vec<JoinInput> {
    // A filter is a splay too, but gives no outputs of its own.
    let splays =
        graph.live_functions().filter(|(_, it)| !it.is_builtin() && it.splay.is_some() && !it.outputs.is_empty());
    let follows_splay = &graph.reached_from(splays.map(|(vertex, _)| vertex), None);
    let offers = graph.live_functions().flat_map(|(vertex, function)| {
        let of_join =
            if let Arrivals::Operand(operand) = function.descriptor.arrivals { Some((operand, vertex)) } else { None };
        of_join.into_iter().chain(function.descriptor.leads.iter().copied().enumerate()).filter_map(
            move |(operand, end)| {
                let leads_here = graph.leading_to([end]);
                let entries = graph.sources_and_doors().filter(|entry| leads_here[entry.index()]);
                let feeders = entries
                    .filter_map(|entry| if let Place::Feeder(it) = stages.of(entry)? { Some(it) } else { None })
                    .collect();
                // A timed table has room for far more than the lead that it allows.
                let (table, follows_splay) =
                    (function.states().next()?.0, follows_splay[vertex.index()] && of_join.is_some());
                Some(JoinInput {
                    vertex,
                    place: stages.of(vertex)?,
                    table,
                    operand,
                    feeders,
                    rivals: BTreeSet::new(),
                    follows_splay,
                })
            },
        )
    });
    let mut inputs: Vec<JoinInput> = offers.collect();
    for index in 0..inputs.len() {
        let others =
            inputs.iter().filter(|other| other.table == inputs[index].table && other.operand != inputs[index].operand);
        inputs[index].rivals = others.flat_map(|other| &other.feeders).copied().collect();
    }
    inputs.retain(|input| input.feeders.iter().any(|own| input.rivals.iter().any(|rival| rival != own)));
    inputs
}
