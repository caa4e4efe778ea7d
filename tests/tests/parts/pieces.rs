//! A source in pieces gives what `run()` gives, and that is what a plain loop gives.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{Cursor, Write};

use dfc_runtime::{Divisible, RunError, Shard, StopFlag, Threads};
use dfc_std::io::{Input, Output};

flow!(pieces, "parts_pieces");
flow!(halves, "parts_halves");
flow!(table, "parts_csv");

/// Pieces of 1 line, of 7 and of the default size, on 1, 2, 3 and 8 workers.
pub fn all_threads() -> impl Iterator<Item = Threads> {
    [1, 2, 3, 8].map(Threads::new).into_iter().flat_map(|it| [it, it.batch(1), it.batch(7)])
}

pub fn of(text: impl Into<Vec<u8>>) -> Input {
    Input::new(Cursor::new(text.into()))
}

/// The lines, and a file that has them with any endings. Some have a byte order mark before them.
fn random_file(rng: &mut fastrand::Rng, count: usize, keys: u32) -> (Vec<String>, String) {
    let (mut ending, mut file) = ("\n", String::new());
    let line = |_| {
        let key = rng.u32(..keys);
        let line = match rng.u8(..40) {
            0 => format!("bad {key}"),
            _ => format!("{}{key};{}", "é\0k".repeat(key as usize % 11), rng.i32(-20_000..20_000)),
        };
        ending = if rng.u8(..200) == 0 { ["\n", "\n", "\r\n", "\r"][rng.usize(..4)] } else { ending };
        write!(file, "{}{line}{ending}", if rng.u16(..500) == 0 { "\u{feff}" } else { "" }).unwrap();
        line
    };
    let lines = (0..count).map(line).collect();
    file.truncate(file.len().saturating_sub(usize::from(rng.bool())));
    (lines, file)
}

fn outcome(flow: &pieces::Flow<()>) -> String {
    let tables = (flow.read_texts(), flow.read_numbers(), flow.read_pairs(), flow.read_spread(), flow.read_means());
    format!("{tables:?} {:?} {:?} {:?}", flow.state_bad(), flow.state_keys(), flow.counts())
}

#[test]
fn any_pieces_on_any_workers_give_the_sequential_result() {
    let mut rng = fastrand::Rng::with_seed(17);
    for (count, keys) in [(0, 1), (1, 1), (70, 5), (900, 300), (3000, 2000), (25_000, 1 << 20)] {
        let (lines, file) = random_file(&mut rng, count, keys);
        let new = || pieces::Flow::new((), pieces::State { read_input: of(file.clone()) });
        let (mut expected, mut plain, mut bad) = (new(), BTreeMap::new(), Vec::new());
        expected.run().unwrap();
        for (line, number) in lines.iter().zip(1_u64..) {
            let Some((key, x)) = line.split_once(';').map(|(key, x)| (key, x.parse::<i32>().unwrap())) else {
                bad.push((number, line.clone()));
                continue;
            };
            let (n, low, total, _) = *plain.get(key).unwrap_or(&(0, x, 0, 0));
            plain.insert(key.to_owned(), (n + 1, low.min(x), total + i64::from(x), number));
        }
        assert!(plain.keys().eq(expected.state_keys()) && bad == *expected.state_bad());
        assert!(
            expected
                .read_texts()
                .to_vec()
                .into_iter()
                .map(|(key, it)| (key, (it.n, it.low, it.total, it.last)))
                .eq(plain)
        );

        // The large file fills several buffers.
        let large = [Threads::new(2).batch(5000), Threads::new(3)];
        for threads in if count > 3000 { large.to_vec() } else { all_threads().collect() } {
            let mut flow = new();
            flow.run_threads(threads).unwrap();
            assert!(outcome(&flow) == outcome(&expected), "{count} lines on {threads:?}");
        }
    }
}

#[test]
fn the_first_fault_in_the_file_ends_the_run() {
    let numbers = "12345\n".repeat(3000);
    let faults: [(&[u8], _); 3] =
        [(b"x", "invalid digit"), (b"\xff", "line 3001: the text"), (&[b'0'; 101], "line 3001: it has more")];
    for (fault, message) in faults {
        let file = [numbers.as_bytes(), fault, b"\n\n", numbers.as_bytes(), b"\xfe\n"].concat();
        for threads in all_threads() {
            let error = halves::Flow::new((), halves::State { read_input: of(file.clone()).limit(100) })
                .run_threads(threads)
                .unwrap_err();
            assert!(error.is_incomplete() && error.to_string().contains(message), "{error}");
        }
    }
}

#[test]
fn long_lines_are_wrapped_alike_and_each_file_counts_its_own_lines() {
    let folder = tempfile::tempdir().unwrap();
    let texts =
        ["a;1\nb".to_owned(), String::new(), format!("{}\r\nc;2\r", "word;1 and ".repeat(9000)), "\nd".to_owned()];
    let paths: Vec<_> = (0..texts.len()).map(|number| folder.path().join(number.to_string())).collect();
    paths.iter().zip(texts).for_each(|(path, text)| std::fs::write(path, text).unwrap());
    let new = || pieces::Flow::new((), pieces::State { read_input: Input::files(&paths).limit(1000).wrap_lines() });
    let mut expected = new();
    expected.run().unwrap();
    assert!(expected.state_bad().len() > 90 && expected.state_bad().last() == Some(&(2, "d".to_owned())));
    for threads in all_threads() {
        let mut flow = new();
        flow.run_threads(threads).unwrap();
        assert!(outcome(&flow) == outcome(&expected), "{threads:?}");
    }
}

