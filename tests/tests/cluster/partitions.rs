use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::Range;

use dfc_runtime::{Splay, Threads, partition_of};

mod flow {
    dfc_runtime::include_flow!("shuffles_threads");
}

const SIZE: u64 = 3000;

struct App;

fn drawn(number: u64) -> (String, i32) {
    let mut rng = fastrand::Rng::with_seed(number);
    (format!("{}{}", rng.lowercase(), rng.char('a'..='e')), rng.i32(-10..30))
}

impl flow::Nodes for App {
    fn next(&self, numbers: &mut Range<u64>) -> Option<u64> {
        numbers.next()
    }

    fn draw(&self, number: u64) -> flow::DrawOut {
        let (word, size) = drawn(number);
        flow::DrawOut { word, size }
    }

    fn count(&self, word: String, counts: &mut BTreeMap<String, u64>, firings: &mut u64) -> Result<u64, u8> {
        *counts.entry(word).or_default() += 1;
        *firings += 1;
        if *firings == 7 { Err(0) } else { Ok(*firings) }
    }

    fn trace(&self, number: u64, nth: u64, trace: &mut Vec<(u64, u64)>) {
        trace.push((number, nth));
    }

    fn sort(&self, size: i32, sizes: &mut Vec<i32>) {
        sizes.push(size);
    }

    fn shelve(&self, word: &str, shelves: &mut Vec<String>, out: &mut impl Splay<char>) {
        shelves.push(word.to_owned());
        out.extend(word.chars().take(1));
    }

    fn left(&self, letter: char, letters: &mut String) {
        letters.push(letter);
    }

    fn seed(&self, sizes: &mut Vec<i32>) {
        sizes.push(i32::MAX);
    }

    fn dump(&self, sizes: &mut Vec<i32>, out: &mut impl Splay<i32>) {
        assert_eq!(sizes.remove(0), i32::MAX);
        let mut sorted = sizes.clone();
        sorted.sort_unstable();
        out.extend(sorted);
    }

    fn list(&self, size: i32, sorted: &mut Vec<i32>) {
        sorted.push(size);
    }
}

fn new() -> flow::Flow<App> {
    let (trace, sizes, shelves, letters, sorted) = Default::default();
    let counts = [const { BTreeMap::new() }; 40];
    flow::Flow::new(
        App,
        flow::State { numbers: 0..SIZE, counts, firings: [0; 40], trace, sizes, shelves, letters, sorted },
    )
}

fn sequential() -> flow::State {
    let mut flow = new();
    assert!(flow.run().unwrap().failures("Count") > 30);
    flow.into_state()
}

#[test]
fn each_event_goes_to_the_partition_of_its_key() {
    let (state, (words, mut sizes)): (_, (Vec<String>, Vec<i32>)) = (sequential(), (0..SIZE).map(drawn).unzip());
    for (partition, counts) in state.counts.iter().enumerate() {
        let own = words.iter().filter(|word| partition_of(word, 40) == partition);
        assert_eq!(counts.values().sum::<u64>(), own.clone().count() as u64);
        assert!(own.clone().all(|word| counts.contains_key(word)));
    }
    let ranges = [-10..-5, -5..0, 0..10, 10..20, 20..30];
    assert_eq!(
        state.sizes,
        ranges.map(|range| sizes.iter().copied().filter(|size| range.contains(size)).collect::<Vec<_>>())
    );
    let shelves = ["a".."g", "g".."p", "p".."~"]
        .map(|range| words.iter().filter(|word| range.contains(&&***word)).cloned().collect::<Vec<_>>());
    assert_eq!(state.shelves, shelves);
    sizes.sort_unstable();
    assert_eq!(state.sorted, sizes);
}

#[test]
fn threads_give_the_sequential_result() {
    let all = |state: flow::State| {
        (state.counts, state.firings, state.trace, state.sizes, state.shelves, state.letters, state.sorted)
    };
    let expected = all(sequential());
    for threads in [Threads::new(1), Threads::new(2).batch(1), Threads::new(3).batch(64), Threads::new(8).batch(1000)] {
        let mut flow = new();
        flow.run_threads(threads).unwrap();
        assert!(all(flow.into_state()) == expected, "{threads:?}");
    }
}

#[test]
fn on_a_cluster_each_partition_is_in_its_process_and_keeps_its_order() {
    let expected = sequential();
    for count in [1, 2, 3] {
        let states = crate::on_cluster(count, |cluster| {
            let mut flow = new();
            assert_eq!(flow.run_cluster(&cluster).unwrap().failures("Count"), SIZE - expected.trace.len() as u64);
            flow.into_state()
        });
        for (index, state) in states.iter().enumerate() {
            let own = |partition: usize| partition % count == index;
            assert!((0..40).all(|at| if own(at) {
                state.counts[at] == expected.counts[at]
            } else {
                state.firings[at] == 0
            }));
            assert!((0..5).all(|at| if own(at) {
                state.sizes[at] == expected.sizes[at]
            } else {
                state.sizes[at].is_empty()
            }));
            assert!((0..3).filter(|&at| own(at)).all(|at| state.shelves[at] == expected.shelves[at]));
            assert!((0..3).filter(|&at| own(at)).all(|at| state.letters[at].len() == expected.letters[at].len()));
            assert_eq!(state.trace.is_empty(), index > 0);
        }
        let mut trace = states[0].trace.clone();
        trace.sort_unstable();
        assert!(trace == expected.trace && states[0].sorted == expected.sorted);
    }
}

/// The numbers are those of the reference implementation of XXH3. Stored blocks depend on them.
#[test]
fn the_hash_is_pinned() {
    let top = |hash: u64| usize::try_from(hash >> 34).unwrap();
    assert_eq!(partition_of(&7_u8, 1 << 30), top(0x8167_1e58_d6b5_96af));
    assert_eq!(partition_of(&-1_i16, 1 << 30), top(0x5111_c7e4_7d78_4413));
    assert_eq!(partition_of("word", 1 << 30), top(0xe860_154a_5f5f_bc81));
    assert_eq!(partition_of(&(7_u64, "word"), 1 << 30), top(0x31eb_cee1_2f90_0389));
}

#[test]
fn patterned_keys_spread_evenly() {
    fn check<K: Hash>(key: impl Fn(u64) -> K) {
        for partitions in [2, 3, 16, 100] {
            let mut sizes = vec![0_i32; partitions];
            (0..1000 * partitions as u64).for_each(|number| sizes[partition_of(&key(number), partitions)] += 1);
            assert!(sizes.iter().all(|size| (size - 1000).abs() < 150), "{sizes:?}");
        }
    }
    for shift in [0, 4, 10, 32, 47] {
        check(|number| number << shift);
    }
    check(|number| number * 1000);
    check(|number| (number, number));
    check(|number| (number % 7, number / 7));
    check(|number| format!("user{number:08}"));
}
