//! What an instrumented build measures.

use std::io::{Read, Seek};
use std::ops::Range;
use std::time::Duration;

use dfc_runtime::{Cluster, Splay, Threads};
use dfc_tests::Joined;
use serde_json::{Value, json};

mod flow {
    dfc_runtime::include_flow!("measured_threads");
}

const NAP: Duration = Duration::from_millis(20);

struct App;

impl flow::Nodes for App {
    fn next(&self, numbers: &mut Range<u32>) -> Option<u32> {
        numbers.next()
    }

    fn split(&self, n: u32, out: &mut impl Splay<flow::SplitOut>) {
        let mut levels = dfc_runtime::VArray::new();
        levels.push(7).unwrap();
        out.extend(
            [2 * n, 2 * n + 1].map(|at| flow::SplitOut {
                peak: flow::Peak { at, levels: levels.clone() },
                secret: Joined::default(),
            }),
        );
    }

    fn check(&self, peak: &flow::Peak, _: &Joined) -> Result<u32, String> {
        std::thread::sleep(NAP);
        if peak.at == 3 { Err("no \"3\"\n".to_owned()) } else { Ok(peak.at) }
    }

    fn note(&self, _: String) {}

    fn sum(&self, at: &[u32; 3], total: &mut u32) {
        *total += at.iter().sum::<u32>();
    }
}

fn new() -> flow::Flow<App> {
    flow::Flow::new(App, flow::State { numbers: 0..4, total: 0 })
}

fn read(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Value {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn every_executor_gives_the_counts_and_a_trace_of_each_firing() {
    for executor in 0..3 {
        let mut flow = new();
        let instruments = flow.instruments();
        instruments.start_trace();
        match executor {
            0 => flow.run(),
            1 => flow.run_threads(Threads::new(2).batch(1)),
            _ => flow.run_cluster(&Cluster::new(dfc_tests::free_ports(1), 0)),
        }
        .unwrap();
        let (profile, trace) =
            (read(|bytes| instruments.write_profile(bytes)), read(|bytes| instruments.write_trace(bytes)));
        let node = |name: &str| profile["nodes"].as_array().unwrap().iter().find(|node| node["name"] == name).unwrap();
        for (name, firings, failures) in
            [("Next", 5, 0), ("Split", 4, 0), ("Check", 8, 1), ("Note", 1, 0), ("Sum", 2, 0)]
        {
            assert_eq!((&node(name)["firings"], &node(name)["failures"]), (&firings.into(), &failures.into()));
            assert_eq!(
                trace["traceEvents"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|event| event["name"] == name && event["ph"] == "X")
                    .count(),
                firings
            );
        }
        assert!(profile["edges"].as_array().unwrap().contains(&json!({ "from": "Check", "to": "Sum", "events": 7 })));
        assert_eq!(profile["queues"], json!([{ "node": "Sum", "field": "at", "capacity": 3, "peak": 3 }]));
        // `Check` runs inside `Split`, whose time must leave it out.
        let [split, check] =
            ["Split", "Check"].map(|name| Duration::from_nanos(node(name)["nanoseconds"].as_u64().unwrap()));
        assert!(check >= 8 * NAP && split < check);
    }
}

#[test]
fn taps_are_chosen_while_the_flow_runs() {
    let (mut flow, mut output, mut text) = (new(), tempfile::tempfile().unwrap(), String::new());
    let instruments = flow.instruments();
    instruments.tap_into(output.try_clone().unwrap());
    flow.step().unwrap();
    ["Split->Check", " * -> Note"].into_iter().for_each(|edges| instruments.tap(edges).unwrap());
    flow.step().unwrap();
    instruments.untap("Split").unwrap();
    flow.run().unwrap();
    output.rewind().and_then(|()| output.read_to_string(&mut text)).unwrap();
    assert_eq!(
        text.lines().collect::<Vec<_>>(),
        [
            "Split -> Check: peak = Peak { at: 2, levels: [7] }, secret = <dfc_tests::probes::Joined>",
            "Split -> Check: peak = Peak { at: 3, levels: [7] }, secret = <dfc_tests::probes::Joined>",
            r#"Check -> Note: error = "no \"3\"\n""#
        ]
    );
    assert!(
        instruments
            .tap("Next -> Sum")
            .unwrap_err()
            .to_string()
            .contains("has no edge `Next -> Sum`. It has: Next -> Split,")
    );
}

#[test]
fn the_environment_asks_for_files_and_taps_and_a_plain_build_has_none_of_it() {
    let (flow, scratch) = (
        "node A () => (x: u8); node B (x: u8) => (); initial A -> B;",
        dfc_tests::Scratch::new(env!("CARGO_TARGET_TMPDIR"), "measured", "2024", "features = ['instrument']"),
    );
    assert!(!["meter", "nstrument"].iter().any(|word| dfc::to_rust(flow).unwrap().contains(word)));
    let rust = dfc::Compiler::new().instrument().to_rust(&dfc::Source::new("flow.df", flow)).unwrap().value;
    let main = "impl Nodes for () { fn a(&self) -> u8 { 7 } fn b(&self, _: u8) {} }
        fn main() {
            let mut flow = Flow::new((), State {});
            flow.run().unwrap();
            print!(\"{}\", std::fs::read_to_string(\"profile.json\").unwrap());
        }";
    scratch.write("src/main.rs", &format!("{rust}{main}"));
    scratch.write(
        ".cargo/config.toml",
        "[env]\nDFC_PROFILE = 'profile.json'\nDFC_TRACE = 'src/main.rs'\nDFC_TAP = 'A, C'",
    );
    for _ in 0..2 {
        let (stdout, stderr) = scratch.cargo("run");
        assert_eq!(stdout.parse::<Value>().unwrap()["nodes"][1]["firings"], 1);
        assert!(
            ["A -> B: x = 7\n", "has no edge `C`", "src/main.rs: it is another kind of file"]
                .iter()
                .all(|text| stderr.contains(text)),
            "{stderr}"
        );
    }
}

/// The test runs itself again with the variables set, because they hold for a whole process.
#[test]
fn each_flow_of_a_program_writes_files_of_its_own() {
    if std::env::var_os("DFC_PROFILE").is_some() {
        let with_numbers = |end| flow::Flow::new(App, flow::State { numbers: 0..end, total: 0 });
        with_numbers(0).run().unwrap();
        with_numbers(1).run_threads(2).unwrap();
        with_numbers(2).run_cluster(&Cluster::new(dfc_tests::free_ports(1), 0)).unwrap();
        let mut unfinished = with_numbers(9);
        (0..3).for_each(|_| _ = unfinished.step().unwrap());
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut program = std::process::Command::new(std::env::current_exe().unwrap());
    program.args(["--exact", "each_flow_of_a_program_writes_files_of_its_own"]).current_dir(&folder);
    let output = program.env("DFC_PROFILE", "profile.json").env("DFC_TRACE", "trace").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let file = |name: String| std::fs::read_to_string(folder.path().join(name)).unwrap().parse::<Value>().unwrap();
    let splits = |list: &Value| -> Vec<Value> {
        list.as_array().unwrap().iter().filter(|item| item["name"] == "Split").cloned().collect()
    };
    for (firings, number) in ["", "-2", "-3", "-4"].into_iter().enumerate() {
        assert_eq!(splits(&file(format!("profile{number}.json"))["nodes"])[0]["firings"], firings);
        assert_eq!(splits(&file(format!("trace{number}"))["traceEvents"]).len(), firings);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 8);
}
