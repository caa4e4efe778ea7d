//! CSV and JSON Lines, as people save them.

use dfc_runtime::RunError;
use dfc_std::io::{Input, Output};

use crate::text::{Trickle, saved_variants};

flow!(table, "parts_csv");
flow!(json, "parts_json");

type Cells = (String, u32, Option<String>);

/// What a flow has made of its input.
#[derive(Debug, PartialEq)]
struct Outcome {
    rows: Vec<(u64, Cells)>,
    bad: Vec<(u64, String, String)>,
    written: String,
}

macro_rules! outcome {
    ($flow:expr, $result:expr) => {{
        let (state, result): (_, Result<_, RunError>) = ($flow.into_state(), $result);
        let rows = state.rows.into_iter().map(|(number, row)| (number, (row.name, row.count, row.note))).collect();
        let written = String::from_utf8(state.write_output.into_inner().unwrap()).unwrap();
        result
            .map(|_| Outcome { rows, bad: state.bad, written })
            .map_err(|error| error.first_error().unwrap().to_string())
    }};
}

fn new_table(read_input: Input, separator: char) -> table::Flow<()> {
    let write_output = Output::new(Vec::<u8>::new());
    table::Flow::new((), table::State { read_input, write_output, separator, rows: Vec::new(), bad: Vec::new() })
}

fn new_json(read_input: Input) -> json::Flow<()> {
    json::Flow::new(
        (),
        json::State { read_input, write_output: Output::new(Vec::<u8>::new()), rows: Vec::new(), bad: Vec::new() },
    )
}

fn of(bytes: impl Into<Vec<u8>>) -> Input {
    Input::new(std::io::Cursor::new(bytes.into()))
}

fn read_csv(input: Input, separator: char) -> Result<Outcome, String> {
    let mut flow = new_table(input, separator);
    let result = flow.run();
    outcome!(flow, result)
}

fn cells(name: &str, count: u32, note: Option<&str>) -> Cells {
    (name.to_owned(), count, note.map(str::to_owned))
}

const TABLE: &str =
    "name,count,note\ntea,2,\n\"mug, \"\"large\"\"\",1,\"two\nlines\"\nfig,many,\nnut,3\n日本,4,5\" tall\n";

#[test]
fn a_table_gives_the_same_on_every_executor_however_it_was_saved() {
    let bad = |number, text: &str, why| (number, text.to_owned(), format!("line {number}: {why}"));
    let expected = Ok(Outcome {
        rows: vec![
            (2, cells("tea", 2, None)),
            (3, cells("mug, \"large\"", 1, Some("two\nlines"))),
            (7, cells("日本", 4, Some("5\" tall"))),
        ],
        bad: vec![
            bad(5, "fig,many,", "column \"count\" has \"many\": invalid digit found in string"),
            bad(6, "nut,3", "the row has 2 cells, but the header has 3"),
        ],
        written: "name,count,note\ntea,2,\n\"mug, \"\"large\"\"\",1,\"two\nlines\"\n日本,4,\"5\"\" tall\"\n".to_owned(),
    });
    for (flow, result) in on_each_executor!(new_table(of(TABLE), ',')) {
        assert_eq!(outcome!(flow, result), expected);
    }
    for (name, bytes) in saved_variants(TABLE) {
        assert_eq!(read_csv(of(bytes.clone()), ','), expected, "{name}");
        assert_eq!(read_csv(Input::new(Trickle::new(bytes)), ','), expected, "{name}, two bytes at a time");
    }
}

#[test]
fn blank_rows_other_separators_and_other_columns_make_no_difference() {
    for (text, separator) in [
        ("\n \nname,count,note\n\n,,\ntea,2,\n,,\n\n", ','),
        ("count, name\n2, tea\n", ','),
        ("\u{feff}\"name\";\"count\"\n\"tea\";\"2\"", ';'),
        (" count \tid\tname\t\n2\t7\ttea\t\n\t\t\t\n", '\t'),
    ] {
        let Outcome { rows, bad, .. } = read_csv(of(text), separator).unwrap();
        assert_eq!(
            (rows.into_iter().map(|row| row.1).collect::<Vec<_>>(), bad),
            (vec![cells("tea", 2, None)], vec![]),
            "{text}"
        );
    }
}

