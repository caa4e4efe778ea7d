//! `build`, `check`, `explain` and `stubs`.

use std::fs;
use std::time::{Duration, SystemTime};

use crate::Folder;

const FLOW: &str = "const N = 2;
node Read () => (text: String, row: [u8; N]);
node Keep (text: String) => ();
node Also = Keep;
source Read -> Keep & Also;
";

#[test]
fn builds_beside_the_flow_to_a_file_or_to_standard_output() {
    let folder = Folder::with_flow(FLOW);
    let rust = dfc::to_rust(FLOW).unwrap();
    assert_eq!(folder.dfc("build flow.df -o -", 0), (rust.clone(), String::new()));
    assert_eq!(folder.files(), 1);
    folder.dfc("build flow.df", 0);
    folder.dfc("build flow.df -o other.rs -D N=512", 0);
    assert_eq!(folder.read("flow.rs"), rust);
    assert_eq!(folder.read("other.rs"), rust.replace("usize = 2;", "usize = 512;"));
    assert_eq!(folder.files(), 3);
}

#[test]
fn output_is_written_only_when_it_changes_and_never_after_an_error() {
    let folder = Folder::with_flow(FLOW);
    folder.dfc("build flow.df", 0);
    let (path, long_ago) = (folder.0.path().join("flow.rs"), SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30));
    fs::File::options().write(true).open(&path).unwrap().set_modified(long_ago).unwrap();
    let is_untouched = || fs::metadata(&path).unwrap().modified().unwrap() == long_ago;

    folder.write("flow.df", format!("// A comment.\n{FLOW}"));
    folder.dfc("build flow.df", 0);
    folder.write("flow.df", FLOW.replace("Keep &", "Kept &"));
    assert!(folder.dfc("build flow.df", 1).1.contains("--> flow.df:5:16"));
    assert!(is_untouched());

    folder.write("flow.df", FLOW.replace('2', "3"));
    folder.dfc("build flow.df", 0);
    assert!(!is_untouched());
}

#[test]
fn nothing_but_its_own_output_is_replaced() {
    let folder = Folder::with_flow(FLOW);
    folder.write("flow.rs", "fn mine() {}");
    assert_eq!(folder.dfc("build flow.df", 2).1, "error: flow.rs was not written by dfc, so it is not replaced\n");
    folder.dfc("build flow.df -o flow.df", 2);
    folder.dfc("build flow.df -o .", 2);
    assert_eq!((folder.read("flow.rs").as_str(), folder.read("flow.df").as_str()), ("fn mine() {}", FLOW));

    folder.write("flow.flux", FLOW);
    assert_eq!(
        folder.dfc("build flow.flux", 2).1,
        "error: flow.flux and flow.df would both be built to flow.rs: choose a file with -o\n"
    );
}

#[test]
fn warnings_fail_a_check_only_if_they_are_denied() {
    let folder = Folder::with_flow(format!("{FLOW}node Idle () => ();"));
    assert!(folder.dfc("check flow.df", 0).1.starts_with("warning: nothing reaches `Idle`"));
    assert!(folder.dfc("check --deny-warnings flow.df", 1).1.starts_with("error: nothing reaches `Idle`"));
    assert_eq!(folder.files(), 1);
}

#[test]
fn a_wrong_call_exits_with_2() {
    let folder = Folder::with_flow(FLOW);
    for call in [
        "",
        "bulid flow.df",
        "build",
        "check missing.df",
        "check .",
        "check flow.df -D N",
        "check flow.df -D N=-1",
        "check flow.df -D N=4M",
        "build flow.df -o no/where.rs",
    ] {
        assert_ne!(folder.dfc(call, 2).1, "");
    }
    assert_eq!(
        folder.dfc("check flow.df -D n=1", 2).1,
        "error: cannot define `n`: the flow has no such `const`; did you mean `N`?\n"
    );
    assert_eq!(folder.dfc("stubs flow.df --module a-b", 2).1, "error: `a-b` is not the path of a Rust module\n");
    assert_eq!(folder.dfc("--version", 0).0, format!("dfc {}\n", env!("CARGO_PKG_VERSION")));
    assert!(folder.dfc("--help", 0).0.contains("explain"));
}

#[test]
fn a_file_that_is_not_utf8_is_named_as_such() {
    let stderr = Folder::with_flow(b"node A () => ();\r\n// caf\xe9\n").dfc("check flow.df", 1).1;
    assert!(
        stderr.starts_with("error: this file is not UTF-8\n --> flow.df:2:7") && stderr.contains("byte 0xE9"),
        "{stderr}"
    );
}

#[test]
fn the_schedule_decides_the_queues_and_no_alloc_refuses_a_heap() {
    let folder = Folder::with_flow(
        "node Read () => (x: u8); node Pair (stream x: &[u8; 2]) => (y: [u8; 3]); node Rest (stream y: &[u8; 2]) => ();
        source Read -> Pair -> Rest;",
    );
    let explain = |options| {
        folder.dfc(&format!("explain --json --no-alloc {options} flow.df"), 0).0.parse::<serde_json::Value>().unwrap()
    };
    let (fast, small) = (explain(""), explain("--schedule small"));
    assert_eq!(
        (&fast["order"], &small["order"]),
        (&"4(Read) 2(Pair) 3(Rest)".into(), &"2(Read) Pair Rest 2(Read) Pair 2(Rest)".into())
    );
    assert_eq!(fast["queues"][1], serde_json::json!({ "node": "Rest", "field": "y", "capacity": 6 }));
    assert_eq!((&small["queues"][0]["capacity"], &small["queues"][1]["capacity"]), (&2.into(), &4.into()));
    assert_eq!(small["latencies"], serde_json::json!([{ "node": "Rest", "inputs": { "Read": 2 } }]));
    assert!(Folder::with_flow(FLOW).dfc("check --no-alloc flow.df", 1).1.contains("`String` is on the heap"));
}

