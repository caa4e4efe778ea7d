//! What some steps of a plan use and make.

use std::collections::BTreeSet;

use super::{Argument, Fire, Operand, Plan, RoutineId, Step, VariableId};
use crate::graph::{Graph, VertexId};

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

    /// The variables that come from before the steps.
    pub fn inputs(&self) -> impl Iterator<Item = VariableId> {
        self.used.difference(&self.made).copied()
    }

    pub fn add(&mut self, graph: &Graph, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Copy { from, to } => {
                    self.used.insert(*from);
                    self.made.insert(*to);
                }
                Step::Release(variable) => self.used.extend([variable]),
                Step::Fire(fire) => self.fire(graph, fire),
                Step::Choose { vertex, arms } => {
                    self.vertices.push(*vertex);
                    for operand in arms.iter().flat_map(|arm| &arm.tests).flatten() {
                        match operand {
                            Operand::Field(variable) => self.used.extend([variable]),
                            Operand::Condition(_, arguments) => self.pass(arguments),
                        }
                    }
                    arms.iter().for_each(|arm| self.add(graph, &arm.body));
                }
                Step::Branch(body) => self.add(graph, body),
                Step::Merge { body, fields, .. } => {
                    self.made.extend(fields.iter().flatten());
                    self.add(graph, body);
                }
                Step::Arrive { values, .. } => self.used.extend(values),
                Step::Unpack { array, item, body } => {
                    self.pass([array]);
                    self.made.insert(*item);
                    self.add(graph, body);
                }
                Step::Dropped(_) => {}
                _ => self.reach_outside(graph, step),
            }
        }
    }

    fn fire(&mut self, graph: &Graph, Fire { vertex, arguments, outputs, failure, splay }: &Fire) {
        self.vertices.push(*vertex);
        self.reaches_outside |= graph.function(*vertex).is_some_and(|function| !function.guards.is_empty());
        self.pass(arguments);
        self.made.extend(outputs.iter().flatten().chain(failure.iter().flat_map(|failure| &failure.error)));
        let bodies = failure.iter().map(|failure| &failure.body).chain(splay.iter().map(|splay| &splay.body));
        bodies.for_each(|body| self.add(graph, body));
    }

    fn reach_outside(&mut self, graph: &Graph, step: &Step) {
        self.reaches_outside = true;
        match step {
            Step::Call { arguments, .. } => self.used.extend(arguments.iter().map(|given| given.variable)),
            Step::Tap(_, shown) => self.used.extend(shown),
            Step::Enqueue(enqueue) => {
                self.pass(enqueue.pushes.iter().flat_map(|push| push.value.iter().chain(&push.stamps)))
            }
            Step::Dequeue { value, stamps, .. } => self.made.extend(value.iter().chain(stamps)),
            Step::Collect { values, .. }
            | Step::Wait { values, .. }
            | Step::Send { values, .. }
            | Step::PutAside { values, .. } => self.pass(values),
            Step::Gathered { fields, body, .. } => {
                self.made.extend(fields.iter().flat_map(|&(whole, slice)| slice.into_iter().chain([whole])));
                self.add(graph, body);
            }
            Step::Meet { others, otherwise, .. } => {
                self.made.extend(others.iter().flat_map(|(_, values)| values));
                self.add(graph, otherwise);
            }
            Step::Loop { first, resumed, .. } => {
                self.add(graph, first);
                for (_, kept, body) in resumed {
                    self.made.extend(kept);
                    self.add(graph, body);
                }
            }
            Step::Anchor { from, to, .. } => {
                self.used.insert(*from);
                self.made.insert(*to);
            }
            _ => {}
        }
    }

    fn pass<'a>(&mut self, arguments: impl IntoIterator<Item = &'a Argument>) {
        self.used.extend(arguments.into_iter().map(|argument| argument.variable));
    }
}

impl Plan {
    /// Whether a routine works only on numbers with the user's own nodes, so that vector instructions may help it.
    pub fn is_numeric(&self, graph: &Graph, routine: RoutineId) -> bool {
        let Survey { used, vertices, .. } = Survey::of(graph, &self.routines[routine].body);
        let mut functions = vertices.iter().filter_map(|&vertex| graph.function(vertex));
        !used.is_empty()
            && used.iter().all(|&id| self.variables[id].ty.is_numeric())
            && functions.all(|function| function.builtin.is_none() && function.guards.is_empty())
    }
}
