//! Generated code grows in step with the flow. `benches/` measures the compiler's time.

use std::fmt::Write;

use dfc::{Compiler, Schedule, Source};
use dfc_tests::{Scratch, large_graph};

fn chain(nodes: usize) -> String {
    let mut flow =
        "node In () => (x: u64); node Step (x: u64, state sum: u64) => (x: u64); door In -> N0;\n".to_owned();
    for node in 0..nodes {
        writeln!(flow, "node N{node} = Step; N{node} -> N{};", node + 1).unwrap();
    }
    flow + &format!("N{nodes} = drop;")
}

fn choices(count: usize) -> String {
    let mut flow = chain(0).replace("N0 = drop;", "");
    for at in 0..count {
        let next = at + 1;
        writeln!(flow, "node A{at} = Step; node B{at} = Step; N{at} : [x % 2 == 0] = A{at}; N{at} = B{at}; A{at} & B{at} -> N{next};").unwrap();
    }
    flow + &format!("N{count} = drop;")
}

fn star(branches: usize) -> String {
    let names: Vec<String> = (0..branches).map(|branch| format!("A{branch}")).collect();
    let aliases: Vec<String> = names.iter().map(|name| format!("node {name} = Step;")).collect();
    format!("{} {} N0 = {} -> drop;", chain(0).replace("N0 = drop;", ""), aliases.concat(), names.join(" & "))
}

fn longest_function(rust: &str) -> usize {
    rust.split(" fn ").map(|function| function.lines().count()).max().unwrap()
}

#[test]
fn output_is_linear_and_functions_stay_small() {
    for shape in [chain, choices, star] {
        let [small, large] = [200, 2000].map(|size| dfc::to_rust(&shape(size)).unwrap());
        assert!(large.len() < 11 * small.len(), "{} bytes, then {}", small.len(), large.len());
        assert!(longest_function(&large) < 200, "{} lines", longest_function(&large));
    }
}

#[test]
fn large_flows_compile_and_run() {
    let scratch = Scratch::new(env!("CARGO_TARGET_TMPDIR"), "large", "2024", "");
    let mut main = "fn main() {".to_owned();
    for (name, flow) in [("chain", chain(1000)), ("choices", choices(200)), ("star", star(1100))] {
        scratch.write(&format!("src/{name}.rs"), &dfc::to_rust(&flow).unwrap());
        main = format!(
            "mod {name};
            impl {name}::Nodes for () {{ fn step(&self, x: u64, sum: &mut u64) -> u64 {{ *sum += x; x + 1 }} }}
            {main}
            let mut flow = {name}::Flow::new((), {name}::State {{ sum: 0 }});
            flow.push_in(1);
            println!(\"{{}}\", flow.state().sum);"
        );
    }
    scratch.write("src/main.rs", &(main + "}"));
    assert_eq!(scratch.cargo("run").0, "500500\n20100\n1100\n");
}

#[test]
fn a_large_multirate_graph_is_scheduled_and_its_code_does_not_grow_with_its_period() {
    for schedule in [Schedule::Fast, Schedule::Small] {
        let mut compiler = Compiler::new();
        let [short, long] = [1, 3].map(|stretch| Source::new("large.df", &large_graph(stretch, true)));
        let explanation = compiler.schedule(schedule).explain(&short).unwrap().value;
        let firings: u64 = explanation.repetitions.iter().filter_map(|(_, count)| *count).sum();
        assert!(explanation.repetitions.len() == 700 && explanation.queues.len() > 3000 && firings > 35_000);
        let [short, long] = [short, long].map(|source| compiler.to_rust(&source).unwrap().value.len());
        assert!(long < short + short / 20, "{short} bytes, then {long}");
    }
    assert!(dfc::to_rust(&large_graph(1, false)).unwrap_err().to_string().contains("this cycle starves"));
}
