//! Sources that give blocks: one of the user's own, and two that share a flow.

use dfc_runtime::{Divisible, Shard, Stop, StopFlag, Threads};

use crate::pieces::{all_threads, of};

flow!(own, "parts_blocks");
flow!(pairs, "parts_pairs");
flow!(sparse, "parts_sparse");

struct Word<'t>(&'t str);

struct Numbers {
    all: Vec<String>,
    taken: usize,
}

impl Numbers {
    fn texts(&mut self) -> Option<impl Iterator<Item = &str>> {
        let rest = Some(&self.all[self.taken..]).filter(|rest| !rest.is_empty())?;
        Some(rest.iter().inspect(|_| self.taken += 1).map(String::as_str))
    }
}

impl Divisible for Numbers {
    fn take_piece(&mut self, firings: u64, _: StopFlag<'_>) -> Option<(Self, u64)> {
        let all: Vec<String> = self.texts()?.take(firings.try_into().unwrap()).map(str::to_owned).collect();
        Some((Self { all, taken: 0 }, firings))
    }
}

fn numbers(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

/// It stops itself at the event with the number `last`.
fn new(count: usize, last: usize) -> own::Flow<()> {
    let (numbers, stop) = (Numbers { all: numbers(count), taken: 0 }, Stop::new());
    let mut flow = own::Flow::new((), own::State { numbers, last, stopper: stop.clone() });
    flow.set_stop(stop);
    flow
}

#[test]
fn what_a_block_has_not_given_stays_in_the_state() {
    let mut flow = new(100, 40);
    for _ in 0..3 {
        assert!(flow.step().unwrap());
    }
    assert_eq!((flow.state_kept(), flow.state().numbers.taken), (&numbers(3), 3));
    flow.run().unwrap();
    assert_eq!((flow.state_kept(), flow.state().numbers.taken), (&numbers(40), 40));
}

#[test]
fn a_later_stage_borrows_from_a_piece_and_a_stop_loses_nothing_that_was_taken() {
    for (threads, last) in all_threads().flat_map(|it| [(it, 0), (it, 40)]) {
        let mut flow = new(2000, last);
        flow.run_threads(threads).unwrap();
        let (taken, letters) = (flow.state().numbers.taken, flow.read_letters().unwrap());
        assert!(taken >= if last == 0 { 2000 } else { last } && *flow.state_kept() == numbers(taken), "{threads:?}");
        assert_eq!((letters.n, letters.longest), (taken as u64, (taken - 1).to_string().len()));
    }
}

#[test]
fn two_readers_meet_by_short_and_long_keys() {
    let key = |number: u64| format!("{number:0width$}\n", width = usize::try_from(number % 40).unwrap());
    let (left, right): (String, String) = ((1..=3000).map(key).collect(), (1..=3000).rev().map(key).collect());
    let expected: Vec<_> = (1..=3000).map(|number| (number, 3001 - number)).collect();
    for threads in all_threads().map(Some).chain([None]) {
        let mut flow =
            pairs::Flow::new((), pairs::State { left_input: of(left.clone()), right_input: of(right.clone()) });
        match threads {
            Some(threads) => flow.run_threads(threads),
            None => flow.run(),
        }
        .unwrap();
        let mut found = flow.state_pairs().clone();
        found.sort_unstable();
        assert!(expected == found, "{threads:?}");
    }
}

#[test]
fn an_empty_block_does_not_end_its_source() {
    let text = format!("{}found\n", "a line to skip\n".repeat(9000)).repeat(3);
    for threads in [None, Some(Threads::new(2).batch(500))] {
        let mut numbers = Vec::new();
        let state = sparse::State { alone: of(text.clone()), other: 0..2, numbers: &mut numbers };
        let mut flow = sparse::Flow::new((), state);
        match threads {
            Some(threads) => flow.run_threads(threads),
            None => flow.run(),
        }
        .unwrap();
        assert_eq!(**flow.state().numbers, [9001, 18_002, 27_003], "{threads:?}");
    }
}

#[test]
fn a_piece_has_few_lines_if_few_are_wanted_whatever_came_before() {
    let long = format!("{}\n{}", "x".repeat(100_000), "a\n".repeat(40_000));
    for mut input in [of(long), of("word ".repeat(9000)).limit(10).wrap_lines()] {
        let mut most = 0;
        while let Some((mut piece, _)) = input.take_piece(4, StopFlag::NONE) {
            most = most.max(piece.lines(Shard::WHOLE, StopFlag::NONE).map_or(0, Iterator::count));
        }
        assert!((4..=6).contains(&most), "{most}");
    }
}
