//! Runs the program as a user would.

use std::io::Write;
use std::process::{Command, Output, Stdio};

const SAMPLE: &str = include_str!("../sample.log");

const SUMMARY: &str = "\
good lines: 9
bad lines: 2
bytes sent: 24078
distinct clients: 4
path segments: 16
distinct segments: 9
status counts:
  200: 4
  201: 1
  301: 1
  304: 1
  404: 1
  408: 1
top segments:
  recipes: 4
  static: 3
  images: 2
  soup: 2
  bread: 1
  crêpes: 1
  logo.png: 1
  missing.png: 1
  site.css: 1
";

fn weblog(arguments: &[&str], input: &[u8]) -> (bool, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_weblog"));
    let mut child =
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let Output { status, stdout, stderr } = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input).unwrap());
        child.wait_with_output().unwrap()
    });
    (status.success(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn sums_up_the_sample_and_names_its_bad_lines() {
    let bad_lines = "line 7: cut off inside a quoted field\nline 10: the time is missing or malformed\n";
    assert_eq!(weblog(&["sample.log"], b""), (true, SUMMARY.to_owned(), bad_lines.to_owned()));
}

#[test]
fn threads_change_nothing_that_it_prints() {
    let log = SAMPLE.repeat(2000);
    let expected = weblog(&[], log.as_bytes());
    assert!(expected.1.starts_with("good lines: 18000\nbad lines: 4000\n"));
    for threads in ["1", "2", "8"] {
        assert!(weblog(&["--threads", threads], log.as_bytes()) == expected, "{threads} threads");
    }
}

#[test]
fn how_the_log_was_saved_makes_no_difference() {
    let variants = [
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}{SAMPLE}"),
        SAMPLE.replace('\n', "\n\n"),
        SAMPLE.trim_end().to_owned(),
    ];
    for variant in variants {
        assert_eq!(weblog(&[], variant.as_bytes()).1, SUMMARY);
    }
}

#[test]
fn goes_on_after_lines_that_are_not_utf8_or_too_long() {
    let input = [b"caf\xe9\n".repeat(1500), vec![b'x'; 3 << 20], b"\n".to_vec(), SAMPLE.into()].concat();
    let (succeeded, summary, errors) = weblog(&[], &input);
    assert!(succeeded);
    assert_eq!(summary, SUMMARY.replace("bad lines: 2", "bad lines: 1503"));
    assert!(errors.starts_with("line 1: not UTF-8\n"));
    assert!(errors.contains("line 1501: longer than 1048576 bytes\nline 1508: cut off"));
}

#[test]
fn prints_no_totals_if_the_input_cannot_be_read() {
    for file in ["no-such-file", "src"] {
        let (succeeded, summary, errors) = weblog(&[file], b"");
        assert!(!succeeded && summary.is_empty() && errors.starts_with("weblog: "), "{errors}");
    }
}
