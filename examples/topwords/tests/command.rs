//! The program and the output in the README are this example's.

use std::process::Command;

const README: &str = include_str!("../../../README.md");

#[test]
fn the_readme_shows_this_program_and_what_it_prints() {
    let licence = concat!(env!("CARGO_MANIFEST_DIR"), "/../../LICENSE-APACHE");
    let output = Command::new(env!("CARGO_BIN_EXE_topwords")).arg(licence).output().unwrap();
    let printed = format!("LICENSE-APACHE\n{}", String::from_utf8(output.stdout).unwrap());
    let (_, main) = include_str!("../src/main.rs").split_once("\n\n").unwrap();
    for block in [include_str!("../src/topwords.df"), main, &printed] {
        assert!(README.contains(&format!("{block}```")), "{block}");
    }
}
