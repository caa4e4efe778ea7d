//! `dfc job`.

use std::fs;

use crate::{Folder, workspace};

#[test]
fn it_shows_the_age_the_positions_and_the_parts() {
    let folder = Folder::with_flow("");
    assert!(folder.dfc("job .", 2).1.contains("holds no job"));

    let stored = fs::read(workspace().join("tests/stored/checkpoint-1/checkpoint")).unwrap();
    folder.write("jobs/books.0.dfc-job/checkpoint.earlier", &stored);
    folder.write("jobs/books.0.dfc-job/checkpoint", &stored[..100]);
    let text = folder.dfc("job jobs", 0).0;
    let lines: Vec<String> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert!(
        lines[0].starts_with("job `books`: its checkpoint is ") && lines[1].ends_with("which is damaged."),
        "{text}"
    );
    let parts =
        ["Keys 257 B an aggregate of [count, sum] by key", "Read.input 1031 B an input", "at byte 8185 of ./input"];
    assert_eq!(lines[2..5], parts);
}
