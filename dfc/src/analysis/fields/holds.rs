//! Which borrowed fields wait in a loop or in a gather, and so have to last as long as that does.

use crate::ir::Field;
use crate::prelude::*;

/// A loop or a gather, in which borrowed fields can wait.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Holder {
    Loop(LoopId),
    Gather(GatherId),
}

#[derive(Default)]
pub struct Holds {
    /// For a field as it reaches a vertex, the holders that keep it or something that borrows from it.
    pub arriving: HashMap<(VertexId, Rc<str>), BTreeSet<Holder>>,
    /// The splays whose outputs are kept beyond their `push`.
    pub splays: HashSet<VertexId>,
    /// Each holder that keeps borrowed fields, with one of those fields.
    pub holders: BTreeMap<Holder, Field>,
}

impl Holds {
    pub fn of(&self, vertex: VertexId, field: &Rc<str>) -> impl Iterator<Item = Holder> + use<'_> {
        self.arriving.get(&(vertex, field.clone())).into_iter().flatten().copied()
    }
}

impl Holder {
    /// The name of its lifetime in generated code.
    pub fn lifetime(self) -> String {
        match self {
            Self::Loop(id) => format!("loop_{}", id + 1),
            Self::Gather(id) => format!("gather_{}", id + 1),
        }
    }
}

/// The lifetime of what has to outlast all of `holders`.
pub fn lifetime_of(holders: &[Holder]) -> String {
    holders.iter().map(|it| it.lifetime()).reduce(|one, other| format!("{one}_{other}")).unwrap_or("_".to_owned())
}
