//! What is known while a plan is being made.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::cuts::{Cuts, Findings};
use super::ir::Plan;
use super::joins::Joins;
use super::layout::Layout;
use super::ownership::Ledger;
use super::routines::Calls;
use super::stores::Users;
use crate::analysis::{Checked, Needs, Schedule};
use crate::diagnostic::Problems;
use crate::ids::{VariableId, VertexId};
use crate::ir::Graph;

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
    pub findings: Findings,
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
