use std::fs;

use dfc::tools::{flows_in, format};
use dfc::{Compiler, Source};

use crate::{Folder, workspace};

#[test]
fn the_style() {
    let messy = "\n\n// head\n\n\n\nuse a::B ;const N=2*4;\n#[derive(Copy)] struct S{a:u8,\n/// doc\nb:Vec< u8 >}
static\nmodule M begin\n\nnode   A(state s:[u8;N])=>splay(x:&str)!E;  // why\n/// Docs.\nnode join ( x ) Longer ( x : u8 , g / read ( x+1 ) as y if x>1 ) => /*splay*/ ( ) ;
Node B ( int a // first\n , const char * b /* second */\n ) => ();\n\nend
X:[*,a>1]=A->(B&C)\n->D; handle error A,B->H;\nshuffle A by hash( x )into N/2 persist;/* tail */";
    let tidy = "// head

use a::B;
const N = 2 * 4;
#[derive(Copy)]
struct S {
    a: u8,
    /// doc
    b: Vec<u8>
}
static module M begin
    node A              (state s: [u8; N])                   => splay (x: &str) ! E; // why
    /// Docs.
    node join(x) Longer (x: u8, g/read(x + 1) as y if x > 1) => /*splay*/ ();
    Node B (
        int a, // first
        const char * b /* second */
    ) => ();
end
X : [*, a > 1] = A -> (B & C)
    -> D;
handle error A, B -> H;
shuffle A by hash(x) into N / 2 persist; /* tail */
";
    assert_eq!(format("", messy).unwrap(), tidy);
    let saved_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(format("", &saved_on_windows(messy)).unwrap(), saved_on_windows(tidy));
}

/// Puts space and numbered comments wherever the flow has a space outside a comment or a string.
fn scramble(flow: &str, rng: &mut fastrand::Rng) -> (String, Vec<String>) {
    let (mut text, mut comments) = (String::new(), Vec::new());
    for line in flow.lines() {
        let (code, rest) = line
            .split_at(["//", "/*", "\"", "'"].iter().filter_map(|mark| line.find(mark)).min().unwrap_or(line.len()));
        for word in code.split_whitespace() {
            let comment = format!("é {};", comments.len());
            let gap = match rng.u8(..40) {
                0 => format!(" /* {comment} */ "),
                1 => format!(" // {comment}\n"),
                2 => format!("\n\t/* {comment}\n */"),
                3 => format!("\n\n// {comment} \n\n"),
                4..8 => "\n".to_owned(),
                8..12 => " \t ".to_owned(),
                _ => " ".to_owned(),
            };
            comments.extend(gap.contains('é').then_some(comment));
            let clings = code.trim_end().ends_with(word) && !code.ends_with(' ') && !rest.is_empty();
            text.extend([word, if clings { "" } else { &gap }]);
        }
        text.extend([rest, "\n"]);
    }
    comments.retain(|comment| text.contains(comment));
    (text, comments)
}

#[test]
fn it_keeps_the_meaning_and_every_comment_and_is_idempotent() {
    let (mut rng, mut compared) = (fastrand::Rng::with_seed(8), 0);
    let rust = |text: &str| {
        Compiler::new().to_rust(&Source::new("flow.df", text)).ok().map(|output| without_lines(&output.value))
    };
    for path in ["tests/flows", "examples"]
        .into_iter()
        .flat_map(|folder| flows_in(&workspace().join(folder), &["df", "flux"]).collect::<Vec<_>>())
    {
        for round in 0..8 {
            let (text, comments) = scramble(&fs::read_to_string(&path).unwrap(), &mut rng);
            let once = format("", &text).unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(format("", &once).unwrap(), once, "{text}");
            assert!(comments.iter().map(|comment| once.find(comment).expect(comment)).is_sorted(), "{text}");
            if round == 0 {
                let before = rust(&text);
                assert_eq!(rust(&once), before, "{text}");
                compared += usize::from(before.is_some());
            }
        }
    }
    assert!(compared > 40);
}

#[test]
fn long_statements_are_broken_to_fit() {
    let fields: Vec<String> = (0..30).map(|number| format!("field_{number}: u8")).collect();
    let nodes: Vec<String> = (0..60).map(|number| format!("Node{number}")).collect();
    let flow = format!(
        "node A ({0}) => ({0}); source {1}; terminate {2};",
        fields.join(", "),
        nodes.join(" -> "),
        nodes.join(", ")
    );
    let formatted = format("", &flow).unwrap();
    assert!(
        formatted.lines().all(|line| line.len() <= 120) && format("", &formatted).unwrap() == formatted,
        "{formatted}"
    );
}

#[test]
fn files_are_checked_or_rewritten_and_a_faulty_one_is_left_alone() {
    let (folder, broken) = (Folder::with_flow("node A()=>();"), "node   B ( => ();");
    folder.write("deep/broken.df", broken);
    folder.write("target/copy.df", "node A()=>();");
    assert_eq!(folder.dfc("fmt --check flow.df", 1).0, "flow.df\n");
    assert_eq!(folder.read("flow.df"), "node A()=>();");
    assert!(folder.dfc("fmt", 1).1.contains("broken.df:1:"));
    assert_eq!(
        ["flow.df", "deep/broken.df", "target/copy.df"].map(|file| folder.read(file)),
        ["node A () => ();\n", broken, "node A()=>();"]
    );
    folder.dfc("fmt --check flow.df", 0);
    folder.dfc("fmt gone.df", 2);
}

#[test]
fn the_flows_of_the_project_are_formatted() {
    let unformatted: Vec<_> =
        flows_in(workspace(), &["df"]).filter(|path| !dfc::tools::format_file(path, false).unwrap()).collect();
    assert!(unformatted.is_empty(), "run `dfc fmt` on {unformatted:?}");
}

#[test]
fn a_file_keeps_its_hard_links() {
    for (messy, tidy) in [("node A()=>();", "node A () => ();\n"), ("node      A     () => ();", "node A () => ();\n")]
    {
        let folder = Folder::with_flow(messy);
        fs::hard_link(folder.0.path().join("flow.df"), folder.0.path().join("twin")).unwrap();
        folder.dfc("fmt", 0);
        assert_eq!((&*folder.read("flow.df"), &*folder.read("twin"), folder.files()), (tidy, tidy, 2));
    }
}

#[test]
#[cfg(unix)]
fn symbolic_links_stay_links_and_a_failed_write_changes_nothing() {
    let folder = Folder::with_flow("node A()=>();initial A;");
    let links = [("flow.df", "link.df"), ("made.rs", "link.rs")].map(|(target, link)| folder.link(target, link));
    folder.dfc("fmt link.df", 0);
    folder.dfc("build link.df", 0);
    assert!(links.iter().all(|link| link.is_symlink()) && folder.read("made.rs").contains("trait Nodes"));
    assert_eq!(folder.read("flow.df"), "node A () => ();\ninitial A;\n");

    // The limit on a file's size has room for the old text, but not for the new.
    let messy = "node A()=>();".repeat(39) + &format!("node {}()=>();", "B".repeat(400));
    folder.write("flow.df", &messy);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "trap '' XFSZ; ulimit -f 2; exec \"$0\" fmt flow.df", env!("CARGO_BIN_EXE_dfc")]);
    let output = shell.current_dir(&folder.0).output().unwrap();
    assert_eq!((output.status.code(), folder.read("flow.df"), folder.files()), (Some(2), messy, 4), "{output:?}");
}

/// Generated code without its layout, and without the numbers of the flow's lines.
fn without_lines(rust: &str) -> String {
    let pieces = rust.split("flow.df:").map(|piece| piece.trim_start_matches(|it: char| it.is_ascii_digit()));
    prettyplease::unparse(&syn::parse_file(&pieces.collect::<String>()).unwrap())
}
