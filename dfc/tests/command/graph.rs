use std::process::Command;

use crate::{Folder, workspace};

const HOSTILE: &str = r#"/// </text></title><script>alert("docs")</script> & \N \\ ]]>
node Read () => (name: String);
node Keep (name: &str) => ();
source Read -> Pick;
Pick : [name == "</text>\"\\&lt;`*#1;"] = Keep;
Pick : [*] = drop;
"#;
const TEST: &str = r#"[name == "</text>\"\\&lt;`*#1;"]"#;

/// The text of each element with this name.
pub fn texts(svg: &str, element: &str) -> Vec<String> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..roxmltree::ParsingOptions::default() };
    let document = roxmltree::Document::parse_with_options(svg, options).unwrap();
    document
        .descendants()
        .filter(|node| node.has_tag_name(element))
        .map(|node| node.text().unwrap_or_default().to_owned())
        .collect()
}

fn of_example(path: &str, options: &str) -> String {
    let folder = Folder::with_flow(std::fs::read(workspace().join(path)).unwrap());
    folder.dfc(&format!("graph flow.df {options}"), 0).0
}

#[test]
fn a_picture_shows_splays_failures_choices_rates_queues_modules_and_stages() {
    let expected: [(_, _, &[&str]); 5] = [
        (
            "examples/weblog/src/weblog.df",
            "--threads",
            &["error", "segment", "state bad", "stage 2, parallel", "stage 3, ordered"],
        ),
        ("benches/src/flows/resample.df", "", &["× 147", "× 40", "queue of 210, delay 31"]),
        ("tests/flows/modules.df", "", &["left: Twice", "first: Filter", "[IsOdd]", "[*]", "drop"]),
        (
            "tests/flows/persisted.df",
            "--cluster",
            &["persisted", "5 partitions by hash", "final Words", "stage 2, home"],
        ),
        ("tests/flows/gathers.df", "", &["gathered", "join"]),
    ];
    for (path, options, wanted) in expected {
        let found = texts(&of_example(path, options), "text");
        assert!(wanted.iter().all(|text| found.iter().any(|own| own == text)), "{path}: {found:?}");
    }
    let weblog = of_example("examples/weblog/src/weblog.df", "");
    assert_eq!(
        ["arrow splay", "arrow failure", "arrow"].map(|class| weblog.matches(&format!("class=\"{class}\"")).count()),
        [1, 1, 4]
    );
    assert_eq!(
        weblog.replace("flow.df", "weblog.df"),
        std::fs::read_to_string(workspace().join("docs/weblog.svg")).unwrap(),
        "draw the README's picture again"
    );
}

#[test]
fn stop_is_drawn_and_formatted_as_drop_is() {
    let flow = "module M begin node In () => () ! E; handle error In -> SINK; end instance M m;
        node A () => (id: u8); node B () => (id: u8); node join(id) J (id: u8) => () ! dfc_runtime::Error;
        node C () => () ! E; door A -> J & C & m.In; door B -> J;
        handle error J->SINK; handle error C -> Why; Why : [error.is_fatal()] = SINK; Why : [*] = drop;";
    for call in ["graph flow.df --format mermaid", "graph flow.df --format dot", "fmt flow.df"] {
        let [with_drop, with_stop] = ["drop", "stop"].map(|sink| {
            let folder = Folder::with_flow(flow.replace("SINK", sink));
            folder.dfc(call, 0).0 + &folder.read("flow.df")
        });
        assert_eq!(with_stop.matches("stop").count(), if call.starts_with("fmt") { 3 } else { 6 }, "{with_stop}");
        assert_eq!(with_stop.replace("stop", "drop"), with_drop);
    }
}

#[test]
fn every_test_flow_is_drawn_with_each_of_its_nodes() {
    for path in dfc::tools::flows_in(&workspace().join("tests/flows"), &["df", "flux"]) {
        let (compiler, source) = (dfc::Compiler::new(), dfc::Source::read(&path).unwrap());
        let svg = dfc::tools::Picture::new(&compiler, &source).unwrap().0.write(dfc::tools::Format::Svg, None).unwrap();
        let tooltips = texts(&svg, "title");
        let mut nodes = compiler.explain(&source).unwrap().value.repetitions.into_iter();
        assert!(
            nodes.all(|(node, _)| tooltips.iter().any(|tooltip| tooltip.starts_with(&format!("{node} (")))),
            "{}",
            path.display()
        );
    }
}

