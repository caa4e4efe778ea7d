//! The flow as structured code: routines of steps over variables. Every move, borrow and clone is decided.

use super::SlotId;
use super::signal::Signals;
use crate::analysis::{Supply, Wake};
use crate::place::{Hop, Passage, Place};
use crate::prelude::*;
use crate::types::{Access, Ty};

#[derive(Default)]
pub struct Plan {
    pub routines: IndexVec<RoutineId, Routine>,
    pub variables: IndexVec<VariableId, Variable>,
    /// The stores that are borrowed while another routine runs, and so travel as parameters.
    pub lent: BTreeSet<SlotId>,
    pub clones: Vec<Cloned>,
    /// The splays that fill a buffer.
    pub buffers: Vec<VertexId>,
    /// What waits in each of a join's slots.
    pub slots: BTreeMap<SlotId, Vec<Waiting>>,
    /// What each `Resume` vertex keeps of its event.
    pub put_aside: HashMap<VertexId, Vec<Waiting>>,
    pub entries: HashMap<VertexId, RoutineId>,
    /// The sources whose routine goes through a block of firings.
    pub in_blocks: HashSet<VertexId>,
    pub wakes: HashMap<Wake, RoutineId>,
    /// Each thing that needs a heap, and why.
    pub heap_uses: Vec<(Span, String)>,
    pub crossings: IndexVec<CrossingId, Crossing>,
    /// The variables that point into an arena, each with its stage.
    pub arenas: Vec<(Place, VariableId)>,
    /// The copies that an operand borrows from while it waits, each with the join whose fork declares it.
    pub declared_at_fork: BTreeMap<VariableId, VertexId>,
    pub signals: Rc<Signals>,
    /// The routine for each edge by which events leave a signal path.
    pub leavers: HashMap<EdgeId, RoutineId>,
    pub waiters: BTreeMap<WaitId, Waiter>,
}

/// An event while it is at one of the waits of an async flow.
pub struct Waiter {
    /// What takes it up again. Its parameters are the event's fields.
    pub routine: RoutineId,
    /// The type of each. A reference waits as an owned copy.
    pub fields: Vec<(Rc<str>, Ty)>,
    /// Whether each is still needed afterwards. A firing may use a field up.
    pub is_kept: Vec<bool>,
}

/// One kind of item in a batch.
pub struct Crossing {
    pub hop: Hop,
    pub from: Place,
    pub to: Place,
    pub routine: RoutineId,
    pub fields: Vec<Passenger>,
}

/// A field of an item.
#[derive(Clone)]
pub struct Passenger {
    pub field: Rc<str>,
    pub ty: Ty,
    pub passage: Passage,
    /// Whether what it borrows lasts as long as the batch, once it has arrived.
    pub lasts: bool,
}

/// A field in a slot, or in what a loop has put aside.
#[derive(Clone)]
pub struct Waiting {
    pub field: Rc<str>,
    pub ty: Ty,
    /// Whether only a `&` to it waits.
    pub is_indirect: bool,
}

#[cfg_attr(feature = "cli", derive(strum::IntoStaticStr))]
pub enum Role {
    /// An entry, a merge or a queued node.
    Fires,
    /// The rest of a routine that had grown too long.
    Continues,
    /// Calls the routine of a queued node for as long as that can fire.
    Wakes(RoutineId),
    /// Calls these routines, each of which wakes a node, until none fires.
    Round(usize, Vec<RoutineId>),
    /// Takes up an item of this crossing.
    Receives(CrossingId),
    /// Takes up an event that leaves a signal path by this edge.
    Leaves(EdgeId),
    /// Takes up an event after this wait.
    Resumes(WaitId),
}

/// One generated function.
pub struct Routine {
    pub vertex: VertexId,
    pub role: Role,
    /// The stage that runs the routine, in a plan for threads or for a cluster.
    pub place: Option<Place>,
    pub parameters: Vec<VariableId>,
    /// The lent stores that it or its callees use, and the local ones that its callers have made.
    pub stores: BTreeSet<SlotId>,
    pub body: Block,
}