#[test]
fn a_sum_that_overflows_only_when_it_is_merged_fails_the_run() {
    let x = u64::MAX / 2000 / 2 * 2;
    for threads in all_threads() {
        let mut flow = halves::Flow::new((), halves::State { read_input: of(format!("{x}\n1\n").repeat(2500)) });
        let error: RunError = flow.run_threads(threads).unwrap_err();
        assert!(error.node() == "Sums" && error.count() > 0, "{error}");
        let [even, odd] = [0, 1].map(|half| flow.read_sums().get(half).unwrap());
        assert_eq!(even.total, even.n * x);
        assert!(error.is_incomplete() || (even.n, error.count(), odd.total) == (2000, 500, 2500), "{error}");
    }
}

#[test]
fn a_watch_sees_each_line_of_a_pipe_before_the_next_one_comes() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let mut flow = halves::Flow::new((), halves::State { read_input: Input::new(reader) });
    let watch = flow.watch_sums();
    let run = std::thread::spawn(move || flow.run_threads(Threads::new(2).batch(100)).map(drop));
    for count in 1..20 {
        writer.write_all(b"3\n").unwrap();
        while watch.read().get(1).map(|it| it.n) != Some(count) {
            std::thread::yield_now();
        }
    }
    drop(writer);
    run.join().unwrap().unwrap();
    assert_eq!(watch.read().get(1).unwrap().total, 57);
}

/// Its quoted cells hold what would pass for rows, and a few are longer than a piece.
fn random_table(rng: &mut fastrand::Rng, rows: u32, ending: &str) -> (Vec<(u64, table::Row)>, String) {
    const PARTS: [&str; 7] = ["a,1,b\n", "\n", "\"", ",", "\"x\",2,\"y\"\n", "é", "text"];
    let (mut file, mut number) = (format!("\u{feff}name,count,note{ending}"), 2);
    let row = |count| {
        let length = if rng.u16(..2000) == 0 { 20_000 } else { rng.usize(..6) };
        let text: String = ["n"].into_iter().chain((0..length).map(|_| PARTS[rng.usize(..PARTS.len())])).collect();
        // A quote that does not begin a cell is text.
        let (note, blanks) = (["5\" disk", "x"][rng.usize(..2)], usize::from(rng.u8(..30) == 0));
        let line = format!("\"{}\",{count},{note}\n{}", text.replace('"', "\"\""), "\n".repeat(blanks));
        file.push_str(&line.replace('\n', ending));
        let next = number + line.matches('\n').count() as u64;
        (std::mem::replace(&mut number, next), table::Row { name: text, count, note: Some(note.to_owned()) })
    };
    ((0..rows).map(row).collect(), file)
}

#[test]
fn no_piece_cuts_a_quoted_line_break() {
    let (mut rng, file) = (fastrand::Rng::with_seed(4), tempfile::NamedTempFile::new().unwrap());
    let large = [2, 3, 8].map(|workers| Threads::new(workers).batch(2500)).to_vec();
    for (rows, ending, all) in
        [(300, "\r\n", all_threads().collect()), (6000, "\n", large.clone()), (6000, "\r", large)]
    {
        let (expected, text) = random_table(&mut rng, rows, ending);
        std::fs::write(&file, text).unwrap();
        for threads in all {
            let (read_input, write_output) = (Input::files([&file, &file]), Output::new(std::io::sink()));
            let state = table::State { read_input, write_output, separator: ',', rows: Vec::new(), bad: Vec::new() };
            let mut flow = table::Flow::new((), state);
            flow.run_threads(threads).unwrap();
            let table::State { rows, bad, .. } = flow.into_state();
            assert!(bad.is_empty() && rows.iter().eq(expected.iter().chain(&expected)), "{ending:?} on {threads:?}");
        }
    }
}

/// Pieces of any size take turns with firings on the whole, as they do when a run leaves the workers for a while.
#[test]
fn an_input_goes_on_where_its_pieces_end() {
    let (mut rng, file) = (fastrand::Rng::with_seed(5), tempfile::NamedTempFile::new().unwrap());
    let (lines, text) = random_file(&mut rng, 30_000, 1000);
    std::fs::write(&file, text).unwrap();
    for _ in 0..4 {
        let (mut input, mut found, mut goes_on) = (Input::files([&file, &file]), Vec::new(), true);
        let mut take = |input: &mut Input, most| {
            let lines =
                input.text_lines(Shard::WHOLE, StopFlag::NONE).into_iter().flatten().take(most).map(Result::unwrap);
            lines.map(|(line, number)| found.push((line.to_owned(), number))).count() > 0
        };
        while goes_on {
            goes_on = if rng.u8(..4) == 0 {
                take(&mut input, rng.usize(1..500))
            } else {
                input.take_piece(1 << rng.u8(..13), StopFlag::NONE).map(|mut it| take(&mut it.0, usize::MAX)).is_some()
            };
        }
        let expected = lines.iter().cloned().zip(1..);
        assert!(found.into_iter().eq(expected.clone().chain(expected)));
    }
}

#[test]
fn a_file_that_shrinks_under_its_pieces_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "12345\n".repeat(200_000)).unwrap();
    let read_input = Input::open(&file).unwrap();
    file.as_file().set_len(600_000).unwrap();
    let error =
        halves::Flow::new((), halves::State { read_input }).run_threads(Threads::new(3).batch(9000)).unwrap_err();
    assert!(error.is_incomplete() && error.to_string().contains("became shorter"), "{error}");
}
