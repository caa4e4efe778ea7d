//! What is known while a plan is being made.

use super::{Cuts, Layout, Ledger, Loans, Plan, Reason, SlotId, Users};
use crate::analysis::{Checked, Needed, Needs, Schedule};
use crate::ir::Graph;
use crate::place::Lendings;
use crate::prelude::*;

/// The variable that holds each needed field of an event.
pub type Bindings = BTreeMap<Rc<str>, VariableId>;

/// The vertex that gets a value, and the place where it asks for that.
pub type Taker = (VertexId, Span);

pub struct Planner<'a> {
    pub checked: &'a Checked,
    pub graph: &'a Graph,
    pub needs: &'a Needs<'a>,
    pub layout: &'a Layout,
    pub users: Users<'a>,
    pub problems: &'a mut Problems,
    pub schedule: &'a Schedule,
    /// The placement to follow, in a plan for threads or for a cluster.
    pub cuts: Option<Cuts<'a>>,
    /// What the borrowed items of each gather borrow from.
    pub gathered_loans: HashMap<GatherId, Loans>,
    pub plan: Plan,
    /// The joins of each fork, and of each exit that is one.
    pub forks: HashMap<(VertexId, Option<usize>), Vec<VertexId>>,
    /// The joins whose fork has been planned.
    pub open_joins: HashMap<VertexId, OpenJoin>,
    pub ledger: Ledger,
    pub calls: Calls,
    /// For each open in-line merge, the values of each path that has reached it.
    pub arrivals: HashMap<VertexId, Vec<Vec<VariableId>>>,
    /// How many vertices the current routine has, and how many blocks deep its current step is.
    pub size: usize,
    pub depth: usize,
}

impl<'a> Planner<'a> {
    /// The slots that the current routine uses.
    pub fn stores(&mut self) -> &mut BTreeSet<SlotId> {
        &mut self.plan.routines[self.calls.current].stores
    }

    pub fn lendings(&self) -> Option<&'a Lendings> {
        self.cuts?.lendings
    }
}

#[derive(Default)]
pub struct Calls {
    pub current: RoutineId,
    pub by_vertex: HashMap<VertexId, RoutineId>,
    /// The routines that have yet to be planned, by the position of their vertex in the graph.
    pub unplanned: BTreeSet<(usize, RoutineId)>,
    /// The local stores, each with a routine that makes it.
    pub declared: HashSet<(RoutineId, SlotId)>,
    /// The calls of each routine.
    pub sites: IndexVec<RoutineId, Vec<Site>>,
}

pub struct Site {
    pub caller: RoutineId,
    pub span: Span,
    /// Each argument, and why the caller cannot give it away.
    pub arguments: Vec<(VariableId, Option<Reason>)>,
}

pub struct OpenJoin {
    /// Variables from this one on are made after the slots.
    pub first_inner: VariableId,
    /// One variable that has the loans of all the join's slots, if anything waits in them.
    pub borrower: Option<VariableId>,
    pub edges_left: usize,
}

/// The variables of the fields that are `needed`.
pub fn pick(event: &Bindings, needed: &Needed) -> Vec<VariableId> {
    needed.keys().map(|name| event[name]).collect()
}

/// The variables that are in use while `event` is.
pub fn variables_of(event: &Bindings) -> Vec<VariableId> {
    event.values().copied().collect()
}