#[test]
fn a_faulty_flow_is_drawn_with_its_fault_marked() {
    let nodes = "node A () => (x: u8); node B (y: u8) => (); node join J (x: u8, stream z: u8) => (z: u8);";
    for (wiring, fault) in [
        ("source A -> B;", "no field `y`"),
        ("source A -> Gone; node (", "no node is named `Gone`"),
        ("source A -> J -> J;", "this cycle starves"),
    ] {
        let folder = Folder::with_flow(format!("{nodes}\n{wiring}"));
        let stderr = folder.dfc("graph flow.df -o flow.svg", 1).1;
        let svg = folder.read("flow.svg");
        assert!(
            stderr.contains("error")
                && svg.contains("box faulty")
                && texts(&svg, "text").iter().any(|text| text.contains(fault)),
            "{stderr}"
        );
        assert!(folder.dfc("graph flow.df --format dot", 1).0.contains("penwidth=3"));
    }
}

#[test]
fn wiring_that_lacks_its_semicolon_is_drawn() {
    let folder = Folder::with_flow("node A () => (); node B () => ();\nsource A -> B\nB -> C");
    assert_eq!(folder.dfc("graph flow.df --format dot", 1).0.matches(" -> ").count(), 2);
}

#[test]
fn where_many_arrows_are_long_the_longest_name_their_target() {
    let nodes = (1..40).map(|n| format!("node N{n} () => () !; N{} -> N{n}; handle error N{n} -> Log;", n - 1));
    let folder =
        Folder::with_flow(nodes.collect::<Vec<_>>().concat() + "node N0 () => (); node Log () => (); source N0;");
    let svg = folder.dfc("graph flow.df", 0).0;
    assert_eq!(svg.matches("class=\"arrow failure\"").count(), 39);
    assert_eq!(texts(&svg, "text").iter().filter(|text| *text == "to Log").count(), 14);
}

