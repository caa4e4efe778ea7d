//! The manual is true: its flows compile, and its tutorial runs.

use std::fmt::Write;
use std::fs;

use dfc::{Compiler, Loader};
use dfc_tests::{Scratch, workspace};

fn blocks<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn every_flow_compiles_with_its_stubs_and_without_a_warning() {
    let manifest = format!("features = ['cluster', 'persist', 'tokio']\n{}", Scratch::std_dependency());
    let scratch = Scratch::new(env!("CARGO_TARGET_TMPDIR"), "manual", "2024", &manifest);
    let entries =
        ["docs", "docs/internals"].into_iter().flat_map(|folder| fs::read_dir(workspace().join(folder)).unwrap());
    let pages = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    let mut library = String::new();
    for path in pages {
        let stem = path.file_stem().unwrap().to_str().unwrap().to_lowercase();
        for (index, flow) in blocks(&fs::read_to_string(&path).unwrap(), "df").into_iter().enumerate() {
            let name = format!("{stem}_{index}");
            let file = format!("{name}.df");
            let source = Loader::new()
                .library("dfc_std", workspace().join("dfc-std/src"))
                .unsaved(&file, flow)
                .read(&file)
                .unwrap();
            let mut compiler = Compiler::new();
            scratch.write(&format!("src/{name}.rs"), &compiler.deny_warnings().to_rust(&source).unwrap().value);
            if ["threads", "guards"].contains(&stem.as_str()) {
                scratch.write(&format!("src/{name}.rs"), &compiler.threads().to_rust(&source).unwrap().value);
            }
            if ["cluster", "shuffles"].contains(&stem.as_str()) {
                scratch.write(&format!("src/{name}.rs"), &compiler.cluster().to_rust(&source).unwrap().value);
            }
            if stem == "checkpoints" {
                scratch.write(&format!("src/{name}.rs"), &compiler.checkpoints().to_rust(&source).unwrap().value);
            }
            let stubs = compiler.stubs(&source, &format!("crate::{name}")).unwrap().value;
            writeln!(library, "mod {name}; mod {name}_stubs {{ {stubs} }}").unwrap();
        }
    }
    assert!(library.contains("mod threads_0;") && library.contains("mod oflux_1;"));
    scratch.write("src/lib.rs", &library);
    scratch.cargo("check");
}

#[test]
fn the_flow_of_the_readme_is_that_of_its_example() {
    let [readme, flow] =
        ["README.md", "examples/stations/src/stations.df"].map(|it| fs::read_to_string(workspace().join(it)).unwrap());
    assert_eq!(blocks(&readme, "df"), [flow]);
}

#[test]
fn the_tutorial_prints_what_it_says() {
    let page = fs::read_to_string(workspace().join("docs/tutorial.md")).unwrap();
    let scratch = Scratch::new(env!("CARGO_TARGET_TMPDIR"), "sum", "2024", "");
    let dependencies =
        blocks(&page, "toml")[0].replace("../dfc/", &format!("{}/", workspace().display()).replace('\\', "/"));
    scratch.write("Cargo.toml", &format!("{}{dependencies}", Scratch::manifest_head("sum", "2024")));
    scratch.write("build.rs", blocks(&page, "rust")[0]);
    scratch.write("src/sum.df", blocks(&page, "df")[0]);
    scratch.write("src/main.rs", blocks(&page, "rust")[1]);
    let input = page.split_once("`echo ").and_then(|(_, rest)| rest.split_once(" | cargo run`")).unwrap().0;
    scratch.write(Scratch::STANDARD_INPUT, input);
    assert_eq!(scratch.cargo("run").0, blocks(&page, "text")[0]);
}
