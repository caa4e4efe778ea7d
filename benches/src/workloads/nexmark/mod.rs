//! Nexmark's queries q0 to q8. `NEXMARK=events` sets the size of the input.

mod events;
mod hand;
mod model;
#[cfg(feature = "peers")]
mod peer;

use std::slice::Iter;

use dfc_runtime::Threads;

use self::events::{Auction, Bid, Event, Person, Streams};
use super::lines;
use crate::race::race;

const EVENTS: usize = 6_000_000;

type Auctions = Iter<'static, Auction>;
type Bids = Iter<'static, Bid>;
type Events = Iter<'static, Event>;
type People = Iter<'static, Person>;

/// Adds a row to a checksum, on which the order of the rows has no effect.
#[inline]
fn digest<const N: usize>(sum: &mut u64, row: [u64; N]) {
    *sum = sum.wrapping_add(row.iter().fold(0, |mixed: u64, cell| mixed.rotate_left(17) ^ cell));
}

fn checksum<const N: usize>(rows: impl IntoIterator<Item = [u64; N]>) -> u64 {
    let mut sum = 0;
    rows.into_iter().for_each(|row| digest(&mut sum, row));
    sum
}

/// The lines of one function of `peer.rs`.
fn lines_in_renoir(function: &str) -> usize {
    let (_, from) = include_str!("peer.rs").split_once(&format!("fn {function}(")).expect("it is there");
    lines(from.split_once("\n}").expect("it ends").0) + 1
}

/// Checks one query against its model, and times it. `state` names the stream that each of its sources reads.
macro_rules! query {
    ($name:ident, $file:literal, $model:path, $input:ident, $($state:ident: $stream:ident),*) => {{
        mod $name {
            dfc_runtime::include_flow!($file);
        }

        let with_dfc = |threads: Option<usize>| {
            let mut flow = $name::Flow::new((), $name::State { $($state: $input.$stream.iter(),)* sum: 0 });
            match threads {
                Some(count) => flow.run_threads(Threads::new(count)).expect("no event is late"),
                None => flow.run().expect("no event is late"),
            };
            flow.state().sum
        };
        assert_eq!(with_dfc(None), $model($input), "{} differs from its model", $file);
        race(concat!("nexmark ", $file), $input.bids.len(), &[
            ("hand loop", &|| hand::$name($input)),
            ("dfc", &|| with_dfc(None)),
            ("dfc, 2 threads", &|| with_dfc(Some(2))),
            #[cfg(feature = "peers")]
            ("Renoir", &|| peer::run(peer::$name, 1, $input)),
            #[cfg(feature = "peers")]
            ("Renoir, 2 threads", &|| peer::run(peer::$name, 2, $input)),
        ]);
        let flow = include_str!(concat!("../../flows/nexmark/", $file, ".df"));
        let shared = [lines(include_str!("../../flows/nexmark/winners.df")), lines_in_renoir("sales")];
        let [ours, theirs] = shared.map(|count| if flow.contains("winners.df") { count } else { 0 });
        println!("  lines: {} with dfc, {} with Renoir", lines(flow) + ours, lines_in_renoir($file) + theirs);
    }};
}

pub fn run() {
    let input = events::generate(std::env::var("NEXMARK").map_or(EVENTS, |count| count.parse().expect("a number")));
    query!(q0, "q0", hand::q0, input, input: bids);
    query!(q1, "q1", hand::q1, input, input: bids);
    query!(q2, "q2", hand::q2, input, input: bids);
    query!(q3, "q3", model::q3, input, people: people, auctions: auctions);
    query!(q4, "q4", model::q4, input, input: events);
    query!(q5, "q5", model::q5, input, input: bids);
    query!(q6, "q6", model::q6, input, input: events);
    query!(q7, "q7", model::q7, input, input: bids);
    query!(q8, "q8", model::q8, input, input: events);
}
