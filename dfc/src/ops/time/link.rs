//! Links each timed table to its origins, and all that goes by the clock to the flow's alarm.

use super::code::{AlarmCode, TableCode};
use super::origins::{Finder, Origin};
use super::table::{SIGNAL, add_alarm, each, follow, hidden, on_table, released, signal_field};
use crate::ir::{
    AFTER, Arrivals, Basis, Caption, EntryKind, Exit, FAILURE, Feed, Field, Function, Graph, Input, Kind, NEXT,
    Outcome, Passes, TimedTable, Told, Trigger, names, order,
};
use crate::prelude::*;

pub fn link(graph: &mut Graph, problems: &mut Problems) {
    if graph.timing.tables.is_empty() && graph.timing.timers.is_empty() {
        return;
    }
    graph.timing.tables.iter().for_each(|table| _ = problems.ok(check(graph, table)));
    add_ring(graph);
    if let Some((ring, spool)) = graph.timing.ring.zip(graph.persistence.spools.first()) {
        let diagnostic = error!(graph[ring].name.span, "a flow with a persisted shuffle cannot go by the clock");
        problems.push(diagnostic.label(spool.span, "a rerun starts here, at another time"));
    }
    let finder = Finder::new(graph);
    let found = graph.timing.tables.iter().map(|table| finder.origins(table)).collect_vec();
    for (table, (origins, _)) in graph.timing.tables.iter().zip(&found) {
        warn_of_disorder(
            graph,
            table,
            origins.iter().filter_map(|it| Some((it.vertex, finder.disorder(it.vertex)?))),
            problems,
        );
    }
    let followed: HashSet<VertexId> = found.iter().flat_map(|it| &it.0).filter_map(|it| Some(it.follows?.0)).collect();
    let (mut signallers, mut tagged, mut needs_tag) = (HashMap::new(), BTreeSet::new(), graph.per_vertex(false));
    for (number, (origins, is_between)) in found.into_iter().enumerate() {
        let TimedTable { basis, release, .. } = graph.timing.tables[number];
        if basis.is_event() && (origins.len() > 1 || origins.iter().any(|it| graph.is_sharded(it.vertex))) {
            tagged.extend(origins.iter().map(|origin| origin.vertex));
            needs_tag.iter_mut().zip(is_between).for_each(|(needs, is_between)| *needs |= is_between);
            take_tags(graph, number, &origins);
        }
        let hear = add_signals(graph, number, &origins, &mut signallers);
        if basis.is_event() {
            let names = origins.iter().filter(|it| it.holds).map(|it| &*graph[it.vertex].name.text).unique().join(", ");
            graph.timing.tables[number].description.push(format!("with the watermark of {names}"));
        }
        let code = TableCode::new(graph, number, &origins, hear, followed.contains(&release));
        graph.code.push(Box::new(code));
    }
    tagged.into_iter().for_each(|origin| add_tags(graph, origin, &needs_tag));
    order::sort(graph);
}

fn check(graph: &Graph, TimedTable { node, admits, release, basis, .. }: &TimedTable) -> Fallible<()> {
    let (name, after) = (&graph[*node].name, graph.reached_from([*release], None));
    if admits.iter().any(|admit| after[admit.index()]) {
        let diagnostic = error!(name.span, "`{name}` holds its events back, so its results cannot come back to it");
        return Err(diagnostic.help("end the loop before it"));
    }
    let is_before = graph.leading_to(admits.iter().copied());
    let Some(spool) = graph.persistence.spools.iter().find(|it| basis.is_event() && is_before[it.replay.index()])
    else {
        return Ok(());
    };
    Err(error!(name.span, "`{name}` goes by the time of its events, so it cannot follow a persisted shuffle")
        .label(spool.span, "this gives its events one partition after another"))
}

