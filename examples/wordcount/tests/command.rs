//! Runs the program in each of its three ways.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

fn start(files: &[PathBuf], options: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wordcount"));
    command.args(options).args(files).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// For each run or process: whether it succeeded, and its two outputs.
fn in_every_way(files: &[PathBuf]) -> Vec<(bool, String, String)> {
    let hosts = dfc_tests::free_ports(3).iter().map(u16::to_string).collect::<Vec<_>>().join(",");
    let processes = ["0", "1", "2"].map(|index| start(files, &["--hosts", &hosts, "--index", index]));
    let all = [start(files, &[]), start(files, &["--threads", "3"])].into_iter().chain(processes);
    let text = |bytes| String::from_utf8(bytes).unwrap();
    all.map(|child| child.wait_with_output().unwrap())
        .map(|it| (it.status.success(), text(it.stdout), text(it.stderr)))
        .collect()
}

#[test]
fn every_executor_prints_the_same_counts() {
    let folder = tempfile::tempdir().unwrap();
    let ladder = (1..=300).fold(String::new(), |text, count| text + &format!("w{count} ").repeat(count) + "\n");
    let texts = [&ladder, "\u{feff}naïve,\tकिताब\r\n\r\nnaïve", "", "किताब naïve\n", &ladder];
    let files: Vec<PathBuf> = (0..texts.len()).map(|number| folder.path().join(number.to_string())).collect();
    files.iter().zip(texts).for_each(|(file, text)| fs::write(file, text).unwrap());
    let mut expected = String::new();
    (2..=300).rev().for_each(|count| writeln!(expected, "{}\tw{count}", 2 * count).unwrap());
    expected += "3\tnaïve\n2\tw1\n2\tकिताब\n";
    for (number, outcome) in in_every_way(&files).into_iter().enumerate() {
        assert_eq!(outcome, (true, if number < 3 { expected.clone() } else { String::new() }, String::new()));
    }

    let missing = [files[0].clone(), folder.path().join("missing")];
    for (succeeded, stdout, stderr) in in_every_way(&missing) {
        assert!(!succeeded && stdout.is_empty() && stderr.contains("missing: "), "{stderr}");
    }
}
