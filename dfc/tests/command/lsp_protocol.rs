//! `dfc lsp` on whole sessions: the protocol's life cycle, odd messages, and the spellings of a file.

use std::fs::File;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::Folder;

const MAIN: &str = "include \"part.df\"; initial Begin;";
const PART: &str = "node Begin () => ();";

fn request(id: &str, method: &str, params: &Value) -> String {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string()
}

fn notification(method: &str, params: &Value) -> String {
    json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string()
}

fn initialize(root: Option<&str>) -> String {
    request("start", "initialize", &json!({ "capabilities": { "window": { "workDoneProgress": 1 } }, "rootUri": root }))
}

fn open(uri: &str, text: &str) -> String {
    let document = json!({ "uri": uri, "languageId": "df", "version": 0, "text": text });
    notification("textDocument/didOpen", &json!({ "textDocument": document }))
}

fn rename(uri: &str, character: u32) -> String {
    let position = json!({ "line": 0, "character": character });
    let params = json!({ "textDocument": { "uri": uri }, "position": position, "newName": "New" });
    request("rename", "textDocument/rename", &params)
}

fn shutdown() -> String {
    request("end", "shutdown", &Value::Null)
}

fn exit() -> String {
    notification("exit", &Value::Null)
}

/// The exit status of a server, and everything that it has sent.
struct Session(i32, Vec<Value>);

impl Session {
    /// All of `messages` are waiting when the server starts.
    fn run(messages: &[String], stdout: Stdio) -> Self {
        let framed = messages.iter().map(|body| format!("Content-Length: {}\r\n\r\n{body}", body.len()));
        let folder = Folder::with_flow(framed.collect::<Vec<_>>().concat());
        let input = File::open(folder.0.path().join("flow.df")).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_dfc")).arg("lsp").stdin(input).stdout(stdout).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        let text = String::from_utf8(output.stdout).unwrap();
        let bodies = text.split("Content-Length: ").filter_map(|message| message.split_once("\r\n\r\n"));
        Self(output.status.code().unwrap(), bodies.map(|(_, body)| body.parse().unwrap()).collect())
    }

    /// Sends `messages` between a regular start and end.
    fn within(root: Option<&str>, messages: &[String]) -> Self {
        let start = [initialize(root), notification("initialized", &json!({}))];
        let session = Self::run(&[&start, messages, &[shutdown(), exit()]].concat(), Stdio::piped());
        assert_eq!(session.0, 0);
        session
    }

    fn published(&self) -> Vec<&Value> {
        self.1.iter().filter(|message| message.get("method").is_some()).map(|message| &message["params"]).collect()
    }

    /// The id and the error code of each response.
    fn codes(&self) -> Value {
        let responses = self.1.iter().filter_map(|message| Some((message.get("id")?, &message["error"]["code"])));
        responses.map(|response| json!(response)).collect()
    }

    fn renamed_files(&self) -> Vec<String> {
        let response = self.1.iter().find(|message| message["id"] == "rename").unwrap();
        let changes = response["result"]["changes"].as_object().unwrap_or_else(|| panic!("{response}"));
        let mut files: Vec<String> = changes.keys().cloned().collect();
        files.sort();
        files
    }
}

#[test]
fn queued_edits_are_checked_once() {
    let uris = ["untitled:1", "untitled:2", "untitled:3"];
    let edits = (1..=30).map(|version| {
        let (document, text) = (json!({ "uri": uris[0], "version": version }), format!("initial Gone{version};"));
        notification(
            "textDocument/didChange",
            &json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
        )
    });
    let session = Session::within(None, &uris.map(|uri| open(uri, PART)).into_iter().chain(edits).collect::<Vec<_>>());
    let published = session.published();
    // A busy machine can hold up the reading of the messages, which costs another round.
    assert!(published.len() < 30, "{} publications", published.len());
    let last = published.iter().rfind(|params| params["uri"] == uris[0]).unwrap();
    assert_eq!(
        (&last["version"], &last["diagnostics"][0]["message"]),
        (&json!(30), &json!("no node is named `Gone30`"))
    );
}

