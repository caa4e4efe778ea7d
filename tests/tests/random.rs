//! Compiles and runs seeded random flows. Each must be refused for a stated reason, or match the interpreter.
//!
//! `DFC_SEEDS=1000..3000 cargo test -p dfc-tests --test random` tries other seeds.

use std::fmt::Write;

use dfc::{Compiler, Schedule, Source, StageKind};
use dfc_tests::Scratch;
use dfc_tests::random::{BEHAVIOUR, Model, Outcome};

/// What the generator does not keep its flows clear of.
const REFUSALS: [&str; 5] = [
    "which borrows from it, is still needed",
    "is borrowed, so it cannot wait",
    "could come from different rounds",
    "this cycle starves",
    "exclude one another, but supply different fields",
];

#[test]
fn every_node_sees_what_it_sees_under_the_interpreter() {
    check_seeds(200, compile_and_run);
}

#[test]
fn threads_give_the_sequential_result() {
    check_seeds(100, compile_and_run_threads);
}

/// `check` says how many of some seeds' flows it accepted.
fn check_seeds(at_once: usize, check: fn(&[u64]) -> usize) {
    let range = std::env::var("DFC_SEEDS").unwrap_or_else(|_| "0..200".to_owned());
    let (start, end) = range.split_once("..").unwrap();
    let seeds: Vec<u64> = (start.parse().unwrap()..end.parse().unwrap()).collect();
    let accepted: usize = seeds.chunks(at_once).map(check).sum();
    println!("{accepted} of {} flows were accepted", seeds.len());
    assert!(accepted * 2 > seeds.len(), "only {accepted} flows were accepted");
}

/// Where independent sources may interleave, only the leaks and the end of the run can be checked.
const RUN_THREADS: &str = "macro_rules! run { ($name:ident, $printers:expr, $is_exact:expr) => { (|| {
    let expected = { let mut flow = $name::flow(); let outcome = flow.run(); flow.nodes().print(&outcome); flow.nodes().result(&outcome, &$printers) };
    for threads in [1, 2, 3, 8].map(dfc_runtime::Threads::new).into_iter().flat_map(|it| [it, it.batch(1), it.batch(5)]) {
        let result = { let mut flow = $name::flow(); let outcome = flow.run_threads(threads); flow.nodes().result(&outcome, &$printers) };
        assert!(!result.0.contains(\"panicked\") && (result == expected || !$is_exact), \"{} {threads:?}\n{result:?}\n{expected:?}\", stringify!($name));
        assert_eq!(behaviour::Token::live(), 0, stringify!($name));
    }
})() } }";

fn compile_and_run_threads(seeds: &[u64]) -> usize {
    let scratch = Scratch::new(env!("CARGO_TARGET_TMPDIR"), "random_threads", "2024", "features = ['threads']");
    let (mut modules, mut calls, mut runs, mut exact) = (String::new(), String::new(), Vec::new(), 0);
    for &seed in seeds {
        let (model, name) = (Model::random(seed), format!("flow_{seed}"));
        let source = Source::new("flow.df", &model.flow());
        if Compiler::new().check(&source).is_err() {
            continue;
        }
        scratch.write(&format!("src/{seed}.df"), &model.flow());
        let rust =
            Compiler::new().threads().to_rust(&source).unwrap_or_else(|error| panic!("seed {seed}:\n{error}")).value;
        let stages = Compiler::new().threads().explain(&source).unwrap().value.stages;
        let is_exact = stages.iter().filter(|stage| stage.kind == StageKind::Feeder).count() == 1;
        scratch.write(&format!("src/generated_{name}.rs"), &rust);
        scratch.write(&format!("src/{name}.rs"), &model.nodes(&format!("generated_{name}.rs")));
        writeln!(modules, "mod {name};").unwrap();
        writeln!(calls, "run!({name}, {:?}, {is_exact});", model.printers()).unwrap();
        runs.push((name, seed));
        exact += usize::from(is_exact && stages.len() > 1);
    }
    println!("{exact} of {} flows have one feeder and further stages", runs.len());
    assert!(exact * 3 > runs.len());
    run_and_compare(&scratch, &format!("{modules}{RUN_THREADS}\nfn main() {{ {calls} }}"), &runs);
    runs.len()
}

fn compile_and_run(seeds: &[u64]) -> usize {
    let scratch = Scratch::new(env!("CARGO_TARGET_TMPDIR"), "random", "2024", "");
    let (mut modules, mut calls, mut runs, mut accepted) = (String::new(), String::new(), Vec::new(), 0);
    for &seed in seeds {
        let model = Model::random(seed);
        scratch.write(&format!("src/{seed}.df"), &model.flow());
        let mut variants: Vec<_> = [Schedule::Fast, Schedule::Small]
            .into_iter()
            .filter_map(|schedule| Some((schedule, compile(seed, &model, schedule)?)))
            .collect();
        variants.dedup_by(|one, other| one.1 == other.1);
        accepted += usize::from(!variants.is_empty());
        for (schedule, rust) in variants {
            let name = format!("{schedule:?}_{seed}").to_lowercase();
            scratch.write(&format!("src/generated_{name}.rs"), &rust);
            scratch.write(&format!("src/{name}.rs"), &model.nodes(&format!("generated_{name}.rs")));
            writeln!(modules, "mod {name};").unwrap();
            writeln!(calls, "run!({name});").unwrap();
            runs.push((name, seed));
        }
    }
    let run = "macro_rules! run { ($name:ident) => {
        (|| { let mut flow = $name::flow(); let outcome = flow.run(); flow.nodes().print(&outcome); })();
        assert_eq!(behaviour::Token::live(), 0, stringify!($name));
    } }";
    run_and_compare(&scratch, &format!("{modules}{run}\nfn main() {{ {calls} }}"), &runs);
    accepted
}

/// The program prints a line for each of `runs`.
fn run_and_compare(scratch: &Scratch, main: &str, runs: &[(String, u64)]) {
    scratch.write("src/behaviour.rs", BEHAVIOUR);
    scratch.write("src/main.rs", &format!("#![deny(warnings)]\nmod behaviour;\n{main}"));
    let (stdout, stderr) = scratch.cargo("run");
    assert!(!stderr.contains("warning"), "{stderr}");
    assert_eq!(stdout.lines().count(), runs.len());
    for (line, (name, seed)) in stdout.lines().zip(runs) {
        compare(name, &Model::random(*seed), parse(line));
    }
}

fn compile(seed: u64, model: &Model, schedule: Schedule) -> Option<String> {
    let result = Compiler::new().schedule(schedule).to_rust(&Source::new("flow.df", &model.flow()));
    if let Err(error) = &result {
        let text = error.to_string();
        let mut messages = text.lines().filter(|line| line.starts_with("error"));
        assert!(messages.all(|message| REFUSALS.iter().any(|known| message.contains(known))), "seed {seed}:\n{text}");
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