#[expect(clippy::struct_excessive_bools, reason = "each is independent of the others")]
pub struct Variable {
    pub field: Rc<str>,
    pub ty: Ty,
    /// Whether it holds a `&` to its type rather than the value.
    pub is_indirect: bool,
    pub is_mutated: bool,
    /// Times on the clock of the planning. A variable may shadow one that is not used after its birth.
    pub born: usize,
    pub last_used: usize,
    /// Whether it is in an arena, or borrows only from what is. It is set for parameters and outputs.
    pub lasts: bool,
    /// Whether it is a copy that a node is given to change.
    pub is_copy_to_change: bool,
    /// Whether it owns the items of a gather, though its type is that of a slice of them.
    pub is_collection: bool,
    pub routine: RoutineId,
}

pub type Block = Vec<Step>;

#[cfg_attr(feature = "cli", derive(strum::IntoStaticStr))]
pub enum Step {
    /// Makes a copy for a node to change.
    Copy { from: VariableId, to: VariableId },
    /// Drops a value that borrows, in case its destructor would keep the borrow alive.
    Release(VariableId),
    /// Calls a function, and binds its outputs.
    Fire(Fire),
    /// Always the last step of its block. Its last arm has no tests.
    Choose { vertex: VertexId, arms: Vec<Arm> },
    /// A branch of a fan-out that another follows.
    Branch(Block),
    /// Paths that exclude one another and meet at `vertex`. The steps after this one are those of `vertex`.
    Merge { vertex: VertexId, body: Block, fields: Vec<MergedField> },
    /// Leaves the body of a `Merge` with a variable for each of its fields.
    Arrive { vertex: VertexId, values: Vec<VariableId> },
    /// Calls a routine.
    Call { routine: RoutineId, arguments: Vec<Handover> },
    /// Counts an event on an edge, and shows these of its fields if that is tapped.
    Tap(EdgeId, Vec<VariableId>),
    /// Counts an event that `vertex` sends nowhere.
    Dropped(VertexId),
    /// Puts an event into the queues of a node.
    Enqueue(Enqueue),
    /// Takes a node's operands from one of its queues: a window or an element, and each stamp.
    Dequeue { queue: QueueId, value: Option<VariableId>, stamps: Vec<VariableId> },
    /// Runs `body` for each item of a V array.
    Unpack { array: Argument, item: VariableId, body: Block },
    /// Empties a gather, before its splay fires.
    Clear(GatherId),
    /// Adds an item to a gather.
    Collect { gather: GatherId, values: Vec<Argument> },
    /// Takes each of a gather's fields for `body`.
    Gathered { gather: GatherId, fields: Vec<GatheredField>, body: Block },
    /// Makes the slots of a join.
    Fork(VertexId),
    /// Puts an operand into its slot.
    Wait { slot: SlotId, values: Vec<Argument> },
    /// Takes a join's other operands from their slots. If one is missing, runs `otherwise` and leaves.
    Meet { join: VertexId, others: Vec<Operands>, otherwise: Block },
    /// Runs `first`, then each event that is put aside, with the fields that it has kept.
    Loop { id: LoopId, first: Block, resumed: Vec<(VertexId, Vec<VariableId>, Block)> },
    /// Sends the event to another stage.
    Send { crossing: CrossingId, values: Vec<Argument> },
    /// Moves a value into an arena, and binds `to` to a reference to it.
    Store { arena: usize, value: Argument, to: VariableId },
    /// Takes a chunk down the signal path with this number, and leaves. Without lanes, the event goes on as usual.
    Carry { path: usize, values: Vec<VariableId> },
    /// Keeps the event for a later round of its loop.
    PutAside { resume: VertexId, values: Vec<Argument> },
    /// Leaves the event at a wait of an async flow.
    Await { wait: WaitId, values: Vec<Argument> },
    /// Drops the event in place of the next round of an async loop, if there has been a `Stop`.
    EndAtStop(LoopId),
}

