//! How inputs and outputs go on.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dfc_runtime::{Cluster, Job, Report, RunError, Stop};
use dfc_std::dsp::Section;
use dfc_std::io::{Input, Output};
use dfc_std::wav;
use flate2::write::GzEncoder;

mod copy {
    dfc_runtime::include_flow!("job_copy");
}

mod rows {
    dfc_runtime::include_flow!("job_rows");
}

mod sound {
    dfc_runtime::include_flow!("job_sound");
}

#[derive(serde::Deserialize)]
pub struct Row {
    pub name: String,
    pub amount: u64,
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

fn append(path: &Path, text: &str) {
    File::options().append(true).create(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

/// Copies `input` to the file `out` with numbered lines, until it has given `halt` lines in all. No `threads` means `run`.
fn copy(folder: &Path, input: Input, halt: u64, threads: usize) -> Result<Report, RunError> {
    let (stop, write_output) = (Stop::new(), Output::create(folder.join("out")).unwrap());
    let mut flow = copy::Flow::new((), copy::State { read_input: input, write_output, halt: (halt, stop.clone()) });
    flow.set_stop(stop);
    flow.set_job(Job::new(folder, "copy").checkpoint(Duration::from_millis(3)));
    if threads == 0 { flow.run() } else { flow.run_threads(threads) }
}

fn copied(folder: &Path) -> String {
    fs::read_to_string(folder.join("out")).unwrap()
}

#[test]
fn files_as_people_save_them_go_on_at_any_line() {
    let folder = tempfile::tempdir().unwrap();
    let text = |ending: &str| (0..9000).map(|it| ["línea ", &it.to_string(), ending].concat()).collect::<String>();
    let utf16: Vec<u8> = format!("\u{feff}{}", text("\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let all = [text("\n").into(), gzip(text("\r").as_bytes()), utf16, format!("\u{feff}{}end", text("\r\n")).into()];
    let (folder, paths) = (folder.path(), ["a", "b.gz", "c", "d"].map(|name| folder.path().join(name)));
    paths.iter().zip(all).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    copy(folder, Input::files(&paths), 0, 0).unwrap();
    let expected = copied(folder);
    for ways in [[0, 0], [2, 3], [0, 2]] {
        let mut stops = 0;
        let halt = || fs::read_to_string(folder.join("out")).unwrap().lines().count() as u64 + 1777;
        fs::write(folder.join("out"), "").unwrap();
        while copy(folder, Input::files(&paths), halt(), ways[stops % 2]).unwrap().is_stopped() {
            stops += 1;
        }
        assert!(stops > 1 && copied(folder) == expected, "{ways:?}, after {stops} stops");
    }
}

/// A job that has followed `log` for two lines and a half.
fn following() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    append(&log, "a\nb\nc");
    copy(folder.path(), Input::follow(&log).unwrap(), 2, 0).unwrap();
    (folder, log)
}

#[test]
fn a_followed_file_goes_on_through_each_kind_of_rotation() {
    type Rotation = fn(&Path);
    fn named(log: &Path, ending: &str) -> PathBuf {
        log.with_extension(ending)
    }
    let renamed = |log: &Path| fs::rename(log, named(log, "old")).unwrap();
    let copied_and_cut = |log: &Path| fs::copy(log, named(log, "1")).and_then(|_| fs::write(log, "")).unwrap();
    let packed_and_twice = |log: &Path| {
        fs::write(named(log, "2.gz"), gzip(&fs::read(log).unwrap())).and_then(|()| fs::remove_file(log)).unwrap();
        append(&named(log, "1"), "between\n");
    };
    let ways: [(Rotation, &str); 4] =
        [(|_| (), "4 d\n"), (renamed, "1 d\n"), (copied_and_cut, "1 d\n"), (packed_and_twice, "1 between\n1 d\n")];
    for ((rotate, rest), threads) in ways.into_iter().flat_map(|way| [(way, 0), (way, 2)]) {
        let (folder, log) = following();
        append(&log, "c\n");
        rotate(&log);
        append(&log, "d\n");
        for halt in 3..=3 + rest.lines().count() {
            if copied(folder.path()).lines().count() < halt {
                copy(folder.path(), Input::follow(&log).unwrap(), halt as u64, threads).unwrap();
            }
        }
        assert_eq!(copied(folder.path()), format!("1 a\n2 b\n3 cc\n{rest}"));
    }
}

#[test]
fn a_followed_file_that_was_read_to_its_end_and_then_cut_short_goes_on_from_its_start() {
    let (folder, log) = following();
    fs::write(&log, "a longer line\n").unwrap();
    copy(folder.path(), Input::follow(&log).unwrap(), 4, 0).unwrap();
    assert_eq!(copied(folder.path()), "1 a\n2 b\n3 c\n1 a longer line\n");
}

#[test]
fn what_is_gone_or_changed_is_an_error_that_leaves_the_output_alone() {
    let (folder, log) = following();
    let (folder, out) = (folder.path(), folder.path().join("out"));
    let refusal = |input| copy(folder, input, 3, 0).unwrap_err().to_string();
    assert!(refusal(Input::stdin()).contains("`Read.input`: a job cannot go back in a stream"));

    fs::write(&out, "1 a\n2 X\nand more").unwrap();
    assert!(refusal(Input::follow(&log).unwrap()).contains("does not have the 8 bytes that the job has written"));

    fs::write(&out, "1 a\n2 b\nand more").unwrap();
    fs::write(folder.join("new"), "other lines\n").and_then(|()| fs::rename(folder.join("new"), &log)).unwrap();
    assert!(refusal(Input::follow(&log).unwrap()).contains("data is gone"));
    assert!(refusal(Input::open(&log).unwrap()).contains("it is not the file of which the job has read 5 bytes"));
    assert_eq!(copied(folder), "1 a\n2 b\nand more");
}

#[test]
fn sharded_files_are_dealt_out_anew_with_their_headers() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, paths) = (folder.path(), ["a", "b", "c", "d", "e"].map(|name| folder.path().join(name)));
    for (index, path) in paths.iter().enumerate() {
        let in_order = |name: &str, amount: &str| {
            if index % 2 == 0 { format!("{name},{amount}\n") } else { format!("{amount},{name}\r\n") }
        };
        let rows = (0..12_000).map(|it| in_order(&format!("\"n\n{}\"", it % 13), &(it * index).to_string()));
        fs::write(path, in_order("name", "amount") + &rows.collect::<String>()).unwrap();
    }
    let new = |stop: Stop| {
        let (read_input, write_output) = (Input::files(&paths), Output::create(folder.join("out")).unwrap());
        rows::Flow::new((), rows::State { read_input, write_output, seen: (0.into(), stop) })
    };
    new(Stop::new()).run().unwrap();
    let (expected, mut attempts) = (copied(folder), [3, 2, 0, 1].into_iter().cycle());
    let stops = attempts.by_ref().take_while(|&count| {
        let ports = dfc_tests::free_ports(count);
        let process = |index| {
            let stop = Stop::new();
            let mut flow = new(stop.clone());
            flow.set_stop(stop);
            flow.set_job(Job::new(folder, "rows"));
            if count == 0 {
                flow.run_threads(2)
            } else {
                flow.run_cluster(&Cluster::new(&ports, index).secret("test").threads(3))
            }
        };
        std::thread::scope(|scope| {
            (1..count).for_each(|index| _ = scope.spawn(move || process(index).unwrap()));
            process(0).unwrap().is_stopped()
        })
    });
    assert!(stops.count() >= 3);
    assert_eq!(copied(folder), expected);
}

#[test]
fn a_sound_goes_on_within_its_filters_and_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let [input, out] = ["in.wav", "out.wav"].map(|name| folder.path().join(name));
    let (mut output, format) = (Output::create(&input).unwrap(), wav::Format::new(8000, 1));
    let samples: Vec<f32> = (0..60_000_u16).map(|it| (f32::from(it) / 9.0).sin() / 2.0).collect();
    wav::write(&mut output, format, &samples).and_then(|()| wav::finish(&mut output, format)).unwrap();
    let new = || {
        let (mut read_input, write_output) = (Input::open(&input).unwrap(), Output::create(&out).unwrap());
        assert_eq!(wav::Header::read(&mut read_input).unwrap().format, format);
        let (filter_taps, smooth_sections) = ([0.2; 5], [Section::low_pass(0.1, 0.7)]);
        sound::Flow::new((), sound::State { read_input, filter_taps, smooth_sections, write_output })
    };
    new().run().unwrap();
    let expected = fs::read(&out).unwrap();
    for steps in [1, 7, 3, 0] {
        let (mut flow, stop) = (new(), Stop::new());
        flow.set_stop(stop.clone());
        flow.set_job(Job::new(folder.path(), "sound"));
        assert!((0..steps).all(|_| flow.step().unwrap()));
        (steps > 0).then(|| stop.stop());
        let report = if steps > 0 { flow.run() } else { flow.run_threads(2) };
        assert_eq!(report.unwrap().is_stopped(), steps > 0);
    }
    assert!(fs::read(&out).unwrap() == expected);
}