#[test]
fn a_fault_of_the_whole_file_is_one_error() {
    let lists = "and the struct has [\"name\", \"count\", \"note\"]";
    let misfit = |cause, header| {
        format!("line 1: the header does not fit the struct ({cause}): the header has [{header}], {lists}")
    };
    for (text, message) in [
        ("name,amount\ntea,2\nfig,3\n", misfit("missing field `count`", "\"name\", \"amount\"")),
        ("name,count,count\ntea,2,3\n", misfit("duplicate field `count`", "\"name\", \"count\", \"count\"")),
        ("name;count\ntea;2\n", misfit("no name is in both", "\"name;count\"") + ". Is the separator ','?"),
        ("name,count\ntea,2\n\"fig,3\nnut,4\n", "line 3: a quote is never closed".to_owned()),
        (
            "n\0a\0m\0e\0",
            "line 1: a NUL byte shows that this is not text, or is UTF-16 with no byte order mark".to_owned(),
        ),
    ] {
        assert_eq!(read_csv(of(text), ','), Err(message));
    }
    let too_long = read_csv(of("name,count\n\"tea,2\nfig,3\nnut,4\n").limit(16), ',');
    assert_eq!(
        too_long.unwrap_err(),
        "line 2: it has more than the limit of 16 bytes; perhaps a quote is never closed"
    );
    assert!(read_csv(of(TABLE), '→').unwrap_err().contains("cannot be a separator"));
}

#[test]
fn a_row_that_is_not_utf8_or_has_a_stray_quote_is_bad() {
    let Outcome { rows, bad, .. } = read_csv(of(*b"name,count\ncaf\xe9,1\n\"a\"b,2\ntea,3\n"), ',').unwrap();
    assert_eq!((rows.len(), &*bad[0].1, &*bad[0].2), (1, "caf\u{fffd},1", "line 2: the text is not UTF-8"));
    assert!(bad[1].2.starts_with("line 3: text follows a closing quote"));
}

#[test]
fn each_file_has_its_own_header_and_the_processes_share_the_files() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["one.csv", "two.csv"].map(|name| folder.path().join(name));
    paths
        .iter()
        .zip(["name,count\ntea,1", "count,name\n\n2,fig\n"])
        .for_each(|(path, text)| std::fs::write(path, text).unwrap());
    let expected = [(2, cells("tea", 1, None)), (3, cells("fig", 2, None))];
    assert_eq!(read_csv(Input::files(&paths), ',').unwrap().rows, expected);

    let ports = dfc_tests::free_ports(2);
    let process = |index| {
        let mut flow = new_table(Input::files(&paths), ',');
        let result = flow.run_cluster(&dfc_runtime::Cluster::new(ports.clone(), index));
        outcome!(flow, result).unwrap().rows
    };
    let mut rows = std::thread::scope(|scope| (scope.spawn(|| process(1)), process(0)).1);
    rows.sort();
    assert_eq!(rows, expected);
}

