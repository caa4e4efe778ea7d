//! Compiles and runs seeded random flows. Each must be refused for a stated reason, or match the interpreter.
//!
//! `DFC_SEEDS=1000..3000 cargo test -p dfc-tests --test random` tries other seeds.

use std::fmt::Write;

use dfc_tests::Scratch;
use dfc_tests::random::{BEHAVIOUR, Model};

/// What the generator does not keep its flows clear of.
const REFUSALS: [&str; 2] = ["which borrows from it, is still needed", "is borrowed, so it cannot wait"];

#[test]
fn every_node_sees_what_it_sees_under_the_interpreter() {
    let range = std::env::var("DFC_SEEDS").unwrap_or_else(|_| "0..200".to_owned());
    let (start, end) = range.split_once("..").unwrap();
    let seeds: Vec<u64> = (start.parse().unwrap()..end.parse().unwrap()).collect();
    let accepted: usize = seeds.chunks(200).map(compile_and_run).sum();
    println!("{accepted} of {} flows were accepted", seeds.len());
    assert!(accepted * 2 > seeds.len(), "only {accepted} flows were accepted");
}

fn compile_and_run(seeds: &[u64]) -> usize {
    let scratch = Scratch::new(env!("CARGO_TARGET_TMPDIR"), "random", "2024", "");
    let (mut modules, mut calls, mut expected) = (String::new(), String::new(), Vec::new());
    for &seed in seeds {
        let model = Model::random(seed);
        scratch.write(&format!("src/{seed}.df"), &model.flow());
        match dfc::to_rust(&model.flow()) {
            Ok(rust) => {
                scratch.write(&format!("src/generated_{seed}.rs"), &rust);
                scratch.write(&format!("src/nodes_{seed}.rs"), &model.nodes(&format!("generated_{seed}.rs")));
                writeln!(modules, "mod nodes_{seed};").unwrap();
                writeln!(calls, "println!(\"{{}}\", nodes_{seed}::run()); assert_eq!(behaviour::Token::live(), 0);")
                    .unwrap();
                expected.push((seed, model.interpret()));
            }
            Err(error) => {
                let text = error.to_string();
                let mut messages = text.lines().filter(|line| line.starts_with("error"));
                assert!(
                    messages.all(|message| REFUSALS.iter().any(|known| message.contains(known))),
                    "seed {seed}:\n{text}"
                );
            }
        }
    }
    scratch.write("src/behaviour.rs", BEHAVIOUR);
    scratch.write("src/main.rs", &format!("#![deny(warnings)]\nmod behaviour;\n{modules}fn main() {{ {calls} }}"));
    let (stdout, _) = scratch.cargo("run");
    assert_eq!(stdout.lines().count(), expected.len());
    for (line, (seed, expected)) in stdout.lines().zip(&expected) {
        assert!(
            line == expected,
            "seed {seed}:\n{}\n compiled: {line:.2000}\nreference: {expected:.2000}",
            Model::random(*seed).flow()
        );
    }
    expected.len()
}
