//! Connects the signal paths with the routines.

use super::signal::{Intake, Signal, Signals, Work};
use super::{Bindings, Block, Planner, Role, SlotId, Step};
use crate::ir::{FAILURE, Function, Graph};
use crate::prelude::*;

/// The vertices that the code of a path goes on to, with an event or with a failure.
pub fn entered(graph: &Graph, signals: &Signals) -> HashSet<VertexId> {
    let of_path = |path: &Signal| {
        let failing = path
            .ending
            .iter()
            .flat_map(Work::vertices)
            .chain(path.is_of_lone_source.then_some(path.root))
            .filter(|&it| graph.can_fail(it));
        let handlers = failing.flat_map(|vertex| graph.targets(vertex, FAILURE));
        path.exits().map(|edge| graph.target(edge)).chain(handlers).collect_vec()
    };
    signals.paths.iter().flat_map(of_path).collect()
}

impl Planner<'_> {
    /// Each state and queue of a path is lent, so that workers can each borrow some while another runs the routines.
    pub fn add_paths(&mut self) {
        for path in &self.plan.signals.clone().paths {
            let fired = path.work().flat_map(Work::vertices).chain([path.root]);
            let states = fired.filter_map(|vertex| self.graph.function(vertex)).flat_map(Function::state_ids);
            self.plan
                .lent
                .extend(states.map(SlotId::State).chain(path.work().flat_map(Work::queues).map(SlotId::Queue)));
            for edge in path.exits() {
                if !self.plan.leavers.contains_key(&edge) {
                    let routine = self.add_routine(self.graph.target(edge), Role::Leaves(edge), &[]);
                    self.calls.unplanned.insert((self.graph.position(self.graph.source(edge)), routine));
                    self.plan.leavers.insert(edge, routine);
                }
            }
        }
    }

    /// The parameters and the steps of the routine for the events that leave a path by `edge`.
    pub fn leave_path(&mut self, edge: EdgeId, block: &mut Block) -> Bindings {
        let (fields, needed) = (self.checked.fields.on(self.graph, edge), self.needs.along(&[edge]));
        let fields = needed.keys().filter_map(|name| fields.get(name)).map(|carried| &carried.field);
        let event: Bindings =
            fields.map(|it| (it.name.clone(), self.variable(&it.name, &it.ty, BTreeSet::new()))).collect();
        self.arrive(edge, &event, block);
        event
    }

    /// Hands `event` to the path that starts at `vertex`, if that takes chunks.
    pub fn carry(&mut self, vertex: VertexId, event: &Bindings, block: &mut Block) {
        let signals = self.plan.signals.clone();
        let found = signals.paths.iter().find_position(|it| it.root == vertex && it.intake != Intake::Firings);
        let (Some((path, signal)), Some(function)) = (found, self.graph.function(vertex)) else { return };
        let values = function
            .outputs
            .iter()
            .zip(&signal.given)
            .filter(|it| it.1.is_some())
            .map(|it| event[&it.0.name])
            .collect_vec();
        values.iter().for_each(|&variable| self.note_use(variable));
        self.plan.lent.extend(self.ledger.stores_in_use(&values));
        block.push(Step::Carry { path, values });
    }
}
