//! Follows what each field borrows and who else needs it, to decide how it crosses each cut between threads.
//!
//! A borrow can go on to a later stage only if its lender is in an *arena*, which keeps values until their batch is done.
//! A value that is only read from some vertex on could go into one there. It does if a cut turns out to need that.

use crate::syntax::ast::Parameter;
use petgraph::unionfind::UnionFind;

use super::{Hop, Obstacle, Passage, Place, Stages, Unit, detached, passengers};
use crate::analysis::{Checked, Need, Needs, Origin};
use crate::ir::{AFTER, Access, Field, Function, Graph, Kind, Lending, NEXT, Ty};
use crate::prelude::*;
use crate::types::lifetimes;

/// The values that have to be in arenas for a borrow to last as long as its batch. `None` if nothing would make it last.
type Life = Option<BTreeSet<usize>>;

/// What is known of one field at one point.
#[derive(Clone, Default)]
struct Custody {
    /// Whether something else needs the value later, so that it cannot be moved.
    is_kept: bool,
    /// The life of what the field borrows. For an owned field, the life of a reference to it.
    life: Life,
    /// The fields that it borrows from.
    lenders: BTreeSet<Rc<str>>,
}

type Event = BTreeMap<Rc<str>, Custody>;

/// What the planner has to know of the fields in a flow with stages.
pub struct Lendings {
    arriving: Vec<Event>,
    /// The lives of each vertex's outputs.
    outputs: HashMap<(VertexId, Rc<str>), Life>,
    /// Each with the life of the value, which is lent instead if that is in an arena.
    passages: HashMap<(Hop, Rc<str>), (Passage, Life)>,
    /// Where each value could go into an arena.
    candidates: HashMap<(VertexId, Rc<str>), usize>,
    /// Values that meet at a merge are all in arenas, or none is.
    alike: UnionFind<usize>,
    in_arenas: HashSet<usize>,
    pub obstacles: Vec<Obstacle>,
}

impl Lendings {
    /// `can_clone` says which types have a `Clone` that the flow relies on already.
    pub fn new(needs: &Needs<'_>, stages: &Stages, can_clone: &dyn Fn(&Ty) -> bool, problems: &mut Problems) -> Self {
        let (checked, graph) = (needs.checked, &needs.checked.graph);
        let (outputs, passages, candidates, in_arenas, obstacles, edges) = Default::default();
        let arriving = graph.per_vertex(Event::new());
        let alike = UnionFind::new(0);
        let found = Self { arriving, outputs, passages, candidates, alike, in_arenas, obstacles };
        let (strict, branches, places) = (needs.strict(), branches(checked, needs), stages.places.clone());
        let mut sweep =
            Sweep { checked, graph, needs, strict, stages, can_clone, problems, branches, places, edges, found };
        graph.live().iter().filter(|&&vertex| stages.of(vertex).is_some()).for_each(|&vertex| sweep.vertex(vertex));
        let found = sweep.found;
        Self { in_arenas: found.in_arenas.iter().map(|&value| found.alike.find(value)).collect(), ..found }
    }

    fn lasts(&self, life: &Life) -> bool {
        life.as_ref().is_some_and(|values| values.iter().all(|&value| self.in_arenas.contains(&self.alike.find(value))))
    }

    pub fn passage(&self, hop: Hop, field: &Rc<str>) -> Passage {
        let (passage, life) = &self.passages[&(hop, field.clone())];
        if self.lasts(life) { Passage::Lent } else { *passage }
    }

    pub fn goes_into_arena(&self, vertex: VertexId, field: &Rc<str>) -> bool {
        self.lasts(&self.candidates.get(&(vertex, field.clone())).map(|&value| [value].into()))
    }

    /// Whether a field that reaches `vertex` is in an arena, or borrows only from what is.
    pub fn input_lasts(&self, vertex: VertexId, field: &str) -> bool {
        self.arriving[vertex.index()].get(field).is_some_and(|it| self.lasts(&it.life))
    }