#[test]
fn explains_rates_after_a_merge_of_entries() {
    let nodes =
        "node S () => (x: u8); node T () => (x: u8); node M (x: u8) => (x: u8); node K (stream x: &[u8; 4]) => ();";
    let explain = |wiring| {
        let folder = Folder::with_flow(format!("{nodes} source S -> M -> K; {wiring}"));
        folder.dfc("explain --json flow.df", 0).0.parse::<serde_json::Value>().unwrap()
    };
    let flushed = explain("final T -> M;");
    assert_eq!(flushed["order"], "4(S) 4(M) K T");
    assert_eq!(flushed["latencies"], serde_json::json!([{ "node": "K", "inputs": { "M": 4 } }]));
}

#[test]
fn a_bound_survives_items_that_are_arrays_and_a_loop_that_does_not_branch() {
    let flow = |line| {
        Folder::with_flow(format!(
            "node S () => (v: VArray<[u8; 2], 3>); node A (stream v: &[u8; 2]) => (w: u8); node B (w: u8) => (w: u8);
            node K (gather w: &[u8]) => (); source S -> A -> C; C : [w > 1] = {line}; C : [*] = K;"
        ))
    };
    flow("B -> C").dfc("check --no-alloc flow.df", 0);
    assert!(flow("K & (B -> C)").dfc("check --no-alloc flow.df", 1).1.contains("`w` has no bound"));
}

#[test]
fn explains_as_json_and_prints_stubs() {
    let folder = Folder::with_flow(FLOW);
    let json: serde_json::Value = folder.dfc("explain --json flow.df", 0).0.parse().unwrap();
    let clone = serde_json::json!({ "node": "Keep", "field": "text", "type": "String", "reason": "a later branch needs it too", "line": 3 });
    assert_eq!(json["order"], "Read Keep Also");
    assert_eq!(json["repetitions"], serde_json::json!({ "Read": 1, "Keep": 1, "Also": 1 }));
    assert_eq!(json["queues"], serde_json::json!([]));
    assert_eq!(json["clones"], serde_json::json!([clone]));
    assert!(folder.dfc("explain flow.df", 0).0.starts_with("firing order:\n  Read Keep Also\n"));
    assert!(folder.dfc("stubs flow.df", 0).0.contains("fn read(&self) -> Option<flow::ReadOut> {"));
}

#[test]
fn messages_can_be_json() {
    let folder = Folder::with_flow(
        "node Ä () => (); initial Ä -> Öl;\n\tnode Oil () => () !; initial Oil; C : [\"\\\"</b>\" >] = drop;",
    );
    for command in ["check", "build"] {
        let (stdout, stderr) = folder.dfc(&format!("{command} flow.df --message-format json"), 1);
        let messages: Vec<serde_json::Value> = stdout.lines().map(|line| line.parse().unwrap()).collect();
        let place = serde_json::json!({ "file": "flow.df", "start": { "line": 1, "column": 31 }, "end": { "line": 1, "column": 33 }, "text": "" });
        assert_eq!(
            (&messages[0]["message"], &messages[0]["labels"][0], &*stderr),
            (&"no node is named `Öl`".into(), &place, "")
        );
        assert!(messages[1]["rendered"].as_str().unwrap().contains(r#"["\"</b>" >]"#));
    }
    let call: serde_json::Value = folder.dfc("check gone.df --message-format json", 2).0.parse().unwrap();
    assert_eq!(call["severity"], "error");
    folder.write("flow.df", "node A () => ();");
    assert!(folder.dfc("check flow.df --message-format json", 0).0.starts_with(r#"{"severity":"warning""#));
    folder.dfc("build flow.df -o - --message-format json", 2);
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let folder = Folder::with_flow("node A()=>();");
    folder.write("faulty.df", "initial A;");
    for (call, status) in [
        ("--help", 0),
        ("build flow.df -o -", 0),
        ("check flow.df", 0),
        ("check faulty.df", 1),
        ("check faulty.df --message-format json", 1),
        ("check gone.df", 2),
        ("completions bash", 0),
        ("explain flow.df", 0),
        ("fmt --check flow.df", 1),
        ("graph flow.df", 0),
        ("new app --git file:///", 0),
        ("stubs flow.df", 0),
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut dfc = std::process::Command::new(env!("CARGO_BIN_EXE_dfc"));
        dfc.args(call.split(' ')).current_dir(&folder.0).stdout(closed.try_clone().unwrap()).stderr(closed);
        assert_eq!(dfc.status().unwrap().code(), Some(status), "{call}");
    }
}

#[test]
#[cfg(unix)]
fn bash_completes_a_command() {
    let folder = Folder::with_flow("");
    folder.write("dfc.bash", folder.dfc("completions bash", 0).0);
    let script = "source dfc.bash; COMP_WORDS=(dfc gr); COMP_CWORD=1; _dfc dfc gr dfc; echo ${COMPREPLY[@]}";
    let output = std::process::Command::new("bash").args(["-c", script]).current_dir(&folder.0).output().unwrap();
    assert_eq!(output.stdout, b"graph\n");
}
