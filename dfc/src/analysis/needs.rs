//! Which fields are still needed at each point, and whether reading them is enough.

use super::fields::{Carried, Checked, Origin};
use crate::ir::{Access, Kind, Loop, NEXT, Ty};
use crate::prelude::*;
use crate::types::Operand;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Read,
    /// Some node takes it by value or changes it.
    Own,
}

pub type Needed = BTreeMap<Rc<str>, Need>;

pub struct Needs<'c> {
    pub checked: &'c Checked,
    arriving: Vec<Needed>,
    /// Whether a value counts as owned where it may only be read, but has to be stored for that.
    is_strict: bool,
    /// For each loop, the fields that each round gets from where the loop was entered.
    pub stays_outside: IndexVec<LoopId, BTreeSet<Rc<str>>>,
}

impl<'c> Needs<'c> {
    pub fn new(checked: &'c Checked) -> Self {
        let loops = checked.graph.loops.len();
        let first = Self::settle(checked, index_vec![BTreeSet::new(); loops], false);
        if loops == 0 { first } else { Self::settle(checked, staying_outside(checked, &first), false) }
    }

    /// The same, but a value that waits at a join, goes round a loop, or goes to a detached node counts as owned there.
    pub fn strict(&self) -> Self {
        Self::settle(self.checked, self.stays_outside.clone(), true)
    }

    fn settle(checked: &'c Checked, stays_outside: IndexVec<LoopId, BTreeSet<Rc<str>>>, is_strict: bool) -> Self {
        let mut needs = Self { checked, arriving: checked.graph.per_vertex(Needed::new()), stays_outside, is_strict };
        loop {
            let mut has_changed = false;
            for &vertex in checked.graph.live().iter().rev() {
                let needed = needs.work_out(vertex);
                has_changed |= needed != needs.arriving[vertex.index()];
                needs.arriving[vertex.index()] = needed;
            }
            if !has_changed || checked.graph.loops.is_empty() {
                return needs;
            }
        }
    }

    /// What `vertex` and all that follows it need of the event that reaches it.
    pub fn arriving(&self, vertex: VertexId) -> &Needed {
        &self.arriving[vertex.index()]
    }

    /// The type in which a needed field travels to `vertex`. A `&mut` that is only read goes as a `&`.
    pub fn type_at(&self, vertex: VertexId, name: &str) -> Ty {
        let carried = self.checked.fields.arriving(vertex).get(name);
        let Some(carried) = carried else { unreachable!("only arriving fields are needed") };
        let ty = &carried.field.ty;
        if ty.is_reference() && self.arriving(vertex)[name] == Need::Read { ty.shared() } else { ty.clone() }
    }

    /// What the branches at `edges` need, by the names that the fields leave with.
    pub fn along(&self, edges: &[EdgeId]) -> Needed {
        let Checked { graph, fields, .. } = self.checked;
        let mut needed = Needed::new();
        for &edge in edges {
            let target = graph.target(edge);
            let inlet = fields.inlet_of(graph, edge).map(|(_, inlet)| &inlet.provides);
            if graph[target].is_queued {
                for carried in inlet.into_iter().flatten().filter_map(|name| fields.on(graph, edge).get(name)) {
                    let need = if carried.field.ty.is_copy { Need::Read } else { Need::Own };
                    raise(&mut needed, &carried.field.name, need);
                }
                continue;
            }
            let is_carried = |name: &Rc<str>| match graph[target].kind {
                Kind::Resume(id) => !self.stays_outside[id].contains(name),
                _ => inlet.is_none_or(|provides| provides.contains(name)),
            };
            let waits = graph.waits.cuts(edge) || graph.awaits(target) || graph.waits.spreads(target);
            let is_stored = self.is_strict
                && (matches!(graph[target].kind, Kind::Resume(_))
                    || graph.is_detached(target)
                    || fields.inlet_of(graph, edge).is_some_and(|(_, inlet)| self.checked.may_wait(target, inlet)));
            for (name, &need) in self.arriving(target).iter().filter(|(name, _)| is_carried(name)) {
                let need = if is_stored { Need::Own } else { need };
                let before = fields.name_before(edge, name);
                let types = fields.on(graph, edge).get(before).zip(fields.arriving(target).get(name));
                let lent =
                    types.filter(|(given, wanted)| !given.field.ty.is_reference() && wanted.field.ty.is_reference());
                raise(&mut needed, before, lent.map_or(need, |(_, wanted)| of_parameter(&wanted.field.ty)));
                if waits && types.is_some_and(|(given, _)| !given.field.ty.is_reference()) {
                    raise(&mut needed, before, Need::Own);
                }
            }
        }
        needed
    }

