//! Makes one plan.

use super::signal::Signals;
use super::{Calls, Cuts, Layout, Ledger, Plan, Planner, Users, errors, heap, joins, paths};
use crate::analysis::{Checked, Needs, Schedule};
use crate::prelude::*;

/// `None` if a borrow is refused. With no `cuts`, all runs on the calling thread.
pub fn plan(
    checked: &Checked,
    schedule: &Schedule,
    cuts: Option<Cuts<'_>>,
    signals: Rc<Signals>,
    problems: &mut Problems,
) -> Option<Plan> {
    let needs = Needs::new(checked);
    let mut layout = Layout::new(checked, &needs, cuts, &paths::entered(&checked.graph, &signals));
    let slots = joins::slots(checked, &needs, &mut layout);
    let forks = checked.graph.forks().map(|(&vertex, fork)| ((fork.vertex, fork.exit), vertex)).into_group_map();
    let mut planner = Planner {
        checked,
        graph: &checked.graph,
        needs: &needs,
        layout: &layout,
        users: Users::new(checked),
        problems,
        schedule,
        cuts,
        gathered_loans: HashMap::new(),
        plan: Plan { slots, signals, ..Plan::default() },
        forks,
        open_joins: HashMap::new(),
        ledger: Ledger::default(),
        calls: Calls::default(),
        arrivals: HashMap::new(),
        size: 0,
        depth: 0,
    };
    planner.all_routines();
    let mut plan = planner.plan;
    plan.heap_uses = heap::uses(checked, &plan);
    errors::check_clones(&checked.graph, &plan.clones, problems);
    (!problems.has_errors()).then_some(plan)
}
