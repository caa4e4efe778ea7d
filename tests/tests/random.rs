//! Compiles and runs seeded random flows. Each must be refused for a stated reason, or match the interpreter.
//!
//! `DFC_SEEDS=1000..3000 cargo test -p dfc-tests --test random` tries other seeds.

use std::fmt::Write;
use std::ops::Range;

use dfc::{Compiler, Schedule, Source, StageKind};
use dfc_tests::Scratch;
use dfc_tests::random::{BEHAVIOUR, Model, Outcome};

/// What the generator does not keep its flows clear of.
const REFUSALS: [&str; 9] = [
    "cannot be detached",
    "cannot be partitioned, because it has to stay with",
    "cannot take a stream",
    "cannot join by rate",
    "which borrows from it, is still needed",
    "is borrowed, so it cannot wait",
    "could come from different rounds",
    "this cycle starves",
    "exclude one another, but supply different fields",
];

const MANIFEST: &str =
    "features = ['cluster', 'instrument']\n[dependencies.serde]\nversion = '1'\nfeatures = ['derive']";

/// Each macro prints the outcome of `run()`. Where the order may vary, it checks only the leaks and the end of other runs.
const MACROS: &str = r#"#![deny(warnings)] #![allow(unused_macros)] mod behaviour;
macro_rules! run { ($name:ident) => { run!($name, [], true, for () in [(); 0], flow => flow.run()) };
($name:ident, $printers:expr, $is_exact:expr, for $setting:pat in $settings:expr, $flow:ident => $run:expr) => { (|| {
    let expected = { let mut flow = $name::flow(); let outcome = flow.run(); flow.nodes().print(&outcome); flow.nodes().result(&outcome, &$printers) };
    for $setting in $settings {
        let result = { let mut $flow = $name::flow(); let outcome = $run; $flow.nodes().result(&outcome, &$printers) };
        assert!(!result.0.contains("panicked") && (result == expected || !$is_exact), "{}\n{result:?}\n{expected:?}", stringify!($name));
    }
    assert_eq!(behaviour::Token::live(), 0, stringify!($name));
})() } }"#;

const ON_THREADS: &str = "for threads in [1, 2, 3, 8].map(dfc_runtime::Threads::new).into_iter().flat_map(|it| [it, it.batch(1), it.batch(5)]), \
    flow => flow.run_threads(threads)";

/// One way to build a flow.
struct Variant {
    rust: String,
    /// The further arguments of `run!`.
    arguments: String,
}

#[test]
fn every_node_sees_what_it_sees_under_the_interpreter() {
    check_seeds("random", 0..200, 60, |model| {
        let schedules = [Schedule::Fast, Schedule::Small].into_iter();
        let mut all: Vec<_> = schedules.filter_map(|it| compile(Compiler::new().schedule(it), model)).collect();
        all.dedup();
        all.into_iter().map(|rust| Variant { rust, arguments: String::new() }).collect()
    });
}

#[test]
fn threads_give_the_sequential_result() {
    check_seeds("random_threads", 0..120, 50, |model| {
        let mut compiler = Compiler::new();
        if model.flow().len().is_multiple_of(4) {
            compiler.instrument();
        }
        let variant = compile(compiler.threads(), model).map(|rust| {
            let stages = compiler.explain(&source(model)).unwrap().value.stages;
            let has_one_feeder = stages.iter().filter(|stage| stage.kind == StageKind::Feeder).count() == 1;
            let is_exact = has_one_feeder && !model.has_detached_node();
            Variant { rust, arguments: format!(", {:?}, {is_exact}, {ON_THREADS}", model.printers()) }
        });
        variant.into_iter().collect()
    });
}

#[test]
fn a_cluster_of_one_process_ends_and_drops_every_value() {
    check_seeds("random_cluster", 0..50, 10, |model| {
        let mut compiler = Compiler::new();
        let rust = if model.has_view() { None } else { compile(compiler.cluster(), model) };
        let variant = rust.map(|rust| {
            let is_exact = compiler.explain(&source(model)).unwrap().value.cluster.len() == 1;
            let run = format!(
                "for ports in [{:?}], flow => flow.run_cluster(&dfc_runtime::Cluster::new(ports, 0))",
                dfc_tests::free_ports(1)
            );
            Variant { rust, arguments: format!(", {:?}, {is_exact}, {run}", model.printers()) }
        });
        variant.into_iter().collect()
    });
}

