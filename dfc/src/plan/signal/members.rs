//! Decides which vertices after a root are on its signal path.

use petgraph::unionfind::UnionFind;

use crate::analysis::{Carried, Checked, Schedule, StampKind};
use crate::ir::{Access, FAILURE, Field, Function, Graph, Kind, NEXT, Outcome, Program, Shared, Ty, Yield};
use crate::prelude::*;

/// The code for a path stays small enough for rustc.
const MOST_MEMBERS: usize = 256;
/// The most elements of one field that one event of the root may lead to.
const MOST_ELEMENTS: f64 = 1_048_576.0;
/// The most elements that may wait at a join, since they are copied for each block.
const MOST_WAITING: u64 = 1 << 16;

/// Whether values of a type can be kept in a lane.
pub fn is_sample(program: &Program, ty: &Ty) -> bool {
    let has_lengths = ty.flattened().1.iter().all(|length| length.is_some_and(|it| it > 0));
    ty.is_copy && !ty.borrows && !ty.flattened().0.is_reference() && has_lengths && !program.names_generics(ty)
}

pub struct Members {
    pub root: VertexId,
    /// In the graph's order, without the root.
    pub all: Vec<VertexId>,
    /// For the root and each member, the vertex whose firings it follows one for one: the root, or a node that regroups.
    pub heads: HashMap<VertexId, VertexId>,
    /// For each head, its firings for one of the root's.
    pub rates: HashMap<VertexId, f64>,
    /// For each member, the edge of each of its inlets by which the root's events come.
    pub edges: HashMap<VertexId, Vec<EdgeId>>,
    pub obstacles: HashMap<VertexId, String>,
}

/// The error says why there is no path.
pub fn find(checked: &Checked, schedule: &Schedule, root: VertexId) -> Result<Members, String> {
    let graph = &checked.graph;
    let mut is_reached = graph.reached_from(graph.targets(root, NEXT), None);
    is_reached[root.index()] = true;
    let reached = graph.vertices().filter(|vertex| is_reached[vertex.index()]).collect_vec();
    let users = reached.iter().flat_map(|&vertex| changes(graph, vertex).map(move |it| (it, vertex))).into_group_map();
    let mut finder = Finder { checked, graph, schedule, root, is_reached, users, barred: HashMap::new() };
    if let Some(other) = finder.sharer(root) {
        return Err(format!("`{}` shares a state with `{}`", graph[root].name, graph[other].name));
    }
    let forks = graph.forks().map(|(&join, fork)| (fork.vertex, join));
    let mut spans = forks.chain(graph.gathers.iter().map(|gather| (gather.splay, gather.collect)));
    if let Some((_, end)) =
        spans.find(|(start, end)| finder.is_reached[end.index()] && !finder.is_reached[start.index()])
    {
        return Err(format!("`{}` is inside the join or the gather of `{}`", graph[root].name, graph[end].name));
    }
    if graph.predecessors(root).any(|it| finder.is_reached[it.index()]) {
        return Err(format!("`{}` is on a cycle", graph[root].name));
    }
    loop {
        let members = finder.members(&reached);
        let rest = graph.reached_from(members.exits(graph).map(|edge| graph.target(edge)), None);
        let rest = reached.iter().copied().filter(|vertex| rest[vertex.index()]).collect_vec();
        match finder.conflict(&members, &rest) {
            Some((vertex, why)) if vertex == root => return Err(why),
            Some((vertex, why)) => _ = finder.barred.insert(vertex, why),
            None => return check_worth(graph, &members, &rest).map(|()| members),
        }
    }
}

impl Members {
    /// The edges by which events leave the path.
    pub fn exits<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = EdgeId> {
        let edges = [&self.root]
            .into_iter()
            .chain(&self.all)
            .filter_map(|&vertex| graph[vertex].exits.get(NEXT))
            .flat_map(|it| &it.edges);
        edges.copied().filter(|&edge| !self.heads.contains_key(&graph.target(edge)))
    }
}

