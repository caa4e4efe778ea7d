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
mod planner;
mod queues;
mod routines;
mod slots;
mod stores;
mod survey;
mod vectors;
mod walk;

pub use ahead::Ahead;
pub use blocks::{BlockLoop, Blocks, Level};
pub use cuts::{Clustered, Threaded, plan_cluster, plan_threads};
pub use gathers::fixed_size;
pub use heap::refuse_heap;
pub use ir::{
    Argument, Arm, Block, Cloned, Crossing, Enqueue, Failure, Fire, Handover, MergedField, Passage, Passenger, Plan,
    Push, Role, Routine, Splay, Step, Tested, Variable,
};
pub use slots::{Home, Lifespan, Slot, SlotId, Slots, work_type};
pub use vectors::{Vectors, find_vectors};

use std::collections::HashMap;

use self::cuts::{Cuts, Findings};
use self::layout::Layout;
use self::ownership::Ledger;
use self::planner::Planner;
use self::routines::Calls;
use self::stores::Users;
use crate::analysis::{Checked, Needs, Schedule};
use crate::diagnostic::Problems;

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
