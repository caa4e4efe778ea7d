//! The queries as loops on one thread. They rely on the events being in order, and close windows as they go.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

use rustc_hash::FxHashMap;

use super::{Auction, Event, Streams, checksum, digest};

pub fn q0(input: Streams) -> u64 {
    checksum(input.bids.iter().map(|bid| [bid.auction, bid.bidder, bid.price, bid.ts]))
}

pub fn q1(input: Streams) -> u64 {
    checksum(input.bids.iter().map(|bid| [bid.auction, bid.bidder, bid.price * 908 / 1000, bid.ts]))
}

pub fn q2(input: Streams) -> u64 {
    checksum(input.bids.iter().filter(|bid| bid.auction % 123 == 0).map(|bid| [bid.auction, bid.price]))
}

pub fn q3(input: Streams) -> u64 {
    let (mut people, mut early, mut sum) = (FxHashMap::default(), FxHashMap::<u64, Vec<u64>>::default(), 0);
    let mut newcomers = input.people.iter().filter(|person| person.is_local());
    let mut lots = input.auctions.iter().filter(|lot| lot.category == 10);
    loop {
        let (person, lot) = (newcomers.next(), lots.next());
        if let Some(person) = person {
            let waiting = early.remove(&person.id).into_iter().flatten();
            waiting.for_each(|id| digest(&mut sum, [person.id, person.name.len() as u64, id]));
            people.insert(person.id, person);
        }
        match lot.map(|lot| (lot, people.get(&lot.seller))) {
            Some((lot, Some(person))) => digest(&mut sum, [lot.seller, person.name.len() as u64, lot.id]),
            Some((lot, None)) => early.entry(lot.seller).or_default().push(lot.id),
            None if person.is_none() => return sum,
            None => {}
        }
    }
}

/// Calls `sold` with each auction that is won, in the order in which they expire.
fn sales(input: Streams, mut sold: impl FnMut(&Auction, u64)) {
    let mut open = FxHashMap::<u64, (Option<&Auction>, u64)>::default();
    let mut deadlines = BinaryHeap::new();
    let mut close_by = |now: u64, open: &mut FxHashMap<_, (Option<&Auction>, _)>, deadlines: &mut BinaryHeap<_>| {
        while let Some(&Reverse((time, id))) = deadlines.peek().filter(|it: &&Reverse<(u64, u64)>| it.0.0 <= now) {
            deadlines.pop();
            // A bid just before its auction has left an earlier deadline.
            if open.get(&id).is_some_and(|it| it.0.is_none_or(|lot| lot.expires == time))
                && let Some((Some(lot), price)) = open.remove(&id)
                && price >= lot.reserve
            {
                sold(lot, price);
            }
        }
    };
    for event in input.events {
        match *event {
            Event::Person(_) => {}
            Event::Auction(lot) => {
                close_by(lot.ts, &mut open, &mut deadlines);
                open.entry(lot.id).or_default().0 = Some(lot);
                deadlines.push(Reverse((lot.expires, lot.id)));
            }
            Event::Bid(bid) => {
                close_by(bid.ts, &mut open, &mut deadlines);
                let (_, price) = open.entry(bid.auction).or_insert_with(|| {
                    deadlines.push(Reverse((bid.ts + 1, bid.auction)));
                    (None, 0)
                });
                *price = bid.price.max(*price);
            }
        }
    }
    close_by(u64::MAX, &mut open, &mut deadlines);
}

pub fn q4(input: Streams) -> u64 {
    let mut categories = BTreeMap::<u64, (u64, u64)>::new();
    sales(input, |lot, price| {
        let (count, total) = categories.entry(lot.category).or_default();
        (*count, *total) = (*count + 1, *total + price);
    });
    checksum(categories.iter().map(|(&category, (count, total))| [category, total / count]))
}

pub fn q5(input: Streams) -> u64 {
    let (mut panes, mut totals) = (VecDeque::new(), FxHashMap::<u64, u64>::default());
    let (mut bids, mut end, mut sum) = (input.bids.iter().peekable(), input.bids[0].ts / 2000 * 2000, 0);
    while bids.peek().is_some() || !totals.is_empty() {
        end += 2000;
        let mut pane = FxHashMap::<u64, u64>::default();
        while let Some(bid) = bids.next_if(|bid| bid.ts < end) {
            *pane.entry(bid.auction).or_default() += 1;
        }
        pane.iter().for_each(|(&auction, count)| *totals.entry(auction).or_default() += count);
        panes.push_back(pane);
        let most = totals.values().max();
        totals.iter().filter(|it| Some(it.1) == most).for_each(|(&auction, &n)| digest(&mut sum, [end, auction, n]));
        if panes.len() == 5 {
            for (auction, count) in panes.pop_front().into_iter().flatten() {
                totals.entry(auction).and_modify(|total| *total -= count);
            }
            totals.retain(|_, total| *total > 0);
        }
    }
    sum
}

pub fn q6(input: Streams) -> u64 {
    let (mut sellers, mut sum) = (FxHashMap::<u64, VecDeque<u64>>::default(), 0);
    sales(input, |lot, price| {
        let prices = sellers.entry(lot.seller).or_default();
        if prices.len() == 10 {
            prices.pop_front();
        }
        prices.push_back(price);
        digest(&mut sum, [lot.seller, prices.iter().sum::<u64>() / prices.len() as u64]);
    });
    sum
}

fn end_of(ts: u64) -> u64 {
    ts / 10_000 * 10_000 + 10_000
}

pub fn q7(input: Streams) -> u64 {
    let (mut end, mut best, mut sum) = (end_of(input.bids[0].ts), (0, 0, 0), 0);
    for bid in input.bids {
        if bid.ts >= end {
            digest(&mut sum, [end, best.0, best.1, best.2]);
            (end, best) = (end_of(bid.ts), (0, 0, 0));
        }
        if (bid.price, bid.auction, bid.bidder) > best {
            best = (bid.price, bid.auction, bid.bidder);
        }
    }
    digest(&mut sum, [end, best.0, best.1, best.2]);
    sum
}

pub fn q8(input: Streams) -> u64 {
    let (mut people, mut end, mut sum) = (FxHashMap::<u64, (bool, u64)>::default(), 0, 0);
    let mut close = |end, people: &mut FxHashMap<u64, (bool, u64)>| {
        let new = people.drain().filter(|&(_, (joined, opened))| joined && opened > 0);
        new.for_each(|(person, (_, opened))| digest(&mut sum, [end, person, opened]));
    };
    for event in input.events {
        let (person, ts, joins) = match *event {
            Event::Person(it) => (it.id, it.ts, true),
            Event::Auction(it) => (it.seller, it.ts, false),
            Event::Bid(_) => continue,
        };
        if ts >= end {
            close(end, &mut people);
            end = end_of(ts);
        }
        let (joined, opened) = people.entry(person).or_default();
        (*joined, *opened) = (*joined | joins, *opened + u64::from(!joins));
    }
    close(end, &mut people);
    sum
}
