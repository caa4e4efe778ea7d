//! Snapshots of the code for each flow in `flows/`. `run/` compiles and runs the same code.

use std::fmt::Write;
use std::fs;

use dfc::{Compiler, Schedule, Source};
use dfc_tests::workspace;

/// The flows whose snapshots show `Flow` itself, which is much the same in all.
const WHOLE: [&str; 2] = ["entries", "errors"];

#[test]
fn snapshots() {
    for entry in fs::read_dir(workspace().join("tests/flows")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let source = Source::read(&path).unwrap();
        let compiler =
            Compiler::new().schedule(if name == "blocks" { Schedule::Blocks } else { Schedule::Fast }).clone();
        let mut rust = compiler.to_rust(&source).unwrap().value;
        if !WHOLE.contains(&name) {
            let (start, end) =
                (rust.find("    /// A runnable instance of the flow").unwrap(), rust.find("    impl Memory").unwrap());
            let end = rust[..end].rfind("    struct Memory").unwrap();
            rust.replace_range(start..end, "    // ... `Flow` ...\n\n");
        }
        write!(rust, "\n{}", compiler.explain(&source).unwrap().value).unwrap();
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false, snapshot_path => "generated" }, {
            insta::assert_snapshot!(name, rust);
        });
    }
}

#[test]
fn snapshots_with_threads() {
    let source = |name: &str| Source::read(workspace().join(format!("tests/flows/{name}.df"))).unwrap();
    let rust = Compiler::new().threads().to_rust(&source("inputs")).unwrap().value;
    let mut text = rust[rust.find("    ::dfc_runtime::require_threads").unwrap()..].to_owned();
    for name in ["every_kind", "overlap", "borrows", "gathers", "joins", "feedback", "keyed", "bank"] {
        let explanation = Compiler::new().threads().explain(&source(name)).unwrap().value.to_string();
        write!(text, "\n{name}\n{}", &explanation[explanation.find("stage 1").unwrap()..]).unwrap();
    }
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false, snapshot_path => "generated" }, {
        insta::assert_snapshot!("threads", text);
    });
}

#[test]
fn snapshot_of_a_source_in_pieces() {
    let explain = |path: &str| {
        let source = dfc_tests::source_with_std(&fs::read_to_string(workspace().join(path)).unwrap());
        let explanation = Compiler::new().threads().explain(&source).unwrap().value.to_string();
        (source, format!("\n{path}\n{}", &explanation[explanation.find("stage 1").unwrap()..]))
    };
    let (source, stages) = explain("examples/stations/src/stations.df");
    let others = ["blocks", "csv", "pairs"].map(|name| explain(&format!("tests/tests/parts/flows/{name}.df")).1);
    let text = Compiler::new().threads().to_rust(&source).unwrap().value + &stages + &others.concat();
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false, snapshot_path => "generated" }, {
        insta::assert_snapshot!("pieces", text);
    });
}

#[test]
fn another_executor_changes_nothing_in_run() {
    for name in ["chain", "bank", "keyed", "hot", "guards", "held"] {
        let source = Source::read(workspace().join(format!("tests/flows/{name}.df"))).unwrap();
        let [plain, threaded] = [&*Compiler::new().schedule(Schedule::Fast), Compiler::new().threads()]
            .map(|it| it.to_rust(&source).unwrap().value);
        let routines = |rust: &str| {
            let rest = &rust[rust.find("impl<N: Nodes> Events<").unwrap()..];
            rest[..rest.find("\n    }\n").unwrap()].to_owned()
        };
        assert_eq!(routines(&plain), routines(&threaded), "{name}");
    }
}

#[test]
fn snapshots_for_a_cluster() {
    let source = |name: &str| Source::read(workspace().join(format!("tests/flows/{name}.df"))).unwrap();
    let rust = Compiler::new().cluster().to_rust(&source("persisted")).unwrap().value;
    let mut text = rust[rust.find("    impl<N: Nodes> Counted").unwrap()..].to_owned();
    for name in ["persisted", "shuffles", "spread", "keyed"] {
        let explanation = Compiler::new().cluster().explain(&source(name)).unwrap().value.to_string();
        write!(text, "\n{name}\n{}", &explanation[explanation.find("cluster stage 1").unwrap()..]).unwrap();
    }
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false, snapshot_path => "generated" }, {
        insta::assert_snapshot!("cluster", text);
    });
}

#[test]
fn how_a_file_was_saved_or_where_it_is_makes_no_difference() {
    for entry in fs::read_dir(workspace().join("tests/flows")).unwrap() {
        let clean = fs::read_to_string(entry.unwrap().path()).unwrap();
        let compile = |folder: &str, text: &str| {
            Compiler::new().to_rust(&Source::new(&format!("{folder}/flow.df"), text)).unwrap().value
        };
        let variants = [
            format!("\u{feff}{clean}"),
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.trim_end().to_owned(),
            clean.replace(";\n", "; \t\n"),
            clean.replace(" => ", "\t=>\u{a0}"),
        ];
        let expected = compile("else", &clean);
        for variant in variants {
            assert_eq!(compile("/some/where", &variant), expected);
        }
        assert_eq!(without_lines(&compile("", &clean.replace(";\n", ";\n\n"))), without_lines(&expected));
    }
}

#[test]
fn the_oflux_lookup_compiles_as_it_stands() {
    let flow = "Node Lookup (const char * type) => /*splay*/ (int id);\nNode Miss (const char *) => ();\nhandle error Lookup -> Miss;\n";
    let rust = dfc::to_rust(flow).unwrap().split_whitespace().collect::<String>();
    assert!(
        rust.contains("fnlookup(&self,r#type:&str,out:&mutimplSplay<i32>,)->Result<(),::dfc_runtime::Error>;"),
        "{rust}"
    );
    assert!(rust.contains("fnmiss(&self,field_1:&str);"));
}

#[test]
fn c_types_become_their_rust_equivalents() {
    let inputs = [
        ("unsigned", "u32"),
        ("long unsigned int", "u64"),
        ("long long", "i64"),
        ("short", "i16"),
        ("unsigned char", "u8"),
        ("char", "i8"),
        ("size_t", "usize"),
        ("std::int16_t", "i16"),
        ("float", "f32"),
        ("char *", "String"),
        ("char const *", "&str"),
        ("const std::string &", "&str"),
        ("std::string", "String"),
        ("void *", "()"),
        ("const Thing *", "Thing"),
        ("const std::vector<std::pair<int, std::string> > &", "&std::vec::Vec<(i32, String)>"),
        ("Thing &", "&mut Thing"),
        ("const ns::Box<ns::Pair<int, double> > &", "&ns::Box<ns::Pair<i32, f64>>"),
    ];
    for (c, rust) in inputs {
        let generated = dfc::to_rust(&format!("node A ({c} x) => ();")).unwrap();
        assert!(generated.contains(&format!("fn a(&self, x: {rust});")), "{c}:\n{generated}");
    }
}

/// Generated code without its layout, and without the numbers of the flow's lines.
fn without_lines(rust: &str) -> String {
    let pieces = rust.split("flow.df:").map(|piece| piece.trim_start_matches(|it: char| it.is_ascii_digit()));
    pieces.flat_map(str::split_whitespace).collect()
}
