//! Runs the server, and talks to it over real sockets.
#![cfg(unix)]

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

struct Server {
    child: Child,
    output: BufReader<ChildStdout>,
    address: String,
    site: PathBuf,
}

impl Server {
    fn start(name: &str) -> Self {
        let outside = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fileserver").join(name);
        let site = outside.join("site");
        drop(fs::remove_dir_all(&outside));
        fs::create_dir_all(site.join("docs")).unwrap();
        for (path, text) in [("../secret", "secret"), ("index.html", "home"), ("docs/crêpe one.txt", "flour")] {
            fs::write(site.join(path), text).unwrap();
        }
        fs::write(site.join("large"), "x".repeat(20 << 20)).unwrap();
        for (target, link) in [(Path::new("../secret"), "near"), (&outside, "far"), (Path::new("index.html"), "inside")]
        {
            std::os::unix::fs::symlink(target, site.join(link)).unwrap();
        }
        let mut child =
            Command::new(env!("CARGO_BIN_EXE_fileserver")).arg(&site).arg("0").stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut url) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        output.read_line(&mut url).unwrap();
        Self { child, output, address: url.trim().trim_start_matches("http://").trim_end_matches('/').to_owned(), site }
    }

    fn connect(&self) -> Client {
        let stream = TcpStream::connect(&self.address).unwrap();
        // Shorter than the server's patience, so that waiting for a stalled client fails the test.
        stream.set_read_timeout(Some(Duration::from_secs(8))).unwrap();
        Client(BufReader::new(stream))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}

struct Client(BufReader<TcpStream>);

impl Client {
    fn send(&mut self, text: &str) -> &mut Self {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
        self
    }

    fn get(&mut self, path: &str) -> String {
        self.send(&format!("GET {path} HTTP/1.1\r\nHost: test\r\n\r\n")).answer()
    }

    /// The status and the body.
    fn answer(&mut self) -> String {
        let head: Vec<String> =
            self.0.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")).unwrap().parse().unwrap();
        let mut text = head[0][9..13].to_owned();
        self.0.by_ref().take(length).read_to_string(&mut text).unwrap();
        text
    }

    fn rest(&mut self) -> String {
        std::io::read_to_string(&mut self.0).unwrap()
    }
}

#[test]
fn one_connection_gets_files_a_404_and_a_400() {
    let server = Server::start("answers");
    let mut client = server.connect();
    let answers =
        ["/", "/docs/cr%C3%AApe%20one.txt?x=1", "/gone", "/docs/", "/inside", "/"].map(|path| client.get(path));
    assert_eq!(answers, ["200 home", "200 flour", "404 not found\n", "404 not found\n", "200 home", "200 home"]);
    assert_eq!(client.get("/large").len(), 4 + (20 << 20));
    assert_eq!(client.send("GET / HTTP/1.1\r\nHost: a\r\n\r\nnot http\r\n\r\n").answer(), "200 home");
    assert_eq!((client.answer(), client.rest()), ("400 bad request\n".to_owned(), String::new()));
    assert!(
        server.connect().send("HEAD / HTTP/1.0\r\n\r\n").rest().ends_with("Length: 4\r\nConnection: close\r\n\r\n")
    );
    assert_eq!(server.connect().get(&"/a".repeat(10_000)), "400 bad request\n");
}

#[test]
fn hosts_targets_and_methods_are_as_rfc_9112_says() {
    let server = Server::start("rules");
    let ask = |head: &str| server.connect().send(&format!("{head}\r\nConnection: close\r\n\r\n")).rest();
    for (head, status, part) in [
        ("GET / HTTP/1.1", "400", ""),
        ("GET / HTTP/1.1\r\nHost: a\r\nHost: b", "400", ""),
        ("GET / HTTP/1.1\r\nHost: a/b", "400", ""),
        ("GET HTTP://a:80/index.html HTTP/1.1\r\nHost: b", "200", "home"),
        ("GET http://a?x HTTP/1.1\r\nHost: a", "200", "home"),
        ("BREW / HTTP/1.1\r\nHost: a", "501", ""),
        ("POST / HTTP/1.1\r\nHost: a", "405", "\r\nAllow: GET, HEAD\r\n"),
        ("GET /docs?x=1 HTTP/1.1\r\nHost: a", "301", "\r\nLocation: ./docs/?x=1\r\n"),
    ] {
        let answer = ask(head);
        assert!(answer[9..].starts_with(status) && answer.contains(part), "{head}\n{answer}");
        httpdate::parse_http_date(answer.lines().find_map(|line| line.strip_prefix("Date: ")).unwrap()).unwrap();
    }
}

#[test]
fn ten_thousand_connections_are_open_at_once() {
    let count = 10_000.min(rlimit::increase_nofile_limit(u64::MAX).unwrap() - 200);
    let server = Server::start("many");
    let mut clients: Vec<Client> = (0..count).map(|_| server.connect()).collect();
    assert!(clients.iter_mut().rev().all(|client| client.get("/") == "200 home"));
    assert!(clients.iter_mut().step_by(10).all(|client| client.get("/inside") == "200 home"));
}

#[test]
fn nothing_outside_the_folder_is_served() {
    let server = Server::start("outside");
    let (mut client, absolute) = (server.connect(), format!("/{}", server.site.join("../secret").display()));
    for path in
        ["/../secret", "/%2e%2e%2fsecret", "/docs/../../secret", "/near", "/far/secret", "/index.html%00", &absolute]
    {
        assert_eq!(client.get(path), "404 not found\n", "{path}");
    }
}

#[test]
fn a_file_that_changes_is_read_again() {
    let server = Server::start("changes");
    let mut client = server.connect();
    assert_eq!(client.get("/"), "200 home");
    fs::write(server.site.join("index.html"), "moved").unwrap();
    std::thread::sleep(Duration::from_millis(1100));
    assert_eq!(client.get("/"), "200 moved");
}

#[test]
fn stalled_clients_hold_up_neither_the_others_nor_ctrl_c() {
    let mut server = Server::start("stalls");
    let mut stalled: Vec<Client> = (0..20).map(|_| server.connect()).collect();
    stalled[0].send("GET /large HTTP/1.1\r\nHost: a\r\n\r\n");
    stalled[1].send("GET / HT");
    assert_eq!(server.connect().get("/gone"), "404 not found\n");
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", server.child.id())]).status().unwrap().success());
    assert_eq!(stalled[2].rest(), "");
    assert_eq!(std::io::read_to_string(&mut server.output).unwrap(), "stopped; not found: 1\n");
    assert!(server.child.wait().unwrap().success());
}
