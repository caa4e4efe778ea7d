//! dfc from the outside: crates that use it through `build.rs`, or include its output.

use std::fmt::Write;
use std::fs;

use dfc::{Compiler, Source};
use dfc_tests::{Scratch, workspace};

const TEMPORARY: &str = env!("CARGO_TARGET_TMPDIR");
const HELLO: &str = "node Hello () => ();\ninitial Hello;\n";
const MAIN: &str = r#"
    dfc_runtime::include_flow!("hello");
    impl Nodes for () { fn hello(&self) { println!("hello"); } }
    fn main() { Flow::new((), State {}).run().unwrap(); }"#;

fn with_build_script(name: &str, body: &str) -> Scratch {
    let scratch = Scratch::new(TEMPORARY, name, "2024", &Scratch::build_dependency());
    scratch.write("build.rs", &format!("fn main() -> Result<(), dfc::Error> {{ {body} }}"));
    scratch.write("src/main.rs", MAIN);
    scratch.write("src/hello.df", HELLO);
    scratch
}

#[test]
fn a_build_script_runs_again_exactly_when_its_flow_changes() {
    let scratch = with_build_script("rebuild", r#"dfc::Build::new().compile("src/hello.df")"#);
    assert_eq!(scratch.cargo("run").0, "hello\n");
    scratch.write("notes.txt", "not a flow");
    assert!(!scratch.cargo("build").1.contains("Compiling"));

    scratch.write("src/hello.df", "node Hello () => ();\n");
    let (stdout, stderr) = scratch.cargo("run");
    assert_eq!(stdout, "");
    assert!(stderr.contains("nothing reaches `Hello`") && stderr.contains("--> src/hello.df:1:6"), "{stderr}");

    scratch.write("src/hello.df", "node Hello () => ();\ninitial Helo;\n");
    let stderr = scratch.cargo_fails("build");
    assert!(stderr.contains("2 | initial Helo;\n") && stderr.contains("did you mean `Hello`?"), "{stderr}");
}

#[test]
fn a_build_script_watches_included_files_and_plugins() {
    let script = r#"dfc::Build::new().include("library").plugin("extra").compile("src/hello.df")"#;
    let scratch = with_build_script("included", script);
    scratch.write("src/hello.df", "include nodes.df\ninitial Hello;");
    scratch.write("library/nodes.df", "node Hello () => ();");
    scratch.write("library/extra.df", "");
    assert_eq!(scratch.cargo("run").0, "hello\n");
    assert!(!scratch.cargo("build").1.contains("Compiling"));
    for (file, text) in [
        ("library/extra.df", "node abstract One () => ...;"),
        ("library/nodes.df", "node Hello () => (); node abstract Two () => ...;"),
    ] {
        scratch.write(file, text);
        assert!(scratch.cargo("build").1.contains(&format!("--> {file}")));
    }
}

#[test]
fn a_build_script_runs_again_when_a_new_file_shadows_an_include_or_a_plugin() {
    let script = r#"dfc::Build::new().include("absent").include("library").plugin("extra").compile("src/hello.df")"#;
    let scratch = with_build_script("shadowed", script);
    scratch.write("src/hello.df", "include parts/nodes.df\ninitial Hello;");
    scratch.write("library/parts/nodes.df", "node Hello () => ();");
    scratch.write("library/extra.flux", "");
    assert_eq!(scratch.cargo("run").0, "hello\n");
    for (file, text) in [
        ("absent/parts/nodes.df", "node Hello () => (); node abstract One () => ...;"),
        ("src/parts/nodes.df", "node Hello () => (); node abstract Two () => ...;"),
        ("src/extra.df", "node abstract Three () => ...;"),
        ("extra", "node abstract Four () => ...;"),
    ] {
        // Only on Unix is the watch so exact that it can leave out the target folder.
        assert!(!cfg!(unix) || !scratch.cargo("build").1.contains("Compiling"), "before {file}");
        scratch.write(file, text);
        assert!(scratch.cargo("build").1.contains(&format!("--> {file}")), "after {file}");
    }
}

#[test]
fn without_a_heap_even_a_number_stays_where_it_is() {
    let flow =
        "node Read (state left: u8) => (x: u8); node Send (x: u8, state register: u8) => (); source Read -> Send;";
    let scratch = Scratch::new(TEMPORARY, "unmoved", "2024", "default-features = false");
    scratch.write("src/flow.rs", &Compiler::new().no_alloc().to_rust(&Source::new("flow.df", flow)).unwrap().value);
    let main = r#"mod flow;
        impl flow::Nodes for () {
            fn read(&self, left: &mut u8) -> Option<u8> { *left = left.checked_sub(1)?; Some(*left) }
            fn send(&self, _: u8, register: &mut u8) { println!("{register:p}"); }
        }
        fn main() {
            let mut flow = flow::Flow::new((), flow::State { left: 1, register: 0 });
            println!("{:p}", &flow.state().register);
            flow.run().unwrap();
        }"#;
    scratch.write("src/main.rs", main);
    let (stdout, _) = scratch.cargo("run");
    let (before, during) = stdout.trim().split_once('\n').unwrap();
    assert_eq!(before, during);
}

#[test]
fn a_faulty_flow_fails_the_build_even_if_the_script_ignores_it() {
    let scratch = with_build_script("ignored", r#"let _ = dfc::Build::new().compile("src/hello.df"); Ok(())"#);
    scratch.cargo("check");
    scratch.write("src/hello.df", "node Hello");
    assert!(scratch.cargo_fails("check").contains("src/hello.df did not compile"));
}

#[test]
fn two_flows_with_one_name_are_refused_until_one_is_renamed() {
    let script = |name| {
        format!(r#"dfc::Build::new().compile("src/hello.df")?; dfc::Build::new(){name}.compile("other/hello.df")"#)
    };
    let scratch = with_build_script("namesakes", &script(""));
    scratch.write("other/hello.df", &HELLO.replace("Hello", "Other"));
    assert!(scratch.cargo_fails("check").contains("src/hello.df and other/hello.df would both be `hello`"));

    scratch.write("build.rs", &format!("fn main() -> Result<(), dfc::Error> {{ {} }}", script(r#".name("other")"#)));
    scratch.write("src/main.rs", &format!(r#"{MAIN} mod a {{ mod b {{ dfc_runtime::include_flow!("other"); }} }}"#));
    assert_eq!(scratch.cargo("run").0, "hello\n");
}

#[test]
#[ignore = "slow"]
fn a_type_that_cannot_go_to_another_thread_is_named_with_its_node_and_field() {
    let flow = "use std::{cell::Cell, rc::Rc};
        node A (state seen: Rc<u8>) => (x: u8); node B (x: u8) => (shared: Rc<u16>, cell: Cell<u8>);
        node Lend (cell: &Cell<u8>) => (view: &Cell<u8>, ..); node C (shared: Rc<u16>, view: &Cell<u8>) => ();
        source A -> B -> Lend -> C;
        node Open () => (file: Plain); node detached Send (file: &Plain) => (); node Close (file: &Plain) => ();
        door Open -> Send & Close;";
    let rust = Compiler::new().threads().to_rust(&Source::new("flow.df", flow)).unwrap().value;
    let errors = |features| {
        let scratch = Scratch::new(TEMPORARY, "unsendable", "2024", features);
        scratch.write("src/lib.rs", &format!("{rust} pub struct Plain;"));
        scratch.cargo_fails("check")
    };
    let stderr = errors("features = ['threads']");
    for message in [
        "`A` uses state `seen` on any thread, but `Rc<u8>` is not `Send`",
        "field `shared` goes from `Lend` to `C` on another thread, but `Rc<u16>` is not `Send`",
        "field `view` goes from `Lend` to `C` on another thread, but `Cell<u8>` is not `Sync`",
        "`Send` needs its own copy of field `file`, because a later branch needs it too, but `Plain` is not `Clone`",
    ] {
        assert!(stderr.replace("std::rc::", "").replace("std::cell::", "").contains(message), "{message}\n{stderr}");
    }
    assert!(errors("").contains("it needs the `threads` feature of dfc-runtime"));

    let flow = "node A (state n: u8) => (line: String); node B (line: &str) => (cell: std::cell::RefCell<&str>);
        node C (cell: std::cell::RefCell<&str>, state seen: u8) => (); source A -> B -> C;";
    let scratch = Scratch::new(TEMPORARY, "unsendable", "2024", "features = ['threads']");
    scratch.write("src/lib.rs", &Compiler::new().threads().to_rust(&Source::new("flow.df", flow)).unwrap().value);
    let stderr = scratch.cargo_fails("check");
    assert!(
        stderr.split("\nerror").nth(1).unwrap().contains("flow.df:2, `cell` reaches `C` on another thread"),
        "{stderr}"
    );
}

#[test]
fn another_version_of_the_runtime_gives_one_clear_error() {
    let scratch = Scratch::new(TEMPORARY, "versions", "2024", "");
    let rust = dfc::to_rust(HELLO).unwrap();
    let (start, rest) = rust.split_once("require_version!(\"").unwrap();
    scratch.write("src/lib.rs", &format!("{start}require_version!(\"9{rest}"));
    let stderr = scratch.cargo_fails("check");
    assert!(
        stderr.contains("but dfc-runtime has another version") && stderr.contains("due to 1 previous error"),
        "{stderr}"
    );
}

#[test]
#[ignore = "slow"]
fn without_a_heap_a_flow_builds_or_says_what_needs_one() {
    let scratch = Scratch::new(TEMPORARY, "bare", "2024", "default-features = false");
    let build = |flow| scratch.write("src/lib.rs", &format!("#![no_std]\n{}", dfc::to_rust(flow).unwrap()));
    build("node A () => (x: u8) ! u8; node B (x: u8) => splay (x: u8); source A -> B -> drop; handle error A retry 2;");
    scratch.cargo("check");
    build("node A () => splay (x: u8) ! u8; node B (x: u8) => (); source A -> B;");
    assert!(
        scratch
            .cargo_fails("check")
            .contains("needs the `alloc` feature of dfc-runtime: the outputs of `A` wait in a buffer")
    );
}

/// Every test flow and its stubs, in public modules of a library. In one edition they have instruments too.
#[test]
#[ignore = "slow"]
fn generated_code_and_stubs_pass_strict_lints_and_have_no_doctests() {
    for edition in ["2021", "2024"] {
        let scratch = Scratch::with_all_features(TEMPORARY, &format!("lints{edition}"), edition, false);
        let mut library = "//! Flows.
            #![deny(warnings, missing_docs, unused, rust_2018_idioms, unsafe_code, clippy::pedantic)]
            extern crate self as dfc_tests;
            #[doc(hidden)] #[derive(Clone)] pub struct Tracked;
            #[doc(hidden)] pub struct Counted;
            #[doc(hidden)] pub mod ns { pub struct Box<T>(pub T); impl Box<i32> { #[must_use] pub fn get(&self) -> i32 { 0 } } }
            #[doc(hidden)] #[derive(Default)] pub struct Joined(std::cell::Cell<()>);
            impl dfc_runtime::Aggregate for Joined {
                type Input = str; type Output = String;
                fn add(&mut self, _: &str) {} fn merge(&mut self, _: &Self) {} fn value(&self) -> String { String::new() }
            }
            #[doc(hidden)] pub type Longest = Joined;
            #[doc(hidden)] pub struct Guard<'a>(pub &'a str);
            #[doc(hidden)] pub mod shadows { pub struct Ok; pub struct Result; pub struct Vec; }\n"
            .to_owned();
        let flows =
            [("tests/flows", ""), ("tests/tests/time/flows", "time_")].into_iter().flat_map(|(folder, prefix)| {
                fs::read_dir(workspace().join(folder)).unwrap().map(move |entry| (entry.unwrap().path(), prefix))
            });
        // `Source::read` does not know where dfc-std is.
        let mut flows: Vec<_> =
            flows.filter(|(path, _)| !fs::read_to_string(path).unwrap().contains("import dfc_std")).collect();
        flows.sort();
        // Each edition takes every second flow, since clippy is slow on so much code.
        for (path, prefix) in flows.into_iter().skip(usize::from(edition == "2021")).step_by(2) {
            let name = &*format!("{prefix}{}", path.file_stem().unwrap().display());
            let source = Source::read(&path).unwrap();
            scratch.write(&format!("src/{name}.rs"), &Compiler::new().to_rust(&source).unwrap().value);
            let stubs = Compiler::new().stubs(&source, &format!("crate::{name}")).unwrap().value;
            // These flows name the prelude's `Option` themselves.
            let option = if ["held", "time_joins", "types"].contains(&name) { "Optional" } else { "Option" };
            let own = format!(
                "#[doc(hidden)] #[derive(Clone, Debug)] pub struct {option};
                #[doc(hidden)] #[must_use] pub fn nodes(size: f64) -> f64 {{ size }}"
            );
            writeln!(library, "/// A flow.\npub mod {name} {{ {own} include!(\"{name}.rs\"); }}").unwrap();
            scratch
                .write(&format!("src/{name}_threads.rs"), &Compiler::new().threads().to_rust(&source).unwrap().value);
            writeln!(library, "/// A flow.\npub mod {name}_threads {{ {own} include!(\"{name}_threads.rs\"); }}")
                .unwrap();
            let mut compiler = Compiler::new();
            if edition == "2021" {
                scratch.write(
                    &format!("src/{name}_threads.rs"),
                    &compiler.instrument().clone().threads().to_rust(&source).unwrap().value,
                );
            }
            match compiler.cluster().to_rust(&source) {
                Ok(output) => {
                    scratch.write(&format!("src/{name}_cluster.rs"), &output.value);
                    writeln!(
                        library,
                        "/// A flow.\npub mod {name}_cluster {{ {own} include!(\"{name}_cluster.rs\"); }}"
                    )
                    .unwrap();
                }
                Err(error) => assert!(error.to_string().contains("a cluster has no doors"), "{error}"),
            }
            writeln!(library, "#[allow(dead_code)] mod {name}_stubs {{ {stubs} }}").unwrap();
        }
        scratch.write("src/lib.rs", &library);
        // `cargo clippy` would go through all the dependencies again, though they have been built.
        scratch.write(".cargo/config.toml", "build.rustc-workspace-wrapper = 'clippy-driver'");
        scratch.cargo("build");
        assert!(edition == "2024" || scratch.cargo("test --doc").0.contains("running 0 tests"));
    }
}

#[test]
#[ignore = "slow"]
fn what_only_rustc_can_see_is_reported_in_the_terms_of_the_flow() {
    let nodes = "use crate::Plain; node A (state n: u8) => (x: Plain, pair: (u8, u8));\n";
    let cases = [
        ("node B (x: Plain) => (); source A -> B & B;", "2: `B` needs its own copy of field `x`", "take `&Plain`"),
        (
            "node B (x: Plain) => () !; source A -> B; handle error B -> C; node C (x: Plain) => ();",
            "2: `B` needs its own copy of field `x`, because the handler",
            "implement `Clone`",
        ),
        (
            "node B (stream x: Plain delay 1) => (); source A -> B;",
            "2: the `delay` of `B` starts field `x`",
            "`delay 1 = ...`",
        ),
        (
            "struct S { x: Plain } source A -> drop;",
            "2: struct `S` derives `Clone` and has the field `x`",
            "declare the struct in Rust",
        ),
        ("node B () => (c: std::str::Chars); source A -> B -> drop;", "2, `c` of `B`", "write `<'_>`"),
        ("node B () => (m: HashMap<u8, u8>); source A -> B -> drop;", "2, `m` of `B`", "`use` its type"),
        ("source A -> C; C : [x.lenght > 0] = drop; C = drop;", "2, a test of `C`", "check its fields"),
        ("source A -> C; C : [Duration::ZERO.is_zero()] = drop; C = drop;", "2, a test of `C`", "`use` lines"),
        (
            "aggregate G (x: &Plain) => (n: u64 = max(x.lenght)); source A -> G;",
            "2, the aggregate `G`",
            "check its fields",
        ),
        (
            "aggregate G (x: Plain) by x => (n = count()); source A -> G;",
            "2: this type is used for the key `x` of `G`",
            "derive",
        ),
        ("type std::num::Wrapping: Copy; source A -> drop;", "2, `use` this type", "give its arguments"),
        ("type Plain: Copy; source A -> drop;", "2: the flow says `type Plain: Copy`", "implement the trait"),
        ("type Plain = u8; source A -> drop;", "2: the flow restates the type `Plain`", "write the type"),
    ];
    let scratch = Scratch::new(TEMPORARY, "hidden", "2024", "");
    for (flow, place, cure) in cases {
        scratch
            .write("src/lib.rs", &format!("{}\npub struct Plain;", dfc::to_rust(&format!("{nodes}{flow}")).unwrap()));
        let stderr = scratch.cargo_fails("check");
        let first = stderr.split("\nerror").nth(1).unwrap();
        assert!(first.contains(&format!("flow.df:{place}")) && first.contains(cure), "{flow}\n{first}");
    }
}
