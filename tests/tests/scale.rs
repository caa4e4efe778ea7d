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
fn output_is_linear_for_async_nodes_that_can_end_the_run() {
    let branch = |at| format!("node S{at} () => (); node async A{at} () => () ! (); source S{at} -> A{at};");
    let [small, large] =
        [10, 100].map(|size| dfc::to_rust(&(0..size).map(branch).collect::<Vec<_>>().concat()).unwrap());
    assert!(large.len() < 11 * small.len(), "{} bytes, then {}", small.len(), large.len());
}

#[test]
#[ignore = "slow"]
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
#[ignore = "slow"]
fn many_stages_are_flat_and_run() {
    let mut flow =
        "node In (state left: u64) => (x: u64); node Step (x: u64) => (x: u64); source In -> P0;\n".to_owned();
    let (mut methods, mut states) = (String::new(), String::new());
    for at in 0..20 {
        writeln!(
            flow,
            "node P{at} = Step; node S{at} (x: u64, state s{at}: u64) => (..); P{at} -> S{at} -> P{};",
            at + 1
        )
        .unwrap();
        writeln!(methods, "fn s{at}(&self, x: u64, sum: &mut u64) {{ *sum = sum.wrapping_mul(3) ^ x; }}").unwrap();
        write!(states, "s{at}: 0, ").unwrap();
    }
    let source = Source::new("flow.df", &(flow + "P20 = drop;"));
    assert_eq!(Compiler::new().threads().explain(&source).unwrap().value.stages.len(), 41);
    let rust = Compiler::new().threads().to_rust(&source).unwrap().value;
    assert!(rust.lines().all(|line| line.len() - line.trim_start().len() <= 40));
    let scratch = Scratch::with_all_features(env!("CARGO_TARGET_TMPDIR"), "stages", "2024", false);
    let main = format!(
        "{rust} impl Nodes for () {{
            fn r#in(&self, left: &mut u64) -> Option<u64> {{ *left = left.checked_sub(1)?; Some(*left) }}
            fn step(&self, x: u64) -> u64 {{ x + 1 }}
            {methods}
        }}
        fn main() {{
            let [mut alone, mut spread] = [(); 2].map(|()| Flow::new((), State {{ left: 500, {states} }}));
            alone.run().unwrap();
            spread.run_threads(dfc_runtime::Threads::new(3).batch(7)).unwrap();
            println!(\"{{}}\", alone.state().s19 == spread.state().s19 && spread.state().s19 != 0);
        }}"
    );
    scratch.write("src/main.rs", &main);
    assert_eq!(scratch.cargo("run").0, "true\n");
}

#[test]
#[ignore = "slow"]
fn the_code_of_a_multirate_graph_does_not_grow_with_its_period() {
    for schedule in [Schedule::Fast, Schedule::Small] {
        let mut compiler = Compiler::new();
        let [short, long] =
            [1, 2].map(|stretch| Source::new("large.df", &dfc_tests::multirate_graph(120, stretch, true)));
        let [short, long] =
            [short, long].map(|source| compiler.schedule(schedule).to_rust(&source).unwrap().value.len());
        assert!(long < short + short / 20, "{short} bytes, then {long}");
    }
}

#[test]
fn a_large_multirate_graph_is_explained_and_its_deadlock_is_found() {
    let explanation = Compiler::new().explain(&Source::new("large.df", &large_graph(1, true))).unwrap().value;
    let firings: u64 = explanation.repetitions.iter().filter_map(|(_, count)| *count).sum();
    assert!(explanation.repetitions.len() == 700 && explanation.queues.len() > 3000 && firings > 35_000);
    Compiler::new().schedule(Schedule::Small).check(&Source::new("large.df", &large_graph(1, true))).unwrap();
    assert!(dfc::to_rust(&large_graph(1, false)).unwrap_err().to_string().contains("this cycle starves"));
}

/// These tests run this program again, with a cap on its address space.
#[cfg(target_os = "linux")]
mod memory {
    use std::process::Command;

    const FLOW_FILE: &str = "DFC_CAPPED_FLOW";

    /// What the compiler says about `flow` within 1 GiB of address space, and its peak resident memory in KiB.
    fn compile_capped(flow: &str) -> (String, u64) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, flow).unwrap();
        let script = r#"ulimit -v 1048576 && exec "$0" --exact memory::a_small_flow_fits --nocapture"#;
        let mut shell = Command::new("sh");
        let output = shell.args(["-c", script]).arg(std::env::current_exe().unwrap()).env(FLOW_FILE, file.path());
        let output = output.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8(output.stdout).unwrap();
        let after = |start: &str| printed.split_once(start).unwrap().1.lines().next().unwrap().trim();
        (after("outcome:").to_owned(), after("VmHWM:").trim_end_matches(" kB").parse().unwrap())
    }

    /// With `FLOW_FILE` set, it is the capped process of all these tests.
    #[test]
    fn a_small_flow_fits() {
        let Some(path) = std::env::var_os(FLOW_FILE) else {
            return assert_eq!(compile_capped(&super::chain(10)).0, "compiled");
        };
        let outcome = dfc::to_rust(&std::fs::read_to_string(path).unwrap());
        let messages = outcome.err().map(|error| error.to_string()).unwrap_or_default();
        println!("outcome: {}", messages.lines().find(|line| line.starts_with("error")).unwrap_or("compiled"));
        println!("{}", std::fs::read_to_string("/proc/self/status").unwrap());
    }

    #[test]
    fn ten_times_the_input_takes_about_ten_times_the_memory() {
        let references = |count: usize| format!("node A (x: {}u8) => (); door A;", "&".repeat(count));
        for shape in [references, super::chain] {
            let [base, small, large] = [1, 400, 4000].map(|size| {
                let (outcome, peak) = compile_capped(&shape(size));
                assert_eq!(outcome, "compiled");
                peak
            });
            assert!(large - base < 20 * (small - base), "{base}, {small} and {large} KiB");
        }
    }

    #[test]
    fn a_flow_that_would_not_fit_is_refused() {
        let many = |count: usize, each: &dyn Fn(usize) -> String| (0..count).map(each).collect::<String>();
        let fields = many(250, &|field| format!("f{field}: u8, "));
        let nested = format!("{}{}{}", "(".repeat(60), "u8,".repeat(1200), ",)".repeat(60).trim_start_matches(','));
        let in_a_row = |original: &str, count| {
            many(count, &|node| format!("node N{node} = {original}; N{node} -> N{};\n", node + 1))
                + &format!("node In () => ({fields}); door In -> N0; N{count} = drop;")
        };
        let long_name = "L".repeat(100_000);
        for flow in [
            many(150_000, &|node| format!("node N{node} (x: u64) => (x: u64); N{node} -> N{};\n", node + 1)),
            "A&\n".repeat(1_700_000) + "A;",
            format!("use {}{{{}}};", "a::".repeat(5000), many(5000, &|name| format!("b{name},"))),
            many(12, &|node| format!("node A{node} (x: T{node}<{nested}>) => ();\n")),
            format!("module M begin X : [{}x] = drop; end\n", "x+".repeat(100))
                + &many(10_000, &|copy| format!("instance M m{copy};\n")),
            format!("node Wide ({fields}) => ({fields}) !; {}", in_a_row("Wide", 800)),
            format!("node {long_name} () => (); node Short = {long_name}; {}", in_a_row("Short", 2000)),
        ] {
            let (outcome, _) = compile_capped(&flow);
            assert!(outcome.ends_with("too large to compile within the limit of 1 GiB of memory"), "{outcome}");
        }
    }
}