fn check_worth(graph: &Graph, members: &Members, rest: &[VertexId]) -> Result<(), String> {
    let has_block_form = |&vertex: &VertexId| graph.function(vertex).is_some_and(|it| it.yields == Yield::Slices);
    if members.all.iter().any(has_block_form) {
        return Ok(());
    }
    let is_entry = graph.function(members.root).is_some_and(|it| it.entry().is_some());
    if !(is_entry && members.all.iter().any(|&vertex| graph[vertex].is_queued)) {
        let first = members
            .exits(graph)
            .find_map(|edge| Some((&graph[graph.target(edge)].name, members.obstacles.get(&graph.target(edge))?)));
        return Err(first
            .map_or("no stream takes its blocks".to_owned(), |(name, why)| format!("blocks end at `{name}`: {why}")));
    }
    // Without a block form, nothing may fire for the events after a fatal failure.
    let is_fatal = |vertex: VertexId| {
        graph.is_unhandled(vertex)
            || graph.descriptor(vertex).is_some_and(|it| matches!(it.outcome, Outcome::MayEndRun | Outcome::EndsRun))
    };
    let acts = members.all.iter().any(|&vertex| is_ordered(graph, vertex));
    match rest.iter().find(|&&vertex| acts && is_fatal(vertex)) {
        Some(_) => Err("a failure can end the run, and a node with a state would be a block ahead of it".to_owned()),
        None => Ok(()),
    }
}

/// What `vertex` shares, apart from the params that only doors write. Those do not change during a block.
fn changes(graph: &Graph, vertex: VertexId) -> impl Iterator<Item = Shared> {
    let tuned = graph.function(vertex).into_iter().flat_map(Function::tuned_params).map(Shared::State).collect_vec();
    graph.shared(vertex).filter(move |shared| !tuned.contains(shared))
}

/// Whether `vertex` has to take its blocks in order.
pub fn is_ordered(graph: &Graph, vertex: VertexId) -> bool {
    changes(graph, vertex).next().is_some() || graph.is_sink(vertex)
}

struct Finder<'a> {
    checked: &'a Checked,
    graph: &'a Graph,
    schedule: &'a Schedule,
    root: VertexId,
    is_reached: Vec<bool>,
    users: HashMap<Shared, Vec<VertexId>>,
    /// The vertices that the rest of the flow needs for itself.
    barred: HashMap<VertexId, String>,
}

