//! Which fields are still needed at each point, and whether reading them is enough.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::check::{Checked, Operand, Origin};
use crate::graph::{EdgeId, VertexId};
use crate::resolve::{Access, Ty};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Read,
    /// Some node takes it by value or changes it.
    Own,
}

pub type Needed = BTreeMap<Rc<str>, Need>;

pub struct Needs<'c> {
    checked: &'c Checked,
    arriving: Vec<Needed>,
}

impl<'c> Needs<'c> {
    pub fn new(checked: &'c Checked) -> Self {
        let mut needs = Self { checked, arriving: checked.graph.per_vertex(Needed::new()) };
        for &vertex in checked.graph.live().iter().rev() {
            needs.arriving[vertex.index()] = needs.work_out(vertex);
        }
        needs
    }

    /// What `vertex` and all that follows it need of the event that reaches it.
    pub fn arriving(&self, vertex: VertexId) -> &Needed {
        &self.arriving[vertex.index()]
    }

    /// What the branches at `edges` need, by the names that the fields leave with.
    pub fn along(&self, edges: &[EdgeId]) -> Needed {
        let Checked { graph, fields, .. } = self.checked;
        let mut needed = Needed::new();
        for &edge in edges {
            let target = graph.target(edge);
            for (name, &need) in self.arriving(target) {
                let before = fields.name_before(edge, name);
                let types = fields.on(graph, edge).get(before).zip(fields.arriving(target).get(name));
                let lent =
                    types.filter(|(given, wanted)| !given.field.ty.is_reference() && wanted.field.ty.is_reference());
                raise(&mut needed, before, lent.map_or(need, |(_, wanted)| of_parameter(&wanted.field.ty)));
            }
        }
        needed
    }

    pub fn leaving(&self, vertex: VertexId, exit: usize) -> Needed {
        self.along(&self.checked.graph[vertex].exits[exit].edges)
    }

    /// The part of [`Self::leaving`] that `vertex` passes on rather than makes.
    pub fn passed(&self, vertex: VertexId, exit: usize) -> Needed {
        let event = self.checked.fields.leaving(vertex, exit);
        let mut needed = self.leaving(vertex, exit);
        needed.retain(|name, _| event.get(name).is_some_and(|carried| carried.origin != Origin::Made(vertex)));
        needed
    }

    fn work_out(&self, vertex: VertexId) -> Needed {
        let Checked { graph, fields, tests } = self.checked;
        let mut needed = Needed::new();
        for (name, need) in (0..graph[vertex].exits.len()).flat_map(|exit| self.passed(vertex, exit)) {
            raise(&mut needed, &name, need);
        }
        let inputs = graph.function(vertex).into_iter().flat_map(crate::resolve::Function::fields);
        for (input, name) in inputs.zip(fields.taken(vertex)) {
            raise(&mut needed, name, of_parameter(&input.ty));
        }
        for operand in tests.get(&vertex).into_iter().flatten().flatten().flat_map(|test| &test.operands) {
            match operand {
                Operand::Field(name) => raise(&mut needed, name, Need::Read),
                Operand::Condition(_, names) => names.iter().for_each(|name| raise(&mut needed, name, Need::Read)),
            }
        }
        needed
    }
}

fn of_parameter(ty: &Ty) -> Need {
    if ty.access() == Access::Shared { Need::Read } else { Need::Own }
}

fn raise(needed: &mut Needed, name: &Rc<str>, need: Need) {
    let known = needed.entry(name.clone()).or_insert(need);
    *known = need.max(*known);
}
