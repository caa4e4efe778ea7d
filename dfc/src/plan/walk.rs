//! Follows events through the graph, depth first, and writes down the steps.

use super::{Argument, Arm, Bindings, Block, Cloned, Lender, Planner, Reason, Step, Tested, pick, variables_of};
use crate::ir::{Access, Exit, Kind, NEXT, Point};
use crate::place::Hop;
use crate::prelude::*;
use crate::types::{Formula, Operand};

/// A routine with this many vertices, or a step this many blocks deep, goes on in another routine.
const ROUTINE_SIZE: usize = 40;
const ROUTINE_DEPTH: usize = 5;

impl Planner<'_> {
    /// The steps of `vertex` and of all that follows it.
    pub fn vertex(&mut self, vertex: VertexId, event: Bindings, block: &mut Block) {
        let is_sent = self.graph.has_waiting_operands(vertex) && self.send(Hop::Operands(vertex), &event, block);
        if !is_sent && !self.await_at(Point::Node(vertex), 0, &event, block) {
            self.vertex_here(vertex, event, block);
        }
    }

    /// The steps of `vertex` and of all that follows it, once the event has reached the stage of `vertex`.
    pub fn vertex_here(&mut self, vertex: VertexId, mut event: Bindings, block: &mut Block) {
        self.size += 1;
        self.fill_arenas(vertex, &mut event, block);
        self.fork(vertex, None, block);
        self.within_merges(vertex, self.layout.merges(vertex), event, block);
    }

    /// Sends an event down each edge of one exit.
    pub fn exit(&mut self, vertex: VertexId, exit: usize, event: &Bindings, block: &mut Block) {
        let Some(Exit { edges, .. }) = self.graph[vertex].exits.get(exit) else { return };
        if exit == NEXT {
            self.carry(vertex, event, block);
        }
        self.fork(vertex, Some(exit), block);
        for (index, &edge) in edges.iter().enumerate() {
            let later = &edges[index + 1..];
            if later.is_empty() {
                self.edge(edge, event, block);
            } else {
                let kept = pick(event, &self.needs.along(later));
                let branch = self.nested(true, |planner, block| {
                    planner.ledger.pending.extend(kept);
                    planner.edge(edge, event, block);
                });
                block.push(Step::Branch(branch));
            }
        }
    }

    /// An inner block. It `rejoins` if the steps after it can run after it has.
    pub fn nested(&mut self, rejoins: bool, fill: impl FnOnce(&mut Self, &mut Block)) -> Block {
        let (mark, mut block) = (self.ledger.mark(), Block::new());
        self.depth += 1;
        fill(self, &mut block);
        self.depth -= 1;
        self.ledger.restore(&mark, rejoins);
        block
    }

    fn edge(&mut self, edge: EdgeId, event: &Bindings, block: &mut Block) {
        if self.graph.is_instrumented && self.graph.arrow(edge).is_some() {
            self.tap(edge, event, block);
        }
        if !self.send(Hop::Edge(edge), event, block) && !self.await_at(Point::Edge(edge), 0, event, block) {
            self.arrive(edge, event, block);
        }
    }

    /// A field that another has borrowed to change cannot be read now.
    fn tap(&mut self, edge: EdgeId, event: &Bindings, block: &mut Block) {
        let (needed, fields) = (self.needs.along(&[edge]), &self.checked.fields.on(self.graph, edge).fields);
        let names = fields.iter().map(|carried| &carried.field.name);
        let names = names.filter(|name| needed.contains_key(*name) && !name.contains(' '));
        let (mut shown, live): (Vec<VariableId>, _) = (names.map(|name| event[name]).collect(), pick(event, &needed));
        shown.retain(|&variable| self.ledger.borrower(Lender::Variable(variable), &live, true).is_none());
        shown.iter().for_each(|&variable| self.touch(variable, &live, self.graph.target(edge), block));
        block.push(Step::Tap(edge, shown));
    }

    /// The steps at the far end of an edge.
    pub fn arrive(&mut self, edge: EdgeId, event: &Bindings, block: &mut Block) {
        let target = self.graph.target(edge);
        if self.graph[target].is_queued {
            return self.enqueue(edge, event, block);
        }
        if self.graph.joins.contains_key(&target) {
            return self.arrive_at_join(edge, event, block);
        }
        if let Kind::Resume(id) = self.graph[target].kind {
            if self.graph.loops[id].asynchronous.is_none() {
                return self.put_aside(id, target, event, block);
            }
            block.push(Step::EndAtStop(id));
        }
        let names = self.needs.arriving(target).keys();
        let event: Bindings =
            names.map(|name| (name.clone(), event[self.checked.fields.name_before(edge, name)])).collect();
        if self.layout.is_inline_merge(target) {
            let values: Vec<VariableId> = event.into_values().collect();
            values.iter().for_each(|&value| self.note_use(value));
            self.arrivals.entry(target).or_default().push(values.clone());
            block.push(Step::Arrive { vertex: target, values });
        } else {
            self.reach(edge, event, block);
        }
    }

    /// Goes on to the target of `edge`, with the event that it fires with.
    pub fn reach(&mut self, edge: EdgeId, event: Bindings, block: &mut Block) {
        let target = self.graph.target(edge);
        if self.layout.is_routine(target) {
            self.call(target, &event, self.graph[edge].span, block);
        } else {
            self.go_on(target, event, block);
        }
    }

    /// Goes on to a vertex that only this place leads to, in a routine of its own if this one has grown large.
    fn go_on(&mut self, vertex: VertexId, event: Bindings, block: &mut Block) {
        let is_large = self.size >= ROUTINE_SIZE || self.depth >= ROUTINE_DEPTH;
        let is_leaf = self.graph.onward(vertex).next().is_none();
        if is_large && !is_leaf && !self.layout.is_pinned(vertex) && self.can_continue_elsewhere(vertex, &event) {
            self.call(vertex, &event, self.graph[vertex].name.span, block);
        } else {
            self.vertex(vertex, event, block);
        }
    }

    fn within_merges(&mut self, fork: VertexId, merges: &[VertexId], event: Bindings, block: &mut Block) {
        let Some((&merge, earlier)) = merges.split_last() else {
            return match &self.graph[fork].kind {
                Kind::Node(_) => self.fire(fork, event, block),
                Kind::Choice(_) => self.choose(fork, &event, block),
                Kind::Unpack { .. } => self.unpack(fork, &event, block),
                Kind::Collect(id) => self.collect(*id, &event, block),
                Kind::Gathered(id) => self.gathered(*id, fork, event, block),
                Kind::Enter(id) if self.graph.loops[*id].asynchronous.is_none() => self.enter(*id, fork, &event, block),
                Kind::Route | Kind::Enter(_) | Kind::Resume(_) | Kind::Unknown => self.line(fork, NEXT, &event, block),
            };
        };
        let first_inner = self.plan.variables.next_idx();
        let body = self.nested(true, |planner, body| planner.within_merges(fork, earlier, event, body));
        let arrivals = self.arrivals.remove(&merge).unwrap_or_default();
        let (mut event, mut fields) = (Bindings::new(), Vec::new());
        let arriving = self.checked.fields.arriving(merge);
        for (index, carried) in self.needs.arriving(merge).keys().filter_map(|name| arriving.get(name)).enumerate() {
            let values: BTreeSet<VariableId> = arrivals.iter().map(|values| values[index]).collect();
            let common = values.first().copied().filter(|&only| values.len() == 1 && only < first_inner);
            let variable = common.unwrap_or_else(|| {
                let loans = values.iter().flat_map(|&value| self.ledger.loans(value).clone()).collect();
                self.variable(&carried.field.name, &carried.field.ty, loans)
            });
            event.insert(carried.field.name.clone(), variable);
            fields.push(Some(variable).filter(|_| common.is_none()));
        }
        block.push(Step::Merge { vertex: merge, body, fields });
        self.go_on(merge, event, block);
    }

    fn choose(&mut self, vertex: VertexId, event: &Bindings, block: &mut Block) {
        let lines = &self.checked.tests[&vertex];
        // Every test is planned first: an arm may move what a later test reads, since it then does not run.
        let mut tests: Vec<Vec<Vec<Tested>>> = Vec::new();
        for line in lines {
            let mut operands = |test: &Formula| -> Vec<Tested> {
                test.operands.iter().map(|operand| self.operand(vertex, operand, event, block)).collect()
            };
            tests.push(line.iter().map(&mut operands).collect());
        }
        tests.push(Vec::new());
        let mut body = |exit| self.nested(false, |planner, body| planner.line(vertex, exit, event, body));
        let arm = |(exit, tests)| Arm { tests, body: body(exit) };
        let arms = tests.into_iter().enumerate().map(arm).collect();
        block.push(Step::Choose { vertex, arms });
    }

    fn operand(&mut self, vertex: VertexId, operand: &Operand, event: &Bindings, block: &mut Block) -> Tested {
        let live = &variables_of(event);
        match operand {
            Operand::Nodes => unreachable!("a choice's conditions are operands of their own"),
            Operand::Field(name) => {
                self.touch(event[name], live, vertex, block);
                Tested::Field(event[name])
            }
            Operand::Condition(id, names) => {
                let arguments = self.checked.conditions[*id].inputs.iter().zip(names).map(|(input, name)| {
                    let (variable, access) = (event[name], input.ty.access());
                    self.touch(variable, live, vertex, block);
                    if access == Access::Value && !input.ty.is_copy {
                        let (field, ty, reason) = (name.clone(), input.ty.clone(), Reason::Condition);
                        self.plan.clones.push(Cloned { field, ty, vertex, reason, span: input.span });
                    }
                    Argument { variable, access, is_kept: true }
                });
                Tested::Condition(*id, arguments.collect())
            }
        }
    }

    /// One line of a rule.
    fn line(&mut self, vertex: VertexId, exit: usize, event: &Bindings, block: &mut Block) {
        if self.graph.drops(vertex, exit) {
            block.push(Step::Dropped(vertex));
        }
        self.exit(vertex, exit, event, block);
    }
}
