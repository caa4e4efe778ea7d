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

/// The share of a row in a checksum. It has 32 bits, so that their sum does not overflow.
#[inline]
fn mix<const N: usize>(row: [u64; N]) -> u64 {
    let mixed = row.iter().fold(0, |mixed: u64, cell| mixed.rotate_left(17) ^ cell);
    (mixed ^ mixed << 32) >> 32
}

#[inline]
fn digest<const N: usize>(sum: &mut u64, row: [u64; N]) {
    *sum += mix(row);
}

fn checksum<const N: usize>(rows: impl IntoIterator<Item = [u64; N]>) -> u64 {
    rows.into_iter().map(mix).sum()
}

/// The lines of one function of `peer.rs`.
fn lines_in_renoir(function: &str) -> usize {
    let (_, from) = include_str!("peer.rs").split_once(&format!("fn {function}(")).expect("it is there");
    lines(from.split_once("\n}").expect("it ends").0) + 1
}

/// Checks one query against its model, and times it. `sum` reads the checksum from the flow.
macro_rules! query {
    ($name:ident, $file:literal, $model:path, $input:ident, $state:tt, |$flow:ident| $sum:expr) => {{
        mod $name {
            dfc_runtime::include_flow!($file);
        }

        let with_dfc = |threads: Option<usize>| {
            let mut $flow = $name::Flow::new((), $name::State $state);
            match threads {
                Some(count) => $flow.run_threads(Threads::new(count)).expect("no event is late"),
                None => $flow.run().expect("no event is late"),
            };
            $sum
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
    let Streams { events, people, auctions, bids } = input;
    query!(q0, "q0", hand::q0, input, { input: bids.iter() }, |flow| flow.read_emit().map_or(0, |it| it.sum));
    query!(q1, "q1", hand::q1, input, { input: bids.iter() }, |flow| flow.read_emit().map_or(0, |it| it.sum));
    query!(q2, "q2", hand::q2, input, { input: bids.iter() }, |flow| flow.read_emit().map_or(0, |it| it.sum));
    query!(q3, "q3", model::q3, input, { people: people.iter(), auctions: auctions.iter(), sum: 0 }, |flow| flow.state().sum);
    query!(q4, "q4", model::q4, input, { input: events.iter(), sum: 0 }, |flow| flow.state().sum);
    query!(q5, "q5", model::q5, input, { input: bids.iter(), sum: 0 }, |flow| flow.state().sum);
    query!(q6, "q6", model::q6, input, { input: events.iter(), sum: 0 }, |flow| flow.state().sum);
    query!(q7, "q7", model::q7, input, { input: bids.iter(), sum: 0 }, |flow| flow.state().sum);
    query!(q8, "q8", model::q8, input, { input: events.iter(), sum: 0 }, |flow| flow.state().sum);
}
