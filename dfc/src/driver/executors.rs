//! Schedules, places and plans a checked flow for each executor of a build.

use super::cost;
use crate::analysis::{self, Checked, Schedule, Strategy};
use crate::emit::{self, Backend, Cluster, Relay, Sequential, Target, Threads};
use crate::ir::{Function, Graph, Program};
use crate::place;
use crate::plan::signal::{self, Signals};
use crate::plan::{self, Cuts, Plan, Slots};
use crate::prelude::*;
use crate::syntax::ast::EntryKind;

/// All that the passes have found out about a flow.
pub struct Analysis {
    pub checked: Checked,
    pub slots: Slots,
    pub sequential: Sequential,
    pub threads: Option<Threads>,
    pub cluster: Option<Cluster>,
}

/// The options that decide which executors there are, and how they run.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is an option")]
pub struct Executors {
    pub strategy: Strategy,
    pub has_no_heap: bool,
    pub has_threads: bool,
    pub has_cluster: bool,
    pub has_checkpoints: bool,
}

impl Executors {
    /// `schedule` is that of `run()`. `None` if some executor refuses the flow.
    pub fn plan(self, checked: Checked, schedule: Rc<Schedule>, problems: &mut Problems) -> Option<Analysis> {
        let exit = checked.graph.code.iter().find_map(|code| code.replaces_run());
        if let Some(name) = exit.filter(|_| self.has_threads || self.has_cluster) {
            let diagnostic = error!(name.span, "a flow with an exit runs only on the thread that takes its events");
            return problems
                .refuse(diagnostic.help("for threads or a cluster, make it a node that sends to a channel"));
        }
        problems.ok(self.check_async(&checked.graph, &schedule))?;
        if !self.has_no_heap && (!self.has_threads || self.has_cluster) {
            warn_of_blocking(&checked.graph, &schedule, problems);
        }
        // No node on a signal path can see that it is a block ahead of the next.
        let (signals, schedule) = self.signals(&checked, schedule);
        // Every value is moved, borrowed or cloned in a way that rustc accepts.
        let plan = plan::plan(&checked, &schedule, None, signals.clone(), problems)?;
        cost::of_plan(&checked.graph, &plan, problems)?;
        if self.has_no_heap {
            plan::refuse_heap(&checked.graph, &plan, problems);
        }
        let saved = if self.has_checkpoints { plan::saved(&checked, &plan, problems) } else { plan::Saved::default() };
        // No node that runs a block ahead of another shares anything with it.
        let vectors = plan::vectorise(&checked, &schedule, &plan, self.strategy, !self.has_no_heap);
        // Where a successor may run later, no node can wait for room, so each fires as soon as it can.
        let needs_eager =
            (self.has_threads || self.has_cluster) && !checked.queues.all.is_empty() && signals.paths.is_empty();
        let eager = if needs_eager {
            analysis::schedule(&checked, self.strategy, true, problems)?.into()
        } else {
            schedule.clone()
        };
        // The warnings of these plans would repeat those of the first.
        let target = |cuts: Option<Cuts<'_>>, problems: &mut Problems| {
            let mut found = Problems::default();
            let signals = if cuts.is_none() { signals.clone() } else { Rc::default() };
            let plan = plan::plan(&checked, &eager, cuts, signals, &mut found);
            problems.append(found);
            Some(Target { schedule: eager.clone(), plan: plan? })
        };
        let (mut threads, mut cluster) = (None, None);
        let relays = self.has_threads && signals.suit_a_relay(&checked, &schedule);
        if self.has_threads && !relays {
            // Each field that changes stages is moved, is copied, or lasts as long as its batch.
            let cloned = plan.clones.iter().map(|clone| &*clone.ty.key).collect();
            let (stages, lendings) = place::on_threads(&checked, &eager, &cloned, problems)?;
            let staged = target(Some(Cuts { stages: &stages, lendings: Some(&lendings) }), problems)?;
            threads = Some(Threads { alone: target(None, problems)?, staged, stages });
        }
        if self.has_cluster {
            // Each field that changes process can be written as bytes.
            let sites = place::on_cluster(&checked, problems)?;
            let cuts = Some(Cuts { stages: &sites.stages, lendings: None });
            cluster = Some(Cluster { target: target(cuts, problems)?, sites });
        }
        let others = backends(threads.as_ref(), cluster.as_ref());
        let on_caller: Vec<&Plan> =
            [&plan].into_iter().chain(others.iter().filter_map(|it| Some(&it.targets().0?.plan))).collect();
        let schedules = [&*schedule]
            .into_iter()
            .chain(others.iter().filter_map(|it| Some(&*it.targets().1?.schedule)))
            .collect_vec();
        let slots = Slots::new(&checked, &schedules, &on_caller);
        let has_handles = checked.graph.entries_of(EntryKind::Door).next().is_some()
            && (self.has_threads || self.has_own_handles(&checked.graph.program));
        let sequential = Sequential { target: Target { schedule, plan }, vectors, has_handles, relays, saved };
        Some(Analysis { checked, slots, sequential, threads, cluster })
    }

    fn check_async(self, graph: &Graph, schedule: &Schedule) -> Fallible<()> {
        let Some((_, Function { name, asynchronous: Some(span), .. })) = graph.async_node() else { return Ok(()) };
        if self.has_threads || self.has_cluster {
            let diagnostic =
                error!(*span, "`{name}` is async, so the flow runs on one task, and not on threads or a cluster");
            return Err(diagnostic.help("to use more cores, run one flow on each"));
        }
        let joined = schedule.periods.iter().filter(|period| period.sources.len() > 1);
        let Some(&(source, _)) = joined.flat_map(|period| &period.sources).find(|it| graph.awaits(it.0)) else {
            return Ok(());
        };
        let name = &graph[source].name;
        let diagnostic = error!(name.span, "`{name}` waits, so it cannot be joined by rate with another source");
        Err(diagnostic.help("match their events by a key: `node join(id)`"))
    }

    /// Whether the flow has handles to its doors even without threads: it is async, or a door writes a param.
    pub fn has_own_handles(self, program: &Program) -> bool {
        let needs_them = |it: &Function| it.tuned_params().next().is_some() || it.asynchronous.is_some();
        !self.has_no_heap && program.functions.iter().any(needs_them)
    }

    /// The signal paths, and the schedule that `run()` has with them.
    fn signals(self, checked: &Checked, schedule: Rc<Schedule>) -> (Rc<Signals>, Rc<Schedule>) {
        let roots = if self.has_no_heap || checked.graph.waits.is_async {
            Vec::new()
        } else {
            signal::roots(checked, self.strategy)
        };
        let eager =
            (!roots.is_empty()).then(|| analysis::schedule(checked, self.strategy, true, &mut Problems::default()));
        let Some(eager) = eager.flatten() else { return (Rc::default(), schedule) };
        let signals = signal::find(checked, &eager, &roots);
        let schedule = if signals.paths.is_empty() { schedule } else { eager.into() };
        (signals.into(), schedule)
    }
}