/// Seeded texts go in through the crate `csv`, and have to come out of it and out of the reader as they were.
#[test]
fn any_text_stays_text() {
    const PIECES: [&str; 14] = ["a", ",", "\"", "\n", "'", "=", "+", "-", "@", "1", " ", "\t", "é", "\\"];
    let mut rng = fastrand::Rng::with_seed(16);
    let mut text = || (0..rng.usize(1..5)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect::<String>();
    let rows: Vec<Cells> = (0..2000).map(|count| (text(), count, Some(text()))).collect();
    let lines: String = rows
        .iter()
        .map(|(name, count, note)| serde_json::json!({ "name": name, "count": count, "note": note }).to_string() + "\n")
        .collect();
    let mut flow = new_json(of(lines));
    let result = flow.run();
    let from_json = outcome!(flow, result).unwrap();
    assert!(from_json.rows.iter().map(|row| &row.1).eq(&rows));
    let parsed = from_json.written.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    assert!(parsed.map(|row| row["name"].as_str().unwrap().to_owned()).eq(rows.iter().map(|row| row.0.clone())));

    let mut writer = csv::Writer::from_writer(b"name,count,note\n".to_vec());
    rows.iter().filter(|row| !format!("{row:?}").contains('\'')).for_each(|row| writer.serialize(row).unwrap());
    let first = read_csv(of(writer.into_inner().unwrap()), ',').unwrap();
    assert!(first.rows.iter().map(|row| &row.1).eq(rows.iter().filter(|row| !format!("{row:?}").contains('\''))));
    assert_eq!(read_csv(of(first.written.clone()), ',').unwrap(), first);
    for record in csv::Reader::from_reader(first.written.as_bytes()).records() {
        let is_formula =
            |cell: &str| cell.len() > 1 && cell.starts_with(['=', '+', '-', '@', '\t']) && cell.parse::<f64>().is_err();
        assert!(!record.unwrap().iter().any(is_formula));
    }
    let marked = read_csv(of("name,count,note\n''=1,1,'a\n"), ',').unwrap();
    assert_eq!((&marked.rows[0].1, &*marked.written), (&cells("'=1", 1, Some("'a")), "name,count,note\n''=1,1,'a\n"));
}

#[test]
fn json_lines_give_the_same_on_every_executor_however_they_were_saved() {
    let lines =
        "{\"name\":\"t\\nea\",\"count\":2}\n\n{\"name\":\"fig\"}\n{\"name\":\"日本\",\"count\":4,\"note\":\"\\\"\"}\n";
    let expected = Ok(Outcome {
        rows: vec![(1, cells("t\nea", 2, None)), (4, cells("日本", 4, Some("\"")))],
        bad: vec![(3, "{\"name\":\"fig\"}".to_owned(), "line 3: missing field `count` at column 14".to_owned())],
        written: "{\"name\":\"t\\nea\",\"count\":2,\"note\":null}\n{\"name\":\"日本\",\"count\":4,\"note\":\"\\\"\"}\n"
            .to_owned(),
    });
    for (name, bytes) in saved_variants(lines) {
        for (flow, result) in on_each_executor!(new_json(of(bytes.clone()))).take(if name == "clean" { 4 } else { 1 }) {
            assert_eq!(outcome!(flow, result), expected, "{name}");
        }
    }
}

fn written<T: serde::Serialize>(rows: impl IntoIterator<Item = T>) -> std::io::Result<String> {
    let (mut writer, mut output) = (dfc_std::csv::Writer::default(), Output::new(Vec::<u8>::new()));
    let dialect = dfc_std::csv::Dialect { separator: ',', has_header: true, escapes_formulas: true };
    rows.into_iter().try_for_each(|row| writer.write(&row, dialect, &mut output))?;
    Ok(String::from_utf8(output.into_inner()?).unwrap())
}

#[test]
fn each_cell_is_written_under_its_own_name() {
    #[derive(serde::Serialize)]
    struct Sparse {
        #[serde(skip_serializing_if = "Option::is_none")]
        a: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        b: Option<&'static str>,
    }
    let rows = [(Some(-1.0), None), (None, Some("\u{feff}x")), (None, None)].map(|(a, b)| Sparse { a, b });
    assert_eq!(written(rows).unwrap(), "a,b\n-1.0,\n,\"\u{feff}x\"\n\"\",\n");
    let maps = |names: [&str; 2]| written(names.map(|name| serde_json::json!({ name: 1 })));
    assert_eq!(maps(["a", "a"]).unwrap(), "a\n1\n1\n");
    assert_eq!(maps(["a", "b"]).unwrap_err().to_string(), "the row has the columns [b], but the first had [a]");
    assert!(written([serde_json::json!({ "a": [1, 2] })]).unwrap_err().to_string().contains("cannot be one cell"));
    assert!(written([vec![1], vec![1, 2]]).unwrap_err().to_string().contains("2 cells"));
}

#[test]
fn an_output_replaces_a_file_only_once_that_has_been_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.csv");
    std::fs::write(&path, TABLE).unwrap();
    let (mut flow, shrunk) = (new_table(Input::files([&path]), ','), Input::open(&path).unwrap());
    assert!(
        Output::create(folder.path().join("./table.csv")).unwrap_err().to_string().ends_with("it is also an input")
    );
    flow.run().unwrap();
    assert_eq!(flow.state().rows.len(), 3);
    std::fs::write(&path, "").unwrap();
    assert!(read_csv(shrunk, ',').unwrap_err().contains("shorter"));
    Output::create(&path).unwrap();
}
