//! Runs the crawler against a server of this test's own.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

/// Serves what `answer` gives for a path and its number of earlier requests, or nothing for ever. It reports each path.
fn serve(answer: impl Fn(&str, usize) -> Option<(String, String)> + Send + 'static) -> (String, Receiver<String>) {
    let (listener, (sender, paths)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}/", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut asked, mut stalled) = (Vec::new(), Vec::new());
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
            _ = sender.send(path.to_owned());
            match answer(path, asked.iter().filter(|it| *it == path).count()) {
                Some((status, body)) => {
                    _ = write!(stream, "HTTP/1.0 {status}\r\nContent-Type: text/html\r\n\r\n{body}");
                }
                None => stalled.push(stream),
            }
            asked.push(path.to_owned());
        }
    });
    (url, paths)
}

fn start(url: &str, database: &Path) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_crawler"));
    command.env("NO_PROXY", "127.0.0.1").arg(url).arg(database).arg("1000");
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn stored(database: &Path, url: &str) -> String {
    let query = "SELECT group_concat(url, ' ' ORDER BY url) FROM pages";
    let all: String = rusqlite::Connection::open(database).unwrap().query_row(query, [], |row| row.get(0)).unwrap();
    all.replace(url, "/")
}

#[test]
fn each_page_of_the_site_is_stored_once_and_no_other_site_is_asked() {
    let (other, asked_of_other) = serve(|_, _| Some(("200 OK".to_owned(), String::new())));
    let (url, asked) = serve(move |path, earlier| {
        let links = ["a#top", "/a", "flaky", "gone", "down", "huge", "moved", "away", &other];
        Some(match (path, earlier) {
            ("/", _) => ("200 OK".into(), links.map(|link| format!("<A HREF='{link}'>")).concat()),
            ("/a", _) => ("200 OK".into(), "<a href=/><script>'<a href=no>'</script><a href='b?x&amp;y'>".into()),
            ("/flaky", 0 | 1) | ("/down", _) => ("503 Busy".into(), String::new()),
            ("/gone", _) => ("404 Not Found".into(), String::new()),
            ("/huge", _) => ("200 OK".into(), "x".repeat(3 << 20)),
            ("/moved", _) => ("301 Moved\r\nLocation: /new".into(), String::new()),
            ("/away", _) => (format!("302 Found\r\nLocation: {other}"), String::new()),
            _ => ("200 OK".into(), String::new()),
        })
    });
    let database = tempfile::NamedTempFile::new().unwrap();
    let output = start(&url, database.path()).wait_with_output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "7 stored, 3 failed\n");
    assert!(String::from_utf8_lossy(&output.stderr).contains("/huge: larger than 2 MiB"));
    assert_eq!(stored(database.path(), &url), "/ /a /away /b?x&y /flaky /moved /new");
    let asked: Vec<String> = asked.try_iter().collect();
    let counts =
        ["/", "/a", "/flaky", "/down", "/gone", "/huge"].map(|path| asked.iter().filter(|it| *it == path).count());
    assert_eq!((counts, asked_of_other.try_iter().count()), ([1, 1, 3, 4, 1, 1], 0));
}

#[test]
fn ctrl_c_drops_the_requests_that_hang_and_keeps_the_pages_so_far() {
    let (url, asked) = serve(|path, _| (path == "/").then(|| ("200 OK".to_owned(), "<a href=hangs>".to_owned())));
    let database = tempfile::NamedTempFile::new().unwrap();
    let crawler = start(&url, database.path());
    assert!(asked.iter().any(|path| path == "/hangs"));
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", crawler.id())]).status().unwrap().success());
    let output = crawler.wait_with_output().unwrap();
    assert!(!String::from_utf8_lossy(&output.stderr).contains("timed out"));
    assert_eq!(stored(database.path(), &url), "/");
}