    pub fn output_lasts(&self, vertex: VertexId, field: &Rc<str>) -> bool {
        self.outputs.get(&(vertex, field.clone())).is_some_and(|life| self.lasts(life))
    }

    /// Whether a later cut may move the field, so that a routine at `vertex` has to own it.
    pub fn is_movable(&self, vertex: VertexId, field: &str, ty: &Ty) -> bool {
        let is_free = |custody: &Custody| !custody.is_kept && (ty.borrows || !self.lasts(&custody.life));
        !ty.is_copy && !ty.is_reference() && self.arriving[vertex.index()].get(field).is_some_and(is_free)
    }
}

/// For each vertex from the fork of a join to its last branch, whether borrowed operands can wait at such a join.
fn branches(checked: &Checked, needs: &Needs<'_>) -> HashMap<VertexId, bool> {
    let mut branches = HashMap::new();
    for (&join, fork) in checked.graph.forks() {
        let inlets = checked.fields.inlets(join).iter().filter(|inlet| checked.may_wait(join, inlet));
        let mut waiting =
            inlets.flat_map(|inlet| &inlet.provides).filter(|name| needs.arriving(join).contains_key(*name));
        let lends =
            waiting.any(|name| needs.type_at(join, name).borrows || waits_by_reference(checked, needs, join, name));
        for &vertex in fork.between.iter().chain([&fork.vertex]) {
            *branches.entry(vertex).or_default() |= lends;
        }
    }
    branches
}

fn waits_by_reference(checked: &Checked, needs: &Needs<'_>, join: VertexId, name: &str) -> bool {
    let is_older = checked.graph.forked_join(join).is_some_and(|(_, fork)| checked.is_older(join, fork, name));
    is_older && needs.arriving(join)[name] == Need::Read && !needs.type_at(join, name).is_scalar()
}

/// Marks the fields of `event` that `later` has, or that those borrow from.
fn keep<'n>(event: &mut Event, later: impl Iterator<Item = &'n Rc<str>>, itself: bool) {
    let with_lenders = |name| event.get(name).into_iter().flat_map(|it| &it.lenders).chain(itself.then_some(name));
    let kept: Vec<Rc<str>> = later.flat_map(with_lenders).cloned().collect();
    for name in kept {
        event.entry(name).and_modify(|custody| custody.is_kept = true);
    }
}

/// Visits the vertices in the graph's order.
struct Sweep<'a> {
    checked: &'a Checked,
    graph: &'a Graph,
    needs: &'a Needs<'a>,
    strict: Needs<'a>,
    stages: &'a Stages,
    can_clone: &'a dyn Fn(&Ty) -> bool,
    problems: &'a mut Problems,
    branches: HashMap<VertexId, bool>,
    /// As in `stages`, but what an obstacle ties to a feeder is in that feeder.
    places: Vec<Option<Place>>,
    /// What each edge brings to its target.
    edges: HashMap<EdgeId, Event>,
    found: Lendings,
}

