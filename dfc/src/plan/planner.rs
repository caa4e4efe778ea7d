//! What is known while a plan is being made.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use index_vec::IndexVec;

use super::ir::{Plan, Reason};
use super::layout::{Cuts, Layout};
use super::ledger::{Ledger, Loan};
use super::slot_id::SlotId;
use super::stores::Users;
use crate::analysis::{Checked, Needed, Needs, Schedule};
use crate::diagnostic::{Problems, Span};
use crate::ids::{GatherId, RoutineId, VariableId, VertexId};
use crate::ir::Graph;
use crate::place::Lendings;

/// The variable that holds each needed field of an event.
pub type Bindings = BTreeMap<Rc<str>, VariableId>;

pub struct Planner<'a> {
    pub checked: &'a Checked,
    pub graph: &'a Graph,
    pub needs: &'a Needs<'a>,
    pub layout: &'a Layout,
    pub users: Users<'a>,
    pub problems: &'a mut Problems,
    pub schedule: &'a Schedule,
    /// Set in a plan for threads or for a cluster.
    pub cuts: Option<Cuts<'a>>,
    /// What the borrowed items of each gather borrow from.
    pub gathered_loans: HashMap<GatherId, BTreeSet<Loan>>,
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
    pub fn lendings(&self) -> Option<&'a Lendings> {
        self.cuts?.lendings
    }
}

#[derive(Default)]
pub struct Calls {
    pub current: RoutineId,
    pub by_vertex: HashMap<VertexId, RoutineId>,
    /// By position in the graph.
    pub unplanned: BTreeSet<(usize, RoutineId)>,
    /// The local stores, each with a routine that makes it.
    pub declared: HashSet<(RoutineId, SlotId)>,
    /// For each routine.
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
    /// Stands for all the slots in the ledger, if anything waits in them.
    pub borrower: Option<VariableId>,
    pub edges_left: usize,
}

/// The variables of the fields that are `needed`.
pub fn pick(event: &Bindings, needed: &Needed) -> Vec<VariableId> {
    needed.keys().map(|name| event[name]).collect()
}
