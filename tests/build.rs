//! Compiles every flow in `flows/`. With `_small` or `_blocks` after its name, it has that schedule, and with
//! `_threads` it has threads. Those that are about shuffles can then run on a cluster too, and `measured` has instruments.

use std::path::PathBuf;

use dfc::{Compiler, Schedule, Source};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=flows");
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    for entry in std::fs::read_dir("flows")? {
        let path = entry?.path();
        let (name, source) = (path.file_stem().ok_or("no name")?.display(), Source::read(&path)?);
        let [small, blocks] = [Schedule::Small, Schedule::Blocks].map(|it| Compiler::new().schedule(it).clone());
        let mut threads = Compiler::new().threads().clone();
        if ["persisted", "shuffles", "spread", "wire"].contains(&&*name.to_string()) {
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
    Ok(())
}