impl Sweep<'_> {
    fn vertex(&mut self, vertex: VertexId) {
        let graph = self.graph;
        let mut event = self.arrive(vertex);
        // A routine that starts at a join is in the stage of its operands.
        self.found.arriving[vertex.index()] = event.clone();
        if graph.has_waiting_operands(vertex) {
            event = self.cross(Hop::Operands(vertex), event);
        }

        self.offer_arenas(vertex, &mut event);
        for (number, exit) in graph[vertex].exits.iter().enumerate().filter(|(_, exit)| !exit.edges.is_empty()) {
            let leaving = self.leave(vertex, number, event.clone());
            for (index, &edge) in exit.edges.iter().enumerate() {
                // An operand that waits by reference is still needed during the later branches.
                let earlier = if self.branches.get(&vertex) == Some(&true) { &exit.edges[..index] } else { &[] };
                let mut branch = leaving.clone();
                keep(&mut branch, self.needs.along(&[earlier, &exit.edges[index + 1..]].concat()).keys(), true);
                let arrived = self.cross(Hop::Edge(edge), branch);
                self.edges.insert(edge, arrived);
            }
        }
    }

    /// The fields that `vertex` needs, from all its predecessors.
    fn arrive(&mut self, vertex: VertexId) -> Event {
        let (Checked { graph, fields, .. }, needed) = (self.checked, self.needs.arriving(vertex));
        let mut event = Event::new();
        for name in needed.keys() {
            let is_owned = !self.needs.type_at(vertex, name).borrows;
            let suppliers = self.checked.suppliers(vertex, name).filter(|_| !graph[vertex].is_queued);
            let all: Vec<Custody> = suppliers
                .filter_map(|(edge, it)| {
                    let mut custody = self.edges.get(&edge)?.get(&it.field.name)?.clone();
                    let renamed = needed.keys().filter(|new| custody.lenders.contains(fields.name_before(edge, new)));
                    custody.lenders = renamed.cloned().collect();
                    if fields.inlet_of(graph, edge).is_some_and(|(_, inlet)| self.checked.may_wait(vertex, inlet)) {
                        let is_kept = custody.is_kept || waits_by_reference(self.checked, self.needs, vertex, name);
                        custody = Custody { life: None, is_kept, ..custody };
                    }
                    Some(custody)
                })
                .collect();
            event.insert(name.clone(), self.merge(&all, is_owned));
        }
        // What a loop has put aside lasts only as long as that loop.
        if graph.predecessors(vertex).any(|before| matches!(graph[before].kind, Kind::Resume(_))) {
            event.values_mut().for_each(|it| it.life = None);
        }
        // A routine that is given a borrow and its lender cannot move the lender.
        if graph.incoming(vertex).len() > 1 {
            keep(&mut event, needed.keys(), false);
        }
        event
    }

    fn merge(&mut self, all: &[Custody], is_owned: bool) -> Custody {
        let lives: Option<Vec<&BTreeSet<usize>>> = all.iter().map(|it| it.life.as_ref()).collect();
        let mut life: Life =
            lives.filter(|_| !all.is_empty()).map(|lives| lives.into_iter().flatten().copied().collect());
        let may_be_in_arena = is_owned && life.is_none() && all.iter().any(|it| it.life.is_some());
        let owned = life.as_mut().filter(|_| is_owned);
        if let Some(values) = owned
            && let Some(&first) = values.first()
        {
            values.retain(|&value| {
                self.found.alike.union(first, value);
                value == first
            });
        }
        let lenders = all.iter().flat_map(|it| &it.lenders).cloned().collect();
        Custody { is_kept: may_be_in_arena || all.iter().any(|it| it.is_kept), life, lenders }
    }

    fn is_in_stage(&self, unit: Unit) -> bool {
        matches!(self.places[unit.index()], Some(Place::Stage(_)))
    }

    /// Notes the values that could go into an arena at `vertex`.
    fn offer_arenas(&mut self, vertex: VertexId, event: &mut Event) {
        // An arena is emptied only between items, and one item can make a splay or a loop give any number of values.
        let repeats = self.stages.follows_splay(vertex) || self.graph[vertex].in_loop.is_some();
        // On the way to a join, a field has to keep its type.
        let leads_to_join =
            self.graph.incoming(vertex).iter().any(|&edge| self.branches.contains_key(&self.graph.source(edge)))
                && self.branches.contains_key(&vertex);
        if repeats || leads_to_join || !self.is_in_stage(Unit::Vertex(vertex)) {
            return;
        }
        let borrowed: BTreeSet<Rc<str>> = event.values().flat_map(|it| &it.lenders).cloned().collect();
        for (name, custody) in
            event.iter_mut().filter(|(name, it)| !it.is_kept && it.life.is_none() && !borrowed.contains(*name))
        {
            let ty = self.needs.type_at(vertex, name);
            if self.strict.arriving(vertex)[name] == Need::Read && !ty.borrows && !ty.is_scalar() && !ty.is_reference()
            {
                let value = self.found.alike.new_set();
                self.found.candidates.insert((vertex, name.clone()), value);
                custody.life = Some([value].into());
            }
        }
    }

    /// The event that leaves `vertex` by `exit`.
    fn leave(&mut self, vertex: VertexId, exit: usize, mut event: Event) -> Event {
        let (Checked { graph, fields, .. }, given) = (self.checked, event.clone());
        let inputs = graph.inputs(vertex).zip(fields.taken(vertex));
        // A node changes a copy of a value that is needed elsewhere.
        for (_, name) in inputs.filter(|(input, name)| {
            input.ty.access() == Access::Mutable && !self.needs.type_at(vertex, name).is_reference()
        }) {
            event.entry(name.clone()).and_modify(|custody| (custody.is_kept, custody.life) = (false, None));
        }
        match graph[vertex].kind {
            Kind::Enter(id) => {
                keep(&mut event, self.needs.stays_outside[id].iter(), true);
                keep(&mut event, given.keys(), false);
                event.values_mut().for_each(|it| it.life = None);
            }
            _ if graph.is_splay(vertex) && exit == NEXT => keep(&mut event, given.keys(), true),
            _ => {}
        }
        if graph.is_splay(vertex) {
            let is_held = |name: &&Rc<str>| self.checked.holds.of(vertex, name).next().is_some();
            keep(&mut event, given.keys().filter(is_held), true);
        }
        let made = fields.leaving(vertex, exit).fields.iter();
        let made = made.filter(|it| it.origin == Origin::Made(vertex)).map(|it| &it.field);
        let made = made.map(|field| (field, self.result(vertex, exit, field, &given))).collect_vec();
        for (field, custody) in made {
            let entry = || ((vertex, field.name.clone()), custody.life.clone());
            self.found.outputs.extend((exit == NEXT && field.ty.borrows).then(entry));
            event.insert(field.name.clone(), custody);
        }
        event
    }

    /// A field that `vertex` makes from those that it is `given`.
    fn result(&self, vertex: VertexId, exit: usize, field: &Field, given: &Event) -> Custody {
        let (taken, mut result) = (self.checked.fields.taken(vertex), Custody::default());
        let Some(Function { signature, outputs, .. }) = self.graph.function(vertex) else {
            // The item of a V array stays in the array, unless it is moved out.
            let array = given.get(&field.name).filter(|_| self.graph.is_splay(vertex) && !field.ty.is_scalar());
            let is_read = self.needs.leaving(vertex, NEXT).get(&field.name) == Some(&Need::Read);
            let is_passed = self.needs.passed(vertex, AFTER).contains_key(&field.name);
            return array.map_or(result, |it| Custody { is_kept: it.is_kept || is_read || is_passed, ..it.clone() });
        };
        let output = outputs.iter().position(|it| it.name == field.name).filter(|_| exit == NEXT);
        let ty = output.map(|index| &signature.outputs[index]).or(signature.error.as_ref());
        let Some(ty) = ty.filter(|_| field.ty.borrows) else { return result };
        let is_fleeting = signature.per_push.is_some() && lifetimes::of(ty).contains(&signature.per_push)
            || field.ty.access() == Access::Mutable
            || signature.borrows_state(ty)
                && self.graph.has_state(vertex)
                && self.stages.pieces.is_none_or(|it| it.source != vertex);
        result.life = (!is_fleeting && self.is_in_stage(Unit::Vertex(vertex))).then(BTreeSet::new);
        for (index, name) in taken.iter().enumerate() {
            let Some(custody) = given.get(name) else { continue };
            let (held, lending) = (self.needs.type_at(vertex, name), signature.lending(index, ty));
            if lending == Lending::Nothing || lending == Lending::Contents && !held.borrows {
                continue;
            }
            let lends_itself = lending == Lending::Itself && held.access() != Access::Shared;
            result.lenders.extend(custody.lenders.iter().chain(lends_itself.then_some(name)).cloned());
            let is_changed = matches!(&signature.fields[index], syn::Type::Reference(it) if it.mutability.is_some());
            let is_static = held.is_reference() && !held.borrows && !is_changed;
            let life = custody.life.as_ref().filter(|_| !(is_changed || lends_itself && held.borrows));
            result.life = if is_static { result.life } else { result.life.zip(life).map(|(own, other)| &own | other) };
        }
        result
    }

    /// The fields that events need on `hop`, as they are at its far end.
    fn cross(&mut self, hop: Hop, mut event: Event) -> Event {
        let [from, to] = hop.ends(self.graph);
        let is_cut =
            self.stages.crossing(self.graph, hop).is_some() || self.places[from.index()] != self.places[to.index()];
        let is_detached = [from, to].iter().any(|it| self.places[it.index()] == Some(Place::Detached));
        let fields = passengers(self.checked, self.needs, hop);
        let borrowed: BTreeSet<Rc<str>> =
            fields.iter().filter_map(|it| event.get(&it.0)).flat_map(|it| &it.lenders).cloned().collect();
        let mut arrived = Event::new();
        for (name, need, ty) in fields {
            let custody = event.remove(&name).unwrap_or_default();
            let is_kept = custody.is_kept || borrowed.contains(&name);
            let life = custody.life.clone().filter(|_| self.is_in_stage(from) && !is_detached);
            let lasting =
                Custody { life: (ty.borrows && self.is_in_stage(to)).then(BTreeSet::new), ..Custody::default() };
            let can_be_lent = life.is_some() && !ty.borrows && !ty.is_copy;
            match self.passage(ty, need, life.is_some(), is_kept && !is_detached && !can_be_lent, to) {
                Ok(passage) if is_cut => {
                    let needs_arena = passage == Passage::Value && (ty.borrows || can_be_lent && is_kept);
                    self.found.in_arenas.extend(life.iter().flatten().filter(|_| needs_arena));
                    self.found.passages.insert((hop, name.clone()), (passage, life.filter(|_| can_be_lent)));
                    arrived.insert(name, if can_be_lent { custody } else { lasting });
                    continue;
                }
                Ok(_) => {}
                Err(why) if is_detached => {
                    if is_cut {
                        let why = &format!("`{name}: {ty}` {why}");
                        self.problems.push(detached::cannot_pass(self.graph, hop, &name, why));
                    }
                }
                Err(why) => {
                    self.found.obstacles.push(Obstacle { hop, why: format!("`{name}: {ty}` {why}") });
                    if !self.is_in_stage(from) {
                        self.places[to.index()] = self.places[from.index()];
                    }
                }
            }
            arrived.insert(name, custody);
        }
        arrived
    }

    /// How a field would cross to `to`, or why it could not.
    fn passage(&self, ty: &Ty, need: Need, can_last: bool, needs_clone: bool, to: Unit) -> Result<Passage, &str> {
        let referent = ty.referent();
        let copy = match &*referent.key {
            _ if to.is_detached(self.graph) => Passage::Boxed,
            "str" => Passage::Text,
            "[u8]" => Passage::Bytes,
            _ => Passage::Boxed,
        };
        let is_changed = ty.access() == Access::Mutable && need == Need::Own;
        match (ty.borrows && !can_last, ty.is_reference()) {
            _ if self.graph.program.generics_in(ty).any(Parameter::may_borrow) => {
                Err("has a generic parameter of the flow that is not `'static`")
            }
            (true, true) if !is_changed && !referent.borrows && (self.can_clone)(referent) => Ok(copy),
            (is_fleeting, _) if is_fleeting || is_changed => Err("is borrowed from something that does not last"),
            (_, false) if needs_clone && !(self.can_clone)(ty) => Err("is still needed, and may have no clone"),
            _ => Ok(Passage::Value),
        }
    }
}
