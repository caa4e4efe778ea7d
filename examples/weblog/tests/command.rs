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

const BAD_LINES: &str = "line 7: cut off inside a quoted field\nline 10: the time is missing or malformed\n";

fn weblog(arguments: &[&str], input: &[u8]) -> (bool, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_weblog"));
    let mut child =
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let Output { status, stdout, stderr } = std::thread::scope(|scope| {
        // The program may end before it has read everything.
        scope.spawn(move || drop(stdin.write_all(input)));
        child.wait_with_output().unwrap()
    });
    (status.success(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn sums_up_the_sample_and_names_its_bad_lines() {
    assert_eq!(weblog(&["sample.log"], b""), (true, SUMMARY.to_owned(), BAD_LINES.to_owned()));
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

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

#[test]
fn how_the_log_was_saved_makes_no_difference() {
    let (marked, (head, tail)) = (format!("\u{feff}{SAMPLE}"), SAMPLE.as_bytes().split_at(300));
    let variants: [Vec<u8>; _] = [
        SAMPLE.replace('\n', "\r\n").into(),
        SAMPLE.replace('\n', "\r").into(),
        marked.clone().into(),
        SAMPLE.trim_end().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        SAMPLE.replace("Firefox", "Zoé").replace("cook", "José").chars().map(|c| u8::try_from(c).unwrap()).collect(),
        gzip(SAMPLE.as_bytes()),
        [gzip(head), gzip(tail)].concat(),
        gzip(&utf16(&marked, u16::to_le_bytes)),
    ];
    for (number, variant) in variants.iter().enumerate() {
        assert_eq!(weblog(&[], variant), (true, SUMMARY.to_owned(), BAD_LINES.to_owned()), "variant {number}");
    }
    assert_eq!(weblog(&[], SAMPLE.replace('\n', "\n\n").as_bytes()).1, SUMMARY);
}

#[test]
fn the_client_and_the_path_are_found_in_every_layout() {
    let prefixed = |prefix: &str, log: &str| log.lines().flat_map(|line| [prefix, line, "\n"]).collect::<String>();
    let variants = [
        prefixed("shop.example:443 ", SAMPLE),
        prefixed("shop.example ", SAMPLE),
        prefixed("192.0.2.200 ", SAMPLE),
        prefixed("Mar  3 09:15:02 web nginx: ", SAMPLE),
        prefixed("shop.example:443 ", &SAMPLE.replace(" - - ", " ident ann lee ")),
        SAMPLE.replace(" - - ", " - ann lee "),
        SAMPLE.replace(" - - ", " ident - "),
        SAMPLE.replace(" - - ", ", 10.0.0.1, 10.0.0.2 - - "),
        SAMPLE.replace("GET /", "GET http://shop.example/"),
        SAMPLE.replace("GET / ", "GET https://shop.example:8443?next=/a "),
        SAMPLE.replace("GET / ", "CONNECT shop.example:443 "),
    ];
    for variant in variants {
        assert_eq!(weblog(&[], variant.as_bytes()).1, SUMMARY, "{variant}");
    }
}

#[test]
fn an_input_that_is_no_log_gets_one_message_with_the_cause() {
    let zipped = gzip(SAMPLE.as_bytes());
    for (input, cause) in [
        (utf16(SAMPLE, u16::to_le_bytes), "UTF-16 with no byte order mark"),
        (b"{\"status\": 200}\n".repeat(20_000), "no line is in the common or combined log format"),
        (zipped[..zipped.len() - 20].to_vec(), "source Read failed"),
    ] {
        for arguments in [&[][..], &["--threads", "2"]] {
            let (succeeded, summary, errors) = weblog(arguments, &input);
            assert!(!succeeded && summary.is_empty() && errors.contains(cause), "{errors}");
            assert_eq!(errors.lines().count(), 1, "{errors}");
        }
    }
    assert!(weblog(&[], b"").1.starts_with("good lines: 0\nbad lines: 0\n"));
}

#[test]
fn bad_lines_past_the_first_ten_thousand_are_only_counted() {
    let (_, summary, errors) = weblog(&[], ("junk\n".repeat(10_001) + SAMPLE).as_bytes());
    assert_eq!(summary, SUMMARY.replace("bad lines: 2", "bad lines: 10003"));
    assert!(errors.ends_with("line 10000: the time is missing or malformed\nand 3 more bad lines\n"));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    for (argument, errors) in [("sample.log", BAD_LINES), ("--help", "")] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_weblog")).arg(argument).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), errors.as_bytes()));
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
