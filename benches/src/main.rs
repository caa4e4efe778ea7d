//! Runs each workload beside its peers, and prints ratios. Name workloads to run only those.

mod best;
mod compiler;
mod race;
mod workloads;

use std::process::ExitCode;

const WORKLOADS: [(&str, fn()); 24] = [
    ("chain", workloads::chain::run),
    ("splay", workloads::splay::run),
    ("bounded", workloads::bounded::run),
    ("weblog", workloads::weblog::run),
    ("stations", workloads::stations::run),
    ("wordcount", workloads::wordcount::run),
    ("cheap", workloads::cheap::run),
    ("orders", workloads::orders::run),
    ("resample", workloads::resample::run),
    ("signals", workloads::signals::run),
    ("kernels", workloads::signals::kernels::run),
    ("heavy", workloads::heavy::run),
    ("waits", workloads::waits::run),
    ("keyed", workloads::keyed::run),
    ("cluster", workloads::cluster::run),
    ("cores", workloads::cluster::cores::run),
    ("checkpoints", workloads::checkpoints::run),
    ("window", workloads::window::run),
    ("overlap", workloads::overlap::run),
    ("nexmark", workloads::nexmark::run),
    ("yields", workloads::yields::run),
    ("crawler", workloads::crawl::run),
    ("server", workloads::server::run),
    ("compiler", compiler::run),
];

fn main() -> ExitCode {
    let names: Vec<String> = std::env::args().skip(1).collect();
    if let [flag, nodes] = names.as_slice()
        && flag == compiler::MEASURE
    {
        compiler::measure(nodes.parse().expect("a number of nodes"));
        return ExitCode::SUCCESS;
    }
    if let [flag, arguments @ ..] = names.as_slice()
        && flag == workloads::cluster::FLAG
    {
        workloads::cluster::process(arguments);
        return ExitCode::SUCCESS;
    }
    let known = WORKLOADS.map(|(name, _)| name);
    if !names.iter().all(|name| known.contains(&name.as_str())) {
        eprintln!("usage: dfc-benches [{}]...", known.join(" | "));
        return ExitCode::from(2);
    }
    for (name, run) in WORKLOADS {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            run();
        }
    }
    ExitCode::SUCCESS
}
