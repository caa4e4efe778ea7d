//! Compiles and runs seeded random flows. Each must be refused for a stated reason, or match the interpreter.
//!
//! `DFC_SEEDS=1000..3000 cargo test -p dfc-tests --test random -- --include-ignored` tries other seeds.

use dfc_tests::timed;
use std::fmt::Write;
use std::ops::Range;

use dfc::{Compiler, Schedule, Source, StageKind};
use dfc_tests::random::{BEHAVIOUR, Model, Outcome};
use dfc_tests::{Scratch, chosen_seeds};

/// What the generator does not keep its flows clear of.
const REFUSALS: &[&str] = &[
    "a cluster has no doors",
    "cannot be detached",
    "cannot wait inside a cycle",
    "which one of them holds while it waits",
    "without reaching an async node",
    "would block the task of an async flow",
    "waits, so it cannot have partitions",
    "cannot have several events under way",
    "waits, so it cannot be joined by rate",
    "cannot be persisted",
    "both before and after a persisted shuffle",
    "because one of them is detached",
    "cannot be partitioned, because it has to stay with",
    "cannot take a stream",
    "cannot join by rate",
    "which borrows from it, is still needed",
    "is borrowed, so it cannot wait",
    "could come from different rounds",
    "this cycle starves",
    "would depend on how its input is grouped",
    "exclude one another, but supply different fields",
];

/// In these flows, the borrowed items of a splay wait in a loop. Few seeds give that.
const RARE_SEEDS: [u64; 2] = [378, 627];

/// Prints what `run()` does. Each other run must agree with it as far as `$view` shows, and none may leak.
const MACRO: &str = r"#![deny(warnings)] mod behaviour; use behaviour::*;
macro_rules! run { ($name:ident $(, $view:expr, $runs:expr)?) => { (|| {
    let (_alive, mut flow) = (watchdog(stringify!($name)), $name::flow());
    $name::push(&mut flow);
    let expected = Run::new(flow.run(), flow.nodes());
    expected.print();
    $( let (view, new) = ($view, $name::flow);
    for run in $runs(new) {
        Run::assert_complete(&run);
        assert_eq!(view(&run), view(&expected), stringify!($name));
    } )?
    drop((flow, expected));
    assert_eq!(Token::live(), 0, stringify!($name));
})() } }";

/// Prints what `run_async` does, and drops a second run half way. A run that hangs reaches the time-out at once.
const ASYNC_MACRO: &str = r"#![deny(warnings)] mod behaviour; use behaviour::*; use std::time::Duration;
async fn pause(hash: u64) { if hash % 5 > 0 { tokio::time::sleep(Duration::from_millis(hash % 23)).await } }
fn within<T>(millis: u64, run: impl Future<Output = T> + Send) -> Option<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async { tokio::time::timeout(Duration::from_millis(millis), run).await.ok() })
}
macro_rules! run { ($name:ident) => { (|| {
    let mut flow = $name::flow();
    Run::new(within(100_000_000, flow.run_async()).expect(stringify!($name)), flow.nodes()).print();
    flow = $name::flow();
    drop(within(30, flow.run_async()));
    drop(flow);
    assert_eq!(Token::live(), 0, stringify!($name));
})() } }";

/// Stops a job after every few steps, and gives the flow that has ended it.
const SHORT_RUNS: &str = "#[allow(unused_macros)] macro_rules! in_short_runs { ($new:expr, $job:expr) => { loop {
    let (mut flow, stop) = ($new, dfc_runtime::Stop::new());
    flow.set_stop(stop.clone());
    flow.set_job($job);
    (0..13).all(|_| flow.step().unwrap()).then(|| stop.stop());
    if !flow.run().unwrap().is_stopped() { break flow }
} } }";

