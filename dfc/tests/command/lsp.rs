//! `dfc lsp`, over its standard input and output.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::Folder;

struct Editor {
    folder: Folder,
    server: Child,
    output: BufReader<ChildStdout>,
}

const MAIN: &str = "include \"größe.df\";
const SIZE = 2;
/* 😀 */ node Lesen (state n: u8) => (x: [u8; SIZE], grün: bool);
instance Sieb eins; instance Sieb zwei;
/* 😀 */ source Lesen -> eins.Paar; eins.Raus = zwei.Paar;
zwei.Raus : [zwei.IstGroß] = drop; zwei.Raus = drop;
";

const PART: &str = "module Sieb begin\r
    exclusive seen (id: u8) => u8; exclusive next (id: u8) => u8;\r
    condition IstGroß (x: u8) => bool;\r
    /// Nimmt **drei**.\r
    node Paar (stream x: &[u8; 3], guard seen(1), guard next(2) if seen.is_some()) => (x: u8);\r
    node abstract Raus (x: u8) => ...;\r
    Paar -> Raus;\r
end\r
";

/// The position of `^` in `marked`, which without that is the first such piece of `text`.
fn position(text: &str, marked: &str) -> Value {
    let before = &text[..text.find(&marked.replace('^', "")).expect(marked) + marked.find('^').unwrap()];
    json!({ "line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().encode_utf16().count() })
}

fn apply(text: &str, edits: &Value) -> String {
    let mut units: Vec<u16> = text.encode_utf16().collect();
    let offset = |at: &Value| {
        let lines = text.split_inclusive('\n').take(usize::try_from(at["line"].as_u64().unwrap()).unwrap());
        lines.map(|line| line.encode_utf16().count()).sum::<usize>()
            + usize::try_from(at["character"].as_u64().unwrap()).unwrap()
    };
    for edit in edits.as_array().into_iter().flatten().rev() {
        units.splice(
            offset(&edit["range"]["start"])..offset(&edit["range"]["end"]),
            edit["newText"].as_str().unwrap().encode_utf16(),
        );
    }
    String::from_utf16(&units).unwrap()
}

impl Editor {
    fn start() -> Self {
        let folder = Folder::with_flow(MAIN);
        folder.write("größe.df", PART);
        let mut server = Command::new(env!("CARGO_BIN_EXE_dfc"))
            .arg("lsp")
            .env("XDG_CACHE_HOME", folder.0.path().join(".cache"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut editor = Self { folder, output: BufReader::new(server.stdout.take().unwrap()), server };
        let start = json!({ "capabilities": {}, "rootUri": editor.uri("") });
        assert_eq!(editor.ask("initialize", start).unwrap()["serverInfo"]["name"], "dfc");
        editor.tell("initialized", json!({}));
        editor
    }

    fn uri(&self, file: &str) -> String {
        self.folder.uri(file)
    }

    fn tell(&mut self, method: &str, params: Value) {
        Message::from(Notification { method: method.to_owned(), params })
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Result<Value, String> {
        Message::from(Request { id: 1.into(), method: method.to_owned(), params })
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
        loop {
            if let Message::Response(response) = Message::read(&mut self.output).unwrap().unwrap() {
                return response.response_result.map_err(|error| error.message);
            }
        }
    }

    /// Gives the diagnostics that follow.
    fn edit(&mut self, file: &str, text: &str) -> Vec<Value> {
        let uri = self.uri(file);
        // What was published before has been read once this is answered.
        self.ask("dfc/nothing", Value::Null).unwrap_err();
        self.tell(
            "textDocument/didChange",
            json!({ "textDocument": { "uri": uri, "version": 1 }, "contentChanges": [{ "text": text }] }),
        );
        loop {
            if let Message::Notification(Notification { params, .. }) =
                Message::read(&mut self.output).unwrap().unwrap()
                && params["uri"] == uri
            {
                return params["diagnostics"].as_array().unwrap().clone();
            }
        }
    }

    fn at(&mut self, method: &str, (file, text): (&str, &str), marked: &str, new_name: &str) -> Result<Value, String> {
        let params = json!({ "textDocument": { "uri": self.uri(file) }, "position": position(text, marked), "newName": new_name, "context": { "includeDeclaration": true, "triggerKind": 1 }, "options": { "tabSize": 4, "insertSpaces": true } });
        self.ask(&format!("textDocument/{method}"), params)
    }

    fn stop(mut self) {
        self.ask("shutdown", Value::Null).unwrap();
        self.tell("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

const IN_MAIN: (&str, &str) = ("flow.df", MAIN);
const IN_PART: (&str, &str) = ("größe.df", PART);

#[test]
fn diagnostics_follow_the_typing() {
    let mut editor = Editor::start();
    editor.tell(
        "textDocument/didOpen",
        json!({ "textDocument": { "uri": editor.uri("flow.df"), "languageId": "df", "version": 0, "text": MAIN } }),
    );
    let typo = MAIN.replace("source Lesen", "source Läsen");
    let [error] = &editor.edit("flow.df", &typo)[..] else { panic!() };
    assert_eq!(error["range"], json!({ "start": position(&typo, "^Läsen"), "end": position(&typo, "Läsen^") }));
    assert_eq!(error["message"], "no node is named `Läsen`\nhelp: did you mean `Lesen`?");
    assert_eq!(editor.edit("flow.df", MAIN), [] as [Value; 0]);
    // A module's fields are checked against the flow that includes it, though the file on disk has not changed.
    assert!(
        editor.edit("größe.df", &PART.replace("[u8; 3]", "[u16; 3]"))[0]["message"].as_str().unwrap().contains("u16")
    );
    editor.edit("größe.df", PART);
    for (end, _) in MAIN.char_indices().step_by(3) {
        let half = (IN_MAIN.0, &*format!("{}^", &MAIN[..end]));
        editor.edit(half.0, &MAIN[..end]);
        ["completion", "hover", "definition"]
            .into_iter()
            .for_each(|method| drop(editor.at(method, IN_MAIN, half.1, "").unwrap()));
    }
    editor.stop();
}

#[test]
fn definitions_references_and_hovers_reach_into_included_files() {
    let mut editor = Editor::start();
    for (marked, (file, text), declared) in [
        ("source Les^en", IN_MAIN, "^Lesen"),
        ("-> eins.^Paar", IN_PART, "^Paar"),
        ("-> ^eins.Paar", IN_MAIN, "^eins"),
        ("u8; ^SIZE", IN_MAIN, "^SIZE"),
        ("instance S^ieb", IN_PART, "^Sieb"),
        ("zwei.Ist^Groß", IN_PART, "^IstGroß"),
        ("\"grö^ße", IN_PART, "^module"),
    ] {
        let found = editor.at("definition", IN_MAIN, marked, "").unwrap();
        assert_eq!(
            (&found["uri"], &found["range"]["start"]),
            (&editor.uri(file).into(), &position(text, declared)),
            "{marked}"
        );
    }
    assert_eq!(editor.at("references", IN_PART, "abstract ^Raus", "").unwrap().as_array().unwrap().len(), 5);
    let hover =
        editor.at("hover", IN_MAIN, "eins.Pa^ar", "").unwrap()["contents"]["value"].as_str().unwrap().to_owned();
    for part in [
        "fn paar(&self, x: &[u8; 3], seen: &mut Option<u8>,",
        "`eins.Paar` fires 6 times in a period.",
        "`zwei.Paar` fires 2 times",
        "Nimmt **drei**.",
    ] {
        assert!(hover.replace("(\n    ", "(").replace("\n    ", " ").contains(part), "{hover}");
    }
    for (marked, code) in [
        ("u8; ^SIZE", "const SIZE: usize = 2;"),
        ("state ^n", "pub n: u8"),
        ("zwei.^IstGroß", "fn ist_groß(&self, x: u8) -> bool"),
    ] {
        assert_eq!(
            editor.at("hover", IN_MAIN, marked, "").unwrap()["contents"]["value"],
            format!("```rust\n{code}\n```")
        );
    }
    editor.stop();
}

#[test]
fn a_rename_changes_every_use_or_is_refused() {
    let mut editor = Editor::start();
    for (place, marked, old) in [
        (IN_MAIN, "source ^Lesen", "Lesen"),
        (IN_PART, "node ^Paar", "Paar"),
        (IN_PART, "^Raus", "Raus"),
        (IN_MAIN, "^zwei", "zwei"),
        (IN_PART, "^seen", "seen"),
        (IN_MAIN, "^Sieb", "Sieb"),
        (IN_MAIN, "^SIZE", "SIZE"),
        (IN_PART, "^IstGroß", "IstGroß"),
    ] {
        let changes = &editor.at("rename", place, marked, "Neué").unwrap()["changes"];
        [IN_MAIN, IN_PART]
            .into_iter()
            .for_each(|(file, text)| assert_eq!(apply(text, &changes[editor.uri(file)]), text.replace(old, "Neué")));
    }
    for (marked, name, why) in [
        ("exclusive ^seen", "next", "declared twice"),
        ("node ^Paar", "a b", "not a name"),
        ("stream ^x", "y", "dfc renames nodes"),
    ] {
        let refusal = editor.at("rename", IN_PART, marked, name).unwrap_err();
        assert!(refusal.contains(why), "{refusal}");
    }
    editor.stop();
}

#[test]
fn a_rename_misses_nothing_in_a_faulty_statement_a_format_string_or_a_file_that_has_changed() {
    let mut editor = Editor::start();
    editor.edit("flow.df", &format!("{MAIN} zwei.Raus : [format!(\"{{SIZE}}\").is_empty()] = drop; final Lesen ->"));
    for (marked, why) in [("node ^Lesen", "syntax error"), ("const ^SIZE", "format string")] {
        assert!(editor.at("rename", IN_MAIN, marked, "Neu").unwrap_err().contains(why));
    }
    editor.edit("flow.df", MAIN);
    let moved = format!("\n\n{PART}");
    editor.folder.write("größe.df", &moved);
    let changes = &editor.at("rename", IN_MAIN, "eins.^Paar", "Neu").unwrap()["changes"];
    assert_eq!(apply(&moved, &changes[editor.uri("größe.df")]), moved.replace("Paar", "Neu"));
    editor.stop();
}

#[test]
fn completion_knows_its_place_and_formatting_gives_the_style() {
    let mut editor = Editor::start();
    for (typed, wanted, unwanted) in [
        ("final Lesen -> eins.^", "eins.Paar", "SIZE"),
        ("handle error Lesen -> ^", "stop", "SIZE"),
        ("no^", "node", "grün"),
        ("node Neu (gr^", "grün", "Lesen"),
        ("node Neu (a: [u8; ^", "SIZE", "Lesen"),
        ("node Neu (state ^", "n", "grün"),
        ("node Neu (guard ^", "eins.seen", "n"),
        ("instance ^", "Sieb", "Lesen"),
        ("aggregate Neu (t: u64) at t in ^", "ms", "late"),
        ("aggregate Neu (t: u64) at t in ms ^", "every", "ms"),
        ("node Neu (batch t: Vec<u8> ^", "upto", "every"),
        ("X : [^", "grün", "Lesen"),
        ("module Mehr begin node Innen () => (); Innen -> ^", "Innen", "Lesen"),
    ] {
        let text = format!("{MAIN}{}", typed.replace('^', ""));
        editor.edit("flow.df", &text);
        let items = editor.at("completion", ("flow.df", &text), &format!("drop;\n{typed}"), "").unwrap();
        let has = |label: &str| items.as_array().unwrap().iter().any(|item| item["label"] == label);
        assert!(has(wanted) && !has(unwanted), "{typed}: {items}");
    }
    let messy = "/* 😀 */\r\nnode Ä()=>();initial Ä; // no^";
    editor.edit("flow.df", messy);
    assert_eq!(editor.at("completion", ("flow.df", messy), "// no^", "").unwrap(), json!([]));
    let edits = editor.at("formatting", ("flow.df", messy), "^", "").unwrap();
    assert_eq!(apply(messy, &edits), "/* 😀 */\r\nnode Ä () => ();\r\ninitial Ä; // no^\r\n");
    editor.stop();
}

#[test]
fn a_hover_has_the_clauses_about_time() {
    let (mut editor, place) = (Editor::start(), ("flow.df", crate::time::FLOW));
    editor.edit(place.0, place.1);
    for (marked, clauses) in [
        ("& Vi^sit", "Time: at ts in ms idle 30s until at first + 100 with the watermark of Sale."),
        ("-> L^og", "within 30s"),
        ("-> St^ore", "batch upto 100 within 200ms"),
        ("1s Ch^eck", "fn check(&self)"),
    ] {
        let hover = editor.at("hover", place, marked, "").unwrap();
        assert!(hover["contents"]["value"].as_str().unwrap().contains(clauses), "{hover}");
    }
    let gap = "const GAP: std::time::Duration = std::time::Duration::from_secs(9);\n";
    let named =
        ["5s", "9s", "1min", "30s", "200ms", "1s"].iter().fold(place.1.to_owned(), |text, it| text.replace(it, "GAP"));
    let text = format!("{gap}{named}");
    editor.edit(place.0, &text);
    let found = editor.at("references", (place.0, &text), "const G^AP", "").unwrap();
    assert_eq!(found.as_array().unwrap().len(), text.matches("GAP").count(), "{found}");
    editor.stop();
}

#[test]
fn an_instance_leads_to_its_original_also_in_a_library() {
    let (mut editor, place) = (Editor::start(), ("flow.df", crate::parts::FLOW));
    assert_eq!(editor.edit(place.0, place.1), [] as [Value; 0]);
    let found = editor.at("definition", place, "= Sc^ale", "").unwrap();
    assert_eq!(found["range"]["start"], position(place.1, "node ^Scale"));
    let found = editor.at("definition", place, "io::It^ems", "").unwrap();
    let path = url::Url::parse(found["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
    assert_eq!(found["range"]["start"], position(&std::fs::read_to_string(path).unwrap(), "source ^Items"));

    for (marked, old) in [("node ^Scale", "Scale"), ("-> ^Band", "Band"), ("= ^Twice", "Twice")] {
        let changes = &editor.at("rename", place, marked, "Other").unwrap()["changes"];
        assert_eq!(apply(place.1, &changes[editor.uri(place.0)]), place.1.replace(old, "Other"));
    }
    editor.at("rename", place, "io::^Items", "Other").unwrap_err();

    let typed = format!("{}node More = io::", place.1);
    editor.edit(place.0, &typed);
    let items = editor.at("completion", (place.0, &typed), "More = io::^", "").unwrap();
    assert!(items.as_array().unwrap().iter().any(|item| item["label"] == "io::Lines"), "{items}");
    editor.stop();
}