impl Finder<'_> {
    fn members(&self, reached: &[VertexId]) -> Members {
        let (root, (all, edges, obstacles)) = (self.root, Default::default());
        let mut members =
            Members { root, all, heads: [(root, root)].into(), rates: [(root, 1.0)].into(), edges, obstacles };
        for &vertex in reached.iter().filter(|&&vertex| vertex != root) {
            if let Err(why) = self.admit(&mut members, vertex) {
                members.obstacles.insert(vertex, why);
            }
        }
        members
    }

    #[expect(clippy::cast_precision_loss, reason = "a rate only sizes the blocks")]
    fn admit(&self, members: &mut Members, vertex: VertexId) -> Result<(), String> {
        let Checked { graph, queues, .. } = self.checked;
        let edges = self.inlet_edges(vertex)?;
        let outsider = edges
            .iter()
            .map(|&edge| (graph.source(edge), graph[edge].exit))
            .find(|(it, exit)| !members.heads.contains_key(it) || *exit != NEXT);
        if let Some((before, _)) = outsider {
            return Err(match members.obstacles.get(&before) {
                Some(why) if graph[before].name.text == graph[vertex].name.text => why.clone(),
                None if !members.heads.contains_key(&before) => "it is on a cycle".to_owned(),
                _ => format!("it follows `{}`, which takes no blocks", graph[before].name),
            });
        }
        self.barred.get(&vertex).cloned().or_else(|| self.obstacle(vertex)).map_or(Ok(()), Err)?;
        let supply = queues.supplied_by(graph, edges[0]).next();
        let is_one_for_one = supply.is_none_or(|(id, it)| {
            queues[id].is_transparent()
                && queues.of(vertex).count() == 1
                && it.depth == 0
                && !it.is_per_item
                && queues[id].stream.lengths.is_empty()
        });
        let before = members.heads[&graph.source(edges[0])];
        let rate =
            members.rates[&before] * supply.map_or(1.0, |(id, it)| it.count as f64 / queues[id].stream.step as f64);
        let outputs = graph.function(vertex).into_iter().flat_map(|function| &function.outputs);
        let widest =
            outputs.map(|it| it.ty.flattened().1.into_iter().flatten().fold(1, u64::saturating_mul)).max().unwrap_or(1);
        if members.all.len() == MOST_MEMBERS || rate * widest as f64 > MOST_ELEMENTS {
            return Err("a block would be too large".to_owned());
        }
        let head = if is_one_for_one { before } else { vertex };
        members.all.push(vertex);
        members.heads.insert(vertex, head);
        members.rates.insert(head, rate);
        members.edges.insert(vertex, edges);
        Ok(())
    }

    /// The edge of each inlet that the root's events take, if each has exactly one. Other entries fire between two blocks.
    fn inlet_edges(&self, vertex: VertexId) -> Result<Vec<EdgeId>, &'static str> {
        let carries = |&edge: &EdgeId| {
            let source = self.graph.source(edge);
            self.is_reached[source.index()] && (source != self.root || self.graph[edge].exit == NEXT)
        };
        let inlets = self.checked.fields.inlets(vertex).iter().map(|inlet| inlet.edges.clone()).collect_vec();
        let inlets = if inlets.is_empty() { vec![self.graph.incoming(vertex)] } else { inlets };
        let only = |edges: Vec<EdgeId>| match edges.into_iter().filter(carries).at_most_one() {
            Ok(edge) => edge.ok_or("it joins the events of another source or door"),
            Err(_) => Err("events of several branches merge there"),
        };
        inlets.into_iter().map(only).collect()
    }

    fn sharer(&self, vertex: VertexId) -> Option<VertexId> {
        changes(self.graph, vertex).flat_map(|shared| &self.users[&shared]).copied().find(|&other| other != vertex)
    }

    /// What keeps `vertex` itself from taking blocks.
    fn obstacle(&self, vertex: VertexId) -> Option<String> {
        let (Checked { graph, queues, fields, .. }, program) = (self.checked, &self.graph.program);
        let function = match graph[vertex].kind {
            _ if graph[vertex].in_loop.is_some() => return Some("it is in a loop".to_owned()),
            Kind::Route if !graph.drops(vertex, NEXT) => return None,
            Kind::Node(id) if program.functions[id].splay.is_none() => &program.functions[id],
            _ => return Some("the number of events after it varies".to_owned()),
        };
        if let Some(other) = self.sharer(vertex) {
            return Some(format!("its order with `{}` can be seen", graph[other].name));
        }
        if let Some(field) = function.outputs.iter().find(|output| !is_sample(program, &output.ty)) {
            return Some(format!("`{}` is not known to be `Copy`", field.describe()));
        }
        let given = fields.taken(vertex).iter().filter_map(|name| fields.arriving(vertex).get(name));
        let is_odd = |(input, given): (&Field, &Carried)| {
            input.ty.access() == Access::Mutable || given.field.ty.written_dereferences(&input.ty) > 0
        };
        let own_queues = || queues.of(vertex).map(|id| (id, &queues[id]));
        let waits_long = own_queues().any(|(id, it)| {
            self.schedule.capacities[id] > MOST_WAITING + it.stream.window + it.stream.gap() + it.supplies[0].count
        });
        let has_tags = own_queues().flat_map(|(_, it)| &it.stamps).any(|it| it.kind == StampKind::Tags);
        let faults = [
            (
                !function.is_written()
                    || function.descriptor.claims.is_some()
                    || graph.partitions(vertex).is_some()
                    || function.descriptor.key.is_some(),
                "it uses a table or a guard",
            ),
            (function.detached.is_some(), "it is detached"),
            (graph[vertex].retry.is_some(), "it has a `retry`"),
            (function.error.is_some() && !self.fails_once(vertex, function), "it can fail"),
            (function.fields().zip(given).any(is_odd), "it changes a field, or takes one through `Deref`"),
            (
                function.gathers().next().is_some() || has_tags && function.rest().is_some(),
                "it gathers, or passes gathered tags on",
            ),
            (own_queues().any(|(_, it)| it.holds.is_none()), "it waits for an input that it takes no field from"),
            (waits_long, "too many elements wait in its queues"),
        ];
        faults.into_iter().find(|it| it.0).map(|it| it.1.to_owned())
    }

    /// Whether it has a block form, and its first failure ends the run. Then it does not matter which event failed.
    fn fails_once(&self, vertex: VertexId, function: &Function) -> bool {
        let is_after = self.graph.reached_from(self.graph.targets(vertex, FAILURE), None);
        let after = self.graph.vertices().filter(|it| is_after[it.index()]).collect_vec();
        let only_ends = |&it: &VertexId| {
            self.graph.ends_run(it)
                || matches!(self.graph[it].kind, Kind::Route) && !self.graph[it].exits[NEXT].edges.is_empty()
        };
        function.yields == Yield::Slices
            && self.graph[vertex].exits[NEXT].edges.is_empty()
            && !after.is_empty()
            && after.iter().all(only_ends)
    }

    /// A member that has to leave the path, so that the `rest` of the flow gets its events in the usual order.
    fn conflict(&self, members: &Members, rest: &[VertexId]) -> Option<(VertexId, String)> {
        let graph = self.graph;
        let name = |vertex: VertexId| &graph[vertex].name;
        let mut readers = HashMap::new();
        for (&vertex, function) in
            [&self.root].into_iter().chain(&members.all).filter_map(|it| Some((it, graph.function(*it)?)))
        {
            readers.extend(function.tuned_params().map(|param| (param, vertex)));
        }
        let (mut parts, mut first_users) = (UnionFind::new(graph.net.node_count()), HashMap::new());
        for &vertex in rest {
            if let Some((_, fork)) =
                graph.forked_join(vertex).filter(|(_, fork)| members.heads.contains_key(&fork.vertex))
            {
                return Some((
                    fork.vertex,
                    format!("the branches of `{}` part there, and it takes no blocks", name(vertex)),
                ));
            }
            if let Some(&reader) =
                graph.function(vertex).into_iter().flat_map(Function::tuned_params).find_map(|it| readers.get(&it))
            {
                return Some((reader, format!("`{}` reads the same tuned param, and takes no blocks", name(vertex))));
            }
            let sharers = changes(graph, vertex).map(|shared| *first_users.entry(shared).or_insert(vertex));
            graph.successors(vertex).chain(sharers).for_each(|other| _ = parts.union(vertex.index(), other.index()));
        }
        let mut paces = HashMap::new();
        members.exits(graph).find_map(|edge| {
            let (head, target) = (members.heads[&graph.source(edge)], graph.target(edge));
            let other = *paces.entry(parts.find(target.index())).or_insert(head);
            let later = [head, other].into_iter().max_by_key(|&it| graph.position(it))?;
            let mut part = rest.iter().filter(|it| parts.equiv(it.index(), target.index()));
            let why = || match part.find_map(|&it| Some((name(it), name(self.sharer(it)?)))) {
                Some((one, other)) => {
                    format!("`{one}` and `{other}` need its stream and another in order: give each a state of its own")
                }
                None => format!("its stream merges with another, at or after `{}`", name(target)),
            };
            (head != other).then(why).map(|why| (later, why))
        })
    }
}
