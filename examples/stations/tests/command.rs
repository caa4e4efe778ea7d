//! Runs the program as a user would.

use std::process::{Command, Output};

fn run(text: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Command::new(env!("CARGO_BIN_EXE_stations")).arg(file.path()).output().unwrap()
}

#[test]
fn it_reads_every_temperature() {
    let lines = (-999..=999).map(|tenths| format!("{tenths:+04}-;{:.1}\r\nZürich 1;-0.5\n", f64::from(tenths) / 10.0));
    let mut expected: Vec<_> = (-999..=999).map(|it| format!("{it:+04}-;{it};{it};{it};1")).collect();
    expected.sort();
    expected.push("Zürich 1;-5;-5;-9995;1999".to_owned());
    assert_eq!(
        String::from_utf8(run(&lines.collect::<String>()).stdout).unwrap().lines().collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn a_line_of_another_form_is_an_error() {
    for line in ["a;1", "a;123.4", "a;--1.0", "a 1.0", "a;x.0", "a;1.x", "1.0"] {
        let output = run(&format!("a;1.0\n{line}\n"));
        assert!(!output.status.success() && output.stdout.is_empty(), "{line}");
        assert!(String::from_utf8(output.stderr).unwrap().contains("line 2 is not"), "{line}");
    }
}
