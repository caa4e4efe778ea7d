//! What is known while a plan is being made.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::ir::Plan;
use super::joins::Joins;
use super::layout::Layout;
use super::ownership::{Ledger, Loan};
use super::routines::Calls;
use super::stores::Users;
use crate::analysis::{Checked, Needs, Schedule};
use crate::diagnostic::Problems;
use crate::ids::{GatherId, VariableId, VertexId};
use crate::ir::Graph;
use crate::place::{Lendings, Stages};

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
    pub joins: Joins,
    pub ledger: Ledger,
    pub calls: Calls,
    /// For each open in-line merge, the values of each path that has reached it.
    pub arrivals: HashMap<VertexId, Vec<Vec<VariableId>>>,
    /// How many vertices the current routine has, and how many blocks deep its current step is.
    pub size: usize,
    pub depth: usize,
}

/// The placement that a plan follows.
#[derive(Clone, Copy)]
pub struct Cuts<'a> {
    pub stages: &'a Stages,
    /// Set for threads. On a cluster, every field crosses as bytes.
    pub lendings: Option<&'a Lendings>,
}

impl<'a> Planner<'a> {
    pub fn lendings(&self) -> Option<&'a Lendings> {
        self.cuts?.lendings
    }
}