    pub fn leaving(&self, vertex: VertexId, exit: usize) -> Needed {
        self.checked.graph[vertex].exits.get(exit).map(|exit| self.along(&exit.edges)).unwrap_or_default()
    }

    /// The part of [`Self::leaving`] that `vertex` passes on rather than makes.
    pub fn passed(&self, vertex: VertexId, exit: usize) -> Needed {
        let event = self.checked.fields.leaving(vertex, exit);
        let mut needed = self.leaving(vertex, exit);
        needed.retain(|name, _| event.get(name).is_some_and(|carried| carried.origin != Origin::Made(vertex)));
        needed
    }

    fn work_out(&self, vertex: VertexId) -> Needed {
        let Checked { graph, fields, tests, .. } = self.checked;
        let mut needed = Needed::new();
        for (name, need) in (0..graph[vertex].exits.len()).flat_map(|exit| self.passed(vertex, exit)) {
            raise(&mut needed, &name, need);
        }
        let inputs = graph.inputs(vertex);
        for (input, name) in inputs.zip(fields.taken(vertex)) {
            raise(&mut needed, name, of_parameter(&input.ty));
        }
        match graph[vertex].kind {
            Kind::Collect(_) => fields.taken(vertex).iter().for_each(|name| raise(&mut needed, name, Need::Own)),
            Kind::Enter(id) => {
                let resumed = graph.loops[id].resumes.iter().flat_map(|&resume| self.arriving(resume));
                let outside = resumed.filter(|(name, _)| self.stays_outside[id].contains(*name));
                outside.for_each(|(name, &need)| raise(&mut needed, name, need));
            }
            Kind::Unpack { .. } => {
                let array = &fields.taken(vertex)[0];
                let is_scalar = fields.leaving(vertex, NEXT).get(array).is_some_and(|item| item.field.ty.is_scalar());
                let of_item = self.leaving(vertex, NEXT).get(array).copied();
                raise(&mut needed, array, of_item.filter(|_| !is_scalar).unwrap_or(Need::Read));
            }
            _ => {}
        }
        // What waits for a firing is owned, unless it is a reference that gets copied.
        for (name, need) in needed.iter_mut().filter(|_| graph.awaits(vertex)) {
            if fields.arriving(vertex).get(name).is_some_and(|it| !it.field.ty.is_reference()) {
                *need = Need::Own;
            }
        }
        for operand in tests.get(&vertex).into_iter().flatten().flatten().flat_map(|test| &test.operands) {
            match operand {
                Operand::Nodes => {}
                Operand::Field(name) => raise(&mut needed, name, Need::Read),
                Operand::Condition(_, names) => names.iter().for_each(|name| raise(&mut needed, name, Need::Read)),
            }
        }
        needed
    }
}

/// For each loop, the fields that no round replaces or changes, and that are borrowed or only read.
fn staying_outside(checked: &Checked, needs: &Needs<'_>) -> IndexVec<LoopId, BTreeSet<Rc<str>>> {
    let Checked { graph, fields, .. } = checked;
    let of_loop = |found: &Loop| {
        let mut touched: BTreeSet<&Rc<str>> = BTreeSet::new();
        for &vertex in found.members.iter().chain(&found.resumes) {
            let edges = graph.outgoing(vertex);
            for edge in edges.filter(|&edge| graph[graph.target(edge)].in_loop == graph[vertex].in_loop) {
                let is_own = |it: &&Carried| [Origin::Made(vertex), Origin::Changed(vertex)].contains(&it.origin);
                let own = fields.on(graph, edge).fields.iter().filter(is_own);
                touched.extend(own.map(|carried| &carried.field.name));
                let needed = needs.arriving(graph.target(edge)).keys();
                touched.extend(needed.filter(|name| fields.name_before(edge, name) != *name));
            }
        }
        let needed = |resume| needs.arriving(resume).iter().map(move |(name, &need)| (resume, name, need));
        let going_round = found.resumes.iter().copied().flat_map(needed);
        let stays = going_round.filter(|&(resume, name, need)| {
            let ty = needs.type_at(resume, name);
            let is_at_hand = found.enters.iter().all(|&enter| needs.arriving(enter).contains_key(name));
            found.asynchronous.is_none()
                && !touched.contains(name)
                && is_at_hand
                && (need == Need::Read || ty.borrows || ty.is_scalar())
        });
        stays.map(|(_, name, _)| name.clone()).collect()
    };
    graph.loops.iter().map(of_loop).collect()
}

fn of_parameter(ty: &Ty) -> Need {
    if ty.access() == Access::Shared { Need::Read } else { Need::Own }
}

fn raise(needed: &mut Needed, name: &Rc<str>, need: Need) {
    let known = needed.entry(name.clone()).or_insert(need);
    *known = need.max(*known);
}
