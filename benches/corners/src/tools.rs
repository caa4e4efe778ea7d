//! Times the answer to one edit: from `dfc check`, from the language server, and from Cargo with `build.rs`. The peer is
//! rustc or Cargo on the same program in plain Rust. The `dfc` command has to be installed.

use std::cell::{Cell, RefCell};
use std::fmt::Write as _;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::best::{best_times, timed};

const NODES: [usize; 2] = [10, 1000];

const MAIN: &str = "dfc_runtime::include_flow!(\"flow\");
    fn main() { Flow::new((), State {}).push_in(std::process::id().into()); }";

/// A chain of `nodes` steps, as a flow and as plain Rust. Each `edit` gives another text.
fn programs(nodes: usize, edit: u64) -> [String; 2] {
    let mut flow = format!("node In () => (x: u64); node Out (x: u64) => () {{ println!(\"{{x}} {edit}\") }} door In");
    let (mut declarations, mut functions, mut calls) = (String::new(), String::new(), String::new());
    for node in 0..nodes {
        let body = format!("{{ (x ^ x >> 7).wrapping_mul({}) }}", 2 * node + 1);
        _ = write!(flow, " -> N{node}");
        _ = writeln!(declarations, "node N{node} (x: u64) => (x: u64) {body}");
        _ = writeln!(functions, "fn n{node}(x: u64) -> u64 {body}");
        _ = writeln!(calls, "let x = n{node}(x);");
    }
    let main = format!("fn main() {{ let x = u64::from(std::process::id());\n{calls} println!(\"{{x}} {edit}\") }}");
    [format!("{flow} -> Out;\n{declarations}"), functions + &main]
}

fn succeed(folder: &Path, command: &str) -> u64 {
    let mut words = command.split(' ');
    let output = Command::new(words.next().expect("it has a program")).args(words).current_dir(folder).output();
    let output = output.expect(command);
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    0
}

fn write(folder: &Path, file: &str, text: &str) {
    fs::write(folder.join(file), text).expect("the target folder can be written");
}

struct Server(Child, BufReader<std::process::ChildStdout>);

impl Server {
    fn start() -> Self {
        let mut child =
            Command::new("dfc").arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("dfc");
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut server = Self(child, output);
        server.ask(
            r#""id": 1, "method": "initialize", "params": {"processId": null, "rootUri": null, "capabilities": {}}"#,
        );
        server
    }

    /// Sends a message, and gives the next one from the server.
    fn ask(&mut self, members: &str) -> String {
        let (body, input) =
            (format!(r#"{{"jsonrpc": "2.0", {members}}}"#), self.0.stdin.as_mut().expect("it is piped"));
        write!(input, "Content-Length: {}\r\n\r\n{body}", body.len()).expect("the server listens");
        let header: Vec<_> = self.1.by_ref().lines().take(2).map(|line| line.expect("the server answers")).collect();
        let mut answer = vec![0; header[0].rsplit(' ').next().and_then(|it| it.parse().ok()).expect("it has a length")];
        self.1.read_exact(&mut answer).expect("the server answers");
        String::from_utf8_lossy(&answer).into_owned()
    }

    fn check(&mut self, flow: &str) -> u64 {
        let document = format!(r#"{{"uri": "untitled:1", "languageId": "df", "version": 1, "text": {flow:?}}}"#);
        let answer =
            self.ask(&format!(r#""method": "textDocument/didOpen", "params": {{"textDocument": {document}}}"#));
        assert!(answer.contains(r#""diagnostics":[]"#), "{answer}");
        0
    }
}

pub fn run() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools");
    let (with_dfc, plain) = (root.join("with-dfc"), root.join("plain"));
    if !root.exists() {
        fs::create_dir_all(plain.join("src")).expect("the target folder can be written");
        write(&plain, "Cargo.toml", "package = { name = 'plain', edition = '2024' }\nworkspace = {}");
        succeed(&root, "dfc new with-dfc");
        write(&with_dfc, "src/main.rs", MAIN);
    }
    let (edits, server) = (Cell::new(0), RefCell::new(Server::start()));
    println!("\n{:<14}{:>20}{:>20}{:>20}", "one edit", "dfc check", "language server", "cargo build");
    for nodes in NODES {
        let edited = || {
            let [flow, rust] = programs(nodes, edits.replace(edits.get() + 1));
            write(&with_dfc, "src/flow.df", &flow);
            write(&plain, "src/main.rs", &rust);
            flow
        };
        let after_edit = |folder, command| {
            edited();
            timed(&|| succeed(folder, command))
        };
        let best = best_times(
            "tools",
            &[
                ("rustc", &|| after_edit(&plain, "rustc --edition 2024 --emit metadata src/main.rs")),
                ("dfc check", &|| after_edit(&with_dfc, "dfc check src/flow.df")),
                ("language server", &|| {
                    let flow = edited();
                    timed(&|| server.borrow_mut().check(&flow))
                }),
                ("plain build", &|| after_edit(&plain, "cargo build")),
                ("build.rs", &|| after_edit(&with_dfc, "cargo build")),
            ],
        );
        print!("{:<14}", format!("{nodes} nodes"));
        for (dfc, peer) in [(1, 0), (2, 0), (4, 3)] {
            print!("{:>20}", format!("{:.2} of {} ms", best[dfc].div_duration_f64(best[peer]), best[peer].as_millis()));
        }
        println!();
    }
}
