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

#[test]
fn a_long_line_is_counted_and_a_long_word_names_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let files = [folder.path().join("text")];
    fs::write(&files[0], format!("{}{}", "é".repeat(20), " ".repeat(7)).repeat(30_000) + "end").unwrap();
    let counts = format!("30000\t{}\n1\tend\n", "é".repeat(20));
    assert_eq!(in_every_way(&files)[..3], vec![(true, counts, String::new()); 3]);

    fs::write(&files[0], format!("one\r\ntwo {}", "x".repeat(2 << 20))).unwrap();
    for (succeeded, stdout, stderr) in in_every_way(&files) {
        let names_the_limit =
            stderr.contains("text: line 2: it has more than the limit of 1048576 bytes without a space");
        assert!(!succeeded && stdout.is_empty() && names_the_limit, "{stderr}");
    }
}

#[test]
fn it_reads_utf16_and_a_closed_pipe_ends_it_quietly() {
    let folder = tempfile::tempdir().unwrap();
    let files = [folder.path().join("text")];
    let text: Vec<u8> = "\u{feff}naïve cat\rnaïve".encode_utf16().flat_map(u16::to_be_bytes).collect();
    fs::write(&files[0], text).unwrap();
    assert_eq!(start(&files, &[]).wait_with_output().unwrap().stdout, "2\tnaïve\n1\tcat\n".as_bytes());

    let unmarked = [folder.path().join("unmarked")];
    fs::write(&unmarked[0], "cat".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    let output = start(&unmarked, &[]).wait_with_output().unwrap();
    assert!(!output.status.success() && String::from_utf8(output.stderr).unwrap().contains("no byte order mark"));

    let (_, closed) = std::io::pipe().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_wordcount")).args(files).stdout(closed).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}
