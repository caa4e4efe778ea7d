//! The queries in Renoir.
//!
//! Its windows start at a key's first event, and not at multiples of their length. So each query rounds its timestamps down,
//! and puts them in the key. Each thread folds its own windows before anything is shuffled.

use renoir::operator::Operator;
use renoir::operator::window::{EventTimeWindow, TransactionOp, TransactionWindow};
use renoir::{BatchMode, RuntimeConfig, Stream, StreamContext};

use super::{Auction, Event, Streams, checksum};

/// The threads take turns at this many events.
const CHUNK: usize = 4096;
const EVENTS_FOR_A_WATERMARK: u32 = 1 << 16;

pub type Query = fn(StreamContext, Streams) -> u64;

pub fn run(query: Query, threads: u64, input: Streams) -> u64 {
    query(StreamContext::new(RuntimeConfig::local(threads).expect("there is at least one thread")), input)
}

fn read<T: Sync>(context: &StreamContext, all: &'static [T]) -> Stream<impl Operator<Out = &'static T> + use<T>> {
    let narrow = |number: u64| usize::try_from(number).expect("there are few threads");
    let shard = move |index, count| all.chunks(CHUNK).skip(narrow(index)).step_by(narrow(count)).flatten();
    context.stream_par_iter(shard).batch_mode(BatchMode::fixed(CHUNK))
}

/// A watermark every so often, just before the latest time.
fn watermarks<T>() -> impl FnMut(&T, &i64) -> Option<i64> + Clone {
    let mut count = 0;
    move |_, time| {
        count += 1;
        (count % EVENTS_FOR_A_WATERMARK == 0).then_some(time - 1)
    }
}

fn finish<const N: usize>(context: StreamContext, rows: Stream<impl Operator<Out = [u64; N]> + 'static>) -> u64 {
    let sums = rows.map(|row| checksum([row])).reduce_assoc(u64::wrapping_add).collect_vec();
    context.execute_blocking();
    sums.get().expect("it has run")[0]
}

pub fn q0(context: StreamContext, input: Streams) -> u64 {
    let rows = read(&context, input.bids).map(|bid| [bid.auction, bid.bidder, bid.price, bid.ts]);
    finish(context, rows)
}

pub fn q1(context: StreamContext, input: Streams) -> u64 {
    let rows = read(&context, input.bids).map(|bid| [bid.auction, bid.bidder, bid.price * 908 / 1000, bid.ts]);
    finish(context, rows)
}

pub fn q2(context: StreamContext, input: Streams) -> u64 {
    let rows = read(&context, input.bids).filter(|bid| bid.auction % 123 == 0).map(|bid| [bid.auction, bid.price]);
    finish(context, rows)
}

pub fn q3(context: StreamContext, input: Streams) -> u64 {
    let people = read(&context, input.people).filter(|person| person.is_local()).map(Clone::clone);
    let lots = read(&context, input.auctions).filter(|lot| lot.category == 10).map(|lot| (lot.seller, lot.id));
    let pairs = people.join(lots, |person| person.id, |lot| lot.0).drop_key();
    finish(context, pairs.map(|(person, (seller, id))| [seller, person.name.len() as u64, id]))
}

fn sales(context: &StreamContext, input: Streams) -> Stream<impl Operator<Out = (Auction, u64)> + use<>> {
    read(context, input.events)
        .filter_map(|event| match *event {
            Event::Auction(lot) => Some((lot.id, lot.ts, Some(*lot), 0)),
            Event::Bid(bid) => Some((bid.auction, bid.ts, None, bid.price)),
            Event::Person(_) => None,
        })
        .add_timestamps(|event| event.1.cast_signed(), watermarks())
        .group_by(|event| event.0)
        .window(TransactionWindow::new(|event: &(_, _, Option<Auction>, _)| {
            event.2.map_or(TransactionOp::Continue, |lot| TransactionOp::CommitAfter(lot.expires.cast_signed()))
        }))
        .fold((None, Vec::new()), |(lot, bids): &mut (Option<Auction>, Vec<(u64, u64)>), event| match event.2 {
            None => bids.push((event.1, event.3)),
            found => *lot = found,
        })
        .drop_key()
        .filter_map(|(lot, bids)| {
            let lot = lot?;
            Some((lot, bids.into_iter().filter(|bid| lot.accepts(bid.0, bid.1)).map(|bid| bid.1).max()?))
        })
}

pub fn q4(context: StreamContext, input: Streams) -> u64 {
    let add = |sums: &mut (u64, u64), more: (u64, u64)| *sums = (sums.0 + more.0, sums.1 + more.1);
    let rows = sales(&context, input)
        .group_by_fold(|(lot, _)| lot.category, (0, 0), move |sums, (_, price)| add(sums, (1, price)), add)
        .unkey()
        .map(|(category, (count, total))| [category, total / count]);
    finish(context, rows)
}

pub fn q5(context: StreamContext, input: Streams) -> u64 {
    let keep_most = |best: &mut (u64, Vec<u64>), ((_, auction), n): ((u64, u64), u64)| {
        if n > best.0 {
            *best = (n, Vec::new());
        }
        best.1.extend((n == best.0).then_some(auction));
    };
    let rows = read(&context, input.bids)
        .add_timestamps(|bid| (bid.ts / 2000 * 2000).cast_signed(), watermarks())
        .key_by(|bid| (bid.ts / 2000, bid.auction))
        .window(EventTimeWindow::tumbling(2000))
        .count()
        .unkey()
        .flat_map(|((pane, auction), n)| (1..=5).map(move |later| ((pane + later) * 2000, auction, n as u64)))
        .group_by_sum(|row| (row.0, row.1), |row| row.2)
        .unkey()
        .group_by(|((end, _), _)| *end)
        .fold((0, Vec::new()), keep_most)
        .unkey()
        .flat_map(|(end, (n, auctions))| auctions.into_iter().map(move |auction| [end, auction, n]));
    finish(context, rows)
}

/// Sales reach a seller in no certain order, so they are sorted at the end.
pub fn q6(context: StreamContext, input: Streams) -> u64 {
    let rows = sales(&context, input)
        .group_by(|(lot, _)| lot.seller)
        .fold(Vec::new(), |sales, (lot, price)| sales.push((lot.expires, lot.id, price)))
        .unkey()
        .flat_map(|(seller, mut sales)| {
            sales.sort_unstable();
            (1..=sales.len()).map(move |count| {
                let last = &sales[count.saturating_sub(10)..count];
                [seller, last.iter().map(|sale| sale.2).sum::<u64>() / last.len() as u64]
            })
        });
    finish(context, rows)
}

pub fn q7(context: StreamContext, input: Streams) -> u64 {
    let rows = read(&context, input.bids)
        .map(|bid| [bid.ts / 10_000 * 10_000 + 10_000, bid.price, bid.auction, bid.bidder])
        .add_timestamps(|row| row[0].cast_signed(), watermarks())
        .key_by(|row| row[0])
        .window(EventTimeWindow::tumbling(10_000))
        .max()
        .drop_key()
        .group_by_reduce(|row| row[0], |best, row| *best = row.max(*best))
        .drop_key();
    finish(context, rows)
}

pub fn q8(context: StreamContext, input: Streams) -> u64 {
    let rows = read(&context, input.events)
        .filter_map(|event| match *event {
            Event::Person(it) => Some((it.ts / 10_000 * 10_000 + 10_000, it.id, true)),
            Event::Auction(it) => Some((it.ts / 10_000 * 10_000 + 10_000, it.seller, false)),
            Event::Bid(_) => None,
        })
        .add_timestamps(|deed| deed.0.cast_signed(), watermarks())
        .group_by(|deed| (deed.0, deed.1))
        .window(EventTimeWindow::tumbling(10_000))
        .fold((false, 0), |(joined, opened), deed| {
            (*joined, *opened) = (*joined | deed.2, *opened + u64::from(!deed.2));
        })
        .unkey()
        .filter_map(|((end, person), (joined, opened))| (joined && opened > 0).then_some([end, person, opened]));
    finish(context, rows)
}
