//! How routines differ on threads.

use crate::emit::backend::executor::Target;
use crate::emit::emitter::{Claiming, Emitter, Host};
use crate::ir::Graph;
use crate::place::{Place, Stages};
use crate::plan::{Argument, SlotId};
use crate::prelude::*;

/// A batch takes a turn at each group of a shuffled node's partitions, so there are no more groups than this.
const MOST_GROUPS: u64 = 16;

pub struct Threads {
    /// For the calling thread, which runs the start, the end, and any stretch that is too cheap for workers.
    pub alone: Target,
    pub staged: Target,
    pub stages: Stages,
}

/// How many groups of neighbouring partitions `vertex` has, and how many partitions are in each, if the flow fixes that.
pub fn partition_groups(graph: &Graph, vertex: VertexId) -> Option<(u64, u64)> {
    let (partitions, _) = graph.fixed_partitions(vertex)?;
    let width = partitions.div_ceil(MOST_GROUPS);
    Some((partitions.div_ceil(width), width))
}

impl Host for Threads {
    fn prefix(&self) -> &'static str {
        "threaded"
    }

    fn blames(&self) -> bool {
        true
    }

    fn has_head_starts(&self) -> bool {
        true
    }

    fn send(&self, emitter: Emitter<'_>, crossing: CrossingId, values: &[Argument]) -> TokenStream {
        self.send_item(emitter, crossing, values)
    }

    fn splits(&self, emitter: Emitter<'_>, state: StateId) -> bool {
        emitter.uses.split.contains(&state)
    }

    fn combines(&self, emitter: Emitter<'_>, state: StateId) -> bool {
        emitter.place.is_some() && emitter.uses.local.contains(&state)
    }

    fn is_keyed(&self, emitter: Emitter<'_>) -> bool {
        emitter.place.is_some_and(|place| self.stages.keyed(place).is_some())
    }

    fn choose_state(&self, emitter: Emitter<'_>, vertex: VertexId) -> Option<TokenStream> {
        let (_, width) = partition_groups(emitter.graph, vertex).filter(|_| self.is_keyed(emitter))?;
        let (partition, count) = (emitter.slot(SlotId::Partition(vertex)), number(width));
        Some(if width == 1 { quote!(0) } else { quote!(#partition % #count) })
    }

    fn claiming(&self, emitter: Emitter<'_>, vertex: VertexId) -> Claiming {
        match emitter.graph.locks(vertex) {
            _ if emitter.place.is_none() => Claiming::Alone,
            false => Claiming::Freely,
            true if self.stages.claims_ahead(emitter.graph, vertex) => Claiming::Ahead,
            true => Claiming::Waiting,
        }
    }

    fn around_rounds(&self, emitter: Emitter<'_>) -> [TokenStream; 2] {
        let Some(Place::Stage(_)) = emitter.place else { return Default::default() };
        [quote!(let mut @rounds = @Rounds::default();), quote!(self.out.note_round(&mut @rounds);)]
    }
}