fn check_seeds(name: &str, seeds: Range<u64>, least_percent: usize, variants: impl Fn(&Model) -> Vec<Variant>) {
    let chosen = std::env::var("DFC_SEEDS")
        .ok()
        .and_then(|range| range.split_once("..").map(|(start, end)| start.parse().unwrap()..end.parse().unwrap()));
    let seeds: Vec<u64> = chosen.unwrap_or(seeds).collect();
    let accepted: usize = seeds.chunks(100).map(|seeds| run_and_compare(name, seeds, &variants)).sum();
    println!("{name}: {accepted} of {} flows were accepted", seeds.len());
    assert!(accepted * 100 >= seeds.len() * least_percent, "only {accepted} flows were accepted");
}

/// Says how many of the flows were accepted.
fn run_and_compare(name: &str, seeds: &[u64], variants: impl Fn(&Model) -> Vec<Variant>) -> usize {
    let scratch = Scratch::new(env!("CARGO_TARGET_TMPDIR"), name, "2024", MANIFEST);
    let (mut modules, mut calls, mut runs, mut accepted) = (String::new(), String::new(), Vec::new(), 0);
    for &seed in seeds {
        let model = Model::random(seed);
        scratch.write(&format!("src/{seed}.df"), &model.flow());
        for (number, Variant { rust, arguments }) in variants(&model).into_iter().enumerate() {
            let name = format!("flow_{seed}_{number}");
            scratch.write(&format!("src/generated_{name}.rs"), &rust);
            scratch.write(&format!("src/{name}.rs"), &model.nodes(&format!("generated_{name}.rs")));
            writeln!(modules, "mod {name};").unwrap();
            writeln!(calls, "run!({name}{arguments});").unwrap();
            runs.push((name, seed));
            accepted += usize::from(number == 0);
        }
    }
    scratch.write("src/behaviour.rs", BEHAVIOUR);
    scratch.write("src/main.rs", &format!("{MACROS}\n{modules}fn main() {{ {calls} }}"));
    let (stdout, stderr) = scratch.cargo("run");
    assert!(!stderr.contains("warning"), "{stderr}");
    assert_eq!(stdout.lines().count(), runs.len());
    for (line, (name, seed)) in stdout.lines().zip(runs) {
        compare(&name, &Model::random(seed), parse(line));
    }
    accepted
}

fn source(model: &Model) -> Source {
    Source::new("flow.df", &model.flow())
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
        let mut messages = text.lines().filter(|line| line.starts_with("error") && !is_of_loop(line));
        assert!(
            messages.all(|message| REFUSALS.iter().any(|known| message.contains(known))),
            "{}\n{text}",
            model.flow()
        );
    }
    Some(result.ok()?.value)
}

fn parse(line: &str) -> Outcome {
    let numbers: Vec<u64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
    let (counts, log) = numbers.split_first_chunk().unwrap();
    Outcome { counts: *counts, log: log.chunks(2).map(|entry| (entry[0].try_into().unwrap(), entry[1])).collect() }
}

/// With queues, only the order of each node and that of the nodes that print is fixed. A shared state shows in hashes.
fn compare(name: &str, model: &Model, mut compiled: Outcome) {
    let mut expected = model.interpret();
    if model.has_queues() {
        for outcome in [&mut compiled, &mut expected] {
            outcome.log.sort_by_cached_key(|&(node, _)| Some(node).filter(|&node| !model.prints(node)));
        }
    }
    let differs =
        (0..compiled.log.len().max(expected.log.len())).find(|&at| compiled.log.get(at) != expected.log.get(at));
    let at = |outcome: &Outcome| (outcome.counts, differs.map(|at| outcome.log.get(at).copied()));
    assert_eq!(at(&compiled), at(&expected), "{name}, at firing {differs:?}:\n{}", model.flow());
}
