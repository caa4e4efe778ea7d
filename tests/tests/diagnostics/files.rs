//! Flows of several files.

use std::fs;
use std::path::{Path, PathBuf};

use dfc::{Compiler, Loader};

fn folder(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("files").join(name);
    for (path, text) in files {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), text).unwrap();
    }
    folder
}

fn errors(name: &str, files: &[(&str, &str)]) -> String {
    let folder = folder(name, files);
    let error =
        Loader::new().read(folder.join("main.df")).and_then(|source| Compiler::new().check(&source)).unwrap_err();
    error.to_string().replace(&folder.display().to_string(), ".").replace('\\', "/")
}

#[test]
fn errors_point_into_the_right_file() {
    let all = [
        errors("missing", &[("main.df", "node A () => ();\ninclude \"parts/gone.df\";")]),
        errors(
            "cycle",
            &[("main.df", "include a.df"), ("a.df", "\ninclude b.df"), ("b.df", "// b\n\ninclude \"a.df\";")],
        ),
        errors(
            "fields",
            &[
                ("main.df", "include lib.df\nnode A () => (x: u8);\ndoor A -> B;"),
                ("lib.df", "\u{feff}\r\n\r\nnode B (x: u16) => ();"),
            ],
        ),
        errors("unended", &[("main.df", "include lib.df\nend"), ("lib.df", "module M begin\nnode A () => ()")]),
    ];
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("several_files", all.join("\n\n"));
    });
}

#[test]
fn a_file_is_read_once_from_beside_its_includer_or_from_a_folder() {
    let files = [
        (
            "main.df",
            "include \"sub/one.df\"; include two.flux // no quotes\n/* include gone.df */ door A -> Next; Next = drop;",
        ),
        ("sub/one.df", "include \"shared.df\";"),
        ("sub/shared.df", "node A () => (include: bool);"),
        ("library/two.flux", "include ../sub/shared.df;"),
        ("library/shared.df", "not a flow"),
        ("library/extra.df", "include \"../main.df\"; plugin P begin node Note () => (); Next &= Note; end"),
    ];
    let folder = folder("found", &files);
    let source = Loader::new().include(folder.join("library")).plugin("extra").read(folder.join("main.df")).unwrap();
    assert_eq!(source.paths().count(), 5);
    assert_eq!(Compiler::new().deny_warnings().explain(&source).unwrap().value.order, "A P.Note");
}

#[test]
fn a_second_block_that_includes_the_same_nodes_is_told_that_it_gets_none() {
    let main = "module A begin include nodes.df end\nmodule B begin include nodes.df end\ninstance B b; door b.N;";
    let errors = errors("twice", &[("main.df", main), ("nodes.df", "node N () => ();")]);
    assert!(errors.contains("a file is read once, so this block does not get its nodes"), "{errors}");
}

#[test]
fn a_faulty_import_gets_one_error() {
    let errors = |name: &str, main: &str, library: &[(&str, &str)]| {
        let folder = folder(name, &[library, &[("main.df", main)]].concat());
        let source = Loader::new().library("kit", folder.join("kit")).read(folder.join("main.df"));
        let error = source.and_then(|source| Compiler::new().check(&source)).unwrap_err().to_string();
        assert_eq!(error.lines().filter(|line| line.starts_with("error")).count(), 1, "{error}");
        error.replace(&folder.display().to_string(), ".").replace('\\', "/")
    };
    let nodes = [("kit/nodes.df", "node Print (x: u8) => () { println!(\"{x}\") }")];
    let all = [
        errors("no_file", "import kit::ndoes;\nnode A = ndoes::Print;\ndoor A;", &nodes),
        errors("no_node", "import kit::nodes;\nnode A = nodes::Prnit;\ndoor A;", &nodes),
        errors("no_source", "import kit::nodes;\nnode A = nodes::Print;\nsource A;", &nodes),
        errors("circle", "import kit::a;", &[("kit/a.df", "import crate::b;"), ("kit/b.df", "import crate::a;")]),
        errors("wired", "import kit::a;", &[("kit/a.df", "node A () => () {}\ninitial A;")]),
        errors("glob", "import kit::a;", &[("kit/a.df", "use std::io::*;")]),
    ];
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("faulty_imports", all.join("\n\n"));
    });
}
