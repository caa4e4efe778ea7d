//! Flows whose input waits: pipes, followed files and doors. Each step waits for the effect of the last, so nothing is timed.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::sync::mpsc::channel;
use std::thread;

use dfc_runtime::{Closed, Stop, Threads};
use dfc_std::io::{Input, Output};

use crate::text::{Flow, State};

flow!(tuned, "parts_tuned");
flow!(side, "parts_side");

/// Runs the flow of lines while `feed` is given a function that waits for the next line of its output.
fn while_running(read_input: Input, has_threads: bool, feed: impl FnOnce(&mut dyn FnMut() -> String, &Stop)) {
    let ((reader, writer), stop) = (std::io::pipe().unwrap(), Stop::new());
    let mut flow = Flow::new((), State { read_input, write_output: Output::new(writer) });
    flow.set_stop(stop.clone());
    let run = thread::spawn(move || if has_threads { flow.run_threads(2) } else { flow.run() });
    let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
    feed(&mut || lines.next().unwrap(), &stop);
    assert_eq!(lines.collect::<Vec<_>>(), ["end"]);
    run.join().unwrap().unwrap();
}

#[test]
fn a_line_on_a_pipe_is_written_before_the_next_one_comes() {
    for has_threads in [false, true] {
        let (reader, mut writer) = std::io::pipe().unwrap();
        while_running(Input::new(reader), has_threads, move |next, _| {
            for (line, expected) in [("\n", "1 "), ("a\r", "2 a"), ("\nb\n", "3 b")] {
                writer.write_all(line.as_bytes()).unwrap();
                assert_eq!(next(), expected);
            }
        });
    }
}

#[test]
fn a_followed_file_survives_rotation_and_a_stop_ends_the_wait() {
    for has_threads in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mut file = File::create(&path).unwrap();
        while_running(Input::follow(&path).unwrap(), has_threads, |next, stop| {
            file.write_all(b"one\ntw").unwrap();
            assert_eq!(next(), "1 one");
            fs::rename(&path, folder.path().join("log.1")).unwrap();
            file.write_all(b"o\n").unwrap();
            fs::write(&path, "a new file\n").unwrap();
            assert_eq!([next(), next()], ["2 two", "1 a new file"]);
            fs::write(&path, "cut\n").unwrap();
            assert_eq!(next(), "1 cut");
            File::options().write(true).open(&path).unwrap().write_all(b"cut and longer\n").unwrap();
            assert_eq!(next(), "1 cut and longer");
            stop.stop();
        });
    }
}

#[test]
fn a_door_retunes_a_param() {
    let ((feed, numbers), (shown, seen)) = (channel(), channel());
    let mut flow = tuned::Flow::new((), tuned::State { numbers, shown });
    for gain in [1, 5] {
        feed.send(2).unwrap();
        flow.step().unwrap();
        assert_eq!(seen.recv(), Ok(2 * gain));
        flow.push_tune(5);
    }
    let doors = flow.doors().weak();
    doors.push_tune(7).unwrap();
    thread::scope(|scope| {
        scope.spawn(move || {
            // The door shares the source's feeder, so it has its turn between two firings.
            while feed.send(1).is_ok() && seen.recv() != Ok(7) {}
        });
        flow.run_threads(2).unwrap();
    });
    assert_eq!((flow.state_gain(), doors.push_tune(1)), (&7, Err(Closed)));
}

#[test]
fn a_weak_handle_is_served_while_a_source_waits_and_does_not_keep_the_run_going() {
    for threads in [Threads::new(2), Threads::new(1).batch(1)] {
        let ((feed, numbers), (shown, seen)) = (channel(), channel());
        let mut flow = side::Flow::new((), side::State { numbers, shown });
        let doors = flow.doors().weak();
        let run = thread::spawn(move || flow.run_threads(threads));
        for x in 0..3 {
            feed.send(10 + x).unwrap();
            assert_eq!(seen.recv(), Ok(10 + x));
            doors.clone().push_note(x).unwrap();
            assert_eq!(seen.recv(), Ok(x));
        }
        drop(feed);
        run.join().unwrap().unwrap();
        assert_eq!(doors.push_note(0), Err(Closed));
    }
}
