//! How the compiler's time and memory grow with the flow, and how long rustc takes over its output.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use dfc::{Compiler, Schedule, Source};

/// Makes this program compile one chain and print what that took. Users compile in a fresh process too.
pub const MEASURE: &str = "--measure-chain";

const SIZES: [usize; 2] = [1000, 10_000];

pub fn run() {
    let mut best = [[f64::INFINITY; 2]; 2];
    for _ in 0..11 {
        for (nodes, best) in SIZES.iter().zip(&mut best) {
            let own = std::env::current_exe().expect("this program has a path");
            let output = Command::new(own).args([MEASURE, &nodes.to_string()]).output().expect("it starts again");
            for (best, figure) in best.iter_mut().zip(String::from_utf8_lossy(&output.stdout).split_whitespace()) {
                *best = best.min(figure.parse().expect("a number"));
            }
        }
    }
    println!("\n{:<36} {:>10} {:>8}", "compiler", "ms", "MiB");
    for (nodes, [seconds, kibibytes]) in SIZES.iter().zip(best) {
        println!("  {:<34} {:>10.1} {:>8.1}", format!("chain of {nodes} nodes"), seconds * 1e3, kibibytes / 1024.0);
    }
    println!("  {:<34} {:>10.2} {:>8.2}", "ratio", best[1][0] / best[0][0], best[1][1] / best[0][1]);
    println!("  {:<34} {:>10.0}", "rustc --release, 1000 nodes", rustc_time(SIZES[0]).as_secs_f64() * 1e3);

    for (name, schedule, has_delays) in
        [("fast", Schedule::Fast, true), ("small", Schedule::Small, true), ("deadlock", Schedule::Fast, false)]
    {
        let source = Source::new("large.df", &dfc_tests::large_graph(1, has_delays));
        let compile = || assert_eq!(Compiler::new().schedule(schedule).to_rust(&source).is_ok(), has_delays);
        let best = (0..7).map(|_| time(compile)).min().unwrap_or_default();
        println!("  {:<34} {:>10.1}", format!("700 multirate nodes, {name}"), best.as_secs_f64() * 1e3);
    }
}

/// Prints seconds and, on Linux, the peak memory in KiB.
pub fn measure(nodes: usize) {
    let flow = chain(nodes);
    let seconds = time(|| drop(compile(&flow))).as_secs_f64();
    println!("{seconds} {}", peak_kib());
}

/// The most memory that this process has had, or 0 where the system does not say.
pub fn peak_kib() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
    peak.trim_end_matches("kB").trim().parse().unwrap_or(0)
}

fn compile(flow: &str) -> String {
    dfc::to_rust(flow).expect("the flow is right")
}

fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn chain(nodes: usize) -> String {
    let mut flow = "node In () => (x: u64); node Out (x: u64, state sum: u64) => (); door In -> N0;\n".to_owned();
    for node in 0..nodes {
        writeln!(flow, "node N{node} (x: u64) => (x: u64); N{node} -> N{};", node + 1)
            .expect("a String takes any write");
    }
    flow + &format!("N{nodes} = Out;")
}

fn rustc_time(nodes: usize) -> Duration {
    let benches = Path::new(env!("CARGO_MANIFEST_DIR"));
    let root = benches.join("target/chain");
    let write = |name: &str, text: &str| fs::write(root.join(name), text).expect("the target folder can be written");
    let build = || {
        let status = Command::new(env!("CARGO")).args(["build", "--quiet", "--release"]).current_dir(&root).status();
        assert!(status.expect("Cargo starts").success());
    };
    fs::create_dir_all(root.join("src")).expect("the target folder can be written");
    let runtime = "dfc-runtime.path = '../../../dfc-runtime'";
    write(
        "Cargo.toml",
        &format!("package = {{ name = 'chain', edition = '2024' }}\nworkspace = {{}}\n[dependencies]\n{runtime}"),
    );
    write("src/main.rs", "fn main() {}");
    build();

    let method = |node| format!("fn n{node}(&self, x: u64) -> u64 {{ (x ^ x >> 7).wrapping_mul({node} * 2 + 1) }}\n");
    let main = format!(
        "mod flow;
        impl flow::Nodes for () {{ {} fn out(&self, x: u64, sum: &mut u64) {{ *sum = x; }} }}
        fn main() {{
            let mut flow = flow::Flow::new((), flow::State {{ sum: 0 }});
            flow.push_in(std::process::id().into());
            println!(\"{{}}\", flow.state().sum);
        }}",
        (0..nodes).map(method).collect::<String>()
    );
    write("src/flow.rs", &compile(&chain(nodes)));
    write("src/main.rs", &main);
    time(build)
}
