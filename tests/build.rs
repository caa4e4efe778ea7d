//! Compiles the flows that the tests include.

use std::path::{Path, PathBuf};

use dfc::{Compiler, Schedule, Source};

/// The flows in `flows/` that are also built in another way, after the suffix that their name then has.
const VARIANTS: [(&str, &str); 4] = [
    ("_small", "alarms channels converter feedback"),
    ("_blocks", "alarms blocks places samples"),
    ("_threads", "bank detached every_kind inputs keyed keyed_joins keys modules overlap retries types"),
    ("_threads", ON_CLUSTER),
];
const ON_CLUSTER: &str = "held lanes measured nested paced persisted relay resumed shuffles spread wire";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=flows");
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    for entry in std::fs::read_dir("flows")? {
        let path = entry?.path();
        let (name, source) = (path.file_stem().ok_or("no name")?.display().to_string(), Source::read(&path)?);
        let is_among = |names: &str| names.split(' ').any(|it| it == name);
        for suffix in VARIANTS.into_iter().filter(|it| is_among(it.1)).map(|it| it.0).chain([""]) {
            let mut compiler = Compiler::new();
            match suffix {
                "_small" => compiler.schedule(Schedule::Small),
                "_blocks" => compiler.schedule(Schedule::Blocks),
                "_threads" if name == "measured" => compiler.threads().cluster().instrument(),
                "_threads" if is_among(ON_CLUSTER) => compiler.threads().cluster(),
                "_threads" => compiler.threads(),
                _ => &mut compiler,
            };
            dfc::write_generated(folder.join(format!("{name}{suffix}.rs")), &compiler.to_rust(&source)?.value)?;
        }
    }
    compile_safe_flows(&folder)?;
    compile_signal_flows(&folder)?;
    compile_timed_flows(&folder)?;
    compile_waiting_flows(&folder)?;
    compile_flows_with_checkpoints(&folder)?;
    compile_flows_with_parts(&folder)
}

fn compile_flows_with_checkpoints(folder: &Path) -> Result<(), Box<dyn std::error::Error>> {
    for name in "added copy crawl entries first ledger pager pairs retyped rows sound waiting".split(' ') {
        let mut build = dfc::Build::new();
        match name {
            "ledger" | "rows" => build.threads().cluster(),
            "copy" | "pairs" | "sound" => build.threads(),
            _ => &mut build,
        };
        build.checkpoints().deny_warnings().out_dir(folder).name(&format!("job_{name}"));
        build.compile(format!("tests/checkpoints/flows/{name}.df"))?;
    }
    Ok(())
}

/// Each is built for every executor that takes it.
fn compile_flows_with_parts(folder: &Path) -> Result<(), Box<dyn std::error::Error>> {
    for entry in std::fs::read_dir("tests/parts/flows")? {
        let (path, mut build) = (entry?.path(), dfc::Build::new());
        let name = path.file_stem().ok_or("no name")?.display().to_string();
        if name != "exit" {
            build.threads();
        }
        if !["blocks", "borrowing", "exit", "side", "sparse", "tuned"].contains(&&*name) {
            build.cluster();
        }
        build.deny_warnings().out_dir(folder).name(&format!("parts_{name}")).compile(path)?;
    }
    println!("cargo::rerun-if-changed=tests/parts/flows");
    Ok(())
}

/// Each is built for every executor that takes it. One is also built for `run` alone, with `_alone` after its name.
fn compile_safe_flows(folder: &Path) -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=tests/safe/flows");
    for entry in std::fs::read_dir("tests/safe/flows")? {
        let path = entry?.path();
        let (name, source) = (path.file_stem().ok_or("no name")?.display().to_string(), Source::read(&path)?);
        let mut all = Compiler::new().threads().clone();
        if ![
            "at_hand",
            "chained_join",
            "detached_join",
            "door_join",
            "echoes",
            "flooded_join",
            "may_block",
            "heavy",
            "heavy_door",
            "kept_join",
            "large_events",
            "only_doors",
            "own_stop",
            "side_door",
            "signal_echoes",
            "stalled_join",
            "tuned",
        ]
        .contains(&&*name)
        {
            all.cluster();
        }
        let alone = (name == "fatal_windows").then(|| ("_alone", Compiler::new()));
        for (suffix, compiler) in alone.into_iter().chain([("", all)]) {
            dfc::write_generated(folder.join(format!("safe_{name}{suffix}.rs")), &compiler.to_rust(&source)?.value)?;
        }
    }
    Ok(())
}

/// Each is built for threads and, with `_small` after its name, with the schedule that takes no blocks. One runs on a cluster too.
fn compile_signal_flows(folder: &Path) -> Result<(), Box<dyn std::error::Error>> {
    for entry in std::fs::read_dir("tests/signals/flows")? {
        let (path, mut build) = (entry?.path(), dfc::Build::new());
        let name = format!("signal_{}", path.file_stem().ok_or("no name")?.display());
        if name == "signal_windows" {
            build.cluster();
        }
        build.threads().deny_warnings().out_dir(folder).name(&name).compile(&path)?;
        dfc::Build::new().schedule(Schedule::Small).out_dir(folder).name(&format!("{name}_small")).compile(path)?;
    }
    println!("cargo::rerun-if-changed=tests/signals/flows");
    Ok(())
}

/// Two are not async, and are built for the other executors.
fn compile_waiting_flows(folder: &Path) -> Result<(), Box<dyn std::error::Error>> {
    for entry in std::fs::read_dir("tests/waiting/flows")? {
        let (path, mut build) = (entry?.path(), dfc::Build::new());
        let name = path.file_stem().ok_or("no name")?.display().to_string();
        match &*name {
            "retried" => build.threads().cluster(),
            "limited" => build.threads(),
            "profiled" => build.instrument(),
            _ => &mut build,
        };
        build.deny_warnings().out_dir(folder).name(&format!("waiting_{name}")).compile(path)?;
    }
    println!("cargo::rerun-if-changed=tests/waiting/flows");
    Ok(())
}

/// Those whose tests need them are built for threads, for a cluster, or with instruments.
fn compile_timed_flows(folder: &Path) -> Result<(), Box<dyn std::error::Error>> {
    for entry in std::fs::read_dir("tests/time/flows")? {
        let (path, mut build) = (entry?.path(), dfc::Build::new());
        let name = path.file_stem().ok_or("no name")?.display().to_string();
        match &*name {
            "revenue" | "sharded" | "ticking" | "waiting" => build.threads().cluster(),
            "quiet" => build.instrument(),
            _ => &mut build,
        };
        build.deny_warnings().out_dir(folder).name(&format!("time_{name}")).compile(path)?;
    }
    println!("cargo::rerun-if-changed=tests/time/flows");
    Ok(())
}
