//! What the compiler proved about a flow, as plain data.

use crate::plan::signal::{Signal, Signals, Work};
use std::fmt;

use super::executors::Analysis;
use crate::analysis::{self, Queue};
use crate::diagnostic::list;
use crate::emit::{Sequential, Target};
use crate::ir::{Caption, Graph, Kind};
use crate::place::{Place, StageKind, Stages, Unit};
use crate::plan::Blocks;
use crate::prelude::*;

/// The compiler's analysis of a flow: its firing order, repetitions, queues, clones and stages.
///
/// [`Compiler::explain`](crate::Compiler::explain) returns it. `Display` prints the same text as `dfc explain`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The order in which the nodes fire during one period of the schedule, such as `2(Read) Pair`.
    pub order: String,
    /// Each node's name, and how many times the node fires in one period.
    ///
    /// The count is `None` if it depends on the data, and 0 if the node fires only at the start or the end of a run.
    pub repetitions: Vec<(String, Option<u64>)>,
    /// All the queues between nodes.
    pub queues: Vec<QueueInfo>,
    /// How much input each last node needs before it first fires, for those that fire at a fixed rate.
    pub latencies: Vec<Latency>,
    /// The name of each timer, window, batch and timed join, with its clauses and the sources of its watermark.
    pub times: Vec<(String, String)>,
    /// All the places where the generated code clones a field.
    pub clones: Vec<CloneInfo>,
    /// Each node's name, and the reason why the node is not in a loop shaped for SIMD, or `None` if it is in one.
    pub vectors: Vec<(String, Option<String>)>,
    /// The names of the nodes in each loop over a block, on a signal path or under `Schedule::Blocks`.
    pub blocks: Vec<Vec<String>>,
    /// The stages of a flow built for threads, in the order in which events pass through them.
    pub stages: Vec<StageInfo>,
    /// The stages of a flow built for a cluster, in the order in which events pass through them.
    pub cluster: Vec<StageInfo>,
}

/// A stage in an [`Explanation`]: a group of nodes that are scheduled together on threads or on a cluster.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StageInfo {
    /// How the stage runs.
    pub kind: StageKind,
    /// The name of each node in the stage, with the reason why the node is not parallel, if there is one.
    pub nodes: Vec<(String, Option<String>)>,
}

/// A queue in an [`Explanation`], which buffers one input of a node.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QueueInfo {
    /// The name of the node that reads from the queue.
    pub node: String,
    /// The name of the input that the queue feeds.
    pub field: String,
    /// The maximum number of elements in the queue.
    pub capacity: u64,
}

/// The amount of input that a node at the end of a flow needs before it first fires.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Latency {
    /// The name of the node at the end of the flow.
    pub node: String,
    /// The name of each source, door or merge of entries, and how many times it must fire first.
    pub inputs: Vec<(String, u64)>,
}

/// A place where the generated code clones a field, as listed in an [`Explanation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CloneInfo {
    /// The name of the node that receives the clone.
    pub node: String,
    /// The name of the cloned field.
    pub field: String,
    /// The type of the cloned field.
    pub ty: String,
    /// The reason why the node cannot take the original value.
    pub reason: &'static str,
    /// The line of the flow file on which the node asks for the field.
    pub line: usize,
}

