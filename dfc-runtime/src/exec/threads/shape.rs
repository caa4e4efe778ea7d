//! What the compiler tells the runtime about a flow.

/// What the compiler made of a flow.
#[derive(Clone, Copy)]
pub struct Shape {
    /// How many there are.
    pub feeders: usize,
    /// For each stage.
    pub stages: &'static [Order],
    /// The stages that keep values which grow with their batch: until they can be put in order, or for later stages to borrow.
    pub hoarding: &'static [usize],
    /// The most detached nodes that one event passes.
    pub detached_depth: usize,
    /// Whether jobs are handed out in the sequential order: to claim guards, or so that none begins after a fatal failure.
    pub orders_jobs: bool,
    /// The inputs of keyed joins that one feeder could fill before another has caught up.
    pub join_inputs: &'static [JoinInput],
    /// The nodes with no handler whose failures in a row are counted by several workers, in the order of their numbers.
    pub unhandled: &'static [&'static str],
    /// The sum of the sizes of the fields and items that a worker may have on its stack.
    pub field_bytes: usize,
    /// Whether anything has to go on while a source is blocked, so that the flow can never run on one thread.
    pub is_concurrent: bool,
    /// What its doors need.
    pub doors: DoorUse,
    /// The feeder of the doors, unless it has a source too, which may block.
    pub door_feeder: Option<usize>,
    /// Whether the feeder hands over many periods as one item, so that even the cheapest are worth it.
    pub has_pieces: bool,
}

/// What the doors of a flow need of a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DoorUse {
    /// Nothing, since there is no handle.
    Closed,
    /// They share the feeder of the sources, and take turns with those on any number of threads.
    WithSources,
    /// They have a feeder of their own, beside sources whose input is in memory. Those can do without the workers until
    /// the first push.
    BesideSources,
    /// The flow has no source, so one thread can both wait at the doors and fire the events.
    Only,
}

/// The order that a stage keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// None: it is parallel.
    Free,
    /// The sequential one.
    Total,
    /// The sequential one within each of this many partitions.
    Keyed(usize),
    /// The sequential one for each key of a guard.
    Guarded,
}

/// One input of a keyed join.
#[derive(Clone, Copy)]
pub struct JoinInput {
    /// The name of the join.
    pub node: &'static str,
    /// The feeders whose events reach it.
    pub feeders: &'static [usize],
    /// Those whose events reach any input of the join.
    pub all_feeders: &'static [usize],
    /// Whether a splay lies on the way from those, so that a period may suddenly give far more operands than the last ones did.
    pub follows_splay: bool,
    /// Whether a detached node does.
    pub follows_job: bool,
    /// Whether another join does, or a table that goes by event time.
    pub follows_table: bool,
}