/// One way to build a flow.
struct Variant {
    rust: String,
    /// Whether `run()` keeps the order of the interpreter in full.
    is_plain: bool,
    /// How much of a run must agree with `run()`, and an expression for the runs. In it, `new()` makes a flow.
    others: Option<(String, String)>,
}

#[test]
fn every_node_sees_what_it_sees_under_the_interpreter() {
    check_seeds("random", 0..12, 60, |model| {
        let schedules = [Schedule::Fast, Schedule::Small, Schedule::Blocks].into_iter();
        let mut all: Vec<(String, Schedule)> = Vec::new();
        for (rust, schedule) in schedules.filter_map(|it| Some((compile(Compiler::new().schedule(it), model)?, it))) {
            if all.iter().all(|(known, _)| *known != rust) {
                all.push((rust, schedule));
            }
        }
        all.into_iter()
            .map(|(rust, schedule)| Variant { rust, is_plain: schedule != Schedule::Blocks, others: None })
            .collect()
    });
}

#[test]
#[ignore = "slow"]
fn threads_give_the_sequential_result() {
    check_seeds("random_threads", 0..6, 50, |model| {
        let mut compiler = Compiler::new();
        if model.flow().len().is_multiple_of(4) {
            compiler.instrument();
        }
        let variant = compile(compiler.threads(), model).map(|rust| {
            let stages = compiler.explain(&source(model)).unwrap().value.stages;
            let has_one_feeder = stages.iter().filter(|stage| stage.kind == StageKind::Feeder).count() == 1;
            let is_exact = has_one_feeder && !model.has_detached_node() && !model.has_door();
            let pushes = if model.has_door() { format!("let doors = flow.doors(); {} drop(doors);", model.pushes("doors")) } else { String::new() };
            let runs = format!(
                "[1, 2, 3, 8].map(dfc_runtime::Threads::new).into_iter().flat_map(|it| [it, it.batch(1), it.batch(7)]).map(move |threads| {{
                    let mut flow = new(); {pushes} Run::new(flow.run_threads(threads), flow.nodes())
                }})"
            );
            Variant { rust, is_plain: true, others: Some((view(model, is_exact), runs)) }
        });
        variant.into_iter().collect()
    });
}

#[test]
#[ignore = "slow"]
fn a_cluster_gives_each_node_the_same_events() {
    check_seeds("random_cluster", 0..12, 10, |model| {
        let mut compiler = Compiler::new();
        let rust = if model.has_view() { None } else { compile(compiler.cluster(), model) };
        let variant = rust.map(|rust| {
            let is_exact = compiler.explain(&source(model)).unwrap().value.cluster.len() == 1;
            let runs = format!(
                "[{:?}.to_vec(), {:?}.to_vec()].map(|ports| Run::together(ports.len(), |index| {{
                    let mut flow = new(); Run::new(flow.run_cluster(&dfc_runtime::Cluster::new(ports.clone(), index).threads(3 - index % 3)), flow.nodes())
                }}))",
                dfc_tests::free_ports(1),
                dfc_tests::free_ports(2),
            );
            Variant { rust, is_plain: true, others: Some((view(model, is_exact), runs)) }
        });
        variant.into_iter().collect()
    });
}