/// `causes` has the origins whose order can differ from run to run, each with the reason.
fn warn_of_disorder(
    graph: &Graph,
    table: &TimedTable,
    mut causes: impl Iterator<Item = (VertexId, &'static str)>,
    problems: &mut Problems,
) {
    let (name, Basis::Event { late: 0, .. }) = (&graph[table.node].name, table.basis) else { return };
    let Some((origin, why)) = causes.next() else { return };
    let diagnostic = Diagnostic::warning(format!("events can reach `{name}` out of order, and then they are late"));
    let diagnostic = diagnostic.at(name.span).label(graph[origin].name.span, why);
    problems.push(diagnostic.help("say with `late` how far out of order they may be"));
}

/// Adds the entry that the alarm fires, if anything goes by the clock, and lets it reach all that does so far.
///
/// The tables come before the timers, so that a timer sees what has closed at its own time.
pub fn add_ring(graph: &mut Graph) {
    let tables = graph.timing.tables.iter().filter(|table| table.basis.uses_clock());
    let mut due = tables.map(|table| table.release).sorted_by_key(|&release| graph.position(release)).collect_vec();
    due.extend(&graph.timing.timers);
    let (Some(alarm), Some(&first)) = (graph.timing.alarm, due.first()) else { return };
    let ring = graph.timing.ring.unwrap_or_else(|| {
        let name = graph[first].name.clone();
        let inputs = vec![add_alarm(graph, name.span)];
        let mut ring = Function::builtin(quote!(::dfc_runtime::internal::ring), &name, inputs, Vec::new());
        (ring.descriptor.outcome, ring.descriptor.label) = (Outcome::Signals, Caption::Part("alarm"));
        let ring = graph.add_call(first, Function { trigger: Trigger::Entry(EntryKind::Alarm), ..ring });
        graph.entries.push((EntryKind::Alarm, ring));
        graph.code.push(Box::new(AlarmCode { name, alarm }));
        ring
    });
    graph.timing.ring = Some(ring);
    graph.clear_exit(ring, NEXT);
    due.into_iter().for_each(|vertex| graph.add_edge(ring, NEXT, vertex, graph[vertex].name.span));
    order::sort(graph);
}

fn tag_field(graph: &Graph, span: Span) -> Field {
    hidden(&graph.program, names::TAG, span, &quote!(u64))
}

/// Gives the vertices that admit for a table the tag as their last field.
fn take_tags(graph: &mut Graph, table: usize, origins: &[Origin]) {
    let TimedTable { ref admits, release, .. } = graph.timing.tables[table];
    for id in admits.iter().filter_map(|&admit| graph.function_id(admit)).collect_vec() {
        let mut function = graph.program.functions[id].clone();
        let (tag, error) = (tag_field(graph, function.name.span), function.error.clone());
        function.inputs.insert(function.fields().count(), Input::Field(tag, Feed::Plain));
        graph.program.functions[id] = function.failing(error);
    }
    if let Some(id) = graph.function_id(release) {
        graph.program.functions[id].descriptor.leads = origins.iter().map(|origin| origin.vertex).collect();
    }
}

/// A call of the runtime's `function` for the shard of `origin` that is at hand.
fn for_origin(graph: &Graph, origin: VertexId, function: &str, output: Field) -> Function {
    let (name, function, number) = (&graph[origin].name, identifier(function), number(origin.index()));
    let sharded = graph.function(origin).and_then(Function::sharded);
    let shard =
        sharded.map_or(Input::Told("shard".into(), Told::WholeShard), |span| Input::Shard("shard".into(), span));
    let mut function =
        Function::builtin(quote!(::dfc_runtime::internal::#function::<#number>), name, vec![shard], vec![output]);
    function.descriptor.label = Caption::Hidden;
    function
}

/// Tags the events at each exit of `origin` that leads to a vertex which `needs` that.
fn add_tags(graph: &mut Graph, origin: VertexId, needs: &[bool]) {
    let gathered =
        graph[origin].exits.get(AFTER).into_iter().flat_map(|exit| &exit.edges).map(|&it| (graph.target(it), NEXT));
    for (vertex, exit) in gathered.chain([(origin, NEXT), (origin, FAILURE)]).collect_vec() {
        let is_needed = |target: VertexId| needs.get(target.index()) == Some(&true);
        if exit >= graph[vertex].exits.len() || !graph.targets(vertex, exit).any(is_needed) {
            continue;
        }
        let span = graph[origin].name.span;
        let mut function =
            Function { passes: Passes::All(span), ..for_origin(graph, origin, "tag", tag_field(graph, span)) };
        function.descriptor.stays = !graph.is_marked_detached(origin);
        function.descriptor.outcome = if exit == FAILURE { Outcome::Failures } else { Outcome::Outputs };
        let helper = graph.split_exit(vertex, exit, 0);
        graph.net[helper].kind = Kind::Node(graph.program.functions.push(function));
        graph.net[helper].exits.push(Exit::default());
    }
}

/// Adds the vertex at which a table hears from its origins, if any has something to tell. `signallers` has the vertex that
/// gives the signals of each source or table so far.
fn add_signals(
    graph: &mut Graph,
    table: usize,
    origins: &[Origin],
    signallers: &mut HashMap<VertexId, VertexId>,
) -> Option<FunctionId> {
    let ends = origins.iter().flat_map(|origin| origin.ends_with.iter().flatten().copied());
    let senders: BTreeSet<VertexId> = ends.chain(origins.iter().filter_map(|it| Some(it.follows?.0))).collect();
    senders.first()?;
    let TimedTable { state, basis, release, ref holder, .. } = graph.timing.tables[table];
    let (span, path) = (graph[release].name.span, quote!(#holder::hear));
    let signal = signal_field(&graph.program, span);
    let mut hear = on_table(graph, (state, basis), path, vec![signal.clone()], Vec::new());
    hear.descriptor.arrivals = if basis.is_event() { Arrivals::ByTime } else { Arrivals::InOrder };
    let hear = graph.add_call(release, hear);
    graph.add_edge(hear, NEXT, release, span);
    for sender in senders {
        let signaller = *signallers.entry(sender).or_insert_with(|| add_signaller(graph, sender, signal.clone()));
        graph.add_edge(signaller, NEXT, hear, span);
    }
    graph.function_id(hear)
}

fn add_signaller(graph: &mut Graph, sender: VertexId, signal: Field) -> VertexId {
    let signalling = |mut function: Function| {
        function.descriptor.outcome = Outcome::Signals;
        function
    };
    if !graph.is_source(sender) {
        let function = signalling(each(&graph[sender].name, released(graph, sender, SIGNAL), vec![signal]));
        return follow(graph, sender, function);
    }
    let function = signalling(for_origin(graph, sender, "ending", signal));
    let ending = graph.add_call(sender, Function { trigger: Trigger::Entry(EntryKind::Ending), ..function });
    graph.entries.push((EntryKind::Ending, ending));
    graph.timing.endings.insert(sender, ending);
    ending
}
