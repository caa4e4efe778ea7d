//! What some steps of a plan use and make.

use super::{Argument, Fire, Step, Tested};
use crate::ir::Graph;
use crate::prelude::*;

#[derive(Default)]
pub struct Survey {
    pub used: BTreeSet<VariableId>,
    pub made: BTreeSet<VariableId>,
    /// The nodes that fire and the choices that are made, in order.
    pub vertices: Vec<VertexId>,
    /// Whether they call a routine, take a guard, or keep anything but a state from one step to another.
    pub reaches_outside: bool,
}

impl Survey {
    pub fn of(graph: &Graph, steps: &[Step]) -> Self {
        let mut survey = Self::default();
        survey.add(graph, steps);
        survey
    }

    /// One step, without the blocks that are nested in it.
    pub fn of_one(graph: &Graph, step: &Step) -> Self {
        let mut survey = Self::default();
        survey.note(graph, step);
        survey
    }

    /// The variables that come from before the steps.
    pub fn inputs(&self) -> impl Iterator<Item = VariableId> {
        self.used.difference(&self.made).copied()
    }

    pub fn add(&mut self, graph: &Graph, steps: &[Step]) {
        for step in steps {
            self.note(graph, step);
            step.bodies().into_iter().for_each(|body| self.add(graph, body));
        }
    }

    fn note(&mut self, graph: &Graph, step: &Step) {
        match step {
            Step::Copy { from, to } => {
                self.used.insert(*from);
                self.made.insert(*to);
            }
            Step::Release(variable) => self.used.extend([variable]),
            Step::Fire(Fire { vertex, arguments, outputs, failure, .. }) => {
                self.vertices.push(*vertex);
                self.reaches_outside |= graph[*vertex].retry.is_some()
                    || graph[*vertex].throttle.is_some()
                    || graph.function(*vertex).is_some_and(|function| function.descriptor.claims.is_some());
                self.pass(arguments);
                self.made.extend(outputs.iter().flatten().chain(failure.iter().flat_map(|failure| &failure.error)));
            }
            Step::Choose { vertex, arms } => {
                self.vertices.push(*vertex);
                for operand in arms.iter().flat_map(|arm| &arm.tests).flatten() {
                    match operand {
                        Tested::Field(variable) => self.used.extend([variable]),
                        Tested::Condition(_, arguments) => self.pass(arguments),
                    }
                }
            }
            Step::Merge { fields, .. } => self.made.extend(fields.iter().flatten()),
            Step::Arrive { values, .. } => self.used.extend(values),
            Step::Unpack { array, item, .. } => {
                self.pass([array]);
                self.made.insert(*item);
            }
            Step::Branch(_) | Step::Dropped(_) => {}
            _ => self.reach_outside(step),
        }
    }

    fn reach_outside(&mut self, step: &Step) {
        self.reaches_outside = true;
        match step {
            Step::Call { arguments, .. } => self.used.extend(arguments.iter().map(|given| given.variable)),
            Step::Tap(_, shown) | Step::Carry { values: shown, .. } => self.used.extend(shown),
            Step::Enqueue(enqueue) => {
                self.pass(enqueue.pushes.iter().flat_map(|push| push.value.iter().chain(&push.stamps)));
            }
            Step::Dequeue { value, stamps, .. } => self.made.extend(value.iter().chain(stamps)),
            Step::Collect { values, .. }
            | Step::Wait { values, .. }
            | Step::Send { values, .. }
            | Step::Await { values, .. }
            | Step::PutAside { values, .. } => self.pass(values),
            Step::Gathered { fields, .. } => {
                self.made.extend(fields.iter().flat_map(|&(whole, slice)| slice.into_iter().chain([whole])));
            }
            Step::Meet { others, .. } => self.made.extend(others.iter().flat_map(|(_, values)| values)),
            Step::Loop { resumed, .. } => self.made.extend(resumed.iter().flat_map(|(_, kept, _)| kept)),
            Step::Store { value, to, .. } => {
                self.pass([value]);
                self.made.insert(*to);
            }
            _ => {}
        }
    }

    fn pass<'a>(&mut self, arguments: impl IntoIterator<Item = &'a Argument>) {
        self.used.extend(arguments.into_iter().map(|argument| argument.variable));
    }
}