#[test]
#[ignore = "slow"]
fn a_job_that_is_stopped_again_and_again_gives_each_node_the_same_events() {
    check_seeds("random_jobs", 0..4, 20, |model| {
        let mut compiler = Compiler::new();
        let is_fit = !model.has_door() && !model.persists() && !model.has_detached_node();
        let on_cluster = is_fit && !model.has_view() && compile(compiler.clone().cluster(), model).is_some();
        on_cluster.then(|| compiler.cluster());
        let variant = is_fit.then(|| compile(compiler.threads().checkpoints(), model)).flatten().map(|rust| {
            let explained = compiler.explain(&source(model)).unwrap().value;
            let has_one_feeder = explained.stages.iter().filter(|stage| stage.kind == StageKind::Feeder).count() == 1;
            let cluster = format!("run_cluster(&dfc_runtime::Cluster::new({:?}, 0))", dfc_tests::free_ports(1));
            let ways = ["run()", "run_threads(3)", "run_threads(dfc_runtime::Threads::new(2).batch(1))"].into_iter();
            let runs = ways.chain(on_cluster.then_some(&*cluster)).map(|way| {
                format!(
                    "Run::resumed(|job| {{
                        let mut flow = new(); flow.set_stop(flow.nodes().stop.clone()); flow.set_job(job.clone());
                        Run::new(flow.{way}, flow.nodes())
                    }}),"
                )
            });
            let is_exact = has_one_feeder && explained.cluster.len() <= 1;
            let view = if is_exact { "Run::in_any_order".to_owned() } else { view(model, false) };
            Variant {
                rust,
                is_plain: true,
                others: Some((view, format!("[{}].into_iter().flatten()", runs.collect::<String>()))),
            }
        });
        variant.into_iter().collect()
    });
}

#[test]
#[ignore = "slow"]
fn async_nodes_keep_the_sequential_order_wherever_it_is_promised() {
    let ran: usize = chosen_seeds().unwrap_or(0..20).collect::<Vec<_>>().chunks(25).map(run_async).sum();
    println!("{ran} async flows ran");
    assert!(ran >= 4);
}

/// Says how many flows ran. The clock is paused, so the order in which firings finish follows from the seed.
fn run_async(seeds: &[u64]) -> usize {
    let (scratch, mut models) = (new_crate("random_async"), Vec::new());
    let (mut modules, mut calls) = (String::new(), String::new());
    for (seed, model) in seeds.iter().map(|&seed| (seed, Model::waiting(seed))) {
        let is_async = model.flow().contains("node async") && !model.has_door();
        let Some(rust) = is_async.then(|| compile(&Compiler::new(), &model)).flatten() else { continue };
        scratch.write(&format!("src/{seed}.df"), &model.flow());
        scratch.write(&format!("src/generated_{seed}.rs"), &rust);
        scratch.write(&format!("src/flow_{seed}.rs"), &model.nodes(&format!("generated_{seed}.rs"), &rust));
        writeln!(modules, "mod flow_{seed};").unwrap();
        writeln!(calls, "run!(flow_{seed});").unwrap();
        models.push((seed, model));
    }
    scratch.write("src/behaviour.rs", BEHAVIOUR);
    scratch.write("src/main.rs", &format!("{ASYNC_MACRO}\n{modules}fn main() {{ {calls} }}"));
    let stdout = scratch.cargo("run").0;
    assert_eq!(stdout.lines().count(), models.len());
    for (line, (seed, model)) in stdout.lines().zip(&models).filter(|it| it.1.1.keeps_order() || it.1.1.is_order_blind)
    {
        let keeps_order = model.keeps_order();
        let [compiled, expected] = [parse(line), model.interpret()].map(|mut outcome| {
            let is_free = |node| !keeps_order || model.waits(node);
            outcome.log.sort_by_cached_key(|&(node, hash)| (node, is_free(node).then_some(hash)));
            (outcome.counts, outcome.log)
        });
        assert!(
            compiled == expected,
            "seed {seed}: {:?} {:?}\n{}",
            (compiled.0, expected.0),
            compiled.1.iter().zip(&expected.1).find(|it| it.0 != it.1),
            model.flow()
        );
    }
    models.len()
}

#[test]
#[ignore = "slow"]
fn timed_nodes_give_what_their_plain_definitions_do() {
    chosen_seeds().unwrap_or(0..14).collect::<Vec<_>>().chunks(100).for_each(run_timed);
}

