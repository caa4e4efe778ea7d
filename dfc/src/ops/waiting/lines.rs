//! Finds where events wait, and which of those waits form one line.
//!
//! An event that goes to a vertex of a higher rank passes through the lines in between, behind the firings that came before it.
//! Events from different *roots* have no order to keep, so they share a line only if they have to. A root is an entry, or a
//! node that is apart.

use petgraph::unionfind::UnionFind;

use super::ranks::{self, Ranks, is_in_line};
use crate::ir::{Arrivals, AsyncLoop, EntryKind, Graph, NEXT, Point, Shared, Wait, Waiting, Waits};
use crate::prelude::*;

/// A point at which events rise in rank.
struct Ascent {
    point: Point,
    /// The ranks of the lines that they pass.
    ranks: std::ops::RangeInclusive<usize>,
    /// The vertex whose events they are.
    from: VertexId,
}

pub fn draw(graph: &mut Graph) -> Fallible<()> {
    let (ranks, rivals, companions) = (ranks::find(graph)?, rivals(graph), companions(graph));
    let (ascents, roots, count) = (ascents(graph, &ranks), roots(graph, &companions), graph.net.node_count());
    // Each pair of a rank and a root starts with a line of its own.
    let key = |rank: usize, root: VertexId| rank * count + root.index();
    let mut sets = UnionFind::new(count * (1 + ranks.iter().map(|it| it[1]).max().unwrap_or(0)));
    for (ascent, rank) in ascents.iter().flat_map(|it| it.ranks.clone().map(move |rank| (it, rank))) {
        roots[ascent.from.index()]
            .iter()
            .tuple_windows()
            .for_each(|(&a, &b)| _ = sets.union(key(rank, a), key(rank, b)));
    }
    let (mut waits, mut line_of, after_splay) = (std::mem::take(&mut graph.waits), HashMap::new(), after_splay(graph));
    let mut add = |point: Point, line: Option<usize>, admits| {
        let line = line.unwrap_or(waits.lines.len());
        waits.lines.resize_with(waits.lines.len().max(line + 1), Vec::new);
        let id = waits.all.push(Wait { point, line, admits, follows_splay: after_splay[graph.goal(point).index()] });
        waits.lines[line].push(id);
        waits.at.entry(point).or_default().push(id);
        line
    };
    // The nodes come first, so a line without one is never made.
    for Ascent { point, ranks, from } in ascents {
        for set in ranks.filter_map(|rank| Some(sets.find(key(rank, *roots[from.index()].first()?)))) {
            if matches!(point, Point::Node(_)) || line_of.contains_key(&set) {
                let line = add(point, line_of.get(&set).copied(), None);
                line_of.insert(set, line);
            }
        }
    }
    for vertex in graph.vertices().filter(|&it| graph.awaits(it) && !is_in_line(graph, it)) {
        add(Point::Node(vertex), None, None);
    }
    for (id, found) in graph.loops.iter_enumerated().filter(|it| it.1.asynchronous == Some(AsyncLoop::Independent)) {
        found
            .enters
            .iter()
            .flat_map(|&enter| graph.outgoing(enter))
            .for_each(|it| _ = add(Point::Edge(it), None, Some(id)));
    }
    let spread =
        graph.gathers.iter_enumerated().filter(|(_, it)| ranks[it.splay.index()][1] < ranks[it.gathered.index()][0]);
    graph.waits = Waits { spread_gathers: spread.map(|it| it.0).collect(), rivals, companions, ..waits };
    Ok(())
}

