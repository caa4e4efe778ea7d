//! The typed indexes by which the passes refer to one another's tables.

pub type VertexId = petgraph::stable_graph::NodeIndex;
pub type EdgeId = petgraph::stable_graph::EdgeIndex;

macro_rules! ids {
    ($($name:ident,)*) => {$(index_vec::define_index_type! { pub struct $name = u32; DISPLAY_FORMAT = "{}"; DEFAULT = $name::from_raw(0); })*};
}

ids! {
    ClockId,
    ConditionId,
    CrossingId,
    FunctionId,
    GatherId,
    GuardId,
    LaneId,
    LoopId,
    QueueId,
    RoutineId,
    StateId,
    ValueId,
    VariableId,
    WaitId,
}

/// Lets `$owner` be indexed as its table `$field` is.
macro_rules! index_as {
    ($owner:ty, $field:ident: $($id:ty => $row:ty),+) => {$(
        impl std::ops::Index<$id> for $owner {
            type Output = $row;

            fn index(&self, id: $id) -> &$row {
                &self.$field[id]
            }
        }
    )+};
}
pub(crate) use index_as;