impl Explanation {
    pub(crate) fn new(source: &Source, Analysis { checked, slots, sequential, threads, cluster }: &Analysis) -> Self {
        let name = |vertex: VertexId| checked.graph[vertex].name.to_string();
        let Sequential { target: Target { schedule, plan }, vectors, relays, .. } = sequential;
        let graph = &checked.graph;
        let known: HashSet<_> = plan.clones.iter().map(|clone| (clone.vertex, &clone.field)).collect();
        let added = threads.iter().flat_map(|threads| &threads.staged.plan.clones);
        let added = added.filter(|clone| !known.contains(&(clone.vertex, &clone.field)));
        let clones = plan.clones.iter().chain(added).map(|clone| CloneInfo {
            node: name(clone.vertex),
            field: clone.field.to_string(),
            ty: clone.ty.to_string(),
            reason: clone.reason.explain(),
            line: source.line(clone.span.start),
        });
        let copies = plan.waiters.iter().flat_map(|(&wait, waiter)| {
            let node = &graph[graph.goal(graph.waits.all[wait].point)].name;
            waiter.fields.iter().filter(|(_, ty)| ty.borrows).map(move |(field, ty)| CloneInfo {
                node: node.to_string(),
                field: field.to_string(),
                ty: ty.to_string(),
                reason: "it is borrowed, and has to wait in an async flow",
                line: source.line(node.span.start),
            })
        });
        let nodes = checked.graph.live().iter().filter(|&&vertex| checked.graph.is_declared_node(vertex));
        let nodes = nodes.filter(|vertex| !graph.timing.timers.contains(vertex));
        let queues = checked.queues.all.iter().zip(&slots.capacities);
        let latency = |(sink, inputs): (_, Vec<_>)| Latency {
            node: name(sink),
            inputs: inputs.into_iter().map(|(entry, count)| (name(entry), count)).collect(),
        };
        let queue =
            |(it, &capacity): (&Queue, _)| QueueInfo { node: name(it.vertex), field: it.field().into(), capacity };
        let in_loop = |all: Vec<VertexId>| all.into_iter().filter(|&it| !graph[it].is_helper).map(name).collect();
        let threads = threads.as_ref().map(|it| describe_stages(graph, &it.stages, |place| it.stages.kind(place)));
        let threads = threads.or_else(|| relays.then(|| describe_relay(graph, &plan.signals)));
        let passes = plan.signals.paths.iter().flat_map(Signal::work).map(Work::vertices).filter(|all| !all.is_empty());
        let cluster = cluster.as_ref().map(|it| describe_stages(graph, &it.sites.stages, |place| it.sites.kind(place)));
        Self {
            order: analysis::describe_order(graph, schedule),
            vectors: nodes.clone().map(|vertex| (name(*vertex), vectors.obstacles.get(vertex).cloned())).collect(),
            repetitions: nodes.map(|&vertex| (name(vertex), schedule.repetitions[vertex.index()])).collect(),
            queues: queues.map(queue).collect(),
            latencies: analysis::inputs_before_output(graph, schedule).into_iter().map(latency).collect(),
            times: describe_times(graph),
            clones: clones.chain(copies).collect(),
            blocks: vectors.blocks.iter().flat_map(Blocks::loops).chain(passes).map(in_loop).collect(),
            stages: threads.unwrap_or_default(),
            cluster: cluster.unwrap_or_default(),
        }
    }
}

fn describe_times(graph: &Graph) -> Vec<(String, String)> {
    let timers = graph.timing.timers.iter().filter_map(|&it| Some((it, graph.descriptor(it)?.details.join(" "))));
    let tables = graph.timing.tables.iter().filter_map(|table| Some((table.node, table.describe()?)));
    timers.chain(tables).map(|(vertex, clauses)| (graph[vertex].name.to_string(), clauses)).collect()
}

fn describe_stages(graph: &Graph, stages: &Stages, kind: impl Fn(Place) -> StageKind) -> Vec<StageInfo> {
    let mut nodes: HashMap<Option<Place>, Vec<_>> = HashMap::new();
    for &vertex in graph.live() {
        let (name, place) = (&graph[vertex].name, stages.of(vertex));
        let before = stages.place(Unit::before(graph, vertex));
        if before != place && graph[vertex].is_queued {
            nodes.entry(before).or_default().push((format!("{name}'s queues"), Some("are filled in order".to_owned())));
        }
        let shown = match graph[vertex].kind {
            Kind::Node(_) | Kind::Choice(_) => {
                let part = match graph.descriptor(vertex).map(|it| it.label) {
                    Some(Caption::Hidden) => continue,
                    Some(Caption::Part(part)) => format!("'s {part}"),
                    _ => String::new(),
                };
                (format!("{name}{part}"), stages.reason(vertex).map(str::to_owned))
            }
            Kind::Collect(id) if place != stages.of(graph.gathers[id].node) => {
                (format!("{name}'s gather"), Some("is filled in order".to_owned()))
            }
            _ => continue,
        };
        nodes.entry(place).or_default().push(shown);
    }
    if let Some(pieces) = &stages.pieces {
        let part = (format!("{}'s pieces", graph[pieces.source].name), Some("are taken in order".to_owned()));
        nodes.insert(Some(Place::Feeder(0)), vec![part]);
    }
    // A stage can have only the hidden vertices of a timed table.
    for table in &graph.timing.tables {
        let part =
            || vec![(format!("{}'s table", graph[table.node].name), stages.reason(table.release).map(str::to_owned))];
        nodes.entry(stages.of(table.release)).or_insert_with(part);
    }
    let describe = |place| StageInfo { kind: kind(place), nodes: nodes.remove(&Some(place)).unwrap_or_default() };
    stages.all().into_iter().map(describe).collect()
}

