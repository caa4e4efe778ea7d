//! A program that is built again between two runs of its job. It is built to abort when it panics.

use std::path::Path;
use std::process::{Command, Stdio};

use dfc::{Compiler, Source};
use dfc_tests::Scratch;

const FLOW: &str = "node Next (state numbers: std::ops::Range<u64>) => (number: u64);
    node Scale (number: u64) => (number: u64);
    node Add (number: u64, state sum: u64) => ();
    node Show (state sum: u64) => (sum: u64);
    node Print (sum: u64) => ();
    source Next -> Scale -> Add;
    final Show -> Print;
    shuffle Add by hash(number) into 1 persist;";

/// Process 0 sends every event to process 1, and has to wait for room while that one ends.
const UNSTORED: &str = "node Next (state numbers: std::ops::Range<u64>) => (number: u64);
    node Add (number: u64, state sum: u64) => ();
    source Next -> Add;
    shuffle Add by range(number, [0]);";

/// Its arguments are the folder, the version or `-`, what it is to do, and two ports.
const MAIN: &str = r#"mod flow { include!("flow.rs"); }
    struct App { crashes: bool }
    impl flow::Nodes for App {
        fn next(&self, numbers: &mut std::ops::Range<u64>) -> Option<u64> { numbers.next() }
        fn scale(&self, number: u64) -> u64 { number * FACTOR }
        fn add(&self, number: u64, sum: &mut u64) { if self.crashes { std::process::exit(3) } *sum += number }
        fn show(&self, sum: &mut u64) -> u64 { *sum }
        fn print(&self, sum: u64) { print!("{sum} ") }
    }
    mod unstored { include!("unstored.rs"); }
    impl unstored::Nodes for App {
        fn next(&self, numbers: &mut std::ops::Range<u64>) -> Option<u64> { numbers.next() }
        fn add(&self, _: u64, _: &mut u64) { std::thread::sleep(std::time::Duration::from_millis(300)); std::process::exit(3) }
    }
    fn main() {
        let arguments: Vec<String> = std::env::args().skip(1).collect();
        let new = || {
            let mut flow = flow::Flow::new(App { crashes: arguments[2] == "crash" }, flow::State { numbers: 0..10, sum: [0] });
            let job = dfc_runtime::Job::new(&arguments[0], "sum");
            flow.set_job(if arguments[1] == "-" { job } else { job.version(&arguments[1]) });
            flow
        };
        let process = |index| new().run_cluster(&dfc_runtime::Cluster::new(&arguments[3..], index).secret("test"));
        if arguments[2].starts_with("lose") {
            let index = usize::from(arguments[2] == "lose 1");
            let mut flow = unstored::Flow::new(App { crashes: true }, unstored::State { numbers: 0..u64::MAX, sum: [0; 2] });
            let cluster = dfc_runtime::Cluster::new(&arguments[3..], index).secret("test");
            return print!("{}", flow.run_cluster(&cluster).unwrap_err());
        }
        let report = match &*arguments[2] {
            "cluster" => std::thread::scope(|scope| { scope.spawn(|| process(1).unwrap()); process(0) }),
            _ => new().run(),
        };
        print!("{}", if report.unwrap().is_resumed() { "resumed" } else { "anew" });
    }"#;

#[test]
#[ignore = "slow"]
fn another_build_starts_over_unless_it_has_the_same_version_and_none_needs_unwinding() {
    let temporary = env!("CARGO_TARGET_TMPDIR");
    let scratch = Scratch::with_all_features(temporary, "rebuilt", "2024", false);
    for (path, flow) in [("src/flow.rs", FLOW), ("src/unstored.rs", UNSTORED)] {
        scratch.write(path, &Compiler::new().cluster().to_rust(&Source::new("flow.df", flow)).unwrap().value);
    }
    let build = |factor: u64| {
        scratch.write("src/main.rs", &format!("const FACTOR: u64 = {factor}; {MAIN}"));
        scratch.cargo("rustc --bin rebuilt -- -C panic=abort -C strip=symbols");
    };
    let folders = tempfile::tempdir().unwrap();
    let run = |folder: &str, version: &str, action: &str| {
        let mut program = Command::new(Path::new(temporary).join("target/debug/rebuilt"));
        program.arg(folders.path().join(folder)).args([version, action]);
        let output = program.args(dfc_tests::free_ports(2).iter().map(u16::to_string)).output().unwrap();
        assert_eq!(output.status.code(), Some(if action == "crash" { 3 } else { 0 }), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    build(1);
    for (folder, version) in [("same", "-"), ("rebuilt", "-"), ("versioned", "1")] {
        run(folder, version, "crash");
    }
    assert_eq!(run("same", "-", "run"), "45 resumed");
    build(2);
    assert_eq!(run("rebuilt", "-", "run"), "90 anew");
    assert_eq!(run("versioned", "1", "run"), "45 resumed");
    assert_eq!(run("cluster", "1", "cluster"), "90 anew");

    let ports: Vec<_> = dfc_tests::free_ports(2).iter().map(u16::to_string).collect();
    let [survivor, lost] = ["lose 0", "lose 1"].map(|action| {
        let mut program = Command::new(Path::new(temporary).join("target/debug/rebuilt"));
        program.args(["-", "-", action]).args(&ports).stdout(Stdio::piped()).spawn().unwrap()
    });
    let [survivor, lost] = [survivor, lost].map(|child| child.wait_with_output().unwrap());
    assert_eq!((survivor.status.code(), lost.status.code()), (Some(0), Some(3)));
    assert!(String::from_utf8_lossy(&survivor.stdout).contains("lost process 1"), "{survivor:?}");
}
