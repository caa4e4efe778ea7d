//! Runs the program as a user would.

use std::io::Write;
use std::process::{Command, Output, Stdio};

const HIT: &str = "192.0.2.1 - - [now] \"GET http://shop.example/a HTTP/1.1\" 200 8\r";

fn monitor(log: &[u8], stdout: Stdio) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_monitor"));
    let mut child = command.stdin(Stdio::piped()).stdout(stdout).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(log).unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn without_a_terminal_it_prints_the_final_table() {
    let line = |(path, bytes): (&str, u32)| format!("192.0.2.1 - - [now] \"GET {path} HTTP/1.1\" 200 {bytes}\r\n");
    let hits = [("/logo.png", 64); 12].into_iter().chain([("/a?page=1", 10), ("/a", 120), ("/\x1b[2J", 1)]);
    let log: String = hits.map(line).chain(["not a request".to_owned()]).collect();
    let table = " requests  mean bytes   p99 bytes  steady  path
       12          64          64  yes     /logo.png
        2          65         120  no      /a
        1           1           1  no      /\\u{1b}[2J
requests: 15, paths: 3
bad lines: 1
";
    assert_eq!(String::from_utf8(monitor(log.as_bytes(), Stdio::piped()).stdout).unwrap(), table);
}

#[test]
fn it_reads_utf16_and_refuses_what_is_no_log() {
    let log: Vec<u8> = format!("\u{feff}{HIT}{HIT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(monitor(&log, Stdio::piped()).stdout.ends_with(b" /a\nrequests: 2, paths: 1\nbad lines: 0\n"));

    let Output { status, stdout, stderr } = monitor(&log[2..], Stdio::piped());
    assert_eq!((status.code(), stdout.len()), (Some(1), 0));
    assert!(String::from_utf8(stderr).unwrap().contains("UTF-16 with no byte order mark"));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (_, closed) = std::io::pipe().unwrap();
    let output = monitor(HIT.as_bytes(), closed.into());
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

#[cfg(unix)]
#[test]
fn a_job_counts_each_line_once_through_kills_and_a_rotation() {
    let folder = tempfile::tempdir().unwrap();
    let (log, job) = (folder.path().join("access.log"), folder.path().join("jobs"));
    let append = || {
        let mut file = std::fs::File::options().create(true).append(true).open(&log).unwrap();
        file.write_all(format!("{}bad\n", HIT.repeat(1000)).as_bytes()).unwrap();
    };
    let start = || {
        Command::new(env!("CARGO_BIN_EXE_monitor"))
            .arg("--job")
            .args([&job, &log])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let await_place = || {
        let place = format!("at byte {} of", log.metadata().unwrap().len());
        let is_there = || dfc_runtime::internal::list_jobs(&job).is_ok_and(|text| text.contains(&place));
        assert!((0..3000).any(|_| is_there() || {
            std::thread::sleep(std::time::Duration::from_millis(10));
            false
        }));
    };
    append();
    let mut first = start();
    await_place();
    // These lines are read, and in no checkpoint.
    append();
    std::thread::sleep(std::time::Duration::from_millis(100));
    first.kill().and_then(|()| first.wait()).unwrap();
    std::fs::rename(&log, log.with_extension("log.1")).unwrap();
    (0..3).for_each(|_| append());
    let second = start();
    await_place();
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", second.id())]).status().unwrap().success());
    let table = String::from_utf8(second.wait_with_output().unwrap().stdout).unwrap();
    assert!(table.ends_with("requests: 5000, paths: 1\nbad lines: 5\n"), "{table}");
}