/// A relay has no stages, but its passes keep or lack an order as stages do.
fn describe_relay(graph: &Graph, signals: &Signals) -> Vec<StageInfo> {
    let stage = |kind, vertices: Vec<VertexId>, why: Option<&str>| {
        let nodes = vertices.into_iter().filter(|&it| graph.is_declared_node(it));
        StageInfo { kind, nodes: nodes.map(|it| (graph[it].name.to_string(), why.map(str::to_owned))).collect() }
    };
    let Some(path) = signals.of_lone_source().filter(|path| path.can_relay(graph)) else {
        return vec![stage(StageKind::Feeder, graph.live().to_vec(), Some("takes its blocks on the calling thread"))];
    };
    let passes = path.passes.iter().map(|pass| {
        let kind = if pass.is_ordered { StageKind::Ordered } else { StageKind::Parallel };
        stage(kind, pass.vertices(), pass.is_ordered.then_some("takes each block in its turn"))
    });
    let (is_reached, last) =
        (graph.reached_from([path.root], None), path.ending.iter().flat_map(Work::vertices).collect_vec());
    let is_last =
        |it: &VertexId| last.contains(it) || is_reached[it.index()] && *it != path.root && !path.members.contains(it);
    let rest = stage(
        StageKind::Ordered,
        graph.vertices().filter(is_last).collect(),
        Some("comes after the passes of a block"),
    );
    let feeder = stage(StageKind::Feeder, graph.sources_and_doors().collect(), None);
    [feeder].into_iter().chain(passes).chain([rest]).filter(|stage| !stage.nodes.is_empty()).collect()
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = Some(self.order.clone()).filter(|order| !order.is_empty());
        section(f, "firing order", text.map(|order| (order, String::new())))?;
        let repetitions = self.repetitions.iter().map(|(node, count)| match count {
            Some(0) => (node.clone(), "only at the start or the end".to_owned()),
            Some(count) => (node.clone(), count.to_string()),
            None => (node.clone(), "depends on the data".to_owned()),
        });
        section(f, "repetitions in a period", repetitions)?;
        let queues =
            self.queues.iter().map(|queue| (format!("{}.{}", queue.node, queue.field), queue.capacity.to_string()));
        section(f, "queues, in elements", queues)?;
        if !self.queues.is_empty() {
            let inputs = |latency: &Latency| {
                list(latency.inputs.iter().map(|(entry, count)| format!("{count} of {entry}")), "and")
            };
            let rows = self.latencies.iter().map(|latency| (latency.node.clone(), inputs(latency)));
            section(f, "inputs before the first output", rows)?;
        }
        if !self.times.is_empty() {
            section(f, "time", self.times.clone())?;
        }
        let clones = self.clones.iter().map(|CloneInfo { node, field, ty, reason, line }| {
            (format!("{node}.{field}"), format!("{ty}, line {line}: {reason}"))
        });
        section(f, "clones", clones)?;
        let verdict = |why: &Option<String>| why.as_ref().map_or("yes".to_owned(), |why| format!("no: {why}"));
        section(f, "vectorises", self.vectors.iter().map(|(node, why)| (node.clone(), verdict(why))))?;
        if !self.blocks.is_empty() {
            let row = |(nodes, number): (&Vec<String>, usize)| (number.to_string(), nodes.join(" "));
            section(f, "loops over a block", self.blocks.iter().zip(1..).map(row))?;
        }
        let stages = self.stages.iter().zip(1..).map(|stage| ("stage", stage));
        stages.chain(self.cluster.iter().zip(1..).map(|stage| ("cluster stage", stage))).try_for_each(
            |(what, (stage, number))| {
                let nodes = stage.nodes.iter().map(|(node, reason)| (node.clone(), reason.clone().unwrap_or_default()));
                section(f, &format!("{what} {number}, {}", stage.kind), nodes)
            },
        )
    }
}

fn section(f: &mut fmt::Formatter<'_>, title: &str, rows: impl IntoIterator<Item = (String, String)>) -> fmt::Result {
    let rows: Vec<(String, String)> = rows.into_iter().collect();
    writeln!(f, "{title}:{}", if rows.is_empty() { " none" } else { "" })?;
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(40);
    rows.iter().try_for_each(|(name, value)| writeln!(f, "{}", format!("  {name:width$}  {value}").trim_end()))
}
