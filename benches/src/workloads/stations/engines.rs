//! The peers that are not crates. They run in the Python that `PYTHON` names, or else in `python3`, and time themselves.

use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

fn python() -> Command {
    Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()))
}

/// The name and the module of each that can be imported.
pub fn installed() -> impl Iterator<Item = (&'static str, &'static str)> {
    let exists =
        |module| python().args(["-c", &format!("import {module}")]).output().is_ok_and(|it| it.status.success());
    [("DuckDB, 2 threads", "duckdb"), ("Polars, 2 threads", "polars")].into_iter().filter(move |it| exists(it.1))
}

/// The checksum of what it writes for the file at `path`, and its time without the start of Python.
pub fn run(module: &str, path: &Path) -> (u64, Duration) {
    let output = tempfile::NamedTempFile::new().expect("a temporary file");
    let Output { stdout, stderr, .. } = python()
        .args(["-c", include_str!("engines.py"), module])
        .args([path, output.path()])
        .output()
        .expect("it has run before");
    let seconds = String::from_utf8_lossy(&stdout).trim().parse();
    let time = Duration::from_secs_f64(seconds.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&stderr))));
    (super::checksum(&std::fs::read(output).expect("it has been written")), time)
}