#[test]
fn the_life_cycle_is_the_protocols() {
    let hover = |id| request(id, "textDocument/hover", &json!({}));
    let early = [hover("early"), open("untitled:1", "?"), initialize(None), initialize(None), hover("empty")];
    let odd = ["{".to_owned(), "7".to_owned(), r#"{"jsonrpc":"2.0","id":1,"result":null}"#.to_owned()];
    let late =
        [request("other", "$/other", &json!({})), shutdown(), hover("late"), open("untitled:1", "?"), shutdown()];
    let session = Session::run(&[&early[..], &odd, &late, &[exit()]].concat(), Stdio::piped());
    let codes = json!([
        ["early", -32002],
        ["start", null],
        ["start", -32600],
        ["empty", -32602],
        [null, -32700],
        [null, -32600],
        ["other", -32601],
        ["end", null],
        ["late", -32600],
        ["end", -32600],
    ]);
    assert_eq!((session.0, session.codes(), session.published().len()), (0, codes, 0));

    for messages in [&[exit()][..], &[initialize(None), exit()], &[initialize(None)]] {
        assert_eq!(Session::run(messages, Stdio::piped()).0, 1);
    }
    let (_, closed) = std::io::pipe().unwrap();
    assert_eq!(Session::run(&[initialize(None)], closed.into()).0, 1);
}

#[test]
fn a_lone_surrogate_takes_one_column() {
    for (escaped, columns) in [(r"\ud83d", 1), (r"\uDE00\ud83d", 2), (r"\ud83d\ud83d\ude00", 3), (r"\\ud83d", 6)] {
        let session = Session::within(None, &[open("untitled:1", "/*@*/ initial Gone;").replace('@', escaped)]);
        let start = &session.published()[0]["diagnostics"][0]["range"]["start"];
        assert_eq!(start, &json!({ "line": 0, "character": 13 + columns }), "{escaped}");
    }
}

#[test]
fn every_spelling_of_a_file_uri_finds_the_includes() {
    let folder = Folder::with_flow("");
    folder.write("a #é/part.df", PART);
    let [main, part] = ["a #é/main.df", "a #é/part.df"].map(|file| folder.uri(file));
    let spellings =
        [("file:///", "file:/"), ("file:///", "file://localhost/"), ("file:", "FILE:"), ("%C3%A9", "%c3%a9")];
    for uri in spellings.map(|(usual, other)| main.replace(usual, other)) {
        let session = Session::within(None, &[open(&uri, MAIN), rename(&uri, 28)]);
        assert_eq!(session.published(), [&json!({ "uri": uri, "version": 0, "diagnostics": [] })]);
        assert!(session.renamed_files().contains(&uri) && session.renamed_files().contains(&part));
    }
}

#[test]
#[cfg(unix)]
fn files_behind_symbolic_links_are_found_and_keep_the_editors_paths() {
    let folder = Folder::with_flow("");
    folder.write("real/part.df", PART);
    folder.write("real/deep/one.df", MAIN.replace("part.df", "../part.df"));
    folder.write("elsewhere/two.df", MAIN.replace("part.df", "../real/part.df"));
    for (target, link) in [("real", "project"), ("../elsewhere", "real/linked"), ("..", "real/up"), (".", "real/round")]
    {
        folder.link(target, link);
    }
    let [root, part, twin] = ["project", "project/part.df", "real/part.df"].map(|file| folder.uri(file));
    let all = ["project/deep/one.df", "project/linked/two.df", "project/part.df"].map(|file| folder.uri(file));
    assert_eq!(Session::within(Some(&root), &[open(&part, PART), rename(&part, 6)]).renamed_files(), all);

    // Closing a file under one path leaves the unsaved text that it has under another.
    let close = notification("textDocument/didClose", &json!({ "textDocument": { "uri": twin } }));
    let messages = [open(&part, &format!("{:40}{PART}", "")), open(&twin, PART), close, rename(&part, 46)];
    assert_eq!(Session::within(Some(&root), &messages).renamed_files(), all);
}