fn ascents(graph: &Graph, ranks: &Ranks) -> Vec<Ascent> {
    let between = |point, from: VertexId, to: VertexId| Ascent {
        point,
        ranks: ranks[from.index()][1] + 1..=ranks[to.index()][0],
        from,
    };
    let nodes = graph.vertices().filter(|&it| is_in_line(graph, it)).map(|vertex| {
        let rank = ranks[vertex.index()][1];
        Ascent { point: Point::Node(vertex), ranks: rank..=rank, from: vertex }
    });
    let edges = graph.vertices().flat_map(|vertex| graph.outgoing(vertex));
    let edges = edges.map(|edge| between(Point::Edge(edge), graph.source(edge), graph.target(edge)));
    let forks = graph.forks().map(|(&join, fork)| between(Point::Fork(join), fork.vertex, join));
    nodes.chain(edges).chain(forks).filter(|ascent| !ascent.ranks.is_empty()).collect()
}

/// For each vertex, the roots of the events that leave it. Companions count as one, and so do all doors, and a source and its end.
fn roots(graph: &Graph, companions: &[Vec<VertexId>]) -> Vec<BTreeSet<VertexId>> {
    let is_apart = |vertex: &VertexId| graph[*vertex].waiting == Some(Waiting::Apart);
    let (mut roots, doors) = (graph.per_vertex(BTreeSet::new()), graph.entries_of(EntryKind::Door).collect_vec());
    for start in graph.entries.iter().map(|entry| entry.1).chain(graph.vertices().filter(is_apart)) {
        let source = graph.timing.endings.iter().find(|it| *it.1 == start).map_or(start, |it| *it.0);
        let root = companions.iter().find(|group| group.contains(&source)).map_or(source, |group| group[0]);
        let root = if doors.contains(&start) { doors[0] } else { root };
        let reached = graph.flood([start], |vertex| graph.successors(vertex).filter(|next| !is_apart(next)));
        roots.iter_mut().zip(reached).filter(|it| it.1).for_each(|(own, _)| _ = own.insert(root));
    }
    roots
}

/// The groups of plain sources whose events meet. `places` names what they would meet at a vertex.
fn groups<'g, P: IntoIterator<Item = &'g str>>(graph: &'g Graph, places: impl Fn(VertexId) -> P) -> Vec<Vec<VertexId>> {
    let sources = graph.entries_of(EntryKind::Source).filter(|&source| !graph.awaits(source)).collect_vec();
    let (mut sets, mut first_at) = (UnionFind::new(graph.net.node_count()), HashMap::new());
    for source in &sources {
        let reached = graph.reached_from([*source], None);
        for place in graph.vertices().filter(|it| reached[it.index()]).flat_map(&places) {
            sets.union(source.index(), *first_at.entry(place).or_insert(source.index()));
        }
    }
    let groups = sources.into_iter().into_group_map_by(|source| sets.find(source.index())).into_values();
    groups.filter(|group| group.len() > 1).sorted().collect()
}

/// The vertices of one table have one name.
fn rivals(graph: &Graph) -> Vec<Vec<VertexId>> {
    groups(graph, |vertex| {
        let arrivals = graph.descriptor(vertex).map(|it| it.arrivals);
        let pairs = graph[vertex].is_queued || matches!(arrivals, Some(Arrivals::Operand(_) | Arrivals::ByTime));
        pairs.then_some(&*graph[vertex].name.text)
    })
}

fn companions(graph: &Graph) -> Vec<Vec<VertexId>> {
    groups(graph, |vertex| {
        let states =
            graph.shared(vertex).filter_map(|it| if let Shared::State(state) = it { Some(state) } else { None });
        let own = Some(&*graph[vertex].name.text).filter(|name| !["drop", "stop"].contains(name));
        states.map(|state| &*graph.program.states[state].name.text).chain(own).collect_vec()
    })
}

/// For each vertex, whether a splay of the user's reaches it with no node that waits in between.
fn after_splay(graph: &Graph) -> Vec<bool> {
    let splays = graph.live_functions().filter(|(_, function)| function.splay.is_some() && function.is_written());
    let outputs = splays.flat_map(|(vertex, _)| graph.targets(vertex, NEXT));
    graph.flood(outputs, |vertex| graph.successors(vertex).filter(move |_| !graph.awaits(vertex)))
}
