//! The flow as structured code: routines of steps over variables. Every move, borrow and clone is decided.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::graph::VertexId;
use crate::load::Span;
use crate::resolve::{Access, ConditionId, StateId, Ty};

pub type VariableId = usize;
pub type RoutineId = usize;

#[derive(Default)]
pub struct Plan {
    pub routines: Vec<Routine>,
    pub variables: Vec<Variable>,
    /// The stores that are borrowed while another routine runs, and so travel as parameters.
    pub lent: BTreeSet<Store>,
    pub clones: Vec<Cloned>,
    /// The splays that fill a buffer.
    pub buffers: Vec<VertexId>,
    /// Each thing that needs a heap, and why.
    pub heap_uses: Vec<(Span, String)>,
}

/// Something that outlives an event and that a field can borrow from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Store {
    State(StateId),
}

/// One generated function. It starts at an entry, at a merge, or where its caller had grown long.
pub struct Routine {
    pub vertex: VertexId,
    pub is_continuation: bool,
    pub parameters: Vec<VariableId>,
    /// The lent stores that it or its callees use.
    pub stores: BTreeSet<Store>,
    pub body: Block,
}

pub struct Variable {
    pub field: Rc<str>,
    pub ty: Ty,
    /// Whether it holds a `&` to its type rather than the value.
    pub is_indirect: bool,
    pub is_mutated: bool,
    /// Times on the clock of the planning. A variable may shadow one that is not used after its birth.
    pub born: usize,
    pub last_used: usize,
    pub routine: RoutineId,
}

pub type Block = Vec<Step>;

pub enum Step {
    /// Makes a copy for a node to change.
    Copy {
        from: VariableId,
        to: VariableId,
    },
    /// Drops a value that borrows, in case its destructor would keep the borrow alive.
    Release(VariableId),
    Fire(Fire),
    /// Always the last step of its block. Its last arm has no tests.
    Choose {
        vertex: VertexId,
        arms: Vec<Arm>,
    },
    /// A branch of a fan-out that another follows.
    Branch(Block),
    /// Paths that exclude one another and meet at `vertex`. The steps after this one are those of `vertex`.
    Merge {
        vertex: VertexId,
        body: Block,
        fields: Vec<MergedField>,
    },
    /// Leaves the body of a `Merge` with a variable for each of its fields.
    Arrive {
        vertex: VertexId,
        values: Vec<VariableId>,
    },
    Call {
        routine: RoutineId,
        arguments: Vec<Handover>,
    },
    /// Counts an event that `vertex` sends nowhere.
    Dropped(VertexId),
}

/// The variable that a merge makes, or `None` if every path brings the same one.
pub type MergedField = Option<VariableId>;

pub struct Fire {
    pub vertex: VertexId,
    /// One for each input field.
    pub arguments: Vec<Argument>,
    /// One for each output, if anything uses it.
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
    pub tests: Vec<Vec<Operand>>,
    pub body: Block,
}

pub enum Operand {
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
}