#[test]
fn what_a_flow_says_stays_text() {
    let folder = Folder::with_flow(HOSTILE.replacen('\n', "\u{1}\n", 1));
    let svg = folder.dfc("graph flow.df", 0).0;
    assert!(texts(&svg, "text").contains(&TEST.to_owned()) && texts(&svg, "script").is_empty());
    assert!(
        texts(&svg, "title")
            .iter()
            .any(|title| title.contains(r#"</text></title><script>alert("docs")</script> & \N \\ ]]>"#))
    );
    let mermaid = folder.dfc("graph flow.df --format mermaid", 0).0;
    assert!(
        mermaid.contains(
            r##"|"#91;name #61;#61; #34;#60;#47;text#62;#92;#34;#92;#92;#38;lt#59;#96;#42;#35;1#59;#34;#93;"|"##
        ),
        "{mermaid}"
    );
}

#[test]
fn a_diagram_that_is_too_large_for_mermaid_gets_a_warning() {
    for (edges, padding, warning) in [(500, 0, ""), (501, 0, "501 edges"), (300, 160, "more than 50000 unless")] {
        let names: Vec<String> = (0..edges).map(|number| format!("N{number}{}", "x".repeat(padding))).collect();
        let nodes: String = names.iter().flat_map(|name| ["node ", name, " () => ();"]).collect();
        let folder = Folder::with_flow(format!("node A () => (); {nodes} initial A -> {};", names.join(" & ")));
        let (diagram, stderr) = folder.dfc("graph flow.df --format mermaid", 0);
        assert_eq!(diagram.matches("-->").count(), edges);
        assert!(stderr.contains(warning) && stderr.is_empty() == warning.is_empty(), "{stderr}");
        assert_eq!(folder.dfc("graph flow.df --format dot", 0).1, "");
    }
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_reads_the_same_text() {
    let folder = Folder::with_flow(HOSTILE);
    folder.dfc("graph flow.df -o flow.dot", 0);
    let output = Command::new("dot").args(["-Tsvg", "flow.dot"]).current_dir(&folder.0).output().unwrap();
    assert!(
        output.stderr.is_empty() && texts(str::from_utf8(&output.stdout).unwrap(), "text").contains(&TEST.to_owned())
    );
}

#[test]
fn a_large_flow_is_offered_dot_and_no_other_file_is_replaced() {
    let chain = |count: usize| {
        (1..count).map(|n| format!("node N{n} () => (); N{} -> N{n};", n - 1)).collect::<Vec<_>>().concat()
            + "node N0 () => (); source N0;"
    };
    let folder = Folder::with_flow(chain(601));
    assert!(folder.dfc("graph flow.df", 2).1.contains("at most 600 and 1200: write `--format dot`"));
    assert_eq!(folder.dfc("graph flow.df --format dot", 0).0.matches(" -> ").count(), 600);
    folder.write("flow.df", chain(3));
    folder.write("mine.svg", "<svg/>");
    ["mine.svg", "flow.df --format svg", "flow.png", "flow.html"]
        .iter()
        .for_each(|output| drop(folder.dfc(&format!("graph flow.df -o {output}"), 2)));
    ["flow.svg", "flow.svg --threads", "flow.svg --format mermaid", "flow.svg"]
        .iter()
        .for_each(|output| drop(folder.dfc(&format!("graph flow.df -o {output}"), 0)));
    assert_eq!((folder.read("mine.svg"), folder.files()), ("<svg/>".to_owned(), 3));
}

/// In format 1, which every later dfc has to read.
const PROFILE: &str = r#"{"dfc_profile":1,"flow":"flow.df",
"nodes":[{"name":"Read","firings":1001,"failures":0,"nanoseconds":2000},{"name":"Keep","firings":900,"failures":0,"nanoseconds":8000}],
"edges":[{"from":"Read","to":"Pick","events":1000},{"from":"Pick","to":"Keep","events":900}],
"queues":[{"node":"Keep","field":"</td><script>alert(1)</script>","capacity":4,"peak":3}]}"#;

#[test]
fn a_page_names_the_stage_that_limits_the_speed_up() {
    let folder = Folder::with_flow(HOSTILE);
    folder.write("profile.json", PROFILE);
    let page = folder.dfc("graph flow.df --profile profile.json", 0).0;
    assert!(page.contains("stage 3 limits the speed-up to 1.2 times. It has 80.0% of the time"), "{page}");
    assert_eq!([page.matches("class=\"arrow hot\"").count(), page.matches("<script>").count()], [2, 1]);
    for faulty in [
        PROFILE.replace("Keep", "Other"),
        PROFILE.replace(r#""to":"Pick""#, r#""to":"Keep""#),
        PROFILE.replace(":1,", ":2,"),
        "{}".to_owned(),
    ] {
        folder.write("profile.json", faulty);
        folder.dfc("graph flow.df --profile profile.json", 2);
    }
}

#[test]
fn a_page_takes_the_profile_of_a_flow_with_stop() {
    let folder = Folder::with_flow("node A () => () ! std::io::Error; initial A; handle error A -> stop;");
    let nodes =
        ["A", "stop"].map(|name| serde_json::json!({ "name": name, "firings": 1, "failures": 0, "nanoseconds": 5 }));
    let edges = serde_json::json!([{ "from": "A", "to": "stop", "events": 1 }]);
    let profile =
        serde_json::json!({ "dfc_profile": 1, "flow": "flow.df", "nodes": nodes, "edges": edges, "queues": [] });
    folder.write("profile.json", profile.to_string());
    let page = folder.dfc("graph flow.df --profile profile.json", 0).0;
    assert!(page.contains(">stop</text>") && page.contains("100.0%"), "{page}");
}

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_the_page_loads_nothing_and_its_table_sorts() {
    let folder = Folder::with_flow(HOSTILE);
    folder.write("profile.json", PROFILE);
    folder.dfc("graph flow.df --profile profile.json -o page.html", 0);
    let driver = r#"<script>
        const table = document.querySelector("table"), seen = [];
        const order = () => [...table.tBodies[0].rows].map((row) => row.cells[0].textContent).join("+");
        seen.push(order());
        for (const column of [1, 1, 0, 0]) { table.tHead.querySelectorAll("button")[column].click(); seen.push(order()); }
        seen.push(getComputedStyle(document.querySelector(".hot")).stroke, document.querySelectorAll("[src], [href]").length, document.scripts.length);
        seen.push(document.querySelectorAll("table")[1].tBodies[0].rows[0].cells[0].textContent.length);
        document.title = seen.join(" ");
        </script>"#;
    folder.write("page.html", folder.read("page.html").replace("</body>", driver));
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    // Chromium does not start as root with its sandbox.
    chromium.args((Command::new("id").arg("-u").output().unwrap().stdout == b"0\n").then_some("--no-sandbox"));
    let output = chromium
        .args(["--user-data-dir=browser", "--dump-dom"])
        .arg(folder.0.path().join("page.html"))
        .current_dir(&folder.0)
        .output()
        .unwrap();
    let page = String::from_utf8(output.stdout).unwrap();
    assert!(
        page.contains("<title>Keep+Read Read+Keep Keep+Read Keep+Read Read+Keep rgb(124, 58, 237) 0 2 35</title>"),
        "{page}"
    );
}
