pinned! {
    block_forms_that_cannot_be: "node Sample () => (x: [f32; 64], name: String);
        node block Method (x: f32) => (y: f32);
        node block Spread (x: f32) => splay (y: f32) { }
        node block Mixed (stream x: &[f32; 2], name: String) => (y: f32) { }
        node block Text (name: &str) => (y: f32) { }
        node block Both (x: f32) => (y: f32, z: f32) { }
        node block Lend (x: f32) => (y: &'static f32) { }
        node block Risky (x: f32) => (y: f32) ! { }
        node block Passing (stream x: f32) => (y: f32, ..) { }
        node block Name (x: f32) => (y: String) { }
        node block Hidden (out: f32) => (y: f32) { }
        door Sample;",
    index_without_a_stream: "node Sample () => (x: f32);
        node Count (x: f32, index n: u64) => ();
        door Sample -> Count;",
    tags_without_their_stream: "node Sample () => (x: f32); node Mark () => (tag: u8);
        node join Both (stream x: &[f32; 4], gather tag: &[u8]) => ();
        source Sample -> Both; source Mark -> Both;",
    tags_that_do_not_fit: "node Sample () => (x: f32, tag: u8, mark: u8);
        node Wide (stream x: &[f32; 4], gather tag: &[u16]) => ();
        node Short (stream x: &[f32; 4], gather mark: VArray<u8, 3>) => ();
        door Sample -> Wide & Short;",
    a_chunk_before_a_bank: "node Sample () => (x: Vec<f32>);
        node Low (stream x: &[f32; 3] step 1) => (low: f32); node High (stream x: &[f32; 3] step 1) => (high: f32);
        node join Mix (low: f32, high: f32) => ();
        door Sample -> Low & High -> Mix;",
}

#[test]
fn a_fault_in_a_node_of_the_library_points_into_the_flow() {
    let start = "import dfc_std::dsp;\nnode Sample () => (x: f32, time: u64); node Show (x: f32, time: u64) => ();\n";
    for (node, message) in [
        ("dsp::Fir<f32, 0, 1>", "--> flow.df:3:6"),
        ("dsp::Resample<f32, 0, 1, 3>", "--> flow.df:3:6"),
        ("dsp::Fir<f32, 3, 1>", "let a node beside that take it, and `join` the two"),
    ] {
        let source =
            dfc_tests::source_with_std(&format!("{start}node Filter = {node};\ndoor Sample -> Filter -> Show;"));
        let error = dfc::Compiler::new().check(&source).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn explain_says_what_keeps_a_filter_from_blocks() {
    let nodes = "import dfc_std::{dsp, wav}; node Read = wav::Read; node Write = wav::Write;
        node A = dsp::Fir<f32, 31, 2>; node B = dsp::Fir<f32, 31, 3>; node One (x: f32) => (); node Two (x: f32) => ();";
    for (wiring, reason) in [
        ("source Read -> (A -> One) & (B -> Two);", "`One` and `Two` need its stream and another in order"),
        ("source Read -> A & B -> Write;", "its stream merges with another"),
    ] {
        let source = dfc_tests::source_with_std(&format!("{nodes} {wiring}"));
        let reasons = dfc::Compiler::new().explain(&source).unwrap().value.vectors;
        assert!(
            reasons.iter().any(|(node, why)| node == "B" && why.as_ref().is_some_and(|it| it.contains(reason))),
            "{reasons:?}"
        );
    }
}
