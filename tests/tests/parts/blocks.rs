//! Sources that give blocks: one of the user's own, and two that share a flow.

use dfc_runtime::{Divisible, Stop, StopFlag};

use crate::pieces::{all_threads, of};

flow!(own, "parts_blocks");
flow!(pairs, "parts_pairs");

struct Word<'t>(&'t str);

struct Numbers {
    all: Vec<String>,
    taken: usize,
}

impl Numbers {
    fn texts(&mut self) -> impl Iterator<Item = &str> {
        self.all[self.taken..].iter().inspect(|_| self.taken += 1).map(String::as_str)
    }
}

impl Divisible for Numbers {
    fn take_piece(&mut self, firings: u64, _: StopFlag<'_>) -> Option<(Self, u64)> {
        let all: Vec<String> = self.texts().take(firings.try_into().unwrap()).map(str::to_owned).collect();
        (!all.is_empty()).then_some((Self { all, taken: 0 }, firings))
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
