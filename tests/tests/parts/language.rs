//! Each construct of the language.

use std::collections::BTreeMap;

use dfc_runtime::GuardMap;

flow!(bodies, "parts_bodies");
flow!(generics, "parts_generics");
flow!(arrays, "parts_arrays");
flow!(borrowing, "parts_borrowing");
flow!(exit, "parts_exit");

#[test]
fn bodies_use_params_guards_and_first_values() {
    let new = || {
        let names = BTreeMap::from([(0, "tea"), (1, "fig"), (3, "rye")].map(|(code, name)| (code, name.to_owned())));
        bodies::Flow::new((), bodies::State { names, sold: GuardMap::new(), sales: Vec::new(), counts: Vec::new() })
    };
    assert_eq!((new().state_vowel_count(), new().state_codes()), (&10, &(0..600)));
    for (flow, outcome) in on_each_executor!(new()) {
        assert_eq!(outcome.unwrap().failures("Name"), 150);
        assert_eq!((flow.state_vowel_count(), flow.state_last()), (&610, &('e', 2)));
        let bodies::State { sold, sales, counts, .. } = flow.into_state();
        assert_eq!((sold.get(3), sales.len(), &counts[..4]), (Some(&4500), 450, &[12, 13, 14, 16][..]));
        assert_eq!(serde_json::to_string(&sales[2]).unwrap(), r#"{"id":3,"NAME":"rye"}"#);
    }
}

struct Copies;

impl generics::Nodes for Copies {
    fn split<T: Clone, const N: usize>(&self, whole: T) -> ([T; N], usize) {
        (std::array::from_fn(|_| whole.clone()), N)
    }
}

#[test]
fn instances_have_their_own_types_states_and_names() {
    let state = || generics::State {
        numbers: 0..5,
        width: 3,
        band_taps: [[1.0, 0.0], [0.0, 1.0], [0.5, 0.5]],
        trim_gain: [1.0, 10.0, 100.0],
        words_seen: GuardMap::new(),
        numbers_seen: GuardMap::new(),
        sums_items: Vec::new(),
        wides_items: Vec::new(),
        pairs_items: Vec::new(),
        places_items: Vec::new(),
        lost: Vec::new(),
    };
    for (flow, outcome) in on_each_executor!(generics::Flow::new(Copies, state())) {
        let report = outcome.unwrap();
        assert_eq!((report.failures("Words"), report.failures("Numbers.Number")), (1, 1));
        assert_eq!((flow.state_words_count(), flow.state_numbers_count(), flow.state_louder_gain()), (&3, &5, &2.0));
        let state = flow.into_state();
        assert_eq!(state.sums_items, [0.0, 102.0, 324.0, 546.0, 768.0]);
        assert_eq!((state.wides_items, state.places_items), (vec![0, 3, 6, 9, 12], vec![1, 3, 4, 5]));
        assert_eq!(state.pairs_items, [["w0", "w0"], ["w2", "w2"]]);
        assert_eq!(state.lost, ["w1"]);
    }
}

#[test]
fn arrays_nest_and_a_field_is_renamed_along_its_path_through_a_module() {
    let state = || arrays::State { lanes_calls: [0, 10], lanes_step_by: [[1, 2], [30, 40]], pairs: Vec::new() };
    for (flow, outcome) in on_each_executor!(arrays::Flow::new((), state())) {
        outcome.unwrap();
        assert_eq!(flow.state().pairs, [[103, 170], [104, 171], [105, 172], [106, 173]]);
        assert_eq!((flow.state().lanes_calls, flow.state_lanes_step_last()), ([4, 14], [&103, &104, &103, &133]));
        assert_eq!((flow.read_lanes_0_total().unwrap().total, flow.read_lanes_1_total().unwrap().total), (208, 344));
    }
}

struct Trims;

impl<R: std::io::BufRead + Send, T: Clone + Send + Sync + 'static> borrowing::Nodes<'_, R, T> for Trims {
    fn trim<'w>(&'w self, line: &'w str) -> &'w str {
        line.trim()
    }
}

#[test]
fn a_generic_flow_borrows_from_its_caller() {
    let (text, names) = (String::from("fig\nnut\ntea\n"), String::from("tea fig"));
    let known: Vec<(&str, u8)> = names.split(' ').zip(1..).collect();
    for threads in [None, Some(2)] {
        let mut found = Vec::new();
        let mut flow =
            borrowing::Flow::new(Trims, borrowing::State { reader: text.as_bytes(), known: &known, found: &mut found });
        flow.push_given(&names[..1], 9);
        threads
            .map_or_else(|| None, |count| Some(flow.run_threads(dfc_runtime::Threads::new(count).batch(1))))
            .unwrap_or_else(|| flow.run())
            .unwrap();
        assert_eq!(**flow.state().found, [("t", 9), ("fig", 2), ("tea", 1)]);
    }
}

#[test]
fn an_exit_runs_the_flow_only_as_far_as_it_is_read() {
    let new = |words: Box<dyn Iterator<Item = String> + Send>| exit::Flow::new((), exit::State { words_items: words });
    let mut endless = new(Box::new((0..).map(|number: u64| "x".repeat(1 + (number / 2) as usize))));
    let first: Vec<(String, usize)> = endless.iter_unique().take(2).map(Result::unwrap).collect();
    assert_eq!((first, endless.state_measured()), (vec![("x".to_owned(), 1), ("xx".to_owned(), 2)], &2));
    assert_eq!(endless.iter_unique().next().unwrap().unwrap().1, 3);

    let of = |text: &'static str| {
        new(Box::new(text.split(' ').map(str::to_owned)))
            .iter_unique()
            .map(|it| it.map(|it| it.0).map_err(|error| error.node()))
            .collect::<Vec<_>>()
    };
    assert_eq!(of("a b a"), ["a", "b", "end"].map(|word| Ok(word.to_owned())));
    assert_eq!(of("a  b"), [Ok("a".to_owned()), Err("Measure")]);
}

flow!(resumed, "parts_resumed");

/// Each run fails at its very end, and so leaves its commit.
#[test]
fn a_job_resumes_only_with_the_same_params_and_an_input_that_it_knows() {
    let folder = tempfile::tempdir().unwrap();
    let sum = |text: &'static str, factor: u32, name: Option<&str>| {
        let read_input = dfc_std::io::Input::new(text.as_bytes());
        let mut flow = resumed::Flow::new((), resumed::State { read_input, factor, sum: [0] });
        let job = dfc_runtime::Job::new(folder.path(), "job");
        flow.set_job(name.into_iter().fold(job, dfc_runtime::Job::input));
        (flow.run().unwrap_err().report().is_resumed(), flow.state().sum[0])
    };
    assert_eq!([sum("1\n2", 2, None), sum("5", 2, None)], [(false, 6), (false, 10)]);
    assert_eq!([2, 2, 10].map(|factor| sum("1\n2", factor, Some("a"))), [(false, 6), (true, 6), (false, 30)]);
}
