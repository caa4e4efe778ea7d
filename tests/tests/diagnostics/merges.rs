//! A window over a merge is refused exactly if the grouping of its input would decide what is in it.

use dfc::{Compiler, Source};

const NODES: &str = "
    node Read () => (x: [f32; CHUNK]);
    node A (stream x: &[f32; 4] step 1 delay 3) => (y: f32); node B = A;
    node Sum (stream y: &[f32; 2]) => ();";

pinned! {
    window_over_a_merge: format!("const CHUNK = 64;{NODES}\nsource Read -> A & B -> Sum;"),
}

/// Whether the flow is accepted with `CHUNK` set to 1, and to 64.
fn accepted(rest: &str) -> [bool; 2] {
    [1, 64].map(|chunk| {
        let source = Source::new("flow.df", &format!("const CHUNK = {chunk};{NODES}{rest}"));
        let error = Compiler::new().check(&source).err().map(|error| error.to_string());
        error.inspect(|error| assert!(error.contains("would depend on how its input is grouped"), "{error}")).is_none()
    })
}

#[test]
fn branches_that_bring_several_items_in_a_row_are_refused() {
    for rest in [
        "source Read -> A & B -> Sum;",
        "door Read -> A & B -> Sum;",
        "node Pass (y: f32) => (y: f32); source Read -> A & B -> Pass -> Sum;",
        "node Queued (stream y: f32) => (y: f32); source Read -> A & B -> Queued -> Sum;",
        "node Other () => (x: [f32; CHUNK]); source Read -> A -> Sum; source Other -> B -> Sum;",
        "node C (x: &[f32]) => (y: [f32; CHUNK]); node D = C; source Read -> C & D -> Sum;",
        "node C (x: &[f32]) => (y: f32); source Read -> A & C -> Sum;",
        "node Flush () => (y: f32); final Flush -> Sum; source Read -> A & B -> Sum;",
    ] {
        assert_eq!(accepted(rest), [true, false], "{rest}");
    }
    let varying = "node In () => (x: VArray<f32, CHUNK>); node C (stream x: f32) => (y: f32); node D = C;";
    assert_eq!(accepted(&format!("{varying} source In -> C & D -> Sum;")), [false; 2]);
}

#[test]
fn merges_whose_order_does_not_depend_on_the_grouping_are_accepted() {
    for rest in [
        "node Each (stream x: f32) => (x: f32); source Read -> Each -> A & B -> Sum;",
        "source Read -> Pick; Pick : [x[0] > 0.0] = A; Pick : [*] = B; A & B -> Sum;",
        "node Flush () => (y: [f32; CHUNK]); final Flush -> Sum; source Read -> A -> Sum;",
        "node Other () => (x: [f32; CHUNK]); door Read -> A -> Sum; door Other -> B -> Sum;",
        "node Show (stream y: f32) => (); source Read -> A & B -> Show;",
        "node C (stream x: f32) => (z: f32); node join J (y: f32, z: f32) => (y: f32); source Read -> A & C -> J -> Sum;",
        "node Head () => (y: [u8; 4]); node Body () => (y: [u8; CHUNK]); node Frame (stream y: &[u8; CHUNK + 4]) => ();
        source Read -> Head & Body -> Frame;",
        "node C () => (y: [f32; CHUNK]); node D = C; node Whole (y: [f32; CHUNK]) => (..);
        source Read -> C & D -> Whole -> Sum;",
    ] {
        assert_eq!(accepted(rest), [true; 2], "{rest}");
    }
}

#[test]
fn a_window_that_is_one_whole_array_is_accepted() {
    let nodes = "node Other = Read; node Whole (stream x: &[f32; CHUNK]) => (y: f32);";
    for wiring in
        ["source Read -> Whole; source Other -> Whole;", "source Read -> Whole -> Sum; source Other -> Whole;"]
    {
        assert_eq!(accepted(&format!("{nodes} {wiring}")), [true; 2], "{wiring}");
    }
    for window in ["&[f32; CHUNK] step 1", "&[f32; CHUNK] delay 1", "&[f32; 256]"] {
        let rest =
            format!("node Other = Read; node W (stream x: {window}) => (); source Read -> W; source Other -> W;");
        assert_eq!(accepted(&rest), [true, false], "{window}");
    }
}

#[test]
fn a_window_of_several_frames_is_accepted_if_each_comes_from_one_item() {
    let frames = |before: &str, input: &str, window: u32| {
        accepted(&format!(
            "node Each (stream x: f32) => (x: f32); node Frames (stream y: &[u8; {window}]) => ();
            node Head ({input}) => (y: [u8; 4]); node Body ({input}) => (y: [u8; 12]);
            source Read -> {before} Head & Body -> Frames;"
        ))
    };
    assert_eq!(frames("Each ->", "x: f32", 32), [true; 2]);
    assert_eq!(frames("Each ->", "x: f32", 24), [false; 2]);
    assert_eq!(frames("", "stream x: f32", 32), [true, false]);
    assert_eq!(frames("", "x: &[f32]", 32), [false; 2]);
}

#[test]
fn an_aggregate_is_refused_if_its_last_entries_mix_the_branches() {
    let flow = |aggregate: &str, between: &str| {
        accepted(&format!(
            "node C (stream x: f32) => (y: f32, side: u8); node D = C; node Pass (y: f32) => (..);
            node Filter (y: f32) => splay (y: f32, side: u8);
            aggregate Recent (y: f32, side: u8) {aggregate}; source Read -> C & D -> {between} Recent;"
        ))
    };
    for between in ["", "Pass ->"] {
        assert_eq!(flow("last 2 => (m = sum(y))", between), [true, false], "{between}");
    }
    assert_eq!(flow("last 2 => (m = sum(y))", "Filter ->"), [true; 2]);
    for aggregate in
        ["by side last 2 => (m = sum(y))", "last 2 => (n = count())", "last 1 => (m = sum(y))", "=> (m = sum(y))"]
    {
        assert_eq!(flow(aggregate, ""), [true; 2], "{aggregate}");
    }
}