/// Every second flow with event time runs on threads too, every third as a job, and every sixth on a cluster.
fn run_timed(seeds: &[u64]) {
    let scratch = new_crate("random_time");
    let (mut modules, mut calls, mut runs) = (String::new(), String::new(), Vec::new());
    let folder = tempfile::tempdir().unwrap();
    for &seed in seeds {
        let (model, mut compiler, mut ways) = (timed::Model::random(seed), Compiler::new(), vec!["run()".to_owned()]);
        if model.has_event_time() && seed / 8 % 2 == seed % 2 {
            compiler.threads();
            ways.extend(
                ["1", "3", "Threads::new(2).batch(1)", "Threads::new(4).batch(7)"]
                    .map(|it| format!("run_threads({it})")),
            );
        }
        let is_job = model.has_event_time() && seed % 3 == 1;
        is_job.then(|| compiler.checkpoints());
        if model.has_event_time() && seed.is_multiple_of(6) {
            compiler.cluster();
            ways.push(format!("run_cluster(&Cluster::new({:?}, 0))", dfc_tests::free_ports(1)));
        }
        scratch
            .write(&format!("src/{seed}.rs"), &compiler.to_rust(&Source::new("flow.df", &model.flow())).unwrap().value);
        writeln!(modules, "mod flow_{seed} {{ {} }}", model.module(&format!("{seed}.rs"))).unwrap();
        for way in ways {
            writeln!(calls, "let mut flow = flow_{seed}::new(); flow.{way}.unwrap(); show(flow.into_state().logs);")
                .unwrap();
            runs.push((seed, way));
        }
        if is_job {
            let job = format!("dfc_runtime::Job::new({:?}, \"{seed}\")", folder.path().to_str().unwrap());
            writeln!(calls, "show(in_short_runs!(flow_{seed}::new(), {job}).into_state().logs);").unwrap();
            runs.push((seed, "as a job".to_owned()));
        }
    }
    let head = "#![deny(warnings)] #[allow(unused_imports)] use dfc_runtime::{Cluster, Threads};";
    scratch.write(
        "src/main.rs",
        &format!("{head} {SHORT_RUNS} {}\n{modules}fn main() {{ {calls} }}", timed::Model::SUPPORT),
    );
    let stdout = scratch.cargo("run").0;
    assert_eq!(stdout.lines().count(), runs.len());
    for (line, (seed, way)) in stdout.lines().zip(runs) {
        let model = timed::Model::random(seed);
        let expected = model.interpret();
        let differs = line.split("\", ").zip(expected.split("\", ")).enumerate().find(|(_, (one, other))| one != other);
        assert!(line == expected, "seed {seed}, {way}: {differs:?}\n{}", model.flow());
    }
}

/// Where the order may vary and the nodes would see that, a run only has to end and drop every value.
fn view(model: &Model, is_exact: bool) -> String {
    match (is_exact, model.is_order_blind) {
        (true, _) => format!("|run: &Run| run.in_order(&{:?})", model.printers()),
        (false, true) => "Run::in_any_order".to_owned(),
        (false, false) => "|_: &Run| ()".to_owned(),
    }
}

fn check_seeds(name: &str, seeds: Range<u64>, least_percent: usize, variants: impl Fn(&Model) -> Vec<Variant>) {
    let seeds: Vec<u64> = chosen_seeds().map_or_else(|| seeds.chain(RARE_SEEDS).collect(), Iterator::collect);
    let accepted: usize = seeds.chunks(100).map(|seeds| run_and_compare(name, seeds, &variants)).sum();
    println!("{name}: {accepted} of {} flows were accepted", seeds.len());
    assert!(accepted * 100 >= seeds.len() * least_percent, "only {accepted} flows were accepted");
}

