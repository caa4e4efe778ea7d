//! The queries by their definitions, with no regard for speed or memory. The definitions of q0 to q2 are their hand loops.

use std::collections::BTreeMap;

use super::{Auction, Streams, checksum};

fn group<K: Ord, V>(pairs: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    pairs.into_iter().for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

/// The ends of the windows that hold `ts`.
fn ends(ts: u64, length: u64, step: u64) -> impl Iterator<Item = u64> {
    (ts / step + 1..=(ts + length) / step).map(move |number| number * step)
}

fn mean(prices: &[u64]) -> u64 {
    prices.iter().sum::<u64>() / prices.len() as u64
}

/// The auctions that are won and their prices, in the order in which they expire.
fn sales(input: Streams) -> Vec<(&'static Auction, u64)> {
    let bids = group(input.bids.iter().map(|bid| (bid.auction, bid)));
    let price =
        |lot: &Auction| bids.get(&lot.id)?.iter().filter(|it| lot.accepts(it.ts, it.price)).map(|it| it.price).max();
    let mut sales: Vec<_> = input.auctions.iter().filter_map(|lot| Some((lot, price(lot)?))).collect();
    sales.sort_by_key(|(lot, _)| (lot.expires, lot.id));
    sales
}

pub fn q3(input: Streams) -> u64 {
    let lots = group(input.auctions.iter().filter(|lot| lot.category == 10).map(|lot| (lot.seller, lot.id)));
    checksum(input.people.iter().filter(|person| person.is_local()).flat_map(|person| {
        lots.get(&person.id).into_iter().flatten().map(|&id| [person.id, person.name.len() as u64, id])
    }))
}

pub fn q4(input: Streams) -> u64 {
    let categories = group(sales(input).into_iter().map(|(lot, price)| (lot.category, price)));
    checksum(categories.iter().map(|(&category, prices)| [category, mean(prices)]))
}

pub fn q5(input: Streams) -> u64 {
    let windows = group(input.bids.iter().flat_map(|bid| ends(bid.ts, 10_000, 2000).map(|end| (end, bid.auction))));
    checksum(windows.into_iter().flat_map(|(end, auctions)| {
        let bids = group(auctions.into_iter().map(|auction| (auction, ())));
        let most = bids.values().map(Vec::len).max();
        bids.into_iter().filter(move |it| Some(it.1.len()) == most).map(move |it| [end, it.0, it.1.len() as u64])
    }))
}

pub fn q6(input: Streams) -> u64 {
    let sellers = group(sales(input).into_iter().map(|(lot, price)| (lot.seller, price)));
    checksum(sellers.iter().flat_map(|(&seller, prices)| {
        (1..=prices.len()).map(move |count| [seller, mean(&prices[count.saturating_sub(10)..count])])
    }))
}

pub fn q7(input: Streams) -> u64 {
    let windows = group(input.bids.iter().flat_map(|bid| ends(bid.ts, 10_000, 10_000).map(move |end| (end, bid))));
    checksum(
        windows.iter().filter_map(|(&end, bids)| bids.iter().map(|it| [end, it.price, it.auction, it.bidder]).max()),
    )
}

pub fn q8(input: Streams) -> u64 {
    let windows = |ts, person| ends(ts, 10_000, 10_000).map(move |end| (end, person));
    let lots = group(input.auctions.iter().flat_map(|lot| windows(lot.ts, lot.seller)).map(|key| (key, ())));
    let people = input.people.iter().flat_map(|person| windows(person.ts, person.id));
    checksum(people.filter_map(|key| Some([key.0, key.1, lots.get(&key)?.len() as u64])))
}
