//! Compiles every flow in `flows/`. With `_small` or `_blocks` after its name, it has that schedule, and with
//! `_threads` it has threads. Some can then run on a cluster too, and `measured` has instruments.

use std::path::{Path, PathBuf};

use dfc::{Compiler, Schedule, Source};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=flows");
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    for entry in std::fs::read_dir("flows")? {
        let path = entry?.path();
        let (name, source) = (path.file_stem().ok_or("no name")?.display(), Source::read(&path)?);
        let [small, blocks] = [Schedule::Small, Schedule::Blocks].map(|it| Compiler::new().schedule(it).clone());
        let mut threads = Compiler::new().threads().clone();
        if ["held", "lanes", "nested", "paced", "persisted", "relay", "resumed", "shuffles", "spread", "wire"]
            .contains(&&*name.to_string())
        {
            threads.cluster();
        }
        if name.to_string() == "measured" {
            threads.cluster().instrument();
        }
        for (suffix, compiler) in [("", Compiler::new()), ("_small", small), ("_blocks", blocks), ("_threads", threads)]
        {
            let rust = compiler.to_rust(&source)?.value;
            dfc::write_generated(folder.join(format!("{name}{suffix}.rs")), &rust)?;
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
    for name in ["added", "copy", "entries", "first", "ledger", "pager", "retyped", "rows", "sound", "waiting"] {
        let mut build = dfc::Build::new();
        match name {
            "ledger" | "rows" => build.threads().cluster(),
            "copy" | "sound" => build.threads(),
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

/// Each is built for every executor that takes it and, with `_alone` after its name, for `run` alone.
fn compile_safe_flows(folder: &Path) -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=tests/safe/flows");
    for entry in std::fs::read_dir("tests/safe/flows")? {
        let path = entry?.path();
        let (name, source) = (path.file_stem().ok_or("no name")?.display().to_string(), Source::read(&path)?);
        let mut all = Compiler::new().threads().clone();
        if ![
            "at_hand",
            "echoes",
            "may_block",
            "heavy",
            "heavy_door",
            "large_events",
            "only_doors",
            "own_stop",
            "side_door",
            "tuned",
        ]
        .contains(&&*name)
        {
            all.cluster();
        }
        for (suffix, compiler) in [("", all), ("_alone", Compiler::new())] {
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
