//! Puts each feature between the two ends of each interface.

use std::fs;
use std::path::PathBuf;

use dfc::{Compiler, Source};

const SOURCE: &str =
    "node Next (state lines: std::slice::Iter<'static, &'static str>) => (line: &'static str) { lines.next().copied() }
    source Next -> Parse;";
const DOOR: &str = "node Next () => (line: &'static str); door Next -> Parse;";
const PARSE: &str = "(line: &str) => (x: u64) { crate::parse(line) }";
const SINK: &str = "node End (y: u64, state sum: u64 = 0) => () { *sum = sum.wrapping_add(y) }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src/features");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let (plain, threads, cluster) =
        (Compiler::new(), Compiler::new().threads().clone(), Compiler::new().cluster().clone());
    let interfaces = [
        ("run", &plain, SOURCE, "", SINK),
        ("door", &plain, DOOR, "", SINK),
        ("exit", &plain, SOURCE, "", "exit End (y: u64);"),
        ("threads", &threads, SOURCE, "", SINK),
        ("handle", &threads, DOOR, "", SINK),
        ("task", &plain, SOURCE, "async", SINK),
        ("cluster", &cluster, SOURCE, "", SINK),
    ];
    for entry in fs::read_dir("src/features")? {
        let path = entry?.path();
        let (feature, text) = (path.file_stem().ok_or("no name")?.display(), fs::read_to_string(&path)?);
        for (interface, compiler, entry, word, end) in interfaces {
            let flow = format!("{entry}\nnode {word} Parse {PARSE}\n{end}\nParse -> Feature;\n{text}");
            let rust = compiler.to_rust(&Source::new(&format!("{feature}_{interface}.df"), &flow))?.value;
            dfc::write_generated(out.join(format!("{feature}_{interface}.rs")), &rust)?;
        }
    }
    Ok(())
}