impl Step {
    /// The blocks that are nested in it.
    pub fn bodies(&self) -> Vec<&Block> {
        match self {
            Self::Fire(Fire { failure, splay, .. }) => {
                failure.iter().map(|it| &it.body).chain(splay.iter().map(|it| &it.body)).collect()
            }
            Self::Choose { arms, .. } => arms.iter().map(|arm| &arm.body).collect(),
            Self::Branch(body)
            | Self::Merge { body, .. }
            | Self::Unpack { body, .. }
            | Self::Gathered { body, .. }
            | Self::Meet { otherwise: body, .. } => vec![body],
            Self::Loop { first, resumed, .. } => [first].into_iter().chain(resumed.iter().map(|it| &it.2)).collect(),
            _ => Vec::new(),
        }
    }
}

/// The step among `steps`, at any depth, that fires `vertex`.
pub fn firing_of(steps: &[Step], vertex: VertexId) -> Option<&Fire> {
    steps.iter().find_map(|step| match step {
        Step::Fire(fire) if fire.vertex == vertex => Some(fire),
        _ => step.bodies().into_iter().find_map(|body| firing_of(body, vertex)),
    })
}

/// One event going into the queues of a node.
pub struct Enqueue {
    pub pushes: Vec<Push>,
    pub wake: Option<RoutineId>,
}

pub struct Push {
    pub queue: QueueId,
    pub supply: Supply,
    pub value: Option<Argument>,
    pub stamps: Vec<Argument>,
}

/// The variable for a collection, and that for a slice of it if the node wants one.
pub type GatheredField = (VariableId, Option<VariableId>);

/// A slot of a join, and a variable for each field that has waited in it.
pub type Operands = (SlotId, Vec<VariableId>);

/// The variable that a merge makes, or `None` if every path brings the same one.
pub type MergedField = Option<VariableId>;

pub struct Fire {
    pub vertex: VertexId,
    /// The argument for each input field.
    pub arguments: Vec<Argument>,
    /// The variable for each output, or `None` if nothing uses that output.
    pub outputs: Vec<Option<VariableId>>,
    pub failure: Option<Failure>,
    pub splay: Option<Splay>,
}

pub struct Failure {
    pub error: Option<VariableId>,
    pub body: Block,
    /// Whether the body must come after the statement that holds the call's result.
    pub waits_for_drop: bool,
}

pub struct Splay {
    pub is_buffered: bool,
    /// Runs for each output.
    pub body: Block,
}

#[derive(Clone, Copy)]
pub struct Argument {
    pub variable: VariableId,
    pub access: Access,
    /// For `Access::Value`: whether the variable must stay whole.
    pub is_kept: bool,
}

/// An argument of a routine. How it is passed depends on the parameter, which all callers decide together.
#[derive(Clone, Copy)]
pub struct Handover {
    pub variable: VariableId,
    pub is_kept: bool,
}

pub struct Arm {
    /// The operands of each test of the line.
    pub tests: Vec<Vec<Tested>>,
    pub body: Block,
}

/// What a test of a choice reads.
pub enum Tested {
    Field(VariableId),
    Condition(ConditionId, Vec<Argument>),
}

/// A clone in the generated code.
pub struct Cloned {
    pub field: Rc<str>,
    pub ty: Ty,
    /// Who gets the clone.
    pub vertex: VertexId,
    pub reason: Reason,
    pub span: Span,
}

/// Why the original cannot be given away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Handler,
    Rest,
    LaterBranch,
    EachOutput,
    Borrowed,
    Condition,
    Gather,
    Windows,
    Retry,
}

impl Plan {
    pub fn slots_of(&self, join: VertexId) -> impl Iterator<Item = (&SlotId, &Vec<Waiting>)> {
        self.slots.range(SlotId::Operand(join, 0)..=SlotId::Operand(join, usize::MAX))
    }
}
