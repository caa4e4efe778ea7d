//! [`Checked`] to [`Plan`]: lays the graph out as routines, and decides every move, borrow and clone.
//!
//! Borrows are checked here, because whether two of them overlap depends on the order of the steps.

mod ahead;
mod blocks;
mod crossings;
mod cuts;
mod errors;
mod fire;
mod gathers;
mod heap;
mod ir;
mod joins;
mod layout;
mod lives;
mod loops;
mod ownership;
mod queues;
mod routines;
mod stores;
mod survey;
mod vectors;
mod walk;

pub use ahead::Ahead;
pub use blocks::{BlockLoop, Blocks, Level};
pub use cuts::{Clustered, Threaded, plan_cluster, plan_threads};
pub use gathers::fixed_size;
pub use heap::{has_windows_in_place, refuse_heap};
pub use ir::{
    Argument, Arm, Block, Cloned, Crossing, Enqueue, Failure, Fire, Handover, MergedField, Operand, Passage, Passenger,
    Plan, Push, Role, RoutineId, Splay, Step, Store, VariableId,
};
pub use vectors::{Vectors, find_vectors};

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use self::cuts::{Cuts, Findings};
use self::layout::Layout;
use self::ownership::Ledger;
use self::routines::Calls;
use self::stores::Users;
use crate::analysis::{Checked, Needs, Schedule};
use crate::diagnostic::Problems;
use crate::ir::{Graph, VertexId};

/// All that the passes have found out about a flow.
pub struct Analysis {
    pub checked: Checked,
    pub schedule: Schedule,
    pub plan: Plan,
    pub vectors: Vectors,
    pub threaded: Option<Threaded>,
    pub clustered: Option<Clustered>,
}

/// `None` if a borrow is refused.
pub fn plan(checked: &Checked, schedule: &Schedule, problems: &mut Problems) -> Option<Plan> {
    let (plan, _) = build(checked, schedule, None, problems);
    (!problems.has_errors()).then_some(plan)
}

fn build(checked: &Checked, schedule: &Schedule, cuts: Option<Cuts<'_>>, problems: &mut Problems) -> (Plan, Findings) {
    let needs = Needs::new(checked);
    let mut layout = Layout::new(checked, &needs, cuts.map(|cuts| cuts.stages));
    let slots = joins::slots(checked, &needs, &mut layout);
    let mut planner = Planner {
        checked,
        graph: &checked.graph,
        needs: &needs,
        layout: &layout,
        users: Users::new(checked),
        problems,
        schedule,
        cuts,
        findings: Findings::default(),
        plan: Plan { slots, ..Plan::default() },
        joins: joins::Joins::new(&checked.graph),
        ledger: Ledger::default(),
        calls: Calls::default(),
        arrivals: HashMap::new(),
        size: 0,
        depth: 0,
    };
    planner.all_routines();
    let Planner { mut plan, findings, .. } = planner;
    plan.heap_uses = heap::uses(&checked.graph, &plan);
    errors::check_clones(&checked.graph, &plan.clones, problems);
    (plan, findings)
}

/// The variable that holds each needed field of an event.
type Bindings = BTreeMap<Rc<str>, VariableId>;

struct Planner<'a> {
    checked: &'a Checked,
    graph: &'a Graph,
    needs: &'a Needs<'a>,
    layout: &'a Layout,
    users: Users<'a>,
    problems: &'a mut Problems,
    schedule: &'a Schedule,
    /// Set in a plan for threads or for a cluster.
    cuts: Option<Cuts<'a>>,
    findings: Findings,
    plan: Plan,
    joins: joins::Joins,
    ledger: Ledger,
    calls: Calls,
    /// For each open in-line merge, the values of each path that has reached it.
    arrivals: HashMap<VertexId, Vec<Vec<VariableId>>>,
    /// How many vertices the current routine has, and how many blocks deep its current step is.
    size: usize,
    depth: usize,
}
