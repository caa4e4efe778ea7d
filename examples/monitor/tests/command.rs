//! Runs the program as a user would.

use std::io::Write;
use std::process::{Command, Stdio};

#[test]
fn without_a_terminal_it_prints_the_final_table() {
    let line = |(path, bytes): (&str, u32)| format!("192.0.2.1 - - [now] \"GET {path} HTTP/1.1\" 200 {bytes}\r\n");
    let hits = [("/logo.png", 64); 12].into_iter().chain([("/a?page=1", 10), ("/a", 120), ("/\x1b[2J", 1)]);
    let log: String = hits.map(line).chain(["not a request".to_owned()]).collect();
    let mut command = Command::new(env!("CARGO_BIN_EXE_monitor"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(log.as_bytes()).unwrap();
    let table = " requests  mean bytes   p99 bytes  steady  path
       12          64          64  yes     /logo.png
        2          65         120  no      /a
        1           1           1  no      /\\u{1b}[2J
requests: 15, paths: 3
bad lines: 1
";
    assert_eq!(String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(), table);
}