/// Says how many of the flows were accepted.
fn run_and_compare(name: &str, seeds: &[u64], variants: impl Fn(&Model) -> Vec<Variant>) -> usize {
    let scratch = new_crate(name);
    let (mut modules, mut calls, mut runs, mut accepted) = (String::new(), String::new(), Vec::new(), 0);
    for &seed in seeds {
        let model = Model::random(seed);
        scratch.write(&format!("src/{seed}.df"), &model.flow());
        for (number, Variant { rust, is_plain, others }) in variants(&model).into_iter().enumerate() {
            let name = format!("flow_{seed}_{number}");
            scratch.write(&format!("src/generated_{name}.rs"), &rust);
            scratch.write(&format!("src/{name}.rs"), &model.nodes(&format!("generated_{name}.rs"), &rust));
            writeln!(modules, "mod {name};").unwrap();
            let others = others.map(|(view, runs)| format!(", {view}, |new: fn() -> {name}::Flow| {runs}"));
            writeln!(calls, "run!({name}{});", others.unwrap_or_default()).unwrap();
            runs.push((name, seed, is_plain));
            accepted += usize::from(number == 0);
        }
    }
    scratch.write("src/behaviour.rs", BEHAVIOUR);
    let folder = tempfile::tempdir().unwrap();
    let files = if name == "random_jobs" {
        format!("FOLDER.set({:?}.into()).unwrap();", folder.path().to_str().unwrap())
    } else {
        String::new()
    };
    scratch.write("src/main.rs", &format!("{MACRO}\n{modules}fn main() {{ {files} {calls} }}"));
    let (stdout, stderr) = scratch.cargo("run");
    assert!(!stderr.contains("warning"), "{stderr}");
    assert_eq!(stdout.lines().count(), runs.len());
    for (line, (name, seed, is_plain)) in stdout.lines().zip(runs) {
        compare(&name, &Model::random(seed), is_plain, parse(line));
    }
    accepted
}

fn new_crate(name: &str) -> Scratch {
    Scratch::with_all_features(env!("CARGO_TARGET_TMPDIR"), name, "2024", true)
}

fn source(model: &Model) -> Source {
    dfc_tests::source_with_std(&model.flow())
}

fn compile(compiler: &Compiler, model: &Model) -> Option<String> {
    let result = compiler.to_rust(&source(model));
    if let Err(error) = &result {
        let text = error.to_string();
        // The compiler does not see that a loop with a fan-out in it can still give one event for each.
        let is_of_loop = |line: &str| {
            ["can fall out of step", "has no fixed rate"].iter().any(|it| line.contains(it))
                && text.contains("is in a loop")
        };
        let is_of_phases = |line: &str| line.contains("no splay is open") && model.persists();
        let mut messages =
            text.lines().filter(|line| line.starts_with("error") && !is_of_loop(line) && !is_of_phases(line));
        let unknown = messages.find(|message| !REFUSALS.iter().any(|known| message.contains(known)));
        assert_eq!(unknown, None, "\n{}", model.flow());
    }
    Some(result.ok()?.value)
}

fn parse(line: &str) -> Outcome {
    let numbers: Vec<u64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
    let (counts, log) = numbers.split_first_chunk().unwrap();
    Outcome { counts: *counts, log: log.chunks(2).map(|entry| (entry[0].try_into().unwrap(), entry[1])).collect() }
}

/// With queues or blocks, only the order of each node and that of the nodes that print is fixed. A shared state shows in hashes.
fn compare(name: &str, model: &Model, is_plain: bool, mut compiled: Outcome) {
    let mut expected = model.interpret();
    for outcome in [&mut compiled, &mut expected] {
        if model.persists() {
            outcome.log.sort_unstable();
        } else if model.has_queues() || !is_plain {
            outcome.log.sort_by_cached_key(|&(node, _)| Some(node).filter(|&node| !model.prints(node)));
        }
    }
    let differs =
        (0..compiled.log.len().max(expected.log.len())).find(|&at| compiled.log.get(at) != expected.log.get(at));
    let at = |outcome: &Outcome| (outcome.counts, differs.map(|at| outcome.log.get(at).copied()));
    assert_eq!(at(&compiled), at(&expected), "{name}, at firing {differs:?}:\n{}", model.flow());
}