fn backends<'a>(threads: Option<&'a Threads>, cluster: Option<&'a Cluster>) -> Vec<&'a dyn Backend> {
    [threads.map(|it| it as _), cluster.map(|it| it as _)].into_iter().flatten().collect()
}

impl Analysis {
    /// The items of the generated module.
    pub fn code(&self, source: &Source) -> TokenStream {
        let mut others = backends(self.threads.as_ref(), self.cluster.as_ref());
        others.extend(self.sequential.relays.then_some(&Relay as &dyn Backend));
        emit::emit(source, &self.checked, &self.slots, &self.sequential, &others)
    }
}

/// On threads each source has a thread of its own, and without a heap there is no way to wait.
fn warn_of_blocking(graph: &Graph, schedule: &Schedule, problems: &mut Problems) {
    if let Some((_, function)) = graph.async_node() {
        let blocks = |&it: &VertexId| {
            !(schedule.can_give_way(graph, it)
                || graph.has_input_at_hand(it)
                || graph.function(it).is_some_and(|it| it.asynchronous.is_some()))
        };
        for name in graph.entries_of(EntryKind::Source).filter(blocks).map(|source| &graph[source].name) {
            let diagnostic =
                Diagnostic::warning(format!("while `{name}` waits for input, it blocks the task")).at(name.span);
            problems.push(
                diagnostic
                    .label(function.name.span, "this makes the flow async")
                    .help(format!("make `{name}` async too")),
            );
        }
        return;
    }
    let Some(ring) = graph.timing.ring else { return };
    let sources = graph.entries_of(EntryKind::Source);
    for source in sources.filter(|&it| !schedule.can_give_way(graph, it) && !graph.has_input_at_hand(it)) {
        let name = &graph[source].name;
        let diagnostic =
            Diagnostic::warning(format!("while `{name}` waits for input, no timer can fire")).at(name.span);
        let is_joined =
            schedule.periods.iter().any(|it| it.sources.len() > 1 && it.sources.iter().any(|it| it.0 == source));
        let help = if is_joined {
            "joined sources cannot give way, so run the flow on threads"
        } else {
            "make it a splay that takes `stop: StopFlag` and waits no longer than `stop.patience()`, or use threads"
        };
        problems.push(diagnostic.label(graph[ring].name.span, "this goes by the clock").help(help));
    }
}
