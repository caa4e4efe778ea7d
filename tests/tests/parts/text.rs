//! Lines of text, and the inputs and outputs that all readers and writers share.

use std::io::{self, Cursor, Read, Write};

use dfc_runtime::{Shard, StopFlag};
use dfc_std::io::{Input, Output};

flow!(flow, "parts_lines");

pub use flow::{Flow, State};

/// `text` as different programs save it, each with a name.
pub fn saved_variants(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let marked = format!("\u{feff}{text}");
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<u8>>();
    vec![
        ("clean", text.into()),
        ("BOM", marked.clone().into()),
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("no final newline", text.trim_end().into()),
        ("UTF-16LE with CRLF", utf16(&marked.replace('\n', "\r\n"), u16::to_le_bytes)),
        ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
        ("gzip in two members", [gzip(&text.as_bytes()[..5]), gzip(&text.as_bytes()[5..])].concat()),
        ("gzip of UTF-16", gzip(&utf16(&marked, u16::to_le_bytes))),
    ]
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Gives two bytes at a time, so that rows and their endings are cut everywhere.
pub struct Trickle(Cursor<Vec<u8>>);

impl Trickle {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self(Cursor::new(bytes))
    }
}

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(2).read(buffer)
    }
}

fn new(read_input: Input) -> Flow<()> {
    Flow::new((), State { read_input, write_output: Output::new(Vec::<u8>::new()) })
}

fn written(flow: Flow<()>) -> String {
    String::from_utf8(flow.into_state().write_output.into_inner().unwrap()).unwrap()
}

fn labelled(input: Input) -> String {
    let mut flow = new(input);
    flow.run().unwrap();
    written(flow)
}

#[test]
fn lines_are_the_same_on_every_executor_however_they_were_saved() {
    let expected = "1 one\n2 \n3  日本 \nend\n";
    for (name, bytes) in saved_variants("one\n\n 日本 \nx\n") {
        for (flow, outcome) in
            on_each_executor!(new(Input::new(Trickle::new(bytes.clone())))).take(if name == "clean" { 4 } else { 1 })
        {
            outcome.unwrap();
            assert_eq!(written(flow), expected.replace("end", "4 x\nend"), "{name}");
        }
    }
}

#[test]
fn seeded_lines_match_a_plain_split() {
    let mut rng = fastrand::Rng::with_seed(16);
    for _ in 0..200 {
        let text: String = (0..rng.usize(..40)).map(|_| ["\n", "\r", "\r\n", "a", "bc"][rng.usize(..5)]).collect();
        let (mut input, plain) =
            (Input::new(Trickle::new(text.clone().into())).limit(3), text.replace("\r\n", "\n").replace('\r', "\n"));
        for (line, number) in plain.lines().zip(1..) {
            let read =
                input.text_lines(Shard::WHOLE, StopFlag::NONE).and_then(|mut block| block.next()).transpose().ok();
            assert_eq!(read, (line.len() <= 3).then_some(Some((line, number))), "{text:?}");
        }
        assert!(input.lines(Shard::WHOLE, StopFlag::NONE).is_none(), "{text:?}");
    }
}

#[test]
fn each_fault_names_its_file_and_its_line_and_the_source_can_go_on() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["a", "missing", "b.gz"].map(|name| folder.path().join(name));
    std::fs::write(&paths[0], b"one\ncaf\xe9\nmuch too long\nfour").unwrap();
    std::fs::write(&paths[2], &gzip(b"five\n")[..12]).unwrap();
    let text = labelled(Input::files(&paths).limit(5))
        .replace(&format!("{}{}", folder.path().display(), std::path::MAIN_SEPARATOR), "");
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(
        lines[..4],
        ["1 one", "a: line 2: the text is not UTF-8", "a: line 3: it has more than the limit of 5 bytes", "4 four"]
    );
    assert!(
        lines[4].starts_with("cannot open missing: ") && lines[5].starts_with("b.gz: ") && lines[6..] == ["end"],
        "{text}"
    );
    assert!(Input::open(folder.path()).unwrap_err().to_string().starts_with("cannot open "));
}

#[test]
fn a_file_that_shrinks_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "line\n".repeat(100_000)).unwrap();
    let mut flow = new(Input::open(&file).unwrap());
    assert!(flow.step().unwrap());
    file.as_file().set_len(10).unwrap();
    flow.run().unwrap();
    assert!(written(flow).ends_with("the file became shorter while it was read\nend\n"));
}

#[test]
fn a_failed_write_ends_the_run_even_if_only_the_last_flush_fails() {
    for lines in [1, 100_000] {
        let full = || Output::new(Cursor::new([0_u8; 3]));
        for (_, outcome) in on_each_executor!(Flow::new(
            (),
            State { read_input: Input::new(Cursor::new("line\n".repeat(lines))), write_output: full() }
        )) {
            let error = outcome.unwrap_err();
            assert!(error.is_incomplete() && error.node().starts_with("Write."), "{error}");
        }
    }
}
